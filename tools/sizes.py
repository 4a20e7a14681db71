"""Times each kind of large input at a usual size and at ten times it. Run with `make sizes`."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from fleetgen.core.data import Json
from fleetgen.core.yaml_out import dump

HEAD = """\
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters: {main: {pools: {cpu: {nodes: 1, cpu: 16, memory: 64Gi}}}}
"""

Arguments = list[str]


def node(index: int, pool: int, is_named: bool = True, bulk: int = 1) -> Json:
    """Build a Node object. With `bulk=1`, kubectl prints about 22 KB, mostly labels and images."""
    features = {f"feature.node.kubernetes.io/cpu-cpuid.F{n}": "true" for n in range(80 * bulk)}
    labels = {"cloud.google.com/gke-nodepool": f"p{pool}"} if is_named else {}
    images = [
        {"names": [f"example.com/team/image-{n}@sha256:{index:064}"], "sizeBytes": n}
        for n in range(59 * bulk)
    ]
    size = {"cpu": str(4 + pool), "memory": "64Gi", "pods": "110"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": f"node-{index}", "labels": labels | features},
        "status": {"allocatable": size, "images": images},
    }


def _import(text: str) -> Arguments:
    Path("nodes").write_text(text)
    return ["import", "--nodes", "nodes"]


def _listed(items: Iterator[Json]) -> Json:
    return {"apiVersion": "v1", "items": list(items), "kind": "List"}


def nodes(count: int, write: Callable[[Json], str], edit: Callable[[str], str] = str) -> Arguments:
    return _import(edit(write(_listed(node(index, index % 5) for index in range(count)))))


def pools(count: int, is_named: bool) -> Arguments:
    return _import(json.dumps(_listed(node(n, n, is_named, bulk=0) for n in range(count))))


def _lint(policy: str) -> Arguments:
    Path("fleet.yaml").write_text(HEAD + policy)
    return ["lint", "--policy", "fleet.yaml"]


def matrices(width: int) -> Arguments:
    """Write five nested workflows, and return the arguments that lint them.

    Each workflow calls the next with a different input for every matrix leg.
    """
    Path("workflows").mkdir()
    for level in range(5):
        job: Json = {"uses": f"./{level + 1}.yaml", "with": {"a": "${{inputs.a}}-${{matrix.n}}"}}
        job = job if level < 4 else {"runs-on": "ci"}
        job["strategy"] = {"matrix": {"n": list(range(width))}}
        workflow = {"on": "workflow_call" if level else "push", "jobs": {"job": job}}
        Path(f"workflows/{level}.yaml").write_text(dump(workflow))
    return _lint("workflows: {paths: [workflows]}\nrunners: {ci: {}}")


def profiles(depth: int) -> Arguments:
    chain = {"p0": {}} | {f"p{n}": {"extends": f"p{n - 1}"} for n in range(1, depth)}
    return _lint(dump({"profiles": chain}))


_as_json = partial(json.dumps, indent=4)
AXES: dict[str, tuple[int, Callable[[int], Arguments]]] = {
    "`import`: nodes of 22 KB, as JSON": (500, lambda n: nodes(n, _as_json)),
    "The same JSON, with an escaped emoji": (
        500,
        lambda n: nodes(n, _as_json, lambda text: text.replace("team", "\\ud83d\\ude00", 1)),
    ),
    "The same JSON, truncated": (500, lambda n: nodes(n, _as_json, lambda text: text[:-999])),
    "The same nodes as YAML": (500, lambda n: nodes(n, dump)),
    "`import`: pools, named by a label": (100, partial(pools, is_named=True)),
    "`import`: pools that differ only in size": (100, partial(pools, is_named=False)),
    "`lint`: legs of each of five nested matrices": (3, matrices),
    "`lint`: profiles that extend one another": (500, profiles),
}


def measure(prepare: Callable[[int], Arguments], size: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # Prepare in a child process, or the command's peak memory would include this process's.
        if (child := os.fork()) == 0:
            Path("arguments").write_text(json.dumps(prepare(size)))
            os._exit(0)
        os.waitpid(child, 0)
        command = [sys.executable, "-m", "fleetgen", *json.loads(Path("arguments").read_text())]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
    return f"{size:,}: {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss >> 10} MiB"


if __name__ == "__main__":
    print("| Input | Usual size | Ten times |\n|---|---|---|")
    for title, (usual, prepare) in AXES.items():
        print(
            f"| {title} | {measure(prepare, usual)} | {measure(prepare, usual * 10)} |", flush=True
        )
