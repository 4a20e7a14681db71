"""Under GitOps, a manifest's own Namespace is protected from pruning as generated ones are."""

import pytest
import yaml

from tests.support import adopting, build, parsed

ARGO, FLUX = "argocd.argoproj.io/sync-options", "kustomize.toolkit.fluxcd.io/prune"
PATH = "prod/manifests/namespace-team.yaml"


def rendered(tool, **metadata):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"} | metadata}
    cluster = {"gitops": {"tool": tool, "repo": "https://example.com/r.git"}} if tool else {}
    return parsed(build(adopting(None, cluster, namespace="team"), yaml.safe_dump(namespace)))


@pytest.mark.parametrize(
    ("tool", "own", "expected"),
    [
        ("flux", None, {FLUX: "disabled"}),
        ("flux", {"a": "b"}, {"a": "b", FLUX: "disabled"}),
        ("flux", {FLUX: "enabled"}, {FLUX: "enabled"}),
        ("argocd", None, {ARGO: "Prune=false,Delete=false"}),
        ("argocd", {"a": "b", ARGO: ""}, {"a": "b", ARGO: "Prune=false,Delete=false"}),
        ("argocd", {ARGO: "PruneLast=true"}, {ARGO: "PruneLast=true,Prune=false,Delete=false"}),
        ("argocd", {ARGO: "Prune=confirm"}, {ARGO: "Prune=confirm,Delete=false"}),
        ("argocd", {ARGO: "Delete=true, Prune=true"}, {ARGO: "Delete=true, Prune=true"}),
    ],
)
def test_the_guard_merges_with_its_own_annotations(tool, own, expected):
    assert rendered(tool, annotations=own)[PATH]["metadata"]["annotations"] == expected


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_it_stays_in_the_stage_that_synced_it(tool):
    files = rendered(tool)
    assert [path for path in files if "namespace-team" in path] == [PATH]
    assert files["prod/manifests/kustomization.yaml"]["resources"] == ["namespace-team.yaml"]


def test_without_gitops_it_is_copied():
    assert rendered(None)[PATH]["metadata"] == {"name": "team"}
