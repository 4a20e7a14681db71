"""The keys and types of the `kubernetes` models, from a table that `make fields` writes.

Importing the models takes as long as rendering a hundred runners, so they judge only what the
table cannot vouch for.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib import resources
from itertools import repeat
from typing import Any, NamedTuple

from fleetgen.core.data import Json
from fleetgen.core.frozen import FrozenDict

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
    return type(data) in _TYPES[kind] if kind in _TYPES else _is_valid_collection(data, kind)


def _is_valid_collection(data: Any, kind: str) -> bool:
    if kind in _table():
        kinds, required = fields_of(kind)
        if not isinstance(data, dict) or not required <= data.keys() <= kinds.keys():
            return False
        for key, value in data.items():
            is_text = type(value) is str and kinds[key] == "str"  # most values are
            if not is_text and not is_plainly_valid(value, kinds[key]):
                return False
        return True
    if kind.startswith("List[") and isinstance(data, list):
        return all(map(is_plainly_valid, data, repeat(kind[5:-1])))
    if kind.startswith("Dict[") and isinstance(data, dict) and {*map(type, data)} <= {str}:
        return all(map(is_plainly_valid, data.values(), repeat(kind[:-1].partition(", ")[2])))
    return False
