"""Inverts the merge of policy layers: computes patches, and the part that layers share."""

from collections.abc import Sequence
from typing import Any

from fleetgen.core.data import Json
from fleetgen.policy.merge import PATCH, POD_KEYS, ItemRule, item_rule


def _rule(key: str, in_pod: bool, *lists: Any) -> ItemRule | None:
    """Return the rule by which these lists merge item by item.

    Return None if the lists replace each other, or if their items cannot be told apart.
    """
    rule = item_rule(key, in_pod)
    if not rule or not all(isinstance(items, list) for items in lists):
        return None
    if not all(isinstance(item, dict) for items in lists for item in items):
        return None
    names = [[str(item.get(rule.identity or "", item)) for item in items] for items in lists]
    return rule if all(len(set(ids)) == len(ids) for ids in names) else None


def patch_to(defaults: Json, target: Json) -> Json:
    """Return the patch that gives `target` when it is merged over the generated `defaults`."""
    patch: Json = {}
    for key, value in target.items():
        old = defaults.get(key)
        if old == value:
            continue
        if isinstance(old, dict) and isinstance(value, dict):
            patch[key] = patch_to(old, value)
        elif old and (rule := _rule(key, True, old, value)) and rule.identity:
            patch[key] = _patch_items(old, value, rule.identity, rule.deep)
            if key == "containers" and value and value[0].get("name") != old[0]["name"]:
                # The main container stays first, unless it is deleted and written out again.
                patch[key] = [{"name": old[0]["name"], PATCH: "delete"}, *value]
        else:
            patch[key] = value
    return patch | dict.fromkeys(key for key in defaults if key not in target)


def _patch_items(defaults: list[Json], target: list[Json], identity: str, deep: bool) -> list[Json]:
    """Return the list items to merge into `defaults` to get `target`, deletions included."""
    old, new = ({item.get(identity): item for item in items} for items in (defaults, target))
    natural_order = [name for name in old | new if name in new]
    patch = [{identity: name, PATCH: "delete"} for name in old if name not in new]
    for name, item in new.items():
        # A list that names every default item sets their order.
        if item != old.get(name) or list(new) != natural_order:
            patch.append(
                {identity: name} | patch_to(old[name], item) if deep and name in old else item
            )
    return patch


def common(layers: Sequence[Json], in_pod: bool = False) -> Json:
    """Return the settings that all layers share, which a profile could hold.

    Only the leading items of a list can be shared, so that merging keeps the list's order.
    """
    shared: Json = {}
    for key, first in layers[0].items():
        values = [layer.get(key, ...) for layer in layers]
        if all(value == first for value in values):
            shared[key] = first
        elif all(isinstance(value, dict) for value in values):
            shared |= {key: part} if (part := common(values, in_pod or key in POD_KEYS)) else {}
        elif (rule := _rule(key, in_pod, *values)) and (start := _common_start(values, rule)):
            shared[key] = start
    return shared


def _common_start(lists: Sequence[list[Json]], rule: ItemRule) -> list[Json]:
    """Return the leading items that all lists share, or nothing if they share only names."""
    start = []
    for items in zip(*lists, strict=False):
        if all(item == items[0] for item in items):
            start.append(items[0])
        elif rule.deep and len({str(item.get("name")) for item in items}) == 1:
            start.append(common(items, in_pod=True))
        else:
            break
    return start if any(len(item) > 1 or not rule.deep for item in start) else []


def beyond(shared: Json, layer: Json) -> Json:
    """Return the part of `layer` that is not in `shared`, which must come from `common`."""
    rest: Json = {}
    for key, value in layer.items():
        if key not in shared:
            rest[key] = value
        elif isinstance(value, dict) and value != shared[key]:
            rest[key] = beyond(shared[key], value)
        elif value != shared[key]:
            pairs = zip(shared[key], value, strict=False)
            changed = [
                {"name": new.get("name")} | beyond(old, new) for old, new in pairs if old != new
            ]
            rest[key] = changed + value[len(shared[key]) :]
    return rest
