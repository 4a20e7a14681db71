"""Where the pods run that no key of the policy places: plain listeners, and controllers."""

from collections.abc import Iterator
from itertools import chain

from fleetgen.integrations import registry
from fleetgen.integrations.arc import scale_sets
from fleetgen.integrations.arc.pods import LISTENER
from fleetgen.integrations.scheduler import render as scheduler
from fleetgen.inventory.pool import Pool
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import Component, Part
from fleetgen.rules.component_rules import needs_of
from fleetgen.scheduling.filters import fit_pool, reachable
from fleetgen.scheduling.requirements import PodRequirements


def hosts_of_unplaced_pods(cluster: PlacedCluster, used: set[Pool]) -> set[Pool]:
    """GPU pools count only for pods that have no other place, as nobody buys cards for those."""
    hosts: set[Pool] = set()
    for needs in _unplaced_pods(cluster):
        pools = reachable({pool: fit_pool(needs, pool) for pool in cluster.pools})
        plain = [pool for pool in pools if not pool.gpu_types]
        hosts.update(plain or (pools if used.isdisjoint(pools) else ()))
    return hosts


def _unplaced_pods(cluster: PlacedCluster) -> Iterator[PodRequirements]:
    sets = scale_sets.scale_sets_in(cluster)
    if any(LISTENER not in each.pod_sets for each in sets):
        yield PodRequirements.of({"nodeSelector": {"kubernetes.io/os": "linux"}})
    parts: list[Part] = [*scheduler.render(cluster)]
    parts += chain.from_iterable(render(cluster) for render in registry().renderers.for_nodes[:3])
    if sets and cluster.spec.arc.controller.install:  # it comes before the sets, which are many
        parts.append(next(p for p in scale_sets.render(cluster) if isinstance(p, Component)))
    for part in parts:
        if isinstance(part, Component) and not part.is_privileged and not part.turned_off_at:
            yield needs_of(part, cluster)
