"""The merge rule for policy layers: maps merge, null removes, and lists replace.

Inside a pod, the lists in `POD_LISTS` merge item by item instead. Nulls and `$patch: delete`
markers stay in the result, so that they also apply to fleetgen's defaults, which are merged
underneath later. `settle` then drops them.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fleetgen.core.source import SHARED_NODES, Node

PATCH = "$patch"


class ItemRule(NamedTuple):
    identity: str | None  # the key that identifies an item; None to compare whole items
    deep: bool = False


POD_KEYS = frozenset(["pod", "dind"])
POD_LISTS = {
    "containers": ItemRule("name", deep=True),
    "initContainers": ItemRule("name", deep=True),
    "env": ItemRule("name"),
    "volumes": ItemRule("name"),
    "volumeMounts": ItemRule("mountPath"),
    "tolerations": ItemRule(None),
}


def item_rule(key: str, in_pod: bool) -> ItemRule | None:
    """Return how the lists under `key` merge, or None if the later list replaces the earlier."""
    return POD_LISTS.get(key) if in_pod or key == "tolerations" else None


def merge(base: Node, over: Node) -> Node:
    return _merge(base, over, key="", in_pod=False, may_reorder=False)


def merge_pod(base: Node, over: Node) -> Node:
    return _merge(base, over, key="", in_pod=True, may_reorder=False)


def over_defaults(defaults: Node, pod: Node) -> Node:
    """Merge a pod over fleetgen's defaults, as `merge_pod` does.

    In addition, a list that names every default item sets the order of the items.
    """
    return _merge(defaults, pod, key="", in_pod=True, may_reorder=True)


@lru_cache(maxsize=SHARED_NODES)
def _merge(base: Node, over: Node, key: str, in_pod: bool, may_reorder: bool) -> Node:
    if isinstance(base.value, dict) and isinstance(over.value, dict):
        merged = dict(base.value)
        for name, node in over.value.items():
            if name in merged:
                node = _merge(merged[name], node, name, in_pod or name in POD_KEYS, may_reorder)
            merged[name] = node
        return Node(merged, over.position)
    both_lists = isinstance(base.value, list) and isinstance(over.value, list)
    if both_lists and (rule := item_rule(key, in_pod)):
        merged_items, as_given = _merge_items(base.items, over.items, rule, may_reorder)
        reorders = may_reorder and key != "containers"  # the main container stays first
        return Node(as_given if reorders and as_given else merged_items, over.position)
    return over


def _merge_items(
    base: Sequence[Node], over: Sequence[Node], rule: ItemRule, may_reorder: bool
) -> tuple[list[Node], list[Node]]:
    """Merge two lists item by item, and return the result in two orders.

    The first is the order of first appearance. The second is the order of `over`, and is empty
    unless `over` names every item.
    """
    merged = list(base)
    unmatched = [item for item in base if not _is_marker(item)]
    in_given_order = []
    for item in over:
        old = None
        if _is_marker(item):
            merged = [kept for kept in merged if not _deletes(item, kept)]
            unmatched = [kept for kept in unmatched if not _deletes(item, kept)]
        else:
            old = next((kept for kept in unmatched if _same(kept, item, rule)), None)
        if old is None:
            merged.append(item)
        else:
            unmatched.remove(old)
            item = _merge(old, item, "", True, may_reorder) if rule.deep else item
            merged[merged.index(old)] = item
        in_given_order.append(item)
    return merged, [] if unmatched else in_given_order


def _same(old: Node, new: Node, rule: ItemRule) -> bool:
    if rule.identity is None:
        return bool(old.plain() == new.plain())
    name = new.child(rule.identity).text
    return name is not None and name == old.child(rule.identity).text


def _is_marker(item: Node) -> bool:
    return PATCH in item.entries and item.entries[PATCH].text == "delete"


def _deletes(marker: Node, item: Node) -> bool:
    fields = marker.without(PATCH).entries
    return bool(fields) and all(item.child(k).text == v.text for k, v in fields.items())


@lru_cache(maxsize=SHARED_NODES)
def settle(node: Node) -> Node:
    """Return `node` without its nulls and `$patch: delete` markers, once merging is done."""
    if isinstance(node.value, dict):
        kept = {k: settle(v) for k, v in node.value.items() if v.value is not None}
        return Node(kept, node.position)
    if isinstance(node.value, list):
        return Node([settle(item) for item in node.value if not _is_marker(item)], node.position)
    return node
