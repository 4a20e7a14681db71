"""Measures the table in docs/placement.md on the real scheduler: `make figures`."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetgen import compile_policy
from fleetgen.commands.control_plane.plane import PROGRAMS, control_plane
from fleetgen.commands.control_plane.programs import find_programs
from fleetgen.commands.simulate import objects
from fleetgen.commands.simulate.settling import settle
from fleetgen.core.data import Json
from fleetgen.integrations.scheduler.simulate import start_schedulers
from fleetgen.render.tree import Tree

PAGE = Path(__file__).parent.parent / "docs" / "placement.md"
RUNS = 3
IMAGE = "example.com/w:1"
TYPES = "h100-80gb a100-80gb a100-40gb l40s l40 a40 a10g l4 t4 v100-16gb".split()

Landed = Sequence[str | None]  # each pod's pool, in launch order; None if Pending


class Row(NamedTuple):
    load: str
    manifest: str
    pools: Json
    workloads: Mapping[str, Json]  # launched in this order
    verdict: Callable[[Landed], int]
    of: str
    cached_on: Sequence[str] = ()  # the pools whose nodes have the image


def tree_of(row: Row, cluster: Json) -> Tree:
    policy = {
        "apiVersion": "fleetgen/v1",
        "kind": "Fleet",
        "clusters": {"c": {"pools": row.pools} | cluster},
        "workloads": {name: {"image": IMAGE} | keys for name, keys in row.workloads.items()},
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "fleet.json")).write_text(json.dumps(policy))
        return compile_policy(path).trees["c"]


def launch(row: Row, tree: Tree) -> Landed:
    """Launch the row's pods on a real scheduler, and return the pool that each pod lands on."""
    pools, names = {}, list[str]()
    with control_plane(find_programs(PROGRAMS)) as plane:
        for pool in tree.cluster.pools:
            images = [{"names": [IMAGE], "sizeBytes": 8 * 2**30}] * (pool.name in row.cached_on)
            for index in range(pool.max_nodes):
                node = objects.node(pool, objects.node_name(pool, index), {})
                plane.api.create(node | {"status": node["status"] | {"images": images}})
                pools[node["metadata"]["name"]] = pool.name
        start_schedulers(plane, tree)
        workloads = {workload.entry.name: workload for workload in tree.cluster.workloads}
        for name, keys in row.workloads.items():
            for index in range(keys["replicas"]):
                names.append(f"{name}-{index}")
                plane.api.create(objects.pod(workloads[name].main, (), names[-1]))
            settle(plane, may_retry=False)
        specs = {pod["metadata"]["name"]: pod["spec"] for pod in plane.api.items("/api/v1/pods")}
    return [pools.get(specs[name].get("nodeName")) for name in names]


def gpu_pool(gpu: str, nodes: int, memory: str = "768Gi") -> Json:
    gpu_keys = {"gpus": {"type": gpu, "count": 8}, "taints": ["nvidia.com/gpu:NoSchedule"]}
    return {"nodes": nodes, "cpu": 96, "memory": memory} | gpu_keys


def pods(replicas: int, cpu: int, memory: int, **keys: object) -> Json:
    requests = {"cpu": cpu, "memory": f"{memory}Gi"}
    return {"replicas": replicas, "resources": {"requests": requests}} | keys


def borrowing(gpu_nodes: int, manifest: str, **keys: object) -> Row:
    """Build a row that counts the CPU runners that land on GPU nodes."""
    return Row(
        f"16 runners of 8 cores, which all fit 4 CPU nodes, beside {gpu_nodes} GPU nodes",
        manifest,
        {
            "cpu": {"nodes": 4, "cpu": 33, "memory": "128Gi"},
            "gpu": gpu_pool("a100-80gb", gpu_nodes, "1360Gi"),
        },
        {"w": pods(16, 8, 16, **keys)},
        lambda landed: landed.count("gpu"),
        "on GPU nodes",
    )


def ranking(ranks: int, weights: str, is_cached: bool = False) -> Row:
    """Build a row that counts the jobs that land out of their preferred order of GPU types."""
    types = TYPES[:ranks]

    def misplaced(landed: Landed) -> int:
        return sum(
            pool != next(gpu for gpu in types if Counter(landed[:index])[gpu] < 8)
            for index, pool in enumerate(landed)
        )

    cached = ", with an 8Gi image cached on all but the first" if is_cached else ""
    return Row(
        f"{8 * ranks} jobs on {ranks} types, one 8-GPU node each{cached}",
        f"`{weights}` weights",
        {gpu: gpu_pool(gpu, 1) for gpu in types},
        {"w": pods(8 * ranks, 11, 80, gpu={"prefer": types, "weights": weights})},
        misplaced,
        "misplaced",
        types[1:] if is_cached else (),
    )


ROWS = (
    borrowing(4, "toleration only", tolerate=["nvidia.com/gpu"]),
    borrowing(4, "`borrowGpuNodes`", borrowGpuNodes=True),
    borrowing(300, "`borrowGpuNodes`", borrowGpuNodes=True),
    ranking(3, "linear"),
    ranking(3, "geometric"),
    ranking(5, "linear", is_cached=True),
    ranking(5, "geometric", is_cached=True),
    ranking(10, "geometric", is_cached=True),
    Row(
        "8 one-GPU jobs, then 3 eight-GPU jobs, on 4 nodes of 8 GPUs",
        "`gpu`",
        {"gpu": gpu_pool(TYPES[0], 4)},
        {"one": pods(8, 8, 64, gpu=1), "eight": pods(3, 64, 512, gpu=8)},
        lambda landed: landed.count(None),
        "Pending",
    ),
)


def measure(row: Row, cluster: Json) -> str:
    tree = tree_of(row, cluster)
    seen = [row.verdict(launch(row, tree)) for _ in range(RUNS)]
    return " to ".join(map(str, sorted({min(seen), max(seen)})))


def table() -> str:
    lines = [
        "| Load | Manifest | Counted | Default scheduler | `scheduler: {}` |",
        "|---|---|---|---|---|",
    ]
    for index, row in enumerate(ROWS):
        load = "" if index and row.load == ROWS[index - 1].load else row.load
        figures = " | ".join(measure(row, cluster) for cluster in ({}, {"scheduler": {}}))
        lines.append(f"| {load} | {row.manifest} | {row.of} | {figures} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(measured := table())
    text = f"{measured}\n\nMade by `make figures`: {RUNS} runs each on kube-scheduler 1.34.3.\n"
    PAGE.write_text(
        re.sub(r"(?s)(?<=<!-- placement figures -->\n).*?(?=<!-- end -->)", text, PAGE.read_text())
    )
