"""What becomes of the pods that name a cluster's `scheduler` when it changes."""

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
        return () if _is_its_file(diff) else None  # `cluster_effects` describes them together

    def cluster_effects(self, change: ClusterChange) -> Iterator[Consequence]:
        if change.old.tree and change.new.tree:
            yield from _settings(change.old.tree.cluster, change.new.tree.cluster)
        files = list(filter(_is_its_file, change.files))
        successor = change.new.tree.cluster.spec.scheduler if change.new.tree else None
        yield from _objects(files, successor.name if successor else None)

    def prerequisites(self, old: Tree, new: Tree) -> Iterable[Consequence]:
        return _new_scheduler(old, new) if syncs_in_any_order(old, new) else ()


def _is_its_file(diff: FileDiff) -> bool:
    return diff.within_cluster.startswith(f"{SCHEDULER}/")


def _objects(files: Sequence[FileDiff], successor: str | None) -> Iterator[Consequence]:
    """Let its Deployment stand for all its objects. It follows its config through a checksum."""
    for diff in (each for each in files if each.within_cluster == DEPLOYMENT):
        subject = f'scheduler "{object_name(diff.document)}"'
        if diff.status == "removed":
            removed = (
                each for each in files if each.status == "removed" and not each.is_bookkeeping
            )
            steps = commands.kubectl("delete", (ObjectId.of(each.before) for each in removed))
            is_succeeded = successor == object_name(diff.before)
            when = "as soon as the new one runs" if is_succeeded else "once no pod names it"
            text = f"the old {subject} keeps running; delete it {when}"
            yield Consequence(Kind.DELETION, text, tuple(commands.optional("To delete it:", steps)))
        elif diff.status == "added":
            yield Consequence(Kind.ADDITION, f"{subject} is installed")
        elif diff.touches("spec", "template"):
            text = f"{subject} restarts; running pods stay, and new ones wait for it"
            yield Consequence(Kind.ROLLOUT, text, images=diff.new_images)


def _settings(old: PlacedCluster, new: PlacedCluster) -> Iterator[Consequence]:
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


def _new_scheduler(old: Tree, new: Tree) -> Iterator[Consequence]:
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
