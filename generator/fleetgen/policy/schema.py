"""The policy's JSON Schema, for editors and for the reference page."""

from fleetgen.core.data import Json
from fleetgen.policy.document import EXTENSION_PREFIX, PolicyFile


def policy_schema() -> Json:
    schema = PolicyFile.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        required = model.get("required", ())
        for name, field in model["properties"].items():
            if "description" not in field:  # pydantic drops one that repeats its model's
                field["description"] = schema["$defs"][field["$ref"].rpartition("/")[2]][
                    "description"
                ]
            model["properties"][name] = _as_written(field, optional=name not in required)
    del schema["required"]  # an included file needs neither `apiVersion` nor `kind`
    schema["patternProperties"] = {f"^{EXTENSION_PREFIX}": {"description": "Ignored; for anchors."}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _as_written(field: Json, optional: bool) -> Json:
    """Admit the key's shorthand, and null, which leaves a key unset or removes a map entry."""
    about = {"description": field.pop("description")}
    if (default := field.pop("default", None)) not in (None, "", [], {}):
        about["default"] = default
    field.pop("title", None)
    shorthand = [field.pop("also")] if "also" in field else []
    forms = [form for form in field.get("anyOf", [field]) if form != {"type": "null"}]
    for form in forms:
        if isinstance(values := form.get("additionalProperties"), dict):
            form["additionalProperties"] = {"anyOf": [values, {"type": "null"}]}
    return about | {"anyOf": forms + shorthand + [{"type": "null"}] * optional}
