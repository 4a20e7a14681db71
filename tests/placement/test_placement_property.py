"""Placement rule 1, for generated policies: refused, or the pod reaches exactly the allowed pools."""

import random

from fleetgen.scheduling.filters import fit_pool
from fleetgen.scheduling.requirements import PodRequirements
from tests.support import CPU, build, errors, gpus, job, parsed, policy

MEMORY_MIB = {"t4": 15360, "l4": 23034, "a100-40gb": 40960, "a100-80gb": 81920}
RUNS_NVIDIAS_PLUGIN = {"gke-no-default-nvidia-gpu-device-plugin": "true"}


def random_pool(rng, name):
    pool = CPU | {}
    if rng.random() < 0.75:
        pool = gpus(rng.choice(list(MEMORY_MIB)), rng.choice([1, 2, 4]))
        if rng.random() < 0.35:
            pool["sharing"] = {
                "strategy": "time-slicing",
                "replicas": 2,
                "rename": rng.random() < 0.4,
            }
    taints = {"nvidia.com/gpu:NoSchedule": 0.6 * ("gpus" in pool), "team:NoSchedule": 0.2}
    pool["taints"] = [taint for taint, chance in taints.items() if rng.random() < chance]
    pool["labels"] = rng.choice([{}, {"pool": name}, {"pool": name}, {"tier": rng.choice("ab")}])
    return pool | {"cpu": rng.choice([4, 64, 64])}


def random_entry(rng, pools):
    entry = {"resources": {"requests": {"cpu": rng.choice([1, 8])}}}
    if (kind := rng.choice(["gpu", "gpu", "gpu", "borrow", "pools"])) == "gpu":
        options = {
            "types": rng.sample(list(MEMORY_MIB), 2),
            "memory": rng.choice([10240, 20480, 40960]) * 2**20,
            "prefer": rng.sample(list(MEMORY_MIB), 2),
            **rng.choice([{"shared": True}, {"count": 2}]),
        }
        entry["gpu"] = {key: value for key, value in options.items() if rng.random() < 0.35}
    if kind == "borrow":
        entry["borrowGpuNodes"] = True
    if kind == "pools" or rng.random() < 0.3:
        entry["pools"] = rng.sample(list(pools), rng.randint(1, len(pools)))
    if any("team:NoSchedule" in pool["taints"] for pool in pools.values()) and rng.random() < 0.5:
        entry["tolerate"] = ["team"]
    return entry


def allows(entry, name, pool):
    """Read straight from the policy, with none of fleetgen's code."""
    gpu = entry.get("gpu")
    passes = {"team:NoSchedule"} if "tolerate" in entry else set()
    if gpu is not None or "borrowGpuNodes" in entry:
        passes.add("nvidia.com/gpu:NoSchedule")
    if name not in entry.get("pools", [name]) or not passes >= set(pool["taints"]):
        return False
    if entry["resources"]["requests"]["cpu"] > pool["cpu"]:
        return False
    if gpu is None or "gpus" not in pool:
        return gpu is None
    physical_gpus, replicas = pool["gpus"], pool.get("sharing", {}).get("replicas", 1)
    return (
        gpu.get("shared", False) == (replicas > 1)
        and physical_gpus["type"] in gpu.get("types", MEMORY_MIB)
        and physical_gpus["count"] >= gpu.get("count", 1)
        and MEMORY_MIB[physical_gpus["type"]] * 2**20 / replicas >= gpu.get("memory", 0)
    )


def test_a_pod_reaches_exactly_the_pools_that_its_entry_allows():
    rng, rendered = random.Random(1), 0
    for _ in range(600):
        pools = {name: random_pool(rng, name) for name in "abcde"[: rng.randint(2, 5)]}
        entry = random_entry(rng, pools)
        provider = rng.choice(["generic", "generic", "gke", "karpenter-aws", "oke"])
        for pool in pools.values():
            if provider == "gke" and pool.get("sharing", {}).get("rename"):
                pool["labels"] |= RUNS_NVIDIAS_PLUGIN  # GKE's own cannot rename replicas
        text = policy(pools, {"provider": provider}, workloads=job(**entry))
        allowed = {name for name, pool in pools.items() if allows(entry, name, pool)}
        result = build(text)
        if not result.ok:
            expected = {"missing-node-label", "ambiguous-gpu"} if allowed else {"no-fit"}
            assert set(errors(result)) <= expected, text
            continue
        rendered += 1
        demand = PodRequirements.of(
            parsed(result)["prod/manifests/job-job.yaml"]["spec"]["template"]["spec"]
        )
        nodes = result.trees["prod"].cluster.pools
        assert {pool.name for pool in nodes if not fit_pool(demand, pool).failures} == allowed, text
    assert rendered > 300
