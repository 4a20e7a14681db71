"""Our fit verdict and capacity, against the real scheduler's, on generated pods and pools.

FLEETGEN_PAIRS sets how many pairs of a pod set and a pool each test draws.
"""

import json
import os
import random
from collections import Counter
from fnmatch import fnmatchcase

import pytest

from fleetgen.scheduling.capacity import pods_per_node
from fleetgen.scheduling.filters import fit_pool
from fleetgen.scheduling.requirements import PodRequirements
from tests.e2e.random_fleets import ARCH, HOST, ZONE, controller_labels, random_fleet
from tests.support import REQUIRED, build, errors, policy

pytestmark = pytest.mark.e2e

PAIRS, FILLED = 600, 50  # on one control plane
SEEDS = range(1, 1 + -(-int(os.environ.get("FLEETGEN_PAIRS", PAIRS)) // PAIRS))
KEYS, VALUES = ("a", "b", "example.com/c"), ("1", "5", "x")
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
AMOUNTS = {
    "cpu": ("250m", "1", "1.5", "4"),
    "memory": ("512Mi", "1G", "4Gi", "7.5Gi"),
    "example.com/nic": ("1", "2"),
    "nvidia.com/gpu": ("1", "2"),
}


def some(rng, choices, chance):
    return [choice for choice in choices if rng.random() < chance]


def random_pool(rng):
    """As the policy states it, and as a Node."""
    labels = {key: rng.choice(VALUES) for key in some(rng, KEYS, 0.7)}
    taints = [
        {"key": key, "value": rng.choice(["", "x"]), "effect": rng.choice(EFFECTS)}
        for key in some(rng, KEYS, 0.25)
    ]
    sizes = {"cpu": rng.choice(["3500m", "4", "8"]), "memory": rng.choice(["8G", "8Gi", "16Gi"])}
    other = {"pods": "12"} | dict.fromkeys(some(rng, ["example.com/nic"], 0.7), "3")
    pool = sizes | {"nodes": 1, "labels": labels, "resources": other}
    pool["taints"] = ["{key}={value}:{effect}".format(**taint) for taint in taints]
    allocatable = sizes | other
    if rng.random() < 0.7:
        pool["gpus"] = {"type": "l4", "count": (count := rng.choice([1, 4]))}
        allocatable["nvidia.com/gpu"] = str(count)
    return pool, (allocatable, labels, taints)


def random_container(rng, name):
    resources = {"requests": {}, "limits": {}}
    for resource, amounts in AMOUNTS.items():
        if rng.random() < (0.15 if "/" in resource else 0.6):
            kind = "limits" if "/" in resource else rng.choice(["requests", "limits"])
            resources[kind][resource] = amount = rng.choice(amounts)
            if rng.random() < 0.3:  # an extended resource's request must equal its limit
                resources["requests"][resource] = amount
                resources["limits"][resource] = amount if "/" in resource else amounts[-1]
    return {"name": name, "image": "x", "resources": resources}


def random_expression(rng):
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
    values = {"In": rng.sample(VALUES, 2), "NotIn": rng.sample(VALUES, 1), "Gt": ["1"], "Lt": ["5"]}
    return {"key": rng.choice(KEYS), "operator": operator, "values": values.get(operator, [])}


def random_toleration(rng, key):
    match = rng.choice([{"operator": "Exists"}, {"operator": "Equal", "value": "x"}, {}])
    return (
        {"key": key}
        | (match if key else {"operator": "Exists"})
        | {"effect": rng.choice(["", "", *EFFECTS])}
    )


def random_pod(rng):
    spec = {
        "containers": [random_container(rng, f"c{i}") for i in range(rng.randint(1, 2))],
        "initContainers": [
            random_container(rng, f"i{i}") | rng.choice([{}, {"restartPolicy": "Always"}])
            for i in range(rng.choice([0, 0, 1, 2, 3]))
        ],
        "tolerations": [random_toleration(rng, key) for key in some(rng, (*KEYS, ""), 0.5)],
        "nodeSelector": {key: rng.choice(VALUES) for key in some(rng, KEYS, 0.06)},
    }
    if rng.random() < 0.5:
        terms = [
            {"matchExpressions": [random_expression(rng) for _ in range(rng.choice([0, 1, 1, 2]))]}
            for _ in range(rng.randint(1, 3))
        ]
        spec["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    if rng.random() < 0.1:
        spec["resources"] = {"requests": {"cpu": "20" if rng.random() < 0.3 else "8"}}
        for container in spec["containers"] + spec["initContainers"]:
            for amounts in container["resources"].values():
                amounts.pop("cpu", None)
    if rng.random() < 0.1:
        spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return spec


@pytest.mark.parametrize("seed", SEEDS)
def test_fit_and_pods_per_node_agree_with_the_scheduler(cluster, seed):
    rng = random.Random(seed)
    generated = {f"n{i}": (*random_pool(rng), random_pod(rng)) for i in range(PAIRS)}
    stated = {name: pool for name, (pool, _, _) in generated.items()}
    pools = build(policy(stated, {"provider": "generic"})).trees["prod"].cluster.pools
    for name, (_, node, _) in generated.items():
        cluster.add_node(name, *node)
    cluster.plane.start_scheduler()

    expected, pods, filled = {}, {}, 0
    for pool in pools:
        spec = generated[pool.name][2]
        demand = PodRequirements.of(spec)
        room = 0 if fit_pool(demand, pool).failures else pods_per_node(demand, pool.largest).pods
        count = 1
        if room and filled < FILLED:
            count, filled = room + 1, filled + 1
        expected[pool.name] = min(room, count)
        pinned = spec | {
            "nodeSelector": spec["nodeSelector"] | {"kubernetes.io/hostname": pool.name}
        }
        pods[pool.name] = cluster.create({"spec": pinned}, count)

    nodes = cluster.nodes_by_pod()
    assert {name: sum(bool(nodes[pod]) for pod in pods[name]) for name in pods} == expected
    assert filled == FILLED
    assert 100 < sum(map(bool, expected.values())) < PAIRS - 100


def hard_rules(spec):
    terms = spec.get("affinity", {}).get("podAntiAffinity", {}).get(REQUIRED, [])
    spreads = spec.get("topologySpreadConstraints", [])
    return terms + [each for each in spreads if each["whenUnsatisfiable"] == "DoNotSchedule"]


def depends_on_order(spec):
    """Whether the scheduler's choices can leave room unused, so that capacity is only a bound."""
    rules = hard_rules(spec)
    wide = [each for each in rules if each["topologyKey"] != HOST]
    is_loose = any(each.get("maxSkew", 1) > 1 for each in rules if each not in wide)
    keys = {each["topologyKey"] for each in wide}
    return len(keys) > 1 or (is_loose and any("maxSkew" in each for each in wide))


class Trial:
    """One pod set on its own copy of a fleet's nodes. Each copy has its own topology keys."""

    def __init__(self, name, fleet, workload, placed):
        self.name, self.fleet, self.workload, self.placed = name, fleet, workload, placed
        self.pods = []

    def _own(self, key):
        return f"{self.name}/{key.rpartition('/')[2]}"

    def add_nodes(self, cluster):
        for name, (allocatable, labels, taints) in self.fleet.nodes.items():
            keys = {self._own(key): labels[key] for key in (ZONE, "rack") if key in labels}
            keys |= {self._own(HOST): name, "trial": self.name}
            cluster.add_node(f"{self.name}.{name}", allocatable, labels | keys, taints)

    def launch(self, cluster):
        """One pod more than should fit. A pinned job's containers join its runner's."""
        pods = self.placed.pods
        spec = json.loads(json.dumps(pods.as_run()))
        for guest in self.workload.colocated_with(self.placed):
            spec["containers"] += guest.pods.spec["containers"]
        spec["containers"] = [
            {"name": f"c{i}", "image": "x", "resources": each.get("resources", {})}
            for i, each in enumerate(spec["containers"])
        ]
        spec["nodeSelector"] = spec.get("nodeSelector", {}) | {"trial": self.name}
        for rule in hard_rules(spec):
            rule["topologyKey"] = self._own(rule["topologyKey"])
        labels = controller_labels(pods) | pods.template.get("metadata", {}).get("labels", {})
        template = {"metadata": {"labels": labels}, "spec": spec}
        self.pods = cluster.create(template, self.placed.capacity + 1, pods.namespace)

    def disagreement(self, nodes_by_pod):
        placed, spec = self.placed, self.placed.pods.spec
        nodes = [node.partition(".")[2] for node in map(nodes_by_pod.get, self.pods) if node]
        bound = Counter(node.partition(".")[0] for node in nodes)
        room = Counter({pool.name: placed.capacity_of(pool) for pool in placed.pools})
        per_node = {pool.name: each.pods for pool, each in placed.per_node.items()}
        is_bound_only = depends_on_order(spec) and 0 < len(nodes) <= placed.capacity
        globs, arch = placed.intent.pools or ["*"], placed.intent.arch
        agrees = (
            (len(nodes) == placed.capacity or is_bound_only)
            and (bound <= room if hard_rules(spec) else bound == room)
            and all(n <= per_node[node.partition(".")[0]] for node, n in Counter(nodes).items())
            and all(any(fnmatchcase(pool, glob) for glob in globs) for pool in bound)
            and all(arch in (None, "any", self.fleet.nodes[node][1][ARCH]) for node in nodes)
        )
        said = f"{placed.pods.subject}: capacity {placed.capacity} of {room}, bound {bound}"
        return None if agrees else f"{said}\n{self.fleet.policy}\n{json.dumps(spec)}"


def random_trials(rng):
    trials, pairs = [], 0
    while pairs < PAIRS:
        fleet = random_fleet(rng)
        result = build(fleet.policy, fleet.manifest)
        assert set(errors(result)) <= {"no-fit", "conflicting-keys"}, result.findings
        for workload in result.trees["prod"].cluster.workloads if result.ok else ():
            for placed in workload.scheduled:
                trials.append(Trial(f"t{len(trials)}", fleet, workload, placed))
                pairs += len(placed.fits)
    return trials


@pytest.mark.parametrize("seed", SEEDS)
def test_capacity_of_placed_pods_is_what_the_scheduler_binds(cluster, seed):
    trials = random_trials(random.Random(seed))
    for name in {trial.placed.pods.namespace for trial in trials} - {"default"}:
        cluster.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    for trial in trials:
        trial.add_nodes(cluster)
    cluster.plane.start_scheduler()
    for trial in trials:
        trial.launch(cluster)

    nodes = cluster.nodes_by_pod()
    found = list(filter(None, (trial.disagreement(nodes) for trial in trials)))
    assert not found, "\n\n".join(found)
    assert sum(bool(trial.placed.tightest_ceiling) for trial in trials) > len(trials) / 10
