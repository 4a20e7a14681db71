"""How many large GPU pods still fit once small ones are spread over the nodes, or packed."""

from collections.abc import Mapping
from typing import NamedTuple

from fleetgen.inventory.pool import Pool
from fleetgen.placement.budget import supply
from fleetgen.placement.placed import PlacedPodSet

_MOST_TRIED = 10_000  # small pods


class Load(NamedTuple):
    """Pods that take the same GPUs on the same pools, with one set that stands for them all."""

    placed: PlacedPodSet
    resource: str
    gpus: int
    peak: int


class Blockage(NamedTuple):
    small_pods: int
    capacity_if_spread: int
    capacity_if_packed: int


def first_blockage(small: Load, large: Load) -> Blockage | None:
    """The fewest small pods that keep a large one Pending only because they are spread."""
    if set(small.placed.pools).isdisjoint(large.placed.pools):
        return None
    ranks, room = small.placed.ranks, {p: small.placed.capacity_of(p) for p in small.placed.pools}
    spread, packed = dict.fromkeys(room, 0), dict.fromkeys(room, 0)
    for count in range(1, min(small.peak, sum(room.values()), _MOST_TRIED) + 1):
        # Both follow the pods' ranks. Within a rank one takes the emptiest pool, one the fullest.
        free = (pool for pool in room if spread[pool] < room[pool])
        spread[min(free, key=lambda pool: (ranks[pool], spread[pool] / room[pool]))] += 1
        free = (pool for pool in room if packed[pool] < room[pool])
        packed[min(free, key=lambda pool: (ranks[pool], -packed[pool]))] += 1
        if_spread = _room(large, small, {p: _spread(n, p) for p, n in spread.items() if n})
        if_packed = _room(large, small, {p: _packed(n, p, small) for p, n in packed.items() if n})
        if if_spread < min(if_packed, large.peak):
            return Blockage(count, if_spread, if_packed)
    return None


_Nodes = list[tuple[int, int]]  # so many nodes, with so many small pods on each


def _spread(pods: int, pool: Pool) -> _Nodes:
    each, odd = divmod(pods, pool.max_nodes)
    return [(odd, each + 1), (pool.max_nodes - odd, each)]


def _packed(pods: int, pool: Pool, small: Load) -> _Nodes:
    most = small.placed.per_node[pool].pods
    full, rest = divmod(pods, most)
    return [(full, most), (1, rest)]


def _room(large: Load, small: Load, in_use: Mapping[Pool, _Nodes]) -> int:
    total = 0
    for pool in large.placed.pools:
        most = large.placed.per_node[pool].pods
        gpus = int(supply(large.resource, large.placed.fits[pool].shape))
        total += large.placed.capacity_of(pool)
        for nodes, pods in in_use.get(pool, ()):
            total -= nodes * (most - min(most, max(gpus - pods * small.gpus, 0) // large.gpus))
    return total
