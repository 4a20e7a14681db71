"""What each cloud does by itself: its labels, taints, admission and device plugin."""

import json

import pytest
import yaml

from fleetgen import compile_policy
from tests.support import (
    CASES,
    CPU,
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

GPU, ARCH, INSTANCE = "nvidia.com/gpu", "kubernetes.io/arch", "node.kubernetes.io/instance-type"
STRATEGY, PARTITION = (
    f"cloud.google.com/gke-gpu-{key}" for key in ("sharing-strategy", "partition-size")
)
SLICED = {"strategy": "time-slicing", "replicas": 4}
OWN_PLUGIN = {"gke-no-default-nvidia-gpu-device-plugin": "true"}
AUTO = {"provider": "eks-auto"}


def case(name):
    return compile_policy(CASES / "providers" / f"{name}.yaml")


def pod_of(result, name="w"):
    return parsed(result)[f"c/manifests/job-{name}.yaml"]["spec"]["template"]["spec"]


def limits(spec):
    return spec["containers"][0]["resources"]["limits"]


def placing(pools, provider, **keys):
    return build(policy(pools, {"provider": provider}, workloads=job(**keys)))


def pod(**fields):
    return {"pod": {"spec": fields}}


def test_gkes_sharing_label_tells_replicas_from_whole_gpus():
    whole, light = (pod_of(case("gke-sharing"), name) for name in ("whole", "light"))
    assert required(light) == [[(STRATEGY, "In", "time-sharing")]]
    assert required(whole) == [[(STRATEGY, "NotIn", "time-sharing")]]
    assert limits(light) == limits(whole) == {GPU: "1"}


def test_a_label_that_already_told_them_apart_still_does():
    pools = {"a": gpus("l4", labels={"z": "a"}), "b": gpus("l4", labels={"z": "b"}, sharing=SLICED)}
    assert required(job_spec(pools, gpu={"shared": True})) == [[("z", "In", "b")]]


def test_gkes_slices_are_plain_gpus_told_apart_by_their_partition_label():
    assert limits(pod_of(case("gke-mig"))) == {GPU: "1"}
    pools = {"whole": gpus("a100-40gb"), "cut": gpus("a100-40gb", mig={"1g.5gb": 7})}
    assert required(job_spec(pools, gpu={"mig": "1g.5gb"})) == [[(PARTITION, "In", "1g.5gb")]]
    assert required(job_spec(pools, gpu=1)) == [[(PARTITION, "NotIn", "1g.5gb")]]


@pytest.mark.parametrize(
    ("keys", "plugin", "rule"),
    [
        ({"mig": {"1g.5gb": 4}}, {}, "invalid-mig"),
        ({"mig": {"1g.5gb": 3, "3g.20gb": 1}}, {}, "invalid-mig"),
        ({"mig": {"4g.20gb": 1}}, {}, "invalid-mig"),
        ({"mig": {"1g.5gb": 7}}, {"migStrategy": "mixed"}, "invalid-mig"),
        ({"sharing": SLICED | {"rename": True}}, {}, "invalid-sharing"),
        ({"sharing": SLICED | {"replicas": 49, "rename": False}}, {}, "invalid-sharing"),
    ],
)
def test_what_only_nvidias_plugin_can_do_is_refused_under_gkes(keys, plugin, rule):
    def with_(pool, more):
        return errors(
            build(policy({"a": gpus("a100-40gb", **keys | pool)}, {"devicePlugin": plugin | more}))
        )

    assert with_({}, {}) == [rule]
    assert (
        with_({"labels": OWN_PLUGIN}, {})
        == with_({}, {"gfd": True})
        == with_({}, {"install": "helm"})
        == []
    )


def test_gke_shares_slices_by_mps_too():
    pools = {"a": gpus("a100-40gb", mig={"3g.20gb": 2}, sharing=SLICED | {"strategy": "mps"})}
    assert limits(job_spec(pools, gpu={"shared": True, "mig": "3g.20gb"})) == {GPU: "1"}


def test_labels_written_by_hand_cannot_contradict_a_pools_keys():
    wrong_count = {"cloud.google.com/gke-max-shared-clients-per-gpu": "8"}
    assert errors(build(policy({"a": gpus("l4", sharing=SLICED, labels=wrong_count)}))) == [
        "conflicting-keys"
    ]
    config = {"a": gpus("l4", labels={"nvidia.com/device-plugin.config": "missing"})}
    assert errors(build(policy(config, {"provider": "generic"}))) == ["conflicting-keys"]
    assert build(policy(config)).ok  # there the configs are not ours


def test_gkes_arm_taint_is_named():
    [finding] = case("gke-arm").findings
    assert (finding.rule.name, finding.details) == (
        "no-fit",
        (f"arm: taint {ARCH}=arm64:NoSchedule is not tolerated",),
    )


@pytest.mark.parametrize(
    ("provider", "pool", "key", "admitted"),
    [
        ("gke", {"labels": {ARCH: "arm64"}}, ARCH, pod(nodeSelector={ARCH: "arm64"})),
        ("gke", {"labels": {INSTANCE: "c4a-standard-8"}}, ARCH, pod(nodeSelector={ARCH: "arm64"})),
        (
            "gke",
            {"labels": {"kubernetes.io/os": "windows"}},
            "node.kubernetes.io/os",
            pod(nodeSelector={"kubernetes.io/os": "windows"}),
        ),
        (
            "gke",
            {"labels": {"sandbox.gke.io/runtime": "gvisor"}},
            "sandbox.gke.io/runtime",
            pod(runtimeClassName="gvisor"),
        ),
        (
            "gke",
            {"resources": {"google.com/tpu": 4}},
            "google.com/tpu",
            {"resources": {"limits": {"google.com/tpu": 4}}},
        ),
        (
            "aks",
            {"labels": {"kubernetes.azure.com/scalesetpriority": "spot"}},
            "kubernetes.azure.com/scalesetpriority",
            None,
        ),
        (
            "oke",
            {"labels": {"oci.oraclecloud.com/oke-is-preemptible": "true"}},
            "oci.oraclecloud.com/oke-is-preemptible",
            None,
        ),
        ("oke", {"gpus": {"type": "mi300x"}}, "amd.com/gpu", {"gpu": 1}),
    ],
)
def test_a_taint_that_the_provider_adds(provider, pool, key, admitted):
    pools = {"a": CPU | pool}
    assert errors(placing(pools, provider)) == ["no-fit"]
    assert placing(pools, provider, tolerate=key).ok
    assert placing(pools, "generic").ok
    assert "omitted-taint" in rules(placing({"a": pools["a"] | {"taints": []}}, provider))
    if admitted:
        assert "tolerations" not in job_spec(pools, {"provider": provider}, **admitted)


def test_a_grace_card_means_arm_nodes():
    assert errors(placing({"a": gpus("gb200")}, "gke", gpu=1)) == ["no-fit"]
    assert placing({"a": gpus("gb200")}, "gke", gpu=1, tolerate=ARCH).ok


def test_affinity_does_not_rest_on_a_taint_that_the_policy_does_not_state():
    pools = {arch: CPU | {"labels": {ARCH: arch}} for arch in ("amd64", "arm64")}
    assert required(job_spec(pools, pools="amd64")) == [[(ARCH, "In", "amd64")]]
    assert required(job_spec(pools, pools="arm64")) == [[(ARCH, "In", "arm64")]]  # which GKE admits


def test_the_plugin_and_discovery_reach_spot_gpu_nodes():
    spot = {"labels": {"kubernetes.azure.com/priority": "spot"}}
    values = render(policy({"a": gpus("t4") | spot}, {"provider": "aks"}))[
        "values/nvidia-device-plugin.yaml"
    ]
    for owner in (values, values["nfd"]["worker"]):
        assert owner["tolerations"][-1]["key"] == "kubernetes.azure.com/scalesetpriority"


def test_gke_adds_the_gpu_toleration():
    assert "tolerations" not in pod_of(case("gke-adds-the-toleration"))


@pytest.mark.parametrize(
    "provider", ["gke", "eks", "eks-auto", "karpenter-aws", "aks", "oke", "generic"]
)
def test_admission_tolerates_only_the_taint_named_after_the_resource(provider):
    asks = {"resources": {"limits": {GPU: 1}}}
    assert placing({"a": gpus("l4", taints=[f"{GPU}:NoSchedule"])}, provider, **asks).ok == (
        provider != "generic"
    )
    for taint in (f"{GPU}:NoExecute", "sku=gpu:NoSchedule"):
        assert errors(placing({"a": gpus("l4", taints=[taint])}, provider, **asks)) == ["no-fit"]


def test_a_runner_gets_no_toleration_from_its_pinned_jobs_request():
    runner = {"mode": "kubernetes", "job": {"resources": {"limits": {GPU: 1}}}}
    assert errors(build(policy(runners={"ci": runner}))) == ["no-fit"]


def test_a_pod_that_admission_lets_onto_other_pools_is_kept_to_its_own():
    pools = {"a": gpus("l4", taints=[]), "b": gpus("t4")}
    spec = job_spec(pools, pools="a", resources={"limits": {GPU: 1}})
    assert required(spec) == [[("cloud.google.com/gke-accelerator", "In", "nvidia-l4")]]


def test_an_admitted_toleration_is_no_drift(fleetgen, write_policy):
    text = policy(workloads=job(kind="Pod", resources={"limits": {GPU: 1}}))
    write_policy(text)
    codes = []
    for key in (GPU, "other"):
        live = render(text)["manifests/pod-job.yaml"]
        live["spec"]["tolerations"] = [{"key": key, "operator": "Exists", "effect": "NoSchedule"}]
        codes.append(fleetgen("drift", "-", input=json.dumps(live)).exit_code)
    assert codes == [0, 1]


@pytest.mark.parametrize(
    ("provider", "key"),
    [
        ("gke", "cloud.google.com/machine-family"),
        ("gke", "cloud.google.com/gke-nodepool"),
        ("aks", "kubernetes.azure.com/mode"),
        ("eks", "eks.amazonaws.com/capacityType"),
        ("eks-auto", "eks.amazonaws.com/compute-type"),
        ("karpenter-aws", "karpenter.sh/capacity-type"),
        ("oke", "oci.oraclecloud.com/fault-domain"),
    ],
)
def test_a_selector_on_a_providers_own_label_may_match(provider, key):
    selects = pod(nodeSelector={key: "a"})
    assert placing({"a": CPU}, provider, **selects).ok
    assert errors(placing({"a": CPU | {"labels": {key: "b"}}}, provider, **selects)) == ["no-fit"]
    assert errors(placing({"a": CPU}, "generic", **selects)) == ["no-fit"]


def test_karpenters_gpu_count_tells_two_sizes_apart():
    pools = {"one": gpus("l4", 1), "four": gpus("l4", 4)}
    spec = job_spec(
        pools, {"provider": "karpenter-aws", "devicePlugin": {"gfd": False}}, gpu=1, pools="one"
    )
    assert required(spec) == [[("karpenter.k8s.aws/instance-gpu-count", "In", "1")]]


def test_auto_mode_selects_by_its_own_labels_and_installs_no_plugin():
    pools = {"cpu": CPU, "a": gpus("a100-80gb"), "b": gpus("l4")}
    files = render(policy(pools, AUTO, workloads=job(gpu={"memory": "60Gi"})))
    assert not [path for path in files if path.startswith("values/")]
    assert required(files["manifests/job-job.yaml"]["spec"]["template"]["spec"]) == [
        [
            ("eks.amazonaws.com/instance-gpu-name", "In", "a100"),
            ("eks.amazonaws.com/instance-gpu-memory", "In", "81920"),
        ]
    ]


@pytest.mark.parametrize(
    ("keys", "cluster"),
    [
        ({"sharing": SLICED}, {}),
        ({"mig": {"1g.5gb": 7}}, {}),
        ({"allocator": "dra"}, {}),
        ({}, {"devicePlugin": {"install": "helm"}}),
    ],
)
def test_auto_mode_has_whole_gpus_only(keys, cluster):
    assert errors(build(policy({"a": gpus("a100-40gb", **keys)}, AUTO | cluster))) == [
        "conflicting-keys"
    ]


def imported(fleetgen, labels, taints=(), **amounts):
    status = {"allocatable": {"cpu": "8", "memory": "32Gi"} | amounts}
    node = {
        "kind": "Node",
        "metadata": {"name": "a", "labels": labels},
        "spec": {"taints": taints},
        "status": status,
    }
    result = fleetgen("import", "--nodes=-", input=json.dumps(node))
    assert result.exit_code == 0, result.stderr
    return yaml.safe_load(result.stdout)["clusters"]["main"]


def test_import_knows_auto_mode(fleetgen):
    labels = {
        "karpenter.sh/nodepool": "gpu",
        "eks.amazonaws.com/instance-gpu-name": "t4",
        "eks.amazonaws.com/instance-gpu-manufacturer": "nvidia",
    }
    cluster = imported(fleetgen, labels, **{GPU: "1"})
    assert (cluster["provider"], cluster["pools"]["gpu"]["gpus"]["type"]) == ("eks-auto", "t4")


@pytest.mark.parametrize("taints", [[], [{"key": ARCH, "value": "arm64", "effect": "NoSchedule"}]])
def test_import_states_an_arm_nodes_taints_as_they_are(taints, fleetgen):
    labels = {"cloud.google.com/gke-nodepool": "arm", ARCH: "arm64", INSTANCE: "t2a-standard-8"}
    assert len(imported(fleetgen, labels, taints)["pools"]["arm"]["taints"]) == len(taints)
