"""ARC's modes and formats."""

import pytest
import yaml

from tests.support import CPU, build, errors, gpus, policy, render, required, runner_values

GPU_LIMIT = {"limits": {"nvidia.com/gpu": "1"}}
ON_L4 = [[("cloud.google.com/gke-accelerator", "In", "nvidia-l4")]]


def two_pods(**keys):
    files = render(policy(runners={"ci": keys}))
    [text] = files["manifests/configmap-ci-job-template.yaml"]["data"].values()
    values = files["values/runners/ci.yaml"]
    return values, values["template"]["spec"], yaml.safe_load(text)["spec"]


def test_dind_is_written_out_so_that_it_can_be_sized():
    values = runner_values(
        mode="DinD", image="mine:1", dind={"resources": {"requests": {"cpu": 0.5}}}
    )
    externals, dind = values["template"]["spec"]["initContainers"]
    assert "containerMode" not in values
    assert externals["image"] == "mine:1"
    assert (dind["restartPolicy"], dind["resources"]) == ("Always", {"requests": {"cpu": "0.5"}})


def test_a_pinned_runner_is_steered_to_the_gpu_node_but_holds_no_gpu():
    values, runner, job = two_pods(mode="kubernetes", gpu=1, workVolume={"size": "5Gi"})
    assert job["containers"] == [{"name": "$job", "resources": GPU_LIMIT}]
    assert "resources" not in runner["containers"][0]
    assert required(runner) == required(job) == ON_L4
    assert runner["tolerations"] == job["tolerations"]
    assert values["containerMode"]["kubernetesModeWorkVolumeClaim"] == {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "5Gi"}},
    }


def test_an_unpinned_runner_stays_behind_and_the_hook_can_find_its_template():
    values, runner, job = two_pods(mode="kubernetes-novolume", gpu=1)
    assert values["containerMode"] == {"type": "kubernetes-novolume"}
    assert "tolerations" in job
    assert "tolerations" not in runner
    [container], [volume] = runner["containers"], runner["volumes"]
    assert (
        container["env"][0]["value"] == container["volumeMounts"][0]["mountPath"] + "/job-pod.yaml"
    )
    assert volume["configMap"] == {"name": "ci-job-template"}


@pytest.mark.parametrize(("mode", "fits"), [("kubernetes", False), ("kubernetes-novolume", True)])
def test_pinned_pods_must_fit_one_node_together(mode, fits):
    size = {"resources": {"requests": {"cpu": 10}}}
    result = build(policy({"cpu": CPU}, runners={"ci": size | {"mode": mode, "job": size}}))
    assert errors(result) == ([] if fits else ["no-fit"])


def test_pinned_pods_must_agree_on_the_node():
    pools = {zone: CPU | {"labels": {"zone": zone}} for zone in "ab"}
    keys = spec(nodeSelector={"zone": "a"}) | {
        "mode": "kubernetes",
        "job": spec(nodeSelector={"zone": "b"}),
    }
    assert errors(build(policy(pools, runners={"ci": keys}))) == ["no-fit"]


def test_an_unpinned_runner_follows_its_job_where_there_are_only_gpu_nodes():
    values = runner_values({"l4": gpus("l4")}, mode="kubernetes-novolume", gpu=1)
    assert [t["key"] for t in values["template"]["spec"]["tolerations"]] == ["nvidia.com/gpu"]


def test_a_pinned_job_cannot_use_an_allocator_that_needs_the_scheduler():
    text = policy(
        {"a": gpus("l4", allocator="dra")}, runners={"ci": {"mode": "kubernetes", "gpu": 1}}
    )
    assert errors(build(text)) == ["conflicting-keys"]


def test_a_listener_template_gets_the_container_that_the_crd_demands():
    tolerations = [{"key": "system", "operator": "Exists", "effect": "NoSchedule"}]
    stub = {"containers": [{"name": "listener"}], "tolerations": tolerations}
    by_hand = runner_values(values={"listenerTemplate": {"spec": {"tolerations": tolerations}}})
    assert by_hand["listenerTemplate"]["spec"] == stub
    pools = {
        "cpu": CPU,
        "system": CPU | {"taints": "system:NoSchedule", "labels": {"role": "system"}},
    }
    placed = runner_values(pools, listener={"pools": "system", "tolerate": "system"})
    assert placed["listenerTemplate"]["spec"]["tolerations"] == tolerations
    assert required(placed["listenerTemplate"]["spec"]) == [[("role", "In", "system")]]


def test_both_formats_get_the_same_placement_from_one_entry():
    runner = {
        "formats": ["scale-set", "runner-deployment"],
        "min": 1,
        "max": 4,
        "mode": "dind",
        "dind": {"image": "mirror/dind", "resources": {"requests": {"cpu": 1}}},
        "runsOn": ["linux"],
        "borrowGpuNodes": {"preemptible": True},
    }
    files = render(policy(runners={"ci": runner}))
    scale_set = files["values/runners/ci.yaml"]["template"]["spec"]
    deployment = files["manifests/runnerdeployment-ci.yaml"]["spec"]
    legacy = deployment["template"]["spec"]
    for key in ("tolerations", "affinity", "priorityClassName"):
        assert legacy[key] == scale_set[key]
    assert (legacy["organization"], legacy["labels"]) == ("example", ["ci", "linux"])
    assert legacy["dockerdContainerResources"] == {"requests": {"cpu": "1"}}
    assert legacy["containers"] == [{"name": "runner"}, {"name": "docker", "image": "mirror/dind"}]
    assert "replicas" not in deployment
    autoscaler = files["manifests/horizontalrunnerautoscaler-ci.yaml"]["spec"]
    assert (autoscaler["minReplicas"], autoscaler["maxReplicas"]) == (1, 4)


def spec(**fields):
    return {"pod": {"spec": fields}}


def main(**fields):
    return spec(containers=[{"name": "runner"} | fields])


def expression(**fields):
    term = {"matchExpressions": [{"key": "a"} | fields]}
    return {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}


GPU = "nvidia.com/gpu"
PASSES_GPU_TAINT = spec(tolerations=[{"key": GPU, "operator": "Exists"}])


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"image": None}, "invalid-pod"),
        ({"command": None}, "runner-container"),
        (
            spec(containers=[{"name": "runer", "command": ["/home/runner/run.sh"], "image": "x"}]),
            "runner-container",
        ),
        (PASSES_GPU_TAINT | {"resources": {"requests": {GPU: 1}}}, "invalid-pod"),
        (
            PASSES_GPU_TAINT | {"resources": {"requests": {GPU: 1}, "limits": {GPU: 2}}},
            "invalid-pod",
        ),
        (PASSES_GPU_TAINT | {"resources": {"limits": {GPU: 0.5}}}, "invalid-pod"),
        ({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}, "invalid-pod"),
        ({"resources": {"claims": [{"name": "nope"}]}}, "invalid-pod"),
        ({"resources": {"requests": {"cpu": "1K"}}}, "invalid-quantity"),
        (
            spec(
                containers=[{"name": "runner", "volumeMounts": [{"name": "x", "mountPath": "/x"}]}]
            ),
            "invalid-pod",
        ),
        (spec(tolerations=[{"key": "a", "operator": "Exists", "value": "b"}]), "invalid-pod"),
        (spec(tolerations=[{"key": "a", "effect": "NoSchedul"}]), "invalid-pod"),
        (spec(affinity={"nodeAffinity": expression(operator="In")}), "invalid-pod"),
        (spec(affinity={"nodeAffinity": expression()}), "missing-key"),
        (spec(host_network=True), "unknown-key"),
        (spec(hostNetwork="maybe"), "invalid-value"),
        ({"pod": {"metadata": {"labels": {"a": "not valid"}}}}, "invalid-pod"),
        ({"pod": {"metadata": {"name": "dropped"}}}, "unsupported-field"),
        (main(ports=[{"name": "prometheus-metrics", "containerPort": 1}]), "invalid-pod"),
        (main(livenessProbe={"periodSeconds": 5}), "invalid-pod"),
        (main(envFrom=[{"secretRef": {"name": "My_Secret"}}]), "invalid-pod"),
        (
            {"env": {"N": {"valueFrom": {"fieldRef": {"fieldPath": "spec.nodename"}}}}},
            "invalid-pod",
        ),
        (spec(volumes=[{"name": "v", "secret": {}}]), "invalid-pod"),
        (spec(dnsPolicy="None"), "invalid-pod"),
        (spec(resourceClaims=[{"name": "x"}]), "invalid-pod"),
        ({"mode": "kubernetes", "workVolume": {"accessModes": ["RWX"]}}, "invalid-value"),
        ({"values": {"labels": {"b c": "x"}}}, "invalid-value"),
        ({"borrowGpuNodes": True, "resources": {"limits": {GPU: 1}}}, "conflicting-keys"),
        ({"clusters": []}, "invalid-value"),
        ({"min": 3, "max": 2}, "invalid-value"),
        ({"group": "a: b"}, "invalid-name"),
        ({"dind": {"image": "x"}}, "conflicting-keys"),
        ({"values": {"containerMode": {"type": "dind"}}}, "owned-key"),
        ({"arc": {"version": "0.13.1"}}, "unsupported-version"),
        ({"gpu": 1, "borrowGpuNodes": True}, "conflicting-keys"),
        ({"gpu": 1, "resources": {"limits": {GPU: 1}}}, "conflicting-keys"),
        ({"formats": "runner-deployment", "max": 1} | spec(hostNetwork=True), "unsupported-field"),
    ],
)
def test_what_passes_helm_and_the_crd_is_still_refused(keys, rule):
    assert errors(build(policy(runners={"ci": keys}))) == [rule]


@pytest.mark.parametrize("name", ["4090", "Upper", "two words", "x" * 46, "on", "1e3", "../up"])
def test_names_that_arc_cannot_use(name):
    assert errors(build(policy(runners={name: {}}))) == ["invalid-name"]


def test_names_that_arc_would_make_one():
    assert errors(build(policy(runners={"a_b": {}, "a-b": {}}))) == ["duplicate-key"]


def test_a_pasted_credential_is_not_repeated():
    result = build(policy(runners={"ci": {"arc": {"secret": "ghp_TopSecret"}}}))
    assert errors(result) == ["invalid-value"]
    assert "TopSecret" not in "".join(map(str, result.findings))
