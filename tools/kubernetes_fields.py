"""Writes the fields of the `kubernetes` package's models as a table: `make fields`."""

import json
from pathlib import Path
from typing import Any

from kubernetes.client import models
from pydantic import StrictInt, StrictStr

from fleetgen.core.data import Json
from fleetgen.kube import fields

TABLE = Path(fields.__file__).with_suffix(".json")
_INT_OR_STRING = (StrictInt | StrictStr, StrictInt | StrictStr | None)


def _row(model: Any) -> Json:
    declared = {info.serialization_alias or name: info for name, info in model.model_fields.items()}
    kinds = {model.attribute_map[name]: kind for name, kind in model.openapi_types.items()}
    for key, field in declared.items():
        if kinds[key] == "object" and field.annotation in _INT_OR_STRING:
            kinds[key] = fields.INT_OR_STRING
    return {"kinds": kinds, "required": [k for k, info in declared.items() if info.is_required()]}


def table() -> str:
    names = (name for name in dir(models) if name[0].isupper())
    rows = (f'"{name}": {json.dumps(_row(getattr(models, name)))}' for name in names)
    return "{\n" + ",\n".join(rows) + "\n}\n"


if __name__ == "__main__":
    TABLE.write_text(table())
