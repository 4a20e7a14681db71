"""The error for pods that no pool takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fleetgen.core.data import dig, unique
from fleetgen.core.errors import MIXED_NODE, NO_FIT
from fleetgen.core.findings import MOST_DETAILS, Finding, Refusal
from fleetgen.core.placeholders import placeholder_in
from fleetgen.core.source import Position
from fleetgen.inventory.pool import Pool
from fleetgen.kube.quantity import amount
from fleetgen.placement.grant import MIXED
from fleetgen.placement.group import PodGroup
from fleetgen.scheduling.filters import FilterFailure, Fit


class NoFit(Refusal):
    """No pool takes the pods."""

    def __init__(self, finding: Finding, fits: Mapping[Pool, Fit]) -> None:
        super().__init__(finding)
        self.fits = fits


def _distance(failures: Sequence[FilterFailure]) -> tuple[bool, int, int]:
    """The pools that the pod is meant for come first, and of those the ones that come closest."""
    is_hopeless = not all(failure.fix for failure in failures)
    return is_hopeless, sum(failure.is_by_choice for failure in failures), len(failures)


def nearest_first(fits: Mapping[Pool, Fit]) -> list[Pool]:
    """Of equally near pools, one whose taints the pod tolerates is likelier to be the one meant."""

    def key(pool: Pool) -> tuple[object, ...]:
        failures = fits[pool].failures
        is_barred = any(failure.is_taint for failure in failures)
        return (
            *_distance(failures),
            is_barred,
            not any(taint.blocks_scheduling for taint in pool.taints),
        )

    return sorted(fits, key=key)


def in_reading_order(fits: Mapping[Pool, Fit]) -> list[Pool]:
    """For a finding's details: the policy's order, unless only the first few will be printed."""
    return nearest_first(fits) if len(fits) > MOST_DETAILS else list(fits)


def first_reasons(fits: Mapping[Pool, Fit]) -> tuple[str, ...]:
    """A finding's details: for each pool, the first reason why it does not take the pod."""
    return tuple(f"{pool.name}: {fits[pool].reasons[0]}" for pool in in_reading_order(fits))


def no_fit(group: PodGroup, fits: Mapping[Pool, Fit]) -> NoFit:
    reasons = {pool.name: fits[pool].failures for pool in in_reading_order(fits)}
    width = max(map(len, reasons), default=0) + 1
    details = [
        f"{name + ':':<{width}} {'; '.join(failure.reason for failure in found)}"
        for name, found in reasons.items()
    ]
    fixable = [found for found in reasons.values() if all(failure.fix for failure in found)]
    least = min(map(_distance, fixable), default=None)
    closest = (found for found in fixable if _distance(found) == least)
    fixes = unique(_fix(found, group.intent.section) for found in closest)
    nearest = min(reasons.values(), key=_distance, default=())
    is_mixed = any(MIXED in found for found in reasons.values())
    finding = (MIXED_NODE if is_mixed else NO_FIT).at(
        _position(group, nearest),
        f"{group.subject} fits no pool of {group.cluster}",
        MIXED.fix
        if is_mixed
        else ", or ".join(fixes[:3]) or "add a pool that has what it asks for",
        details,
    )
    cause = "; ".join(each.reason for each in nearest)
    placeholder = next(filter(None, map(_placeholder_behind, reasons.values())), None)
    return NoFit(replace(finding, cause=cause, placeholder=placeholder), fits)


def _placeholder_behind(failures: Sequence[FilterFailure]) -> str | None:
    """Return a placeholder of the pod, if nothing but placeholders keeps it off a pool."""
    found = [next(filter(None, map(placeholder_in, each.depends_on)), None) for each in failures]
    return found[0] if found and all(found) else None


def _fix(failures: Sequence[FilterFailure], section: str | None) -> str:
    fix = " and ".join(unique(failure.fix for failure in failures))
    is_in_section = section and any(failure.fix_chooses_nodes for failure in failures)
    return f"{fix} under `{section}`" if is_in_section else fix


def _position(group: PodGroup, nearest: Sequence[FilterFailure]) -> Position:
    """The largest request, if only its size keeps the pod off the nearest pool."""
    name = nearest[0].lacks if nearest and all(each.lacks for each in nearest) else None
    asks = [
        (amount(text), pods.at(*path, "resources", kind, name))
        for pods in (group.host, *group.colocated)
        for path, container in pods.containers
        for kind in ("requests", "limits")
        if name and (text := dig(container, "resources", kind, name))
        if kind == "requests" or not dig(container, "resources", "requests", name)
    ]
    return max(asks)[1] if asks else group.at("gpu")
