"""GPUs held and asked for, against those that exist."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from fleetgen.inventory.pool import NodeShape, Pool
from fleetgen.kube.quantity import ONE
from fleetgen.placement.grant import Ask
from fleetgen.placement.placed import PlacedPodSet
from fleetgen.placement.pod_set import PodSet


class BudgetLine(NamedTuple):
    """One resource on some pools, and every pod set that has nowhere else to get it."""

    resource: str
    pools: tuple[Pool, ...]
    exists: float
    users: tuple[tuple[PlacedPodSet, float], ...]  # each with what one of its pods takes

    def held(self, counts: Callable[[PodSet], bool] = bool) -> float:
        """How much the pods that always run hold, of those sets that `counts` accepts."""
        return sum(
            _taken(user, user.pods.min, each) for user, each in self.users if counts(user.pods)
        )

    @property
    def peak(self) -> float | None:
        """How much is asked at full scale, or None if some pod set has no limit."""
        if any(user.pods.max is None for user, _ in self.users):
            return None
        return sum(_taken(user, user.pods.max or 0, each) for user, each in self.users)


@lru_cache(maxsize=4096)  # several rules and the README each ask
def gpu_ask(placed: PlacedPodSet) -> Ask | None:
    """The GPUs that one pod takes."""
    for granter in placed.cluster.hooks.granters.values():
        if ask := granter.ask(placed.needs, placed.pools):
            return ask
    needs = placed.needs
    names = filter(placed.cluster.is_gpu_resource, needs.requests)
    return next((Ask(name, needs.requests[name] / ONE) for name in names), None)


def supply(resource: str, shape: NodeShape) -> float:
    return (
        shape.allocatable[resource] / ONE if resource in shape.allocatable else len(shape.devices)
    )


def total_supply(resource: str, pools: Iterable[Pool]) -> float:
    return sum(supply(resource, pool.largest) * pool.max_nodes for pool in pools)


def gpu_budget(pod_sets: Iterable[PlacedPodSet]) -> list[BudgetLine]:
    groups: dict[tuple[str, tuple[Pool, ...]], list[tuple[PlacedPodSet, float]]] = defaultdict(list)
    for placed in pod_sets:
        if placed.pools and (ask := gpu_ask(placed)):
            groups[ask.resource, placed.pools].append((placed, ask.amount))
    return [
        BudgetLine(
            resource,
            pools,
            exists=total_supply(resource, pools),
            users=tuple(
                user
                for (other_resource, other_pools), users in groups.items()
                if other_resource == resource and set(other_pools) <= set(pools)
                for user in users
            ),
        )
        for resource, pools in groups
    ]


def _taken(placed: PlacedPodSet, pods: int, each: float) -> float:
    return (min(pods, 1) if placed.needs.shares_one_claim else pods) * each
