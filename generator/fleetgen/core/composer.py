"""Builds located nodes from a YAML parser's events, within limits on nesting and aliases."""

import re
import sys
from collections.abc import Collection, Iterator
from typing import Any

from ruamel.yaml import events

from fleetgen.core.errors import DUPLICATE_KEY, INVALID_YAML, LIMIT_EXCEEDED
from fleetgen.core.findings import Finding, Refusal
from fleetgen.core.source import Node, Position

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 5_000_000

_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_STANDARD_TAG = re.compile(r"(tag:yaml\.org,2002:|!!)(str|int|float|bool|null|map|seq|merge)|!")

Keys = tuple[str, ...]  # the way to a value, without the indexes of lists


class Composer:
    """Builds nodes from parser events, so that limits apply before any deep structure exists."""

    def __init__(self, stream: Iterator[Any], file: str, unread: Collection[Keys]) -> None:
        self.duplicates: list[Finding] = []
        self._stream = stream
        self._file = file
        self._unread = unread
        self._keys: Keys = ()
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # with its size and its height
        self._values = 0
        self._aliased = 0
        self._deepest = 0

    def documents(self) -> list[Node]:
        roots = [
            self._node(next(self._stream), None, 0)
            for event in self._stream
            if isinstance(event, events.DocumentStartEvent)
        ]
        return [root for root in roots if root.value is not None]

    def _position(self, event: Any) -> Position:
        mark = event.start_mark
        return Position(self._file, mark.line + 1, mark.column + 1)

    def _node(self, event: Any, key_position: Position | None, depth: int) -> Node:
        position = key_position or self._position(event)
        if type(event) is events.AliasEvent:
            return self._alias(event.anchor, position, depth)
        if event.anchor is None:
            return self._content(event, position, depth)
        values, deepest, self._deepest = self._values, self._deepest, depth
        node = self._content(event, position, depth)
        self._anchors[event.anchor] = (node, self._values - values, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: Any, position: Position, depth: int) -> Node:
        self._values += 1
        tag = event.ctag and str(event.ctag)
        if tag and not _STANDARD_TAG.fullmatch(tag):
            raise INVALID_YAML.refuse(
                position, f"the tag {tag} is not supported", "quote text that starts with `!`"
            )
        if type(event) is events.ScalarEvent:
            quoted = bool(event.style) or bool(tag and tag.endswith("str"))
            is_null = not quoted and event.value in _NULLS
            return Node(None if is_null else event.value, position, quoted)
        self._reach(depth + 1, position)
        if type(event) is events.MappingStartEvent:
            return Node(self._entries(depth + 1), position)
        items = []
        while type(event := next(self._stream)) is not events.SequenceEndEvent:
            items.append(self._node(event, None, depth + 1))
        return Node(items, position)

    def _entries(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        inherited: dict[str, Node] = {}
        outer = self._keys
        while type(event := next(self._stream)) is not events.MappingEndEvent:
            key = self._node(event, None, depth)
            name = event.value if type(event) is events.ScalarEvent else key.text
            if name is None:
                raise INVALID_YAML.refuse(
                    key.position, "a key must be text", "quote values that start with `{` or `[`"
                )
            self._keys = keys = (*outer, name)
            node = self._node(next(self._stream), key.position, depth)
            self._keys = outer
            if keys in self._unread:
                continue
            if name == "<<" and not key.quoted:
                inherited |= _merged_keys(node, inherited)
            elif name in entries:
                self.duplicates.append(defined_twice(name, entries[name], node))
            else:
                entries[sys.intern(name)] = node
        return inherited | entries if inherited else entries

    def _alias(self, anchor: str, position: Position, depth: int) -> Node:
        if anchor not in self._anchors:
            raise INVALID_YAML.refuse(
                position,
                f"*{anchor} refers to no complete anchor above it in this file",
                f"define &{anchor} first, or quote text that starts with `*`",
            )
        node, size, height = self._anchors[anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise LIMIT_EXCEEDED.refuse(
                position,
                f"aliases expand to more than {MAX_ALIASED_VALUES:,} values",
                "share settings through `profiles` instead",
            )
        self._reach(depth + height, position)
        return Node(node.value, position, node.quoted)

    def _reach(self, depth: int, position: Position) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise too_deep(position)


def too_deep(position: Position) -> Refusal:
    message = f"nested more than {MAX_DEPTH} levels deep"
    return LIMIT_EXCEEDED.refuse(position, message, "check the brackets")


def _merged_keys(node: Node, taken: dict[str, Node]) -> dict[str, Node]:
    """What `<<:` brings in. In a list of maps, the earlier ones win."""
    merged = dict(taken)
    for source in node.value if isinstance(node.value, list) else [node]:
        if not isinstance(source.value, dict):
            raise INVALID_YAML.refuse(
                source.position, f"`<<` merges maps, not {source.shape}", "point it at a map"
            )
        merged |= {key: item for key, item in source.value.items() if key not in merged}
    return merged


def defined_twice(name: str, first: Node, second: Node) -> Finding:
    return DUPLICATE_KEY.at(
        second.position,
        f'"{name}" is already defined at {first.position}',
        "remove or rename one of them",
    )
