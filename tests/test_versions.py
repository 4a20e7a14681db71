"""Versions of Kubernetes and of the charts, and feature gates."""

import pytest

from fleetgen import compile_policy
from fleetgen.pods.fields import fields_of
from fleetgen.pods.gated_fields import GATED_FIELDS
from fleetgen.policy.feature_gates import GATES
from tests.support import CASES, adopting, build, errors, job, parsed, policy, render, rules, sample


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
