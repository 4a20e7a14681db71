"""Measures how much of each node's capacity the pods of a simulation use."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fleetgen.inventory.pool import NodeShape
from fleetgen.kube.quantity import ONE
from fleetgen.placement.budget import gpu_ask, supply
from fleetgen.placement.placed import PlacedPodSet

Launched = Sequence[PlacedPodSet]  # a pod, and the pods colocated with it


class Fullness(NamedTuple):
    """The utilization of one pool, as fractions from 0 to 1."""

    nodes: list[float]  # each node's most used resource, the fullest node first
    resources: dict[str, float]  # each resource, averaged over the pool's nodes


def fullness(shape: NodeShape, nodes: Iterable[Sequence[Launched]]) -> Fullness:
    """Compute a pool's utilization from the pods on each of its nodes."""
    shares = [_shares(shape, pods) for pods in nodes]
    names = dict.fromkeys(name for node in shares for name in node)
    return Fullness(
        sorted((round(max(node.values(), default=0), 4) for node in shares), reverse=True),
        {name: round(sum(node.get(name, 0) for node in shares) / len(shares), 4) for name in names},
    )


def _shares(shape: NodeShape, pods: Sequence[Launched]) -> Mapping[str, float]:
    """Return the fraction of each of one node's resources that its pods request."""
    shares: dict[str, float] = {}

    def take(name: str, amount: float, capacity: float) -> None:
        if amount and capacity:
            shares[name] = min(shares.get(name, 0) + amount / capacity, 1)

    for placed, count in Counter(member for together in pods for member in together).items():
        if ask := gpu_ask(placed):
            holders = 1 if placed.needs.shares_one_claim else count
            take(ask.resource, ask.amount * holders, supply(ask.resource, shape))
        for name in ("cpu", "memory"):
            take(name, placed.needs.requests.get(name, 0) * count, shape.allocatable[name])
    take("pods", len(pods) * ONE, shape.allocatable["pods"])
    return shares
