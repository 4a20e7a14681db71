"""The six placement rules."""

import pytest

from fleetgen.placement.request import weights_for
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
)

GKE = "cloud.google.com/gke-accelerator"
PRODUCT = "nvidia.com/gpu.product"
GENERIC = {"provider": "generic"}
GPU_TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
VOID = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}
SIZES = {name: gpus(name) for name in ("h100-80gb", "a100-80gb", "l4", "t4")}


def test_nothing_is_added_unasked():
    assert job_spec().keys() == {"restartPolicy", "containers"}


@pytest.mark.parametrize(
    ("cluster", "term"),
    [
        ({"provider": "gke"}, (GKE, "DoesNotExist")),
        ({"provider": "oke"}, ("nvidia.com/gpu", "DoesNotExist")),
        ({"provider": "aks"}, ("kubernetes.azure.com/accelerator", "DoesNotExist")),
        ({"provider": "karpenter-aws"}, ("karpenter.k8s.aws/instance-gpu-name", "DoesNotExist")),
        ({"provider": "eks"}, ("nvidia.com/gpu.count", "DoesNotExist")),
        (
            {"gpuNodeLabel": "nvidia.com/gpu.present", "devicePlugin": {"install": "gpu-operator"}},
            ("nvidia.com/gpu.present", "NotIn", "true"),
        ),
    ],
)
def test_borrowers_avoid_a_label_that_gpu_nodes_really_have(cluster, term):
    spec = job_spec(cluster=cluster, borrowGpuNodes=True)
    assert preferred(spec) == [(100, term)]
    assert spec["tolerations"] == [GPU_TOLERATION]
    assert not required(spec)
    assert "nodeSelector" not in spec


def test_borrowers_hide_gpus_from_every_container_and_get_no_runtime_class():
    pod = {"spec": {"initContainers": [{"name": "init", "image": "x"}]}}
    spec = job_spec(cluster={"gpuRuntimeClass": "nvidia"}, borrowGpuNodes=True, pod=pod)
    assert [c["env"] for c in spec["initContainers"] + spec["containers"]] == [[VOID], [VOID]]
    assert "runtimeClassName" not in spec


def test_preemptible_borrowers_get_a_class_that_evicts_nothing():
    files = render(policy(workloads=job(borrowGpuNodes={"preemptible": True})))
    priority = files["manifests/priorityclass-fleetgen-borrower.yaml"]
    assert (priority["value"], priority["preemptionPolicy"]) == (-5, "Never")
    spec = files["manifests/job-job.yaml"]["spec"]["template"]["spec"]
    assert spec["priorityClassName"] == priority["metadata"]["name"]


@pytest.mark.parametrize(
    ("ranks", "scheme", "weights"),
    [
        (1, "geometric", [100]),
        (3, "geometric", [100, 10, 1]),
        (5, "geometric", [100, 32, 10, 3, 1]),
        (12, "linear", [100, 90, 80, 70, 60, 50, 40, 30, 20, 10, 1, 1]),
    ],
)
def test_weights(ranks, scheme, weights):
    assert weights_for(ranks, scheme) == weights


def test_smallest_gpu_first_and_near_sizes_share_a_rank():
    spec = job_spec(SIZES, gpu=1)
    assert preferred(spec) == [
        (100, (GKE, "In", "nvidia-tesla-t4")),
        (10, (GKE, "In", "nvidia-l4")),
        (1, (GKE, "In", "nvidia-a100-80gb", "nvidia-h100-80gb", "nvidia-h100-mega-80gb")),
    ]
    assert not required(spec)


@pytest.mark.parametrize(
    ("prefer", "weights"),
    [
        (["L4", "Tesla T4"], [100, 1]),
        ("nvidia-l4; t4", [100, 1]),
        ("l4,t4", [100, 1]),
        ({"t4": 20, "l4": 70}, [70, 20]),
        ("none", []),
    ],
)
def test_prefer_replaces_the_tight_fit_and_never_narrows(prefer, weights):
    spec = job_spec(SIZES, gpu={"prefer": prefer})
    terms = [(GKE, "In", "nvidia-l4"), (GKE, "In", "nvidia-tesla-t4")]
    assert preferred(spec) == list(zip(weights, terms, strict=False))
    assert not required(spec)


def test_types_and_memory_always_give_an_in_list():
    assert required(job_spec(gpu={"types": ["l4"]})) == [[(GKE, "In", "nvidia-l4")]]
    assert required(job_spec(gpu={"memory": "1Gi"})) == [[(GKE, "In", "nvidia-l4")]]


def test_a_label_that_covers_two_types_is_backed_by_another():
    pools = {"large": gpus("a100-80gb")}  # undeclared 40 GB nodes would say `a100` too
    spec = job_spec(pools, {"provider": "karpenter-aws"}, gpu={"types": ["a100-80gb"]})
    name, memory = (f"karpenter.k8s.aws/instance-gpu-{key}" for key in ("name", "memory"))
    assert required(spec) == [[(name, "In", "a100"), (memory, "In", "81920")]]


def test_whole_gpus_and_replicas_are_kept_apart():
    sharing = {"strategy": "time-slicing", "replicas": 4, "rename": False}
    pools = {"whole": gpus("l4"), "sliced": gpus("l4", sharing=sharing)}
    assert required(job_spec(pools, GENERIC, gpu=1)) == [[(PRODUCT, "In", "NVIDIA-L4")]]
    assert required(job_spec(pools, GENERIC, gpu={"shared": True})) == [
        [(PRODUCT, "In", "NVIDIA-L4-SHARED")]
    ]
    foreign = {"labels": {"gke-no-default-nvidia-gpu-device-plugin": "true"}}  # which sets no label
    unlabelled = {name: pool | foreign for name, pool in pools.items()}
    [finding] = build(policy(unlabelled, workloads=job(gpu=1))).findings
    assert finding.rule.name == "missing-node-label"
    assert "labels: {cloud.google.com/gke-nodepool: whole}" in finding.fix


def test_a_label_with_two_possible_values_excludes_a_pool_only_if_both_fail():
    pools = {
        "mega": gpus("nvidia-h100-mega-80gb", labels={"tier": "a"}),
        "either": gpus("h100-80gb", labels={"tier": "b"}),
    }
    files = render(policy(pools, workloads=job(gpu=1, pools=["mega"])))
    spec = files["manifests/job-job.yaml"]["spec"]["template"]["spec"]
    assert required(spec) == [[("tier", "In", "a")]]


def test_pools_that_no_one_term_selects_get_a_term_each():
    pools = {a + b: CPU | {"labels": {"a": a, "b": b}} for a in "xz" for b in "xz"}
    files = render(policy(pools, workloads=job(pools=["xz", "zx"])))
    spec = files["manifests/job-job.yaml"]["spec"]["template"]["spec"]
    assert required(spec) == [
        [("a", "In", "x"), ("b", "In", "z")],
        [("a", "In", "z"), ("b", "In", "x")],
    ]


def test_an_unstated_zone_is_not_taken_for_another_zone():
    pools = {"one": CPU, "two": CPU | {"labels": {"topology.kubernetes.io/zone": "a"}}}
    assert errors(build(policy(pools, workloads=job(pools=["one"])))) == ["missing-node-label"]


def test_reservations_are_passed_only_by_name_and_with_their_effect():
    pools = {"held": gpus("l4", taints=["nvidia.com/gpu:NoSchedule", "team=a:NoExecute"])}
    [finding] = build(policy(pools, workloads=job(gpu=1))).findings
    assert finding.details == ("held: taint team=a:NoExecute is not tolerated",)
    assert finding.fix == "add `tolerate: [team]`"
    assert job_spec(pools, gpu=1, tolerate=["team"])["tolerations"] == [
        GPU_TOLERATION,
        {"key": "team", "operator": "Exists", "effect": "NoExecute"},
    ]


def test_generated_terms_join_each_of_the_users_own():
    def term(value):
        return {"matchExpressions": [{"key": "disk", "operator": "In", "values": [value]}]}

    own = {
        REQUIRED: {"nodeSelectorTerms": [term("ssd"), term("hdd")]},
        PREFERRED: [{"weight": 5, "preference": term("ssd")}],
    }
    pools = {"l4": gpus("l4", labels={"disk": "ssd"})}
    spec = job_spec(
        pools,
        gpu={"types": "l4", "prefer": "l4"},
        pod={"spec": {"affinity": {"nodeAffinity": own}}},
    )
    ours = (GKE, "In", "nvidia-l4")
    assert required(spec) == [[("disk", "In", "ssd"), ours], [("disk", "In", "hdd"), ours]]
    assert preferred(spec) == [(5, ("disk", "In", "ssd")), (100, ours)]


@pytest.mark.parametrize(
    ("init", "fits"),
    [
        ([{"cpu": 16}], True),
        ([{"cpu": 17}], False),
        ([{"cpu": 8, "sidecar": True}], True),
        ([{"cpu": 9, "sidecar": True}], False),
        ([{"cpu": 4, "sidecar": True}, {"cpu": 13}], False),
        ([{"cpu": 13}, {"cpu": 4, "sidecar": True}], True),
    ],
)
def test_init_containers_and_sidecars_count_as_the_scheduler_counts_them(init, fits):
    containers = [
        {"name": f"c{i}", "image": "x", "resources": {"limits": {"cpu": each["cpu"]}}}
        | ({"restartPolicy": "Always"} if each.get("sidecar") else {})
        for i, each in enumerate(init)
    ]
    workloads = job(
        resources={"requests": {"cpu": 8}}, pod={"spec": {"initContainers": containers}}
    )
    assert errors(build(policy({"cpu": CPU}, workloads=workloads))) == ([] if fits else ["no-fit"])


def test_without_pools_the_catalogue_gives_the_labels():
    spec = job_spec({}, gpu={"count": 2, "types": ["l4", "t4"], "prefer": ["l4"]})
    assert spec["containers"][0]["resources"] == {"limits": {"nvidia.com/gpu": "2"}}
    assert required(spec) == [[(GKE, "In", "nvidia-l4", "nvidia-tesla-t4")]]
    assert preferred(spec) == [(100, (GKE, "In", "nvidia-l4"))]
    assert "affinity" not in job_spec({}, gpu=1)
    unnamed = policy({}, {"provider": "oke"}, workloads=job(gpu={"types": ["l4"]}))
    assert errors(build(unnamed)) == ["missing-node-label"]


def test_nvidias_network_devices_are_not_gpus():
    nic = {"nvidia.com/hostdev": "1"}
    spec = job_spec({"l4": gpus("l4", resources=nic)}, gpu=1, resources={"limits": nic})
    assert spec["containers"][0]["resources"]["limits"] == nic | {"nvidia.com/gpu": "1"}


def test_a_cpu_pod_sent_to_a_gpu_pool_does_not_see_the_cards():
    files = render(policy(cluster=GENERIC, workloads=job(pools=["l4"])))
    assert files["manifests/job-job.yaml"]["spec"]["template"]["spec"]["containers"][0]["env"] == [
        VOID
    ]


def test_another_vendors_pool_gets_nothing_of_nvidias():
    text = policy(
        {"amd": gpus("mi300x", taints=["amd.com/gpu:NoSchedule"])},
        GENERIC,
        gpuTypes={"mi300x": {"memory": "192Gi", "resource": "amd.com/gpu"}},
        workloads=job(gpu=2, pod={"spec": {"containers": [{"name": "side", "image": "x"}]}}),
    )
    result = build(text)
    assert 'amd.com/gpu: "2"' in result.files["prod/manifests/job-job.yaml"]
    assert not [path for path, text in result.files.items() if "nvidia" in (path + text).lower()]


TEAM = {"labels": {"team": "ml"}}


@pytest.mark.parametrize(
    ("pools", "expected"),
    [
        ({"a": CPU, "b": CPU | TEAM}, [[("team", "NotIn", "ml")]]),
        ({"a": CPU, "b": gpus("l4")}, [[(PRODUCT, "DoesNotExist")]]),
        ({"a": CPU | TEAM, "b": CPU}, [[("team", "In", "ml")]]),
        (
            {"a": CPU, "a2": gpus("t4"), "b": gpus("l4")},
            [[(PRODUCT, "NotIn", "NVIDIA-L4")]],
        ),
        (
            {"a": CPU, "a2": CPU | {"labels": {"team": "ci"}}, "b": CPU | TEAM},
            [[("team", "NotIn", "ml")]],
        ),
    ],
)
def test_the_requirement_that_keeps_a_pod_off_pool_b(pools, expected):
    assert required(job_spec(pools, GENERIC, pools=[p for p in pools if p != "b"])) == expected


def test_a_pool_without_a_zone_is_not_told_apart_by_lacking_anothers():
    pools = {"a": CPU, "b": CPU | {"labels": {"topology.kubernetes.io/zone": "b"}}}
    assert errors(build(policy(pools, workloads=job(pools=["a"])))) == ["missing-node-label"]


def test_a_gpu_pod_is_kept_off_known_pools_and_their_unknown_lookalikes():
    pools = {name: gpus("a100-80gb", labels={"pool": name}) for name in "ab"}
    spec = job_spec(pools, {"provider": "karpenter-aws"}, gpu={"memory": "60Gi"}, pools=["a"])
    [term] = required(spec)
    assert [values for _, _, *values in term] == [["a100"], ["a"], ["81920"]]


def test_no_affinity_is_added_against_a_pool_that_lacks_the_resource():
    assert required(job_spec({"cpu": CPU, "l4": gpus("l4")}, GENERIC, gpu=1)) == []


def test_a_users_own_choice_of_visible_devices_stays():
    spec = job_spec(borrowGpuNodes=True, env={"NVIDIA_VISIBLE_DEVICES": "none"})
    assert spec["containers"][0]["env"] == [VOID | {"value": "none"}]


def test_a_granted_claim_joins_the_containers_own():
    own = {"spec": {"resourceClaims": [{"name": "nic", "resourceClaimName": "nic"}]}}
    pools = {"a": gpus("l4", allocator="dra")}
    spec = job_spec(pools, GENERIC, gpu=1, pod=own, resources={"claims": [{"name": "nic"}]})
    assert spec["containers"][0]["resources"]["claims"] == [{"name": "nic"}, {"name": "gpu"}]


def test_a_term_of_fields_alone_gets_the_generated_requirement_too():
    fields = [{"key": "metadata.name", "operator": "In", "values": ["a"]}]
    own = {
        "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchFields": fields}]}}}
    }
    assert required(job_spec(gpu={"types": ["l4"]}, pod={"spec": own})) == [
        [(GKE, "In", "nvidia-l4")]
    ]


@pytest.mark.parametrize(
    ("taints", "gpu_taint", "tolerated"),
    [
        ([], "nvidia.com/gpu", []),
        ([], "gpu", ["gpu"]),
        (["nvidia.com/gpu:NoSchedule"], "nvidia.com/gpu", ["nvidia.com/gpu"]),
        (["amd.com/gpu:NoSchedule"], "nvidia.com/gpu", ["amd.com/gpu"]),
    ],
)
def test_the_taints_that_another_vendors_pod_tolerates(taints, gpu_taint, tolerated):
    text = policy(
        {"amd": gpus("mi300x", taints=taints)},
        GENERIC | {"gpuTaint": gpu_taint},
        gpuTypes={"mi300x": {"memory": "192Gi", "resource": "amd.com/gpu"}},
        workloads=job(gpu=1),
    )
    spec = render(text)["manifests/job-job.yaml"]["spec"]["template"]["spec"]
    assert [each["key"] for each in spec.get("tolerations", ())] == tolerated


@pytest.mark.parametrize(
    ("prefer", "tiers"), [(None, ["t4", "l4"]), (["l4", "t4"], ["l4", "t4"]), ("none", [])]
)
def test_the_order_of_models_within_a_dra_node(prefer, tiers):
    physical_gpus = [{"type": name, "count": 1} for name in ("l4", "t4")]
    pools = {"a": gpus("l4", allocator="dra") | {"gpus": physical_gpus}}
    files = render(policy(pools, GENERIC, workloads=job(gpu={"count": 1, "prefer": prefer})))
    [claim] = (data for path, data in files.items() if "resourceclaim" in path)
    [request] = claim["spec"]["spec"]["devices"]["requests"]
    choices = [str(each).lower() for each in request.get("firstAvailable", ())]
    assert [gpu for each in choices for gpu in ("l4", "t4") if gpu in each] == tiers


def test_only_the_pod_that_holds_the_gpus_gets_their_runtime_class():
    text = policy(
        cluster={"gpuRuntimeClass": "nvidia"}, runners={"ci": {"mode": "kubernetes", "gpu": 1}}
    )
    pod_sets = build(text).trees["prod"].cluster.pod_sets
    classes = {each.pods.name: each.pods.spec.get("runtimeClassName") for each in pod_sets}
    assert classes == {"job": "nvidia", "runner": None}
