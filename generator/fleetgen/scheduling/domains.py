"""A cluster's nodes as a pod's anti-affinity and spread see them: in groups that share each domain."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from fleetgen.inventory.pool import Labels, NodeShape, Pool
from fleetgen.inventory.vocabulary import HOSTNAME, ZONE
from fleetgen.scheduling.filters import Doubt, fit_labels, how_to_state, selected_zones, taints
from fleetgen.scheduling.requirements import PodRequirements
from fleetgen.scheduling.spacing import Spacing
from fleetgen.scheduling.zones import in_each_zone


class NodeGroup(NamedTuple):
    """The nodes of one pool in one zone."""

    pool: Pool
    labels: Labels
    nodes: int
    pods_per_node: int  # by resources; 0 if the pod cannot run there
    is_selected: bool = True  # by the pod's node selector and affinity
    is_tolerated: bool = True

    def counts_for(self, rule: Spacing) -> bool:
        """Whether a spread takes these nodes for a domain, even if no pod can run on them."""
        return (self.is_selected or not rule.honors_affinity) and (
            self.is_tolerated or not rule.honors_taints
        )


class Gap(Enum):
    """What a pool leaves unsaid of a label that a rule counts by."""

    VALUE = auto()  # its nodes have the label, or usually do
    LABEL = auto()  # its nodes are not known to have it


def gap_in(labels: Labels, key: str) -> Gap | None:
    if key == HOSTNAME:
        return None
    if key in labels:  # several values of any label but the zone are only candidates
        return Gap.VALUE if key != ZONE and labels.values_of(key)[1:] else None
    return Gap.VALUE if key in labels.unstated or key in labels.possible else Gap.LABEL


def doubts_on(pool: Pool, rules: Sequence[Spacing]) -> Iterator[tuple[Spacing, Doubt]]:
    """The rules whose effect on this pool is not known."""
    for rule in rules:
        gap = gap_in(pool.labels, rule.key)
        if gap is Gap.LABEL and rule.is_spread:
            reason = (
                f"{rule.title} needs {rule.key}, and its nodes are not known to have that label"
            )
            yield rule, Doubt(reason, how_to_state(rule.key))
        elif gap and rule.counts_own_pods:
            reason = f"{rule.title} was not judged, as its nodes' {rule.key} is not known"
            yield rule, Doubt(reason, how_to_state(rule.key))


def usable_nodes(needs: PodRequirements, pool: Pool, pods_per_node: int) -> Iterator[NodeGroup]:
    """The nodes of a pool that fits on which the pod can run."""
    if not pool.nodes_by_zone and pool.max_nodes:
        yield NodeGroup(pool, pool.labels, pool.max_nodes, pods_per_node)
    for zone, shape in selected_zones(needs, pool.largest).items():
        if nodes := pool.nodes_by_zone[zone]:
            yield NodeGroup(pool, shape.labels, nodes, pods_per_node)


def other_nodes(
    needs: PodRequirements, pools: Sequence[Pool], usable: Sequence[NodeGroup]
) -> Iterator[NodeGroup]:
    """Those on which it cannot run. They may still be domains, which then stay empty."""
    taken = {(group.pool, group.labels.get(ZONE)) for group in usable}
    for pool in pools:
        zones = in_each_zone(pool.largest).items()
        parts: list[tuple[str | None, NodeShape, int]] = [
            (z, shape, pool.nodes_by_zone[z]) for z, shape in zones
        ]
        for zone, shape, nodes in parts or [(None, pool.largest, pool.max_nodes)]:
            if nodes and (pool, zone) not in taken:
                is_selected = fit_labels(needs, shape).is_likely
                is_tolerated = not any(taints(needs, shape))
                yield NodeGroup(pool, shape.labels, nodes, 0, is_selected, is_tolerated)


def on_roomiest(groups: Sequence[NodeGroup], most: int) -> Iterator[NodeGroup]:
    """The `most` nodes with the most room, for a pod that is tied to so many and does not say which."""
    for group in sorted(groups, key=lambda each: -each.pods_per_node):
        if group.pods_per_node and (kept := min(group.nodes, most)):
            yield group._replace(nodes=kept)
            most -= kept
