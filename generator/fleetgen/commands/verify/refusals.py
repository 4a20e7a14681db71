"""Turns an API server's refusals into findings at the policy's lines."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fleetgen.core.data import Json, KeyPath, dig, parse_path
from fleetgen.core.errors import REFUSED_BY_SERVER
from fleetgen.core.findings import Finding
from fleetgen.core.source import Position
from fleetgen.core.text import some
from fleetgen.render.kind import Created

ALREADY_EXISTS = 409  # returned only after the object has passed validation and admission
_MOST_NAMED = 3
_PREAMBLE = re.compile(r'^[\w.]+ "[^"]*" is (forbidden|invalid): ')
_UNKNOWN_FIELD = re.compile(r'unknown field "([^"]+)"')
_SET_RESOURCES = (
    "set those `resources` on every container. Refer to a generated container by its name, as in "
    "`pod: {spec: {initContainers: [{name: init-dind-externals, resources: ...}]}}`; a listener "
    "or job pod is set under its own key. Or give the namespace a LimitRange with defaults"
)
# The fix to suggest, keyed by a phrase in the API server's message.
_FIXES = {
    "violates PodSecurity": "change the pod, or let its namespace allow it: "
    "see the label pod-security.kubernetes.io/enforce",
    "failed quota": _SET_RESOURCES,
    "exceeded quota": "request less, or raise the quota",
    "ValidatingAdmissionPolicy": "satisfy that admission policy, or have the policy changed",
    "no PriorityClass": "correct the name, or add that class to --with",
    "RuntimeClass": "correct the name, or add that class to --with",
    " per Container": "keep within the namespace's LimitRange",
    " per PersistentVolumeClaim": "keep within the namespace's LimitRange",
    " per Pod": "keep within the namespace's LimitRange",
}


class Cause(NamedTuple):
    path: KeyPath  # empty if the server names no field
    text: str


def causes_of(status: Json) -> list[Cause]:
    """Split the API server's error Status into its causes, each with a field path if it has one."""
    fields = [cause for cause in dig(status, "details", "causes", default=()) if cause.get("field")]
    if fields:
        return [
            Cause(parse_path(cause["field"]), f"{cause['field']}: {cause['message']}")
            for cause in fields
        ]
    text = _PREAMBLE.sub("", status["message"])
    unknown = _UNKNOWN_FIELD.search(text)
    return [Cause(parse_path(unknown[1]) if unknown else (), text)]


def findings_of(refused: Iterable[tuple[Created, Json]]) -> Iterator[Finding]:
    """Yield one finding for each policy line and reason, even if many objects share that line."""
    subjects: dict[tuple[Position, str], dict[str, None]] = {}
    for trial, status in refused:
        for cause in causes_of(status):
            subjects.setdefault((_position(trial, cause), cause.text), {})[trial.subject] = None
    for (position, text), (first, *others) in subjects.items():
        more = f", and {len(others)} more" if others else ""
        fix = next((fix for words, fix in _FIXES.items() if words in text), "correct that field")
        details = [text, f"also refused: {some(others, _MOST_NAMED)}"] if others else [text]
        yield REFUSED_BY_SERVER.at(position, f"the API server refuses {first}{more}", fix, details)


def _position(trial: Created, cause: Cause) -> Position:
    """Return the policy line to blame for a rejected object.

    Prefer the line of the rejected field, then of the container, then of the object's owner. An
    admission error names no field, but its message may name a container.
    """
    if cause.path:
        return trial.source.at(*cause.path)
    named = re.search(r'containers? "([\w-]+)"|must specify \S+ for: ([\w-]+)', cause.text)
    for kind in ("containers", "initContainers") if named else ():
        for index, container in enumerate(dig(trial.body, "spec", kind, default=())):
            if named and container["name"] in named.groups():
                return trial.source.at("spec", kind, index)
    return trial.owner
