"""What is known of a pool's nodes because fleetgen renders their Karpenter NodePool."""

from fleetgen.core.errors import CONFLICTING_KEYS
from fleetgen.core.findings import Finding, refuse_any
from fleetgen.inventory.provider import Provider
from fleetgen.inventory.vocabulary import ARCH
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.merge import merge
from fleetgen.policy.pools import PoolSpec

TEMPLATE = ("spec", "template")
REQUIREMENTS = (*TEMPLATE, "spec", "requirements")


def refuse_without_karpenter(cluster: ClusterSpec, provider: Provider) -> None:
    found: list[Finding] = []
    if cluster.karpenter and not provider.provisioner:
        message = f"`karpenter` needs a provider that runs it, and this is {cluster.provider}"
        fix = "set `provider: karpenter-aws`, or eks-auto"
        found.append(CONFLICTING_KEYS.at(cluster.at("karpenter"), message, fix))
    for pool in cluster.pools.values():
        if not cluster.karpenter and pool.source.child("nodePool").entries:
            message = "`nodePool` has no effect, as the cluster renders no NodePool"
            fix = "add `karpenter: {nodeClass: NAME}` to the cluster, or remove it"
            found.append(CONFLICTING_KEYS.at(pool.at("nodePool"), message, fix))
    refuse_any(found)


def as_launched(pool: PoolSpec, cluster: ClusterSpec) -> PoolSpec:
    """The pool with its whole `nodePool`, the labels there, and the architecture that it will ask for."""
    if (shared := cluster.source.child("karpenter", "nodePool")).entries:
        own = pool.source.child("nodePool")
        merged = merge(shared, own) if own.entries else shared
        pool = PoolSpec.parse(pool.source.with_entries({"nodePool": merged}))
    own = pool.source.child("nodePool", *TEMPLATE, "metadata", "labels")
    if own.value is not None:
        labels = merge(pool.source.child("labels"), own)
        pool = PoolSpec.parse(pool.source.with_entries({"labels": labels}))
    is_open = not pool.arch and ARCH not in pool.labels and not pool.instance_types
    return pool.model_copy(update={"arch": "amd64"}) if is_open else pool
