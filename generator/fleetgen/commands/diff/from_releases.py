"""What a sync does with the Helm releases that a change adds, edits and removes."""

from collections.abc import Iterator, Sequence

from fleetgen.commands.diff import commands
from fleetgen.commands.diff.clusters import ClusterChange, Installed
from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.differ import Differ, own_effects
from fleetgen.commands.diff.files import FileDiff, within_cluster
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.render.parts import CONTROLLERS, RUNNERS, Release

_RUNNERS_FOLDER = f"values/{RUNNERS.name}/"
_CAUSED_BY_IMAGES = (Kind.ROLLOUT, Kind.RECREATION, Kind.PLUGIN_RESTART)


def release_consequences(change: ClusterChange, differs: Sequence[Differ]) -> Iterator[Consequence]:
    values = [file for file in change.files if file.within_cluster.startswith("values/")]
    # Runners first, as their finalizers need the controller.
    for diff in sorted(
        values, key=lambda file: not file.within_cluster.startswith(_RUNNERS_FOLDER)
    ):
        own = own_effects(differs, diff, change)
        for effect in controller_effects(diff, change) if own is None else own:
            images = diff.new_images if effect.kind in _CAUSED_BY_IMAGES else ()
            yield effect._replace(images=images, releases=(diff.within_cluster,))
    for path, new in change.new.releases.items():
        effects = (*_move(new, change), *_chart(change.old.releases.get(path), new, differs))
        yield from (effect._replace(releases=(path,)) for effect in effects)


def old_release(diff: FileDiff, change: ClusterChange) -> Installed | None:
    """Return the Helm release that the values file belonged to at the base commit."""
    return change.old.installed.get(within_cluster(diff.old_path or ""))


def controller_effects(diff: FileDiff, change: ClusterChange) -> Iterator[Consequence]:
    """Yield the generic consequence of adding, editing or removing a controller's values file."""
    name = diff.path.rpartition("/")[2].removesuffix(".yaml")
    if diff.status == "removed":
        yield _controller_removal(name, diff, change)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, f"{name} is installed")
    elif diff.changes:
        yield Consequence(Kind.ROLLOUT, f"{name} is upgraded with new values")


def _installers(release: Installed, change: ClusterChange) -> list[ObjectId]:
    """Return a release's Application, or its HelmRelease and the Flux objects that only it uses."""
    documents = change.old.documents(release.installer)
    references = (("chartRef",), ("chart", "spec", "sourceRef"))
    used = {
        document.child("spec", *path, "name").text for document in documents for path in references
    }
    charts = (path for path in change.old.files if path.startswith("gitops/controllers/chart-"))
    leaving = change.old.objects(path for path in charts if path not in change.new.files)
    return [*map(ObjectId.of, documents), *(source for source in leaving if source.name in used)]


def helm_uninstall(release: Installed | None, change: ClusterChange) -> tuple[str, ...]:
    """Return the `helm uninstall` command for a release, or nothing if Helm does not track it."""
    if release is None or change.old.is_under_argo_cd:  # Argo CD keeps no Helm release
        return ()
    return (commands.command("helm", "uninstall", release.name, namespace=release.namespace),)


def _controller_removal(name: str, diff: FileDiff, change: ClusterChange) -> Consequence:
    text, release = f"{name} is no longer rendered, and keeps running", old_release(diff, change)
    installers = _installers(release, change) if release and change.stays_synced else []
    if not installers:
        text += "; uninstall it by hand once nothing needs it"
        by_hand = commands.optional("To uninstall it:", helm_uninstall(release, change))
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
            "or both will run; everything that depends on it is down in between"
        )
        yield Consequence(Kind.RECREATION, text, _replacement_steps(old, change))


def _chart(old: Release | None, new: Release, differs: Sequence[Differ]) -> Iterator[Consequence]:
    if old and old.chart.repository != new.chart.repository:
        text = f'release "{new.name}" takes its chart from {new.chart.repository}'
        yield Consequence(Kind.SYNC, f"{text}, which must have version {new.chart.version}")
    if old and old.chart.version != new.chart.version:
        text = f'release "{new.name}" goes from chart {old.chart.version} to {new.chart.version}'
        kinds = (differ.upgrade_kind(new) for differ in differs)
        yield Consequence(next(filter(None, kinds), Kind.ROLLOUT), text)


def _replacement_steps(old: Installed, change: ClusterChange) -> tuple[str, ...]:
    if not change.stays_synced:
        return helm_uninstall(old, change)
    # Pause the parent, which would otherwise recreate the deleted Application or HelmRelease.
    parent = "gitops/root.yaml" if change.old.is_under_argo_cd else "gitops/controllers.yaml"
    parents = change.old.objects([parent])
    return (
        "# Just before the merge:",
        *commands.pause(parents),
        *commands.uninstall(_installers(old, change)),
        "# Once the tool has fetched the merge:",
        *commands.resume(parents),
    )
