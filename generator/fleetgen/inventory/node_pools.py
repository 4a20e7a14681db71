"""What is known of a pool's nodes because fleetgen renders their NodePool."""

from fleetgen.inventory.vocabulary import ARCH
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.merge import merge
from fleetgen.policy.pools import PoolSpec

TEMPLATE = ("spec", "template")
REQUIREMENTS = (*TEMPLATE, "spec", "requirements")


def as_launched(pool: PoolSpec, cluster: ClusterSpec) -> PoolSpec:
    """Return the pool's settings as its rendered NodePool will launch the nodes.

    Merge in the cluster's shared `nodePool` and the labels of the node template. Default to amd64
    if nothing else decides the architecture.
    """
    if (shared := cluster.shared_node_pool).entries:
        own = pool.source.child("nodePool")
        merged = merge(shared, own) if own.entries else shared
        pool = PoolSpec.parse(pool.source.with_entries({"nodePool": merged}))
    own = pool.source.child("nodePool", *TEMPLATE, "metadata", "labels")
    if own.value is not None:
        labels = merge(pool.source.child("labels"), own)
        pool = PoolSpec.parse(pool.source.with_entries({"labels": labels}))
    is_open = not pool.arch and ARCH not in pool.labels and not pool.instance_types
    return pool.model_copy(update={"arch": "amd64"}) if is_open else pool
