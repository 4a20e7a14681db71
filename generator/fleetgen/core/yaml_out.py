"""Writes YAML that YAML 1.1 readers (Helm, kubectl) and YAML 1.2 readers read alike."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.cyaml import CEmitter  # type: ignore[attr-defined]

from fleetgen.core.names import reads_as_text

_PLAIN = re.compile(r"[A-Za-z/][A-Za-z0-9_./-]*")
# Only tame text becomes a `|` block: other line breaks and blank ends do not survive re-indenting.
_BLOCK = re.compile(r"[!-~][ -~]*(\n+[ -~]+)*\n?")
_NEVER_FOLD = 2**30

Flow = Callable[[Any], bool]


def dump(data: Any, flow: Flow = lambda _: False) -> str:
    """Keys in order, no anchors, no folding. `flow` picks the collections to write on one line."""
    stream = io.StringIO()
    emit = CEmitter(stream, width=_NEVER_FOLD, allow_unicode=True).emit
    emit(events.StreamStartEvent())
    emit(events.DocumentStartEvent(explicit=False))
    _emit(data, emit, flow)
    emit(events.DocumentEndEvent(explicit=False))
    emit(events.StreamEndEvent())
    return stream.getvalue()


def dump_inline(data: Any) -> str:
    """One line, fit to follow `key: `."""
    return dump([data], lambda _: True)[1:-2]


def _emit(data: Any, emit: Callable[[Any], None], flow: Flow) -> None:
    if isinstance(data, dict):
        emit(events.MappingStartEvent(None, None, True, flow_style=flow(data)))
        for key, value in data.items():
            emit(_scalar(key))
            _emit(value, emit, flow)
        emit(events.MappingEndEvent())
    elif isinstance(data, list | tuple):
        emit(events.SequenceStartEvent(None, None, True, flow_style=flow(data)))
        for item in data:
            _emit(item, emit, flow)
        emit(events.SequenceEndEvent())
    else:
        emit(_scalar(data))


@lru_cache(maxsize=8192, typed=True)
def _scalar(value: str | float | None) -> events.ScalarEvent:
    if not isinstance(value, str):
        text, style = "null" if value is None else str(value).lower(), None
    elif _PLAIN.fullmatch(value) and reads_as_text(value):
        text, style = value, None
    else:
        text, style = value, "|" if "\n" in value and _BLOCK.fullmatch(value) else '"'
    return events.ScalarEvent(None, None, (True, True), text, style=style)
