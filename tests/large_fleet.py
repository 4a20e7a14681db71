"""A fleet of the shape of pytorch's: many tainted pools, and runners that each select one."""

import yaml

from tests.support import HEAD, PREFERRED

ROLE = {"workload-type": "github-runner"}


def _pool(number):
    fleet = f"fleet-{number // 3}"
    pool = {
        "nodes": {"min": 0, "max": 20},
        "cpu": 48 * 2 ** (number % 3),
        "memory": f"{192 * 2 ** (number % 3)}Gi",
        "arch": "amd64",
        "labels": ROLE | {"node-fleet": fleet},
        "taints": [f"node-fleet={fleet}:NoSchedule"],
    }
    return pool | ({"gpus": {"type": "l4", "count": 4}} if number < 18 else {})


def _runner(number, image, fleets):
    fleet = f"fleet-{number % fleets}"
    term = {"key": "workload-type", "operator": "In", "values": ["github-runner"]}
    soft = [{"weight": 50, "preference": {"matchExpressions": [term]}}]
    job = {
        "pinned": False,
        "tolerate": [f"node-fleet={fleet}"],
        "resources": {"requests": {"cpu": 28, "memory": "16Gi"}},
        "pod": {"spec": {"affinity": {"nodeAffinity": {PREFERRED: soft}}}},
    }
    runner = {
        "mode": "kubernetes-novolume",
        "image": image,
        "max": 1000 if number % 4 == 0 else 10,
        "tolerate": ["node-fleet=runners"],
        "job": job,
    }
    return runner | ({"gpu": 1} if number % fleets < 6 else {})


def large_fleet(clusters=8, pools=90, runners=56, image="example.com/runner:1"):
    small = {"nodes": 400, "cpu": 48, "memory": "96Gi", "arch": "amd64"}
    all_pools = {f"pool-{n}": _pool(n) for n in range(pools)}
    all_pools |= {"runners": small | {"taints": ["node-fleet=runners:NoSchedule"]}, "base": small}
    names = [f"c{n}" for n in range(clusters)]
    own = {
        name: {"provider": "eks", "pools": all_pools, "defaults": {"group": name}} for name in names
    }
    entries = {
        f"r{n}": _runner(n, image, pools // 3 * 2 // 3) | {"clusters": names}
        for n in range(runners)
    }
    return HEAD + yaml.safe_dump({"clusters": own, "runners": entries}, sort_keys=False)
