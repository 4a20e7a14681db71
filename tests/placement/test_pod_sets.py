"""Entries with several pods, and pools that leave something unsaid."""

import json

import pytest

from fleetgen import compile_policy
from fleetgen.commands.explain import explain
from fleetgen.commands.simulate import objects
from tests.support import (
    CASES,
    CPU,
    REQUIRED,
    build,
    errors,
    gpus,
    job,
    job_spec,
    parsed,
    policy,
    render,
    required,
    rules,
)

ARCH, ZONE = "kubernetes.io/arch", "topology.kubernetes.io/zone"
GENERIC = {"provider": "generic"}
VOID = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}


def case(name):
    return compile_policy(CASES / "pod-sets" / f"{name}.yaml")


def workload(result):
    assert result.ok, result.findings
    [tree] = result.trees.values()
    return tree.cluster.workloads[0]


def spec(**fields):
    return {"pod": {"spec": fields}}


def cores(count):
    return {"resources": {"requests": {"cpu": count}}}


def runner(pools=None, cluster=None, **keys):
    return build(policy(pools, cluster, runners={"ci": keys}))


def test_advice_is_for_the_pool_that_the_selector_names():
    [finding] = case("advice-for-the-wrong-pool").findings
    assert (finding.rule.name, finding.fix) == ("no-fit", "add `tolerate: [chip, zone]`")


@pytest.mark.parametrize(
    "choice", [{"gpu": 1, "pools": ["l4"]}, {"gpu": {"types": ["l4"]}}, {"gpu": {"memory": "20Gi"}}]
)
def test_advice_is_for_the_pool_that_any_other_key_chooses(choice):
    pools = {"t4": gpus("t4", cpu=99), "l4": gpus("l4", taints=["team:NoSchedule"])}
    [finding] = build(policy(pools, workloads=job(**choice, **cores(80)))).findings
    assert finding.fix == "add `tolerate: [team]` and ask for less cpu"


def test_a_claims_name_does_not_make_it_a_gpu():
    pod = parsed(case("claim-name"))["c/manifests/job-w.yaml"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["env"] == [VOID]


@pytest.mark.parametrize(
    ("allocator", "name", "is_hidden"),
    [("device-plugin", "gpu", True), ("dra", "gpudirect", True), ("dra", "my-gpu", False)],
)
def test_only_where_claims_hand_out_gpus_may_one_be_a_gpu(allocator, name, is_hidden):
    claim = spec(resourceClaims=[{"name": name, "resourceClaimName": "a"}])
    keys = claim | {"resources": {"claims": [{"name": name}]}, "pools": ["a"]}
    pod = job_spec({"a": gpus("l4", allocator=allocator)}, GENERIC, **keys)
    assert pod["containers"][0].get("env") == ([VOID] if is_hidden else None)


def test_a_cluster_without_pools_may_hand_out_gpus_by_claim():
    claim = spec(resourceClaims=[{"name": "gpu", "resourceClaimName": "a"}])
    pod = job_spec({}, borrowGpuNodes=True, resources={"claims": [{"name": "gpu"}]}, **claim)
    assert "env" not in pod["containers"][0]


def test_neither_a_network_claim_nor_an_amount_of_zero_is_a_gpu():
    claim = spec(resourceClaims=[{"name": "nic", "resourceClaimName": "a"}])
    assert "unasked-gpu-nodes" in rules(runner(cluster=GENERIC, **claim))
    pod = job_spec(
        {"a": gpus("l4")}, GENERIC, pools=["a"], resources={"limits": {"nvidia.com/gpu": "0m"}}
    )
    assert pod["containers"][0]["env"] == [VOID]


def test_a_borrowers_sidecar_with_a_gpu_is_found():
    assert "borrower-with-gpu" in rules(case("borrower-with-gpu-sidecar"))


def test_a_pinned_job_is_added_to_a_runners_pod_level_requests():
    [finding] = (each for each in case("pod-level-requests").findings if each.is_error)
    assert (finding.rule.name, finding.details) == ("no-fit", ("cpu: a node has 16 cpu, 65 asked",))


def test_a_pinned_job_is_added_to_what_the_runners_start_books():
    start = spec(initContainers=[{"name": "a", "image": "a"} | cores(10)])
    assert errors(runner({"cpu": CPU}, mode="kubernetes", job=cores(7), **start)) == ["no-fit"]


def test_the_runner_pod_is_checked_beside_its_job_pod():
    [finding] = case("second-pod-unchecked").findings
    assert finding.rule.name == "unasked-gpu-nodes"
    assert finding.message.startswith('the runner pod of runner "r" asks for no GPU')


def test_pods_that_stray_for_one_cause_are_one_finding():
    result = runner(cluster=GENERIC, mode="kubernetes-novolume", job=cores(1))
    assert [f.message.partition(" asks")[0] for f in result.findings] == ['runner "ci"']


@pytest.mark.parametrize("mode", ["kubernetes", "kubernetes-novolume"])
@pytest.mark.parametrize("where", ["runner", "job"])
def test_rules_on_a_borrowers_containers_run_on_both_pods(mode, where):
    side = spec(
        containers=[{"name": "side", "image": "a", "securityContext": {"privileged": True}}]
    )
    found = rules(
        runner(mode=mode, borrowGpuNodes=True, **({"job": side} if where == "job" else side))
    )
    assert (found.count("privileged-borrower"), found.count("sidecar-without-requests")) == (1, 1)


def test_warm_runners_hold_no_job_pods():
    assert "overbooked-nodes" not in rules(case("warm-runners-have-no-job"))
    warm = {"mode": "kubernetes", "min": 2, "job": cores(1)} | cores(10)
    assert "overbooked-nodes" in rules(build(policy({"cpu": CPU}, runners={"a": warm, "b": warm})))


def test_explain_and_the_readme_list_each_scheduled_pod_set():
    result = runner(mode="kubernetes-novolume", gpu=1, min=1, max=2, listener={"pools": ["cpu"]})
    found = explain(workload(result))
    assert [(each["pod"], each["min"], each["max"]) for each in found["companions"]] == [
        ("runner", 1, 2),
        ("listener", 1, 1),
    ]
    assert "| `ci/runner` | runner | 1 to 2 | 110 |  | 220 |" in result.files["prod/README.md"]
    pinned = explain(workload(runner(mode="kubernetes", job=cores(2), **cores(1))))
    assert (pinned["pod"], pinned["sameNode"], pinned["requests"]) == (
        "runner",
        ["job"],
        {"cpu": "3"},
    )


@pytest.mark.parametrize(("mode", "notes"), [("kubernetes", 1), ("kubernetes-novolume", 0)])
def test_simulate_says_that_two_pods_run_as_one_only_if_they_do(mode, notes):
    placed = workload(runner(mode=mode, job=cores(1))).pod_sets.values()
    assert (
        sum("as one pod" in note for each in placed for note in objects.approximations(each, {}))
        == notes
    )


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("label-that-every-node-has", "the pool does not state that label"),
        ("label-with-two-spellings", "its nodes have nvidia-h100-80gb or nvidia-h100-mega-80gb"),
        ("unstated-disk", "disk was not checked"),
    ],
)
def test_what_a_pool_leaves_open_is_no_error_and_explain_says_so(name, said, fleetgen):
    assert case(name).findings == ()
    arguments = ("explain", "w", "-f", CASES / "pod-sets" / f"{name}.yaml")
    [row] = [line for line in fleetgen(*arguments).stdout.splitlines() if said in line]
    assert row.split()[1] == "maybe"
    [pool] = json.loads(fleetgen(*arguments, "--format=json").stdout)["placements"][0]["pools"]
    assert (pool["fits"], said in pool["unknown"][0]) == (True, True)


@pytest.mark.parametrize(("provider", "expected"), [("gke", []), ("generic", ["no-fit"])])
def test_only_a_clouds_nodes_are_sure_to_have_a_zone(provider, expected):
    result = runner({"cpu": CPU}, {"provider": provider}, **spec(nodeSelector={ZONE: "a"}))
    assert errors(result) == expected


def test_a_pool_that_states_the_selected_value_is_the_one_that_counts():
    pools = {"arm": gpus("l4", labels={ARCH: "arm64"}), "unsaid": gpus("t4")}
    keys = spec(nodeSelector={ARCH: "arm64"}) | {"gpu": 1}
    found = explain(workload(build(policy(pools, workloads=job(**keys)))))
    assert [(pool["fits"], len(pool["unknown"])) for pool in found["pools"]] == [
        (True, 0),
        (False, 1),
    ]
    assert "affinity" not in job_spec(pools, **keys)


def test_where_no_pool_states_it_the_affinity_does_not_rely_on_it():
    pools = {name: CPU | {"labels": {"pool": name}} for name in "ab"}
    files = render(policy(pools, workloads=job(pools=["a"], **spec(nodeSelector={ARCH: "amd64"}))))
    assert required(files["manifests/job-job.yaml"]["spec"]["template"]["spec"]) == [
        [("pool", "In", "a")]
    ]


def test_two_pods_cannot_agree_on_a_node_by_wanting_different_values_of_an_open_label():
    amd, arm = (spec(nodeSelector={ARCH: value}) for value in ("amd64", "arm64"))
    assert errors(runner({"cpu": CPU}, mode="kubernetes", job=arm, **amd)) == ["no-fit"]


@pytest.mark.parametrize(("stated_on", "follows"), [("l4", True), ("cpu", False), (None, False)])
def test_a_waiting_runner_follows_its_job_only_if_no_other_pool_is_as_sure(stated_on, follows):
    pools = {"cpu": CPU, "l4": gpus("l4")}
    if stated_on:
        pools[stated_on] = pools[stated_on] | {"labels": {ZONE: "a"}}
    result = runner(pools, mode="kubernetes-novolume", gpu=1, **spec(nodeSelector={ZONE: "a"}))
    assert ("tolerations" in workload(result).pod_sets["runner"].pods.spec) == follows


def test_a_pool_that_a_taint_rules_out_is_not_in_doubt():
    pools = {"cpu": CPU | {"labels": {ARCH: "amd64"}}, "l4": gpus("l4")}
    result = runner(pools, **spec(nodeSelector={ARCH: "amd64"}))
    assert rules(result) == ["unused-pool"]
    assert explain(workload(result))["pools"][1]["unknown"] == []


def test_asking_that_a_zone_exist_keeps_a_pod_off_no_pool():
    pools = {"a": CPU | {"labels": {"pool": "a", ZONE: "a"}}, "b": CPU}
    terms = [{"matchExpressions": [{"key": ZONE, "operator": "Exists"}]}]
    own = spec(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}})
    assert required(job_spec(pools, pools=["a"], **own)) == [
        [(ZONE, "Exists"), ("pool", "In", "a")]
    ]


@pytest.mark.parametrize(
    ("sure", "keys", "rule"),
    [
        (CPU, {"borrowGpuNodes": True}, "nothing-to-borrow"),
        (gpus("t4"), {"gpu": {"prefer": ["l4", "t4"]}}, "unreachable-preference"),
    ],
)
def test_the_fix_for_a_pool_that_may_fit_is_to_state_the_label(sure, keys, rule):
    pools = {"sure": sure | {"labels": {ZONE: "a"}}, "l4": gpus("l4")}
    result = build(policy(pools, workloads=job(**keys, **spec(nodeSelector={ZONE: "a"}))))
    assert sorted(rules(result)) == sorted([rule, "unused-pool"])
    assert all(
        f.fix.startswith("state `zones`") and "known to" in f.message for f in result.findings
    )


@pytest.mark.parametrize(
    ("terms", "room"),
    [([["a"]], 4), ([["a", "b"], ["a"]], 8), ([["a", "b", "c"]], 10), ([["a"], None], 12)],
)
def test_a_pod_that_names_its_nodes_has_room_on_those_alone(terms, room):
    named = [{"key": "kubernetes.io/hostname", "operator": "In", "values": t} for t in terms]
    anywhere = {"key": "a", "operator": "DoesNotExist"}
    terms = [{"matchExpressions": [each if each["values"] else anywhere]} for each in named]
    own = spec(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}})
    result = runner({"small": CPU | {"cpu": 8}, "big": CPU}, **own, **cores(4))
    assert workload(result).main.capacity == room


def test_simulate_gives_an_open_label_one_value_and_says_who_loses():
    runners = {arch: spec(nodeSelector={ARCH: arch}) for arch in ("amd64", "arm64")}
    cluster = build(policy({"cpu": CPU}, runners=runners)).trees["prod"].cluster
    assumed = {pool: objects.assumed_labels(pool, cluster.pod_sets) for pool in cluster.pools}
    taken = f'pool "cpu" is assumed to have {ARCH}=amd64'
    assert [
        note for each in cluster.pod_sets for note in objects.approximations(each, assumed)
    ] == [
        f"{taken}, which the policy does not state",
        f'{taken} for another pod, although runner "arm64" selects arm64',
    ]


@pytest.mark.parametrize(("port", "found"), [(80, ["no-room-for-job"]), (81, [])])
def test_a_pinned_job_cannot_have_its_runners_host_port(port, found):
    def holding(name, number):
        return spec(
            containers=[{"name": name, "ports": [{"containerPort": 1, "hostPort": number}]}]
        )

    result = runner(
        {"cpu": CPU}, mode="kubernetes", job=holding("$job", port), **holding("runner", 80)
    )
    assert rules(result) == ["work-volume-owner", *found]
    both = workload(result)
    [container] = objects.pod(both.scheduled[0], [both.main], "a")["spec"]["containers"]
    assert [each["hostPort"] for each in container["ports"]] == sorted({80, port})


def test_a_runner_in_two_formats_can_overbook_nodes_alone_and_only_holders_are_named():
    both = {"min": 3, "max": 3, "formats": ["scale-set", "runner-deployment"]} | cores(8)
    result = build(policy({"cpu": CPU}, runners={"idle": {"min": 1}, "ci": both}))
    [finding] = (each for each in result.findings if each.rule.name == "overbooked-nodes")
    assert finding.message == "48 cpu are always held on cpu, which have 32"
    assert [('"ci"' in line) for line in finding.details] == [True, True]


@pytest.mark.parametrize(
    ("container", "rule"),
    [
        ({"volumeMounts": [{"name": "work"}]}, "missing-key"),
        ({"ports": [{"hostPort": 80}]}, "missing-key"),
        ({"livenessProbe": {"tcpSocket": {"port": {"a": "b"}}}}, "invalid-value"),
    ],
)
def test_a_pod_that_only_a_config_map_carries_is_held_to_kubernetes_model(container, rule):
    own = spec(containers=[{"name": "$job"} | container])
    assert set(errors(runner(mode="kubernetes", job=own))) == {rule}
