"""Fractions of a GPU through Koordinator."""

import pytest

from fleetgen import compile_policy
from tests.support import (
    CASES,
    build,
    errors,
    gpus,
    job,
    parsed,
    policy,
    render,
)

GENERIC = {"provider": "generic"}
KOORDINATOR = {"k": gpus("t4", allocator="koordinator")}


def limits(spec):
    return {k.split("/")[1]: n for k, n in spec["containers"][0]["resources"]["limits"].items()}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("half", {"gpu.shared": "1", "gpu-core": "50", "gpu-memory-ratio": "50"}),
        ("uneven", {"gpu.shared": "1", "gpu-core": "50", "gpu-memory-ratio": "60"}),
        ("bytes", {"gpu.shared": "1", "gpu-core": "25", "gpu-memory": "8Gi"}),
        ("two-cards", {"gpu.shared": "2", "gpu-core": "200", "gpu-memory-ratio": "200"}),
        ("spread", {"gpu.shared": "2", "gpu-core": "150", "gpu-memory-ratio": "150"}),
    ],
)
def test_koordinator_amounts(name, expected):
    files = parsed(compile_policy(CASES / "good" / "fractions.yaml"))
    spec = files[f"infer/manifests/job-{name}.yaml"]["spec"]["template"]["spec"]
    assert limits(spec) == expected
    assert spec["schedulerName"] == "koord-scheduler"


@pytest.mark.parametrize(
    ("gpu", "rule"),
    [
        ({"fraction": 150}, "invalid-fraction"),
        ({"fraction": 0}, "invalid-fraction"),
        ({"fraction": 0.5}, "invalid-fraction"),
        ({"fraction": {"core": 50}}, "invalid-fraction"),
        ({"fraction": {"core": 200, "memory": "50%"}}, "invalid-fraction"),
        ({"fraction": 200, "count": 2}, "invalid-fraction"),
        ({"fraction": {"memory": "20Gi"}}, "no-fit"),  # the node has 30Gi, but no card has
        ({"fraction": 10, "count": 3}, "no-fit"),
        ({"fraction": 50, "shared": True}, "conflicting-keys"),
    ],
)
def test_bad_fractions(gpu, rule):
    assert errors(build(policy(KOORDINATOR, GENERIC, workloads=job(gpu=gpu)))) == [rule]


def test_fractions_are_packed_per_card():
    result = build(policy(KOORDINATOR, GENERIC, workloads=job(gpu={"fraction": 60})))
    assert (
        result.trees["prod"].cluster.workloads[0].main.capacity == 2
    )  # the node's total would allow 3


def test_hami_labels_the_pod_and_selects_on_the_same_label():
    cluster = GENERIC | {"koordinator": {"isolation": "hami"}}
    files = render(policy(KOORDINATOR, cluster, workloads=job(gpu={"fraction": 50})))
    template = files["manifests/job-job.yaml"]["spec"]["template"]
    label = {"koordinator.sh/gpu-isolation-provider": "HAMi-core"}
    assert template["metadata"]["labels"] == template["spec"]["nodeSelector"] == label


def test_the_users_koordinator_gates_are_added_to_ours():
    cluster = GENERIC | {"koordinator": {"values": {"featureGates": "Mine=true"}}}
    values = render(policy(KOORDINATOR, cluster))["values/koordinator.yaml"]
    assert values["featureGates"] == "Mine=true,EnableSyncGPUSharedResource=true"
