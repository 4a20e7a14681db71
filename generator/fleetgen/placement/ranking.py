"""The order in which a GPU pod should try the pools that fit it."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetgen.inventory.pool import Device, Pool
from fleetgen.kube.quantity import show_bytes
from fleetgen.placement.grant import Option, Tiers
from fleetgen.placement.request import Request, weights_for

_SAME_SIZE = 1.02


class Rank(NamedTuple):
    weight: int
    devices: frozenset[Device]
    why: str


def rank(request: Request, options: Sequence[Option], distinct: bool) -> list[Rank]:
    """Group the devices into weighted ranks, best first: by `gpu.prefer`, or else smallest first.

    A preferred GPU type that no pool has is left out.
    """
    devices = list(dict.fromkeys(device for option in options for device in option.devices))
    if request.prefer is not None:
        ranks = [
            Rank(
                weight, frozenset(d for d in devices if d.gpu == gpu), f"gpu.prefer has {gpu.name}"
            )
            for gpu, weight in request.prefer
        ]
        return [rank for rank in ranks if rank.devices]
    sizes: list[list[Device]] = []
    for device in sorted(devices, key=lambda device: device.memory):
        if not sizes or device.memory > sizes[-1][0].memory * _SAME_SIZE:
            sizes.append([])
        sizes[-1].append(device)
    weights = weights_for(len(sizes), request.spec.weights, distinct=distinct)
    return [
        Rank(weight, frozenset(size), f"smallest GPU first: {show_bytes(size[0].memory)}")
        for weight, size in zip(weights, sizes, strict=True)
        if len(sizes) > 1
    ]


def pools_by_rank(ranks: Sequence[Rank], options: Sequence[Option]) -> list[list[Pool]]:
    """Return the pools in each rank. A pool gets the best rank of any of its devices."""
    unranked = list(options)
    result = []
    for device_rank in ranks:
        result.append([o.pool for o in unranked if device_rank.devices.intersection(o.devices)])
        unranked = [o for o in unranked if o.pool not in result[-1]]
    return result


def splits_a_node(ranks: Sequence[Rank], options: Sequence[Option]) -> Pool | None:
    """Return a pool whose nodes mix GPU models of different ranks, if there is one."""
    for option in options:
        devices = set(option.devices)
        if option.pool.is_mixed and any(
            _covers_some_but_not_all(device_rank, devices) for device_rank in ranks
        ):
            return option.pool
    return None


def _covers_some_but_not_all(rank: Rank, devices: set[Device]) -> bool:
    return not rank.devices.isdisjoint(devices) and not rank.devices >= devices


def tiers(request: Request, ranks: Sequence[Rank], options: Sequence[Option]) -> Tiers:
    """Return the GPU types in the order that a DRA claim should try them, if the order matters."""
    if request.prefer is None and not splits_a_node(ranks, options):
        return ()
    return [tuple(sorted({d.gpu for d in r.devices}, key=lambda gpu: gpu.name)) for r in ranks]
