"""What the rest of fleetgen asks of a way of handing out GPUs. The defaults suit most."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from fleetgen.core.data import Json
from fleetgen.core.dump import LiveNode
from fleetgen.fit.filters import Misfit
from fleetgen.fit.requirements import PodRequirements
from fleetgen.inventory.cluster import Cluster, StatedPool
from fleetgen.inventory.pool import GpuType, NodeShape, Offer, Pool
from fleetgen.outputs.parts import Part
from fleetgen.placement.budget import Ask
from fleetgen.placement.grant import Grant, Option, Tiers
from fleetgen.placement.placed import PlacedCluster, PlacedPodSet
from fleetgen.placement.request import Request


class Allocator(ABC):
    name: str  # as a policy writes it
    title: str
    gpu_keys: tuple[str, ...]  # the special keys of `gpu` that it serves, its way to share first
    uses_plugin = False
    picks_devices = False  # whether it can choose between the models inside one node
    hides_other_gpus = False  # whether it sets NVIDIA_VISIBLE_DEVICES in every container itself
    resource_prefixes: tuple[str, ...] = ()  # of resources of its own
    unstable_resources: tuple[str, ...] = ()  # whose amount on its nodes `drift` cannot predict

    def __str__(self) -> str:
        return self.name

    def offers(self, pool: StatedPool, plugin_config: Json) -> tuple[Offer, ...]:
        """What each node advertises as countable GPUs."""
        return ()

    def totals(self, cards: Sequence[GpuType]) -> dict[str, int]:
        """What else a node with these cards advertises."""
        return {}

    def dra_resources(self, pool: StatedPool) -> dict[str, int]:
        """Return the extended resources that the scheduler serves from a node's DRA devices."""
        return {}

    def node_labels(self, cluster: Cluster) -> dict[str, str]:
        """The labels that its nodes must be given."""
        return {}

    def room(self, needs: PodRequirements, shape: NodeShape) -> int | None:
        """The pods that a node's cards can hold. None if the node's totals say all there is."""
        return 0 if needs.claim else None

    @abstractmethod
    def options(self, request: Request, pool: Pool, shape: NodeShape) -> Sequence[Option | Misfit]:
        """Each way in which such a node might serve the request, or why that way does not."""

    @abstractmethod
    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        """The pod fields for `option`. Generated objects are named after `name`."""

    def runtime_class(self, cluster: Cluster) -> str | None:
        """The one that its pods need."""
        return cluster.spec.gpu_runtime_class

    def ask(self, placed: PlacedPodSet) -> Ask | None:
        """The cards that one pod takes from it, if no plain resource counts them."""
        return None

    @abstractmethod
    def render(self, cluster: PlacedCluster) -> Iterable[Part]:
        """Its components, and the objects that its grants refer to."""

    def privileged_namespace(self, cluster: Cluster) -> str | None:
        return None

    def simulated_objects(self, nodes: Mapping[str, NodeShape]) -> Iterable[Json]:
        """What its driver would publish for these nodes."""
        return ()

    def cards_on(self, node: LiveNode) -> int | None:
        """For `import`: None if it does not serve this node, and 0 if it does not say how many."""
        return None
