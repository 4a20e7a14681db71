"""Builds the imported cluster's policy keys, including the pools for its nodes."""

from collections.abc import Iterator, Sequence

from fleetgen.commands.importing.physical_gpus import Platforms
from fleetgen.commands.importing.pools import Described, Group
from fleetgen.commands.importing.text import compile_text, policy_text
from fleetgen.core.data import Json, present
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.key_labels import key_labels
from fleetgen.inventory.pool import Origin, Pool
from fleetgen.pipeline import Registry


def cluster_keys(described: Described, registry: Registry) -> Json:
    """Return the cluster's policy keys, with one pool for each group of nodes.

    A draft policy is compiled first, to learn which node labels need not be written out.
    """
    cluster, groups = described.cluster, described.groups
    if not groups:
        return present(cluster)
    pools = {group.name: group.keys for group in groups}
    draft = {"gpuTypes": described.gpu_types, "clusters": {"draft": cluster | {"pools": pools}}}
    for tree in compile_text(policy_text(draft), registry).trees.values():
        pools = dict(_with_unexpected_labels(tree.cluster, groups, described.platforms))
    return present(cluster | {"pools": pools})


def _with_unexpected_labels(
    cluster: Cluster, groups: Sequence[Group], platforms: Platforms
) -> Iterator[tuple[str, Json]]:
    """Yield each pool's name and keys, with the `labels` that the policy must state.

    These are the labels that the provider and GPU Feature Discovery would not set, or would set to
    another value.
    """
    for pool, group in zip(cluster.pools, groups, strict=True):
        unknown = {
            k: x for k, x in group.platform_labels(platforms).items() if k not in pool.labels
        }
        labels = group.keys.get("labels", {}) | dict(_unexpected(pool, group, cluster))
        implied = key_labels(pool.name, cluster.spec_of(pool), cluster.spec, cluster.provider)
        labels = {
            key: value
            for key, value in sorted((unknown | labels).items())
            if key not in implied or value not in implied[key].values
        }
        keys = {key: value for key, value in group.keys.items() if key != "labels"}
        yield pool.name, keys | present({"labels": labels})


def _unexpected(pool: Pool, group: Group, cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Yield each label whose value on the real nodes differs from that in the compiled pool."""
    keys = {*pool.labels, *((cluster.type_label, cluster.node_label) if pool.gpu_types else ())}
    for key in sorted(keys - {v.MEMORY, *pool.labels.set_by(Origin.REQUIRED)}):
        if (actual := group.label(key)) is not None and actual != pool.labels.get(key):
            yield key, actual
