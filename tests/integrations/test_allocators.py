"""MIG, DRA and Koordinator."""

import pytest

from fleetgen import compile_policy
from tests.support import (
    CASES,
    build,
    errors,
    gpus,
    job,
    job_spec,
    parsed,
    policy,
    preferred,
    render,
    required,
)

GENERIC = {"provider": "generic"}
OPERATOR = GENERIC | {"devicePlugin": {"install": "gpu-operator"}}
MIXED = gpus("t4") | {"gpus": [{"type": "t4", "count": 1}, {"type": "a100-40gb", "count": 2}]}
DRA = {"mixed": MIXED | {"allocator": "dra"}}
KOORDINATOR = {"k": gpus("t4", allocator="koordinator")}


def limits(spec):
    return {k.split("/")[1]: n for k, n in spec["containers"][0]["resources"]["limits"].items()}


def claim(pools=DRA, **gpu):
    files = render(policy(pools, GENERIC, workloads=job(gpu=gpu)))
    return next(data for data in files.values() if data.get("kind", "").startswith("ResourceClaim"))


def devices(**arguments):
    return claim(**arguments)["spec"]["spec"]["devices"]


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


def test_claim_selects_by_driver_name_and_memory_and_wants_one_model():
    found = devices(count=2, types=["a100-40gb"], memory="24Gi")
    by_name, by_memory = (
        s["cel"]["expression"] for s in found["requests"][0]["exactly"]["selectors"]
    )
    assert by_name.endswith("productName in ['NVIDIA A100-SXM4-40GB', 'NVIDIA A100-PCIE-40GB']")
    assert by_memory.endswith("memory.compareTo(quantity('24Gi')) >= 0")
    assert found["constraints"] == [
        {"requests": ["gpu"], "matchAttribute": "gpu.nvidia.com/productName"}
    ]


def test_three_cards_of_two_models_do_not_make_three_of_one():
    assert errors(build(policy(DRA, GENERIC, workloads=job(gpu=3)))) == ["no-fit"]


def test_inside_a_mixed_node_the_smallest_card_is_tried_first():
    choices = devices(count=1)["requests"][0]["firstAvailable"]
    assert "Tesla T4" in choices[0]["selectors"][0]["cel"]["expression"]
    assert choices[-1] == {"name": "any", "deviceClassName": "gpu.nvidia.com", "count": 1}


def test_prefer_across_dra_nodes_also_gets_node_affinity():
    pools = {name: gpus(name, allocator="dra") for name in ("t4", "l4")}
    spec = job_spec(pools, GENERIC, gpu={"prefer": ["l4"]})
    assert preferred(spec) == [(100, ("nvidia.com/gpu.product", "In", "NVIDIA-L4"))]
    assert spec["containers"][0]["resources"] == {"claims": [{"name": "gpu"}]}


def test_a_claims_name_follows_its_content():
    names = [claim(memory=memory)["metadata"]["name"] for memory in ("20Gi", "20Gi", "24Gi")]
    assert names[0] == names[1] != names[2]


def test_a_product_name_stays_text_in_cel():
    text = policy(
        {"odd": gpus("odd", allocator="dra")},
        GENERIC,
        gpuTypes={"odd": {"memory": "8Gi", "products": ["A'] || true \\ B"]}},
        workloads=job(gpu={"types": ["odd"]}),
    )
    [request] = render(text)["manifests/resourceclaimtemplate-job.yaml"]["spec"]["spec"]["devices"][
        "requests"
    ]
    assert request["exactly"]["selectors"][0]["cel"]["expression"].endswith(
        r"['A\'] || true \\ B']"
    )


@pytest.mark.parametrize("gpu", [{"types": ["t4"]}, {"memory": "20Gi"}, {"prefer": ["t4"]}])
def test_the_device_plugin_cannot_choose_inside_a_node(gpu):
    [finding] = build(policy({"mixed": MIXED}, GENERIC, workloads=job(gpu=gpu))).findings
    assert finding.rule.name == "mixed-node"
    assert "allocator: dra" in finding.fix


def test_gates_go_into_the_readme_when_the_component_is_not_installed():
    cluster = GENERIC | {"dra": {"install": False}, "koordinator": {"install": False}}
    files = build(
        policy(DRA | KOORDINATOR, cluster, workloads=job(gpu={"sharedClaim": "mps"}))
    ).files
    assert "MPSSupport" in files["prod/README.md"]
    assert "EnableSyncGPUSharedResource" in files["prod/README.md"]
    assert not [path for path in files if "koordinator" in path or "dra-driver" in path]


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
