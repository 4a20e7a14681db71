"""Compares two documents field by field, matching list items by name and parsing embedded configs."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from fleetgen.core.data import Json
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node
from fleetgen.core.yaml_in import read_documents

_MAX_SHOWN = 200  # characters of a value
_CONTEXT = 40  # characters shown before the first difference
_ELLIPSIS = "..."


class Change(NamedTuple):
    """One changed field. `before` or `after` is None if the field is absent on that side."""

    path: tuple[str, ...]
    before: Any
    after: Any

    @property
    def field(self) -> str:
        return "".join(step if step[:1] == "[" else f".{step}" for step in self.path).lstrip(".")


def show_value(value: Any) -> str:
    return _shortened(_as_json(value))


def show_change(change: Change) -> tuple[str, str]:
    """Format the old and new values of a change. For long values, show the part that differs."""
    sides = before, after = change.before, change.after
    if all(len(json.dumps(side)) <= _MAX_SHOWN for side in sides):
        return show_value(before), show_value(after)
    if isinstance(before, list) and isinstance(after, list):
        old, new = ([json.dumps(item, ensure_ascii=False) for item in side] for side in sides)
        edits = SequenceMatcher(None, old, new).get_opcodes()
        parts = [
            ([_ELLIPSIS],) * 2 if tag == "equal" else (old[a:b], new[c:d])
            for tag, a, b, c, d in edits
        ]
        left, right = (f"[{', '.join(chain(*side))}]" for side in zip(*parts, strict=True))
    else:
        left, right = (_as_json(side) for side in sides)
    differing = (index for index, (a, b) in enumerate(zip_longest(left, right)) if a != b)
    if (start := next(differing, 0) - _CONTEXT) > 0:
        left, right = _ELLIPSIS + left[start:], _ELLIPSIS + right[start:]
    return _shortened(left), _shortened(right)


def _as_json(value: Any) -> str:
    return "(none)" if value is None else json.dumps(value, ensure_ascii=False)


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN else text[: _MAX_SHOWN - len(_ELLIPSIS)] + _ELLIPSIS


def by_identity(items: list[Any]) -> dict[str, Json] | None:
    """Index list items by an identifying key such as `name`, or return None if none is unique."""
    for key in ("mountPath", "name", "groupName", "key"):
        if all(isinstance(item, dict) and isinstance(item.get(key), str) for item in items):
            named = {item[key]: item for item in items}
            return named if len(named) == len(items) else None
    return None


def compare(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """Yield a `Change` for each field that differs between two documents."""
    if before == after and _types_agree(before, after):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from compare(before.get(key), after.get(key), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _compare_lists(before, after, path)
    elif (old := _embedded_config(before, path)) and (new := _embedded_config(after, path)):
        yield from compare(old, new, path)
    else:
        yield Change(
            path, _embedded_config(before, path) or before, _embedded_config(after, path) or after
        )


def _types_agree(before: Any, after: Any) -> bool:
    """Return whether data that is equal in Python is equal to Kubernetes, where `1` is not `true`."""
    if isinstance(before, dict):
        return all(_types_agree(value, after[key]) for key, value in before.items())
    if isinstance(before, list):
        return all(map(_types_agree, before, after))
    return isinstance(before, bool) == isinstance(after, bool)


def _compare_lists(before: list[Any], after: list[Any], path: tuple[str, ...]) -> Iterator[Change]:
    old, new = by_identity(before), by_identity(after)
    if old is not None and new is not None:
        for name in old | new:
            yield from compare(old.get(name), new.get(name), (*path, f"[{name}]"))
        old_order, new_order = [n for n in old if n in new], [n for n in new if n in old]
        if old_order != new_order:
            yield Change((*path, "[order]"), old_order, new_order)
    elif not all(isinstance(item, dict) for item in before + after):
        yield Change(path, before, after)
    elif len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from compare(*pair, (*path, f"[{index}]"))
    else:
        removed = [
            Change((*path, f"[{i}]"), x, None) for i, x in enumerate(before) if x not in after
        ]
        added = [Change((*path, f"[{i}]"), None, x) for i, x in enumerate(after) if x not in before]
        yield from removed + added or [Change(path, before, after)]


def _embedded_config(value: Any, path: tuple[str, ...]) -> Json | None:
    """Parse the config embedded in a string, or return None if the string is not a config.

    A masked credential is a subclass of `str`, and is never parsed.
    """
    config = _config_in(value, path[-2]) if type(value) is str and len(path) > 1 else None
    return config.plain() if config else None


def _config_in(text: str, owners_key: str) -> Node | None:
    """Parse a ConfigMap value or a chart's inline config. Return None unless it is a YAML map."""
    try:
        documents = read_documents(text, "") if owners_key in ("data", "map") else []
    except Refusal:
        return None
    return documents[0] if len(documents) == 1 and documents[0].entries else None


def with_configs_parsed(node: Node, key: str = "") -> Node:
    """Return `node` with each embedded config string replaced by its parsed tree."""
    entries = {
        name: _config_in(child.text or "", key) or with_configs_parsed(child, name)
        for name, child in node.entries.items()
    }
    return Node(entries, node.position) if entries else node
