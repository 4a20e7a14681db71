"""The keys and types of the `kubernetes` models, from a table that `make fields` writes.

Importing the models takes as long as rendering a hundred runners, so they are imported only for
data that the table cannot prove valid.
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
    kinds: Mapping[str, str]  # each key's type: a scalar, a model, `List[]` or `Dict[]`
    required: frozenset[str]


@cache
def _table() -> Json:
    return FrozenDict(json.loads((resources.files("fleetgen.kube") / "fields.json").read_bytes()))


def has_model(model: str) -> bool:
    """Return whether the `kubernetes` package has this model class.

    Look in the pregenerated field table first, because importing the package is slow.
    """
    if model in _table():
        return True
    from kubernetes import client

    return hasattr(client, model)


@cache
def fields_of(model: str) -> Fields:
    row = _table()[model]
    kinds = {
        key: _AS_QUANTITY.get(kind, kind) if key in QUANTITY_FIELDS else kind
        for key, kind in row["kinds"].items()
    }
    return Fields(FrozenDict(kinds), frozenset(row["required"]))


def is_plainly_valid(data: Any, kind: str) -> bool:
    """Return whether the pregenerated field table proves `data` valid for the type `kind`.

    False does not mean invalid: the `kubernetes` model accepts some data that fails here.
    """
    if kind in _TYPES:
        return type(data) in _TYPES[kind]
    if isinstance(data, list):
        return kind.startswith("List[") and all(map(is_plainly_valid, data, repeat(kind[5:-1])))
    if not isinstance(data, dict):
        return False
    if kind not in _table():
        if not kind.startswith("Dict[") or not {*map(type, data)} <= {str}:
            return False
        return all(map(is_plainly_valid, data.values(), repeat(kind[:-1].partition(", ")[2])))
    kinds, required = fields_of(kind)
    for key, value in data.items():
        if (inner := kinds.get(key)) == "str" and type(value) is str:  # most values are text
            continue
        if inner is None or not is_plainly_valid(value, inner):
            return False
    return data.keys() >= required
