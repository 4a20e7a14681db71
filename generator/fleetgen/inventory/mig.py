"""The slices that result from a MIG layout."""

from collections.abc import Mapping, Sequence

from fleetgen.inventory.gpu_models import size_of
from fleetgen.inventory.pool import Device, GpuType
from fleetgen.kube.quantity import ONE
from fleetgen.policy.pools import PoolSpec


def layout_of(pool: PoolSpec) -> dict[str, int]:
    return {profile.lower(): count for profile, count in pool.mig.items()}


def devices_of(physical_gpus: Sequence[GpuType], layout: Mapping[str, int]) -> tuple[Device, ...]:
    if not layout:
        return tuple(Device(card, card.memory) for card in physical_gpus)
    return tuple(
        Device(card, _slice_memory(card, profile), profile)
        for card in physical_gpus
        for profile, count in layout.items()
        for _ in range(count)
    )


def _slice_memory(card: GpuType, profile: str) -> int:
    """A slice of a policy's own type is taken to have its name in decimal GB."""
    return card.slice_memory.get(profile) or size_of(profile)[1] * 10**9 * ONE
