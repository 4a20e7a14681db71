"""Newer versions of Kubernetes, as far as the feature gates of our programs can stand in for them."""

import json

import pytest

from fleetgen.control_plane.gates import gates_for
from fleetgen.simulate.run import plan_runs, simulate
from tests.support import build, gpus, job, policy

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
    assert simulate(run, programs, lambda _: None).outcomes["job"].pools == pools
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
