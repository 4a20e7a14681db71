"""An entry's `gpu` block, with its names looked up and its contradictions refused."""

from collections.abc import Iterator
from dataclasses import dataclass

from fleetgen.core.errors import (
    CONFLICTING_KEYS,
    INVALID_FRACTION,
    INVALID_VALUE,
    MULTIPLE_REPLICAS,
)
from fleetgen.core.findings import Finding, refuse_any
from fleetgen.core.quantity import show_bytes
from fleetgen.fit.filters import Misfit
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.inventory.pool import Device, GpuType
from fleetgen.policy.gpu import Fraction, GpuRequest

# Keys that only some allocators understand.
NEEDS_ALLOCATOR = {
    "shared": ("device-plugin",),
    "mig": ("device-plugin", "dra"),
    "sharedClaim": ("dra",),
    "fraction": ("koordinator",),
}


@dataclass(frozen=True)
class Request:
    spec: GpuRequest
    types: tuple[GpuType, ...]
    prefer: tuple[tuple[GpuType, int], ...] | None  # best first; None asks for the tightest fit

    @staticmethod
    def of(spec: GpuRequest, catalogue: Catalogue) -> "Request":
        refuse_any(_contradictions(spec))
        types = [catalogue.find(name, spec.at("types", i)) for i, name in enumerate(spec.types)]
        return Request(spec, tuple(dict.fromkeys(types)), _weighted(spec, catalogue))

    @property
    def mig(self) -> str | None:
        return self.spec.mig.lower() if self.spec.mig else None

    @property
    def is_selective(self) -> bool:
        return bool(self.types or self.spec.memory)

    def objection(self, device: Device) -> Misfit | None:
        """Why this device will not do."""
        if self.types and device.gpu not in self.types:
            return Misfit(f"{device.gpu.name} is not in gpu.types", "widen gpu.types")
        if device.mig != self.mig:
            has = f"{device.mig} slices" if device.mig else "no MIG slices"
            return Misfit(f"its GPUs have {has}", f"set gpu.mig to {device.mig or 'null'}")
        if device.memory < (self.spec.memory or 0):
            what = device.gpu.name
            if device.memory < device.gpu.memory:
                what = f"a share of {what}"
            return Misfit(
                f"{what} has {show_bytes(device.memory)}, {show_bytes(self.spec.memory or 0)} asked",
                "lower gpu.memory",
            )
        return None


def special_keys(spec: GpuRequest) -> list[str]:
    values = (spec.shared, spec.mig, spec.shared_claim, spec.fraction)
    return [key for key, value in zip(NEEDS_ALLOCATOR, values, strict=True) if value is not None]


def weights_for(ranks: int, scheme: str) -> list[int]:
    """The scheduler scales weights to the best node's, so only their ratio counts."""
    if scheme == "linear":
        return [max(100 - 10 * rank, 1) for rank in range(ranks)]
    return [round(100 ** (1 - rank / max(ranks - 1, 1))) for rank in range(ranks)]


def _weighted(spec: GpuRequest, catalogue: Catalogue) -> tuple[tuple[GpuType, int], ...] | None:
    if spec.prefer is None:
        return None
    by_order = weights_for(len(spec.prefer), spec.weights)
    weights: dict[GpuType, int] = {}
    for index, (name, weight) in enumerate(spec.prefer.items()):
        position = spec.at("prefer", index if weight is None else name)
        if (gpu := catalogue.find(name, position)) in weights:
            raise INVALID_VALUE.refuse(position, f"`prefer` names {gpu.name} twice", "name it once")
        weights[gpu] = weight or by_order[index]
    return tuple(sorted(weights.items(), key=lambda item: -item[1]))


def _contradictions(spec: GpuRequest) -> Iterator[Finding]:
    keys = special_keys(spec)
    allocators = {"device-plugin", "dra", "koordinator"} if not spec.allocator else {spec.allocator}
    if not allocators.intersection(*(NEEDS_ALLOCATOR[key] for key in keys)):
        stated = [*keys, "allocator"] if spec.allocator else keys
        yield CONFLICTING_KEYS.at(
            spec.at(stated[-1]),
            f"no allocator serves {' and '.join(f'gpu.{key}' for key in stated)} together",
            "remove one; `null` removes a key that a profile sets",
        )
    if spec.shared is not None and spec.count > 1:
        yield MULTIPLE_REPLICAS.at(
            spec.at("count"),
            f"{spec.count} replicas may all be the same card, and the kubelet refuses the pod",
            "ask for one replica, or for whole GPUs",
        )
    if spec.fraction:
        yield from _fraction_errors(spec, spec.fraction)


def _fraction_errors(spec: GpuRequest, fraction: Fraction) -> Iterator[Finding]:
    if fraction.memory is None:
        yield INVALID_FRACTION.at(
            fraction.at(), "Koordinator needs a share of memory", "add `memory: 50%` or an amount"
        )
    elif max(fraction.core or 0, fraction.memory.percent) > 100:
        if fraction.core != fraction.memory.percent:
            yield INVALID_FRACTION.at(
                fraction.at(),
                "`core` and `memory` are shares of one card, so at most 100",
                "give `count` and the share of each card",
            )
        elif spec.states("count"):
            yield INVALID_FRACTION.at(
                spec.at("count"),
                f"`fraction: {fraction.core}` already means {(fraction.core or 0) // 100} cards",
                "remove `count`, or give the fraction of each card",
            )
