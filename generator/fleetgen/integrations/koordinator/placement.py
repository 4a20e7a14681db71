"""How a pod requests whole GPUs, or a fraction of a GPU, from Koordinator."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetgen.integrations.koordinator import render
from fleetgen.integrations.koordinator.amounts import (
    CORE,
    GPU,
    HAMI,
    ISOLATION,
    MEMORY,
    RATIO,
    SHARED,
    asked_of_it,
)
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Device, NodeShape, Pool
from fleetgen.kube.quantity import ONE, format_quantity, show_bytes
from fleetgen.placement.grant import Ask, Grant, Granter, Option, Tiers, all_or_nothing
from fleetgen.placement.request import Request
from fleetgen.policy.gpu import GpuMemory
from fleetgen.scheduling.filters import FilterFailure
from fleetgen.scheduling.requirements import PodRequirements


class _Share(NamedTuple):
    physical_gpus: int
    core: int | None
    memory: GpuMemory

    def bytes_of(self, device: Device) -> int:
        return self.memory.amount or device.memory * self.memory.percent // 100


def _share(request: Request) -> _Share:
    """Convert a GPU request to a number of GPUs, and the compute and memory to take from each."""
    fraction, whole = request.spec.fraction, GpuMemory(percent=100)
    if fraction is None or fraction.memory is None:
        return _Share(request.spec.count, 100, whole)
    if fraction.memory.percent > 100:
        return _Share(fraction.memory.percent // 100, 100, whole)
    return _Share(request.spec.count, fraction.core, fraction.memory)


class KoordinatorGranter(Granter):
    def options(
        self, request: Request, pool: Pool, shape: NodeShape
    ) -> list[Option | FilterFailure]:
        share = _share(request)
        # A request in bytes, unlike a percentage, rules out GPUs with too little memory.
        physical_gpus = tuple(
            d for d in dict.fromkeys(shape.devices) if d.memory >= share.bytes_of(d)
        )
        if not physical_gpus:
            largest = show_bytes(max(device.memory for device in shape.devices))
            reason = f"a GPU has {largest}, {show_bytes(share.memory.amount)} requested"
            return [FilterFailure(reason, "lower gpu.fraction.memory")]
        shares = tuple(gpu._replace(memory=share.bytes_of(gpu)) for gpu in physical_gpus)
        verdict = all_or_nothing(request, Option(pool, shape, "koordinator.sh/ amounts", shares))
        return [verdict._replace(devices=physical_gpus) if isinstance(verdict, Option) else verdict]

    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        """Return the pod's Koordinator limits, as a GPU count and totals over those GPUs.

        This is the only form that Koordinator's webhook does not rewrite.
        """
        physical_gpus, core, memory = _share(request)
        limits = {SHARED: str(physical_gpus)}
        if core:
            limits[CORE] = str(core * physical_gpus)
        if memory.amount:
            limits[MEMORY] = format_quantity(memory.amount * physical_gpus)
        else:
            limits[RATIO] = str(memory.percent * physical_gpus)
        # The scheduler errors if a pod has this label and the node does not, so select on it too.
        isolates = option.pool.labels.get(ISOLATION) == HAMI and memory.percent != 100
        isolation = {ISOLATION: HAMI} if isolates else {}
        return Grant(limits, scheduler="koord-scheduler", labels=isolation, node_selector=isolation)

    def runtime_class(self, cluster: Cluster) -> str | None:
        return render.runtime_class(cluster)

    def ask(self, needs: PodRequirements, pools: Sequence[Pool]) -> Ask | None:
        if not (asked := asked_of_it(needs)):
            return None
        smallest_gpu_memory = (
            min((gpu.memory for pool in pools for gpu in pool.gpu_types), default=0) / ONE
        )
        percent = max(asked.get(name, 0) for name in (GPU, CORE, RATIO))
        by_memory = asked.get(MEMORY, 0) / smallest_gpu_memory if smallest_gpu_memory else 0
        return Ask("Koordinator cards", round(max(percent / 100, by_memory), 2))
