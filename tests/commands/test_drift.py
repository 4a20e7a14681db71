"""`fleetgen drift`, on dumps written by hand. tests/e2e has it against a real API server."""

import json

import pytest

from tests.support import CPU, policy

RUNNERS = {
    "ci": {"max": 2, "env": {"TOKEN": "ours-secret"}, "resources": {"requests": {"cpu": 0.5}}}
}
GKE = "cloud.google.com/gke-accelerator"


def scale_set(name="ci", **spec):
    container = {
        "name": "runner",
        "image": "ghcr.io/actions/actions-runner:latest",
        "command": ["/home/runner/run.sh"],
        "env": [{"name": "TOKEN", "value": "ours-secret"}],
        "resources": {"requests": {"cpu": "500m"}},
    }
    pod = {
        "containers": [container],
        "restartPolicy": "Never",
        "serviceAccountName": "ci-gha-rs-no-permission",
    }
    ours = {
        "githubConfigUrl": "https://github.com/example",
        "githubConfigSecret": "github-app",
        "maxRunners": 2,
    }
    return {
        "kind": "AutoscalingRunnerSet",
        "metadata": {
            "name": name,
            "namespace": "arc-runners",
            "labels": {"app.kubernetes.io/version": "0.14.2"},
        },
        "spec": ours | {"runnerScaleSetName": name, "template": {"spec": pod}} | spec,
        "status": {"currentRunners": 1},
    }


def node(name, gpus=0, labels=(), taints=()):
    gpu_taint = [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]
    amounts = (
        {"cpu": "64", "memory": "256Gi", "nvidia.com/gpu": str(gpus)}
        if gpus
        else {"cpu": "16", "memory": "64Gi"}
    )
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": ({GKE: "nvidia-l4"} if gpus else {}) | dict(labels)},
        "spec": {"taints": [*(gpu_taint if gpus else ()), *taints]},
        "status": {"allocatable": amounts},
    }


@pytest.fixture
def drift(fleetgen, write_policy):
    write_policy(policy(runners=RUNNERS))

    def run(*objects, options=("--format", "json")):
        result = fleetgen(
            "drift", "-", *options, input=json.dumps({"kind": "List", "items": objects})
        )
        if "json" not in options:
            return result
        found = json.loads(result.stdout)["drift"]
        assert result.exit_code == bool(found)
        return [(d["status"], d["name"], *(tuple(c.values()) for c in d["changes"])) for d in found]

    return run


def test_what_the_chart_adds_is_no_drift(drift):
    assert drift(scale_set(), node("a"), node("b"), node("g", 2)) == []
    assert drift(scale_set(), options=()).stdout == ""


def test_changed_missing_and_unmanaged(drift):
    edited = scale_set(maxRunners=9, minRunners=1)
    edited["spec"]["template"]["spec"]["tolerations"] = [{"key": "spot"}]
    assert drift(edited) == [
        (
            "changed",
            "ci",
            ("spec.maxRunners", 2, 9),
            ("spec.template.spec.tolerations", None, [{"key": "spot"}]),
            ("spec.minRunners", None, 1),
        )
    ]
    assert drift(scale_set("by-hand")) == [("missing", "ci"), ("unmanaged", "by-hand")]


@pytest.mark.parametrize(
    "field",
    [
        {"serviceAccountName": "admin"},
        {"nodeName": "n1"},
        {"volumes": [{"name": "v", "hostPath": {"path": "/"}}]},
    ],
)
def test_a_field_that_only_looks_like_a_default_is_drift(field, drift):
    edited = scale_set()
    edited["spec"]["template"]["spec"] |= field
    [(key, value)] = field.items()
    assert drift(edited) == [("changed", "ci", (f"spec.template.spec.{key}", None, value))]


def test_a_node_that_resembles_no_pool_is_unmanaged(drift):
    system = node("system", taints=[{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}])
    system["status"]["allocatable"] = {"cpu": "2", "memory": "4Gi"}
    assert drift(node("a"), node("g", 2), system) == [("unmanaged", "system")]


def test_a_kind_that_the_dump_lacks_is_missing_only_if_the_dump_is_complete(drift):
    nodes = node("a"), node("g", 2)
    assert "AutoscalingRunnerSet" in drift(*nodes, options=()).stderr
    assert ("missing", "ci") in drift(*nodes, options=("--complete", "--format", "json"))


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_secret_is_printed(form, drift, fleetgen):
    edited = scale_set(proxy={"http": {"url": "http://me:live-secret@proxy"}})
    containers = edited["spec"]["template"]["spec"]["containers"]
    containers[0] |= {
        "args": ["--token=live-secret"],
        "env": [{"name": "TOKEN", "value": "live-secret"}],
    }
    containers.append({"name": "side", "env": [{"name": "KEY", "value": "live-secret"}]})
    secret = {
        "kind": "Secret",
        "metadata": {"name": "s", "namespace": "arc-runners"},
        "data": {"k": "live-secret"},
    }
    result = fleetgen(
        "drift",
        "-",
        "--format",
        form,
        input=json.dumps({"kind": "List", "items": [edited, secret]}),
    )
    assert result.exit_code == 1
    assert "env[TOKEN].value" in result.output
    assert "-secret" not in result.output


@pytest.mark.parametrize(
    ("gpu_node", "change"),
    [
        (node("g", 8), ("allocatable[nvidia.com/gpu]", 2, 8)),
        (
            node("g", 2, {GKE: "nvidia-tesla-t4"}),
            (f"labels[{GKE}]", "nvidia-l4", "nvidia-tesla-t4"),
        ),
        (
            node("g", 2, taints=[{"key": "team", "effect": "NoSchedule"}]),
            (
                "taints",
                ["nvidia.com/gpu=present:NoSchedule"],
                ["nvidia.com/gpu=present:NoSchedule", "team:NoSchedule"],
            ),
        ),
    ],
)
def test_a_pool_whose_nodes_are_not_as_stated(gpu_node, change, drift):
    assert drift(node("a"), gpu_node) == [("changed", "l4", change)]


def test_passing_taints_and_control_planes_are_no_drift_but_an_empty_pool_is(drift):
    cordoned = node(
        "a", taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
    )
    control = node(
        "c", taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
    )
    assert drift(cordoned, control) == [("missing", "l4")]


def test_a_dump_that_is_none_is_refused(fleetgen, write_policy):
    write_policy(policy())
    assert fleetgen("drift", "-", input="NAME STATUS\nnode-1 Ready\n").exit_code == 1
    assert fleetgen("drift", "-", input="").exit_code == 2
    assert fleetgen("drift", "nothing.yaml").exit_code == 2


ARCH, ZONE, SPOT = "kubernetes.io/arch", "topology.kubernetes.io/zone", "cloud.google.com/gke-spot"
ZONED = CPU | {"arch": "amd64", "zones": ["a", "b"], "spot": False}


@pytest.mark.parametrize(
    ("labels", "change"),
    [
        ({ZONE: "b"}, None),
        ({ZONE: "c"}, (ZONE, "a, b", "c")),
        ({ZONE: None}, (ZONE, "a, b", None)),
        ({ARCH: "arm64"}, (ARCH, "amd64", "arm64")),
        ({SPOT: "true"}, (SPOT, None, "true")),
    ],
)
def test_architecture_zones_and_spot_are_compared(labels, change, drift, write_policy):
    write_policy(policy({"cpu": ZONED}))
    usual = {ARCH: "amd64", ZONE: "a"}
    other = {key: value for key, value in (usual | labels).items() if value}
    expected = [("changed", "cpu", (f"labels[{change[0]}]", *change[1:]))] if change else []
    assert drift(node("x", labels=usual), node("y", labels=other)) == expected


def test_a_zone_without_nodes_draws_a_note(drift, write_policy):
    write_policy(policy({"cpu": ZONED}))
    nodes = [node(name, labels={ARCH: "amd64", ZONE: "a"}) for name in "xy"]
    assert "has no node in b" in drift(*nodes, options=()).output
