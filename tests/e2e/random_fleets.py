"""Small random policies, each with its nodes written out as the provider would make them."""

from typing import NamedTuple

from tests.support import REQUIRED, policy, sample

ARCH, HOST, ZONE = "kubernetes.io/arch", "kubernetes.io/hostname", "topology.kubernetes.io/zone"
SCALE_SET = "actions.github.com/scale-set-name"
NAMES, ZONES = ("ci-a", "ci-b", "ml-a", "ml-b"), ("a", "b", "c")
AKS_SPOT = "kubernetes.azure.com/scalesetpriority"
SPOT_LABELS = {  # of on-demand nodes, and of spot nodes
    "gke": ({}, {"cloud.google.com/gke-spot": "true"}),
    "aks": ({}, {AKS_SPOT: "spot"}),
    "eks": tuple({"eks.amazonaws.com/capacityType": each} for each in ("ON_DEMAND", "SPOT")),
}


class Fleet(NamedTuple):
    policy: str
    manifest: str | None
    nodes: dict  # allocatable, labels and taints, by `pool.index`


def random_pool(rng, name, provider):
    """As the policy states it, and its nodes."""
    size = {"cpu": rng.choice(["2", "4", "6"]), "memory": "16Gi"}
    labels = {"group": name, "rack": rng.choice("12")}
    pool = size | {
        "nodes": rng.randint(1, 3),
        "labels": labels,
        "resources": {"pods": "4"},
        "arch": rng.choice(["amd64", "amd64", "arm64"]),
        "zones": rng.sample(ZONES, rng.randint(1, 3)),
        "spot": rng.random() < 0.3,
    }
    allocatable = size | pool["resources"]
    labels = labels | {ARCH: pool["arch"]} | SPOT_LABELS[provider][pool["spot"]]
    taints = {}
    if provider == "gke" and rng.random() < 0.3:
        pool["gpus"] = {"type": "l4", "count": 2}
        allocatable["nvidia.com/gpu"] = "2"
        labels["cloud.google.com/gke-accelerator"] = "nvidia-l4"
        taints["nvidia.com/gpu"] = "present"
    if provider == "gke" and pool["arch"] == "arm64":
        taints[ARCH] = "arm64"
    if provider == "aks" and pool["spot"]:
        taints[AKS_SPOT] = "spot"
    if rng.random() < 0.3:
        taints["team"] = rng.choice(["ml", "web"])
        pool["taints"] = [f"{key}={value}:NoSchedule" for key, value in taints.items()]
    listed = [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in taints.items()]
    zones = pool["zones"]
    return pool, {
        f"{name}.{i}": (allocatable, labels | {ZONE: zones[i % len(zones)]}, listed)
        for i in range(pool["nodes"])
    }


def sometimes(rng, chance, **choices):
    return {
        key: rng.choice(each) for key, each in choices.items() if each and rng.random() < chance
    }


def random_choice_of_nodes(rng, pools):
    taints = {each.partition(":")[0] for pool in pools.values() for each in pool.get("taints", ())}
    teams = sorted(each for each in taints if each.startswith("team="))
    return sometimes(
        rng,
        0.35,
        pools=["ci-*", "*-a", ["ml-?", "ci-b"], rng.sample(NAMES, 3)],
        preferPools=[["ml-*"], rng.sample(NAMES, 2)],
        tolerate=teams and ["team", *teams],
        arch=["amd64", "arm64", "any"],
    )


def having(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def random_rule(rng, key):
    others = [
        {},
        None,
        {"matchLabels": {"app": "other"}},
        having("app", "NotIn", "other"),
        having("app", "DoesNotExist"),
        having("tier", "DoesNotExist"),
        having(SCALE_SET, "In", "w"),
        having("job-name", "In", "w"),
    ]
    selector = rng.choice(others) if rng.random() < 0.4 else {"matchLabels": {"app": "w"}}
    if selector is None:
        return {"topologyKey": key}
    keys = sometimes(rng, 0.2, matchLabelKeys=[["version"], ["absent"]])
    return {"topologyKey": key, "labelSelector": selector} | keys


def random_anti_affinity(rng):
    term = random_rule(rng, rng.choice([HOST, HOST, ZONE, "rack"]))
    by_name = [having("kubernetes.io/metadata.name", op, "other") for op in ("In", "NotIn")]
    term |= sometimes(
        rng, 0.2, namespaces=[["other"], ["other", "default"]], namespaceSelector=[{}, *by_name]
    )
    if "labelSelector" in term and "matchLabelKeys" not in term:
        term |= sometimes(rng, 0.15, mismatchLabelKeys=[["version"], ["absent"]])
    return term


def random_spread(rng, key):
    policies = dict.fromkeys(("nodeAffinityPolicy", "nodeTaintsPolicy"), ("Honor", "Ignore"))
    return (
        random_rule(rng, key)
        | {"maxSkew": rng.choice([1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"}
        | sometimes(rng, 0.5, **policies)
        | sometimes(rng, 0.2, minDomains=[2, 3, 5])
    )


def random_pod_keys(rng):
    spec, affinity = {}, {}
    if rng.random() < 0.1:
        spec["nodeSelector"] = {ZONE: rng.choice(ZONES)}
    if rng.random() < 0.2:
        operators = rng.choices(["In", "NotIn"], k=rng.randint(1, 2))
        terms = [having(ZONE, each, rng.choice(ZONES)) for each in operators]
        affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
    if rng.random() < 0.3:
        affinity["podAntiAffinity"] = {REQUIRED: [random_anti_affinity(rng)]}
    if rng.random() < 0.55:
        keys = rng.choice(
            [[HOST], [ZONE], [ZONE], ["rack"], [HOST, ZONE], [HOST, ZONE], [ZONE, "rack"]]
        )
        spec["topologySpreadConstraints"] = [random_spread(rng, key) for key in keys]
    request = {"cpu": rng.choice(["1", "1500m", "2", "3"])}
    resources = rng.choice(
        [{"requests": request}, {"limits": request}, {"requests": request, "limits": {"cpu": "5"}}]
    )
    metadata = {"labels": {"app": "w", "version": "v1"}}
    spec |= {"affinity": affinity} if affinity else {}
    return {"resources": resources, "pod": {"metadata": metadata, "spec": spec}}


def random_fleet(rng):
    provider = rng.choice(["gke", "gke", "aks", "eks"])
    drawn = {name: random_pool(rng, name, provider) for name in NAMES}
    pools = {name: pool for name, (pool, _) in drawn.items()}
    nodes = {name: node for _, own in drawn.values() for name, node in own.items()}

    def keys():
        return random_pod_keys(rng) | random_choice_of_nodes(rng, pools)

    def with_gpus():
        has_gpus = any("gpus" in pool for pool in pools.values())
        return keys() | rng.choice([{}, {"gpu": 1}, {"borrowGpuNodes": True}] if has_gpus else [{}])

    kind, manifest = rng.choice(["Job", "Deployment", "runner", "pinned", "ray", "jobset"]), None
    if kind == "runner":
        entry = with_gpus() | {"job": keys() | {"pinned": False}, "listener": keys()}
        entry["mode"] = "kubernetes-novolume"
    elif kind == "pinned":
        job = {"pinned": True, "resources": {"requests": {"cpu": "500m"}}}
        entry = with_gpus() | {"mode": "kubernetes", "job": job}
    elif kind in ("ray", "jobset"):
        roles = ("head", "big", "small") if kind == "ray" else ("driver", "workers")
        manifest = sample("raycluster" if kind == "ray" else kind)
        entry = {"manifest": "m.yaml", "roles": {role: with_gpus() for role in roles}}
    else:
        entry = with_gpus() | {"kind": kind, "image": "example.com/app:1"}
    sections = {"runners" if "job" in entry else "workloads": {"w": entry}}
    return Fleet(policy(pools, {"provider": provider}, **sections), manifest, nodes)


def controller_labels(pods):
    """Those that ARC and the Job controller add, of the ones that the rules above select by."""
    if pods.parent:
        return {"job-name": "w"} if pods.parent.kind == "Job" else {}
    return {SCALE_SET: "w"} if pods.name in ("runner", "listener") else {}
