"""Decides which pods use the bin-packing scheduler that a cluster's `scheduler` key describes."""

from fleetgen.core.data import Json
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.pod_set import PodSet
from fleetgen.policy.clusters import DEFAULT_SCHEDULER
from fleetgen.scheduling.admission import as_admitted
from fleetgen.scheduling.filters import fit_pool, reachable
from fleetgen.scheduling.requirements import pod_requests

# Fields of an object for which its operator gives the pods to a gang scheduler.
_GANG_FIELDS = (
    ("metadata", "labels", "ray.io/scheduler-name"),
    ("metadata", "labels", "ray.io/gang-scheduling-enabled"),
    ("metadata", "labels", "volcano.sh/queue-name"),
    ("spec", "runPolicy", "schedulingPolicy"),
)


def scheduler_of(pods: PodSet) -> str:
    return pods.as_run().get("schedulerName") or DEFAULT_SCHEDULER


def is_packed(pods: PodSet, cluster: Cluster) -> bool:
    """Return whether the pods name the cluster's `scheduler`. Call this on the final template."""
    scheduler = cluster.spec.scheduler
    return scheduler is not None and scheduler_of(pods) == scheduler.name


def is_for_another_scheduler(pods: PodSet, cluster: Cluster) -> bool:
    """Return whether the pods go to a scheduler whose rules fleetgen does not know."""
    is_named = scheduler_of(pods) != DEFAULT_SCHEDULER and not is_packed(pods, cluster)
    return is_named or _is_in_a_gang(pods) or _asks_another_allocator(pods, cluster)


def would_race_for_devices(pods: PodSet, cluster: Cluster) -> bool:
    """Return whether the pods would need a DRA claim from a second scheduler process.

    Two scheduler processes can give one device to two claims. Two profiles in one process cannot.
    """
    scheduler = cluster.spec.scheduler
    if scheduler and not scheduler.install:
        return False
    spec = pods.as_run()
    if spec.get("resourceClaims"):
        return True
    return cluster.has_dra_resources and _reaches_dra_resources(spec, cluster)


def _reaches_dra_resources(spec: Json, cluster: Cluster) -> bool:
    """Return whether the pod can land on a pool that serves its resource requests through DRA."""
    needs = as_admitted(spec, None, cluster.provider)
    fits = {pool: fit_pool(needs, pool) for pool in cluster.pools}
    return any(needs.served_by_dra(fits[pool].shape) for pool in reachable(fits))


def is_for_second_process(pods: PodSet, cluster: Cluster) -> bool:
    """Return whether these pods would use the second scheduler, which fleetgen installs.

    Assume that the pods stay off DRA nodes.
    """
    scheduler, spec = cluster.spec.scheduler, pods.as_run()
    if not scheduler or not scheduler.install or spec.get("resourceClaims"):
        return False
    is_free = "schedulerName" not in spec and _may_change_scheduler(pods, cluster)
    return is_free or is_packed(pods, cluster)


def may_be_packed(pods: PodSet, cluster: Cluster) -> bool:
    """Return whether the pods could use the cluster's `scheduler`.

    A `schedulerName` of their own rules this out only if it names a third-party scheduler.
    """
    return _may_change_scheduler(pods, cluster) and not would_race_for_devices(pods, cluster)


def _may_change_scheduler(pods: PodSet, cluster: Cluster) -> bool:
    has_no_choice = pods.same_node_as or pods.on_every_node or pods.spec.get("nodeName")
    return not (
        has_no_choice
        or pods.keeps_its_scheduler
        or pods.spec.get("schedulingGroup")  # our scheduler lacks the gang scheduling feature gates
        or is_for_another_scheduler(pods, cluster)
    )


def name_to_add(pods: PodSet, cluster: Cluster) -> str | None:
    """Return the `schedulerName` that placement should add to these pods, if any."""
    scheduler = cluster.spec.scheduler
    if not scheduler or "schedulerName" in pods.as_run() or is_packed(pods, cluster):
        return None
    return scheduler.name if may_be_packed(pods, cluster) else None


def way_to_pack(pods: PodSet, cluster: Cluster) -> str | None:
    """Return advice on how to send the pods to the cluster's `scheduler`, if that is possible."""
    if not may_be_packed(pods, cluster) or is_packed(pods, cluster):
        return None
    if scheduler := cluster.spec.scheduler:
        return f"set `schedulerName: {scheduler.name}` on {pods.subject}"
    fix = f"set `scheduler: {{}}` on {cluster}"
    if "schedulerName" in pods.spec:
        return f"{fix} and remove the `schedulerName` of {pods.subject}"
    return fix


def _is_in_a_gang(pods: PodSet) -> bool:
    parent = pods.parent
    return bool(parent and any(parent.source.child(*path).value for path in _GANG_FIELDS))


def _asks_another_allocator(pods: PodSet, cluster: Cluster) -> bool:
    return any(name.startswith(cluster.resource_prefixes) for name in pod_requests(pods.spec))
