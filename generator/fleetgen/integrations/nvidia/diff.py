"""What a change does to NVIDIA's device plugin, its configs and the labels that select them."""

from collections.abc import Iterable, Iterator

from fleetgen.commands.diff import commands
from fleetgen.commands.diff.clusters import ClusterChange
from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.differ import ConfigLabel, Differ
from fleetgen.commands.diff.files import FileDiff
from fleetgen.commands.diff.from_manifests import is_generated
from fleetgen.commands.diff.from_releases import controller_effects
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.data import Json
from fleetgen.integrations.nvidia.render import PLUGIN_RELEASES, is_plugin
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.plugin import UNSHARED, describe, plugin_config
from fleetgen.inventory.pool import Pool
from fleetgen.render.parts import Release
from fleetgen.render.tree import Tree

_VALUES_FILES = tuple(f"values/{name}.yaml" for name in PLUGIN_RELEASES)
_NOT_THE_PLUGINS = "nfd node-feature-discovery gfd dcgm dcgmExporter migManager operator".split()


class NvidiaDiffer(Differ):
    def file_effects(self, diff: FileDiff, change: ClusterChange) -> Iterable[Consequence] | None:
        if diff.within_cluster in _VALUES_FILES:
            return _values_effects(diff, change)
        is_daemon_set = diff.after.child("kind").text == "DaemonSet"
        if is_daemon_set and is_generated(diff.after) and diff.touches("spec", "template"):
            text = f"{ObjectId.of(diff.after)} restarts on its nodes"
            return [Consequence(Kind.PLUGIN_RESTART, text)]
        return None

    def prerequisites(self, old: Tree, new: Tree) -> Iterable[Consequence]:
        return _unmanaged_plugin(old.cluster, new.cluster)

    def upgrade_kind(self, release: Release) -> Kind | None:
        return Kind.PLUGIN_RESTART if is_plugin(release) else None

    def config_labels(self, cluster: Cluster) -> Iterable[ConfigLabel]:
        """Return the node labels that select a device plugin config and a MIG layout.

        A node whose label names a missing config loses its device plugin.
        """
        # Both charts already have the unshared config, and the sync may make the default a shared one.
        existing = () if cluster.plugin.install == "daemonset" else (UNSHARED,)
        # A plugin that the user now installs may still read the config labels.
        is_still_read = cluster.plugin.install == "none"
        return [
            ConfigLabel(key, existing, is_still_read) for key in (v.PLUGIN_CONFIG, v.MIG_CONFIG)
        ]


def _values_effects(diff: FileDiff, change: ClusterChange) -> Iterator[Consequence]:
    """Yield the consequences of a change to the plugin's or the GPU Operator's Helm values."""
    if any(value_change.path[0] not in _NOT_THE_PLUGINS for value_change in diff.changes):
        text = "the plugin restarts on every GPU node; new GPU pods wait for it"
        yield Consequence(Kind.PLUGIN_RESTART, text)
    else:
        yield from controller_effects(diff, change)
    if diff.touches("migManager"):
        text = "MIG layouts change; repartitioning a node stops its GPU pods"
        yield Consequence(Kind.PLUGIN_RESTART, text)
    if change.stays_synced and change.new.is_under_argo_cd:
        yield from _superseded_configs(diff, change)


def _superseded_configs(diff: FileDiff, change: ClusterChange) -> Iterator[Consequence]:
    """Yield a step to delete each ConfigMap of the GPU Operator that has been renamed.

    Argo CD does not prune a controller's Application, so the old ConfigMap would stay.
    """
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


def _config(cluster: Cluster, pool: Pool) -> Json:
    return cluster.plugin.config_for(cluster.spec_of(pool), pool.largest.devices)


def _unmanaged_plugin(old: Cluster, new: Cluster) -> Iterator[Consequence]:
    """Yield a manual step for each pool whose plugin config changes under `install: none`."""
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
