"""YAML as a tree in which every value remembers where it was written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DECIMAL = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})")
_OCTAL = re.compile(r"0[oO]?([0-7]{1,20})")
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]{1,16}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")

# Entries share the nodes of their profiles, so caches of this size spare most of the work on them.
SHARED_NODES = 2048


class Position(NamedTuple):
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(slots=True, eq=False)
class Node:
    """A map, a list, a scalar's own text, or null. Never changed once built: merges share nodes.

    Scalars stay text because only their destination knows whether `1.30` or `no` is a string.
    A map entry stands at its key.
    """

    value: Final["Mapping[str, Node] | list[Node] | str | None"]
    position: Final[Position]
    quoted: Final[bool] = False

    @staticmethod
    def of(data: Any, position: Position) -> "Node":
        """Generated data as a tree, attributed to the line that caused it."""
        if isinstance(data, str) or data is None:
            return Node(data, position, True)
        if isinstance(data, Node):
            return data
        if isinstance(data, dict):
            return Node({key: Node.of(item, position) for key, item in data.items()}, position)
        if isinstance(data, (list, tuple)):
            return Node([Node.of(item, position) for item in data], position)
        return Node(str(data).lower(), position)

    @property
    def entries(self) -> "Mapping[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "Sequence[Node]":
        return self.value if isinstance(self.value, list) else []

    @property
    def text(self) -> str | None:
        return self.value if isinstance(self.value, str) else None

    @property
    def shape(self) -> str:
        """The value as a message names it: quoted text, "a map", "a list" or "empty"."""
        if isinstance(self.value, str):
            return f'"{self.value}"'
        if self.value is None:
            return "empty"
        return "a map" if isinstance(self.value, dict) else "a list"

    def child(self, *path: str | int) -> "Node":
        """The entry at `path`, or a null that stands where the last map on the way does."""
        node = self
        for key in path:
            value = node.value
            if isinstance(key, str):
                found = value.get(key) if isinstance(value, dict) else None
            else:
                found = value[key] if isinstance(value, list) and key < len(value) else None
            if found is None:
                return Node(None, node.position)
            node = found
        return node

    def at(self, *path: str | int) -> Position:
        """Where `path` was written, or else its nearest ancestor that was."""
        node = self
        for step in path:
            if isinstance(step, int) and step < len(node.items):
                node = node.items[step]
            elif isinstance(step, str) and step in node.entries:
                node = node.entries[step]
            else:
                break
        return node.position

    def with_entries(self, entries: "Mapping[str, Node]") -> "Node":
        return Node({**self.entries, **entries}, self.position)

    def without(self, *keys: str) -> "Node":
        if not isinstance(self.value, dict):
            return self
        return Node({k: v for k, v in self.value.items() if k not in keys}, self.position)

    def plain(self) -> Any:
        """The data as Helm would read it, except that `1.10` stays text rather than become 1.1."""
        value = self.value
        if isinstance(value, dict):
            return {key: item.plain() for key, item in value.items()}
        if isinstance(value, list):
            return [item.plain() for item in value]
        return _unquoted(value) if isinstance(value, str) and not self.quoted else value


def reads_as_text(name: str) -> bool:
    """Whether a chart that forgets to quote `name` still yields that string."""
    return not re.fullmatch(
        r"y|n|yes|no|on|off|true|false|null|~|[-+]?\.(inf|nan)"
        r"|[-+]?(0x[0-9a-f_]+|0o[0-7_]+|0b[01_]+|([0-9][0-9_]*\.?|\.[0-9])[0-9_]*(e[-+]?[0-9]+)?)",
        name.lower(),
    )


def as_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def as_integer(text: str) -> int | None:
    if _DECIMAL.fullmatch(text):
        return int(text)
    if octal := _OCTAL.fullmatch(text):  # file modes are written 0644
        return int(octal[1], 8)
    return int(text, 16) if _HEXADECIMAL.fullmatch(text) else None


def _unquoted(text: str) -> str | bool | int | float:
    if text[:1].isalpha():
        return _BOOLEANS.get(text.lower(), text)
    if (integer := as_integer(text)) is not None:
        return integer
    return float(text) if _FRACTION.fullmatch(text) and repr(float(text)) == text else text
