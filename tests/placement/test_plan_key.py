"""Runners share a plan only if they differ in nothing that placement reads."""

import pytest

from tests.support import CPU, build, gpus, policy, render

POOLS = {"cpu": CPU, "l4": gpus("l4"), "a100": gpus("a100-80gb", 8, cpu=128)}
FIRST = {"gpu": 1, "resources": {"requests": {"cpu": 8}}}


def test_runners_that_differ_in_environment_and_a_harmless_size_share_one_plan():
    runners = {
        f"r{n}": FIRST | {"env": {"N": str(n)}, "resources": {"requests": {"cpu": n}}}
        for n in (1, 2, 16)
    }
    placed = build(policy(POOLS, runners=runners)).trees["prod"].cluster.pod_sets
    assert len({id(each.patch) for each in placed}) == 1


@pytest.mark.parametrize(
    "difference",
    [
        {"gpu": 4},
        {"gpu": {"types": ["a100-80gb"]}},
        {"gpu": {"prefer": ["a100-80gb"]}},
        {"resources": {"requests": {"cpu": 100}}},
        {"pools": ["l4"]},
        {"preferPools": ["a100"]},
        {"arch": "amd64"},
        {"mode": "kubernetes"},
        {"pod": {"spec": {"nodeSelector": {"cloud.google.com/gke-accelerator": "nvidia-l4"}}}},
    ],
    ids=str,
)
def test_a_runner_renders_the_same_with_and_without_a_neighbour(difference):
    alone = {"second": FIRST | difference}
    files = [render(policy(POOLS, runners=each)) for each in (alone, {"first": FIRST} | alone)]
    assert files[0]["values/runners/second.yaml"] == files[1]["values/runners/second.yaml"]


def test_each_workload_gets_a_claim_of_its_own():
    files = render(policy({"l4": gpus("l4", allocator="dra")}, runners={"a": FIRST, "b": FIRST}))
    specs = (files[f"values/runners/{name}.yaml"]["template"]["spec"] for name in "ab")
    assert [spec["resourceClaims"][0]["resourceClaimTemplateName"][0] for spec in specs] == [
        "a",
        "b",
    ]
