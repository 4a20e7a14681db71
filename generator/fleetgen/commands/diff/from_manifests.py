"""What a sync does with the plain manifests that a change adds, edits and removes."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetgen.commands.diff import commands
from fleetgen.commands.diff.clusters import ClusterChange
from fleetgen.commands.diff.consequence import Consequence, Kind, count_change
from fleetgen.commands.diff.differ import Differ, own_effects
from fleetgen.commands.diff.files import FileDiff, is_manifest, within_cluster
from fleetgen.commands.diff.from_objects import edit_effects
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.source import Node
from fleetgen.kube.pod_templates import seems_to_have_pods
from fleetgen.pipeline import Registry
from fleetgen.render.parts import MANAGED_BY

_CAUSED_BY_IMAGES = (Kind.ROLLOUT, Kind.RECREATION, Kind.IGNORED, Kind.PLUGIN_RESTART)
_SCALE_FIELDS = ("spec.replicas", "spec.parallelism", "spec.minReplicas", "spec.maxReplicas")
# What is deleted along with an object of these kinds.
_DATA = {
    (
        "",
        "PersistentVolumeClaim",
    ): "the data on its volume, unless the volume's reclaim policy is Retain",
    ("", "PersistentVolume"): "its data, unless its reclaim policy is Retain",
    ("", "Namespace"): "everything in it, volumes and their data included",
    (
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
    ): "every object of that kind, and their data",
    ("snapshot.storage.k8s.io", "VolumeSnapshot"): "its data, unless its deletion policy is Retain",
}
_CLAIMS_DATA = "its PersistentVolumeClaims and their data"


class Dependents(NamedTuple):
    """Two phrases that describe what is deleted along with an object, other than data."""

    if_pruned: str  # follows "is deleted, and with it"
    if_kept: str  # follows "is no longer rendered, and"


def manifest_consequences(
    change: ClusterChange, registry: Registry, differs: Sequence[Differ]
) -> Iterator[Consequence]:
    for diff in (file for file in change.files if is_manifest(file.within_cluster)):
        own = own_effects(differs, diff, change)
        for effect in _manifest(diff, change, registry) if own is None else own:
            yield (
                effect._replace(images=diff.new_images)
                if effect.kind in _CAUSED_BY_IMAGES
                else effect
            )
    yield from _listing(change)


def _manifest(diff: FileDiff, change: ClusterChange, registry: Registry) -> Iterator[Consequence]:
    target, old_path = ObjectId.of(diff.document), within_cluster(diff.old_path or "")
    if diff.status == "removed":
        yield removal(diff, change)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, str(target))
    else:
        if change.stays_synced and posixpath.dirname(old_path) != posixpath.dirname(
            diff.within_cluster
        ):
            yield _move_between_stages(target, change.prunes(old_path, diff.before))
        yield from _edit(diff, target, registry)
        yield from _scaling(diff, target)


def _data_of(target: ObjectId, document: Node) -> str | None:
    return _CLAIMS_DATA if _deletes_claims(document, "whenDeleted") else _DATA.get(target[:2])


def _deletes_claims(document: Node, occasion: str) -> bool:
    return document.child("spec", "persistentVolumeClaimRetentionPolicy", occasion).text == "Delete"


def removal(
    diff: FileDiff, change: ClusterChange, dependents: Dependents | None = None
) -> Consequence:
    """Describe what happens to an object whose manifest is removed."""
    target, path = ObjectId.of(diff.before), diff.within_cluster
    data = _data_of(target, diff.before)
    if change.prunes(path, diff.before):
        lost = dependents.if_pruned if dependents else data
        text = f"{target} is deleted" + (f", and with it {lost}" if lost else "")
        return Consequence(Kind.DELETION, text, loses_data=bool(data))
    if dependents:
        fate = f", and {dependents.if_kept}"
    elif data:
        fate = f", and stays; deleting it by hand deletes {data}"
    else:
        fate = "; no sync prunes it, so remove it by hand"
    text, steps = (
        f"{target} is no longer rendered{fate}",
        list(commands.kubectl("delete", [target])),
    )
    is_protected = change.stays_synced and change.old.is_listed(path)
    if data or dependents or is_protected:
        steps = commands.optional("To delete it:", steps)
    if _stays_out_of_sync(path, change):
        text += ". Its Application is OutOfSync until then"
        steps[:0] = ["# To keep it, and reach Synced:", *commands.ignore_as_extraneous(target)]
    return Consequence(Kind.DELETION, text, tuple(steps))


def _stays_out_of_sync(path: str, change: ClusterChange) -> bool:
    """Return whether an Argo CD Application keeps tracking a removed object that it cannot prune."""
    stage = posixpath.basename(posixpath.dirname(path))
    is_tracked = change.stays_synced and change.old.is_under_argo_cd and change.old.is_listed(path)
    return is_tracked and f"gitops/{stage}.yaml" in change.new.files


def _move_between_stages(target: ObjectId, is_pruned: bool) -> Consequence:
    if not is_pruned:
        return Consequence(Kind.SYNC, f"{target} moves to another sync stage, and is not deleted")
    text = (
        f"{target} moves to another sync stage, and the old one may delete it with "
        f"{_DATA.get(target[:2], 'its data')}. First merge only a fresh render, which protects it"
    )
    return Consequence(Kind.DELETION, text, loses_data=True)


def _listing(change: ClusterChange) -> Iterator[Consequence]:
    """Yield a consequence for each Job or Pod that stays in the policy but gains or loses `sync`."""
    old, new, listing = change.old, change.new, "manifests/kustomization.yaml"
    if old.files.get(listing) == new.files.get(listing):
        return
    old_paths = {
        f.within_cluster: within_cluster(f.old_path or "") for f in change.files if f.new_path
    }
    for path in filter(is_manifest, new.files):
        old_path = old_paths.get(path, path)
        if not old_path or old.is_listed(old_path) == new.is_listed(path):
            continue
        for document in old.documents(old_path):
            target = ObjectId.of(document)
            if new.is_listed(path):
                yield Consequence(Kind.ROLLOUT, f"{target} is now synced, which starts it")
            elif change.prunes(old_path, document):
                yield Consequence(Kind.DELETION, f"{target} is no longer synced, and so is deleted")


def _scaling(diff: FileDiff, target: ObjectId) -> Iterator[Consequence]:
    for change in (edit for edit in diff.changes if edit.field in _SCALE_FIELDS):
        text = f"{target}: {change.path[1]} goes from {change.before} to {change.after}"
        was, now = (1 if count is None else count for count in (change.before, change.after))
        if (
            _deletes_claims(diff.after, "whenScaled")
            and type(was) is type(now) is int
            and now < was
        ):
            text += f", which deletes {was - now} of {_CLAIMS_DATA}"
            yield Consequence(Kind.DELETION, text, loses_data=True)
        else:
            yield count_change(text, f"{target.kind} {change.field}", was, now)


def is_generated(document: Node) -> bool:
    """Return whether fleetgen generated the object, and did not adopt it from a user's manifest."""
    labels = document.child("metadata", "labels")
    return all(labels.child(key).text == value for key, value in MANAGED_BY.items())


def _edit(diff: FileDiff, target: ObjectId, registry: Registry) -> Iterator[Consequence]:
    is_ours = is_generated(diff.after)
    if layout := registry.layout_of(diff.after):
        for effect in edit_effects(layout, diff.before, diff.after):
            yield effect._replace(text=f"{target} {effect.text}")
    elif fixed := _immutable_field(diff, target):
        text = f"{target} cannot change its `{fixed}`: an apply is refused until it is deleted"
        yield Consequence(Kind.RECREATION, text)
    elif diff.touches("spec", "template") and is_ours:
        yield Consequence(Kind.ROLLOUT, f"{target} replaces its pods")
    elif diff.touches("spec") and not is_ours and seems_to_have_pods(diff.after):
        yield Consequence(
            Kind.ROLLOUT, f"{target} changes; fleetgen does not know how its controller will react"
        )


def _immutable_field(diff: FileDiff, target: ObjectId) -> str | None:
    fields = {"PriorityClass": "value", "ResourceClaim": "spec", "ResourceClaimTemplate": "spec"}
    field = fields.get(target.kind)
    return field if field and diff.touches(field) else None
