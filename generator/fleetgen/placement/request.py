"""An entry's `gpu` block, with its names looked up."""

from dataclasses import dataclass

from fleetgen.core.errors import INVALID_VALUE
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Device, GpuType
from fleetgen.kube.quantity import show_bytes
from fleetgen.policy.gpu import GpuRequest
from fleetgen.scheduling.filters import FilterFailure


@dataclass(frozen=True)
class Request:
    spec: GpuRequest
    types: tuple[GpuType, ...]
    prefer: tuple[tuple[GpuType, int], ...] | None  # best first; None asks for the tightest fit

    @staticmethod
    def of(spec: GpuRequest, cluster: Cluster) -> "Request":
        named = (
            cluster.catalogue.find(name, spec.at("types", i)) for i, name in enumerate(spec.types)
        )
        types = dict.fromkeys(gpu for each in named for gpu in _meant_by(each, cluster))
        return Request(spec, tuple(types), _weighted(spec, cluster))

    @property
    def mig(self) -> str | None:
        return self.spec.mig.lower() if self.spec.mig else None

    @property
    def physical_gpus(self) -> int:
        """How many GPUs a pod sees, whole or not."""
        share = self.spec.fraction and self.spec.fraction.memory
        return share.percent // 100 if share and share.percent > 100 else self.spec.count

    @property
    def is_selective(self) -> bool:
        return bool(self.types or self.spec.memory)

    def objection(self, device: Device) -> FilterFailure | None:
        """Why this device will not do."""
        if self.types and device.gpu not in self.types:
            return FilterFailure(f"{device.gpu.name} is not in gpu.types", "widen gpu.types")
        if device.mig != self.mig:
            has = f"{device.mig} slices" if device.mig else "no MIG slices"
            return FilterFailure(f"its GPUs have {has}", f"set gpu.mig to {device.mig or 'null'}")
        if device.memory < (self.spec.memory or 0):
            what = device.gpu.name
            if device.memory < device.gpu.memory:
                what = f"a share of {what}"
            return FilterFailure(
                f"{what} has {show_bytes(device.memory)}, {show_bytes(self.spec.memory or 0)} asked",
                "lower gpu.memory",
            )
        return None


def special_keys(spec: GpuRequest) -> list[str]:
    """The stated keys that only some allocators understand."""
    keys = {
        "shared": spec.shared,
        "mig": spec.mig,
        "sharedClaim": spec.shared_claim,
        "fraction": spec.fraction,
    }
    return [key for key, value in keys.items() if value is not None]


def weights_for(ranks: int, scheme: str, *, distinct: bool = False) -> list[int]:
    """A weight for each rank. The scheduler scales them to the best node's, so only ratios count.

    From 12 ranks on, the lowest weights repeat. `distinct` lifts those apart, for up to 100 ranks.
    """
    if scheme == "linear":
        weights = [max(100 - 10 * rank, 1) for rank in range(ranks)]
    else:
        weights = [round(100 ** (1 - rank / max(ranks - 1, 1))) for rank in range(ranks)]
    for rank in reversed(range(ranks - 1) if distinct else ()):
        weights[rank] = min(max(weights[rank], weights[rank + 1] + 1), max(100 - rank, 1))
    return weights


def _meant_by(named: GpuType, cluster: Cluster) -> list[GpuType]:
    """A name that covers several models means those of them that the pools have."""
    present = (gpu for pool in cluster.gpu_pools for gpu in pool.gpu_types) if named.covers else ()
    return [gpu for gpu in present if gpu.name in (named.name, *named.covers)] or [named]


def _weighted(spec: GpuRequest, cluster: Cluster) -> tuple[tuple[GpuType, int], ...] | None:
    if spec.prefer is None:
        return None
    by_order = weights_for(len(spec.prefer), spec.weights, distinct=bool(cluster.spec.scheduler))
    weights: dict[GpuType, int] = {}
    for index, (name, weight) in enumerate(spec.prefer.items()):
        position = spec.at("prefer", index if weight is None else name)
        if (gpu := cluster.catalogue.find(name, position)) in weights:
            raise INVALID_VALUE.refuse(position, f"`prefer` names {gpu.name} twice", "name it once")
        weights |= dict.fromkeys(_meant_by(gpu, cluster), weight or by_order[index])
    return tuple(sorted(weights.items(), key=lambda item: -item[1]))
