"""What `fleetgen drift` reports."""

import re
from dataclasses import dataclass, field
from typing import Any

from fleetgen.core.changes import Change

HIDDEN = "(hidden)"

# Where people paste credentials. Text beneath these keys is never shown, on either side.
_SENSITIVE = frozenset(
    "annotations args binaryData command data dockerEnv env httpHeaders options proxy "
    "volumeAttributes".split()
)


@dataclass(frozen=True)
class Drift:
    status: str  # changed, missing or unmanaged
    kind: str
    name: str
    namespace: str | None = None
    changes: list[Change] = field(default_factory=list)  # from the policy to the cluster
    nodes: list[str] = field(default_factory=list)


@dataclass
class DriftReport:
    drifts: list[Drift] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    compared: int = 0


def redacted(change: Change) -> Change:
    is_sensitive = not _SENSITIVE.isdisjoint(change.path)
    return Change(
        change.path, _redact(change.before, is_sensitive), _redact(change.after, is_sensitive)
    )


def _redact(value: Any, is_sensitive: bool) -> Any:
    if isinstance(value, dict):
        if is_sensitive:  # even the keys may be a secret that happened to parse
            return HIDDEN
        return {key: _redact(item, key in _SENSITIVE) for key, item in value.items()}
    if isinstance(value, list):
        return HIDDEN if is_sensitive else [_redact(item, False) for item in value]
    if isinstance(value, str):
        return HIDDEN if is_sensitive else re.sub(r"(?<=://)[^/@\s]+(?=@)", HIDDEN, value)
    return value
