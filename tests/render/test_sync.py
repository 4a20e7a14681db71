"""The settings that runs under the real Argo CD and Flux proved necessary."""

import re

import pytest
import yaml

from fleetgen import compile_policy
from tests.support import CASES, EXAMPLE, ROOT, adopting, build, errors, parsed, rules, sample

SYNC = CASES / "field" / "sync"


def case(name, **gitops):
    """Return a field case's policy, with more keys in its `gitops`."""
    policy = yaml.safe_load((SYNC / f"{name}.yaml").read_text())
    for cluster in policy["clusters"].values():
        cluster["gitops"] |= gitops
    return yaml.safe_dump(policy)


def objects(policy, kind):
    files = parsed(build(policy)).values()
    found = (each for data in files for each in (data if isinstance(data, list) else [data]))
    return {each["metadata"]["name"]: each for each in found if each.get("kind") == kind}


def sync_options(application):
    return application["spec"]["syncPolicy"]["syncOptions"]


def with_sync_options(*options):
    return {"spec": {"syncPolicy": {"syncOptions": list(options)}}}


@pytest.mark.parametrize(
    "patch", [None, with_sync_options("ServerSideApply=true", "PrunePropagationPolicy=foreground")]
)
def test_argo_cd_deletes_a_runner_set_in_the_background(patch):
    applications = objects(case("argo-removal-kills-running-jobs", patch=patch), "Application")
    runner = applications["c.runner.old"]
    assert runner["metadata"]["finalizers"] == ["resources-finalizer.argocd.argoproj.io/background"]
    policies = [each for each in sync_options(runner) if each.startswith("PrunePropagation")]
    assert policies == ["PrunePropagationPolicy=background"]


def test_a_patch_keeps_its_own_sync_options_beside_the_needed_ones():
    policy = case("argo-removal-kills-running-jobs", patch=with_sync_options("PruneLast=true"))
    assert sync_options(objects(policy, "Application")["c.namespaces"]) == [
        "ServerSideApply=true",
        "ApplyOutOfSyncOnly=true",
        "PruneLast=true",
    ]


@pytest.mark.parametrize(
    "patch", [None, with_sync_options("ServerSideApply=true", "ApplyOutOfSyncOnly=true")]
)
def test_argo_cds_first_sync_of_a_release_differs_and_applies_everything(patch):
    files = parsed(build(case("argo-plain-helm-hand-over", patch=patch)))
    for path in ("runners/release-build", "controllers/release-arc"):
        application = files[f"c/gitops/{path}.yaml"]
        chart, git = application["spec"]["sources"]
        marker = files[f"{git['path']}/{git['directory']['include']}".removeprefix("rendered/")]
        assert marker["metadata"]["namespace"] == application["spec"]["destination"]["namespace"]
        assert "ApplyOutOfSyncOnly=true" not in sync_options(application)
        # ARC hashes its values, so a marker among them would restart the listener.
        assert chart["helm"].keys() == {"releaseName", "valueFiles"}


def test_every_application_is_compared_on_the_server():
    applications = objects(case("argo-claims-never-synced"), "Application")
    assert "c.manifests" in applications
    assert {
        each["metadata"]["annotations"]["argocd.argoproj.io/compare-options"]
        for each in applications.values()
    } == {"ServerSideDiff=true"}


def test_a_synced_job_is_compared_locally_so_that_it_can_be_replaced():
    policy = yaml.safe_load(case("argo-claims-never-synced"))
    policy["workloads"]["migrate"] = {"image": "example.com/migrate:1", "sync": True}
    application = objects(yaml.safe_dump(policy), "Application")["c.manifests"]
    assert "ServerSideDiff=false" in application["metadata"]["annotations"].values()
    ignored = {each["kind"] for each in application["spec"]["ignoreDifferences"]}
    assert ignored == {"ResourceClaim", "ResourceClaimTemplate"}


MIRROR_LOGIN = {"secretRef": {"name": "mirror"}, "certSecretRef": {"name": "ca"}, "insecure": True}


@pytest.mark.parametrize("given", [MIRROR_LOGIN, {"spec": MIRROR_LOGIN}])
def test_chart_source_reaches_each_source_of_flux(given):
    policy = case("flux-private-mirror", chartSource=given)
    sources = objects(policy, "OCIRepository").values()
    assert [MIRROR_LOGIN.items() <= each["spec"].items() for each in sources] == [True, True]
    assert all(each["spec"]["url"].startswith("oci://mirror.example.com/") for each in sources)
    assert "unmirrored-chart" not in rules(build(policy))


def test_chart_source_reaches_a_helm_repository_and_notes_charts_from_upstream():
    policy = case("flux-bad-controller-blocks-everything", chartSource=MIRROR_LOGIN)
    [source] = objects(policy, "HelmRepository").values()
    assert source["spec"]["secretRef"] == {"name": "mirror"}
    assert "unmirrored-chart" in rules(build(policy))


@pytest.mark.parametrize(
    ("gitops", "rule"),
    [
        ({"chartSource": {"secretref": {"name": "a"}}}, "unknown-key"),
        ({"chartSource": {"secretRef": "a"}}, "invalid-value"),
        ({"chartSource": {"url": "oci://other"}}, "owned-key"),
        ({"chartSource": MIRROR_LOGIN, "tool": "argocd"}, "conflicting-keys"),
    ],
)
def test_a_chart_source_that_could_not_work_is_refused(gitops, rule):
    assert errors(build(case("flux-private-mirror", **gitops))) == [rule]


@pytest.mark.parametrize("patch", [None, with_sync_options("ServerSideApply=true")])
def test_argo_cd_applies_a_key_vault_runner_client_side(patch):
    runner = objects(case("key-vault-never-syncs", patch=patch), "Application")["c.runner.build"]
    assert "ServerSideApply=true" not in sync_options(runner)
    assert "Validate=false" in sync_options(runner)
    assert "ServerSideDiff=false" in runner["metadata"]["annotations"].values()
    [ignored] = runner["spec"]["ignoreDifferences"]
    assert ignored["jsonPointers"] == ["/spec/vaultConfig/azureKeyVault/secretKey"]


def test_flux_removes_the_undeclared_field_of_a_key_vault_runner():
    releases = objects(case("key-vault-never-syncs", tool="flux"), "HelmRelease")
    [renderer] = releases["c.runner.build"]["spec"]["postRenderers"]
    [patch] = renderer["kustomize"]["patches"]
    assert patch["target"] == {"kind": "AutoscalingRunnerSet"}
    assert yaml.safe_load(patch["patch"])["spec"] == {
        "vaultConfig": {"azureKeyVault": {"secretKey": None}}
    }
    assert "postRenderers" not in releases["c.controller.arc"]["spec"]


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_a_synced_job_with_a_ttl_is_refused(tool):
    policy = case("argo-job-with-ttl-runs-for-ever", tool=tool)
    assert errors(build(policy)) == ["synced-job-ttl"]
    assert build(policy.replace("sync: true", "sync: false")).ok


TTL = "ttlSecondsAfterFinished: 0"
HOOK = ("metadata: {", "metadata: {annotations: {argocd.argoproj.io/hook: PreSync}, ")


@pytest.mark.parametrize(
    ("kind", "field", "edit", "keys", "is_refused"),
    [
        ("job", TTL, (), {"sync": True}, True),
        ("job", TTL, (), {}, False),
        ("job", TTL, HOOK, {"sync": True}, False),
        ("jobset", TTL, (), {"sync": True}, True),
        ("volcano", TTL, (), {"sync": True}, True),
        ("pytorchjob", f"runPolicy: {{{TTL}}}", (), {"sync": True}, True),
        ("rayjob", f"shutdownAfterJobFinishes: true\n  {TTL}", (), {"sync": True}, False),
        ("unknown", f"runPolicy: {{{TTL}}}", (), {}, True),
    ],
)
def test_a_manifest_that_deletes_itself_may_not_be_synced(kind, field, edit, keys, is_refused):
    manifest = sample(kind, "\nspec:\n", f"\nspec:\n  {field}\n", *edit)
    cluster = {"gitops": {"tool": "argocd", "repo": "https://example.com/fleet.git"}}
    result = build(adopting(None, cluster, **keys), manifest)
    assert errors(result) == ["synced-job-ttl"] * is_refused


def has_the_advised_patch(document):
    if document["kind"] == "Application":
        return document["spec"]["syncPolicy"]["retry"].get("refresh") is True
    return document["spec"].get("driftDetection") == {"mode": "enabled"}


@pytest.mark.parametrize(("tool", "kind"), [("argocd", "Application"), ("flux", "HelmRelease")])
def test_the_starter_lets_fixes_overtake_and_heals_drift(tool, kind):
    starter = (ROOT / "templates/init/fleet.yaml").read_text()
    block = re.search(rf"    # gitops:\n    #   tool: {tool}\n(    #   .*\n)+", starter)[0]
    found = objects(starter.replace(block, block.replace("    # ", "    ")), kind)
    assert len(found) > 3
    assert all(map(has_the_advised_patch, found.values()))


def test_the_example_lets_fixes_overtake_and_heals_drift():
    files = parsed(compile_policy(EXAMPLE)).values()
    found = (each for data in files for each in (data if isinstance(data, list) else [data]))
    installers = [each for each in found if each.get("kind") in ("Application", "HelmRelease")]
    assert {each["kind"] for each in installers} == {"Application", "HelmRelease"}
    assert all(map(has_the_advised_patch, installers))


@pytest.mark.parametrize(
    ("tool", "kind", "is_marked"),
    [("argocd", "deployment", True), ("argocd", "job", False), ("flux", "deployment", False)],
)
def test_a_manifest_from_a_chart_differs_from_its_live_copy(tool, kind, is_marked):
    manifest = yaml.safe_load(sample(kind))
    manifest["metadata"]["labels"] = {"app.kubernetes.io/instance": "web"}
    cluster = {"gitops": {"tool": tool, "repo": "https://example.com/fleet.git"}}
    files = parsed(build(adopting(None, cluster, sync=True), yaml.safe_dump(manifest)))
    written = files[f"prod/manifests/{kind}-{kind}.yaml"]
    assert ("fleetgen/synced-by" in written["metadata"].get("annotations", {})) == is_marked
    assert written["spec"]["template"] == manifest["spec"]["template"]
