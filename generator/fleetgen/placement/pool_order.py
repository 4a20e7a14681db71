"""Combines `preferPools` with a pod's default pool order into preferred node affinity."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from fleetgen.core.errors import MISSING_NODE_LABEL
from fleetgen.core.text import some
from fleetgen.inventory.pool import Pool
from fleetgen.placement.group import PodGroup
from fleetgen.placement.patch import PodPatch, Reason
from fleetgen.placement.request import weights_for
from fleetgen.placement.separate import Inseparable, separate
from fleetgen.scheduling.selectors import Term, holds, show_term


def has_pool_order(group: PodGroup, pools: Sequence[Pool]) -> bool:
    """Return whether `preferPools` ranks some of these pools above others."""
    return len({group.intent.turn_of(pool.name) for pool in pools}) > 1


def in_pool_order(group: PodGroup, patch: PodPatch, usual: Mapping[Pool, int]) -> PodPatch:
    """Replace the patch's preferred node affinity with terms that follow `preferPools`.

    `usual` gives each pool a score that breaks ties, highest first.
    """
    intent = group.intent
    keys = {pool: (intent.turn_of(pool.name), -score) for pool, score in usual.items()}
    ranks = [tuple(pools) for _, pools in groupby(sorted(keys, key=keys.__getitem__), keys.get)]
    # The last rank needs no term, which leaves wider gaps between the other weights.
    scheme = intent.gpu.weights if intent.gpu else "geometric"
    weights = weights_for(len(ranks) - 1, scheme, distinct=True)
    preferred, reasons = [], []
    for weight, pools in zip(weights, ranks, strict=False):
        is_named = intent.turn_of(pools[0].name) < len(intent.prefer_pools)
        names = some([pool.name for pool in pools])
        why = f"`preferPools` has {names}" if is_named else f"the default order puts {names} next"
        for term in _terms(group, pools, tuple(pool for pool in keys if pool not in pools)):
            preferred.append((weight, term))
            reasons.append(
                Reason(f"prefers {show_term(term)} (weight {weight})", why, is_preference=True)
            )
    patch = patch.without_preference()
    return replace(patch, preferred=tuple(preferred), reasons=(*patch.reasons, *reasons))


def _terms(group: PodGroup, pools: tuple[Pool, ...], others: tuple[Pool, ...]) -> Sequence[Term]:
    """Return node selector terms that match `pools` and not `others`, without overlap if possible."""
    label = group.cluster.type_label
    try:
        terms = separate(pools, others, label, False)
    except Inseparable as problem:
        raise MISSING_NODE_LABEL.refuse(
            group.at("preferPools"),
            f"{group.subject} ranks its pools, but {problem}",
            problem.fix(group.cluster),
        ) from None
    if terms[1:]:
        with suppress(Inseparable):
            return list(_disjoint_terms(pools, others, label))
    return terms


def _disjoint_terms(pools: Sequence[Pool], others: tuple[Pool, ...], label: str) -> Iterator[Term]:
    """Yield node selector terms such that each of `pools` matches only one term.

    The scheduler adds up the weights of all matching terms, so an overlap would change a pool's
    rank.
    """
    while pools:
        [term] = separate((pools[0],), others, label, False)
        yield term
        others += tuple(pool for pool in pools if holds(term, pool.labels))
        pools = [pool for pool in pools[1:] if pool not in others]
