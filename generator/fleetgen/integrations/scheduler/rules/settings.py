"""Rules on settings under which the cluster's `scheduler` could not work."""

from collections.abc import Iterator

from fleetgen.core.checks import check
from fleetgen.core.errors import CONFLICTING_KEYS, DUPLICATE_KEY, INVALID_NAME, UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedPodSet, PlacedWorkload
from fleetgen.placement.scheduler import is_packed, would_race_for_devices
from fleetgen.policy.clusters import DEFAULT_SCHEDULER

_OLDEST_MINOR = 26  # the first Kubernetes whose profiles have `percentageOfNodesToScore`
_OTHER_SCHEDULERS = ("koord-scheduler", "volcano")
_CONTROL_PLANE = (DEFAULT_SCHEDULER, "kube-scheduler", "kube-controller-manager")


@check()
def scheduler_settings(cluster: Cluster) -> Iterator[Finding]:
    """Reject a `scheduler` with too old a Kubernetes, a reserved name, or keys with no effect."""
    if not (spec := cluster.spec.scheduler):
        return
    if cluster.spec.minor_version < _OLDEST_MINOR:
        yield UNSUPPORTED_VERSION.at(
            spec.at(),
            f"`scheduler` needs Kubernetes 1.{_OLDEST_MINOR}, and {cluster} is {cluster.spec.kubernetes}",
            "remove it, or raise `kubernetes`",
        )
    if spec.name in _OTHER_SCHEDULERS or (spec.install and spec.name in _CONTROL_PLANE):
        yield INVALID_NAME.at(
            spec.at("name"),
            f'a scheduler named "{spec.name}" would compete for the pods or the lease of another program',
            "choose another name, or remove `name`",
        )
    if spec.install:
        return
    for key in filter(spec.states, ("namespace", "image")):
        message = f"scheduler.{key} has no effect under `install: false`"
        yield CONFLICTING_KEYS.at(spec.at(key), message, "remove one of them")


@check(DUPLICATE_KEY)
def named_like_the_scheduler(workload: PlacedWorkload) -> Iterator[Finding]:
    """Reject a Deployment that has the same name and namespace as the scheduler's Deployment."""
    entry, spec = workload.entry, workload.cluster.spec.scheduler
    identity = (entry.kind, entry.namespace, entry.name)
    if spec and spec.install and identity == ("Deployment", spec.namespace, spec.name):
        message = f"{entry} would replace the Deployment of the scheduler"
        yield Finding(entry.position, message, "rename one of them")


@check(CONFLICTING_KEYS)
def claims_stay_with_one_scheduler(placed: PlacedPodSet) -> Iterator[Finding]:
    """Reject pods that need a DRA claim and name the second scheduler, if allocation could race."""
    pods, cluster = placed.pods, placed.cluster
    if is_packed(pods, cluster) and would_race_for_devices(pods, cluster):
        has_claim = pods.as_run().get("resourceClaims")
        what = "has a resource claim" if has_claim else "needs a resource claim on DRA nodes"
        yield Finding(
            pods.at("spec", "schedulerName"),
            f"{pods.subject} {what}, which the second scheduler may not allocate: "
            "two schedulers can give one device to two claims",
            "remove `schedulerName`",
        )
