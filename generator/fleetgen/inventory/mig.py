"""The MIG slices that result from partitioning a node's GPUs."""

from collections.abc import Mapping, Sequence

from fleetgen.inventory.gpu_models import size_of
from fleetgen.inventory.pool import Device, GpuType
from fleetgen.kube.quantity import ONE
from fleetgen.policy.pools import PoolSpec


def layout_of(pool: PoolSpec) -> dict[str, int]:
    """Return the number of slices on each GPU, by lower-case MIG profile."""
    return {profile.lower(): count for profile, count in pool.mig.items()}


def devices_of(physical_gpus: Sequence[GpuType], layout: Mapping[str, int]) -> tuple[Device, ...]:
    """Return a node's devices: its whole GPUs, or their slices if there is a MIG layout."""
    if not layout:
        return tuple(Device(gpu, gpu.memory) for gpu in physical_gpus)
    return tuple(
        Device(gpu, _slice_memory(gpu, profile), profile)
        for gpu in physical_gpus
        for profile, count in layout.items()
        for _ in range(count)
    )


def _slice_memory(gpu: GpuType, profile: str) -> int:
    """Return the memory of a MIG slice.

    For a GPU type that the policy defines, read the size in the profile's name as decimal GB.
    """
    return gpu.slice_memory.get(profile) or size_of(profile)[1] * 10**9 * ONE
