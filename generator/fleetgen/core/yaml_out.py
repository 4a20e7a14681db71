"""Writes YAML that YAML 1.1 readers (Helm, kubectl) and YAML 1.2 readers read alike."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.cyaml import CEmitter  # type: ignore[attr-defined]

from fleetgen.core.source import Node, reads_as_text

_PLAIN = re.compile(r"[A-Za-z/][A-Za-z0-9_./-]*")
# Only tame text becomes a `|` block: other line breaks and blank ends do not survive re-indenting.
_BLOCK = re.compile(r"[!-~][ -~]*(\n+[ -~]+)*\n?")
_NEVER_FOLD = 2**30

# Events carry no state, and making them is most of the cost of writing.
_OPENING = (events.StreamStartEvent(), events.DocumentStartEvent(explicit=False))
_CLOSING = (events.DocumentEndEvent(explicit=False), events.StreamEndEvent())
_MAP_START = [events.MappingStartEvent(None, None, True, flow_style=f) for f in (False, True)]
_LIST_START = [events.SequenceStartEvent(None, None, True, flow_style=f) for f in (False, True)]
_MAP_END, _LIST_END = events.MappingEndEvent(), events.SequenceEndEvent()

Scalar = str | float | None
Flow = Callable[[Any, int], bool]  # of a collection, and its depth


class _Unquoted(str):
    """A scalar that its author wrote without quotes."""


def as_written(node: Node) -> Any:
    """Data that `dump` writes so that any reader takes each scalar as it would take the original."""
    if isinstance(node.value, dict):
        return {key: as_written(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [as_written(child) for child in node.value]
    return node.value if node.value is None or node.quoted else _Unquoted(node.value)


def dump(data: Any, flow: Flow | None = None) -> str:
    """Keys in order, no anchors, no folding. `flow` picks the collections to write on one line."""
    stream = io.StringIO()
    emit = CEmitter(stream, width=_NEVER_FOLD, allow_unicode=True).emit
    for opening in _OPENING:
        emit(opening)
    _emit(data, emit, flow, 0)
    for closing in _CLOSING:
        emit(closing)
    return stream.getvalue()


def dump_inline(data: Any) -> str:
    """One line, fit to follow `key: `."""
    return dump([data], lambda *_: True)[1:-2]


def indented(text: str, margin: str) -> str:
    """Empty lines stay empty."""
    return "\n".join([line and margin + line for line in text.split("\n")]) if margin else text


def _emit(data: Any, emit: Callable[[Any], None], flow: Flow | None, depth: int) -> None:
    if isinstance(data, dict):
        emit(_MAP_START[flow(data, depth) if flow else False])
        for key, value in data.items():
            emit(_scalar(key))
            if isinstance(value, str):
                emit(_scalar(value))
            else:
                _emit(value, emit, flow, depth + 1)
        emit(_MAP_END)
    elif isinstance(data, (list, tuple)):
        emit(_LIST_START[flow(data, depth) if flow else False])
        for item in data:
            _emit(item, emit, flow, depth + 1)
        emit(_LIST_END)
    else:
        emit(_scalar(data))


@lru_cache(maxsize=8192, typed=True)
def _scalar(value: Scalar) -> events.ScalarEvent:
    if not isinstance(value, str):
        text, style = "null" if value is None else str(value).lower(), None
    elif isinstance(value, _Unquoted) and value.isprintable():
        text, style = str(value), None
    elif _PLAIN.fullmatch(value) and reads_as_text(value):
        text, style = value, None
    else:
        text, style = str(value), "|" if "\n" in value and _BLOCK.fullmatch(value) else '"'
    return events.ScalarEvent(None, None, (True, True), text, style=style)
