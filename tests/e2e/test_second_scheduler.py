"""The rendered scheduler, as its rendered ServiceAccount, on nodes written by hand."""

import json

import pytest

from fleetgen.commands.control_plane.plane import SECOND_SCHEDULER
from fleetgen.integrations.scheduler.simulate import start_rendered_scheduler
from tests.support import build, gpus, parsed, policy

pytestmark = pytest.mark.e2e

NAME = "fleetgen-scheduler"
GPU = "nvidia.com/gpu"
TAINT = [{"key": GPU, "value": "present", "effect": "NoSchedule"}]
IMAGE = "example.com/model:2"
TYPES = "h100-80gb a100-80gb a100-40gb l40s l40 a40 a10g l4 t4 v100-16gb h200 b200".split()


@pytest.fixture
def start(cluster):
    """Starts the scheduler of a policy, and returns each workload's pod. It must be refused nothing."""

    def start(pools, **workloads):
        workloads = {name: {"image": IMAGE} | keys for name, keys in workloads.items()}
        settings = {"provider": "generic", "gpuTypeLabel": "type", "gpuNodeLabel": "type"}
        result = build(policy(pools, settings | {"scheduler": {}}, workloads=workloads))
        files = parsed(result)
        for path in (path for path in files if "priorityclass" in path):
            cluster.api.create(files[path])
        start_rendered_scheduler(cluster.plane, result.trees["prod"])
        return [files[f"prod/manifests/job-{name}.yaml"]["spec"]["template"] for name in workloads]

    yield start
    assert "forbidden" not in cluster.plane.log_of(SECOND_SCHEDULER).lower()
    leases = cluster.api.items(f"/apis/coordination.k8s.io/v1/namespaces/{NAME}/leases")
    assert [each["metadata"]["name"] for each in leases if each["spec"]["holderIdentity"]] == [NAME]


def pool(gpu, nodes=1):
    taints = [f"{GPU}=present:NoSchedule"]
    return gpus(gpu, 8, nodes=nodes, cpu=96, memory="768Gi", labels={"type": gpu}, taints=taints)


def size(cpu, memory):
    return {"resources": {"requests": {"cpu": cpu, "memory": f"{memory}Gi"}}}


def add_gpu_node(cluster, name, gpu, has_image=False):
    images = [{"names": [IMAGE], "sizeBytes": 8 * 2**30}] if has_image else []
    amounts = {"cpu": "96", "memory": "768Gi", GPU: "8"}
    cluster.add_node(name, amounts, {"type": gpu}, TAINT, images)


def test_small_pods_share_a_node_despite_their_replica_set_and_a_cached_image(cluster, start):
    for index in range(4):
        add_gpu_node(cluster, f"gpu-{index}", "h100-80gb", has_image=index > 0)
    other = {"image": "example.com/other:1", "gpu": 1} | size(8, 64)
    first, small, large = start(
        {"gpu": pool("h100-80gb", 4)},
        first=other | {"pod": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "gpu-0"}}}},
        small={"gpu": 1} | size(8, 64),
        large={"gpu": 8} | size(64, 512),
    )
    labels = {"app": "small"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": small["spec"]["containers"]}}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet"}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    cluster.api.create(owner | {"metadata": {"name": "small"}, "spec": spec})
    owners = [owner | {"name": "small", "uid": "1", "controller": True}]
    small["metadata"] = {"labels": labels, "ownerReferences": owners}
    assert cluster.launch(first) + cluster.launch(small, 7) == ["gpu-0"] * 8
    assert set(cluster.launch(large, 3)) == {"gpu-1", "gpu-2", "gpu-3"}


def test_eight_small_jobs_leave_three_whole_nodes(cluster, start):
    for index in range(4):
        add_gpu_node(cluster, f"gpu-{index}", "h100-80gb")
    small, large = start(
        {"gpu": pool("h100-80gb", 4)},
        small={"gpu": 1} | size(8, 64),
        large={"gpu": 8} | size(64, 512),
    )
    assert len(set(cluster.launch(small, 8))) == 1
    assert None not in cluster.launch(large, 3)


@pytest.mark.parametrize(
    ("ranks", "weights"), [(5, "linear"), (5, "geometric"), (10, "geometric"), (12, "geometric")]
)
def test_types_fill_in_order_although_the_lower_ones_have_the_image(ranks, weights, cluster, start):
    types = TYPES[:ranks]
    for gpu in types:
        add_gpu_node(cluster, gpu, gpu, has_image=gpu != types[0])
    [job] = start(
        {gpu: pool(gpu) for gpu in types},
        job={"gpu": {"prefer": types, "weights": weights}} | size(11, 80),
    )
    assert cluster.launch(job, 8 * ranks) == [gpu for gpu in types for _ in range(8)]


def add_cpu_nodes(cluster):
    for index in range(4):
        cluster.add_node(f"cpu-{index}", {"cpu": "33", "memory": "128Gi"})
    return {"nodes": 4, "cpu": 33, "memory": "128Gi"}


def test_borrowers_find_4_cpu_nodes_among_300_gpu_nodes(cluster, start):
    for index in range(300):
        add_gpu_node(cluster, f"gpu-{index}", "l4")
    pools = {"cpu": add_cpu_nodes(cluster), "gpu": pool("l4", 300)}
    [borrower] = start(pools, borrower={"borrowGpuNodes": True} | size(8, 16))
    assert [node[:3] for node in cluster.launch(borrower, 17)] == ["cpu"] * 16 + ["gpu"]


def test_gpu_jobs_evict_borrowers(cluster, start):
    add_gpu_node(cluster, "gpu", "l4")
    at_once = {"pod": {"spec": {"terminationGracePeriodSeconds": 0}}}
    borrower, job = start(
        {"cpu": add_cpu_nodes(cluster), "gpu": pool("l4")},
        borrower={"borrowGpuNodes": {"preemptible": True}} | size(8, 16) | at_once,
        job={"gpu": 1} | size(8, 16),
    )
    assert cluster.launch(borrower, 28).count("gpu") == 12
    assert cluster.launch(job, may_retry=True) == ["gpu"]
    assert list(cluster.nodes_by_pod().values()).count("gpu") == 12


def test_it_may_bind_volumes_that_wait_for_their_pod(cluster, start):
    def create(version, kind, name, **fields):
        cluster.api.create(
            {"apiVersion": version, "kind": kind, "metadata": {"name": name}} | fields
        )

    provisioners = {"made": "example.com/disk", "found": "kubernetes.io/no-provisioner"}
    modes, amount = {"accessModes": ["ReadWriteOnce"]}, {"storage": "1Gi"}
    for name, provisioner in provisioners.items():
        waits = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
        create("storage.k8s.io/v1", "StorageClass", name, **waits)
        claim = modes | {"storageClassName": name, "resources": {"requests": amount}}
        create("v1", "PersistentVolumeClaim", name, spec=claim)
    disk = modes | {"storageClassName": "found", "capacity": amount, "hostPath": {"path": "/disk"}}
    create("v1", "PersistentVolume", "disk", spec=disk)
    path = "/api/v1/persistentvolumes/disk"
    available = json.loads(cluster.api.request("GET", path)) | {"status": {"phase": "Available"}}
    cluster.api.request("PUT", f"{path}/status", available)
    volumes = [
        {"name": name, "persistentVolumeClaim": {"claimName": name}} for name in provisioners
    ]
    [job] = start({"cpu": add_cpu_nodes(cluster)}, job={"pod": {"spec": {"volumes": volumes}}})
    cluster.create(job)
    claim = "/api/v1/namespaces/default/persistentvolumeclaims/made"
    cluster.plane.wait_for(
        "the claim", lambda: b"selected-node" in cluster.api.request("GET", claim)
    )
    assert json.loads(cluster.api.request("GET", path))["spec"]["claimRef"]["name"] == "found"


def test_its_own_pods_are_restricted_and_the_default_scheduler_keeps_them_apart(cluster):
    files = parsed(build(policy(cluster={"scheduler": {}})))
    template = files["prod/manifests/scheduler/deployment.yaml"]["spec"]["template"]
    cluster.kubectl(
        "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted"
    )
    linux = {"kubernetes.io/os": "linux"}
    cluster.add_node("large", {"cpu": "96", "memory": "768Gi"}, linux)
    cluster.add_node("small", {"cpu": "1", "memory": "1Gi"}, linux)
    names = cluster.create(template, 2)
    cluster.kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce-")
    cluster.plane.start_scheduler()
    assert set(map(cluster.nodes_by_pod().get, names)) == {"large", "small"}


@pytest.mark.parametrize("scheduler", [None, {}], ids=["default", "rendered"])
def test_spot_overflows_to_on_demand_then_to_gpu_nodes_and_never_to_arm(scheduler, cluster):
    cpu = {"nodes": 2, "cpu": 16, "memory": "64Gi", "arch": "amd64"}
    pools = {
        "spot": cpu | {"spot": True},
        "steady": cpu,
        "arm": cpu | {"arch": "arm64", "spot": True},
        "l4": gpus("l4", 1, cpu=32, arch="amd64", taints=[f"{GPU}=present:NoSchedule"]),
    }
    keys = {"preferPools": "spot", "borrowGpuNodes": True, "arch": "amd64"} | size(4, 8)
    settings = {"provider": "karpenter-aws", "scheduler": scheduler}
    result = build(policy(pools, settings, workloads={"ci": {"image": IMAGE} | keys}))
    for name, arch, kind in [
        *((f"arm-{index}", "arm64", "spot") for index in range(2)),
        *((f"steady-{index}", "amd64", "on-demand") for index in range(2)),
        *((f"spot-{index}", "amd64", "spot") for index in range(2)),
    ]:
        labels = {"kubernetes.io/arch": arch, "karpenter.sh/capacity-type": kind}
        cluster.add_node(name, {"cpu": "16", "memory": "64Gi"}, labels)
    labels |= {
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.k8s.aws/instance-gpu-name": "l4",
    }
    cluster.add_node("l4-0", {"cpu": "32", "memory": "256Gi", GPU: "1"}, labels, TAINT)
    if scheduler is None:
        cluster.plane.start_scheduler()
    else:
        start_rendered_scheduler(cluster.plane, result.trees["prod"])
    nodes = cluster.launch(parsed(result)["prod/manifests/job-ci.yaml"]["spec"]["template"], 26)
    in_order = [node and node.partition("-")[0] for node in nodes]
    assert in_order == ["spot"] * 8 + ["steady"] * 8 + ["l4"] * 8 + [None] * 2
