"""The NodePool that launches a pool's nodes."""

from collections.abc import Iterator

from fleetgen.core.data import Json, present
from fleetgen.core.errors import CONFLICTING_KEYS, MISSING_KEY
from fleetgen.integrations.karpenter.labels import (
    CAPACITY_TYPE,
    NODE_POOL,
    follows_from_the_instance,
    is_restricted,
)
from fleetgen.integrations.karpenter.own_fields import with_own_fields
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import NodeShape, Origin, Pool
from fleetgen.inventory.provider import Provisioner
from fleetgen.kube.quantity import ONE
from fleetgen.scheduling.selectors import Requirement

SPARES_BUSY_NODES = "WhenEmpty"
_CAPACITY_TYPES = {False: ("on-demand",), True: ("spot",), "first": ("spot", "on-demand")}
_CPU_WEIGHT = 10  # without one, a pod that fits several pools gets the last in the alphabet


def node_pool(cluster: Cluster, pool: Pool) -> Json:
    """Its `spec`, and any `metadata` that the policy gives it."""
    karpenter, settings = cluster.provider.provisioner, cluster.spec.karpenter
    assert karpenter
    assert settings
    stated = _stated_labels(cluster, pool, karpenter)
    asked = {k: (x,) for k, x in stated.items() if follows_from_the_instance(k, karpenter)}
    requirements = {each.key: each for each in _requirements(cluster, pool, karpenter)}
    requirements |= {key: Requirement(key, "In", values) for key, values in asked.items()}
    node = {
        "nodeClassRef": {
            "group": karpenter.group,
            "kind": karpenter.node_class_kind,
            "name": settings.node_class,
        },
        "requirements": [each.to_json() for each in requirements.values()],
        "taints": [{k: x for k, x in taint._asdict().items() if x} for taint in pool.taints],
    }
    labels = {key: value for key, value in stated.items() if key not in asked}
    spec = {
        "template": present({"metadata": present({"labels": labels}), "spec": present(node)}),
        "limits": _limits(cluster, pool),
        "disruption": {"consolidationPolicy": SPARES_BUSY_NODES, "consolidateAfter": "5m"},
        "weight": None if pool.gpu_types else _CPU_WEIGHT,
    }
    return with_own_fields({"spec": present(spec)}, cluster.spec_of(pool), karpenter)


def _stated_labels(cluster: Cluster, pool: Pool, karpenter: Provisioner) -> dict[str, str]:
    spec = cluster.spec_of(pool)
    of_the_cards = {key: value for gpu in pool.gpu_types for key, value in gpu.labels.items()}
    labels = of_the_cards | spec.labels | pool.labels.set_by(Origin.REQUIRED)
    if v.PRODUCT in labels:  # pods select it with the suffix that discovery adds
        labels[v.PRODUCT] = pool.labels[v.PRODUCT]
    if labels.get(NODE_POOL) == pool.name:
        del labels[NODE_POOL]
    for key in (each for each in labels if is_restricted(each, karpenter)):
        raise CONFLICTING_KEYS.refuse(
            spec.at("labels", key),
            f'Karpenter sets {key} itself, and refuses it in the NodePool "{pool.name}"',
            "remove the label, or set `nodePool: false`",
        )
    return labels


def _requirements(cluster: Cluster, pool: Pool, karpenter: Provisioner) -> Iterator[Requirement]:
    spec = cluster.spec_of(pool)
    if v.INSTANCE_TYPE in pool.labels:
        yield Requirement(
            v.INSTANCE_TYPE, "In", tuple(sorted(pool.labels.values_of(v.INSTANCE_TYPE)))
        )
    else:
        yield from _kind_of_instance(cluster, pool, karpenter)
    yield Requirement(CAPACITY_TYPE, "In", _CAPACITY_TYPES[spec.spot])
    yield Requirement(v.ARCH, "In", (pool.labels.get(v.ARCH, "amd64"),))
    if not karpenter.is_managed:
        yield Requirement(v.OS, "In", (pool.labels[v.OS],))
    if spec.zones:
        yield Requirement(v.ZONE, "In", pool.labels.values_of(v.ZONE))


def _kind_of_instance(
    cluster: Cluster, pool: Pool, karpenter: Provisioner
) -> Iterator[Requirement]:
    """For a pool that names no instance type: those with its cards, or with none."""
    provider = cluster.provider
    if not pool.gpu_types:
        yield Requirement(provider.type_label, "DoesNotExist")
        yield Requirement(f"{karpenter.group}/instance-accelerator-name", "DoesNotExist")
        return
    if pool.is_mixed or provider.type_label not in pool.labels:
        raise MISSING_KEY.refuse(
            cluster.spec_of(pool).at("gpus"),
            f'no instance type is known to have the GPUs of pool "{pool.name}"',
            "name its `instanceTypes`, or set `nodePool: false`",
        )
    for key in filter(None, (provider.type_label, provider.memory_label, provider.count_label)):
        if values := pool.labels.values_of(key):
            yield Requirement(key, "In", values)


def _limits(cluster: Cluster, pool: Pool) -> Json:
    """Karpenter overshoots a limit on the number of nodes, so these allow `max` of the largest."""
    limits = {"cpu": max(_cores(cluster, pool, shape) for shape in pool.shapes)}
    offers = pool.largest.offers
    if [(each.resource, each.count) for each in offers] == [
        (v.GPU, len(pool.largest.physical_gpus))
    ]:
        limits[v.GPU] = offers[0].count
    return {name: amount * pool.max_nodes for name, amount in limits.items()}


def _cores(cluster: Cluster, pool: Pool, shape: NodeShape) -> int:
    """Limits count cores as they are sold: those of its type, or of the smallest that would do."""
    types, spec = cluster.provider.instance_types, cluster.spec_of(pool)
    if name := shape.labels.get(v.INSTANCE_TYPE):
        cores = [types[name].cores] if name in types else []
    else:
        card = shape.physical_gpus[0].name if shape.physical_gpus else None
        cores = [
            each.cores
            for each in types.values()
            if (each.arch, each.card, each.physical_gpus)
            == (shape.labels[v.ARCH], card, len(shape.physical_gpus))
            if each.cpu >= spec.cpu and each.memory >= spec.memory
        ]
    return min(cores, default=spec.cpu // ONE + 1)
