"""Lists what the messages about a cluster and its entries can name."""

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
        for each in entry.objects:
            yield Subject(each.child("kind").text or "", object_name(each))
