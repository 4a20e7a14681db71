"""The quick reading of a JSON Schema vouches only for what `jsonschema` accepts."""

import pytest
from jsonschema import Draft202012Validator

from fleetgen.render.plain_schema import plainly_meets
from fleetgen.render.schema import _schemas, standard_schema

SCALARS = ["", "v1", "none", "1m", "oci://a", "a b", "a" * 300, -1, 0, 1, 2, True, 1.0, 1.5, None]
SAMPLES = [
    *SCALARS,
    [],
    (),
    {},
    *([x] for x in SCALARS),
    *({"a": x} for x in SCALARS),
    {"a b": "c"},
]


def parts(schema):
    if isinstance(schema, dict):
        yield schema
        below = [schema.get(key) for key in ("items", "additionalProperties", "then", "else")]
        for each in (*below, *schema.get("properties", {}).values()):
            yield from parts(each)


@pytest.mark.parametrize("name", _schemas())
def test_whatever_it_accepts_in_any_part_the_library_accepts(name):
    for schema in parts(standard_schema(name)):
        is_valid, keys = Draft202012Validator(schema).is_valid, schema.get("properties", ())
        maps = [{key: each} for key in keys for each in SAMPLES]
        for data in (*SAMPLES, *maps, dict.fromkeys(keys)):
            assert not plainly_meets(data, schema) or is_valid(data), (data, schema)


@pytest.mark.parametrize(
    ("data", "schema"),
    [
        (1, {"multipleOf": 1}),
        ({"a": 1, "b": 1}, {"maxProperties": 1}),
        ([], {"minItems": 1}),
        ("a", {"if": {"type": "string"}, "then": False}),
        (1, {"if": {"type": "string"}, "else": False}),
    ],
)
def test_it_leaves_doubts_to_the_library(data, schema):
    assert not plainly_meets(data, schema)
