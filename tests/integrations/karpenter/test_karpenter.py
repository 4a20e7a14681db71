"""What fleetgen renders for Karpenter, and how pods steer it."""

import pytest

from tests.support import (
    CPU,
    PREFERRED,
    REQUIRED,
    build,
    errors,
    gpus,
    job,
    job_spec,
    policy,
    preferred,
    render,
    required,
    rules,
)

GROWS = {"nodes": {"max": 4}}
TAINTED = GROWS | {"taints": ["nvidia.com/gpu:NoSchedule"]}
OWN = {"provider": "karpenter-aws"}
RENDERED = OWN | {"karpenter": {"nodeClass": "nodes"}}
POOLS = {"cpu": CPU | GROWS, "l4": gpus("l4") | TAINTED}
TYPED = {
    "cpu": GROWS | {"instanceTypes": ["c7i.2xlarge", "c7i.8xlarge"], "spot": "first"},
    "l4": TAINTED | {"instanceTypes": ["g6.12xlarge", "g6.16xlarge"]},
}
GPU, TYPE = "nvidia.com/gpu", "node.kubernetes.io/instance-type"
GPU_NAME, NODE_POOL = "karpenter.k8s.aws/instance-gpu-name", "karpenter.sh/nodepool"
NO_GPU, RUNNING = (GPU_NAME, "DoesNotExist"), ("nvidia.com/gpu.count", "Exists")
SLICED = {"sharing": {"strategy": "time-slicing", "replicas": 4}}


@pytest.mark.parametrize("pools", [POOLS, {}], ids=["pools", "no pools"])
def test_a_borrower_gets_a_new_cpu_node_or_a_gpu_node_that_runs(pools):
    spec = job_spec(pools, OWN, borrowGpuNodes=True)
    assert (required(spec), preferred(spec)) == ([[NO_GPU], [RUNNING]], [(100, NO_GPU)])


def test_pools_of_a_fixed_size_need_no_guard_unless_their_node_pools_are_ours():
    fixed = {"cpu": CPU, "l4": gpus("l4")}
    assert required(job_spec(fixed, OWN, borrowGpuNodes=True)) == []
    assert required(job_spec(fixed, RENDERED, borrowGpuNodes=True)) == [[NO_GPU], [RUNNING]]


def test_a_borrower_that_must_have_a_gpu_node_prefers_no_other():
    spec = job_spec(POOLS, OWN, borrowGpuNodes=True, pools="l4")
    assert (required(spec), preferred(spec)) == ([[(GPU_NAME, "In", "l4"), RUNNING]], [])


def test_no_term_of_a_borrower_contradicts_itself():
    terms = [
        {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        for key, value in ((GPU_NAME, "l4"), ("team", "a"))
    ]
    own = {"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}}
    pools = POOLS | {"cpu": POOLS["cpu"] | {"labels": {"team": "a"}}}
    assert required(job_spec(pools, OWN, borrowGpuNodes=True, pod=own)) == [
        [(GPU_NAME, "In", "l4"), RUNNING],
        [("team", "In", "a"), NO_GPU],
        [("team", "In", "a"), RUNNING],
    ]


def test_with_a_preference_to_give_up_the_term_for_new_nodes_comes_last():
    pools = POOLS | {"spot": CPU | GROWS | {"spot": True}}
    spec = job_spec(pools, OWN, borrowGpuNodes=True, preferPools="spot")
    assert required(spec) == [[RUNNING], [NO_GPU]]


def test_the_guard_rests_on_a_label_that_no_pool_declares():
    def guard(cluster=OWN, **labels):
        pools = POOLS | {"l4": POOLS["l4"] | {"labels": labels}}
        result = build(policy(pools, cluster, workloads=job(borrowGpuNodes=True)))
        terms = required(job_spec(pools, cluster, borrowGpuNodes=True))
        assert ("borrowers-add-gpu-nodes" in rules(result)) == (not terms)
        return terms and terms[1][0][0]

    stated = {f"{GPU}.count": "2", f"{GPU}.product": "NVIDIA-L4", f"{GPU}.memory": "23034"}
    assert guard(**{f"{GPU}.count": "2"}) == f"{GPU}.product"
    assert not guard(**stated)
    assert not guard(OWN | {"devicePlugin": {"gfd": False}})
    assert not guard({"provider": "eks-auto"})


def test_a_pods_own_preference_for_what_it_excludes_draws_a_warning():
    def warns(wanted):
        term = {"matchExpressions": [{"key": GPU_NAME, "operator": "In", "values": [wanted]}]}
        affinity = {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term}]}}
        workloads = job(gpu={"types": ["l4"]}, pod={"spec": {"affinity": affinity}})
        return "karpenter-preference" in rules(build(policy(POOLS, OWN, workloads=workloads)))

    assert (warns("h100"), warns("l4")) == (True, False)


def node_pool(pool, cluster=RENDERED):
    return render(policy({"p": pool}, cluster))["manifests/nodepool-p.yaml"]


def requirements(found):
    items = found["spec"]["template"]["spec"]["requirements"]
    return {each["key"]: each.get("values", each["operator"]) for each in items}


def test_a_node_pool_says_what_its_pool_does():
    pool = TYPED["l4"] | {"zones": ["a", "b"], "labels": {"team": "ml", NODE_POOL: "p"}}
    found = node_pool(pool)
    assert requirements(found) == {
        TYPE: ["g6.12xlarge", "g6.16xlarge"],
        "karpenter.sh/capacity-type": ["on-demand"],
        "kubernetes.io/arch": ["amd64"],
        "kubernetes.io/os": ["linux"],
        "topology.kubernetes.io/zone": ["a", "b"],
    }
    template = found["spec"]["template"]
    assert template["metadata"] == {"labels": {"team": "ml"}}
    assert template["spec"]["taints"] == [{"key": GPU, "effect": "NoSchedule"}]
    assert template["spec"]["nodeClassRef"]["name"] == "nodes"
    assert found["spec"]["limits"] == {"cpu": 4 * 64, GPU: 4 * 4}
    assert found["spec"]["disruption"]["consolidationPolicy"] == "WhenEmpty"


def test_a_pool_without_instance_types_asks_for_its_cards_or_for_none():
    cpu, l4 = node_pool(CPU | {"cpu": "15890m", "memory": "28Gi"}), node_pool(gpus("l4", 4))
    assert (requirements(cpu)[GPU_NAME], cpu["spec"]["limits"]) == ("DoesNotExist", {"cpu": 32})
    assert cpu["spec"]["weight"] > l4["spec"].get("weight", 0)
    count = requirements(l4)["karpenter.k8s.aws/instance-gpu-count"]
    assert (requirements(l4)[GPU_NAME], count) == (
        ["l4"],
        ["4"],
    )  # which leaves out parts of a card


def test_auto_mode_has_its_own_node_class_and_no_requirement_on_the_system():
    found = node_pool(TYPED["cpu"], RENDERED | {"provider": "eks-auto"})
    reference = found["spec"]["template"]["spec"]["nodeClassRef"]
    assert (reference["group"], reference["kind"]) == ("eks.amazonaws.com", "NodeClass")
    assert requirements(found)["karpenter.sh/capacity-type"] == ["spot", "on-demand"]
    assert "kubernetes.io/os" not in requirements(found)


def test_overlays_give_each_gpu_count_its_replicas_and_no_whole_gpu():
    files = render(policy({"p": TYPED["l4"] | SLICED}, RENDERED))
    capacities = [data["spec"]["capacity"] for path, data in files.items() if "overlay" in path]
    assert capacities == [{GPU: "0", f"{GPU}.shared": n} for n in ("16", "4")]
    assert files["manifests/nodepool-p.yaml"]["spec"]["limits"] == {"cpu": 256}
    assert not any("overlay" in path for path in render(policy(TYPED, RENDERED)))


def test_pods_select_our_pools_by_a_label_that_karpenter_knows():
    pools = TYPED | {"shared": TYPED["l4"] | {"sharing": SLICED["sharing"] | {"rename": False}}}
    text = policy(pools, RENDERED, workloads=job(gpu=1))
    assert required(job_spec(pools, RENDERED, gpu=1)) == [[(NODE_POOL, "In", "l4")]]
    assert set(rules(build(text))) == {"unused-pool"}


def test_a_node_pool_is_never_pruned_and_false_leaves_it_out():
    gitops = RENDERED | {"gitops": {"tool": "flux"}}
    files = render(policy(TYPED | {"l4": TYPED["l4"] | {"nodePool": False}}, gitops))
    [found] = [data for path, data in files.items() if "nodepool-" in path]
    assert found["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"


def node(**fields):
    return {"spec": {"template": {"spec": fields}}}


def test_own_fields_merge_in_and_requirements_by_their_key():
    cores = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "Gt", "values": [4]}
    own = node(requirements=[{"key": TYPE, "minValues": 2}, cores], expireAfter="Never")
    own["spec"] |= {
        "weight": 7,
        "limits": {"memory": 1.5},
        "disruption": {"budgets": [{"nodes": 0}]},
    }
    spec = node_pool(TYPED["cpu"] | {"nodePool": own})["spec"]
    first, *_, last = spec["template"]["spec"]["requirements"]
    assert (first["minValues"], len(first["values"]), last["values"]) == (2, 2, ["4"])
    assert (spec["weight"], spec["limits"]) == (7, {"cpu": 128, "memory": "1.5"})
    assert (spec["disruption"]["budgets"], spec["disruption"]["consolidateAfter"]) == (
        [{"nodes": "0"}],
        "5m",
    )


def asks(key, operator="In", *values):
    return node(requirements=[{"key": key, "operator": operator, "values": list(values)}])


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"nodePool": "maybe"}, "invalid-value"),
        ({"nodePool": {"weight": 1}}, "unknown-key"),
        ({"nodePool": {"spec": {"weight": 0}}}, "invalid-value"),
        ({"nodePool": {"spec": {"template": None}}}, "missing-key"),
        ({"nodePool": {"spec": {"limits": {"cpus": 4}}}}, "unknown-key"),
        ({"nodePool": {"spec": {"limits": {"cpu": "many"}}}}, "invalid-value"),
        (
            {"nodePool": {"spec": {"disruption": {"budgets": [{"nodes": 1, "duration": "1h"}]}}}},
            "invalid-value",
        ),
        ({"nodePool": {"metadata": {"name": "other"}}}, "owned-key"),
        ({"nodePool": node(expireAfter="30d")}, "invalid-value"),
        ({"nodePool": node(taints=[])}, "owned-key"),
        (
            {"nodePool": node(startupTaints=[{"key": GPU, "effect": "NoSchedule"}])},
            "conflicting-keys",
        ),
        ({"nodePool": asks(TYPE, "In", "g5.xlarge")}, "owned-key"),
        ({"nodePool": asks("karpenter.sh/capacity-type", "In", "spot")}, "owned-key"),
        ({"nodePool": asks("team", "In", "a b")}, "invalid-value"),
        ({"nodePool": asks("team", "In")}, "invalid-value"),
        ({"nodePool": asks("team", "Gt", "a")}, "invalid-value"),
        ({"nodePool": asks("karpenter.k8s.aws/instance-gpus", "In", "1")}, "invalid-value"),
        ({"labels": {NODE_POOL: "other"}}, "conflicting-keys"),
        ({"labels": {"kubernetes.io/hostname": "a"}}, "conflicting-keys"),
    ],
)
def test_what_karpenter_would_refuse_or_ignore_is_refused(keys, rule):
    assert errors(build(policy({"p": TYPED["l4"] | keys}, RENDERED))) == [rule]


@pytest.mark.parametrize(
    ("pool", "cluster"),
    [(CPU, {"karpenter": {}}), (CPU | {"nodePool": {"spec": {"weight": 1}}}, OWN)],
)
def test_keys_that_would_have_no_effect_are_refused(pool, cluster):
    assert errors(build(policy({"p": pool}, cluster))) == ["conflicting-keys"]


@pytest.mark.parametrize(
    ("disruption", "warns"),
    [
        ({"consolidateAfter": "1h"}, False),
        ({"consolidationPolicy": "WhenEmptyOrUnderutilized"}, True),
        ({"consolidationPolicy": "Balanced", "budgets": [{"nodes": "0"}]}, False),
        (
            {"consolidationPolicy": "Balanced", "budgets": [{"nodes": 0, "reasons": ["Drifted"]}]},
            True,
        ),
        (None, True),
    ],
)
def test_runners_are_evictable_where_a_node_pool_consolidates_busy_nodes(disruption, warns):
    pools = {"p": TYPED["cpu"] | {"nodePool": {"spec": {"disruption": disruption}}}}
    result = build(policy(pools, RENDERED, runners={"a": {"max": 1}, "b": {"max": 1}}))
    assert rules(result) == ["evictable-runners"] * warns


def test_the_clusters_fields_lie_beneath_each_pools():
    shared = {"spec": {"weight": 5, "disruption": {"consolidateAfter": "1h"}}}
    cluster = OWN | {"karpenter": {"nodePool": shared}}
    spec = node_pool(TYPED["cpu"] | {"nodePool": {"spec": {"weight": 6}}}, cluster)["spec"]
    assert (spec["weight"], spec["disruption"]["consolidateAfter"]) == (6, "1h")
    assert node_pool(TYPED["l4"], cluster)["spec"]["weight"] == 5


def test_the_readme_asks_for_no_label_that_a_node_pool_sets():
    pools = {"p": TYPED["l4"] | SLICED | {"labels": {"team": "ml"}}}
    ours, theirs = (build(policy(pools, each)).files["prod/README.md"] for each in (RENDERED, OWN))
    assert ("## Node labels" in ours, "## Node labels" in theirs) == (False, True)
    assert "0 to 4 of g6.12xlarge, g6.16xlarge" in ours


def test_the_guard_rests_on_no_label_that_the_pod_asks_about():
    term = {"matchExpressions": [{"key": RUNNING[0], "operator": "NotIn", "values": ["8"]}]}
    own = {"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}}
    for spec in (
        job_spec(POOLS, OWN, borrowGpuNodes=True, pod=own),
        job_spec(POOLS, OWN | {"gpuNodeLabel": RUNNING[0]}, borrowGpuNodes=True),
    ):
        assert [each[-1] for each in required(spec)] == [NO_GPU, (f"{GPU}.product", "Exists")]


@pytest.mark.parametrize(
    ("pool", "words"),
    [
        (
            TYPED["cpu"] | {"nodePool": asks("karpenter.k8s.aws/instance-cpu", "Lt", "9")},
            "cannot launch c7i.8xlarge",
        ),
        (
            TYPED["cpu"] | {"nodePool": {"spec": {"limits": {"cpu": 8}}}},
            "cannot launch c7i.8xlarge",
        ),
        (TYPED["cpu"] | {"nodePool": {"spec": {"limits": {"cpu": 64}}}}, "limits for 2 of"),
        (TYPED["cpu"] | {"arch": "arm64"}, "cannot launch c7i.2xlarge, c7i.8xlarge"),
        (TYPED["cpu"] | {"gpus": {"type": "l4"}}, "no known instance type with the pool's GPUs"),
        (
            CPU | {"nodePool": asks("karpenter.k8s.aws/instance-cpu", "Lte", "8")},
            "more than 7.91 cpu",
        ),
    ],
)
def test_a_node_pool_must_be_able_to_launch_what_its_pool_describes(pool, words):
    [finding] = build(policy({"p": pool}, RENDERED)).findings
    assert (finding.rule.name, words in finding.message) == ("unlaunchable-nodes", True)


def test_a_borrower_keeps_the_cpu_nodes_that_the_policy_leaves_out():
    spec = job_spec({"l4": POOLS["l4"]}, OWN, borrowGpuNodes=True)
    assert (required(spec), preferred(spec)) == ([[NO_GPU], [RUNNING]], [(100, NO_GPU)])
    own = {"spec": {"nodeSelector": {GPU_NAME: "l4"}}}
    spec = job_spec({"l4": POOLS["l4"]}, OWN, borrowGpuNodes=True, pod=own)
    assert (required(spec), preferred(spec)) == ([[RUNNING]], [])


def test_an_empty_list_item_says_nothing():
    own = node(requirements=[None], startupTaints=[None])
    found = node_pool(TYPED["cpu"] | {"nodePool": own})
    assert requirements(found) == requirements(node_pool(TYPED["cpu"]))
