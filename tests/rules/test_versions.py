"""Versions of Kubernetes and of the charts, and feature gates."""

import re

import pytest

from fleetgen import compile_policy
from fleetgen.commands.explain import explain
from fleetgen.kube.fields import fields_of
from fleetgen.policy.feature_gates import GATES
from fleetgen.policy.versions import CHARTS, KUBERNETES
from fleetgen.render.schema import schema_named
from fleetgen.rules.gated_fields import GATED_FIELDS
from tests.support import (
    CASES,
    CPU,
    ROOT,
    adopting,
    build,
    errors,
    gpus,
    job,
    parsed,
    policy,
    render,
    required,
    rules,
    sample,
)


def case(name):
    return compile_policy(CASES / "field" / "versions" / f"{name}.yaml")


def on(version, *gates, **keys):
    return {"provider": "generic", "kubernetes": version, "featureGates": list(gates)} | keys


@pytest.mark.parametrize(
    ("cluster", "found"),
    [
        (on("1.34", "ImageVolume"), []),
        (on("1.36", "ImageVolume"), []),
        (on("1.30", "ImageVolume"), ["unsupported-version"]),
        (on("1.34", "ImageVolume=true"), ["invalid-value"]),
        (on("1.34", "MemoryQoS"), ["unknown-feature-gate"]),
    ],
)
def test_feature_gates_are_checked(cluster, found):
    assert rules(build(policy({}, cluster))) == found


def test_a_misspelt_gate_gets_a_suggestion():
    [finding] = build(policy({}, on("1.34", "DraExtendedResources"))).findings
    assert finding.fix == "did you mean `DRAExtendedResource`?"


def test_a_gate_allows_sidecars_before_they_are_the_default():
    def found(cluster):
        return errors(build(policy(cluster=cluster, runners={"ci": {"mode": "dind"}})))

    assert found(on("1.28")) == ["unsupported-version"]
    assert found(on("1.28", "SidecarContainers")) == []


def test_pod_level_resources_are_refused_before_they_are_on():
    [finding] = case("pod-level-resources-too-early").findings
    assert (finding.rule.name, finding.position.line) == ("unsupported-version", 7)
    assert "Kubernetes 1.34 or the gate PodLevelResources on 1.32 or later" in finding.message


def with_pod(cluster, spec):
    return build(policy({}, cluster, workloads=job(pod={"spec": spec})))


SPREAD = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
IMAGE_VOLUME = {"volumes": [{"name": "model", "image": {"reference": "example.com/model:1"}}]}
SIDECAR = {"name": "side", "image": "example.com/side:1", "restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "gate", "first", "default_from"),
    [
        ({"resources": {"limits": {"cpu": 1}}}, "PodLevelResources", 32, 34),
        ({"hostUsers": False}, "UserNamespacesSupport", 28, 33),
        ({"hostnameOverride": "a"}, "HostnameOverride", 34, 35),
        (IMAGE_VOLUME, "ImageVolume", 31, 35),
        (
            {"resourceClaims": [{"name": "nic", "resourceClaimName": "nic"}]},
            "DynamicResourceAllocation",
            31,
            34,
        ),
        (
            {"topologySpreadConstraints": [SPREAD | {"minDomains": 2}]},
            "MinDomainsInPodTopologySpread",
            24,
            27,
        ),
        (
            {"initContainers": [SIDECAR | {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}}]},
            "PodLifecycleSleepAction",
            29,
            30,
        ),
        (
            {"initContainers": [SIDECAR | {"restartPolicy": "Never"}]},
            "ContainerRestartRules",
            34,
            35,
        ),
        ({"schedulingGroup": {"podGroupName": "gang"}}, "GenericWorkload", 36, 38),
        ({"volumes": [{"name": "a", "emptyDir": {"mode": 448}}]}, "EmptyDirVolumeMode", 37, 38),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pod_field_needs_its_version_or_its_gate(spec, gate, first, default_from):
    def found(minor, *gates):
        return set(errors(with_pod(on(f"1.{minor}", *gates), spec)))

    assert found(first - 1, gate) == found(default_from - 1) == {"unsupported-version"}
    assert found(first, gate) == found(default_from) == set()


@pytest.mark.parametrize(
    "spec",
    [
        {"hostUsers": True},
        {"resources": {}},
        {"initContainers": [SIDECAR | {"securityContext": {"procMount": "Default"}}]},
    ],
)
def test_a_field_that_changes_nothing_needs_no_gate(spec):
    assert errors(with_pod(on("1.29"), spec)) == []


def test_a_gated_field_is_only_a_warning_where_no_version_is_stated():
    result = with_pod({}, IMAGE_VOLUME)
    assert result.ok
    assert "unstated-version" in rules(result)


def test_a_manifest_is_held_to_the_version_too():
    text = sample("pod", "\nspec:\n", "\nspec:\n  hostUsers: false\n")
    [finding] = (f for f in build(adopting({}, on("1.32")), text).findings if f.is_error)
    assert finding.rule.name == "unsupported-version"
    assert finding.position.file.endswith("m.yaml")


def test_each_gated_field_is_a_field_and_has_a_known_gate():
    for model, fields in GATED_FIELDS.items():
        assert fields.keys() <= fields_of(model).kinds.keys()
        assert {field.gate for field in fields.values()} <= GATES.keys()


TAINT_RULES = {
    "apiGroups": ["resource.k8s.io"],
    "resources": ["devicetaintrules"],
    "verbs": ["list", "watch"],
}


def test_the_scheduler_of_1_37_may_list_device_taint_rules():
    role = parsed(case("scheduler-1.37"))["prod/manifests/scheduler/clusterrole.yaml"]
    assert TAINT_RULES in role["rules"]


@pytest.mark.parametrize(
    ("cluster", "is_granted"),
    [
        (on("1.34"), False),
        (on("1.34", "DRADeviceTaints"), True),
        (on("1.35", "DRADeviceTaints"), False),
        (on("1.36"), False),
        (on("1.36", "DRADeviceTaintRules"), True),
        (on("1.38"), True),
    ],
)
def test_an_older_scheduler_gets_that_right_with_its_gate(cluster, is_granted):
    role = render(policy({}, cluster | {"scheduler": {}}))["manifests/scheduler/clusterrole.yaml"]
    assert (TAINT_RULES in role["rules"]) is is_granted


def scheduler_container(cluster):
    files = render(policy({}, cluster | {"scheduler": {}}))
    return files["manifests/scheduler/deployment.yaml"]["spec"]["template"]["spec"]["containers"][0]


def test_the_scheduler_gets_only_the_gates_that_it_needs():
    cluster = on("1.33", "PodLevelResources", "SidecarContainers", "ImageVolume", "Misspelt")
    assert scheduler_container(cluster)["args"][2:] == ["--feature-gates=PodLevelResources=true"]
    assert scheduler_container(on("1.37"))["args"][2:] == []


def test_a_pod_in_a_scheduling_group_keeps_the_default_scheduler():
    cluster = on("1.36", "GenericWorkload", scheduler={})
    files = parsed(with_pod(cluster, {"schedulingGroup": {"podGroupName": "gang"}}))
    assert "schedulerName" not in files["prod/manifests/job-job.yaml"]["spec"]["template"]["spec"]


def test_a_long_term_version_of_aks_gets_an_upstream_image():
    text = case("aks-lts-image").files["prod/manifests/scheduler/deployment.yaml"]
    assert "/kube-scheduler:v1.30.14" in text


@pytest.mark.parametrize(
    ("version", "tag"),
    [
        ("1.28.100-akslts", "v1.28.15"),
        ("1.36.100", "v1.36.0"),
        ("v1.33.5-eks-113cf36", "v1.33.5"),
        ("1.34.3-gke.1245000", "v1.34.3"),
        ("v1.32.4+rke2r1", "v1.32.4"),
        ("1.34.0-rc.1", "v1.34.0"),
        ("1.38.0-rc.1-gke.100", "v1.38.0-rc.1"),
    ],
)
def test_the_scheduler_has_an_upstream_tag(version, tag):
    assert scheduler_container(on(version))["image"].rpartition(":")[2] == tag


GPU = "nvidia.com/gpu"
TAINTED = {"taints": [f"{GPU}:NoSchedule"]}
PLUGIN, CLAIMS = gpus("l4", 4, **TAINTED), gpus("l4", 4, allocator="dra", **TAINTED)
BOTH = {"cpu": CPU, "plugin": PLUGIN, "claims": CLAIMS}
BY_HAND = {"resources": {"limits": {GPU: 1}}, "tolerate": [GPU]}
OFF_DRA = [[("nvidia.com/dra-kubelet-plugin", "NotIn", "true")]]


def placed(result, name="job"):
    assert result.ok, "\n".join(map(str, result.findings))
    return next(w for w in result.trees["prod"].cluster.workloads if w.entry.name == name)


def pools_of(workload):
    return {row["pool"]: row["podsPerNode"] for row in explain(workload)["pools"] if row["fits"]}


def test_affinity_holds_a_plain_gpu_pod_to_its_pools_on_1_36():
    result = case("dra-1.36-plain-gpu-pod")
    for name in ("plain", "pinned"):
        spec = parsed(result)[f"prod/manifests/pod-{name}.yaml"]["spec"]
        assert required(spec) == [[("nvidia.com/gpu.product", "In", "NVIDIA-L4")]]
        assert pools_of(placed(result, name)) == {"plugin": 4}


@pytest.mark.parametrize(
    ("cluster", "is_mapped"),
    [
        (on("1.35"), False),
        (on("1.34", "DRAExtendedResource"), True),
        (on("1.36"), True),
        (on("1.36", dra={"values": {"resourceApiVersion": "resource.k8s.io/v1beta2"}}), False),
    ],
)
def test_dra_nodes_serve_plain_gpu_requests_with_the_gate(cluster, is_mapped):
    def place(**keys):
        return placed(build(policy(BOTH, cluster, workloads=job(**keys))))

    anywhere = place(**BY_HAND)
    assert pools_of(anywhere) == {"plugin": 4} | ({"claims": 4} if is_mapped else {})
    assert required(anywhere.main.pods.spec) == []
    for held in (place(gpu={"allocator": "device-plugin"}), place(**BY_HAND, pools=["plugin"])):
        assert required(held.main.pods.spec) == (OFF_DRA if is_mapped else [])
        assert pools_of(held) == {"plugin": 4}


def test_the_mapping_of_a_driver_that_we_do_not_install_is_unknown():
    cluster = on("1.36", dra={"install": False})
    rows = explain(placed(build(policy(BOTH, cluster, workloads=job(**BY_HAND)))))["pools"]
    assert [row["pool"] for row in rows if "DeviceClass" in str(row["unknown"])] == ["claims"]


@pytest.mark.parametrize(
    ("pool", "keys"),
    [
        (gpus("a100-80gb", allocator="dra", mig={"1g.10gb": 7}), BY_HAND),
        (CLAIMS, BY_HAND | {"resources": {"limits": {GPU: 5}}}),
        (CLAIMS, BY_HAND | {"pod": {"spec": {"nodeName": "a"}}}),
    ],
    ids=["mig", "too many", "no scheduler"],
)
def test_dra_nodes_do_not_serve_every_plain_request(pool, keys):
    keys = keys | {"tolerate": []} if "mig" in pool else keys
    assert errors(build(policy({"a": pool}, on("1.36"), workloads=job(**keys)))) == ["no-fit"]


def test_a_pinned_job_gets_no_gpu_from_a_dra_node():
    keys = {"mode": "kubernetes", "gpu": {"allocator": "device-plugin"}}
    workload = placed(build(policy(BOTH, on("1.36"), runners={"job": keys})))
    [runner] = (each for each in workload.scheduled if workload.colocated_with(each))
    claims = runner.cluster.pools[-1].largest
    assert runner.node_needs.available(GPU, claims) is None
    assert [pool.name for pool in runner.pools] == ["plugin"]


OURS = "fleetgen-scheduler"


def test_the_second_scheduler_gets_no_pod_that_can_reach_a_dra_node():
    files = parsed(case("scheduler-1.36-extended-resource"))
    plain, claimed = (files[f"prod/manifests/pod-{n}.yaml"]["spec"] for n in ("plain", "claimed"))
    assert (plain["schedulerName"], required(plain)) == (OURS, OFF_DRA)
    assert "schedulerName" not in claimed
    rules = files["prod/manifests/scheduler/clusterrole.yaml"]["rules"]
    verbs = {
        verb for rule in rules if "resourceclaims" in rule["resources"] for verb in rule["verbs"]
    }
    assert verbs == {"list", "watch"}


def naming(scheduler):
    return {"pod": {"spec": {"schedulerName": scheduler}}}


@pytest.mark.parametrize(
    ("scheduler", "keys", "name", "pools"),
    [
        ({}, {}, OURS, ["plugin"]),
        ({}, naming(OURS), OURS, ["plugin"]),
        ({}, {"pools": ["plugin", "claims"]}, OURS, ["plugin"]),
        ({}, {"pools": ["claims"]}, None, ["claims"]),
        ({}, naming("default-scheduler"), "default-scheduler", ["plugin", "claims"]),
        ({"install": False}, {}, OURS, ["plugin", "claims"]),
    ],
)
def test_a_hand_written_request_avoids_dra_nodes_or_the_second_scheduler(
    scheduler, keys, name, pools
):
    cluster = on("1.36", scheduler=scheduler)
    workload = placed(build(policy(BOTH, cluster, workloads=job(**BY_HAND, **keys))))
    assert workload.main.pods.spec.get("schedulerName") == name
    assert list(pools_of(workload)) == pools


def test_the_second_scheduler_cannot_be_named_for_dra_nodes_alone():
    workloads = job(**BY_HAND, **naming(OURS), pools=["claims"])
    result = build(policy(BOTH, on("1.36", scheduler={}), workloads=workloads))
    assert errors(result) == ["conflicting-keys"]


POD = f"""\
apiVersion: v1
kind: Pod
metadata: {{name: own}}
spec:
  tolerations: [{{key: {GPU}, operator: Exists}}]
  containers: [{{name: main, image: "example.com/a:1", resources: {{limits: {{{GPU}: 1}}}}}}]
"""


@pytest.mark.parametrize(
    ("cluster", "keys", "affinity"),
    [({}, {}, []), ({}, {"pools": ["plugin"]}, OFF_DRA), ({"scheduler": {}}, {}, OFF_DRA)],
)
def test_a_manifest_is_kept_off_dra_nodes_where_it_must_be(cluster, keys, affinity):
    files = parsed(build(adopting(BOTH, on("1.36") | cluster, **keys), POD))
    [pod] = (each for each in files.values() if each.get("kind") == "Pod")
    assert required(pod["spec"]) == affinity
    assert "env" not in pod["spec"]["containers"][0]


@pytest.mark.parametrize(("version", "exit_code"), [("1.35", 1), ("1.36", 0)])
def test_fit_counts_dra_nodes(version, exit_code, fleetgen, write_policy, tmp_path):
    write_policy(policy({"claims": CLAIMS}, on(version)))
    (tmp_path / "pod.yaml").write_text(POD)
    assert fleetgen("fit", "pod.yaml").exit_code == exit_code


L4, KOORDINATED = {"a": gpus("l4")}, {"a": gpus("l4", allocator="koordinator")}


def plugin(version, **keys):
    return {"provider": "generic", "devicePlugin": {"version": version} | keys}


def operator(version, **keys):
    return plugin(version, install="gpu-operator", **keys)


def arc(version, cluster=None, pools=None, name="ci", **keys):
    cluster = {"arc": {"version": version}} | (cluster or {})
    return policy({"cpu": CPU} if pools is None else pools, cluster, runners={name: keys})


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (policy({}, on("1.38")), "1.38"),
        (policy({}, on("1.25")), "1.25"),
        (arc("0.16.0"), "0.16.0"),
        (arc("0.14.2-fork.1"), "0.14.2-fork.1"),
        (policy(L4, plugin("0.21.0")), "0.21.0"),
        (policy(L4, operator("v27.3.0")), "v27.3.0"),
        (policy({"a": CLAIMS}, on("1.34", dra={"version": "0.5.1"})), "0.5.1"),
        (policy(KOORDINATED, on("1.34", koordinator={"version": "1.9.0"})), "1.9.0"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_version_outside_the_range_gets_one_note_at_its_line(text, version):
    result = build(text)
    [note] = (each for each in result.findings if each.rule.name == "unknown-version")
    assert result.ok
    assert version in text.splitlines()[note.position.line - 1]


@pytest.mark.parametrize(
    "text",
    [
        policy({}, on("v1.37.2-eks-1")),
        policy(L4, plugin("0.20.2")),
        policy(L4, on("1.34", dra={"version": "0.5.1"})),
    ],
    ids=["provider", "later patch", "not rendered"],
)
def test_other_versions_get_no_note(text):
    assert "unknown-version" not in rules(build(text))


@pytest.mark.parametrize("chart", CHARTS)
def test_each_schema_is_of_a_known_version(chart):
    assert CHARTS[chart].covers(schema_named(chart)["x-version"])


@pytest.mark.parametrize(
    ("version", "rule"),
    [
        ("0.13.1", "unknown-key"),
        ("0.14.2", "unknown-key"),
        ("0.15.1", "unchecked-chart-key"),
        ("0.16.0", "unchecked-chart-key"),
    ],
)
def test_a_scale_set_key_is_refused_only_where_all_keys_are_known(version, rule):
    found = rules(build(arc(version, values={"novel": 1})))
    assert [name for name in found if name != "unknown-version"] == [rule]


def test_a_runner_can_ignore_its_unchecked_key():
    ignore = {"unchecked-chart-key": "0.15 reads it"}
    assert rules(build(arc("0.15.1", values={"novel": 1}, ignore=ignore))) == []


@pytest.mark.parametrize(
    ("version", "rule"), [("0.20.0", "unknown-key"), ("0.21.0", "unchecked-chart-key")]
)
def test_a_plugin_config_key_is_refused_only_within_the_range(version, rule):
    result = build(policy(L4, plugin(version, config={"flags": {"novel": True}})))
    assert rule in rules(result)
    assert result.ok is (rule != "unknown-key")


def test_arc_0_15_takes_a_listener_config():
    result = case("arc-0.15-listener-config")
    values = parsed(result)["prod/values/runners/build.yaml"]
    assert rules(result) == []
    assert values["listenerConfig"] == {"scaler": {"qps": 50, "burst": 100}}


def test_an_older_arc_would_drop_a_listener_config():
    values = {"listenerConfig": {"scaler": {"qps": 50}}}
    assert errors(build(arc("0.14.2", values=values))) == ["unsupported-version"]


@pytest.mark.parametrize(
    ("version", "flags", "found"),
    [
        ("0.14.2", {"updateStrategy": "eventual"}, []),
        ("0.15.0", {"updateStrategy": "eventual"}, ["ignored-chart-key"]),
        ("0.14.1", {"rateLimiter": {"name": "a"}}, ["ignored-chart-key"]),
        ("0.14.2", {"rateLimiter": {"name": "a"}}, []),
    ],
)
def test_a_controller_flag_that_the_version_drops_is_named(version, flags, found):
    cluster = {"arc": {"version": version, "controller": {"values": {"flags": flags}}}}
    assert rules(build(arc(version, cluster))) == found


def test_arc_0_12_0_is_refused_with_any_init_container():
    findings = [each for each in case("arc-0-12-0-adds-dind").findings if each.is_error]
    assert [(each.rule.name, each.fix) for each in findings] == [
        ("unsupported-version", "set arc.version to 0.12.1 or later")
    ] * 2
    assert build(arc("0.12.0")).ok


FLUX = {"gitops": {"tool": "flux"}}


@pytest.mark.parametrize(
    ("bad", "good", "keys"),
    [
        ("0.12.0", "0.12.1", {"mode": "dind"}),
        ("0.12.1", "0.13.0", {"name": "linux_x64"}),
        ("0.10.1", "0.11.0", {"cluster": FLUX}),
        ("0.10.1", "0.11.0", {"pools": {"a": CLAIMS}, "gpu": 1}),
        ("0.10.1", "0.11.0", {"pod": {"spec": {"resources": {"limits": {"cpu": 1}}}}}),
        ("0.12.1", "0.13.0", {"cluster": on("1.35"), "pod": {"spec": {"hostnameOverride": "a"}}}),
    ],
    ids=["dind", "underscore", "flux", "claim", "pod resources", "newer field"],
)
def test_an_arc_version_that_cannot_work_is_refused(bad, good, keys):
    assert errors(build(arc(bad, **keys))) == ["unsupported-version"]
    assert errors(build(arc(good, **keys))) == []


@pytest.mark.parametrize(
    "cluster",
    [
        {"gitops": {"tool": "argocd", "repo": "https://example.com/fleet.git"}},
        FLUX | {"arc": {"version": "0.10.1", "repository": "https://example.com/charts"}},
        FLUX | {"arc": {"version": "0.10.1", "controller": {"install": False}}},
    ],
    ids=["argo cd", "no oci", "not installed"],
)
def test_an_old_controller_is_fine_where_no_digest_is_added(cluster):
    assert build(arc("0.10.1", cluster)).ok


@pytest.mark.parametrize(("version", "found"), [("0.9.2", ["label-propagation"]), ("0.9.3", [])])
def test_arc_0_9_2_copies_the_label_of_argo_cd(version, found):
    gitops = {"tool": "argocd", "repo": "https://example.com/fleet.git"}
    assert rules(build(arc(version, {"gitops": gitops}))) == found


@pytest.mark.parametrize(
    ("bad", "good", "pools", "cluster"),
    [
        ("0.14.5", "0.15.0", BOTH, plugin),
        ("v24.3.0", "v24.6.0", {"a": gpus("a100-80gb", mig={"1g.10gb": 7})}, operator),
        ("v24.3.0", "v24.6.0", L4, lambda version: operator(version) | {"provider": "gke"}),
        (
            "1.5.0",
            "1.6.0",
            KOORDINATED,
            lambda version: on("1.34", koordinator={"version": version}),
        ),
    ],
    ids=["gfd alone", "mig", "gke's driver", "koordinator"],
)
def test_a_gpu_chart_that_cannot_work_is_refused(bad, good, pools, cluster):
    assert errors(build(policy(pools, cluster(bad)))) == ["unsupported-version"]
    assert errors(build(policy(pools, cluster(good)))) == []


@pytest.mark.parametrize("cluster", [plugin("0.14.5"), operator("v24.3.0")])
def test_those_charts_still_serve_whole_gpus(cluster):
    assert build(policy(L4, cluster)).ok


def manual_rows(heading):
    section = (ROOT / "docs" / "versions.md").read_text().split(f"\n## {heading}\n")[1]
    rows = re.findall(r"^\| (.*) \|$", section.split("\n## ")[0], re.M)
    return [row.replace("`", "").split(" | ")[:3] for row in rows[1:]]


def test_the_manual_shows_the_known_versions():
    ranges = dict.fromkeys([KUBERNETES, *CHARTS.values()])
    assert manual_rows("Known versions") == [[each.title, each.key, str(each)] for each in ranges]


def test_the_manual_shows_the_gates():
    assert manual_rows("Feature gates") == [
        [name, f"1.{gate.since}", f"1.{gate.default_from}" if gate.default_from else "-"]
        for name, gate in GATES.items()
    ]


@pytest.mark.parametrize(("version", "expected"), [("1.37", ["unknown-key"]), ("1.38", [])])
def test_a_manifest_for_a_newer_kubernetes_keeps_an_unknown_field(version, expected):
    manifest = sample("pod", "\nspec:\n", "\nspec:\n  newField: 1\n")
    result = build(adopting(None, {"kubernetes": version}, gpu=1), manifest)
    assert errors(result) == expected
    assert expected or "newField: 1" in result.files["prod/manifests/pod-pod.yaml"]


def test_an_unknown_field_in_the_policys_own_pod_is_never_dropped():
    text = adopting(None, {"kubernetes": "1.38"}, pod={"spec": {"newField": 1}})
    assert errors(build(text, sample("pod"))) == ["unknown-key"]
