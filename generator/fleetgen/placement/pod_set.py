"""A set of alike pods, such as a scale set's runners, its job pods, or a Deployment's replicas."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from fleetgen.core.data import Json, KeyPath
from fleetgen.core.source import Node, Position
from fleetgen.policy.entries import Borrow, NodeChoice
from fleetgen.policy.gpu import GpuRequest
from fleetgen.policy.pools import Described


@dataclass(frozen=True)
class PlacementIntent:
    """What the policy asks of placement. Several pod sets may share one."""

    subject: str  # for messages
    name: str  # for generated objects
    source: Node
    gpu: GpuRequest | None = None
    borrow: Borrow | None = None
    pools: tuple[str, ...] = ()
    prefer_pools: tuple[str, ...] = ()
    tolerate: tuple[str, ...] = ()
    arch: str | None = None
    section: str | None = None  # the entry's key that holds these keys, if it does not itself
    # The pod set whose GPU work these pods only wait for. They follow it if no other node takes them.
    waits_for: str | None = None

    @staticmethod
    def of(
        subject: str,
        name: str,
        keys: NodeChoice,
        gpu: GpuRequest | None = None,
        borrow: Borrow | None = None,
    ) -> "PlacementIntent":
        choice = (keys.pools, keys.prefer_pools, keys.tolerate, keys.arch)
        return PlacementIntent(subject, name, keys.source, gpu, borrow, *choice)

    def turn_of(self, pool: str) -> int:
        """The index of the first match in `preferPools`. Pools that it leaves out come last."""
        matches = (i for i, pattern in enumerate(self.prefer_pools) if fnmatchcase(pool, pattern))
        return next(matches, len(self.prefer_pools))

    def lists(self, pool: str) -> bool:
        """Whether a name or glob in `pools` matches."""
        return any(fnmatchcase(pool, pattern) for pattern in self.pools)


class Surge(NamedTuple):
    """The pods that an update must start before it stops any."""

    pods: int
    position: Position
    cure: str  # the fields of the object that would stop old pods first


class Parent(NamedTuple):
    """The Kubernetes object that makes the pods, such as a Deployment."""

    kind: str
    source: Node
    queued: Node  # the part whose labels Kueue reads
    restart_policies: tuple[str, ...]  # those that its pods may have, if that is limited
    is_adopted: bool  # a user's own manifest, and not one that fleetgen generates

    def how_to_set(self, fields: str) -> str:
        return f"give the {self.kind} `{fields}`" if self.is_adopted else f"set `object: {fields}`"


@dataclass(frozen=True, eq=False)
class PodSet:
    """Placement only appends to `template`, so a path into it is also a path into `source`."""

    name: str  # unique within its workload
    subject: str  # for messages
    owner: Described  # the part of the policy that it comes from
    namespace: str
    template: Json
    source: Node
    main_container: str  # the one that gets the GPUs
    intent: PlacementIntent
    min: int  # pods that always run
    max: int | None  # None if there is no limit
    count_keys: tuple[str, str] | None = None  # the policy's keys for those two, if it has any
    counted_in: Node | None = None  # the map that has those keys, if not the owner
    parent: Parent | None = None
    surge: Surge | None = None
    same_node_as: str | None = None  # each pod skips the scheduler, and joins one of that set
    must_fit: bool = True  # False if it is switched off, or may run on nodes beyond the pools
    supplied_images: tuple[str, ...] = ()  # containers whose image a controller fills in
    supplied_volumes: tuple[str, ...] = ()
    supplied_spec: Json = field(default_factory=dict)  # what else a controller adds to each pod
    supplied_labels: Json = field(default_factory=dict)
    on_every_node: bool = False  # one pod on each node that it fits; placement counts them
    keeps_its_scheduler: bool = False  # it cannot name another, or would gain nothing by it
    has_own_shm: bool = False  # a controller mounts a large /dev/shm
    has_privileged_helper: bool = False  # a controller makes one of its containers privileged
    metadata_keys: tuple[str, ...] = ("labels", "annotations")  # those that reach the pods

    @property
    def is_helper(self) -> bool:
        """Whether there is a fixed number of them, however far the workload scales."""
        return self.count_keys is None

    @cached_property
    def spec(self) -> Json:
        spec: Json = self.template["spec"]
        return spec

    @cached_property
    def main(self) -> Json:
        return next((c for c in self.spec["containers"] if c["name"] == self.main_container), {})

    @property
    def is_adopted(self) -> bool:
        return bool(self.parent and self.parent.is_adopted)

    def as_run(self, spec: Json | None = None) -> Json:
        """Its spec, or a placed one, with what the controller adds."""
        whole = self.supplied_spec | (spec := spec or self.spec)
        for key, items in self.supplied_spec.items():
            if isinstance(items, list) and key in spec:
                taken = {each["name"] for each in spec[key]}
                whole[key] = [*spec[key], *(each for each in items if each["name"] not in taken)]
        return whole

    def at(self, *path: str | int) -> Position:
        return self.source.at(*path)

    def at_main(self, *path: str | int) -> Position:
        names = [container["name"] for container in self.spec["containers"]]
        index = names.index(self.main_container) if self.main_container in names else 0
        return self.at("spec", "containers", index, *path)

    @cached_property
    def containers(self) -> tuple[tuple[KeyPath, Json], ...]:
        """Init containers too, each with its path in the template."""
        return tuple(
            (("spec", kind, index), container)
            for kind in ("initContainers", "containers")
            for index, container in enumerate(self.spec.get(kind, ()))
        )


def env_value(container: Json, name: str) -> tuple[int, Json] | None:
    """The index and entry of a variable. If it is given twice, the last one wins."""
    env = container.get("env", ())
    for index in reversed(range(len(env))):
        if env[index]["name"] == name:
            return index, env[index]
    return None
