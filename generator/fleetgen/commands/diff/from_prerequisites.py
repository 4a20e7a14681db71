"""What must be in place before a change merges, because the sync would not install it in time."""

from collections.abc import Iterator, Sequence

from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.differ import Differ
from fleetgen.core.text import some
from fleetgen.placement.budget import gpu_ask
from fleetgen.placement.placed import PlacedPodSet
from fleetgen.render.parts import CONTROLLERS
from fleetgen.render.tree import Tree


def prerequisite_consequences(
    old: Tree, new: Tree, differs: Sequence[Differ]
) -> Iterator[Consequence]:
    for prerequisite in new.prerequisites:
        if prerequisite not in old.prerequisites:
            needed = prerequisite.markdown.format(*(f"`{code}`" for code in prerequisite.code))
            yield Consequence(Kind.SYNC, f"before the merge, the cluster needs this: {needed}")
    for differ in differs:
        yield from differ.prerequisites(old, new)
    if syncs_in_any_order(old, new):
        yield from _new_controller(old, new)


def syncs_in_any_order(old: Tree, new: Tree) -> bool:
    """Return whether a later sync stage may be applied before an earlier stage is ready."""
    gitops = new.cluster.spec.gitops
    # Argo CD's waves order only a first sync. Flux always waits for the previous stage.
    return bool(gitops and gitops.tool == "argocd" and old.cluster.spec.gitops)


def running_pods(old: Tree, new: Tree) -> Iterator[tuple[PlacedPodSet, PlacedPodSet]]:
    """Yield the old and new version of each pod set that exists on both sides."""
    before = {workload.entry.name: workload.pod_sets for workload in old.cluster.workloads}
    for workload in new.cluster.workloads:
        for name, placed in workload.pod_sets.items():
            if was := before.get(workload.entry.name, {}).get(name):
                yield was, placed


def _new_controller(old: Tree, new: Tree) -> Iterator[Consequence]:
    """Warn if pods switch GPU resource in the same change that installs a new controller."""
    installed = {release.chart.name for release in old.releases}
    added = [
        release.chart.name
        for release in new.releases
        if release.stage is CONTROLLERS and release.chart.name not in installed
    ]
    users = [
        placed.intent.subject
        for was, placed in running_pods(old, new)
        if _gpu_resource(placed) not in (None, _gpu_resource(was))
    ]
    if added and users:
        text = (
            f"Argo CD may update {some(list(dict.fromkeys(users)))} before {some(added)} runs, and "
            "their new pods then stay Pending. Take two merges: first the pools, then what uses them"
        )
        yield Consequence(Kind.SYNC, text)


def _gpu_resource(placed: PlacedPodSet) -> str | None:
    return ask.resource if (ask := gpu_ask(placed)) else None
