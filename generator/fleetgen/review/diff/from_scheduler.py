"""What becomes of the pods that name a cluster's `scheduler` when it changes."""

from collections.abc import Iterator

from fleetgen.core.text import some
from fleetgen.outputs.scheduler import profile
from fleetgen.placement.placed import PlacedCluster
from fleetgen.placement.scheduler import is_packed
from fleetgen.policy.clusters import DEFAULT_SCHEDULER
from fleetgen.review.diff.consequence import Consequence, Kind

_MOST_NAMED = 5


def scheduler_effects(old: PlacedCluster, new: PlacedCluster) -> Iterator[Consequence]:
    was, now = old.spec.scheduler, new.spec.scheduler
    if was and was.name != DEFAULT_SCHEDULER and not (now and now.name == was.name):
        fate = f'becomes "{now.name}"' if now else "leaves the policy"
        yield Consequence(
            Kind.DELETION,
            f'scheduler "{was.name}" {fate}. Removing it strands, as Pending, each new pod that '
            f"still names it{_users(old)}. Keep it until all of those are updated or gone",
        )
    elif was and now and was.install and (not now.install or now.namespace != was.namespace):
        yield Consequence(
            Kind.SYNC,
            f'two schedulers will answer to "{was.name}" under different leases: delete the '
            f"Deployment in {was.namespace} as soon as the other runs",
        )
    elif was and now and now.install and not was.install:
        yield Consequence(
            Kind.SYNC,
            f'take the profile "{was.name}" out of your own scheduler as this one starts',
        )
    if now and not now.install:
        is_loaded = was and not was.install and profile(old, was) == profile(new, now)
        if not is_loaded:
            text = (
                f'before the sync, load the profile "{now.name}" from README.md into your scheduler'
            )
            yield Consequence(Kind.SYNC, text)


def _users(cluster: PlacedCluster) -> str:
    names = [
        str(workload.entry)
        for workload in cluster.workloads
        if any(is_packed(each.pods, cluster) for each in workload.scheduled)
    ]
    return f", such as those of {some(names, _MOST_NAMED)}" if names else ""
