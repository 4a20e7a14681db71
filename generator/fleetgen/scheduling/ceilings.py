"""How many pods anti-affinity and spread allow in each domain, and so in all.

The counts are exact for rules by host and by one other label. With more labels, or with a spread
by host whose skew is over 1 beside another spread, the scheduler's order of choices matters, and
they are the most that could run.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fleetgen.inventory.pool import Labels
from fleetgen.inventory.vocabulary import HOSTNAME
from fleetgen.scheduling.domains import Gap, NodeGroup, gap_in
from fleetgen.scheduling.spacing import Spacing


class Ceiling(NamedTuple):
    """The most pods that one rule allows in a domain."""

    rule: Spacing
    pods: int
    emptiest: tuple[NodeGroup, ...] = ()  # the domains with the least room, which set a spread's
    domains: int | None = None  # how many there are, if that is fewer than `minDomains`

    def on_one_node(self, labels: Labels, by_resources: int) -> int:
        is_in_a_domain = gap_in(labels, self.rule.key) is not Gap.LABEL
        return min(self.pods, by_resources) if is_in_a_domain else by_resources


def ceilings_of(rules: Sequence[Spacing], groups: Sequence[NodeGroup]) -> list[Ceiling]:
    spread_keys = [rule.key for rule in rules if rule.is_spread]
    # A node that lacks the key of one spread is a domain for none.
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
        """Whether the wider rules keep some node from getting more than `floor` pods."""
        ceilings = under([*apart, Ceiling(by_host, floor + skew)])
        raised = [
            group._replace(pods_per_node=floor + 1) for group in groups if group.pods_per_node
        ]
        return room_under(ceilings, raised) < room_under((), raised)

    # Domains that grow at different rates drift apart, so the floors that can be left are a run.
    floors = range(top.pods - skew)
    floor = 0 if is_stuck(0) else bisect_left(floors, True, key=is_stuck)
    return under([*apart, Ceiling(by_host, floor + skew) if floor in floors else top])


def room_under(ceilings: Sequence[Ceiling], groups: Iterable[NodeGroup]) -> int:
    """How many pods these nodes hold."""
    capped = _capped(groups, ceilings)
    rooms = [sum(group.nodes * group.pods_per_node for group in capped)]
    for ceiling in (each for each in ceilings if each.rule.key != HOSTNAME):
        by_domain = _room_by_domain(ceiling.rule.key, capped)
        elsewhere = rooms[0] - by_domain.total()
        rooms.append(elsewhere + sum(min(room, ceiling.pods) for room in by_domain.values()))
    return min(rooms)


def tightest(ceilings: Sequence[Ceiling], groups: Sequence[NodeGroup]) -> Ceiling | None:
    """The ceiling that leaves the least room, unless resources run out first."""
    if room_under(ceilings, groups) == room_under((), groups):
        return None
    return min(ceilings, key=lambda each: room_under([each], groups))


def _is_judged(rule: Spacing, groups: Sequence[NodeGroup]) -> bool:
    return not any(group.pods_per_node and gap_in(group.labels, rule.key) for group in groups)


def _capped(groups: Iterable[NodeGroup], ceilings: Sequence[Ceiling]) -> list[NodeGroup]:
    """No node holds more than its domain may."""
    capped = list(groups)
    for ceiling in ceilings:
        capped = [
            group._replace(pods_per_node=ceiling.on_one_node(group.labels, group.pods_per_node))
            if group.pods_per_node > ceiling.pods
            else group
            for group in capped
        ]
    return capped


def _room_by_domain(key: str, groups: Iterable[NodeGroup]) -> Counter[str]:
    rooms: Counter[str] = Counter()
    for group in (each for each in groups if not gap_in(each.labels, key)):
        rooms[group.labels[key]] += group.nodes * group.pods_per_node
    return rooms


def _across_domains(rule: Spacing, groups: Sequence[NodeGroup]) -> Ceiling:
    counted = [group for group in groups if group.counts_for(rule)]
    known = [group for group in counted if not gap_in(group.labels, rule.key)]
    rooms, skew = _room_by_domain(rule.key, known), rule.max_skew or 0
    if len(rooms) < rule.min_domains and len(known) == len(counted):
        return Ceiling(rule, skew, domains=len(rooms))
    least = min(rooms.values(), default=0)
    emptiest = (group for group in known if rooms[group.labels[rule.key]] == least)
    return Ceiling(rule, least + skew, tuple(emptiest))


def _across_hosts(rule: Spacing, groups: Sequence[NodeGroup]) -> Ceiling:
    counted, skew = [group for group in groups if group.counts_for(rule)], rule.max_skew or 0
    if (hosts := sum(group.nodes for group in counted)) < rule.min_domains:
        return Ceiling(rule, skew, domains=hosts)
    least = min((group.pods_per_node for group in counted), default=0)
    return Ceiling(rule, least + skew, tuple(g for g in counted if g.pods_per_node == least))
