"""How much of each node the pods of a simulation took."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fleetgen.inventory.pool import NodeShape
from fleetgen.kube.quantity import ONE
from fleetgen.placement.budget import gpu_ask, supply
from fleetgen.placement.placed import PlacedPodSet

Launched = Sequence[PlacedPodSet]  # a pod, and those that join it on its node


class Fullness(NamedTuple):
    """Of one pool, in shares from 0 to 1."""

    nodes: list[float]  # each by what it has least left of, the fullest first
    resources: dict[str, float]  # over all its nodes


def fullness(shape: NodeShape, nodes: Iterable[Sequence[Launched]]) -> Fullness:
    shares = [_shares(shape, pods) for pods in nodes]
    names = dict.fromkeys(name for each in shares for name in each)
    return Fullness(
        sorted((round(max(each.values(), default=0), 4) for each in shares), reverse=True),
        {name: round(sum(each.get(name, 0) for each in shares) / len(shares), 4) for name in names},
    )


def _shares(shape: NodeShape, pods: Sequence[Launched]) -> Mapping[str, float]:
    shares: dict[str, float] = {}

    def take(name: str, amount: float, exists: float) -> None:
        if amount and exists:
            shares[name] = min(shares.get(name, 0) + amount / exists, 1)

    for placed, count in Counter(each for together in pods for each in together).items():
        if ask := gpu_ask(placed):
            holders = 1 if placed.needs.shares_one_claim else count
            take(ask.resource, ask.amount * holders, supply(ask.resource, shape))
        for name in ("cpu", "memory"):
            take(name, placed.needs.requests.get(name, 0) * count, shape.allocatable[name])
    take("pods", len(pods) * ONE, shape.allocatable["pods"])
    return shares
