"""The keys and types of the `kubernetes` models, from a table that `make fields` writes.

Importing the models takes as long as rendering a hundred runners, so they judge only what the
table cannot vouch for.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from fleetgen.core.data import Json
from fleetgen.core.frozen import FrozenDict, once_if_frozen

INT_OR_STRING = "int-or-string"
QUANTITY_FIELDS = frozenset(["requests", "limits", "overhead", "sizeLimit", "divisor"])

_AS_QUANTITY = {"str": "quantity", "Dict[str, str]": "Dict[str, quantity]"}
_TYPES = {
    "str": (str,),
    "quantity": (str,),
    "int": (int,),
    "bool": (bool,),
    INT_OR_STRING: (int, str),
}


class Fields(NamedTuple):
    kinds: Mapping[str, str]  # by key: a scalar type, a model, or a `List[]` or `Dict[]` of those
    required: frozenset[str]


@cache
def _table() -> Json:
    return FrozenDict(json.loads((resources.files("fleetgen.pods") / "fields.json").read_bytes()))


@cache
def fields_of(model: str) -> Fields:
    row = _table()[model]
    kinds = {
        key: _AS_QUANTITY.get(kind, kind) if key in QUANTITY_FIELDS else kind
        for key, kind in row["kinds"].items()
    }
    return Fields(FrozenDict(kinds), frozenset(row["required"]))


def is_plainly_valid(data: Any, kind: str) -> bool:
    """Whether the model is sure to accept `data`. It also accepts some that fails here."""
    if kind in _TYPES:
        return type(data) in _TYPES[kind]
    if kind.startswith("List["):
        inner = kind[5:-1]
        return isinstance(data, list) and all(is_plainly_valid(item, inner) for item in data)
    if not isinstance(data, dict):
        return False
    if kind.startswith("Dict["):
        inner = kind[:-1].partition(", ")[2]
        return all(type(k) is str and is_plainly_valid(item, inner) for k, item in data.items())
    return kind in _table() and _is_valid_object(data, kind)


@once_if_frozen
def _is_valid_object(data: Json, model: str) -> bool:
    kinds, required = fields_of(model)
    for key, value in data.items():
        if key not in kinds or not is_plainly_valid(value, kinds[key]):
            return False
    return required <= data.keys()
