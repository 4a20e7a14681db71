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
    devices: tuple[Device, ...]  # the devices that the pod may get


class ClaimObject(NamedTuple):
    """A ResourceClaim or ResourceClaimTemplate to render for a pod."""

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
    """The GPU resource and amount that one pod requests."""

    resource: str  # an advertised resource, or an allocator's name for its devices
    amount: float


class Granter(ABC):
    """An allocator's part in placement: which nodes can serve a request, and how a pod asks."""

    @abstractmethod
    def options(
        self, request: Request, pool: Pool, shape: NodeShape
    ) -> Sequence[Option | FilterFailure]:
        """List each way in which a node shape might serve the request, or why that way fails."""

    @abstractmethod
    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        """Return the pod fields that obtain GPUs from the pool and resource chosen in `option`.

        `tiers` is the order in which to try a node's GPU models. A generated ResourceClaim or
        ResourceClaimTemplate is named after `name`.
        """

    def runtime_class(self, cluster: Cluster) -> str | None:
        """Return the runtime class that this allocator's GPU pods need."""
        return cluster.spec.gpu_runtime_class

    def ask(self, needs: PodRequirements, pools: Sequence[Pool]) -> Ask | None:
        """Return the GPUs that one pod takes from this allocator, if no plain resource counts them."""
        return None


def all_or_nothing(request: Request, option: Option) -> Option | FilterFailure:
    """Return `option` if every GPU that it offers suits the request, or else the reason why not.

    Every GPU must suit, because the pod may be given any of them.
    """
    objections = {device: request.objection(device) for device in option.devices}
    if not any(objections.values()):
        return option
    if option.pool.is_mixed and not all(objections.values()):
        return MIXED
    return next(filter(None, objections.values()))
