"""A fast, partial JSON Schema check, so that a run on valid data need not import `jsonschema`.

It never reports an error. Data that fails here, or whose schema has an unknown keyword, goes on to
`jsonschema`.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from fleetgen.core.data import Json

_TYPES: Mapping[str, type | tuple[type, ...]] = {
    "object": dict,
    "array": list,
    "string": str,
    "null": type(None),
}
_EXACT_TYPES = {"integer": int, "boolean": bool}  # to Python, `true` is an integer too


def plainly_meets(data: Any, schema: Json | bool) -> bool:
    """Return True if `data` certainly meets the schema, and False if `jsonschema` must decide."""
    if isinstance(schema, bool):
        return schema
    for keyword, rule in schema.items():
        if keyword in _KEYWORDS:
            about, holds = _KEYWORDS[keyword]
            if isinstance(data, about) and not holds(data, rule, schema):
                return False
        elif not keyword.startswith("x-"):
            return False
    return True


def _has_type(data: Any, names: str | list[str], _: Json) -> bool:
    if isinstance(names, list):
        return any(_has_type(data, name, _) for name in names)
    return isinstance(data, _TYPES.get(names, ())) or type(data) is _EXACT_TYPES.get(names)


def _known_keys(data: Json, known: Json, _: Json) -> bool:
    return all(plainly_meets(value, known[key]) for key, value in data.items() if key in known)


def _other_keys(data: Json, rule: Json | bool, schema: Json) -> bool:
    others = data.keys() - schema.get("properties", {}).keys()
    return all(plainly_meets(data[key], rule) for key in others)


def _all_items_meet(data: Any, rule: Json | bool, _: Json) -> bool:
    return all(plainly_meets(item, rule) for item in data)


# For each keyword, the type of data that it applies to, and its test.
_KEYWORDS: Mapping[str, tuple[type, Callable[[Any, Any, Json], bool]]] = {
    "type": (object, _has_type),
    "enum": (object, lambda data, choices, _: isinstance(data, str) and data in choices),
    "const": (object, lambda data, text, _: isinstance(data, str) and data == text),
    "if": (object, lambda *_: True),  # ignored, as both `then` and `else` must hold here
    "then": (object, lambda data, rule, _: plainly_meets(data, rule)),
    "else": (object, lambda data, rule, _: plainly_meets(data, rule)),
    "maxProperties": (dict, lambda data, most, _: len(data) <= most),
    "properties": (dict, _known_keys),
    "additionalProperties": (dict, _other_keys),
    "propertyNames": (dict, _all_items_meet),
    "required": (dict, lambda data, keys, _: all(key in data for key in keys)),
    "items": (list, _all_items_meet),
    "minItems": (list, lambda data, least, _: len(data) >= least),
    "minLength": (str, lambda data, least, _: len(data) >= least),
    "maxLength": (str, lambda data, most, _: len(data) <= most),
    "pattern": (str, lambda data, pattern, _: bool(re.search(pattern, data))),
    "minimum": (object, lambda data, least, _: type(data) is int and data >= least),
}
