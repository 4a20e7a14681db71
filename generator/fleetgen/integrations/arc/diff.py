"""What `fleetgen diff` reports about runners: how ARC applies a change, and what to do by hand."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fleetgen.commands.diff.clusters import ClusterChange
from fleetgen.commands.diff.consequence import Consequence, Kind, count_change, in_cluster
from fleetgen.commands.diff.differ import Comparison, Differ
from fleetgen.commands.diff.files import FileDiff
from fleetgen.commands.diff.from_fleets import architectures_of
from fleetgen.commands.diff.from_releases import helm_uninstall, old_release
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.data import dig
from fleetgen.core.source import Node
from fleetgen.core.subjects import Subject
from fleetgen.core.text import some
from fleetgen.integrations.arc.chart import deletes_sets_of
from fleetgen.integrations.arc.scale_sets import CONTROLLER_CHART, is_scale_set, scale_sets_in
from fleetgen.integrations.arc.workflows.dispatch import Dispatch
from fleetgen.integrations.arc.workflows.jobs import survey
from fleetgen.kube.quantity import amount, show
from fleetgen.pipeline import Build
from fleetgen.placement.budget import gpu_ask
from fleetgen.placement.placed import PlacedWorkload
from fleetgen.policy.document import Policy, Workflows
from fleetgen.render.gitops.argocd import FINALIZER
from fleetgen.render.parts import Release
from fleetgen.render.tree import Tree
from fleetgen.scheduling.requirements import container_requests

_TWO_MERGES = "Take two merges: remove the runner, wait until it is gone, then add it again"
# Values that ARC hashes to decide whether a set's runners are current.
_HASHED_VALUES = (
    "template",
    "containerMode",
    "runnerGroup",
    "runnerScaleSetName",
    "githubConfigSecret",
    "proxy",
    "githubServerTLS",
)
_KILLED = (
    "Its running jobs are killed, because its Application was rendered by an earlier fleetgen. "
    "To avoid that, first merge a fresh render without this change"
)
_VALUES_FOLDER = "values/runners/"


class ArcDiffer(Differ):
    def file_effects(self, diff: FileDiff, change: ClusterChange) -> Iterable[Consequence] | None:
        if diff.within_cluster.startswith(_VALUES_FOLDER):
            return _values_effects(diff, change)
        if diff.path.endswith("-job-template.yaml") and diff.touches("data"):
            text = f"{ObjectId.of(diff.document)} changes the job pods that start from now on"
            return [Consequence(Kind.ROLLOUT, text)]
        return None

    def fleet_effects(
        self, before: Mapping[str, Tree], after: Mapping[str, Tree]
    ) -> Iterable[Consequence]:
        return _fleet_effects(before, after)

    def read_base(self, base: Build, policy: Policy) -> Comparison:
        before = _dispatch(policy.settings.workflows, base)
        return lambda build: _job_effects(before, _dispatch(policy.settings.workflows, build))

    def file_subject(self, path: str, document: Node) -> Subject | None:
        if not path.startswith(_VALUES_FOLDER):
            return None
        return Subject("runner set", _set_name(path, document))

    def release_subject(self, release: Release) -> Subject | None:
        if not is_scale_set(release):
            return None
        return Subject("runner set", release.values.get("runnerScaleSetName", release.name))


class _ScaleSet(NamedTuple):
    """A scale set's Helm release, and the cluster that it is rendered for."""

    cluster: str
    release: Release

    def __str__(self) -> str:
        return f'runner set "{self.name}"'

    @property
    def name(self) -> str:
        return str(self.release.values.get("runnerScaleSetName", self.release.name))

    @property
    def group(self) -> str | None:
        group: str | None = self.release.values.get("runnerGroup")
        return group

    @property
    def on_github(self) -> tuple[str, str, str]:
        """Return the URL, runner group and name by which GitHub identifies the scale set."""
        return _github_id(self.release.values["githubConfigUrl"], self.group, self.name)

    @property
    def chart_account(self) -> str | None:
        """Return the name suffix of the ServiceAccount that the chart creates.

        Return None if the pod template sets its own `serviceAccountName`.
        """
        values = self.release.values
        if dig(values, "template", "spec", "serviceAccountName"):
            return None
        return "kube-mode" if "containerMode" in values else "no-permission"


def _scale_sets(trees: Mapping[str, Tree]) -> dict[tuple[str, str], _ScaleSet]:
    """Index a fleet's scale sets by cluster and by the path of their values file."""
    found = (
        _ScaleSet(cluster, release)
        for cluster, tree in trees.items()
        for release in tree.releases
        if is_scale_set(release)
    )
    return {(scale_set.cluster, scale_set.release.file.path): scale_set for scale_set in found}


def _set_name(path: str, values: Node) -> str:
    return values.child("runnerScaleSetName").text or path.rpartition("/")[2].removesuffix(".yaml")


def _values_effects(diff: FileDiff, change: ClusterChange) -> Iterator[Consequence]:
    """Report what ARC does when a scale set's values file is added, removed or changed."""
    subject = f'runner set "{_set_name(diff.path, diff.document)}"'
    if diff.status == "removed":
        yield _scale_set_removal(diff, subject, change)
    elif diff.status == "added":
        yield Consequence(Kind.ADDITION, subject)
    elif _is_renamed(diff) and _kills_jobs(diff, change):
        yield Consequence(
            Kind.RECREATION, f"{subject} replaces a scale set that had another name. {_KILLED}"
        )
    elif diff.touches("scaleSetLabels"):
        yield Consequence(
            Kind.RECREATION, f"{subject}: GitHub accepts labels only when a scale set is created"
        )
    elif diff.touches("githubConfigUrl"):
        yield Consequence(Kind.RECREATION, f"{subject}: it is registered under another GitHub URL")
    elif any(map(diff.touches, _HASHED_VALUES)):
        yield Consequence(Kind.ROLLOUT, f"{subject} replaces its idle runners and its listener")
    elif diff.changes:
        yield Consequence(Kind.ROLLOUT, f"{subject} restarts its listener; its runners stay")
    for edit in diff.changes:
        if edit.field in ("minRunners", "maxRunners"):
            before, after = (
                "unset" if count is None else count for count in (edit.before, edit.after)
            )
            text = f"{subject}: {edit.field} goes from {before} to {after}"
            yield count_change(text, edit.field, edit.before, edit.after)


def _scale_set_removal(diff: FileDiff, subject: str, change: ClusterChange) -> Consequence:
    jobs = _fate_of_jobs(_set_name(diff.path, diff.before), diff.before, change.fleet)
    if not change.stays_synced:
        text = f"{subject} is no longer rendered; no sync prunes it, so remove it by hand; {jobs}"
        return Consequence(Kind.DELETION, text, helm_uninstall(old_release(diff, change), change))
    killed = f". {_KILLED}" if _kills_jobs(diff, change) else ""
    return Consequence(Kind.DELETION, f"{subject} is deleted; {jobs}{killed}")


def _is_renamed(diff: FileDiff) -> bool:
    return _set_name(diff.old_path or "", diff.before) != _set_name(diff.path, diff.after)


def _kills_jobs(diff: FileDiff, change: ClusterChange) -> bool:
    """Return whether deleting the scale set kills its running jobs.

    That happens if its committed Argo CD Application still has the finalizer that deletes in the
    foreground.
    """
    release = change.stays_synced and old_release(diff, change)
    documents = change.old.documents(release.installer) if release else ()
    finalizer_lists = (document.child("metadata", "finalizers") for document in documents)
    return any(
        item.text == FINALIZER for finalizers in finalizer_lists for item in finalizers.items
    )


def _fate_of_jobs(name: str, values: Node, fleet: Mapping[str, Tree]) -> str:
    """Describe which runners still serve the labels of a removed scale set, and which jobs will
    wait.
    """
    url, group = (values.child(key).text or "" for key in ("githubConfigUrl", "runnerGroup"))
    labels = [name, *(item.text or "" for item in values.child("scaleSetLabels").items)]
    servers: dict[str, list[str]] = {}
    for entry in (placed.entry for tree in fleet.values() for placed in tree.cluster.workloads):
        if not (spec := entry.runner) or spec.max == 0:
            continue
        own, removed = (
            _github_id(spec.arc.url or "", spec.group, entry.label),
            _github_id(url, group, name),
        )
        # A scale set with the same GitHub id as the removed scale set never gets a runner.
        runs_a_set = "scale-set" in spec.formats and spec.arc.scale_sets and own != removed
        if own[0] == removed[0] and (runs_a_set or "runner-deployment" in spec.formats):
            offered = {label.lower() for label in (entry.label, *spec.more_labels)}
            for label in (label for label in labels if label.lower() in offered):
                where = f" (in group {spec.group})" if spec.group else ""
                servers.setdefault(label, []).append(f"{entry.cluster}{where}")
    if not servers:
        return "jobs that ask for it will then wait in the queue"
    fates = [f"{label} is still served by {some(clusters)}" for label, clusters in servers.items()]
    if lost := [label for label in labels if label not in servers]:
        fates.append(f"jobs that ask for {', '.join(lost)} will wait in the queue")
    return "; ".join(fates)


def _github_id(url: str, group: str | None, name: str) -> tuple[str, str, str]:
    """Return the key by which GitHub identifies a scale set: its URL, runner group and name."""
    return url.rstrip("/").lower(), (group or "default").lower(), name


def _fleet_effects(before: Mapping[str, Tree], after: Mapping[str, Tree]) -> Iterator[Consequence]:
    """Report controller upgrades and takeovers, and scale sets that are moved, renamed or edited."""
    for name in filter(before.__contains__, after):
        effects = (
            *_upgrade_effects(before[name], after[name]),
            *_takeover_effects(before[name], after[name]),
        )
        yield from in_cluster(name, effects)
    old, new = _scale_sets(before), _scale_sets(after)
    by_identity = {scale_set.on_github: scale_set for scale_set in old.values()}
    for key, now in new.items():
        was = by_identity.get(now.on_github) or old.get(key)
        if was:
            yield from (
                effect._replace(cluster=now.cluster, releases=(key[1],))
                for effect in _scale_set_effects(was, now)
            )


def _installed_controller(tree: Tree) -> Release | None:
    return next(
        (release for release in tree.releases if release.chart.name == CONTROLLER_CHART), None
    )


def _upgrade_effects(old: Tree, new: Tree) -> Iterator[Consequence]:
    """Report an ARC upgrade after which the controller deletes the existing scale sets."""
    was, now = old.cluster.spec.arc.version, new.cluster.spec.arc.version
    has_sets = any(is_scale_set(release) for release in (*old.releases, *new.releases))
    if scale_sets_in(old.cluster) and has_sets and deletes_sets_of(now, was):
        yield Consequence(
            Kind.RECREATION,
            f"every runner set: ARC goes from {was} to {now}, and its controller deletes sets of the "
            "other version. Take three merges: set `arc.scaleSets: false` and wait until the sets are "
            "gone; change the version and wait for the controller; then remove `arc.scaleSets`",
            releases=tuple(release.file.path for release in new.releases if is_scale_set(release)),
        )


def _takeover_effects(old: Tree, new: Tree) -> Iterator[Consequence]:
    """Warn when fleetgen starts to install the ARC controller in a cluster that already has scale
    sets.
    """
    controller = _installed_controller(new)
    if controller and scale_sets_in(old.cluster) and not _installed_controller(old):
        yield Consequence(
            Kind.SYNC,
            "fleetgen now installs the ARC controller as the release "
            f"{controller.namespace}/{controller.name}. If the running controller is another release, "
            "set arc.controller.release and namespace to match it, or a second controller is installed",
        )


def _scale_set_effects(was: _ScaleSet, now: _ScaleSet) -> Iterator[Consequence]:
    """Report the effects of changing a scale set's cluster, namespace, release, name or settings."""
    places = [f"{scale_set.cluster}/{scale_set.release.namespace}" for scale_set in (was, now)]
    if places[0] != places[1]:
        yield Consequence(Kind.RECREATION, _describe_move(was, now, places))
    elif was.release.name != now.release.name:
        text = f'{now} moves from release "{was.release.name}" to "{now.release.name}"'
        yield Consequence(
            Kind.RECREATION,
            f"{text}, and uninstalling the old release deletes the scale set. {_TWO_MERGES}",
        )
    elif was.name != now.name:
        text = f'{was} is deleted, and "{now.name}" takes its place'
        yield Consequence(
            Kind.RECREATION, f"{text}; jobs that ask for the old label will wait in the queue"
        )
    else:
        yield from _edit_effects(was, now)


def _describe_move(was: _ScaleSet, now: _ScaleSet, places: list[str]) -> str:
    """Describe the move of a scale set to another cluster or namespace."""
    text = f"{now} moves from {places[0]} to {places[1]}"
    if was.on_github != now.on_github:
        return text
    return (
        f"{text}. The new scale set would reuse the old one's id on GitHub. Removing the old one "
        f"deletes that id, so the new one would never get a runner. {_TWO_MERGES}"
    )


def _edit_effects(was: _ScaleSet, now: _ScaleSet) -> Iterator[Consequence]:
    """Report changes of mode, ServiceAccount, group or URL that ARC does not complete by itself."""
    if was.chart_account not in (None, now.chart_account):
        yield Consequence(
            Kind.RECREATION,
            f"{now} changes its mode or ServiceAccount. That leaves the old ServiceAccount "
            f"*-{was.chart_account} Terminating, which blocks a later removal. {_TWO_MERGES}",
        )
    if was.on_github[1] != "default" and not now.group:
        yield Consequence(
            Kind.SYNC,
            f'{now} stays in the GitHub group "{was.group}"; to move it, set `group: Default`',
        )
    if (was.on_github[0], was.group) != (now.on_github[0], now.group):
        yield Consequence(
            Kind.SYNC,
            f"{now} gets a second listener for its new group or URL; after the sync, delete the older "
            "AutoscalingListener in the controller's namespace",
        )


def _dispatch(workflows: Workflows, build: Build) -> Dispatch:
    return Dispatch(
        workflows, survey(workflows, Path()), [tree.cluster for tree in build.trees.values()]
    )


def _describe_hardware(workload: PlacedWorkload) -> str:
    """Describe the CPU, memory, GPUs and architecture that a runner gives its jobs."""
    placed, main = workload.main, workload.main.pods.main
    requests, limits = placed.needs.requests, dig(main, "resources", "limits", default={})
    parts = [
        f"{show(name, requests[name])} {name}" for name in ("cpu", "memory") if name in requests
    ]
    for name in ("cpu", "memory"):
        if name in limits and amount(limits[name]) != container_requests(main)[name]:
            parts.append(f"up to {limits[name]} {name}")
    if ask := gpu_ask(placed):
        types = sorted({gpu.name for pool in placed.pools for gpu in pool.gpu_types})
        parts.append(f"{ask.amount:g} {ask.resource}" + (f" ({', '.join(types)})" if types else ""))
    if (architectures := architectures_of(placed)) not in ([], ["amd64"]):
        parts.append(" or ".join(architectures))
    return ", ".join(parts) or "no requests"


def _hardware_by_job(dispatch: Dispatch) -> dict[str, set[str]]:
    """Map the title of each workflow job to the hardware of the runners that could take the job."""
    found: dict[str, set[str]] = {}
    for job in dispatch.jobs:
        labels = ", ".join(label.text or "" for label in job.labels)
        elsewhere = labels if dispatch.is_served_elsewhere(job) else f"no runner ({labels})"
        found.setdefault(job.title, set()).update(
            set(map(_describe_hardware, dispatch.runners_for(job))) or {elsewhere}
        )
    return found


def _job_effects(before: Dispatch, after: Dispatch) -> Iterator[Consequence]:
    """Report the workflow jobs that will run on different hardware after the change."""
    old = _hardware_by_job(before)
    for job, new in _hardware_by_job(after).items():
        if job in old and old[job] != new:
            was, now = (" or ".join(sorted(side)) for side in (old[job], new))
            text = f"{job} moves from {was} to {now}; its timings will not be comparable"
            yield Consequence(Kind.JOB_HARDWARE, text)
