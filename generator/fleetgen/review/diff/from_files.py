"""Consequences that the rendered files show by themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fleetgen.allocators.device_plugin.output import PLUGIN_RELEASES
from fleetgen.core.data import dig
from fleetgen.core.dump import title_of
from fleetgen.core.source import Node
from fleetgen.kinds.layouts import layout_of
from fleetgen.kinds.layouts.unknown import seems_to_have_pods
from fleetgen.outputs import scheduler
from fleetgen.outputs.parts import MANAGED_BY, NAMESPACES, is_kept
from fleetgen.review.diff.consequence import Consequence, Kind
from fleetgen.review.diff.files import FileDiff, parse, read
from fleetgen.review.diff.from_karpenter import is_node_pool, node_pool_effects
from fleetgen.review.diff.from_objects import edit_effects

ROOT = "gitops/root.yaml"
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
_NOT_THE_PLUGINS = "nfd node-feature-discovery gfd dcgm dcgmExporter migManager operator".split()
_CAUSED_BY_IMAGES = (Kind.ROLLOUT, Kind.RECREATION, Kind.IGNORED, Kind.PLUGIN_RESTART)
_SCALE_FIELDS = ("spec.replicas", "spec.parallelism", "spec.minReplicas", "spec.maxReplicas")


@dataclass(frozen=True)
class _Sync:
    """How one cluster's folder is applied, before and after the change."""

    was_listed: set[str]
    is_listed: set[str]
    prunes: bool  # whether a tool follows both commits, and so deletes what leaves

    @staticmethod
    def of(cluster: str, before: Mapping[str, str], after: Mapping[str, str]) -> "_Sync":
        path = f"{cluster}/manifests/kustomization.yaml"
        was, now = (
            set(map(str, parse(path, side.get(path, "")).get("resources") or ()))
            for side in (before, after)
        )
        return _Sync(was, now, f"{cluster}/{ROOT}" in before and f"{cluster}/{ROOT}" in after)

    def fate(self, subject: str, is_pruned: bool = True) -> Consequence:
        if self.prunes and is_pruned:
            return Consequence(Kind.DELETION, f"{subject} is deleted")
        return Consequence(
            Kind.DELETION,
            f"{subject} is no longer rendered; no sync prunes it, so remove it by hand",
        )


def file_consequences(
    diffs: Sequence[FileDiff], before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[Consequence]:
    syncs = {cluster: _Sync.of(cluster, before, after) for cluster in {d.cluster for d in diffs}}
    by_path = {diff.path: diff for diff in diffs}
    for diff in diffs:
        folder, _, file = diff.within_cluster.rpartition("/")
        name, sync = file.removesuffix(".yaml"), syncs[diff.cluster]
        # Turning GitOps on or off moves the Namespaces to another folder.
        has_moved = all(
            f"{diff.cluster}/{each}/{file}" in by_path for each in ("manifests", NAMESPACES)
        )
        if folder == "values/runners":
            effects = _scale_set(diff, f'runner set "{name}"', sync)
        elif folder == "values":
            effects = _controller(diff, name, sync)
        elif diff.within_cluster == scheduler.DEPLOYMENT:
            effects = _scheduler(diff, sync)
        elif diff.within_cluster == ROOT:
            effects = _root(diff)
        elif diff.within_cluster == "manifests/kustomization.yaml":
            effects = _listing(diff.cluster, sync, before, after)
        elif folder in ("manifests", NAMESPACES) and name != "kustomization" and not has_moved:
            effects = _manifest(
                diff,
                file,
                sync,
                *(read(diff.path, side.get(diff.path, "")) for side in (before, after)),
            )
        else:
            continue
        for each in effects:
            images = diff.new_images if each.kind in _CAUSED_BY_IMAGES else ()
            yield each._replace(cluster=diff.cluster, images=images)


def _root(diff: FileDiff) -> Iterator[Consequence]:
    if diff.status == "removed":
        yield Consequence(
            Kind.SYNC,
            "nothing syncs this cluster any more. Suspend its root before you merge; deleting a "
            "Flux root, or its children, uninstalls the runners",
        )
    elif diff.status == "added":
        yield Consequence(Kind.SYNC, f"apply {ROOT} once, after the merge")
    elif diff.changes:
        yield Consequence(Kind.SYNC, f"{ROOT} does not sync itself: apply it again after the merge")


def _scale_set(diff: FileDiff, subject: str, sync: _Sync) -> Iterator[Consequence]:
    if diff.status == "removed":
        text = f"{sync.fate(subject).text}; jobs that ask for it will then wait in the queue"
        yield Consequence(Kind.DELETION, text)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, subject)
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
    for change in diff.changes:
        if change.field in ("minRunners", "maxRunners"):
            before, after = ("unset" if n is None else n for n in (change.before, change.after))
            yield Consequence(
                Kind.CAPACITY, f"{subject}: {change.field} goes from {before} to {after}"
            )


def _controller(diff: FileDiff, name: str, sync: _Sync) -> Iterator[Consequence]:
    if diff.status == "removed":
        yield sync.fate(name, is_pruned=False)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, f"{name} is installed")
    elif name in PLUGIN_RELEASES and any(c.path[0] not in _NOT_THE_PLUGINS for c in diff.changes):
        yield Consequence(
            Kind.PLUGIN_RESTART, "the plugin restarts on every GPU node; new GPU pods wait for it"
        )
    elif diff.changes:
        yield Consequence(Kind.ROLLOUT, f"{name} is upgraded with new values")
    if diff.touches("migManager"):
        yield Consequence(
            Kind.PLUGIN_RESTART, "MIG layouts change; cutting a node anew stops its GPU pods"
        )


def _scheduler(diff: FileDiff, sync: _Sync) -> Iterator[Consequence]:
    """Its Deployment stands for all its objects, and follows its config through a checksum."""
    subject = f'scheduler "{dig(diff.document, "metadata", "name", default="")}"'
    if diff.status == "removed":
        yield sync.fate(subject, is_pruned=False)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, f"{subject} is installed")
    elif diff.touches("metadata", "name") or diff.touches("metadata", "namespace"):
        yield Consequence(
            Kind.RECREATION, f"{subject} is installed anew; no sync prunes the old one"
        )
    elif diff.touches("spec", "template"):
        yield Consequence(
            Kind.ROLLOUT, f"{subject} restarts; running pods stay, and new ones wait for it"
        )


def _subject(document: Mapping[str, object]) -> str:
    return f'{document.get("kind", "object")} "{dig(document, "metadata", "name", default="")}"'


def _listing(
    cluster: str, sync: _Sync, before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[Consequence]:
    """Jobs and Pods that stay in the policy, but gain or lose `sync`."""
    for file in sorted(sync.was_listed ^ sync.is_listed):
        if (path := f"{cluster}/manifests/{file}") in before and path in after:
            subject = _subject(parse(path, after[path]))
            if file in sync.is_listed:
                yield Consequence(Kind.ROLLOUT, f"{subject} is now synced, which starts it")
            elif sync.prunes:
                yield Consequence(
                    Kind.DELETION, f"{subject} is no longer synced, and so is deleted"
                )


def _manifest(
    diff: FileDiff, file: str, sync: _Sync, old: Node, new: Node
) -> Iterator[Consequence]:
    subject = _subject(diff.document)
    is_prunable = file in sync.was_listed and not is_kept(diff.document)
    if is_node_pool(diff):
        yield from node_pool_effects(diff, subject, sync.prunes and is_prunable)
    elif diff.status == "removed":
        yield sync.fate(subject, is_prunable)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, subject)
    elif diff.touches("metadata", "namespace"):
        yield Consequence(Kind.RECREATION, f"{subject} moves to another namespace")
    elif diff.touches("metadata", "name"):
        yield Consequence(Kind.RECREATION, f"{subject} replaces {title_of(old)}")
    else:
        yield from _edit(diff, subject, old, new)
    for change in diff.changes:
        if change.field in _SCALE_FIELDS:
            yield Consequence(
                Kind.CAPACITY,
                f"{subject}: {change.path[1]} goes from {change.before} to {change.after}",
            )


def _edit(diff: FileDiff, subject: str, old: Node, new: Node) -> Iterator[Consequence]:
    kind = str(diff.document.get("kind"))
    if kind == "DaemonSet" and _is_generated(diff) and diff.touches("spec", "template"):
        yield Consequence(Kind.PLUGIN_RESTART, f"{subject} restarts on its nodes")
    elif layout := layout_of(new):
        yield from (
            each._replace(text=f"{subject} {each.text}") for each in edit_effects(layout, old, new)
        )
    elif kind.startswith("ResourceClaim") and diff.touches("spec"):
        yield Consequence(Kind.ROLLOUT, f"{subject} replaces the claim of the old name")
    elif diff.touches("spec", "template") and _is_generated(diff):
        yield Consequence(Kind.ROLLOUT, f"{subject} replaces its pods")
    elif diff.touches("spec") and not _is_generated(diff) and seems_to_have_pods(new):
        yield Consequence(
            Kind.ROLLOUT, f"{subject} changes; what its controller does then is not known"
        )
    elif diff.path.endswith("-job-template.yaml") and diff.touches("data"):
        yield Consequence(Kind.ROLLOUT, f"{subject} changes the job pods that start from now on")


def _is_generated(diff: FileDiff) -> bool:
    labels = dig(diff.document, "metadata", "labels")
    return isinstance(labels, dict) and MANAGED_BY.items() <= labels.items()
