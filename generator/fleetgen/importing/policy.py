"""Puts the imported parts together as one policy."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fleetgen.core.data import Json, dig, present
from fleetgen.core.findings import Unavailable
from fleetgen.core.names import slug
from fleetgen.core.yaml_out import dump, dump_inline
from fleetgen.fit.demand import PREFERRED, REQUIRED
from fleetgen.importing.log import Log
from fleetgen.importing.patches import patch_to
from fleetgen.importing.plugin import Plugin, read_plugin, sharing_of
from fleetgen.importing.pools import Described, describe_nodes
from fleetgen.importing.profiles import with_profiles
from fleetgen.importing.runner import Runner, policy_entry, suggest_placement, with_shorthands
from fleetgen.importing.runner_deployments import read_runner_deployments
from fleetgen.importing.scale_sets import read_scale_set
from fleetgen.importing.sources import Sources, gather
from fleetgen.importing.verify import compile_text, verify
from fleetgen.inventory.vocabulary import MEMORY, PLUGIN_CONFIG
from fleetgen.policy.entries import Arc

_HEAD = {"apiVersion": "fleetgen/v1", "kind": "Fleet"}
_ARC_DEFAULTS = {
    "version": Arc.model_fields["version"].default,
    "namespace": Arc.model_fields["namespace"].default,
    "controller": {"install": False},
}
_LONGEST_INLINE = 80


def import_policy(names: Sequence[str], cluster_name: str, log: Log) -> str:
    sources = gather(names, log)
    runners, plugin = _runners(sources, log), read_plugin(sources, log)
    if not runners and not plugin and not sources.nodes:
        raise Unavailable(
            "\n  ".join(["found no runner values, plugin config or Node", *log.lines])
        )
    described = describe_nodes(sources.nodes, _selected_keys(runners), log)
    cluster = described.cluster | {"pools": {group.name: group.keys for group in described.groups}}
    if plugin:
        _add_plugin(cluster, plugin, described, bool(runners), log)
    policy = {"gpuTypes": described.gpu_types, "clusters": {cluster_name: present(cluster)}}
    if described.groups:
        _declare_unexpected_labels(policy, described)
    arc = _shared_arc(runners, log) if runners else {}
    profiles, entries = with_profiles({runner.name: _entry(runner, arc) for runner in runners})
    for section, layers in (("profiles", profiles), ("runners", entries)):
        policy[section] = {name: with_shorthands(layer) for name, layer in layers.items()}
    text = _text({"arc": arc} | policy)
    verify(text, runners, plugin, log)
    for runner in runners:
        suggest_placement(runner, log)
    return text


def _runners(sources: Sources, log: Log) -> list[Runner]:
    found = [read_scale_set(values, log) for values in sources.scale_sets]
    found += read_runner_deployments(sources.runner_deployments, sources.autoscalers, log)
    runners: dict[str, Runner] = {}
    for runner in found:
        if (first := runners.setdefault(runner.name, runner)) is not runner:
            message = (
                f'{first.position} also defines "{runner.name}"; import each cluster by itself'
            )
            log.loss(runner.position, message)
    return list(runners.values())


def _selected_keys(runners: Sequence[Runner]) -> set[str]:
    keys = set()
    for runner in runners:
        for pod in (runner.pod, dig(runner.settings, "values", "listenerTemplate")):
            affinity = dig(pod, "spec", "affinity", "nodeAffinity", default={})
            terms = dig(affinity, REQUIRED, "nodeSelectorTerms", default=[])
            terms = terms + [each.get("preference", {}) for each in affinity.get(PREFERRED, ())]
            keys |= {e.get("key", "") for term in terms for e in term.get("matchExpressions", ())}
            keys |= dig(pod, "spec", "nodeSelector", default={}).keys()
    return keys


def _shared_arc(runners: Sequence[Runner], log: Log) -> Json:
    """The most common value of each setting. Defaults are written out, for the user to check."""
    arc: Json = {}
    for key in Arc.known_keys():
        values = {repr(v): v for r in runners if (v := r.arc.get(key)) is not None}
        votes = Counter(repr(r.arc[key]) for r in runners if key in r.arc)
        arc[key] = values[votes.most_common(1)[0][0]] if votes else _ARC_DEFAULTS.get(key)
        if not votes and key in ("version", "namespace"):
            log.note(
                runners[0].position,
                f"the files do not give arc.{key}; set it to yours, if not {arc[key]}",
            )
    return present(arc)


def _entry(runner: Runner, shared_arc: Json) -> Json:
    unstated = {key: value for key, value in shared_arc.items() if key in _ARC_DEFAULTS}
    own = patch_to(shared_arc, unstated | runner.arc)
    return present(policy_entry(runner) | {"arc": own})


def _add_plugin(
    cluster: Json, plugin: Plugin, described: Described, has_runners: bool, log: Log
) -> None:
    cluster["devicePlugin"] = {
        k: v for k, v in cluster.get("devicePlugin", {}).items() if k != "gfd"
    } | plugin.keys
    cluster["pools"] = cluster.pop("pools")  # last, as the longest
    for group in described.groups:
        label = group.keys.get("labels", {}).pop(PLUGIN_CONFIG, None)
        config = plugin.configs.get(label or plugin.default or "")
        if (
            "gpus" in group.keys
            and "sharing" not in group.keys
            and config
            and sharing_of(config, log)
        ):
            log.loss(
                config.position, f'the nodes of pool "{group.name}" do not advertise this sharing'
            )
        wanted = group.name if group.keys.keys() & {"sharing", "mig"} else None
        if label != wanted:
            step = f"set {PLUGIN_CONFIG}={wanted} on" if wanted else f"remove {PLUGIN_CONFIG} from"
            log.loss(
                group.nodes[0].position, f'configs go by pool: {step} the nodes of "{group.name}"'
            )
    if described.groups or has_runners:  # made-up pools would refuse real runners
        return
    for name, config in plugin.configs.items():
        if sharing := sharing_of(config, log):
            placeholder = {
                "nodes": 0,
                "cpu": 1,
                "memory": "1Gi",
                "gpus": {"type": "t4", "count": 1},
            }
            about = {
                "description": "Only `sharing` is imported. Describe the nodes, or import them with --nodes."
            }
            cluster["pools"][slug(name) or "shared"] = about | placeholder | {"sharing": sharing}
            log.note(config.position, f'pool "{slug(name)}" is a placeholder: describe its nodes')
            if name == plugin.default:
                log.loss(
                    config.position,
                    f"unlabelled nodes will be unshared; set {PLUGIN_CONFIG}={slug(name)}",
                )


def _declare_unexpected_labels(policy: Json, described: Described) -> None:
    """Where the nodes are not as provider and discovery would have them, the policy says so."""
    groups = {group.name: group for group in described.groups}
    for tree in compile_text(_text(policy)).trees.values():
        cluster = tree.fleet.cluster
        for pool in cluster.pools:
            group = groups[pool.name]
            keys = (
                {*pool.labels, cluster.type_label, cluster.node_label}
                if pool.cards
                else pool.labels.keys()
            )
            for key in sorted(keys - {MEMORY, PLUGIN_CONFIG}):
                if (actual := group.label(key)) is not None and actual != pool.labels.get(key):
                    group.keys.setdefault("labels", {})[key] = actual
            if group.keys.get("labels") == {}:
                del group.keys["labels"]


def _text(policy: Json) -> str:
    sections = present(_HEAD | policy)
    named = [
        id(layer)
        for section in sections.values()
        if isinstance(section, dict)
        for layer in section.values()
    ]
    blocks = {id(sections), *map(id, sections.values()), *named}

    def is_inline(data: Any) -> bool:
        return id(data) not in blocks and len(dump_inline(data)) <= _LONGEST_INLINE

    return dump(sections, is_inline)
