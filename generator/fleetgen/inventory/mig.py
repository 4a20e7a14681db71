"""MIG layouts: what fits a card, and the slices that result."""

import re
from collections.abc import Iterator, Mapping, Sequence

from fleetgen.core.errors import INVALID_MIG
from fleetgen.core.findings import Finding, suggest
from fleetgen.core.quantity import ONE
from fleetgen.inventory.pool import Device, GpuType
from fleetgen.policy.pools import PoolSpec


def layout_of(pool: PoolSpec) -> dict[str, int]:
    return {profile.lower(): count for profile, count in pool.mig.items()}


def _size(profile: str) -> tuple[int, int]:
    """Compute slices and gigabytes."""
    compute, gigabytes = re.findall(r"[0-9]+", profile)
    return int(compute), int(gigabytes)


def devices_of(cards: Sequence[GpuType], layout: Mapping[str, int]) -> tuple[Device, ...]:
    if not layout:
        return tuple(Device(card, card.memory) for card in cards)
    # A slice has a little less than its name in GiB; the name in decimal GB is a safe floor.
    return tuple(
        Device(card, _size(profile)[1] * 10**9 * ONE, profile)
        for card in cards
        for profile, count in layout.items()
        for _ in range(count)
    )


def layout_errors(pool: PoolSpec, cards: Sequence[GpuType], strategy: str) -> Iterator[Finding]:
    layout = layout_of(pool)
    if pool.allocator == "koordinator":
        yield INVALID_MIG.at(
            pool.at("mig"), "Koordinator hands out no MIG slices", "remove `mig` or `allocator`"
        )
    elif pool.allocator == "device-plugin" and strategy == "none":
        yield INVALID_MIG.at(
            pool.at("mig"),
            "under `migStrategy: none` the plugin advertises the cards, not their slices",
            "set devicePlugin.migStrategy to mixed, or leave it out",
        )
    elif pool.allocator == "device-plugin" and strategy == "single" and len(layout) > 1:
        yield INVALID_MIG.at(
            pool.at("mig"),
            "under `migStrategy: single` the plugin exits if a node has several profiles",
            "use one profile, or set devicePlugin.migStrategy to mixed",
        )
    for card in dict.fromkeys(cards):
        if problem := _misfit(card, layout):
            yield INVALID_MIG.at(pool.at("mig"), *problem)


def _misfit(card: GpuType, layout: Mapping[str, int]) -> tuple[str, str] | None:
    if not card.mig:
        return f"{card.name} has no MIG profiles", "use `sharing`, or list them under `gpuTypes`"
    for profile, count in layout.items():
        if profile not in card.mig:
            return f"{card.name} has no profile {profile}", suggest("", card.mig)
        if count > card.mig[profile]:
            return f"{card.name} holds at most {card.mig[profile]} of {profile}", "lower the count"
    unit = min(_size(profile)[1] for profile in card.mig)
    for what, cost in (
        ("compute", {profile: _size(profile)[0] for profile in card.mig}),
        ("memory", {profile: round(_size(profile)[1] / unit) for profile in card.mig}),
    ):
        needed = sum(cost[profile] * count for profile, count in layout.items())
        available = max(cost[profile] * most for profile, most in card.mig.items())
        if needed > available:
            return (
                f"the layout needs {needed} {what} slices, and {card.name} has {available}",
                "remove a slice, or use smaller profiles",
            )
    return None
