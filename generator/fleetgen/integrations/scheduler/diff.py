"""What a change to a cluster's `scheduler` does to the pods that name that scheduler."""

from collections.abc import Iterable, Iterator, Sequence

from fleetgen.commands.diff import commands
from fleetgen.commands.diff.clusters import ClusterChange
from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.differ import Differ
from fleetgen.commands.diff.files import FileDiff
from fleetgen.commands.diff.from_prerequisites import running_pods, syncs_in_any_order
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.text import some
from fleetgen.integrations.scheduler.render import DEPLOYMENT, profile
from fleetgen.kube.objects import object_name
from fleetgen.placement.placed import PlacedCluster
from fleetgen.placement.scheduler import is_packed
from fleetgen.policy.clusters import DEFAULT_SCHEDULER
from fleetgen.render.parts import SCHEDULER
from fleetgen.render.tree import Tree

_MOST_NAMED = 5


class SchedulerDiffer(Differ):
    def file_effects(self, diff: FileDiff, change: ClusterChange) -> Iterable[Consequence] | None:
        return () if _is_scheduler_file(diff) else None  # `cluster_effects` describes them together

    def cluster_effects(self, change: ClusterChange) -> Iterator[Consequence]:
        if change.old.tree and change.new.tree:
            yield from _setting_effects(change.old.tree.cluster, change.new.tree.cluster)
        files = list(filter(_is_scheduler_file, change.files))
        successor = change.new.tree.cluster.spec.scheduler if change.new.tree else None
        yield from _object_effects(files, successor.name if successor else None)

    def prerequisites(self, old: Tree, new: Tree) -> Iterable[Consequence]:
        return _new_scheduler(old, new) if syncs_in_any_order(old, new) else ()


def _is_scheduler_file(diff: FileDiff) -> bool:
    return diff.within_cluster.startswith(f"{SCHEDULER}/")


def _object_effects(files: Sequence[FileDiff], successor: str | None) -> Iterator[Consequence]:
    """Yield one consequence when the scheduler is added, removed or restarted.

    The Deployment represents all the scheduler's objects. Its pod template has a checksum of the
    config, so a config change shows there too.
    """
    for diff in (file for file in files if file.within_cluster == DEPLOYMENT):
        subject = f'scheduler "{object_name(diff.document)}"'
        if diff.status == "removed":
            removed = (
                file for file in files if file.status == "removed" and not file.is_bookkeeping
            )
            steps = commands.kubectl("delete", (ObjectId.of(file.before) for file in removed))
            is_succeeded = successor == object_name(diff.before)
            when = "as soon as the new one runs" if is_succeeded else "once no pod names it"
            text = f"the old {subject} keeps running; delete it {when}"
            yield Consequence(Kind.DELETION, text, tuple(commands.optional("To delete it:", steps)))
        elif diff.status == "added":
            yield Consequence(Kind.ADDITION, f"{subject} is installed")
        elif diff.touches("spec", "template"):
            text = f"{subject} restarts; running pods stay, and new ones wait for it"
            yield Consequence(Kind.ROLLOUT, text, images=diff.new_images)


def _setting_effects(old: PlacedCluster, new: PlacedCluster) -> Iterator[Consequence]:
    """Yield the manual steps needed when the scheduler's name, namespace or `install` changes."""
    was, now = old.spec.scheduler, new.spec.scheduler
    if was and was.name != DEFAULT_SCHEDULER and not (now and now.name == was.name):
        fate = f'becomes "{now.name}"' if now else "leaves the policy"
        yield Consequence(
            Kind.DELETION,
            f'scheduler "{was.name}" {fate}. Once it is removed, new pods stay Pending if they '
            f"still name it{_example_workloads(old)}. Keep it until all of those are updated or gone",
        )
    elif was and now and was.install and (not now.install or now.namespace != was.namespace):
        yield Consequence(
            Kind.SYNC,
            f'two schedulers will be named "{was.name}" under different leases: delete the '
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


def _example_workloads(cluster: PlacedCluster) -> str:
    """Return a clause that lists a few runners and workloads which use the scheduler, if any do."""
    names = [
        str(workload.entry)
        for workload in cluster.workloads
        if any(is_packed(placed.pods, cluster) for placed in workload.scheduled)
    ]
    return f", such as those of {some(names, _MOST_NAMED)}" if names else ""


def _new_scheduler(old: Tree, new: Tree) -> Iterator[Consequence]:
    """Warn that Argo CD may switch running workloads to a new scheduler before it has started."""
    was, now = old.cluster.spec.scheduler, new.cluster.spec.scheduler
    if not now or not now.install or (was and was.name == now.name):
        return
    users = [
        placed.intent.subject
        for _, placed in running_pods(old, new)
        if is_packed(placed.pods, new.cluster)
    ]
    if users:
        text = (
            f'Argo CD may update {some(list(dict.fromkeys(users)))} before scheduler "{now.name}" runs, '
            "and their new pods then stay Pending. Take two merges: first add the scheduler, with "
            f"`pod: {{spec: {{schedulerName: {was.name if was else 'default-scheduler'}}}}}` on those; "
            "once it is ready, remove that"
        )
        yield Consequence(Kind.SYNC, text)
