"""What a sync does with the Helm releases that a change adds, edits and removes."""

from collections.abc import Iterator, Mapping

from fleetgen.commands.diff import commands
from fleetgen.commands.diff.clusters import ClusterChange, Installed
from fleetgen.commands.diff.consequence import Consequence, Kind, count_change
from fleetgen.commands.diff.files import RUNNER_VALUES, FileDiff, scale_set_name, within_cluster
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.integrations.arc.diff import fate_of_jobs
from fleetgen.integrations.nvidia.output import PLUGIN_RELEASES, is_plugin
from fleetgen.render.gitops.argocd import FINALIZER
from fleetgen.render.parts import CONTROLLERS, Release
from fleetgen.render.tree import Tree

# Values that ARC hashes to decide whether a set's runners are current.
_RUNNER_VALUES = (
    "template",
    "containerMode",
    "runnerGroup",
    "runnerScaleSetName",
    "githubConfigSecret",
    "proxy",
    "githubServerTLS",
)
_KILLED = (
    "Its running jobs are killed, as an earlier fleetgen rendered its Application: "
    "first merge only a fresh render"
)
_NOT_THE_PLUGINS = "nfd node-feature-discovery gfd dcgm dcgmExporter migManager operator".split()
_CAUSED_BY_IMAGES = (Kind.ROLLOUT, Kind.RECREATION, Kind.PLUGIN_RESTART)


def release_consequences(change: ClusterChange, fleet: Mapping[str, Tree]) -> Iterator[Consequence]:
    """`fleet` has all clusters after the change."""
    values = [each for each in change.files if each.within_cluster.startswith("values/")]
    # Scale sets first, as their finalizers need the controller.
    for diff in sorted(values, key=lambda each: not each.within_cluster.startswith(RUNNER_VALUES)):
        path = diff.within_cluster
        is_runner = path.startswith(RUNNER_VALUES)
        for each in _scale_set(diff, change, fleet) if is_runner else _controller(diff, change):
            images = diff.new_images if each.kind in _CAUSED_BY_IMAGES else ()
            yield each._replace(images=images, releases=(path,))
    for path, new in change.new.releases.items():
        effects = (*_move(new, change), *_chart(change.old.releases.get(path), new))
        yield from (each._replace(releases=(path,)) for each in effects)


def _scale_set(
    diff: FileDiff, change: ClusterChange, fleet: Mapping[str, Tree]
) -> Iterator[Consequence]:
    subject = f'runner set "{scale_set_name(diff.path, diff.document)}"'
    if diff.status == "removed":
        yield _scale_set_removal(diff, subject, change, fleet)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, subject)
    elif _is_renamed(diff) and _kills_jobs(diff, change):
        yield Consequence(Kind.RECREATION, f"{subject} replaces a set of another name. {_KILLED}")
    elif diff.touches("scaleSetLabels"):
        yield Consequence(
            Kind.RECREATION, f"{subject}: GitHub takes labels only when a set is created"
        )
    elif diff.touches("githubConfigUrl"):
        yield Consequence(Kind.RECREATION, f"{subject}: it is registered under another GitHub URL")
    elif any(map(diff.touches, _RUNNER_VALUES)):
        yield Consequence(Kind.ROLLOUT, f"{subject} replaces its idle runners and its listener")
    elif diff.changes:
        yield Consequence(Kind.ROLLOUT, f"{subject} restarts its listener; its runners stay")
    for each in diff.changes:
        if each.field in ("minRunners", "maxRunners"):
            before, after = ("unset" if n is None else n for n in (each.before, each.after))
            text = f"{subject}: {each.field} goes from {before} to {after}"
            yield count_change(text, each.field, each.before, each.after)


def _scale_set_removal(
    diff: FileDiff, subject: str, change: ClusterChange, fleet: Mapping[str, Tree]
) -> Consequence:
    jobs = fate_of_jobs(scale_set_name(diff.path, diff.before), diff.before, fleet)
    if not change.stays_synced:
        text = f"{subject} is no longer rendered; no sync prunes it, so remove it by hand; {jobs}"
        return Consequence(Kind.DELETION, text, _helm_uninstall(_old_release(diff, change), change))
    killed = f". {_KILLED}" if _kills_jobs(diff, change) else ""
    return Consequence(Kind.DELETION, f"{subject} is deleted; {jobs}{killed}")


def _old_release(diff: FileDiff, change: ClusterChange) -> Installed | None:
    return change.old.installed.get(within_cluster(diff.old_path or ""))


def _is_renamed(diff: FileDiff) -> bool:
    return scale_set_name(diff.old_path or "", diff.before) != scale_set_name(diff.path, diff.after)


def _kills_jobs(diff: FileDiff, change: ClusterChange) -> bool:
    """Tell whether the set's committed Application still deletes in the foreground."""
    release = change.stays_synced and _old_release(diff, change)
    documents = change.old.documents(release.installer) if release else ()
    lists = (each.child("metadata", "finalizers") for each in documents)
    return any(item.text == FINALIZER for each in lists for item in each.items)


def _controller(diff: FileDiff, change: ClusterChange) -> Iterator[Consequence]:
    name = diff.path.rpartition("/")[2].removesuffix(".yaml")
    if diff.status == "removed":
        yield _controller_removal(name, diff, change)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, f"{name} is installed")
    elif name in PLUGIN_RELEASES and any(c.path[0] not in _NOT_THE_PLUGINS for c in diff.changes):
        text = "the plugin restarts on every GPU node; new GPU pods wait for it"
        yield Consequence(Kind.PLUGIN_RESTART, text)
    elif diff.changes:
        yield Consequence(Kind.ROLLOUT, f"{name} is upgraded with new values")
    if diff.touches("migManager"):
        text = "MIG layouts change; partitioning a node anew stops its GPU pods"
        yield Consequence(Kind.PLUGIN_RESTART, text)
    if name in PLUGIN_RELEASES and change.stays_synced and change.new.is_under_argo_cd:
        yield from _superseded_configs(diff, change)


def _superseded_configs(diff: FileDiff, change: ClusterChange) -> Iterator[Consequence]:
    """Name the GPU Operator's old ConfigMaps, which Argo CD does not prune from a controller."""
    if not diff.old_path or not (release := change.new.releases.get(diff.within_cluster)):
        return
    for key in ("devicePlugin", "migManager"):
        was, now = (side.child(key, "config") for side in (diff.before, diff.after))
        name = was.child("name").text
        if name and name != now.child("name").text and was.child("create").plain() is True:
            stale = ObjectId("", "ConfigMap", release.namespace, name)
            text = (
                f"after the sync, delete the old {stale}; its Application is OutOfSync until then"
            )
            yield Consequence(Kind.SYNC, text, tuple(commands.kubectl("delete", [stale])))


def _installers(release: Installed, change: ClusterChange) -> list[ObjectId]:
    """Return a release's Application, or its HelmRelease with what only that one uses."""
    documents = change.old.documents(release.installer)
    references = (("chartRef",), ("chart", "spec", "sourceRef"))
    used = {each.child("spec", *path, "name").text for each in documents for path in references}
    charts = (path for path in change.old.files if path.startswith("gitops/controllers/chart-"))
    leaving = change.old.objects(path for path in charts if path not in change.new.files)
    return [*map(ObjectId.of, documents), *(each for each in leaving if each.name in used)]


def _helm_uninstall(release: Installed | None, change: ClusterChange) -> tuple[str, ...]:
    if release is None or change.old.is_under_argo_cd:  # Argo CD keeps no Helm release
        return ()
    return (commands.command("helm", "uninstall", release.name, namespace=release.namespace),)


def _controller_removal(name: str, diff: FileDiff, change: ClusterChange) -> Consequence:
    text, release = f"{name} is no longer rendered, and keeps running", _old_release(diff, change)
    installers = _installers(release, change) if release and change.stays_synced else []
    if not installers:
        text += "; uninstall it by hand once nothing needs it"
        by_hand = commands.optional("To uninstall it:", _helm_uninstall(release, change))
        return Consequence(Kind.DELETION, text, tuple(by_hand))
    text += (
        f". {installers[0]} stays too, and would undo an uninstall by hand. After the sync, choose"
    )
    steps = (
        "# To keep it running, and manage it yourself:",
        *commands.abandon(installers),
        *commands.optional(
            "Or, to uninstall it once nothing needs it:", commands.uninstall(installers)
        ),
    )
    return Consequence(Kind.DELETION, text, steps)


def _move(new: Release, change: ClusterChange) -> Iterator[Consequence]:
    old = change.old.installed.get(new.file.path) if new.stage is CONTROLLERS else None
    if old and (old.namespace, old.name) != (new.namespace, new.name):
        text = (
            f'release "{old.name}" becomes {new.namespace}/{new.name}. Uninstall the old one first, '
            "or both will run; all that needs it is down meanwhile"
        )
        yield Consequence(Kind.RECREATION, text, _replacement_steps(old, change))


def _chart(old: Release | None, new: Release) -> Iterator[Consequence]:
    if old and old.chart.repository != new.chart.repository:
        text = f'release "{new.name}" takes its chart from {new.chart.repository}'
        yield Consequence(Kind.SYNC, f"{text}, which must have version {new.chart.version}")
    if old and old.chart.version != new.chart.version:
        text = f'release "{new.name}" goes from chart {old.chart.version} to {new.chart.version}'
        yield Consequence(Kind.PLUGIN_RESTART if is_plugin(new) else Kind.ROLLOUT, text)


def _replacement_steps(old: Installed, change: ClusterChange) -> tuple[str, ...]:
    if not change.stays_synced:
        return _helm_uninstall(old, change)
    # Whatever applies the release's own object would bring it back.
    parent = "gitops/root.yaml" if change.old.is_under_argo_cd else "gitops/controllers.yaml"
    parents = change.old.objects([parent])
    return (
        "# Just before the merge:",
        *commands.pause(parents),
        *commands.uninstall(_installers(old, change)),
        "# Once the tool has fetched the merge:",
        *commands.resume(parents),
    )
