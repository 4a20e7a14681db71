"""Newer versions of Kubernetes, as far as the feature gates of our programs can stand in for them."""

import json

import pytest

from fleetgen.commands.control_plane.gates import gates_for
from fleetgen.commands.control_plane.plane import SECOND_SCHEDULER, control_plane
from fleetgen.commands.simulate.run import plan_runs, simulate
from fleetgen.integrations.scheduler.simulate import start_rendered_scheduler, start_schedulers
from tests.e2e.support import Cluster
from tests.support import build, gpus, job, parsed, policy

pytestmark = pytest.mark.e2e

GPU = "nvidia.com/gpu"
IMAGE = "example.com/model:2"
BY_HAND = {"image": IMAGE, "resources": {"limits": {GPU: 1}}, "tolerate": [GPU]}
POOLS = {
    "plugin": gpus("l4", 4, taints=[f"{GPU}:NoSchedule"]),
    "claims": gpus("l4", 4, taints=[f"{GPU}:NoSchedule"], allocator="dra"),
}


def on(version, *gates, **keys):
    return {"provider": "generic", "kubernetes": version, "featureGates": list(gates)} | keys


# The gates of 1.34 that a scheduler reads, and that each later version has on.
GATES_OF_1_36 = """ClearingNominatedNodeNameAfterBinding DRAConsumableCapacity DRADeviceBindingConditions
DRAExtendedResource DRAPartitionableDevices NominatedNodeNameForExpectation WatchListClient""".split()
# In 1.34 DRADeviceTaints does what DRADeviceTaintRules does in 1.37: the scheduler lists the rules.
GATES = {
    "1.36": GATES_OF_1_36,
    "1.37": [*GATES_OF_1_36, "DRADeviceTaints", "StorageCapacityScoring"],
}


def add_plugin_and_dra_nodes(cluster):
    """Add a node of each pool, and the DeviceClass of NVIDIA's chart."""
    size, taints = {"cpu": "64", "memory": "256Gi"}, [{"key": GPU, "effect": "NoSchedule"}]
    cluster.add_node("plugin", size | {GPU: "4"}, taints=taints)
    cluster.add_node("claims", size, {"nvidia.com/dra-kubelet-plugin": "true"}, taints)
    devices = {
        "driver": "gpu.nvidia.com",
        "nodeName": "claims",
        "pool": {"name": "claims", "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{index}"} for index in range(4)],
    }
    for kind, spec in (("DeviceClass", {"extendedResourceName": GPU}), ("ResourceSlice", devices)):
        named = {"apiVersion": "resource.k8s.io/v1", "metadata": {"name": "gpu.nvidia.com"}}
        cluster.api.create(named | {"kind": kind, "spec": spec})


@pytest.mark.parametrize("version", GATES)
def test_the_rendered_scheduler_places_plain_gpu_pods_and_never_on_dra_nodes(version, programs):
    workloads = {"asked": {"image": IMAGE, "gpu": {"allocator": "device-plugin"}}, "own": BY_HAND}
    result = build(policy(POOLS, on(version, scheduler={}), workloads=workloads))
    asked, own = (
        parsed(result)[f"prod/manifests/job-{name}.yaml"]["spec"]["template"] for name in workloads
    )
    with control_plane(programs, GATES[version]) as plane:
        cluster = Cluster(plane, programs)
        add_plugin_and_dra_nodes(cluster)
        start_rendered_scheduler(plane, result.trees["prod"])
        assert cluster.launch(asked, 2) + cluster.launch(own, 2) == ["plugin"] * 4
        assert cluster.launch(asked) + cluster.launch(own) == [None, None]
        assert "forbidden" not in plane.log_of(SECOND_SCHEDULER).lower()

        # Only the affinity held them back: without it, the default scheduler uses the DRA node.
        plane.start_scheduler()
        bare = {k: v for k, v in own["spec"].items() if k not in ("affinity", "schedulerName")}
        assert cluster.launch({"spec": bare}, may_retry=True) == ["claims"]


def test_the_role_of_1_36_is_not_enough_under_the_gates_of_1_37(programs, monkeypatch):
    result = build(policy(POOLS, on("1.36", scheduler={})))
    refusal = "devicetaintrules.resource.k8s.io is forbidden"
    with control_plane(programs, GATES["1.37"]) as plane:
        monkeypatch.setattr(plane, "_wait_for_scheduler", lambda _: None)
        start_rendered_scheduler(plane, result.trees["prod"])
        plane.wait_for("a refusal", lambda: refusal in plane.log_of(SECOND_SCHEDULER))
        assert (
            plane.api.items("/apis/coordination.k8s.io/v1/namespaces/fleetgen-scheduler/leases")
            == []
        )


@pytest.mark.parametrize(
    ("cluster", "pools"),
    [
        (on("1.34"), {"plugin": 4}),
        (on("1.34", "DRAExtendedResource"), {"plugin": 4, "claims": 4}),
        (on("1.36", scheduler={}), {"plugin": 4}),
        (on("1.37.2", scheduler={}), {"plugin": 4}),
        (on("1.37.2", scheduler={"install": False}), {"plugin": 4, "claims": 4}),
    ],
    ids=["1.34", "gate", "1.36", "1.37", "profile"],
)
def test_simulate_agrees_with_fit_on_plain_gpu_pods(cluster, pools, programs):
    scenarios = {"full": {"cluster": "prod", "launch": [{"job": 9}]}}
    result = build(policy(POOLS, cluster, workloads={"job": BY_HAND}, scenarios=scenarios))
    [run] = plan_runs(result.policy, result.trees, ())
    assert simulate(run, programs, lambda _: None, start_schedulers).outcomes["job"].pools == pools
    assert run.tree.cluster.pod_sets[0].capacity == sum(pools.values())


def test_only_gates_that_the_programs_offer_are_passed_on(programs):
    cluster = on("1.35", "MemoryQoS", "SidecarContainers", "GenericWorkload")
    gates = gates_for(build(policy({}, cluster)).policy.clusters["prod"], programs)
    assert {"MemoryQoS", "ImageVolume"} <= set(gates.on)
    assert "DRAExtendedResource" not in gates.on
    assert gates.unknown == ("GenericWorkload",)


@pytest.mark.parametrize(
    "cluster",
    [on("1.34", "ImageVolume", "MutatingAdmissionPolicy", "Imaginary"), on("1.37", "Imaginary")],
    ids=["listed", "default"],
)
def test_verify_turns_gates_on_and_names_those_that_it_cannot(
    cluster, start_fleetgen, write_policy
):
    volumes = [{"name": "model", "image": {"reference": IMAGE}}]
    path = write_policy(policy({}, cluster, workloads=job(pod={"spec": {"volumes": volumes}})))
    process = start_fleetgen("verify", "-f", path, "--format", "json")
    output, errors = process.communicate()
    assert process.returncode == 0, output + errors
    assert json.loads(output)["notes"][-1].endswith("1.34 does not offer: Imaginary")
