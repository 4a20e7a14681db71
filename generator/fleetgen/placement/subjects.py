"""Lists the subjects that findings can name: clusters, pools, runners, workloads and objects."""

from collections.abc import Iterable, Iterator

from fleetgen.core.subjects import Subject
from fleetgen.inventory.cluster import Cluster
from fleetgen.kube.objects import object_name
from fleetgen.policy.document import Entry


def subjects_of(clusters: Iterable[Cluster], entries: Iterable[Entry]) -> Iterator[Subject]:
    for cluster in clusters:
        yield Subject("cluster", cluster.name)
        yield from (Subject("pool", pool.name) for pool in cluster.pools)
    for entry in entries:
        yield Subject(entry.noun, entry.name)
        for document in entry.objects:
            yield Subject(document.child("kind").text or "", object_name(document))
