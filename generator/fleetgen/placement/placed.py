"""What placement arrives at: pod sets with their patches, the workloads that own them, and the cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

from fleetgen.fit.capacity import Capacity, pods_per_node
from fleetgen.fit.filters import Fit, preference, reachable, selected_nodes
from fleetgen.fit.requirements import PodRequirements
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Pool
from fleetgen.placement.patch import PodPatch
from fleetgen.placement.request import Request
from fleetgen.pods.pod_set import PlacementIntent, PodSet
from fleetgen.policy.document import Entry


@dataclass(frozen=True, eq=False)
class PlacedPodSet:
    pods: PodSet  # with the patch applied
    cluster: Cluster
    request: Request | None  # its `gpu`, with the names looked up
    patch: PodPatch
    needs: PodRequirements  # of one pod
    node_needs: PodRequirements  # of one pod, and of those that must share its node
    fits: Mapping[Pool, Fit]  # why each pool does or does not take them

    @property
    def intent(self) -> PlacementIntent:
        return self.pods.intent

    @cached_property
    def pools(self) -> tuple[Pool, ...]:
        """The pools on which these pods can be scheduled."""
        return reachable(self.fits)

    @cached_property
    def ranks(self) -> Mapping[Pool, int]:
        """1 for the pools that the pods prefer most, 2 for the next, and so on."""
        scores = {pool: preference(self.node_needs, self.fits[pool].shape) for pool in self.pools}
        order = sorted(set(scores.values()), reverse=True)
        return {pool: order.index(score) + 1 for pool, score in scores.items()}

    @property
    def is_ranked(self) -> bool:
        return len(set(self.ranks.values())) > 1

    @cached_property
    def per_node(self) -> Mapping[Pool, Capacity]:
        if self.pods.on_every_node:
            return dict.fromkeys(self.pools, Capacity(1, "nodes"))
        return {pool: pods_per_node(self.node_needs, self.fits[pool].shape) for pool in self.pools}

    def nodes(self, pool: Pool) -> int:
        """The nodes of one of its pools that are in the zones which it selects."""
        return selected_nodes(self.node_needs, pool)

    def room(self, pool: Pool) -> int:
        return self.per_node[pool].pods * self.nodes(pool)

    @cached_property
    def capacity(self) -> int:
        """How many of these pods would run if they had the cluster to themselves."""
        shares_a_card = self.needs.claim and self.needs.claim.shared
        if (most := 1 if shares_a_card else self.node_needs.most_nodes) is None:
            return sum(map(self.room, self.pools))
        nodes = [self.per_node[p].pods for p in self.pools for _ in range(min(self.nodes(p), most))]
        return sum(sorted(nodes, reverse=True)[:most])


@dataclass(frozen=True, eq=False)
class PlacedWorkload:
    entry: Entry
    cluster: Cluster
    pod_sets: Mapping[str, PlacedPodSet]

    @property
    def main(self) -> PlacedPodSet:
        """The pods that do the work, and hold the GPUs if there are any."""
        return next(iter(self.pod_sets.values()))

    @property
    def min(self) -> int:
        """The fewest of its pods that the policy asks for, such as idle runners."""
        return max((p.pods.min for p in self.pod_sets.values() if not p.pods.is_helper), default=0)

    @property
    def has_roles(self) -> bool:
        """Whether its pod sets are equals with counts of their own, as in a manifest with several."""
        return bool(self.entry.objects) and len(self.pod_sets) != 1

    def name_of(self, placed: PlacedPodSet) -> str:
        is_first = placed is self.scheduled[0] and not self.has_roles
        return self.entry.name if is_first else f"{self.entry.name}/{placed.pods.name}"

    def role(self, name: str) -> PlacedPodSet | None:
        found = (each for each in self.scheduled if each.pods.name.casefold() == name.casefold())
        return next(found, None)

    @property
    def scheduled(self) -> list[PlacedPodSet]:
        """The pod sets that go through the scheduler. The others join the nodes of these."""
        return [each for each in self.pod_sets.values() if not each.pods.same_node_as]

    def guests_of(self, host: PlacedPodSet) -> list[PlacedPodSet]:
        return [each for each in self.pod_sets.values() if each.pods.same_node_as == host.pods.name]


@dataclass(frozen=True, eq=False)
class PlacedCluster(Cluster):
    workloads: tuple[PlacedWorkload, ...] = ()

    @staticmethod
    def of(cluster: Cluster, workloads: list[PlacedWorkload]) -> "PlacedCluster":
        facts = {each.name: getattr(cluster, each.name) for each in fields(cluster)}
        return PlacedCluster(**facts, workloads=tuple(workloads))

    @cached_property
    def pod_sets(self) -> tuple[PlacedPodSet, ...]:
        return tuple(each for workload in self.workloads for each in workload.pod_sets.values())
