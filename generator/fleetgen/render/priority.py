"""The PriorityClass of preemptible borrowers: CPU pods on GPU nodes that GPU pods may evict."""

from collections.abc import Iterator

from fleetgen.placement.patch import BORROWER_PRIORITY, BORROWER_PRIORITY_CLASS
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import Manifest, manifest, metadata


def render(cluster: PlacedCluster) -> Iterator[Manifest]:
    if any(placed.patch.preemptible for placed in cluster.pod_sets):
        yield manifest(
            "priority-class",
            f"priorityclass-{BORROWER_PRIORITY_CLASS}",
            cluster.spec.source,
            metadata=metadata(cluster, BORROWER_PRIORITY_CLASS),
            priority=BORROWER_PRIORITY,
        )
