"""Turns Karpenter's NodePools into pools, which render them back where they can."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fleetgen.core.changes import compare, show_value
from fleetgen.core.data import Json, dig, present
from fleetgen.core.names import FreeNames, slug
from fleetgen.core.quantity import ONE, parse_quantity, spell
from fleetgen.core.source import Node
from fleetgen.core.text import some
from fleetgen.core.yaml_in import load
from fleetgen.importing.log import Log
from fleetgen.importing.patches import patch_to
from fleetgen.importing.text import compile_text, policy_text
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.provider import PART_OF_A_CARD, InstanceType
from fleetgen.outputs.parts import MANAGED_BY
from fleetgen.outputs.tree import Tree
from fleetgen.policy.merge import PATCH
from fleetgen.providers import PROVIDERS
from fleetgen.providers.aws import INSTANCE_CARDS
from fleetgen.providers.karpenter.existing import NodePool
from fleetgen.providers.karpenter.labels import CAPACITY_TYPE, NODE_POOL

_KNOWN_CARDS = frozenset(INSTANCE_CARDS.values()) - {PART_OF_A_CARD}
_MOST_LISTED = 24  # instance types; a NodePool that admits more keeps its own requirements
_NODES_WITHOUT_LIMIT = 10
_POOLS_OWN = (v.INSTANCE_TYPE, v.ARCH, v.ZONE)  # requirements that only a pool's keys can write


def with_node_pools(cluster: Json, node_pools: Sequence[NodePool], log: Log) -> Json:
    """`cluster` has the pools of any nodes. A NodePool says more of its pool than today's nodes do."""
    if not node_pools:
        return cluster
    first, pools = node_pools[0], dict(cluster.get("pools", {}))
    if unlimited := [each for each in node_pools if not _limits(each)]:
        message = f"no limit on cores, GPUs or nodes is set in {some([p.name for p in unlimited])}"
        log.note(
            unlimited[0].position, f"{message}; capacity is judged at `max: {_NODES_WITHOUT_LIMIT}`"
        )
    unshared = [each for each in node_pools if not _is_shared(each, pools, log)]
    replaced = {each.name for each in unshared}
    pools = {
        name: keys | {"nodePool": False}
        for name, keys in pools.items()
        if dig(keys, "labels", NODE_POOL) not in replaced
    }
    names, rendered = FreeNames(), {}
    for name in pools:
        names.take(name)
    for each in unshared:
        described = dict(_pools_of(each, names, log))
        if list(described) == [each.name] and _can_be_rendered(each, first):
            rendered[each.name] = each
        elif described:
            message = (
                "fleetgen describes this NodePool's nodes, and the object stays yours to apply"
            )
            log.note(each.position, f"{message}: a pool has one name, architecture and GPU model")
            described = {name: _described_only(keys, each) for name, keys in described.items()}
        pools |= described
    has_gpus = any(group[0].card for each in unshared for group in _alike(each))
    plugin = cluster.get("devicePlugin", {"install": "none"} if has_gpus else None)
    own = {
        "provider": first.provider,
        "devicePlugin": plugin,
        "karpenter": {"nodeClass": first.node_class},
    }
    cluster = present(
        {key: x for key, x in cluster.items() if key != "pools"} | own | {"pools": pools}
    )
    return _rendering_back(cluster, rendered)


def _is_shared(node_pool: NodePool, pools: Json, log: Log) -> bool:
    """Its nodes show how their GPUs are handed out, and their pool is named after the plugin's config."""
    own = (keys for keys in pools.values() if dig(keys, "labels", NODE_POOL) == node_pool.name)
    if is_shared := any(keys.keys() & {"sharing", "mig", "allocator"} for keys in own):
        log.note(
            node_pool.position, "its nodes describe this pool, and the object stays yours to apply"
        )
    return is_shared


def _can_be_rendered(node_pool: NodePool, first: NodePool) -> bool:
    return node_pool.provider == first.provider and "replicas" not in node_pool.body["spec"]


def _described_only(keys: Json, node_pool: NodePool) -> Json:
    return keys | {
        "labels": keys.get("labels", {}) | {NODE_POOL: node_pool.name},
        "nodePool": False,
    }


def _alike(node_pool: NodePool) -> list[list[InstanceType]]:
    """The types that it admits, by architecture and GPU model."""
    types = [each for each in node_pool.instance_types if each.card in (None, *_KNOWN_CARDS)]
    if not node_pool.named_types and not all(each.card for each in types):
        types = [each for each in types if not each.card]  # AWS launches no GPU for a plain pod

    def kind(each: InstanceType) -> tuple[str, str]:
        return each.arch, each.card or ""

    return [list(group) for _, group in groupby(sorted(types, key=kind), kind)]


def _pools_of(node_pool: NodePool, names: FreeNames, log: Log) -> Iterator[tuple[str, Json]]:
    groups = _alike(node_pool)
    if unknown := [
        name
        for name in node_pool.named_types
        if name not in PROVIDERS[node_pool.provider].instance_types
    ]:
        log.loss(
            node_pool.position,
            f"{unknown[0]} is not a known instance type; describe its pool by hand",
        )
    elif not groups:
        log.loss(
            node_pool.position, "no known instance type suits this NodePool, so it is left out"
        )
    for types in groups:
        suffix = f"-{types[0].card or types[0].arch}" if groups[1:] else ""
        keys = {"nodes": {"max": _most_nodes(node_pool, types)}} | _size(node_pool, types, log)
        kinds = node_pool.values_of(CAPACITY_TYPE, ("spot", "on-demand"))
        keys["spot"] = ("first" if kinds[1:] else True) if "spot" in kinds else None
        keys["zones"] = node_pool.values_of(v.ZONE)
        windows = {v.OS: "windows"} if node_pool.values_of(v.OS) == ["windows"] else {}
        keys |= {"labels": node_pool.labels | windows, "taints": list(map(str, node_pool.taints))}
        yield names.take((slug(node_pool.name)[:50] or "pool") + suffix), present(keys)


def _size(node_pool: NodePool, types: Sequence[InstanceType], log: Log) -> Json:
    if node_pool.named_types or types[0].card or len(types) <= _MOST_LISTED:
        if not node_pool.named_types:
            log.note(
                node_pool.position,
                f"its pool names the {len(types)} instance types that it admits today",
            )
        return {"instanceTypes": [each.name for each in types]}
    cpu, memory = max(each.cpu for each in types), max(each.memory for each in types)
    return {"cpu": spell(cpu), "memory": spell(memory), "arch": types[0].arch}


def _limits(node_pool: NodePool) -> dict[str, int]:
    stated = dig(node_pool.body, "spec", "limits", default={})
    amounts = {key: parse_quantity(str(stated.get(key))) for key in ("cpu", v.GPU, "nodes")}
    return {key: amount for key, amount in amounts.items() if amount is not None}


def _most_nodes(node_pool: NodePool, types: Sequence[InstanceType]) -> int:
    sizes = {"cpu": max(t.cores for t in types), v.GPU: max(t.cards for t in types), "nodes": 1}
    counts = (-(-n // (sizes[key] * ONE)) for key, n in _limits(node_pool).items() if sizes[key])
    return min(counts, default=_NODES_WITHOUT_LIMIT)


def _rendered_bodies(tree: Tree) -> dict[str, Json]:
    files = (m.file for m in tree.manifests if m.file.path.startswith("manifests/nodepool-"))
    return {body["metadata"]["name"]: body for file in files for body in load(file.text)}


def _rendering_back(cluster: Json, node_pools: dict[str, NodePool]) -> Json:
    """Give each pool the `nodePool` that turns the generated object into the original."""
    ours = {name: cluster["pools"][name] for name in node_pools}
    draft = {"provider": cluster["provider"], "karpenter": cluster["karpenter"], "pools": ours}
    draft["devicePlugin"] = {"install": "none"}
    pools = dict(cluster["pools"])
    for tree in compile_text(policy_text({"clusters": {"draft": draft}})).trees.values():
        for name, generated in _rendered_bodies(tree).items():
            pools[name] = pools[name] | present({"nodePool": _patch(generated, node_pools[name])})
    return cluster | {"pools": pools}


def _patch(generated: Json, original: NodePool) -> Json:
    patch = patch_to(_beyond_the_pools_keys(generated), _beyond_the_pools_keys(original.body))
    if items := list(_requirements_beyond(generated, original)):
        node = patch.setdefault("spec", {}).setdefault("template", {}).setdefault("spec", {})
        node["requirements"] = items
    return patch


def _requirements_beyond(generated: Json, original: NodePool) -> Iterator[Json]:
    ours = {each["key"]: each for each in generated["spec"]["template"]["spec"]["requirements"]}
    theirs = original.body["spec"]["template"]["spec"]["requirements"]
    for item in theirs:
        old = ours.get(item["key"], {})
        is_said = item["key"] in _POOLS_OWN or (
            item["key"] == CAPACITY_TYPE and "reserved" not in item.get("values", ())
        )
        if not old:
            yield item
        elif is_said and "minValues" in item:
            yield {"key": item["key"], "minValues": item["minValues"]}
        elif not is_said and item != old:
            yield item | dict.fromkeys(old.keys() - item.keys())
    for key in sorted(ours.keys() - {each["key"] for each in theirs}):
        if ours[key]["operator"] == "DoesNotExist":
            yield {"key": key, PATCH: "delete"}


def _beyond_the_pools_keys(body: Json) -> Json:
    """A NodePool less its requirements, taints and labels, and less what only marks it as ours."""
    template = dig(body, "spec", "template", default={})
    node = {
        k: x for k, x in template.get("spec", {}).items() if k not in ("requirements", "taints")
    }
    annotations = {"annotations": dig(template, "metadata", "annotations")}
    labels = {
        k: x for k, x in dig(body, "metadata", "labels", default={}).items() if k not in MANAGED_BY
    }
    metadata = {"labels": labels, "annotations": dig(body, "metadata", "annotations")}
    template = present({"metadata": present(annotations), "spec": node})
    limits = {"limits": {k: str(x) for k, x in dig(body, "spec", "limits", default={}).items()}}
    spec = present(body["spec"] | limits | {"template": template})
    return present({"metadata": present(metadata), "spec": spec})


def verify_node_pools(node_pools: Sequence[NodePool], tree: Tree, log: Log) -> None:
    bodies = _rendered_bodies(tree)
    for was in (each for each in node_pools if each.name in bodies):
        now = NodePool.of(Node.of(bodies[was.name], was.position))
        for change in compare(_facts(was), _facts(now)):
            before, after = show_value(change.before), show_value(change.after)
            log.loss(
                was.position,
                f'NodePool "{was.name}": {change.field} was {before}, and renders as {after}',
            )


def _facts(node_pool: NodePool) -> Json:
    return _beyond_the_pools_keys(node_pool.body) | {
        "labels": node_pool.labels,
        "taints": list(map(str, node_pool.taints)),
        "instance types": sorted(each.name for group in _alike(node_pool) for each in group),
        "capacity types": sorted(node_pool.values_of(CAPACITY_TYPE, ("spot", "on-demand"))),
        "zones": sorted(node_pool.values_of(v.ZONE)),
    }
