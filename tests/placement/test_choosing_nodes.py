"""The keys by which pods choose nodes, and the pool keys that they choose by."""

import pytest

from tests.support import (
    CPU,
    build,
    errors,
    gpus,
    job,
    job_spec,
    policy,
    preferred,
    required,
    rules,
)

GROUPS = {name: CPU | {"labels": {"group": name}} for name in ("ci-a", "ci-b", "web")}


@pytest.mark.parametrize("pools", ["ci-*", ["ci-[ab]"], ["ci-a", "?i-b"]])
def test_a_glob_allows_the_pools_that_it_matches(pools):
    assert required(job_spec(GROUPS, pools=pools)) == [[("group", "In", "ci-a", "ci-b")]]


@pytest.mark.parametrize("pools", ["db-*", "[", "CI-*"])
def test_a_glob_must_match_a_pool(pools):
    assert errors(build(policy(GROUPS, workloads=job(pools=pools)))) == ["unknown-name"]


def test_only_a_pool_that_is_named_in_full_must_suit_the_pod():
    pools = GROUPS | {"ci-a": GROUPS["ci-a"] | {"cpu": 1}}

    def warns(listed):
        workloads = job(pools=listed, resources={"requests": {"cpu": 2}})
        return "unreachable-pool" in rules(build(policy(pools, workloads=workloads)))

    assert (warns("ci-*"), warns(["ci-a", "ci-b"])) == (False, True)


TEAMS = {
    "ml": CPU | {"taints": ["team=ml:NoSchedule", "slow=yes:NoSchedule"]},
    "web": CPU | {"cpu": 1, "taints": ["team=web:NoExecute"]},
}


def test_a_value_passes_that_value_alone():
    assert job_spec(TEAMS, tolerate="team=web")["tolerations"] == [
        {"key": "team", "operator": "Equal", "value": "web", "effect": "NoExecute"}
    ]
    [workload] = (
        build(policy(TEAMS, workloads=job(tolerate=["team=ml", "slow"])))
        .trees["prod"]
        .cluster.workloads
    )
    assert [pool.name for pool in workload.main.pools] == ["ml"]


@pytest.mark.parametrize(
    ("name", "rule"),
    [("team=db", "unknown-name"), ("team=a b", "invalid-name"), ("=ml", "invalid-name")],
)
def test_a_value_must_be_that_of_a_pool(name, rule):
    assert errors(build(policy(TEAMS, workloads=job(tolerate=name)))) == [rule]


def test_advice_names_the_value_only_where_the_key_would_open_another_pool():
    [no_fit] = build(policy(TEAMS, workloads=job(resources={"requests": {"cpu": 2}}))).findings
    assert "`tolerate: [team=ml, slow]`" in no_fit.fix
    [unused] = build(policy(TEAMS, workloads=job(tolerate="team=web"))).findings
    assert "`tolerate: [team=ml, slow]`" in unused.fix


ARCH = "kubernetes.io/arch"
SPOT_LABELS = {
    "gke": ("cloud.google.com/gke-spot", "true"),
    "eks": ("eks.amazonaws.com/capacityType", "SPOT"),
    "aks": ("kubernetes.azure.com/scalesetpriority", "spot"),
    "oke": ("oci.oraclecloud.com/oke-is-preemptible", "true"),
    "karpenter-aws": ("karpenter.sh/capacity-type", "spot"),
    "eks-auto": ("karpenter.sh/capacity-type", "spot"),
}
MARKET = {"spot": CPU | {"spot": True}, "steady": CPU}


def placed(text):
    result = build(text)
    assert result.ok, "\n".join(map(str, result.findings))
    return {each.pods.name: each for each in result.trees["prod"].cluster.pod_sets}


def ranks(pools, cluster=None, /, **keys):
    [pods] = placed(policy(pools, cluster, workloads=job(**keys))).values()
    return {pool.name: rank for pool, rank in pods.ranks.items()}


@pytest.mark.parametrize("provider", SPOT_LABELS)
def test_spot_gives_the_providers_label_and_its_taint_if_it_adds_one(provider):
    key, value = SPOT_LABELS[provider]
    keys = {"pools": "spot"} | ({"tolerate": key} if provider in ("aks", "oke") else {})
    text = policy(MARKET, {"provider": provider}, workloads=job(**keys))
    assert rules(build(text)) == ["unused-pool"]
    assert required(job_spec(MARKET, {"provider": provider}, **keys)) == [[(key, "In", value)]]
    assert ("spot" in ranks(MARKET, {"provider": provider})) == ("tolerate" not in keys)


@pytest.mark.parametrize("provider", SPOT_LABELS)
def test_a_pod_can_be_kept_off_spot_nodes(provider):
    assert ranks(MARKET, {"provider": provider}, pools="steady") == {"steady": 1}


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"spot": "first"}, "conflicting-keys"),
        ({"spot": "maybe"}, "invalid-value"),
        ({"spot": ["first"]}, "invalid-value"),
        ({"spot": False, "labels": {"cloud.google.com/gke-spot": "true"}}, "conflicting-keys"),
        ({"arch": "x86"}, "invalid-value"),
        ({"arch": "amd64", "labels": {ARCH: "arm64"}}, "conflicting-keys"),
        ({"zones": ["a", "b"], "labels": {"topology.kubernetes.io/zone": "a"}}, "conflicting-keys"),
        ({"zones": ["a b"]}, "invalid-name"),
        ({"zones": [""]}, "invalid-value"),
    ],
)
def test_a_pools_keys_must_be_valid_and_agree_with_its_labels(keys, rule):
    assert errors(build(policy({"a": CPU | keys}))) == [rule]


BOTH = {"x86": CPU | {"arch": "amd64"}, "arm": CPU | {"arch": "arm64"}}


@pytest.mark.parametrize("provider", ["gke", "eks"])
@pytest.mark.parametrize(
    ("arch", "pools"), [("amd64", ["x86"]), ("ARM64", ["arm"]), ("any", ["x86", "arm"])]
)
def test_arch_selects_its_nodes_and_passes_the_providers_taint(provider, arch, pools):
    assert list(ranks(BOTH, {"provider": provider}, arch=arch)) == pools
    spec = job_spec(BOTH, {"provider": provider}, arch=arch)
    assert spec.get("nodeSelector") == (None if arch == "any" else {ARCH: arch.lower()})
    assert ("tolerations" in spec) == (provider == "gke" and arch != "amd64")


def test_arch_must_agree_with_the_pods_own_selector():
    workloads = job(arch="amd64", pod={"spec": {"nodeSelector": {ARCH: "arm64"}}})
    assert errors(build(policy(BOTH, workloads=workloads))) == ["conflicting-keys"]


def test_one_finding_names_all_that_reach_both_architectures():
    text = policy(BOTH, {"provider": "eks"}, runners={f"r{i}": {"max": 1} for i in range(9)})
    [finding] = build(text).findings
    assert 'runner "r2" and 6 more can land on the Arm nodes of arm' in finding.message


def test_spot_comes_first_then_on_demand_then_borrowed_nodes():
    pools, keys = MARKET | {"l4": gpus("l4")}, {"preferPools": "spot", "borrowGpuNodes": True}
    assert ranks(pools, **keys) == {"spot": 1, "steady": 2, "l4": 3}
    spec = job_spec(pools, **keys)
    assert [term[0] for term in preferred(spec)] == [100, 1]
    assert required(spec) == []


def test_the_usual_order_breaks_ties_within_a_glob_and_orders_the_rest():
    pools = {
        f"{gpu}-{kind}": gpus(gpu, spot=kind == "spot")
        for gpu in ("l4", "h200")
        for kind in ("steady", "spot")
    }
    order = ranks(pools, preferPools="*-spot", gpu={"prefer": ["h200", "l4"]})
    assert sorted(order, key=order.get) == ["h200-spot", "l4-spot", "h200-steady", "l4-steady"]
    order = ranks(pools, preferPools="h200-steady", gpu=1)
    assert order == {"h200-steady": 1, "l4-steady": 2, "l4-spot": 2, "h200-spot": 3}


def test_no_pool_earns_the_weight_of_its_rank_twice():
    labels = {"p-a": {"x": "1", "y": "1"}, "p-b": {"x": "2", "y": "2"}, "p-c": {"x": "1", "y": "3"}}
    labels |= {"m": {"x": "1", "y": "2"}, "n": {"x": "2", "y": "1"}}
    pools = {name: CPU | {"labels": own} for name, own in labels.items()}
    assert ranks(pools, preferPools="p-*") == {"p-a": 1, "p-b": 1, "p-c": 1, "m": 2, "n": 2}


@pytest.mark.parametrize(("first", "rule"), [("c", "unknown-name"), ("a", "missing-node-label")])
def test_a_preferred_pool_must_exist_and_differ_from_the_others(first, rule):
    assert errors(build(policy({"a": CPU, "b": CPU}, workloads=job(preferPools=first)))) == [rule]


def pools_of_each_pod(pools, /, **keys):
    runners = {"ci": {"mode": "kubernetes-novolume"} | keys}
    found = placed(policy(pools, {"provider": "eks"}, runners=runners))
    return {name: {p.name: rank for p, rank in each.ranks.items()} for name, each in found.items()}


def test_an_unpinned_job_pod_has_its_own_placement():
    assert pools_of_each_pod(GROUPS, pools="web", job={"pools": "ci-*", "preferPools": "ci-b"}) == {
        "job": {"ci-b": 1, "ci-a": 2},
        "runner": {"web": 1},
    }
    assert pools_of_each_pod(BOTH, arch="amd64", job={"arch": "arm64"}) == {
        "job": {"arm": 1},
        "runner": {"x86": 1},
    }
    assert pools_of_each_pod(TEAMS | {"any": CPU}, job={"tolerate": "team=web"}) == {
        "job": {"web": 1, "any": 1},
        "runner": {"any": 1},
    }


def test_a_gpu_runner_keeps_its_pools_once_the_job_has_its_own():
    pools = GROUPS | {"l4": gpus("l4"), "t4": gpus("t4")}
    assert pools_of_each_pod(pools, gpu=1, pools="web", job={"pools": "t4"}) == {
        "job": {"t4": 1},
        "runner": {"web": 1},
    }


@pytest.mark.parametrize(
    ("mode", "rule"), [("kubernetes", "conflicting-keys"), ("kubernetes-novolume", "unknown-name")]
)
def test_a_job_pods_keys_are_refused_at_their_own_line(mode, rule):
    text = policy(GROUPS, runners={"ci": {"mode": mode, "job": {"pools": "nowhere"}}})
    [finding] = [each for each in build(text).findings if each.rule.name == rule]
    assert text.splitlines()[finding.position.line - 1].strip() == "pools: nowhere"


@pytest.mark.parametrize("first", ["spot", "sp*"])
def test_a_preferred_pool_that_is_out_of_reach_draws_a_warning_with_the_way_in(first):
    findings = build(policy(MARKET, {"provider": "aks"}, workloads=job(preferPools=first))).findings
    [finding] = [each for each in findings if each.rule.name == "unreachable-pool"]
    assert finding.fix.startswith("add `tolerate: [kubernetes.azure.com/scalesetpriority]`")


@pytest.mark.parametrize(
    ("count", "cluster", "warns"), [(8, {}, False), (9, {}, True), (14, {"scheduler": {}}, False)]
)
def test_many_ranks_stay_distinct_and_need_the_scheduler(count, cluster, warns):
    pools = {f"p{index}": CPU | {"labels": {"group": f"g{index}"}} for index in range(count)}
    text = policy(pools, cluster, workloads=job(preferPools=list(pools)))
    assert rules(build(text)) == ["close-weights"] * warns
    assert list(ranks(pools, cluster, preferPools=list(pools)).values()) == [*range(1, count + 1)]


@pytest.mark.parametrize("keys", [{}, {"arch": "amd64"}])
def test_advice_on_an_arm_pool_names_arch(keys):
    findings = build(policy(BOTH, workloads=job(preferPools="arm", **keys))).findings
    assert [
        (each.rule.name, "`arch: " in each.fix, "tolerate" in each.fix) for each in findings
    ] == [
        ("unused-pool", True, False),
        ("unreachable-pool", True, False),
    ]


@pytest.mark.parametrize("section", ["job", "listener"])
def test_advice_for_a_second_pod_names_its_section(section):
    runners = {"ci": {"mode": "kubernetes-novolume", section: {"pools": "web"}}}
    [no_fit] = build(policy(TEAMS | {"any": CPU}, runners=runners)).findings
    assert no_fit.fix == f"add `tolerate: [team=web]` under `{section}`"


def test_a_runner_that_follows_its_job_says_why_it_tolerates_the_taint():
    runners = {"ci": {"mode": "kubernetes-novolume", "gpu": 1}}
    patch = placed(policy({"l4": gpus("l4")}, runners=runners))["runner"].patch
    assert "tolerates nvidia.com/gpu:NoSchedule" in [reason.what for reason in patch.reasons]


@pytest.mark.parametrize("keys", [{"pools": "db"}, {"tolerate": "team=db"}])
def test_a_switched_off_runner_may_name_what_its_cluster_lacks(keys):
    off, on = (build(policy(TEAMS, runners={"ci": keys | {"max": most}})) for most in (0, 1))
    assert (errors(off), "switched-off-misfit" in rules(off)) == ([], True)
    assert errors(on) == ["unknown-name"]
