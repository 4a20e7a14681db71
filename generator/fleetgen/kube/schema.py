"""Converts nodes to the plain data that a Kubernetes type expects.

The `kubernetes` models give each field's type, so `value: no` stays text, `hostNetwork: yes`
becomes true, and `cpu: 0.5` becomes the string that ARC's CRD needs.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from fleetgen.core.data import Json, dotted, without_nulls
from fleetgen.core.errors import INVALID_QUANTITY, INVALID_VALUE, MISSING_KEY, UNKNOWN_KEY
from fleetgen.core.findings import Finding, refuse_any, suggest
from fleetgen.core.frozen import FrozenDict, FrozenList, frozen
from fleetgen.core.source import SHARED_NODES, Node, as_boolean, as_integer
from fleetgen.kube.fields import INT_OR_STRING, fields_of, is_plainly_valid
from fleetgen.kube.quantity import parse_quantity, quantity_fix

_SCALARS = {"int": ("a whole number", as_integer), "bool": ("true or false", as_boolean)}


def coerce_to_model(node: Node, model: str, may_be_newer: bool = False) -> Json:
    """Convert `node` to data for the named `kubernetes` model, or raise a `Refusal` if invalid.

    Set `may_be_newer` for an object that an API server has accepted. Keys that the model lacks are
    then dropped and not refused.
    """
    findings: list[Finding] = []
    data: FrozenDict[str, Any] = _convert(node, model, "", findings)
    refuse_any(
        finding for finding in findings if not (may_be_newer and finding.rule is UNKNOWN_KEY)
    )
    refuse_any(against_model(data, model, node))
    return data


def coerce_leniently(node: Node, model: str) -> tuple[Json, list[Finding]]:
    """Convert `node` as `coerce_to_model` does, but drop invalid fields and return findings."""
    findings: list[Finding] = []
    data = _convert(node, model, "", findings)
    return without_nulls(data) or {}, findings


def against_model(data: Json, model: str, source: Node) -> Iterator[Finding]:
    """Validate data with the named `kubernetes` model, and yield a finding for each error."""
    if is_plainly_valid(data, model):
        return
    from kubernetes import client

    try:
        getattr(client, model).model_validate(data, by_name=False)
    except ValidationError as invalid:
        for error in invalid.errors():
            position, name = source.at(*error["loc"]), dotted(error["loc"])
            if error["type"] == "missing":
                yield MISSING_KEY.at(position, f"`{name}` is required", f"add `{error['loc'][-1]}`")
            elif error["type"] == "string_type" and (text := source.child(*error["loc"]).text):
                yield INVALID_VALUE.at(position, f"{text} is not read as text here", "quote it")
            else:
                fix = f"see `kubectl explain` for {_type_name(model)}"
                yield INVALID_VALUE.at(position, f"`{name}`: {error['msg']}", fix)


def _convert(node: Node, kind: str, name: str, findings: list[Finding]) -> Any:
    if kind == "str" and isinstance(node.value, str):
        return node.value
    if kind[0].islower():
        return _scalar(node, kind, name, findings)
    data, found = _collection(node, kind, name)
    findings += found
    return data


@lru_cache(maxsize=SHARED_NODES)
def _collection(node: Node, kind: str, name: str) -> tuple[Any, tuple[Finding, ...]]:
    """Convert a map or a list.

    Cached, because runners and workloads share their profiles' nodes.
    """
    value, is_list = node.value, kind.startswith("List[")
    findings: list[Finding] = []
    data: Any = None
    if is_list and isinstance(value, list):
        inner = kind[5:-1]
        data = FrozenList(_convert(x, inner, f"{name}[{i}]", findings) for i, x in enumerate(value))
    elif is_list or not isinstance(value, dict):
        findings.append(_wrong_type(node, name, "a list" if is_list else "a map"))
    elif kind.startswith("Dict["):
        inner = kind[:-1].partition(", ")[2]
        data = FrozenDict({key: _convert(x, inner, key, findings) for key, x in value.items()})
    else:
        data = _object(node, kind, findings)
    return data, tuple(findings)


def _object(owner: Node, model: str, findings: list[Finding]) -> Json:
    data, fields = {}, fields_of(model).kinds
    for key, node in owner.entries.items():
        if key in fields:
            data[key] = _convert(node, fields[key], key, findings)
        else:
            # An odd key may hold a credential, which `Mask` hides whole only in double quotes.
            shown = f"`{key}`" if key.isalpha() else f'"{key}"'
            message = f"{shown} is not a field of {_type_name(model)}"
            is_pod_field = "template" in fields and key in fields_of("V1PodSpec").kinds
            fix = "move it under `template.spec`" if is_pod_field else suggest(key, fields)
            findings.append(UNKNOWN_KEY.at(node.position, message, fix))
    return FrozenDict(data)


def _type_name(model: str) -> str:
    """Return a `kubernetes` model's name without its API version: PodSpec for V1PodSpec."""
    return re.sub(r"^\w*?V[0-9]+((alpha|beta)[0-9]+)?", "", model)


def _scalar(node: Node, kind: str, name: str, findings: list[Finding]) -> Any:
    text = node.text
    if kind in ("object", INT_OR_STRING):
        return frozen(node.plain()) if text is None or text.isdigit() else text
    if text is None:
        findings.append(_wrong_type(node, name, "one value; quote text that has `: ` or `{`"))
    elif kind == "quantity" and parse_quantity(text) is None:
        message = f'"{text}" is not a quantity'
        findings.append(INVALID_QUANTITY.at(node.position, message, quantity_fix(text)))
    elif kind in _SCALARS:
        expected, parse = _SCALARS[kind]
        if (parsed := parse(text)) is None:
            findings.append(_wrong_type(node, name, expected))
        return parsed
    return text


def _wrong_type(node: Node, name: str, expected: str) -> Finding:
    subject = f"`{name}`" if name else "this"
    return INVALID_VALUE.at(
        node.position, f"{subject} cannot be {node.shape}", f"make it {expected}"
    )
