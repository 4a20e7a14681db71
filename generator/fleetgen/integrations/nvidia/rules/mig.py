"""Rules on MIG layouts that the GPU, the allocator or the MIG strategy does not allow."""

from collections.abc import Iterator, Mapping

from fleetgen.core.checks import check
from fleetgen.core.errors import INVALID_MIG
from fleetgen.core.findings import Finding, suggest
from fleetgen.inventory.cluster import StatedPool
from fleetgen.inventory.gpu_models import size_of
from fleetgen.inventory.mig import layout_of
from fleetgen.inventory.pool import GpuType


@check()
def mig_layout(stated: StatedPool) -> Iterator[Finding]:
    """Reject a pool's `mig` if its allocator, MIG strategy or GPU type cannot provide it."""
    pool, strategy = stated.spec, stated.cluster.plugin.mig_strategy_on(stated.spec)
    if not (layout := layout_of(pool)) or not stated.is_all_nvidia:
        return
    # MIG that the cloud provider manages has its own rules.
    is_provider_managed = stated.cluster.plugin.is_shared_by_provider(pool)
    if "mig" not in (allocator := stated.cluster.allocators[pool.allocator]).gpu_keys:
        yield INVALID_MIG.at(
            pool.at("mig"),
            f"{allocator.title} cannot allocate MIG slices",
            "remove `mig` or `allocator`",
        )
    elif pool.uses_plugin and strategy == "none":
        yield INVALID_MIG.at(
            pool.at("mig"),
            "under `migStrategy: none` the plugin advertises whole GPUs, not their MIG slices",
            "set devicePlugin.migStrategy to mixed, or leave it out",
        )
    elif pool.uses_plugin and strategy == "single" and len(layout) > 1 and not is_provider_managed:
        yield INVALID_MIG.at(
            pool.at("mig"),
            "under `migStrategy: single` the plugin exits if a node has several profiles",
            "use one profile, or set devicePlugin.migStrategy to mixed",
        )
    for gpu in dict.fromkeys(stated.physical_gpus):
        if problem := _layout_problem(gpu, layout):
            yield INVALID_MIG.at(pool.at("mig"), *problem)


def _layout_problem(gpu: GpuType, layout: Mapping[str, int]) -> tuple[str, str] | None:
    """Return a message and a fix if the GPU cannot be partitioned into this MIG layout."""
    if not gpu.mig:
        return f"{gpu.name} has no MIG profiles", "use `sharing`, or list them under `gpuTypes`"
    for profile, count in layout.items():
        if profile not in gpu.mig:
            return f"{gpu.name} has no profile {profile}", suggest("", gpu.mig)
        if count > gpu.mig[profile]:
            return f"{gpu.name} holds at most {gpu.mig[profile]} of {profile}", "lower the count"
    unit = min(size_of(profile)[1] for profile in gpu.mig)
    for what, cost in (
        ("compute", {profile: size_of(profile)[0] for profile in gpu.mig}),
        ("memory", {profile: round(size_of(profile)[1] / unit) for profile in gpu.mig}),
    ):
        needed = sum(cost[profile] * count for profile, count in layout.items())
        available = max(cost[profile] * most for profile, most in gpu.mig.items())
        if needed > available:
            return (
                f"the layout needs {needed} {what} slices, and {gpu.name} has {available}",
                "remove a slice, or use smaller profiles",
            )
    return None
