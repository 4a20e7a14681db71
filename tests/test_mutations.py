"""Seeded mutations of good input: whatever comes in, a finding comes out, never a traceback."""

import copy
import json
import os
import random
from pathlib import Path

import pytest
import yaml

from tests.commands import test_drift, test_import
from tests.integrations.arc import test_workflows
from tests.support import EXAMPLE, GOOD, HEAD, build, policy

ROUNDS = int(os.environ.get("FLEETGEN_MUTATIONS", "600"))
ODD_VALUES = [
    *[
        None,
        True,
        0,
        -1,
        2,
        0.5,
        10**30,
        "",
        " ",
        "x",
        "none",
        "1e99",
        "é\n\x00",
        "../x",
        "${{ x }}",
        "a:b",
    ],
    *[
        [],
        [None],
        [[]],
        ["x"],
        [{}],
        [{"name": None}],
        {},
        {"x": None},
        {"name": []},
        {"$patch": "delete"},
    ],
]


def places(data):
    keys = (
        data.keys()
        if isinstance(data, dict)
        else range(len(data))
        if isinstance(data, list)
        else ()
    )
    for key in keys:
        yield data, key
        yield from places(data[key])


def mutated(rng, original):
    data = copy.deepcopy(original)
    for _ in range(rng.choice([1, 1, 2, 4])):
        if not (found := list(places(data))):
            break
        (owner, key), (other, other_key) = rng.choice(found), rng.choice(found)
        action = rng.choice(["replace", "replace", "delete", "graft", "rename"])
        if action == "delete":
            del owner[key]
        elif action == "rename" and isinstance(owner, dict):
            owner[rng.choice([str(other_key), "", "x y"])] = owner.pop(key)
        else:
            owner[key] = copy.deepcopy(
                other[other_key] if action == "graft" else rng.choice(ODD_VALUES)
            )
    return json.dumps(data)


def damaged(rng, text):
    raw = bytearray(text.encode())
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(raw))
        raw[start : start + rng.choice([0, 1, 8])] = bytes(
            rng.choices(b"\t\n :-[]{}&*!|>'\"%@`#?\\\xff\x00", k=2)
        )
    return bytes(raw)


def test_the_policy_reader():
    rng = random.Random(1)
    parts = [yaml.safe_load(path.read_text()) for path in sorted(EXAMPLE.parent.rglob("*.yaml"))]
    policies = [yaml.safe_load(HEAD) | part | {"include": []} for part in parts]
    policies += [yaml.safe_load(path.read_text()) for path in GOOD]
    outcomes = set()
    for _ in range(ROUNDS):
        text = (
            mutated(rng, rng.choice(policies))
            if rng.random() < 0.8
            else damaged(rng, rng.choice(GOOD).read_text())
        )
        result = build(text)
        assert all(finding.fix and finding.position.line >= 1 for finding in result.findings)
        assert result.ok == bool(result.files), text
        outcomes.add(result.ok)
    assert outcomes == {True, False}


RICH = test_import.values(
    spec={
        "volumes": [{"name": "work", "emptyDir": {}}],
        "tolerations": test_import.TAINT,
        "affinity": {
            "nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": [
                        {"matchExpressions": [{"key": "a", "operator": "DoesNotExist"}]}
                    ]
                }
            }
        },
    },
    env=[{"name": "A", "value": "1"}],
    resources={"limits": {"nvidia.com/gpu": 1}},
)
LEGACY = {
    "organization": "example",
    "labels": ["a"],
    "env": [{"name": "A", "value": "1"}],
    "containers": [{"name": "docker"}],
}
TO_IMPORT = [
    [RICH, RICH | {"runnerScaleSetName": "other", "containerMode": {"type": "dind"}}],
    [test_import.helm_release(RICH), test_import.application(valuesObject=test_import.values("b"))],
    [
        test_drift.scale_set(),
        {
            "kind": "RunnerDeployment",
            "metadata": {"name": "r"},
            "spec": {"template": {"spec": LEGACY}},
        },
    ],
    [
        {
            "gfd": {"enabled": True},
            "config": {"map": {k: yaml.safe_load(c) for k, c in test_import.CONFIGS.items()}},
        }
    ],
    [
        {"driver": {}, "devicePlugin": {"config": {"data": test_import.CONFIGS}}},
        *test_import.DUMPS["generic"][0][3:6],
    ],
    *(nodes[-3:] for nodes, _ in test_import.DUMPS.values()),
]


def test_the_importer(fleetgen):
    rng, codes = random.Random(1), set()
    for _ in range(ROUNDS):
        items = mutated(rng, rng.choice(TO_IMPORT))
        Path("in.json").write_text("\n---\n".join(map(json.dumps, json.loads(items))))
        codes.add(fleetgen("import", "in.json").exit_code)
    assert {0, 1} <= codes <= {0, 1, 2}


WORKFLOW = {
    "on": {"workflow_dispatch": {"inputs": {"x": {"type": "choice", "options": ["cpu"]}}}},
    "jobs": {
        "a": {
            "runs-on": ["${{ matrix.r.name || inputs.x }}"],
            "strategy": {
                "matrix": {
                    "r": [{"name": "cpu"}],
                    "include": [{"r": "b"}],
                    "exclude": [{"r": {"name": "x"}}],
                }
            },
        },
        "b": {"uses": "./.github/workflows/in.yaml", "with": {"x": "${{ fromJSON('[1]') == 1 }}"}},
    },
}


@pytest.mark.parametrize("command", ["drift", "lint"])
def test_dumps_and_workflows(command, fleetgen, write_policy):
    rng, codes = random.Random(1), set()
    write_policy(
        policy(runners=test_drift.RUNNERS | test_workflows.RUNNERS, workflows={"paths": "in.yaml"})
    )
    dump = {"kind": "List", "items": [test_drift.scale_set(), test_drift.node("a", 2)]}
    for _ in range(ROUNDS // 3):
        Path("in.yaml").write_text(mutated(rng, dump if command == "drift" else WORKFLOW))
        codes.add(
            fleetgen(
                *(["drift", "in.yaml"] if command == "drift" else ["lint", "--strict"])
            ).exit_code
        )
    assert 1 in codes
    assert codes <= {0, 1, 2}
