"""Applies topology spread constraints to real nodes.

A real node is known to lack a label, whereas a policy's pool may only have left it unstated.
"""

from dataclasses import replace

from fleetgen.placement.placed import PlacedPodSet
from fleetgen.scheduling.domains import Gap, gap_in
from fleetgen.scheduling.filters import FilterFailure, Fit


def off_unlabelled_nodes(placed: PlacedPodSet) -> PlacedPodSet:
    """Rule out each pool that lacks a spread constraint's `topologyKey`, as the scheduler does."""
    keys = [rule.key for rule in placed.spacing if rule.is_spread]
    fits = dict(placed.fits)
    for pool, fit in placed.fits.items():
        if lacking := [key for key in keys if gap_in(pool.labels, key) is Gap.LABEL]:
            reason = f"topology spread needs {lacking[0]}, and its nodes lack that label"
            failure = FilterFailure(reason, "label the nodes, or correct `topologyKey`")
            fits[pool] = Fit(fit.shape, (*fit.failures, failure))
    return replace(placed, fits=fits)
