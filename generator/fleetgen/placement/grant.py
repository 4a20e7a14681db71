"""The ways in which an allocator can serve a request, and the pod fields that follow."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fleetgen.core.data import Json
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Claim, Device, GpuType, NodeShape, Pool
from fleetgen.placement.request import Request
from fleetgen.scheduling.filters import FilterFailure
from fleetgen.scheduling.requirements import PodRequirements

CLAIM_NAME = "gpu"  # within the pod
MIXED = FilterFailure(
    "its nodes mix GPU models, and only DRA can pick one within a node",
    "set `allocator: dra` on the pool",
)

Tiers = Sequence[tuple[GpuType, ...]]  # the order in which to try the models inside a node


class Option(NamedTuple):
    """One way in which a pool can serve a request."""

    pool: Pool
    shape: NodeShape
    resource: str  # what the pod asks for; pools that differ in it cannot share a pod spec
    devices: tuple[Device, ...]  # what it may get


class ClaimObject(NamedTuple):
    kind: str
    name: str
    spec: Json


@dataclass(frozen=True)
class Grant:
    """The pod fields that obtain the GPUs."""

    limits: Mapping[str, str] = field(default_factory=dict)
    claim: Claim | None = None
    claim_object: ClaimObject | None = None
    scheduler: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    node_selector: Mapping[str, str] = field(default_factory=dict)


class Ask(NamedTuple):
    resource: str  # one that nodes advertise, or an allocator's words for its devices
    amount: float


class Granter(ABC):
    """What placement asks of an allocator: whether a node can serve a request, and how to ask for it."""

    @abstractmethod
    def options(
        self, request: Request, pool: Pool, shape: NodeShape
    ) -> Sequence[Option | FilterFailure]:
        """List each way in which such a node might serve the request, or why that way does not."""

    @abstractmethod
    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        """Return the pod fields for `option`. Generated objects are named after `name`."""

    def runtime_class(self, cluster: Cluster) -> str | None:
        """Return the runtime class that its pods need."""
        return cluster.spec.gpu_runtime_class

    def ask(self, needs: PodRequirements, pools: Sequence[Pool]) -> Ask | None:
        """Return the GPUs that one pod takes from it, if no plain resource counts them."""
        return None


def all_or_nothing(request: Request, option: Option) -> Option | FilterFailure:
    """The option if every device behind it suits the request, as the pod may get any of them."""
    objections = {device: request.objection(device) for device in option.devices}
    if not any(objections.values()):
        return option
    if option.pool.is_mixed and not all(objections.values()):
        return MIXED
    return next(filter(None, objections.values()))
