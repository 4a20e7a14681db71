"""Claims through DRA."""

import pytest

from tests.support import (
    build,
    errors,
    gpus,
    job,
    job_spec,
    policy,
    preferred,
    render,
)

GENERIC = {"provider": "generic"}
MIXED = gpus("t4") | {"gpus": [{"type": "t4", "count": 1}, {"type": "a100-40gb", "count": 2}]}
DRA = {"mixed": MIXED | {"allocator": "dra"}}


def claim(pools=DRA, **gpu):
    files = render(policy(pools, GENERIC, workloads=job(gpu=gpu)))
    return next(data for data in files.values() if data.get("kind", "").startswith("ResourceClaim"))


def devices(**arguments):
    return claim(**arguments)["spec"]["spec"]["devices"]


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
