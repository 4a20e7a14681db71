"""The `gpu` block of a runner or workload, with its GPU type names resolved."""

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
        types = dict.fromkeys(gpu for named_type in named for gpu in _meant_by(named_type, cluster))
        return Request(spec, tuple(types), _weighted(spec, cluster))

    @property
    def mig(self) -> str | None:
        return self.spec.mig.lower() if self.spec.mig else None

    @property
    def physical_gpus(self) -> int:
        """Return how many GPUs a pod sees, counting a fraction of a GPU as one."""
        share = self.spec.fraction and self.spec.fraction.memory
        return share.percent // 100 if share and share.percent > 100 else self.spec.count

    @property
    def is_selective(self) -> bool:
        """Return whether the request restricts the GPU's type or memory."""
        return bool(self.types or self.spec.memory)

    def objection(self, device: Device) -> FilterFailure | None:
        """Return why a device does not satisfy the request, or None if it does."""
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
    """Return the keys set in `gpu` that only some allocators support."""
    keys = {
        "shared": spec.shared,
        "mig": spec.mig,
        "sharedClaim": spec.shared_claim,
        "fraction": spec.fraction,
    }
    return [key for key, value in keys.items() if value is not None]


def weights_for(ranks: int, scheme: str, *, distinct: bool = False) -> list[int]:
    """Return an affinity weight for each rank, best first.

    The scheduler normalizes scores to the best node's, so only the ratios matter. With 12 ranks or
    more, the lowest weights repeat. `distinct` makes them differ, for up to 100 ranks.
    """
    if scheme == "linear":
        weights = [max(100 - 10 * rank, 1) for rank in range(ranks)]
    else:
        weights = [round(100 ** (1 - rank / max(ranks - 1, 1))) for rank in range(ranks)]
    if distinct:
        for rank in reversed(range(ranks - 1)):
            weights[rank] = min(max(weights[rank], weights[rank + 1] + 1), max(100 - rank, 1))
    return weights


def _meant_by(named: GpuType, cluster: Cluster) -> list[GpuType]:
    """Expand a name that covers several GPU models, such as `v100`, to the models in the pools."""
    present = (gpu for pool in cluster.gpu_pools for gpu in pool.gpu_types) if named.covers else ()
    return [gpu for gpu in present if gpu.name in (named.name, *named.covers)] or [named]


def _weighted(spec: GpuRequest, cluster: Cluster) -> tuple[tuple[GpuType, int], ...] | None:
    """Return the GPU types in `gpu.prefer` with their weights, highest first."""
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
