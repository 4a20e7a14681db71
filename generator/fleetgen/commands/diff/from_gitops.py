"""The manual steps that a change to Argo CD's or Flux's own objects needs."""

import posixpath
from collections.abc import Iterator

from fleetgen.commands.diff import commands
from fleetgen.commands.diff.clusters import ROOT, ClusterChange, Folder
from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.core.alike import grouped

_KEPT_STAGES = ("gitops/namespaces.yaml", "gitops/scheduler.yaml")


def gitops_consequences(change: ClusterChange) -> Iterator[Consequence]:
    old, new = change.old, change.new
    if old.name != new.name:
        text = (
            f'cluster "{old.name}" seems renamed to "{new.name}", and is compared as such. If '
            f'"{new.name}" is another cluster, take two merges: remove "{old.name}", then add it'
        )
        yield Consequence(Kind.SYNC, text)
    if change.stays_synced:
        yield from _edits(change)
        return
    if old.root:
        text = (
            f"before the merge, detach {old.root} and its children from what they installed. "
            "These commands uninstall nothing; deleting the objects in another way can uninstall the runners"
        )
        yield Consequence(Kind.SYNC, text, tuple(commands.abandon(old.sync_objects)))
    if old.root and not new.root:
        yield Consequence(Kind.SYNC, "nothing syncs this cluster any more")
    if new.root:
        yield Consequence(Kind.SYNC, f"apply {ROOT} once, after the merge", _apply_root(change))
        yield from _field_ownership(change)


def _apply_root(change: ClusterChange) -> tuple[str, ...]:
    path = posixpath.join(change.output, change.name, ROOT)
    return (commands.command("kubectl", "apply", "-f", path),)


def _edits(change: ClusterChange) -> Iterator[Consequence]:
    if any(file.within_cluster == ROOT and file.changes for file in change.files):
        text = f"{ROOT} does not sync itself: apply it again after the merge"
        yield Consequence(Kind.SYNC, text, _apply_root(change))
    was, now = map(_destination, (change.old, change.new))
    if was and now and was != now:
        text = (
            f"every release and manifest moves from {was} to {now}. If that is another cluster, the "
            "old objects keep running unmanaged, the data of volumes stays behind, and each new runner "
            "set clashes with the old one on GitHub: first merge `arc.scaleSets: false`, and wait "
            "until the sets are gone"
        )
        yield Consequence(Kind.SYNC, text)
    if change.old.is_under_argo_cd:  # Flux's root prunes its stages
        for stage in change.old.objects(p for p in _KEPT_STAGES if p not in change.new.files):
            text = (
                f"after the sync, delete {stage}, whose folder is gone; that deletes nothing else"
            )
            yield Consequence(Kind.SYNC, text, tuple(commands.kubectl("delete", [stage])))


def _destination(folder: Folder) -> str | None:
    if not folder.tree or not (gitops := folder.tree.cluster.spec.gitops):
        return None
    return (
        (gitops.destination.server or gitops.destination.name)
        if gitops.destination
        else "in-cluster"
    )


def _field_manager(folder: Folder) -> str:
    if folder.root is None:
        return "helm"
    return "argocd-controller" if folder.is_under_argo_cd else "helm-controller"


def _field_ownership(change: ClusterChange) -> Iterator[Consequence]:
    """Yield the step that removes the old field manager when another tool takes over the releases.

    Server-side apply removes only the fields that no other manager owns.
    """
    manager = _field_manager(change.old)
    releases = [
        release for path, release in change.new.releases.items() if path in change.old.files
    ]
    if not releases or manager == _field_manager(change.new):
        return
    steps = [
        f"for release in {commands.command(*(release.name for release in group))}; do "
        f'helm get manifest "$release" --namespace {group[0].namespace} | '
        f"kubectl get -f - --namespace {group[0].namespace} {commands.drop_field_manager(manager)}; done"
        for group in grouped(releases, lambda release: release.namespace)
    ]
    text = (
        f"once every release has synced, remove the old field manager `{manager}` from their objects. "
        "Otherwise a field that you later remove from the policy stays in the cluster"
    )
    yield Consequence(Kind.SYNC, text, tuple(steps))
