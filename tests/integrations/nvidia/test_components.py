"""The GPU Operator, the plugin, the DRA driver and Koordinator: each must work, and reach its pools."""

import pytest

from fleetgen import compile_policy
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

GKE_DRIVER, CLIENT = "/home/kubernetes/bin/nvidia", "nvidia.com/gpu.deploy.client"
PLUGIN, DRA = {"a": gpus("l4")}, {"d": gpus("t4", allocator="dra")}
FRACTIONS = {"cpu": CPU, "k": gpus("l4", allocator="koordinator")}
MIG = {"m": gpus("h200", mig={"1g.18gb": 7})}
CRITICAL = ["system-node-critical", "system-cluster-critical"]


def case(name):
    return compile_policy(CASES / "providers" / f"{name}.yaml")


def files_of(name):
    return {path.removeprefix("c/"): data for path, data in parsed(case(name)).items()}


def cluster(install="helm", provider="generic", values=None, **more):
    return {"provider": provider, "devicePlugin": {"install": install, "values": values}} | more


def operator(provider="generic", values=None, version=None, **more):
    keys = cluster("gpu-operator", provider, values, **more)
    keys["devicePlugin"]["version"] = version
    return keys


def quota_namespaces(files):
    return [d["metadata"]["namespace"] for p, d in files.items() if "/resourcequota-" in p]


def test_on_gke_the_plugins_namespace_gets_a_quota_for_the_critical_classes():
    quota = files_of("gke-critical-quota")["manifests/resourcequota-nvidia-device-plugin.yaml"]
    assert quota["metadata"]["namespace"] == "nvidia-device-plugin"
    assert quota["spec"]["scopeSelector"]["matchExpressions"] == [
        {"scopeName": "PriorityClass", "operator": "In", "values": CRITICAL}
    ]


@pytest.mark.parametrize(
    ("pools", "keys", "namespaces"),
    [
        (PLUGIN, cluster("helm", "gke"), ["nvidia-device-plugin"]),
        (DRA, operator("gke"), ["dra-driver-nvidia-gpu", "gpu-operator"]),
        (DRA, cluster("none", "gke"), ["dra-driver-nvidia-gpu"]),
        (
            DRA,
            cluster("none", "gke", dra={"values": {"kubeletPlugin": {"priorityClassName": ""}}}),
            [],
        ),
        (PLUGIN, cluster("helm", "gke", {"priorityClassName": None}), []),
        (PLUGIN, {"devicePlugin": {"install": "helm", "namespace": "kube-system"}}, []),
        (PLUGIN, cluster("none", "gke"), []),
        (PLUGIN, cluster("helm", "eks"), []),
    ],
)
def test_only_namespaces_with_critical_pods_get_one(pools, keys, namespaces):
    assert quota_namespaces(render(policy(pools, keys))) == namespaces


def test_critical_pods_written_by_hand_get_one_too():
    critical = {"priorityClassName": CRITICAL[1]}
    text = policy(
        cluster={"arc": {"controller": {"values": critical}}},
        runners={"ci": {}},
        workloads=job(namespace="ml", pod={"spec": critical}),
    )
    assert quota_namespaces(render(text)) == ["arc-systems", "ml"]


def test_the_quota_is_applied_before_the_pods_that_need_it():
    synced = render(policy(PLUGIN, operator("gke", gitops={"tool": "flux"})))
    assert (
        "resourcequota-gpu-operator.yaml"
        in synced["gitops/namespaces/kustomization.yaml"]["resources"]
    )
    readme = build(policy(PLUGIN, operator("gke"))).files["prod/README.md"]
    steps = [
        "-f manifests/namespace-gpu-operator",
        "-f manifests/resourcequota-gpu-operator",
        "helm upgrade",
    ]
    assert sorted(steps, key=readme.index) == steps


def test_on_gke_the_operator_and_the_dra_driver_use_gkes_driver():
    files = files_of("gke-operator")
    values = files["values/gpu-operator.yaml"]
    assert values["driver"] == {"enabled": False}
    assert values["hostPaths"] == {"driverInstallDir": GKE_DRIVER}
    assert values["toolkit"] == {
        "installDir": GKE_DRIVER,
        "env": [{"name": "RUNTIME_CONFIG_SOURCE", "value": "file"}],
    }
    assert files["values/dra-driver-nvidia-gpu.yaml"]["nvidiaDriverRoot"] == GKE_DRIVER
    with_mig = render(policy(MIG, operator("gke")))["values/gpu-operator.yaml"]["migManager"]
    assert (with_mig["env"], with_mig["config"]["create"]) == (
        [{"name": "WITH_REBOOT", "value": "true"}],
        True,
    )


@pytest.mark.parametrize(
    ("section", "name", "value"),
    [("toolkit", "RUNTIME_CONFIG_SOURCE", "file"), ("migManager", "WITH_REBOOT", "true")],
)
def test_on_gke_the_operators_variables_merge_by_name(section, name, value):
    def rendered(*env):
        files = render(policy(MIG, operator("gke", {section: {"env": list(env)}})))
        return files["values/gpu-operator.yaml"][section]["env"]

    other, same = {"name": "A", "value": "b"}, {"name": name, "value": "mine"}
    assert rendered(other) == [other, {"name": name, "value": value}]
    assert rendered(same, other) == [same, other]


@pytest.mark.parametrize(
    ("provider", "values", "root"),
    [
        ("gke", {"driver": {"enabled": True}}, "/run/nvidia/driver"),
        ("gke", {"hostPaths": {"driverInstallDir": "/opt/nvidia"}}, "/opt/nvidia"),
        ("generic", None, "/run/nvidia/driver"),
        ("generic", {"hostPaths": {"driverInstallDir": "/opt/nvidia"}}, "/opt/nvidia"),
        ("generic", {"driver": {"enabled": False}}, None),
    ],
)
def test_they_share_one_folder_whatever_the_values(provider, values, root):
    files = render(policy(DRA, operator(provider, values)))
    theirs = files["values/gpu-operator.yaml"].get("hostPaths", {}).get("driverInstallDir")
    assert files["values/dra-driver-nvidia-gpu.yaml"].get("nvidiaDriverRoot") == root
    assert theirs in (root, None)


@pytest.mark.parametrize("driver", [{"version": "570.1"}, {"enabled": True}])
@pytest.mark.parametrize(("system", "warns"), [(None, True), ("cos", True), ("ubuntu", False)])
def test_on_gke_any_driver_setting_means_the_operators_own_driver(driver, system, warns):
    labels = {"cloud.google.com/gke-os-distribution": system} if system else {}
    result = build(policy({"a": gpus("l4", labels=labels)}, operator("gke", {"driver": driver})))
    values = parsed(result)["prod/values/gpu-operator.yaml"]
    assert (values["driver"], values.keys() & {"hostPaths", "toolkit"}) == (driver, set())
    assert rules(result) == ["operator-never-ready"] * warns


def test_the_operator_restarts_the_dra_driver_when_it_changes_the_gpus():
    def selector(files):
        return files["values/dra-driver-nvidia-gpu.yaml"]["kubeletPlugin"]["nodeSelector"]

    assert selector(files_of("operator-dra-mig"))[CLIENT] == "true"
    assert case("operator-dra-mig").findings == ()
    assert CLIENT in selector(render(policy(DRA, operator())))
    for keys in (
        cluster(),
        operator(version="v26.3.3"),
        operator(values={"driver": {"enabled": False}}),
    ):
        assert CLIENT not in selector(render(policy(DRA, keys)))


def test_without_discovery_the_readme_asks_for_the_label_that_deploys_the_mig_manager():
    assert "`nvidia.com/mig.capable=true`" in case("operator-mig-without-gfd").files["c/README.md"]
    assert "mig.capable" not in build(policy(MIG, operator())).files["prod/README.md"]


@pytest.mark.parametrize(
    ("labels", "term"),
    [
        ({"nvidia.com/mig.capable": "true"}, ("nvidia.com/mig.capable", "NotIn", "true")),
        ({}, ("nvidia.com/device-plugin.config", "NotIn", "m")),
    ],
)
def test_that_label_tells_pools_apart_only_if_the_policy_states_it(labels, term):
    keys = {"provider": "generic", "devicePlugin": {"install": "gpu-operator", "gfd": False}}
    pools = {"cpu": CPU, "m": MIG["m"] | {"labels": labels}}
    assert required(job_spec(pools, keys, pools="cpu")) == [[term]]


def test_the_operators_validator_fails_where_its_plugin_is_off():
    assert rules(case("operator-validator")) == ["operator-never-ready"]
    assert rules(build(policy(PLUGIN | FRACTIONS, operator()))) == ["operator-never-ready"]
    assert rules(build(policy(PLUGIN | DRA, cluster()))) == []


def test_koordlet_and_its_pods_get_the_runtime_class():
    files = files_of("koordinator-runtime")
    koordlet = files["values/koordinator.yaml"]["koordlet"]
    assert koordlet["runtimeClassName"] == "nvidia"
    assert required({"affinity": koordlet["nodeAffinity"]}) == [
        [("nvidia.com/gpu.deploy.device-plugin", "In", "false")]
    ]
    assert files["manifests/job-w.yaml"]["spec"]["template"]["spec"]["runtimeClassName"] == "nvidia"


@pytest.mark.parametrize(
    ("provider", "term"),
    [
        ("generic", ("nvidia.com/gpu.present", "In", "true")),
        ("gke", ("cloud.google.com/gke-accelerator", "Exists")),
    ],
)
def test_koordlet_keeps_off_nodes_without_the_runtime_under_any_plugin(provider, term):
    files = render(policy(FRACTIONS, cluster("none", provider, gpuRuntimeClass="nvidia")))
    assert required({"affinity": files["values/koordinator.yaml"]["koordlet"]["nodeAffinity"]}) == [
        [term]
    ]


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        (operator(), "nvidia"),
        (operator(values={"operator": {"runtimeClass": "gpu"}}), "gpu"),
        (operator(values={"cdi": {"enabled": False}}), None),
        (operator(version="v25.3.0"), None),
        (cluster(), None),
    ],
)
def test_likewise_where_the_operator_leaves_the_default_runtime_alone(keys, name):
    files = render(policy(FRACTIONS, keys, workloads=job(gpu={"fraction": 50})))
    assert files["values/koordinator.yaml"]["koordlet"].get("runtimeClassName") == name
    assert (
        files["manifests/job-job.yaml"]["spec"]["template"]["spec"].get("runtimeClassName") == name
    )


def test_with_cdi_the_plugin_sees_the_driver_and_can_write_its_specs():
    daemon = files_of("daemonset-cdi")["manifests/daemonset-nvidia-device-plugin-unshared.yaml"]
    spec = daemon["spec"]["template"]["spec"]
    paths = {each["name"]: each.get("hostPath", {}).get("path") for each in spec["volumes"]}
    mounts = {
        each["mountPath"]: paths[each["name"]] for each in spec["containers"][0]["volumeMounts"]
    }
    assert (mounts["/var/run/cdi"], mounts["/driver-root"]) == ("/var/run/cdi", "/")
    plugin = {
        "install": "helm",
        "config": {"flags": {"plugin": {"deviceListStrategy": ["cdi-cri"]}}},
    }
    values = render(policy(PLUGIN, {"devicePlugin": plugin}))["values/nvidia-device-plugin.yaml"]
    assert values["nvidiaDriverRoot"] == GKE_DRIVER


def test_a_plugin_on_no_node_is_found_at_its_selector():
    [finding] = case("plugin-on-no-node").findings
    assert (finding.rule.name, finding.position.line) == ("misplaced-component", 6)
    assert "nodeSelector needs gpu=nvidia" in finding.details[0]


def affinity(operator):
    terms = [{"matchExpressions": [{"key": "team", "operator": operator}]}]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}


def dra_values(**kubelet_plugin):
    return cluster(dra={"values": {"kubeletPlugin": kubelet_plugin}})


def labelled(key, value):
    return {"a": gpus("l4", labels={f"nvidia.com/{key}": value})}


NOWHERE, OFF = {"nodeSelector": {"team": "a"}}, {"enabled": False}
TAINTED = {"a": gpus("l4", taints=["team:NoSchedule"])}


@pytest.mark.parametrize(
    ("pools", "keys", "message"),
    [
        (
            PLUGIN,
            cluster(values={"affinity": affinity("Exists")}),
            "the device plugin would not run on a",
        ),
        (TAINTED, cluster(values={"tolerations": None}), "the device plugin would not run on a"),
        (PLUGIN, cluster(values={"devicePlugin": OFF}), "the device plugin would not run on a"),
        (
            PLUGIN | DRA,
            cluster(values={"affinity": affinity("DoesNotExist")}),
            "the device plugin would also run on d",
        ),
        (PLUGIN, cluster(values={"nfd": {"worker": NOWHERE}}), "node discovery would not run on a"),
        *(
            (PLUGIN, keys, "node discovery would not run on a")
            for part in ("worker", "master")
            for keys in (
                cluster(values={"nfd": {part: {"enable": False}}}),
                operator(values={"node-feature-discovery": {part: {"enable": False}}}),
            )
        ),
        (DRA, cluster(values=NOWHERE), "GPU feature discovery would not run on d"),
        (
            PLUGIN,
            operator(values={"node-feature-discovery": {"worker": NOWHERE}}),
            "node discovery would not run on a",
        ),
        (
            TAINTED,
            operator(values={"daemonsets": {"tolerations": None}}),
            "the GPU Operator's DaemonSets would not run on a",
        ),
        (PLUGIN, operator(values={"devicePlugin": OFF}), "the device plugin would not run on a"),
        (MIG, operator(values={"migManager": OFF}), "the MIG manager would not run on m"),
        (
            labelled("gpu.deploy.operands", "false"),
            operator(),
            "the GPU Operator's DaemonSets would not run on a",
        ),
        (
            labelled("gpu.deploy.device-plugin", "false"),
            cluster("daemonset"),
            "the device plugin would not run on a",
        ),
        (DRA, dra_values(**NOWHERE), "the DRA driver would not run on d"),
        (DRA | PLUGIN, dra_values(nodeSelector=None), "the DRA driver would also run on a"),
        (
            DRA | labelled("dra-kubelet-plugin", "true"),
            cluster(),
            "the DRA driver would also run on a",
        ),
        (
            FRACTIONS,
            cluster(koordinator={"values": {"koordlet": {"nodeAffinity": affinity("Exists")}}}),
            "koordlet would not run on k",
        ),
    ],
)
def test_a_component_that_misses_its_pools_or_strays(pools, keys, message):
    [finding] = build(policy(pools, keys)).findings
    assert (finding.rule.name, finding.message.partition(",")[0]) == (
        "misplaced-component",
        message,
    )


ARM = {"arm": CPU | {"labels": {"kubernetes.io/arch": "arm64"}}}


def arc_values(**values):
    return {"arc": {"controller": {"values": values}}}


@pytest.mark.parametrize(
    ("pools", "keys", "names"),
    [
        ({"cpu": CPU}, arc_values(**NOWHERE), ["the ARC controller"]),
        (ARM, {}, ["the ARC controller"]),
        (ARM, arc_values(nodeSelector={"kubernetes.io/arch": "arm64"}), []),
        (ARM, arc_values(tolerations=[{"operator": "Exists"}]), []),
        (PLUGIN, {}, []),
        (PLUGIN, arc_values(**NOWHERE), ["the ARC controller"]),
        ({}, arc_values(**NOWHERE), []),
        (PLUGIN, operator(values={"operator": NOWHERE}), ["the GPU Operator"]),
        (PLUGIN, cluster(values={"nfd": {"master": NOWHERE}}), ["node discovery's master"]),
        (FRACTIONS, {"koordinator": {"values": {"scheduler": NOWHERE}}}, ["koord-scheduler"]),
        (
            FRACTIONS,
            {"koordinator": {"values": {"manager": affinity("Exists")}}},
            ["koord-manager"],
        ),
    ],
)
def test_a_controller_that_no_pool_takes(pools, keys, names):
    result = build(policy(pools, keys, runners={"ci": {"max": 0}}))
    found = (each for each in result.findings if each.rule.name == "misplaced-component")
    assert (result.ok, [each.message.partition(" can run ")[2] for each in found]) == (True, names)


@pytest.mark.parametrize("install", ["helm", "gpu-operator", "daemonset"])
@pytest.mark.parametrize("provider", ["generic", "gke", "oke", "aks", "eks", "karpenter-aws"])
@pytest.mark.parametrize("gfd", [True, False])
def test_with_our_own_values_each_reaches_its_pools(install, provider, gfd):
    pools = TAINTED | DRA | FRACTIONS | MIG
    keys = {
        "provider": provider,
        "gpuRuntimeClass": "nvidia",
        "devicePlugin": {"install": install, "gfd": gfd},
    }
    assert set(rules(build(policy(pools, keys)))) <= {"operator-never-ready"}


MPS = {"a": gpus("l4", sharing={"strategy": "mps", "replicas": 2})}


@pytest.mark.parametrize(
    ("pools", "keys", "rule"),
    [
        (PLUGIN, cluster(values={"nodeSelector": {"gpu": True}}), "invalid-value"),
        (PLUGIN, cluster(values={"nodeSelector": "gpu"}), "invalid-value"),
        (PLUGIN, cluster(values={"affinity": affinity("In")}), "invalid-pod"),
        (MPS, cluster(values={"image": {"tag": "v0.14.5"}}), "unsupported-version"),
        (
            MIG,
            operator(
                values={"devicePlugin": {"env": [{"name": "MIG_STRATEGY", "value": "single"}]}}
            ),
            "owned-key",
        ),
        (DRA, cluster(dra={"values": {"resources": {"gpus": OFF}}}), "owned-key"),
        (DRA, operator(dra={"values": {"nvidiaDriverRoot": "/"}}), "conflicting-keys"),
    ],
)
def test_values_under_which_it_cannot_work(pools, keys, rule):
    assert errors(build(policy(pools, keys))) == [rule]


@pytest.mark.parametrize(
    ("values", "gpu", "found"),
    [
        ({"featureGates": None}, {"sharedClaim": "time-slicing"}, ["owned-key"]),
        ({"featureGates": {}}, {"sharedClaim": "time-slicing"}, []),
        ({"featureGates": None}, 1, []),
        ({"resources": None}, 1, ["owned-key"]),
        ({"resources": {"gpus": None}}, 1, ["owned-key"]),
    ],
)
def test_a_null_cannot_remove_the_map_around_a_switch_that_claims_need(values, gpu, found):
    workloads = job(kind="Deployment", replicas=2, gpu=gpu)
    assert errors(build(policy(DRA, cluster(dra={"values": values}), workloads=workloads))) == found


def koordlet(node_affinity):
    return cluster(koordinator={"values": {"koordlet": {"nodeAffinity": node_affinity}}})


@pytest.mark.parametrize(
    ("keys", "message", "fix"),
    [
        (
            cluster(values={"tolerations": [{"key": "a", "operater": "Exists"}]}),
            "`operater` is not a field of Toleration",
            "`operator`",
        ),
        (
            koordlet(affinity("Exists")["nodeAffinity"]),
            f"`{REQUIRED}` is not a field of Affinity",
            "nodeAffinity",
        ),
        (koordlet("gpu"), 'this cannot be "gpu"', "a map"),
        (cluster(values={"nodeSelector": {"gpu": True}}), "true is not read as text here", "quote"),
    ],
)
def test_one_slip_in_a_components_placement_is_one_plain_error(keys, message, fix):
    [finding] = build(policy(PLUGIN | FRACTIONS, keys)).findings
    assert (finding.message, fix in finding.fix) == (message, True)


def test_the_readme_names_the_namespaces_that_must_allow_privileged_pods():
    runners = {
        "docker": {"mode": "dind"},
        "plain": {"namespace": "quiet"},
        "old": {"mode": "dind", "formats": "runner-deployment", "max": 1, "namespace": "legacy"},
    }
    readme = build(policy(PLUGIN | FRACTIONS, cluster(), runners=runners)).files["prod/README.md"]
    section = readme.partition("must allow privileged pods")[2].partition("## ")[0]
    assert [line for line in section.splitlines() if line.startswith("- ")] == [
        '- `arc-runners`: runner "docker"',
        "- `koordinator-system`: koordlet",
        '- `legacy`: runner "old"',
        "- `nvidia-device-plugin`: the device plugin, node discovery, GPU feature discovery",
    ]
    assert "privileged" not in build(policy(runners={"ci": {}})).files["prod/README.md"]
