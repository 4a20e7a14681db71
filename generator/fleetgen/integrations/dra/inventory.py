"""The devices that NVIDIA's DRA driver publishes for a node."""

from collections import Counter
from collections.abc import Iterator, Mapping

from fleetgen.core.data import Json
from fleetgen.integrations.dra import render, simulated
from fleetgen.inventory.cluster import Advertiser, Cluster, StatedPool
from fleetgen.inventory.pool import DeviceRequests, NodeShape
from fleetgen.inventory.vocabulary import GPU, is_gpu_resource
from fleetgen.kube.objects import LiveNode
from fleetgen.kube.quantity import ONE

_CONSUMERS_PER_CLAIM = 256
_API = "resource.k8s.io/v1"


class Dra(Advertiser):
    name, title, gpu_keys = "dra", "DRA", ("sharedClaim", "mig")
    picks_devices = True

    def dra_resources(self, pool: StatedPool) -> dict[str, int]:
        """Return how many `nvidia.com/gpu` a node can provide through DRA extended resources.

        Only whole GPUs count, because the chart maps only their DeviceClass to that resource.
        """
        spec = pool.cluster.spec
        # The chart names the resource only in the v1 API.
        api = spec.dra.source.child("values", "resourceApiVersion").text or _API
        whole = sum(not device.mig for device in pool.devices)
        is_mapped = spec.has_gate("DRAExtendedResource") and api == _API
        return {GPU: whole * ONE} if is_mapped and whole else {}

    def node_labels(self, cluster: Cluster) -> dict[str, str]:
        return {render.NODE_LABEL: "true"} if cluster.spec.dra.install else {}

    def gpu_capacity(self, needs: DeviceRequests, shape: NodeShape) -> int | None:
        if not (claim := needs.claim):
            return None
        by_model = Counter(device.gpu for device in shape.devices if claim.accepts(device))
        capacity = sum(count // claim.count for count in by_model.values())
        return _CONSUMERS_PER_CLAIM if capacity and claim.shared else capacity

    def simulated_objects(self, nodes: Mapping[str, NodeShape]) -> Iterator[Json]:
        yield from simulated.device_classes(any(shape.dra_resources for shape in nodes.values()))
        for name, shape in nodes.items():
            yield from simulated.resource_slices(shape, name)

    def gpus_on(self, node: LiveNode) -> int | None:
        has_driver = node.labels.get(render.NODE_LABEL) == "true"
        return 0 if has_driver and not any(map(is_gpu_resource, node.allocatable)) else None
