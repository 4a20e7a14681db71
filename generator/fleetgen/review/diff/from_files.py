"""Consequences that the rendered files show by themselves."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fleetgen.core.data import dig
from fleetgen.outputs.parts import NAMESPACES
from fleetgen.review.diff.consequence import Consequence, Kind
from fleetgen.review.diff.files import FileDiff

_PLUGIN_RELEASES = ("nvidia-device-plugin", "gpu-operator")
_NEVER_PRUNED = ("Namespace", "DaemonSet")

Effect = tuple[Kind, str]


def file_consequences(diffs: Sequence[FileDiff]) -> Iterator[Consequence]:
    statuses = Counter((diff.cluster, diff.path.rpartition("/")[2], diff.status) for diff in diffs)
    for diff in diffs:
        folder, _, file = diff.within_cluster.rpartition("/")
        name = file.removesuffix(".yaml")
        has_moved = (
            statuses[diff.cluster, file, "added"] and statuses[diff.cluster, file, "removed"]
        )
        if has_moved and diff.document.get("kind") == "Namespace":
            continue  # turning GitOps on or off moves them to another folder
        if folder == "values/runners":
            effects = _scale_set(diff, f'runner set "{name}"')
        elif folder == "values":
            effects = _controller(diff, name)
        elif folder in ("manifests", NAMESPACES) and name != "kustomization":
            effects = _manifest(diff)
        else:
            continue
        yield from (Consequence(kind, diff.cluster, text) for kind, text in effects)


def _scale_set(diff: FileDiff, subject: str) -> Iterator[Effect]:
    if diff.status == "removed":
        yield Kind.DELETION, f"{subject} is deleted; jobs that ask for it will wait in the queue"
    elif diff.status == "added":
        yield Kind.ADDITION, subject
    elif diff.touches("scaleSetLabels"):
        yield Kind.RECREATION, f"{subject}: GitHub takes labels only when a set is created"
    elif diff.touches("githubConfigUrl"):
        yield Kind.RECREATION, f"{subject}: it is registered under another GitHub URL"
    elif diff.touches("template") or diff.touches("containerMode"):
        yield Kind.ROLLOUT, f"{subject} replaces its idle runners and its listener"
    elif diff.changes:
        yield Kind.ROLLOUT, f"{subject} restarts its listener; its runners stay"
    for change in diff.changes:
        if change.field in ("minRunners", "maxRunners"):
            before, after = ("unset" if n is None else n for n in (change.before, change.after))
            yield Kind.CAPACITY, f"{subject}: {change.field} goes from {before} to {after}"


def _controller(diff: FileDiff, name: str) -> Iterator[Effect]:
    if diff.status == "removed":
        yield (
            Kind.DELETION,
            f"{name} is no longer rendered; no sync prunes it, so uninstall it by hand",
        )
    elif diff.status == "added":
        yield Kind.ADDITION, f"{name} is installed"
    elif name in _PLUGIN_RELEASES and _restarts_plugin(diff):
        yield Kind.PLUGIN_RESTART, "the plugin restarts on every GPU node; new GPU pods wait for it"
    elif diff.changes:
        yield Kind.ROLLOUT, f"{name} is upgraded with new values"
    if diff.touches("migManager"):
        yield Kind.PLUGIN_RESTART, "MIG layouts change; cutting a node anew stops its GPU pods"


def _restarts_plugin(diff: FileDiff) -> bool:
    elsewhere = (
        "nfd",
        "node-feature-discovery",
        "gfd",
        "dcgm",
        "dcgmExporter",
        "migManager",
        "operator",
    )
    return any(change.path[0] not in elsewhere for change in diff.changes)


def _manifest(diff: FileDiff) -> Iterator[Effect]:
    kind, name = (
        diff.document.get("kind", "object"),
        dig(diff.document, "metadata", "name", default=""),
    )
    subject = f'{kind} "{name}"'
    if diff.status == "removed":
        is_kept = kind in _NEVER_PRUNED or name.startswith("nvidia-device-plugin-")
        fate = "is no longer rendered; no sync prunes it" if is_kept else "is deleted"
        yield Kind.DELETION, f"{subject} {fate}"
    elif diff.status == "added":
        yield Kind.ADDITION, subject
    elif diff.touches("metadata", "namespace"):
        yield Kind.RECREATION, f"{subject} moves to another namespace"
    elif kind.startswith("ResourceClaim") and diff.touches("spec"):
        yield Kind.ROLLOUT, f"{subject} replaces the claim of the old name"
    elif diff.touches(*(("spec",) if kind == "Pod" else ("spec", "template"))):
        if kind in ("Job", "Pod"):
            yield Kind.RECREATION, f"{subject} cannot be edited; replacing it starts it again"
        elif kind == "DaemonSet":
            yield Kind.PLUGIN_RESTART, f"{subject} restarts on its nodes"
        else:
            yield Kind.ROLLOUT, f"{subject} replaces its pods"
    elif name.endswith("-job-template") and diff.touches("data"):
        yield Kind.ROLLOUT, f"{subject} changes the job pods that start from now on"
    for change in diff.changes:
        if change.field in (
            "spec.replicas",
            "spec.parallelism",
            "spec.minReplicas",
            "spec.maxReplicas",
        ):
            yield (
                Kind.CAPACITY,
                f"{subject}: {change.path[1]} goes from {change.before} to {change.after}",
            )
