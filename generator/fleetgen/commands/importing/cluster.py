"""The imported cluster: its pools, joined with its device plugin."""

from collections.abc import Iterator, Sequence

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.pools import Described, Group
from fleetgen.commands.importing.text import compile_text, policy_text
from fleetgen.core.data import Json, present
from fleetgen.integrations.nvidia.importer.plugin import Plugin, sharing_of
from fleetgen.integrations.nvidia.importer.sharing import under_configs
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.key_labels import key_labels
from fleetgen.inventory.pool import Origin, Pool
from fleetgen.kube.names import slug

_PLACEHOLDER = {
    "description": "Only `sharing` is imported. Describe the nodes, or import them with --nodes.",
    "nodes": 0,
    "cpu": 1,
    "memory": "1Gi",
    "gpus": {"type": "t4", "count": 1},
}


def cluster_keys(described: Described, plugin: Plugin | None, has_runners: bool, log: Log) -> Json:
    cluster, groups = dict(described.cluster), described.groups
    placeholders: Json = {}
    if plugin:
        groups, defaults = under_configs(described, plugin, log)
        if not groups and not has_runners:  # made-up pools would refuse real runners
            placeholders = dict(_placeholder_pools(plugin, log))
            defaults = [name for name in placeholders if name == slug(plugin.default or "")]
        if not defaults and (plugin.values or not groups):
            _report_shared_default(plugin, log)
        from_nodes = {k: x for k, x in cluster.get("devicePlugin", {}).items() if k != "gfd"}
        cluster["devicePlugin"] = from_nodes | plugin.keys | present({"defaultPools": defaults})
    pools = {group.name: group.keys for group in groups} or placeholders
    if groups:
        draft = {"gpuTypes": described.gpu_types, "clusters": {"draft": cluster | {"pools": pools}}}
        for tree in compile_text(policy_text(draft)).trees.values():
            pools = dict(_with_unexpected_labels(tree.cluster, groups))
    return present(cluster | {"pools": pools})


def _report_shared_default(plugin: Plugin, log: Log) -> None:
    if (config := plugin.configs.get(plugin.default or "")) and sharing_of(config, log):
        log.loss(
            config.position,
            f"nodes without a {v.PLUGIN_CONFIG} label share their GPUs now, and will not after the "
            "sync; describe a pool that is shared so, and name it in devicePlugin.defaultPools",
        )


def _placeholder_pools(plugin: Plugin, log: Log) -> Iterator[tuple[str, Json]]:
    for name, config in plugin.configs.items():
        if sharing := sharing_of(config, log):
            log.note(config.position, f'pool "{slug(name)}" is a placeholder: describe its nodes')
            yield slug(name) or "shared", _PLACEHOLDER | {"sharing": sharing}


def _with_unexpected_labels(
    cluster: Cluster, groups: Sequence[Group]
) -> Iterator[tuple[str, Json]]:
    """The policy states what provider and discovery would not set, or would set otherwise."""
    for pool, group in zip(cluster.pools, groups, strict=True):
        unknown = {k: x for k, x in group.platform_labels().items() if k not in pool.labels}
        labels = group.keys.get("labels", {}) | dict(_unexpected(pool, group, cluster))
        said = key_labels(pool.name, cluster.spec_of(pool), cluster.spec, cluster.provider)
        labels = {
            key: value
            for key, value in sorted((unknown | labels).items())
            if key not in said or value not in said[key].values
        }
        keys = {key: value for key, value in group.keys.items() if key != "labels"}
        yield pool.name, keys | present({"labels": labels})


def _unexpected(pool: Pool, group: Group, cluster: Cluster) -> Iterator[tuple[str, str]]:
    keys = {*pool.labels, *((cluster.type_label, cluster.node_label) if pool.gpu_types else ())}
    for key in sorted(keys - {v.MEMORY, *pool.labels.set_by(Origin.REQUIRED)}):
        if (actual := group.label(key)) is not None and actual != pool.labels.get(key):
            yield key, actual
