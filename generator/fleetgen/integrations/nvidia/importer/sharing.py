"""Matches pools of real nodes with the plugin configs that they run under."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.physical_gpus import is_nvidia
from fleetgen.commands.importing.pools import Described, Group
from fleetgen.core.data import Json, present
from fleetgen.integrations.nvidia.importer.plugin import Plugin, sharing_of
from fleetgen.inventory import vocabulary as v
from fleetgen.kube.names import slug

_PLACEHOLDER = {
    "description": "Only `sharing` is imported. Describe the nodes, or import them with --nodes.",
    "nodes": 0,
    "cpu": 1,
    "memory": "1Gi",
    "gpus": {"type": "t4", "count": 1},
}


def with_plugin(described: Described, plugin: Plugin, is_alone: bool, log: Log) -> Described:
    """Add `devicePlugin` to the cluster, and each config's sharing to its pools."""
    cluster = dict(described.cluster)
    placeholders: Json = {}
    groups, defaults = _under_configs(described, plugin, log)
    if not groups and is_alone:  # made-up pools would refuse real runners
        placeholders = dict(_placeholder_pools(plugin, log))
        defaults = [name for name in placeholders if name == slug(plugin.default or "")]
    if not defaults and (plugin.values or not groups):
        _report_shared_default(plugin, log)
    from_nodes = {k: x for k, x in cluster.get("devicePlugin", {}).items() if k != "gfd"}
    cluster["devicePlugin"] = from_nodes | plugin.keys | present({"defaultPools": defaults})
    return replace(described, cluster=cluster | present({"pools": placeholders}), groups=groups)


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


def _under_configs(described: Described, plugin: Plugin, log: Log) -> tuple[list[Group], list[str]]:
    """The groups as their configs share them, and the names of those under the default one."""
    groups: list[Group] = []
    users: dict[str, list[int]] = {}
    for index, group in enumerate(described.groups):
        name = group.label(v.PLUGIN_CONFIG) or plugin.default or ""
        config = plugin.configs.get(name)
        if config and _runs_the_plugin(group, described) and (sharing := sharing_of(config, log)):
            group = _with_sharing(group, sharing)
            if group.keys.get("sharing") == sharing:
                users.setdefault(name, []).append(index)
        groups.append(group)
    for name, indexes in users.items():
        if slug(name) == name and all(group.name != name for group in groups):
            groups[indexes[0]] = replace(groups[indexes[0]], name=name)
    defaults = _defaults([groups[i] for i in users.get(plugin.default or "", ())], plugin)
    # Any other pool's label follows from its name.
    return [g if g.name in defaults else _without_config_label(g) for g in groups], defaults


def _runs_the_plugin(group: Group, described: Described) -> bool:
    physical_gpus = group.keys.get("gpus")
    return (
        bool(
            physical_gpus
            and is_nvidia(physical_gpus["type"], described.gpu_types, described.platforms)
        )
        and "allocator" not in group.keys
    )


def _with_sharing(group: Group, sharing: Json) -> Group:
    """Without discovery's labels, only the config tells replicas from cards."""
    keys, replicas = group.keys, sharing.get("replicas")
    seen = keys.get("sharing", {})
    is_discovered = any(key in group.nodes[0].labels for key in (v.COUNT, v.REPLICAS))
    has_its_name = seen.get("rename") == (sharing["rename"] or None)
    if is_discovered or "mig" in keys or not has_its_name or type(replicas) is not int:
        return group
    advertised = keys["gpus"]["count"] * seen.get("replicas", 1)
    if replicas < 2 or advertised % replicas:
        return group
    physical_gpus = keys["gpus"] | {"count": advertised // replicas}
    return replace(group, keys=keys | {"gpus": physical_gpus, "sharing": sharing})


def _defaults(users: Sequence[Group], plugin: Plugin) -> list[str]:
    if not plugin.values and all(group.label(v.PLUGIN_CONFIG) for group in users):
        return []  # no values say that the config is the default, and no node does
    users = sorted(users, key=lambda group: group.name != plugin.default)
    return [group.name for group in users if group.keys.get("mig") == users[0].keys.get("mig")]


def _without_config_label(group: Group) -> Group:
    labels = {k: x for k, x in group.keys.get("labels", {}).items() if k != v.PLUGIN_CONFIG}
    keys = {key: value for key, value in group.keys.items() if key != "labels"}
    return replace(group, keys=keys | present({"labels": labels}))
