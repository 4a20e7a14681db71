"""Scale sets and the controller that serves them: versions, names, charts, and switching sets off."""

import pytest

from fleetgen import compile_policy
from fleetgen.integrations.arc.chart import CONTROLLER_IMAGE
from tests.support import CASES, CPU, build, errors, gpus, job, policy, render, rules

HUGE = {"resources": {"requests": {"cpu": 999}}}


def case(name):
    return compile_policy(CASES / "arc" / f"{name}.yaml")


def test_a_runner_that_is_switched_off_renders_with_a_warning():
    result = case("switched-off")
    assert rules(result) == ["switched-off-misfit"]
    assert "maxRunners: 0" in result.files["c/values/runners/r.yaml"]


@pytest.mark.parametrize(
    "mode",
    [{}, {"mode": "kubernetes"}, {"mode": "kubernetes-novolume"}, {"formats": "runner-deployment"}],
)
@pytest.mark.parametrize(
    "keys",
    [
        {"gpu": {"types": "h200"}},
        {"gpu": {"fraction": 50}},
        HUGE | {"gpu": 1},
        HUGE | {"borrowGpuNodes": True},
        HUGE | {"pools": "cpu"},
    ],
)
def test_whatever_it_lacks_it_renders_until_it_is_switched_on(mode, keys, fleetgen, write_policy):
    off, on = (policy(runners={"ci": mode | keys | {"max": most}}) for most in (0, 1))
    assert "switched-off-misfit" in rules(build(off))
    assert errors(build(on)) == ["no-fit"]
    write_policy(off)
    assert (fleetgen("render").exit_code, fleetgen("explain", "ci").exit_code) == (0, 0)


def test_a_deployment_at_zero_must_fit_as_something_else_may_scale_it():
    workloads = job(kind="Deployment", replicas=0, **HUGE)
    assert errors(build(policy(workloads=workloads))) == ["no-fit"]


MIRROR = {"repository": "oci://mirror.example.com/charts/"}
EVERY_CHART = {
    "a": gpus("l4"),
    "b": gpus("t4", allocator="dra"),
    "c": gpus("t4", allocator="koordinator"),
}


@pytest.mark.parametrize("install", ["helm", "gpu-operator"])
@pytest.mark.parametrize("tool", [None, "argocd", "flux"])
def test_every_chart_can_come_from_a_mirror(install, tool):
    cluster = dict.fromkeys(["arc", "dra", "koordinator"], MIRROR) | {
        "devicePlugin": MIRROR | {"install": install},
        "gitops": tool and {"tool": tool, "repo": "https://example.com/fleet.git"},
    }
    result = build(policy(EVERY_CHART | {"cpu": CPU}, cluster, runners={"ci": {}}))
    [tree] = result.trees.values()
    text = "".join(result.files.values())
    assert len(tree.releases) >= 5
    assert [r.name for r in tree.releases if r.chart.upstream.partition("//")[2] in text] == []
    assert "mirror.example.com/charts" in text
    assert "charts//" not in text


def test_under_flux_a_runner_with_its_own_repository_gets_its_own_source():
    runners = {"stock": {}, "fork": {"arc": {"repository": "https://example.com/fork"}}}
    files = render(policy(cluster={"gitops": {"tool": "flux"}}, runners=runners))
    urls = {
        d["metadata"]["name"]: d["spec"]["url"] for p, d in files.items() if "runners/chart-" in p
    }
    stock, fork = (files[f"gitops/runners/release-{name}.yaml"][0]["spec"] for name in runners)
    assert urls[stock["chartRef"]["name"]].startswith("oci://ghcr.io/")
    assert urls[fork["chart"]["spec"]["sourceRef"]["name"]] == "https://example.com/fork"


@pytest.mark.parametrize(
    "url", ["example.com/charts", "https://me:hunter2@example.com", "oci://a b"]
)
def test_a_repository_is_a_plain_url(url):
    result = build(policy(cluster={"dra": {"repository": url}}))
    assert errors(result) == ["invalid-value"]
    assert "hunter2" not in "".join(map(str, result.findings))


@pytest.mark.parametrize(
    "cluster", [{"devicePlugin": MIRROR}, {"dra": MIRROR | {"install": False}}]
)
def test_a_repository_needs_a_chart_to_install(cluster):
    assert errors(build(policy(cluster=cluster))) == ["conflicting-keys"]


def with_controller(cluster=None, runner=None, **keys):
    return policy(
        {"cpu": CPU}, {"arc": {"controller": keys}} | (cluster or {}), runners={"ci": runner or {}}
    )


@pytest.mark.parametrize(
    ("keys", "account"),
    [
        ({}, "arc-gha-rs-controller"),
        ({"release": "gh"}, "gh-gha-rs-controller"),
        ({"release": "my-gha-rs-controller"}, "my-gha-rs-controller"),
        ({"release": "gh", "serviceAccount": "mine"}, "mine"),
    ],
)
def test_the_controllers_release_names_its_account_as_the_chart_would(keys, account):
    files = render(with_controller({"gitops": {"tool": "flux"}}, **keys))
    release = keys.get("release", "arc")
    controller = files[f"gitops/controllers/release-{release}.yaml"][0]
    assert controller["spec"]["releaseName"] == release
    assert files["gitops/runners/release-ci.yaml"][0]["spec"]["dependsOn"] == [
        {"name": controller["metadata"]["name"]}
    ]
    assert files["values/gha-runner-scale-set-controller.yaml"]["serviceAccount"] == {
        "name": account
    }
    assert files["values/runners/ci.yaml"]["controllerServiceAccount"]["name"] == account


def test_two_controllers_cannot_share_a_gitops_object():
    cluster = {"gitops": {"tool": "flux"}, "devicePlugin": {"install": "helm", "release": "arc"}}
    assert set(errors(build(policy(cluster=cluster, runners={"ci": {}})))) == {"duplicate-key"}


def test_before_0_12_a_patch_difference_is_refused():
    assert errors(case("patch-versions-differ")) == ["unsupported-version"]
    later = policy(
        cluster={"arc": {"version": "0.12.0"}}, runners={"ci": {"arc": {"version": "0.12.1"}}}
    )
    assert build(later).ok


@pytest.mark.parametrize(
    ("values", "found"),
    [
        ({"image": {"tag": "0.13.1"}}, ["unsupported-version"]),
        ({"image": {"tag": "0.13.1@sha256:abc"}}, ["unsupported-version"]),
        ({"image": {"tag": "0.14.0"}}, []),
        (
            {"image": {"repository": "example.com/arc", "tag": "1.0.0"}},
            ["controller-image-version"],
        ),
        ({"image": {"repository": CONTROLLER_IMAGE, "tag": "1.0.0"}}, ["unsupported-version"]),
        ({"image": {"tag": "canary-1"}}, []),
        ({"serviceAccount": {"name": "other"}}, ["owned-key"]),
        ({"serviceAccount": {"name": "arc-gha-rs-controller", "create": False}}, []),
        ({"namespaceOverride": "other"}, ["owned-key"]),
        ({"flags": {"watchSingleNamespace": "other"}}, ["conflicting-keys"]),
        ({"flags": {"watchSingleNamespace": "arc-runners"}}, []),
        ({"flags": {"excludeLabelPropagationPrefixes": ["team"]}}, ["label-propagation"]),
        ({"flags": {"excludeLabelPropagationPrefixes": ["argocd.argoproj.io/"]}}, []),
    ],
)
def test_the_controllers_values_cannot_undo_our_keys(values, found):
    gitops = {"tool": "argocd", "repo": "https://example.com/fleet.git"}
    assert rules(build(with_controller({"gitops": gitops}, values=values))) == found


@pytest.mark.parametrize(
    "keys",
    [
        {"mode": "dind"},
        {
            "pod": {
                "spec": {"initContainers": [{"name": "a", "image": "a", "restartPolicy": "Always"}]}
            }
        },
    ],
)
def test_a_sidecar_needs_1_29_whoever_writes_it(keys):
    old, new = (build(with_controller({"kubernetes": v}, keys)) for v in ("1.28", "1.29"))
    assert (errors(old), errors(new)) == (["unsupported-version"], [])


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_without_scale_sets_the_controller_and_the_namespace_stay(tool):
    gitops = {"tool": tool, "repo": "https://example.com/fleet.git"}
    on, off = (
        render(policy(cluster={"gitops": gitops, "arc": {"scaleSets": x}}, runners={"ci": {}}))
        for x in (True, False)
    )
    assert "values/runners/ci.yaml" in on
    assert off.keys() == {path for path in on if "runners" not in path.replace("arc-runners", "")}


def test_a_listener_needs_linux_unless_it_has_a_selector_of_its_own():
    pools = {"cpu": CPU, "win": CPU | {"labels": {"kubernetes.io/os": "windows"}}}
    own = {"pod": {"spec": {"nodeSelector": {"kubernetes.io/os": "windows"}}}}
    default, replaced = (
        rules(build(policy(pools, {"provider": "generic"}, runners={"ci": {"listener": keys}})))
        for keys in ({"pools": "win"}, own)
    )
    assert (default, replaced) == (["listener-fits-nowhere"], [])


@pytest.mark.parametrize(("volume", "found"), [("work", ["invalid-pod"]), ("listener-config", [])])
def test_a_listener_has_none_of_its_runners_volumes(volume, found):
    container = {"name": "listener", "volumeMounts": [{"name": volume, "mountPath": "/a"}]}
    runner = {"mode": "kubernetes", "listener": {"pod": {"spec": {"containers": [container]}}}}
    assert errors(build(policy(runners={"ci": runner}))) == found


@pytest.mark.parametrize(("watched", "found"), [("foo", ["conflicting-keys"]), ("arc-systems", [])])
def test_the_controllers_own_namespace_is_served_only_if_it_is_the_watched_one(watched, found):
    values = {"flags": {"watchSingleNamespace": watched}}
    assert (
        errors(build(with_controller(runner={"namespace": "arc-systems"}, values=values))) == found
    )
