"""One function for each reason for which the scheduler passes over a node."""

from collections.abc import Iterator, Mapping
from itertools import chain, product
from typing import NamedTuple

from fleetgen.core.data import unique
from fleetgen.core.quantity import show
from fleetgen.fit.capacity import pods_per_node
from fleetgen.fit.requirements import PodRequirements
from fleetgen.fit.selectors import Match, Requirement, Term, contradict_each_other, holds, match
from fleetgen.fit.zones import in_each_zone
from fleetgen.inventory.pool import NodeShape, Pool
from fleetgen.inventory.vocabulary import ARCH, HOSTNAME, ZONE


class Misfit(NamedTuple):
    reason: str
    fix: str = ""
    is_by_choice: bool = True  # the author's own keys exclude the pool, as a selector does
    by_hand: str | None = None  # the fix for a pod that no policy places, if that is another


class Doubt(NamedTuple):
    """Something that the pod depends on, and that the policy does not say of the pool."""

    reason: str
    fix: str
    needs_label: tuple[str, str] | None = None  # set if nothing suggests that the nodes have it


class Fit(NamedTuple):
    """Whether a pod can run on an empty node of a pool, and why not."""

    shape: NodeShape  # the roomiest that fits, or else the one that comes closest
    misfits: tuple[Misfit, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    @property
    def is_likely(self) -> bool:
        """Whether the pod fits if each label that the pool leaves open has its likeliest value."""
        return not self.misfits and not self.needed_labels

    @property
    def needed_labels(self) -> list[tuple[str, str]]:
        return [doubt.needs_label for doubt in self.doubts if doubt.needs_label]

    @property
    def way_to_know(self) -> str:
        """What to state, if only an unstated label keeps the pool from counting."""
        return "" if self.misfits else next((d.fix for d in self.doubts if d.needs_label), "")

    @property
    def reasons(self) -> list[str]:
        """Why the pod does not fit, or else why it may not."""
        return [each.reason for each in self.misfits or self.doubts]

    @property
    def distance(self) -> tuple[int, bool]:
        """A key by which the best fit sorts first."""
        return len(self.misfits), not self.is_likely


def taints(needs: PodRequirements, shape: NodeShape) -> Iterator[Misfit]:
    barring = [taint for taint in shape.taints if taint.repels and not needs.tolerates(taint)]
    if needs.passes_assumed_taints:
        barring = [taint for taint in barring if taint not in shape.assumed_taints]
    has_gpu = needs.claim or any(map(_suggests_gpus, needs.requests))
    reserved = (t for t in barring if t.key != ARCH and (has_gpu or not _suggests_gpus(t.key)))
    named = list(map(shape.way_past, reserved))
    for taint in barring:
        fix = f"add `tolerate: [{', '.join(unique(named))}]`"
        way = shape.way_past(taint)
        if taint.key == ARCH:
            fix = _architecture_fix(taint.value)
        elif way not in named:
            fix = f"add `borrowGpuNodes: true` (or `tolerate: [{way}]`)"
        yield Misfit(
            f"taint {taint} is not tolerated",
            fix,
            is_by_choice=False,
            by_hand=f"tolerate {way}",
        )


def _architecture_fix(value: str) -> str:
    return f"set `arch: {value}` (or `any`) if its images are built for that"


def labels(needs: PodRequirements, shape: NodeShape) -> Iterator[Misfit | Doubt]:
    """The selector and one term of each required affinity must hold, all with the same values."""
    if not all(needs.required):
        yield Misfit("an empty node affinity term matches no node", "remove the empty term")
    elif needs.node_selector or needs.required:
        ways = (tuple(chain(needs.node_selector, *terms)) for terms in product(*needs.required))
        results = (_as_fit(shape, _label_problems(way, needs, shape)) for way in ways)
        closest = min(results, key=lambda result: (result.distance, len(result.doubts)))
        yield from closest.misfits
        yield from closest.doubts


def _label_problems(
    term: Term, needs: PodRequirements, shape: NodeShape
) -> Iterator[Misfit | Doubt]:
    for key in dict.fromkeys(each.key for each in term):
        asked = tuple(each for each in term if each.key == key)
        result, value = match(key, asked, shape.labels)
        if result is Match.YES:
            continue
        need = " and ".join(dict.fromkeys(_show_need(each, needs) for each in asked))
        state = f"{how_to_state(key)} on the pool"
        if key == HOSTNAME:
            state = "name that node's pool in `pools`"
        has = " or ".join(shape.labels.values_of(key))
        if result is Match.UNKNOWN:
            known = f"its nodes have {has}" if has else "the pool does not state that label"
            yield Doubt(f"{need}, and {known}", state, None if value is None else (key, value))
        elif contradict_each_other(key, asked):
            yield Misfit(f"{need}, which no node can meet", "correct the selectors")
        elif has and key == ARCH:
            fix = _architecture_fix(has)
            yield Misfit(f"{need}, and its nodes have {has}", fix, by_hand="correct the selector")
        elif has or key in shape.labels.unstated:
            yield Misfit(f"{need}, and its nodes have {has or 'it'}", "correct the selector")
        else:
            unknown = "its nodes are not known to have that label"
            yield Misfit(
                f"{need}, and {unknown}",
                f"{state} if its nodes have it",
                by_hand="correct the selector",
            )


def how_to_state(key: str) -> str:
    own_key = {ARCH: "`arch`", ZONE: "`zones`"}.get(key)
    return f"state {own_key or f'{key} in `labels`'}"


def _show_need(requirement: Requirement, needs: PodRequirements) -> str:
    if requirement in needs.node_selector:
        return f"nodeSelector needs {requirement.key}={requirement.values[0]}"
    return f"node affinity needs {requirement}"


def resources(needs: PodRequirements, shape: NodeShape) -> Iterator[Misfit | Doubt]:
    for name, asked in needs.requests.items():
        if name in shape.allocatable:
            if asked > (has := shape.allocatable[name]):
                reason = f"a node has {show(name, has)} {name}, {show(name, asked)} asked"
                yield Misfit(reason, f"ask for less {name}", is_by_choice=False)
        elif name == "ephemeral-storage":  # every node has some
            reason = f"disk was not judged, as the pool does not state {name}"
            yield Doubt(reason, f"state {name} in the pool's `resources`")
        else:
            fix = "" if _suggests_gpus(name) else f"state {name} in the pool's `resources`"
            yield Misfit(f"its nodes advertise no {name}", fix, by_hand="")


def devices(needs: PodRequirements, shape: NodeShape) -> Iterator[Misfit]:
    if shape.allocator.room(needs, shape) != 0:
        return
    if needs.claim:
        wanted = f"{needs.claim.count} devices of one model" if needs.claim.count > 1 else "device"
        yield Misfit(f"a node has no {wanted} for the DRA claim", "relax `gpu`")
    else:
        fix = "ask with gpu.fraction for at most one card's worth on each"
        yield Misfit("a node has too few cards that can each hold its share", fix)


def fit_shape(needs: PodRequirements, shape: NodeShape) -> Fit:
    found = (check(needs, shape) for check in (taints, labels, resources, devices))
    return _as_fit(shape, chain.from_iterable(found))


def fit_pool(needs: PodRequirements, pool: Pool) -> Fit:
    largest = fit_shape(needs, pool.largest)
    if not pool.shapes[1:] or any(taints(needs, pool.largest)):  # its shapes share their taints
        return largest
    fits = [largest, *(fit_shape(needs, shape) for shape in pool.shapes[1:])]
    return min(fits, key=lambda fit: (fit.distance, -pods_per_node(needs, fit.shape).pods))


def reachable(fits: Mapping[Pool, Fit]) -> tuple[Pool, ...]:
    """The pools that count: those that are likely to fit, or else those that may."""
    likely = tuple(pool for pool, fit in fits.items() if fit.is_likely)
    return likely or tuple(pool for pool, fit in fits.items() if not fit.misfits)


def fit_labels(needs: PodRequirements, shape: NodeShape) -> Fit:
    """The fit by selectors and node affinity alone."""
    return _as_fit(shape, labels(needs, shape))


def selected_zones(needs: PodRequirements, shape: NodeShape) -> Mapping[str, NodeShape]:
    """Of the zones of a shape that fits, those that the pod's selectors admit."""
    zones = in_each_zone(shape)
    if len(zones) < 2 or not needs.selects_zones:
        return zones
    best = fit_labels(needs, shape).distance
    return {zone: own for zone, own in zones.items() if fit_labels(needs, own).distance == best}


def selected_nodes(needs: PodRequirements, pool: Pool) -> int:
    """How many nodes of a pool that fits, at full size, are in the zones that the pod selects."""
    if not needs.selects_zones or not pool.nodes_by_zone:
        return pool.max_nodes
    return sum(pool.nodes_by_zone[zone] for zone in selected_zones(needs, pool.largest))


def preference(needs: PodRequirements, shape: NodeShape) -> int:
    """The sum of the preferred weights that such a node earns, in the best zone that the pod may use."""
    if needs.prefers_zones and (zones := selected_zones(needs, shape)):
        return max(_weights_earned(needs, each) for each in zones.values())
    return _weights_earned(needs, shape)


def _weights_earned(needs: PodRequirements, shape: NodeShape) -> int:
    return sum(weight for weight, term in needs.preferred if holds(term, shape.labels))


def _suggests_gpus(name: str) -> bool:
    """Whether a resource or taint looks like a GPU's. Only the advice depends on it."""
    return "/gpu" in name or name.startswith("nvidia.com/mig-")


def _as_fit(shape: NodeShape, found: Iterator[Misfit | Doubt]) -> Fit:
    if not (problems := list(found)):
        return Fit(shape)
    misfits = tuple(each for each in problems if isinstance(each, Misfit))
    return Fit(shape, misfits, tuple(each for each in problems if isinstance(each, Doubt)))
