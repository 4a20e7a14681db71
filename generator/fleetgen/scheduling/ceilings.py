"""Counts the pods that anti-affinity and topology spread allow in each domain and in total.

The counts are exact for rules on the hostname and one other label. With more labels, or with a
hostname spread whose `maxSkew` is over 1 beside another spread, the result depends on the
scheduler's order of choices, and the counts are upper bounds.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fleetgen.inventory.pool import Labels
from fleetgen.inventory.vocabulary import HOSTNAME
from fleetgen.scheduling.domains import Gap, NodeGroup, gap_in
from fleetgen.scheduling.spacing import TopologyRule


class Ceiling(NamedTuple):
    """The most pods that one anti-affinity or spread rule allows in a topology domain."""

    rule: TopologyRule
    pods: int
    emptiest: tuple[NodeGroup, ...] = ()  # the domains with the least capacity, which cap a spread
    domains: int | None = None  # the number of domains, if fewer than `minDomains`

    def on_one_node(self, labels: Labels, by_resources: int) -> int:
        """Return how many pods fit on a node with these labels, within this per-domain limit.

        `by_resources` is how many pods the node's resources alone allow.
        """
        is_in_a_domain = gap_in(labels, self.rule.key) is not Gap.LABEL
        return min(self.pods, by_resources) if is_in_a_domain else by_resources


def ceilings_of(rules: Sequence[TopologyRule], groups: Sequence[NodeGroup]) -> list[Ceiling]:
    """Return the limit on pods per domain that each anti-affinity or spread rule imposes."""
    spread_keys = [rule.key for rule in rules if rule.is_spread]
    # A node that lacks the topology key of one spread constraint is a domain for none of them.
    groups = [
        group
        for group in groups
        if group.pods_per_node or all(gap_in(group.labels, k) is not Gap.LABEL for k in spread_keys)
    ]
    counted = [rule for rule in rules if rule.counts_own_pods]
    apart = [Ceiling(rule, 1) for rule in counted if not rule.is_spread]
    spreads = [rule for rule in counted if rule.is_spread and _is_judged(rule, groups)]
    wide = [rule for rule in spreads if rule.key != HOSTNAME]

    def under(known: list[Ceiling]) -> list[Ceiling]:
        capped = _capped(groups, known)
        return [*known, *(_across_domains(rule, capped) for rule in wide)]

    if not (by_host := next((rule for rule in spreads if rule.key == HOSTNAME), None)):
        return under(apart)
    top, skew = _across_hosts(by_host, _capped(groups, apart)), by_host.max_skew or 0

    def is_stuck(floor: int) -> bool:
        """Return whether rules on wider domains keep some node from exceeding `floor` pods."""
        ceilings = under([*apart, Ceiling(by_host, floor + skew)])
        raised = [
            group._replace(pods_per_node=floor + 1) for group in groups if group.pods_per_node
        ]
        return capacity_under(ceilings, raised) < capacity_under((), raised)

    # Domains that grow at different rates drift apart, so once a floor is stuck, every higher floor
    # is too. That allows a binary search.
    floors = range(top.pods - skew)
    floor = 0 if is_stuck(0) else bisect_left(floors, True, key=is_stuck)
    return under([*apart, Ceiling(by_host, floor + skew) if floor in floors else top])


def capacity_under(ceilings: Sequence[Ceiling], groups: Iterable[NodeGroup]) -> int:
    """Count the pods that fit on these nodes within every anti-affinity and spread limit.

    Each of `ceilings` is the most pods that one such rule allows in a topology domain.
    """
    capped = _capped(groups, ceilings)
    capacities = [sum(group.nodes * group.pods_per_node for group in capped)]
    for ceiling in (limit for limit in ceilings if limit.rule.key != HOSTNAME):
        by_domain = _capacity_by_domain(ceiling.rule.key, capped)
        elsewhere = capacities[0] - by_domain.total()
        capacities.append(
            elsewhere + sum(min(capacity, ceiling.pods) for capacity in by_domain.values())
        )
    return min(capacities)


def tightest(ceilings: Sequence[Ceiling], groups: Sequence[NodeGroup]) -> Ceiling | None:
    """Return the anti-affinity or spread limit that allows the fewest pods in total.

    Return None if the nodes' resources alone allow no more pods than the limits do.
    """
    if capacity_under(ceilings, groups) == capacity_under((), groups):
        return None
    return min(ceilings, key=lambda ceiling: capacity_under([ceiling], groups))


def _is_judged(rule: TopologyRule, groups: Sequence[NodeGroup]) -> bool:
    return not any(group.pods_per_node and gap_in(group.labels, rule.key) for group in groups)


def _capped(groups: Iterable[NodeGroup], ceilings: Sequence[Ceiling]) -> list[NodeGroup]:
    """Lower each node group's pods per node to what the anti-affinity and spread limits allow."""
    capped = list(groups)
    for ceiling in ceilings:
        capped = [
            group._replace(pods_per_node=ceiling.on_one_node(group.labels, group.pods_per_node))
            if group.pods_per_node > ceiling.pods
            else group
            for group in capped
        ]
    return capped


def _capacity_by_domain(key: str, groups: Iterable[NodeGroup]) -> Counter[str]:
    capacities: Counter[str] = Counter()
    for group in (candidate for candidate in groups if not gap_in(candidate.labels, key)):
        capacities[group.labels[key]] += group.nodes * group.pods_per_node
    return capacities


def _across_domains(rule: TopologyRule, groups: Sequence[NodeGroup]) -> Ceiling:
    counted = [group for group in groups if group.counts_for(rule)]
    known = [group for group in counted if not gap_in(group.labels, rule.key)]
    capacities, skew = _capacity_by_domain(rule.key, known), rule.max_skew or 0
    if len(capacities) < rule.min_domains and len(known) == len(counted):
        return Ceiling(rule, skew, domains=len(capacities))
    least = min(capacities.values(), default=0)
    emptiest = (group for group in known if capacities[group.labels[rule.key]] == least)
    return Ceiling(rule, least + skew, tuple(emptiest))


def _across_hosts(rule: TopologyRule, groups: Sequence[NodeGroup]) -> Ceiling:
    counted, skew = [group for group in groups if group.counts_for(rule)], rule.max_skew or 0
    if (hosts := sum(group.nodes for group in counted)) < rule.min_domains:
        return Ceiling(rule, skew, domains=hosts)
    least = min((group.pods_per_node for group in counted), default=0)
    return Ceiling(rule, least + skew, tuple(g for g in counted if g.pods_per_node == least))
