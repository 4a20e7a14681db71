"""Finds the few pools that a node is likely to belong to, without comparing it with every pool."""

from collections import defaultdict
from collections.abc import Hashable

from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Origin, Pool
from fleetgen.kube.names import slug
from fleetgen.kube.objects import LiveNode
from fleetgen.kube.quantity import GIB


def _name_of(pool: Pool, cluster: Cluster) -> str:
    return slug(pool.labels.get(cluster.provider.pool_label or "", pool.name))


def _name_on(node: LiveNode, cluster: Cluster) -> str | None:
    label = node.labels.get(cluster.provider.pool_label or "")
    return None if label is None else slug(label)


def is_named(node: LiveNode, pool: Pool, cluster: Cluster) -> bool:
    """Return whether the provider's node pool label on the node names this pool."""
    return _name_on(node, cluster) == _name_of(pool, cluster)


class PoolIndex:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_name: dict[str | None, list[Pool]] = defaultdict(list)
        # By size, and then by each label and taint. The key None holds every pool of the size.
        self._by_size: dict[tuple[int, int], dict[Hashable, list[Pool]]] = defaultdict(dict)
        for pool in cluster.pools:
            spec = cluster.spec_of(pool)
            self._by_name[_name_of(pool, cluster)].append(pool)
            for mark in (None, *pool.labels.set_by(Origin.POLICY).items(), *pool.taints):
                self._by_size[spec.cpu, spec.memory // GIB].setdefault(mark, []).append(pool)

    def named_by(self, node: LiveNode) -> list[Pool]:
        """Return the pools that the node's node pool label names."""
        return self._by_name.get(_name_on(node, self._cluster), [])

    def of_its_very_size(self, node: LiveNode) -> list[Pool]:
        """Return the pools of exactly the node's size that share its rarest label or taint."""
        size = node.allocatable.get("cpu", 0), node.allocatable.get("memory", 0) // GIB
        by_mark = self._by_size.get(size, {})
        marks = (None, *node.labels.items(), *sorted(node.taints))
        return min((by_mark[mark] for mark in marks if mark in by_mark), key=len, default=[])
