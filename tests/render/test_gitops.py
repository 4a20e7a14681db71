"""What the tools' CRDs do not check: that the root leads everywhere, once, and what may be pruned."""

import posixpath
from collections import Counter

import pytest
import yaml

from tests.support import CPU, HEAD, build, errors, gpus, job, parsed, policy, rules

REPO = "https://example.com/fleet.git"
SHELL_TEXT = {"A": "${HOME}", "B": "${{ x }}", "C": "${FOO:-default}"}
TOOLS = ["argocd", "flux"]


def fleet(tool, runners=("build", "x" * 45), **gitops):
    pools = {"cpu": CPU, "l4": gpus("l4"), "claimed": gpus("t4", allocator="dra")}
    cluster = {"provider": "generic", "gitops": {"tool": tool, "repo": REPO} | gitops}
    runner = {
        "borrowGpuNodes": {"preemptible": True},
        "mode": "kubernetes-novolume",
        "env": SHELL_TEXT,
    }
    return policy(
        pools,
        cluster,
        output="deploy/out",
        runners=dict.fromkeys(runners, runner),
        workloads=job(
            kind="Deployment", namespace="apps", env=SHELL_TEXT, gpu={"allocator": "dra"}
        ),
    )


def documents(data):
    return data if isinstance(data, list) else [data]


def walk(result):
    """Follows the root as the tool would. Returns how often each file is reached, and each object."""
    files = {f"deploy/out/{path}": data for path, data in parsed(result).items()}
    reached, objects = Counter(), []

    def visit(path):
        path = posixpath.normpath(path)
        if path not in files:  # a folder
            reached[f"{path}/kustomization.yaml"] += 1
            for resource in files[f"{path}/kustomization.yaml"]["resources"]:
                visit(f"{path}/{resource}")
            return
        reached[path] += 1
        for each in documents(files[path]):
            objects.append(each)
            follow(each, documents(files[path]))

    def follow(each, neighbours):
        spec = each.get("spec", {})
        if each["kind"] == "Kustomization" or "source" in spec:
            visit(spec.get("source", spec)["path"])
        elif "sources" in spec:
            chart, git = spec["sources"]
            [values] = chart["helm"]["valueFiles"]
            visit(f"{git['path']}/{git['directory']['include']}")
            reached[values.removeprefix(f"${git['ref']}/")] += 1
        elif each["kind"] == "HelmRelease":
            [reference] = spec["valuesFrom"]
            [config_map] = [n for n in neighbours if n["kind"] == "ConfigMap"]
            assert config_map["metadata"]["name"] == reference["name"]
            text = config_map["data"][reference["valuesKey"]]
            reached.update(f"deploy/out/{p}" for p, own in result.files.items() if own == text)

    visit("deploy/out/prod/gitops/root.yaml")
    return reached, objects, files


@pytest.mark.parametrize("tool", TOOLS)
def test_every_file_is_reached_from_the_root_exactly_once(tool):
    reached, _, files = walk(build(fleet(tool)))
    assert dict(reached) == dict.fromkeys(files, 1)


@pytest.mark.parametrize("tool", TOOLS)
def test_every_namespace_and_reference_exists_and_names_fit_a_label(tool):
    _, objects, _ = walk(build(fleet(tool)))
    names = Counter((each["kind"], each["metadata"]["name"]) for each in objects)
    assert max(names.values()) == 1
    assert all(len(name) <= 63 for kind, name in names if kind != "ConfigMap")
    for each in objects:
        spec = each.get("spec", {})
        namespace = spec.get("targetNamespace") or spec.get("destination", {}).get("namespace")
        for used in {namespace, each["metadata"].get("namespace")} - {
            None,
            "default",
            "argocd",
            "flux-system",
        }:
            assert ("Namespace", used) in names
        for dependency in spec.get("dependsOn", ()):
            assert (each["kind"], dependency["name"]) in names
        for owner in (spec, spec.get("chart", {}).get("spec", {})):
            for reference in filter(None, (owner.get("sourceRef"), owner.get("chartRef"))):
                assert (reference["kind"], reference["name"]) in names


def test_argo_orders_its_waves_and_cascades_only_to_runners_and_manifests():
    _, objects, _ = walk(build(fleet("argocd", runners=["build"])))
    applications = {o["metadata"]["name"]: o for o in objects if o["kind"] == "Application"}

    def traits(name):
        metadata = applications[f"prod.{name}"]["metadata"]
        annotations = metadata["annotations"]
        may_be_pruned = "Prune=false" not in annotations.get("argocd.argoproj.io/sync-options", "")
        return annotations["argocd.argoproj.io/sync-wave"], may_be_pruned, "finalizers" in metadata

    assert traits("namespaces") == ("0", False, False)
    assert (
        traits("controller.arc") == traits("controller.nvidia-device-plugin") == ("1", False, False)
    )
    assert traits("manifests") == ("2", True, True)
    assert traits("runner.build") == ("3", True, True)
    assert "finalizers" not in applications["prod.root"]["metadata"]
    assert applications["prod.root"]["spec"]["syncPolicy"]["automated"]["prune"]
    arc = applications["prod.controller.arc"]["spec"]
    assert "ServerSideApply=true" in arc["syncPolicy"]["syncOptions"]
    assert arc["sources"][0]["repoURL"] == "ghcr.io/actions/actions-runner-controller-charts"


def test_flux_orders_its_stages_and_prunes_only_runners_and_manifests():
    _, objects, _ = walk(build(fleet("flux", runners=["build"])))
    stages = {o["metadata"]["name"]: o["spec"] for o in objects if o["kind"] == "Kustomization"}
    assert {name: (spec["prune"], spec.get("dependsOn")) for name, spec in stages.items()} == {
        "prod.root": (True, None),
        "prod.namespaces": (False, None),
        "prod.controllers": (False, [{"name": "prod.namespaces"}]),
        "prod.manifests": (True, [{"name": "prod.controllers"}]),
        "prod.runners": (True, [{"name": "prod.manifests"}]),
    }
    for each in objects:
        is_vital = each["kind"] == "Namespace" or ".controller." in each["metadata"]["name"]
        assert (
            not is_vital
            or each["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        )


@pytest.mark.parametrize("tool", TOOLS)
def test_removing_a_runner_removes_its_release(tool):
    def release_names(*runners):
        objects = walk(build(fleet(tool, runners)))[1]
        return {o["metadata"]["name"] for o in objects if ".runner." in o["metadata"]["name"]}

    assert release_names("a", "b") == {"prod.runner.a", "prod.runner.b"}
    assert release_names("a") == {"prod.runner.a"}
    assert release_names() == set()


def two_clusters(second_destination):
    clusters = {
        name: {"gitops": {"tool": "argocd", "repo": REPO, "destination": destination}}
        for name, destination in (("a", "one"), ("a-b", second_destination))
    }
    runners = {"b-c": {"clusters": "a"}, "c": {"clusters": "a-b"}}
    return build(HEAD + yaml.safe_dump({"clusters": clusters, "runners": runners}))


def test_two_clusters_under_one_argo_cd_do_not_collide():
    result = two_clusters("https://two.example.com")
    applications = [data for data in parsed(result).values() if data.get("kind") == "Application"]
    assert len({each["metadata"]["name"] for each in applications}) == len(applications) == 8
    assert "shared-destination" not in rules(result)
    assert "shared-destination" in rules(two_clusters("one"))


def test_a_patch_is_merged_and_checked():
    files = parsed(build(fleet("argocd", patch={"spec": {"syncPolicy": {"automated": None}}})))
    assert "automated" not in files["prod/gitops/runners/release-build.yaml"]["spec"]["syncPolicy"]
    assert errors(build(fleet("argocd", patch={"spec": {"syncpolicy": {}}}))) == ["unknown-key"]
    assert errors(build(fleet("flux", patch={"spec": {"interval": "1d"}}))) == ["invalid-value"]


@pytest.mark.parametrize(
    ("revision", "ref"),
    [("1.10", "branch"), ("refs/tags/v1", "name"), ("0123456789" * 4, "commit")],
)
def test_flux_revisions(revision, ref):
    source, _ = parsed(build(fleet("flux", revision=revision)))["prod/gitops/root.yaml"]
    assert source["spec"]["ref"] == {ref: revision}


@pytest.mark.parametrize(
    ("tool", "gitops", "rule"),
    [
        ("argocd", {"repo": None}, "missing-key"),
        ("argocd", {"path": "../outside"}, "invalid-value"),
        ("argocd", {"repo": "https://me:secret@example.com/x.git"}, "invalid-value"),
        ("flux", {"repo": "git@github.com:example/fleet.git"}, "invalid-value"),
        ("argocd", {"repo": "https://token@example.com/x.git"}, "invalid-value"),
        ("argocd", {"patch": {"metadata": {"finalizers": ["x"]}}}, "owned-key"),
        (
            "argocd",
            {"patch": {"spec": {"syncPolicy": {"syncOptions": ["ServerSideApply=false"]}}}},
            "owned-key",
        ),
        ("flux", {"project": "team"}, "conflicting-keys"),
    ],
)
def test_settings_that_would_never_sync(tool, gitops, rule):
    assert errors(build(fleet(tool, **gitops))) == [rule]
