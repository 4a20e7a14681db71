"""The GitOps objects against the real CRDs, kustomize, flux and actionlint."""

import pytest
import yaml

from fleetgen.render import writer
from tests.render.test_gitops import SHELL_TEXT, TOOLS, documents, fleet
from tests.support import ROOT, build, parsed, policy

pytestmark = pytest.mark.e2e


def variables_in(objects):
    """The environment of the workload, and of each runner whose values are in a ConfigMap."""
    for each in objects:
        pod = each.get("spec") if each["kind"] == "Deployment" else None
        pod = pod or yaml.safe_load(each.get("data", {}).get("values.yaml", "{}"))
        if "template" in pod:
            variables = pod["template"]["spec"]["containers"][0]["env"]
            yield {v["name"]: v["value"] for v in variables if v["name"] in SHELL_TEXT}


@pytest.mark.parametrize("tool", TOOLS)
def test_objects_pass_a_server_side_dry_run(tool, cluster_with_crds):
    files = parsed(
        build(fleet(tool, **({"secret": "git"} if tool == "flux" else {"destination": "prod"})))
    )
    objects = [
        each
        for path, data in files.items()
        if "/gitops/" in path and not path.endswith("/kustomization.yaml")
        for each in documents(data)
    ]
    cluster_with_crds.ensure_namespaces(objects)
    assert (
        cluster_with_crds.apply(objects, "--dry-run=server").count("server dry run")
        == len(objects)
        > 10
    )


@pytest.mark.parametrize("tool", TOOLS)
def test_every_folder_builds_with_its_text_intact(tool, cluster_with_crds, tmp_path):
    writer.write(build(fleet(tool)).files, tmp_path, tmp_path / "fleet.yaml")
    # The worst case: someone turns variable substitution on.
    spec = {"interval": "1m", "prune": True, "sourceRef": {"kind": "GitRepository", "name": "x"}}
    substituting = {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": "test", "namespace": "flux-system"},
        "spec": spec | ({"postBuild": {"substitute": {"X": "y"}}} if tool == "flux" else {}),
    }
    (tmp_path / "flux.yaml").write_text(yaml.safe_dump(substituting))
    flux = (
        "flux",
        "build",
        "kustomization",
        "test",
        "--dry-run",
        f"--kustomization-file={tmp_path}/flux.yaml",
    )
    folders = [
        p
        for name in ("gitops", "manifests")
        for p in (tmp_path / "prod" / name).glob("**/")
        if p.name != "markers"  # Argo CD reads these as plain files
    ]
    for command in (("kustomize", "build"), (*flux, "--path")):
        built = "\n---\n".join(cluster_with_crds.run(*command, folder) for folder in folders)
        found = list(variables_in(filter(None, yaml.safe_load_all(built))))
        assert found == [SHELL_TEXT] * (3 if tool == "flux" else 1)


def test_the_example_builds(cluster_with_crds):
    listings = list((ROOT / "rendered").rglob("kustomization.yaml"))
    assert all(
        "kind:" in cluster_with_crds.run("kustomize", "build", path.parent) for path in listings
    )
    assert len(listings) > 8


def test_a_folder_with_nothing_to_sync_builds(cluster_with_crds, tmp_path):
    writer.write(build(policy()).files, tmp_path, tmp_path / "fleet.yaml")
    assert cluster_with_crds.run("kustomize", "build", tmp_path / "prod" / "manifests") == ""


def test_our_workflows_pass_actionlint(cluster_with_crds):
    workflows = list((ROOT / ".github" / "workflows").glob("*.yaml"))
    assert workflows
    assert cluster_with_crds.run("actionlint", *workflows) == ""
