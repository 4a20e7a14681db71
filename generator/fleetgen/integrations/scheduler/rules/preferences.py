"""Warnings on preferences that the default scheduler would not keep to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from fleetgen.core.checks import WARNING, check
from fleetgen.core.data import dig
from fleetgen.core.findings import Finding
from fleetgen.inventory.pool import Pool
from fleetgen.placement.placed import PlacedPodSet, PlacedWorkload
from fleetgen.placement.scheduler import is_packed, way_to_pack
from fleetgen.scheduling.filters import preference
from fleetgen.scheduling.requirements import PREFERRED
from fleetgen.scheduling.selectors import KnownLabel, Match, Term, match

_LEAST_RATIO = 2  # 100, 50, 25 held on the real scheduler; 100, 90, 80 did not
_LEAST_NODES_SCORED = 100


def _or_the_scheduler(placed: PlacedPodSet, fix: str) -> str:
    way = way_to_pack(placed.pods, placed.cluster)
    return f"{way}, or {fix}" if way else fix


@check("close-weights", WARNING)
def close_weights(workload: PlacedWorkload) -> Iterator[Finding]:
    """Two preferred weights are less than a factor of 2 apart. Free CPU, memory and cached images
    then outweigh the preference."""
    for host in workload.scheduled:
        if not is_packed(host.pods, host.cluster):
            for placed in (host, *workload.colocated_with(host)):
                yield from _close_weights(placed, host)


def _close_weights(placed: PlacedPodSet, host: PlacedPodSet) -> Iterator[Finding]:
    gpu = placed.intent.gpu
    by_pools = bool(placed.intent.prefer_pools)
    if not by_pools and (not gpu or (gpu.prefer is None and gpu.weights == "geometric")):
        return  # the default spreads its ranks as far as they can be
    weights = sorted({weight for weight, _ in placed.patch.preferred}, reverse=True)
    if close := next(((a, b) for a, b in pairwise(weights) if a < b * _LEAST_RATIO), None):
        yield Finding(
            placed.intent.source.at(*(["preferPools"] if by_pools else ["gpu", "weights"])),
            f"the weights {close[0]} and {close[1]} of {placed.intent.subject} are too close "
            "to hold an order",
            _or_the_scheduler(
                host,
                "make up to 8 ranks, with `weights: geometric`"
                if by_pools
                else "use `weights: geometric` with up to 7 types, or make it a limit with gpu.types",
            ),
        )


@check("diluted-weights", WARNING)
def diluted_weights(placed: PlacedPodSet) -> Iterator[Finding]:
    """The pod's own soft terms compete with the generated preference. Weights are not an order:
    the scheduler adds up all its scores."""
    if not placed.patch.preferred or placed.pods.same_node_as or not placed.is_ranked:
        return
    spec = placed.pods.spec
    generated = replace(placed.needs, preferred=placed.patch.preferred)
    scores = {pool: preference(generated, placed.fits[pool].shape) for pool in placed.pools}
    own_terms = placed.needs.preferred[: -len(placed.patch.preferred)]
    own = sum(
        weight for weight, term in own_terms if _may_favour_a_worse_pool(term, placed, scores)
    )
    if is_packed(placed.pods, placed.cluster):
        if own and _can_reorder(scores.values(), own):
            yield _diluted(placed, ("affinity", "nodeAffinity"))
        return
    steps = [*sorted({weight for weight, _ in placed.patch.preferred}, reverse=True), 0]
    rivals: list[tuple[str, ...]] = [
        ("affinity", kind)
        for kind in ("podAffinity", "podAntiAffinity")
        if dig(spec, "affinity", kind, PREFERRED)
    ]
    if own * _LEAST_RATIO >= steps[0] - steps[1]:
        rivals.append(("affinity", "nodeAffinity"))
    if any(
        c["whenUnsatisfiable"] == "ScheduleAnyway"
        for c in spec.get("topologySpreadConstraints", ())
    ):
        rivals.append(("topologySpreadConstraints",))
    yield from (_diluted(placed, path) for path in rivals)


def _may_favour_a_worse_pool(term: Term, placed: PlacedPodSet, scores: Mapping[Pool, int]) -> bool:
    """A term that all the pools match, or only the best, leaves their order as it is."""
    labels = {pool: placed.fits[pool].shape.labels for pool in scores}
    # Nobody prefers a label that no node has, so it is there although no pool states it.
    is_unstated = any(all(each.key not in own for own in labels.values()) for each in term)
    may_match, may_miss = [], []
    for pool, score in scores.items():
        results = {
            match(each.key, (each,), KnownLabel.of(each.key, labels[pool]))[0] for each in term
        }
        if is_unstated or Match.NO not in results:
            may_match.append(score)
        if is_unstated or results - {Match.YES}:
            may_miss.append(score)
    return bool(may_match and may_miss) and min(may_match) < max(may_miss)


def _can_reorder(generated: Iterable[int], own_weight: int) -> bool:
    """Under `scheduler` one point in 100 decides, but a pod's own node terms add to the same score."""
    scores = sorted(set(generated))
    best = scores[-1] + own_weight
    return any((high - low - own_weight) * 100 < best for low, high in pairwise(scores))


def _diluted(placed: PlacedPodSet, path: tuple[str, ...]) -> Finding:
    fix = "remove it or lower its weight, or make the choice hard with `pools` or gpu.types"
    return Finding(
        placed.pods.at("spec", *path),
        f"the soft `{path[-1]}` of {placed.pods.subject} can outscore its generated preference",
        fix if path[-1] == "nodeAffinity" else _or_the_scheduler(placed, fix),
    )


@check("sampled-nodes", WARNING)
def sampled_nodes(placed: PlacedPodSet) -> Iterator[Finding]:
    """Past 100 fitting nodes the scheduler scores only a sample, and often misses the preferred
    pool."""
    if placed.pods.same_node_as or is_packed(placed.pods, placed.cluster):
        return
    total = sum(pool.max_nodes for pool in placed.cluster.pools)
    scored = max(_LEAST_NODES_SCORED, total * max(5, 50 - total // 125) // 100)
    fitting = sum(pool.max_nodes for pool in placed.pools)
    if fitting > scored and placed.is_ranked:
        yield Finding(
            placed.pods.owner.at(),
            f"{placed.intent.subject} fits {fitting} nodes, and the scheduler scores about {scored} of them",
            _or_the_scheduler(
                placed,
                "narrow its `pools`, or set the scheduler's percentageOfNodesToScore to 100 and ignore this",
            ),
        )
