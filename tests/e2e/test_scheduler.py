"""The real kube-scheduler places the rendered pods as promised, on nodes written by hand."""

import pytest

from fleetgen import compile_policy
from tests.support import CASES, parsed

pytestmark = pytest.mark.e2e

GPU_TAINT = [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]


def rendered(case):
    return parsed(compile_policy(CASES / "good" / f"{case}.yaml"))


def add_gke_node(cluster, name, accelerator, memory):
    amounts = {"cpu": "96", "memory": memory, "nvidia.com/gpu": "8"}
    cluster.add_node(name, amounts, {"cloud.google.com/gke-accelerator": accelerator}, GPU_TAINT)


def test_16_of_16_borrowers_stay_on_cpu_nodes_and_the_next_one_borrows(cluster):
    files = rendered("borrow")
    for index in range(4):
        cluster.add_node(f"cpu-{index}", {"cpu": "33", "memory": "128Gi"})
        add_gke_node(cluster, f"gpu-{index}", "nvidia-a100-80gb", "1360Gi")
    cluster.api.create(files["prod/manifests/priorityclass-fleetgen-borrower.yaml"])
    cluster.plane.start_scheduler()
    runner = files["prod/values/runners/build.yaml"]["template"]
    assert [node[:3] for node in cluster.launch(runner, 16)] == ["cpu"] * 16
    assert [node[:3] for node in cluster.launch(runner)] == ["gpu"]


def test_0_of_24_jobs_land_on_a_lower_type_while_a_higher_one_has_room(cluster):
    for name, accelerator in (("l4", "l4"), ("a100", "tesla-a100"), ("h100", "h100-80gb")):
        add_gke_node(cluster, name, f"nvidia-{accelerator}", "768Gi")
    cluster.plane.start_scheduler()
    job = rendered("prefer")["train/manifests/job-fast.yaml"]["spec"]["template"]
    assert [cluster.launch(job, 8) for _ in range(3)] == [["h100"] * 8, ["a100"] * 8, ["l4"] * 8]


@pytest.fixture
def cards_given(cluster):
    """On one node with a V100 and an A100: launches pods, and returns the card of each."""
    files = rendered("mixed-node")
    cluster.add_node("node", {"cpu": "64", "memory": "256Gi"})
    physical_gpus = {
        "v100": ("Tesla V100-SXM2-32GB", "32510Mi"),
        "a100": ("NVIDIA A100-SXM4-40GB", "40Gi"),
    }
    devices = [
        {
            "name": name,
            "attributes": {"type": {"string": "gpu"}, "productName": {"string": product}},
            "capacity": {"memory": {"value": memory}},
        }
        for name, (product, memory) in physical_gpus.items()
    ]
    pool = {"name": "node", "generation": 1, "resourceSliceCount": 1}
    published = {"driver": "gpu.nvidia.com", "nodeName": "node", "pool": pool, "devices": devices}
    for kind, spec in (("DeviceClass", {}), ("ResourceSlice", published)):
        metadata = {"name": "gpu.nvidia.com"}
        cluster.api.create(
            {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}
        )
    cluster.apply([data for path, data in files.items() if "resourceclaim" in path])
    cluster.plane.start_scheduler()
    cluster.plane.start_claim_controller()

    def launch(manifest, count):
        names = cluster.create(files[f"lab/manifests/{manifest}.yaml"]["spec"]["template"], count)
        cluster.nodes_by_pod(may_retry=True)
        given = {
            user["name"]: claim["status"]["allocation"]["devices"]["results"][0]["device"]
            for claim in cluster.api.items("/apis/resource.k8s.io/v1/resourceclaims")
            for user in claim["status"].get("reservedFor", ())
        }
        return sorted(given.get(name, "pending") for name in names)

    return launch


def test_dra_gives_the_model_asked_for_and_shares_one_card_among_four(cards_given):
    assert cards_given("job-only-a100", 2) == ["a100", "pending"]
    assert cards_given("deployment-notebooks", 4) == ["v100"] * 4


def test_dra_falls_back_in_order(cards_given):
    assert [cards_given("job-a100-first", 1) for _ in range(3)] == [["a100"], ["v100"], ["pending"]]
