"""Real nodes against their pools. Every other check rests on these facts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fleetgen.core.changes import Change
from fleetgen.core.dump import LiveNode
from fleetgen.core.names import slug
from fleetgen.core.quantity import ONE, show
from fleetgen.fit.selectors import Requirement
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Origin, Pool
from fleetgen.placement.fleet import Fleet
from fleetgen.review.drift.report import Drift, DriftReport

_SIZES = ("cpu", "memory")
# The reported size of a card varies with the driver, and these say nothing that others do not.
_UNCOMPARED = (v.MEMORY, v.KARPENTER_MEMORY, v.KOORD_MEMORY)


def compare_nodes(fleet: Fleet, nodes: Sequence[LiveNode], report: DriftReport) -> None:
    cluster, selectors = fleet.cluster, _selectors(fleet)
    members: dict[Pool, list[LiveNode]] = defaultdict(list)
    drifts: dict[tuple[str, str], Drift] = {}
    for node in nodes:
        differences = {
            pool: list(_differences(node, pool, cluster, selectors)) for pool in cluster.pools
        }
        pool = min(differences, key=lambda p: _distance(node, p, differences[p], cluster))
        if node.is_control_plane and differences[pool]:
            continue
        report.compared += 1
        has_gpus = any(map(cluster.is_gpu_resource, node.allocatable))
        if has_gpus and not cluster.gpu_pools:
            report.drifts.append(Drift("unmanaged", "Node", node.name))
            continue
        members[pool].append(node)
        if changes := differences[pool]:  # nodes that differ alike are reported together
            drift = Drift("changed", "Pool", pool.name, changes=changes)
            drifts.setdefault((pool.name, repr(changes)), drift).nodes.append(node.name)
    report.drifts += drifts.values()
    for pool in cluster.pools:
        if members[pool]:
            report.notes += _size_notes(pool, members[pool], cluster)
        elif pool.min_nodes:
            report.drifts.append(Drift("missing", "Pool", pool.name))


def _selectors(fleet: Fleet) -> dict[str, set[Requirement]]:
    """Everything that the fleet's pods ask of each label."""
    found = defaultdict(set)
    for demand in (unit.demand for placed in fleet.placed for unit in placed.units):
        terms = [*(demand.required or ()), *(term for _, term in demand.preferred)]
        by_selector = [
            Requirement(key, "In", (value,)) for key, value in demand.node_selector.items()
        ]
        for requirement in (*by_selector, *(each for term in terms for each in term)):
            found[requirement.key].add(requirement)
    return found


def _differences(
    node: LiveNode, pool: Pool, cluster: Cluster, selectors: dict[str, set[Requirement]]
) -> Iterator[Change]:
    stated = pool.labels_from(Origin.POLICY, Origin.REQUIRED)
    essential = {*stated, cluster.type_label, cluster.node_label, *selectors}
    for key in sorted({*pool.labels, *selectors, v.PLUGIN_CONFIG}):
        assumed, actual = pool.labels.get(key), node.labels.get(key)
        flips_a_selector = any(
            r.admits(assumed) != r.admits(actual) for r in selectors.get(key, ())
        )
        if assumed is None:
            is_ours = key == v.PLUGIN_CONFIG and cluster.plugin.install != "none"
            differs = flips_a_selector or (is_ours and actual not in (None, "unshared"))
        elif actual is None:
            differs = key in essential
        else:
            differs = actual not in pool.values_of(key) and (
                key in stated or key not in _UNCOMPARED
            )
        if differs:
            yield Change(("labels", f"[{key}]"), assumed, actual)
    if node.taints != set(pool.taints):
        yield Change(("taints",), *(sorted(map(str, each)) for each in (pool.taints, node.taints)))
    for name in sorted({*pool.allocatable, *node.allocatable}):
        counts = [side.allocatable.get(name, 0) // ONE for side in (pool, node)]
        is_other_family = name == v.GPU and pool.allocator == "koordinator"
        if cluster.is_gpu_resource(name) and name not in _UNCOMPARED and not is_other_family:
            yield from [Change(("allocatable", f"[{name}]"), *counts)] * (counts[0] != counts[1])


def _distance(
    node: LiveNode, pool: Pool, changes: Sequence[Change], cluster: Cluster
) -> tuple[float, ...]:
    """A node belongs to the pool that its provider names, or else to the one most like it."""
    spec = cluster.spec_of(pool)
    is_named = slug(node.labels.get(cluster.provider.pool_label or "", "")) == pool.name
    ratios = [node.allocatable.get(name, 0) / getattr(spec, name) for name in _SIZES]
    misfit = max(abs(1 - ratio) for ratio in ratios)
    agrees = not changes and max(ratios) < 1.1  # a pool states its largest node
    return (not is_named, not agrees, len(changes) + 1.5 * (misfit > 0.1), misfit)


def _size_notes(pool: Pool, nodes: Sequence[LiveNode], cluster: Cluster) -> Iterator[str]:
    if not pool.min_nodes <= len(nodes) <= pool.nodes:
        stated = pool.nodes if pool.min_nodes == pool.nodes else f"{pool.min_nodes} to {pool.nodes}"
        yield f'pool "{pool.name}" has {len(nodes)} nodes, and the policy says {stated}'
    for name in _SIZES:
        stated_size = getattr(cluster.spec_of(pool), name)
        if (largest := max(node.allocatable.get(name, 0) for node in nodes)) < stated_size * 0.99:
            yield (
                f'the largest node of pool "{pool.name}" has {show(name, largest)} {name}, '
                f"and the policy says {show(name, stated_size)}"
            )
