"""What a change needs to be in place already, as its own sync does not bring it in time."""

from collections.abc import Iterator

from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.core.data import Json
from fleetgen.core.text import some
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.plugin import describe, plugin_config
from fleetgen.inventory.pool import Pool
from fleetgen.placement.budget import gpu_ask
from fleetgen.placement.placed import PlacedPodSet
from fleetgen.placement.scheduler import is_packed
from fleetgen.render.parts import CONTROLLERS
from fleetgen.render.tree import Tree


def prerequisite_consequences(old: Tree, new: Tree) -> Iterator[Consequence]:
    yield from _unmanaged_plugin(old.cluster, new.cluster)
    for each in new.prerequisites:
        if each not in old.prerequisites:
            needed = each.markdown.format(*(f"`{code}`" for code in each.code))
            yield Consequence(Kind.SYNC, f"before the merge, the cluster needs this: {needed}")
    gitops = new.cluster.spec.gitops
    # Argo CD's waves order only a first sync. Flux holds each stage back.
    if gitops and gitops.tool == "argocd" and old.cluster.spec.gitops:
        yield from _new_scheduler(old, new)
        yield from _new_controller(old, new)


def _config(cluster: Cluster, pool: Pool) -> Json:
    return cluster.plugin.config_for(cluster.spec_of(pool), pool.largest.devices)


def _unmanaged_plugin(old: Cluster, new: Cluster) -> Iterator[Consequence]:
    if new.plugin.install != "none":
        return
    configs = {pool.name: _config(old, pool) for pool in old.plugin_pools}
    for pool in new.plugin_pools:
        if _config(new, pool) != configs.get(pool.name, plugin_config(None, (), "none")):
            text = (
                f'before the merge, configure the device plugin on the nodes of pool "{pool.name}" to '
                f"advertise {describe(pool.largest.offers)}; fleetgen does not install it, so the "
                "merge will not"
            )
            yield Consequence(Kind.PLUGIN_RESTART, text)


def _running_pods(old: Tree, new: Tree) -> Iterator[tuple[PlacedPodSet, PlacedPodSet]]:
    """Yield both versions of each pod set that the change keeps."""
    before = {workload.entry.name: workload.pod_sets for workload in old.cluster.workloads}
    for workload in new.cluster.workloads:
        for name, placed in workload.pod_sets.items():
            if was := before.get(workload.entry.name, {}).get(name):
                yield was, placed


def _new_scheduler(old: Tree, new: Tree) -> Iterator[Consequence]:
    was, now = old.cluster.spec.scheduler, new.cluster.spec.scheduler
    if not now or not now.install or (was and was.name == now.name):
        return
    users = [
        placed.intent.subject
        for _, placed in _running_pods(old, new)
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


def _new_controller(old: Tree, new: Tree) -> Iterator[Consequence]:
    installed = {release.chart.name for release in old.releases}
    added = [
        each.chart.name
        for each in new.releases
        if each.stage is CONTROLLERS and each.chart.name not in installed
    ]
    users = [
        placed.intent.subject
        for was, placed in _running_pods(old, new)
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
