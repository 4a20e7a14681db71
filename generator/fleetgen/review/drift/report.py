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
    sides = change.before, change.after
    # In a config of ours, a number that became another is a replica count or an amount.
    is_figure = _SENSITIVE.intersection(change.path) == {"data"} and all(
        re.fullmatch(r"True|False|[0-9]{1,4}([a-zA-Z]i?)?", str(side)) for side in sides
    )
    is_sensitive = not is_figure and not _SENSITIVE.isdisjoint(change.path)
    return Change(change.path, *(_redact(side, is_sensitive) for side in sides))


def _redact(value: Any, is_sensitive: bool) -> Any:
    if is_sensitive and value is not None:
        return HIDDEN
    if isinstance(value, dict):
        return {key: _redact(item, key in _SENSITIVE) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact(item, False) for item in value]
    if isinstance(value, str):  # a URL's user and password, and its query
        return re.sub(r"(?<=://)\S+(?=@)|(?<=\?)\S+", HIDDEN, value)
    return value
