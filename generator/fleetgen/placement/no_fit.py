"""The error for pods that no pool takes."""

import re
from collections.abc import Mapping

from fleetgen.core.data import unique
from fleetgen.core.errors import MIXED_NODE, NO_FIT
from fleetgen.core.findings import Finding, Refusal
from fleetgen.fit.filters import Fit
from fleetgen.inventory.pool import Pool
from fleetgen.placement.grant import MIXED
from fleetgen.placement.group import PodGroup

_NODE_CHOICE = re.compile(r"`(tolerate:|arch:|pools`)")


class NoFit(Refusal):
    """No pool takes the pods."""

    def __init__(self, finding: Finding, fits: Mapping[Pool, Fit]) -> None:
        super().__init__(finding)
        self.fits = fits


def no_fit(group: PodGroup, fits: Mapping[Pool, Fit]) -> NoFit:
    reasons = {pool.name: fit.misfits for pool, fit in fits.items()}
    width = max(map(len, reasons), default=0) + 1
    details = [
        f"{name + ':':<{width}} {'; '.join(misfit.reason for misfit in found)}"
        for name, found in reasons.items()
    ]
    # Advise on the pools that the pod is meant for, and of those on the ones that come closest.
    fixable = [found for found in reasons.values() if all(misfit.fix for misfit in found)]
    distances = {found: (sum(each.is_by_choice for each in found), len(found)) for found in fixable}
    closest = (found for found in fixable if distances[found] == min(distances.values()))
    fixes = unique(" and ".join(unique(misfit.fix for misfit in found)) for found in closest)
    if section := group.intent.section:
        fixes = [
            f"{each} under `{section}`" if _NODE_CHOICE.search(each) else each for each in fixes
        ]
    is_mixed = any(MIXED in found for found in reasons.values())
    finding = (MIXED_NODE if is_mixed else NO_FIT).at(
        group.at("gpu"),
        f"{group.subject} fits no pool of {group.cluster}",
        MIXED.fix
        if is_mixed
        else ", or ".join(fixes[:3]) or "add a pool that has what it asks for",
        details,
    )
    return NoFit(finding, fits)
