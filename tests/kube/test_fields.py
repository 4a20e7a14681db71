"""The table of Kubernetes fields vouches only for what the `kubernetes` models accept."""

import json
import re
import subprocess
import sys

from kubernetes import client

from fleetgen.kube.fields import fields_of, is_plainly_valid
from tests.support import CASES
from tools.kubernetes_fields import TABLE, table

SAMPLES = ["a", "1", 1, True, 1.5, None, [], ["a"], [1], [True], {}, {"a": "b"}, {"a": 1}, {1: "a"}]


def test_the_table_is_that_of_the_installed_package():
    assert TABLE.read_text() == table(), "run `make fields`"


def least(kind):
    """The smallest value that the table takes for a kind, if it takes any."""
    if kind[0].islower() or "[" in kind:
        return next((each for each in SAMPLES if is_plainly_valid(each, kind)), None)
    kinds, required = fields_of(kind)
    return {key: least(kinds[key]) for key in required}


def test_whatever_it_accepts_in_any_field_the_model_accepts():
    accepted = 0
    for model in json.loads(TABLE.read_text()):
        for key in (*fields_of(model).kinds, "unknown"):
            for data in ({}, *(least(model) | {key: each} for each in SAMPLES)):
                if is_plainly_valid(data, model):
                    getattr(client, model).model_validate(data, by_name=False)
                    accepted += 1
    assert accepted > 4000


def test_a_sound_policy_needs_neither_the_models_nor_jsonschema():
    script = (
        "import sys, fleetgen; assert fleetgen.compile_policy(sys.argv[1]).ok;"
        "assert not {'kubernetes', 'jsonschema'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, CASES / "good/borrow.yaml"], check=True)


def test_the_table_has_every_model_that_it_names():
    rows = json.loads(TABLE.read_text())
    kinds = " ".join(kind for row in rows.values() for kind in row["kinds"].values())
    assert set(re.findall(r"\b[A-Z]\w+", kinds)) - rows.keys() == {"List", "Dict"}
