"""MIG under the device plugin."""

import pytest

from tests.support import (
    build,
    errors,
    gpus,
    job,
    job_spec,
    policy,
    required,
)

GENERIC = {"provider": "generic"}
OPERATOR = GENERIC | {"devicePlugin": {"install": "gpu-operator"}}


def limits(spec):
    return {k.split("/")[1]: n for k, n in spec["containers"][0]["resources"]["limits"].items()}


def test_mixed_strategy_names_the_resource_after_the_profile():
    pools = {"cut": gpus("a100-80gb", mig={"1g.10gb": 4, "3g.40gb": 1})}
    assert limits(job_spec(pools, OPERATOR, gpu={"mig": "3g.40gb"})) == {"mig-3g.40gb": "1"}


def test_single_strategy_keeps_slices_and_cards_apart_by_the_product_label():
    pools = {"cut": gpus("h200", mig={"1g.18gb": 7}), "whole": gpus("h200")}
    cluster = GENERIC | {"devicePlugin": {"migStrategy": "single"}}
    for gpu, product in (({"mig": "1g.18gb"}, "NVIDIA-H200-MIG-1g.18gb"), (1, "NVIDIA-H200")):
        spec = job_spec(pools, cluster, gpu=gpu)
        assert limits(spec) == {"gpu": "1"}
        assert required(spec) == [[("nvidia.com/gpu.product", "In", product)]]


def test_slices_can_be_time_sliced():
    sharing = {"strategy": "time-slicing", "replicas": 3}
    pools = {"cut": gpus("a100-40gb", mig={"3g.20gb": 2}, sharing=sharing)}
    result = build(policy(pools, OPERATOR, workloads=job(gpu={"mig": "3g.20gb", "shared": True})))
    assert "12 nvidia.com/mig-3g.20gb.shared" in result.files["prod/README.md"]
    assert 'nvidia.com/mig-3g.20gb.shared: "1"' in result.files["prod/manifests/job-job.yaml"]


@pytest.mark.parametrize(
    ("gpu", "layout", "fits"),
    [
        ("l4", {"1g.10gb": 1}, False),
        ("a100-40gb", {"1g.20gb": 1}, False),
        ("a100-40gb", {"1g.10gb": 5}, False),
        ("a100-40gb", {"3g.20gb": 2, "1g.5gb": 1}, False),  # memory runs out
        ("a100-40gb", {"4g.20gb": 1, "1g.5gb": 4}, False),  # compute runs out
        ("a100-40gb", {"4g.20gb": 1, "3g.20gb": 1}, True),
        ("h200", {"1g.18gb": 2, "2g.35gb": 1, "3g.71gb": 1}, True),
    ],
)
def test_layouts_are_checked_against_the_card(gpu, layout, fits):
    result = build(policy({"cut": gpus(gpu, mig=layout)}, OPERATOR))
    assert errors(result) == ([] if fits else ["invalid-mig"])
