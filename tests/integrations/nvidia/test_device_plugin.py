"""What the plugin advertises, and the three ways of installing it."""

import pytest
import yaml

from fleetgen.integrations.nvidia.advertising import advertise
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.inventory.pool import Device
from tests.support import CASES, CPU, build, errors, gpus, job_spec, policy, render, required

MEASURED = yaml.safe_load((CASES / "device-plugin.yaml").read_text())
TYPES = {
    "NVIDIA A100-SXM4-40GB": "a100-40gb",
    "Tesla T4": "t4",
    "Tesla V100-SXM2-16GB": "v100-16gb",
}
# A policy selects cards by index only, cuts all of a node's cards alike, and has one strategy.
NOT_EXPRESSIBLE = {
    "ts-subset-uuid-custom-name",
    "ts-all-plus-override",
    "ts-count-selector",
    "ts-empty-device-list",
    "ts-unknown-resource",
    "resources-pattern-mixed-models",
    "ts-mig-mixed",
    "ts-mig-index",
    "mps-and-time-slicing",
}
EXPRESSIBLE = [name for name in MEASURED if name not in NOT_EXPRESSIBLE]
SLICED = {"strategy": "time-slicing", "replicas": 4}
POOLS = {
    "cpu": CPU,
    "whole": gpus("l4", taints=["nvidia.com/gpu=true:NoSchedule", "team=a:NoExecute"]),
    "sliced": gpus("l4", sharing=SLICED),
    "mps": gpus("l4", sharing={"strategy": "mps", "replicas": 2}),
}


def as_policy(case, patched):
    [(key, block)] = case["config"]["sharing"].items()
    sharing = {"strategy": "mps" if key == "mps" else "time-slicing"}
    sharing["rename"] = block.get("renameByDefault", False)
    if "devices" in block["resources"][0]:
        sharing["perGpu"] = [
            {"gpus": e["devices"], "replicas": e["replicas"], "name": e.get("rename")}
            for e in block["resources"]
        ]
    else:
        sharing["replicas"] = block["resources"][0]["replicas"]
    pool = gpus(TYPES[case["gpus"][0]["name"]], len(case["gpus"]), sharing=sharing)
    if slices := case["gpus"][0].get("mig"):
        pool["mig"] = {slices[0]: len(slices)}
    plugin = {"install": "gpu-operator"} | case["config"].get("flags", {})
    if patched:
        plugin |= {"image": "example.com/plugin:pr1787", "perGpuReplicas": True}
    return policy({"gpu": pool}, {"provider": "generic", "devicePlugin": plugin}), sharing


@pytest.mark.parametrize("plugin", ["stock", "patched"])
@pytest.mark.parametrize("name", EXPRESSIBLE)
def test_a_policy_advertises_what_the_real_plugin_does(name, plugin):
    measured = MEASURED[name][plugin]
    text, sharing = as_policy(MEASURED[name], plugin == "patched")
    result = build(text)
    if measured.get("exits") or measured.get("lacksMpsDaemon"):
        assert errors(result) == ["invalid-sharing"]
    elif plugin == "stock" and "perGpu" in sharing:
        [(resource, count)] = measured["advertised"].items()
        assert set(errors(result)) == {"invalid-sharing"}
        assert any(
            f.message.endswith(f"would advertise {count} {resource}") for f in result.findings
        )
    else:
        [pool] = result.trees["prod"].cluster.pools
        assert {offer.resource: offer.count for offer in pool.largest.offers} == measured[
            "advertised"
        ]
        assert measured["labels"].items() <= pool.labels.items()


@pytest.mark.parametrize(
    ("name", "plugin"),
    [
        (name, plugin)
        for name in sorted(NOT_EXPRESSIBLE)
        for plugin in ("stock", "patched")
        if plugin == "stock"
        or name not in ("ts-subset-uuid-custom-name", "ts-count-selector", "ts-mig-index")
    ],
)
def test_the_model_also_agrees_on_configs_that_no_policy_writes(name, plugin):
    case, types = MEASURED[name], Catalogue({}, ()).types
    devices = [
        Device(types[TYPES[gpu["name"]]], 0, profile)
        for gpu in case["gpus"]
        for profile in gpu.get("mig", [None])
    ]
    offers = advertise(case["config"], devices, plugin == "patched")
    assert {offer.resource: offer.count for offer in offers} == case[plugin]["advertised"]


def installed(install, pools=POOLS, **more):
    return render(
        policy(pools, {"provider": "generic", "devicePlugin": {"install": install} | more})
    )


def test_every_daemon_set_tolerates_the_pools_taints():
    chart = installed("helm")["values/nvidia-device-plugin.yaml"]
    operator = installed("gpu-operator")["values/gpu-operator.yaml"]
    plain = [
        d["spec"]["template"]["spec"]
        for d in installed("daemonset").values()
        if d["kind"] == "DaemonSet"
    ]
    owners = [chart, chart["nfd"]["worker"], operator["daemonsets"], *plain]
    assert len(plain) == 4
    for owner in (*owners, operator["node-feature-discovery"]["worker"]):
        assert {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"} in owner[
            "tolerations"
        ]
        assert {"key": "team", "operator": "Exists", "effect": "NoExecute"} in owner["tolerations"]


def test_configs_are_strings_named_after_their_pools_and_the_default_is_unshared():
    extra = {"flags": {"plugin": {"deviceIDStrategy": "index"}}}
    config = installed("helm", config=extra)["values/nvidia-device-plugin.yaml"]["config"]
    configs = {name: yaml.safe_load(text) for name, text in config["map"].items()}
    assert list(configs) == [config["default"], "sliced", "mps"]
    assert configs[config["default"]] == {"version": "v1"} | extra
    assert configs["sliced"]["sharing"]["timeSlicing"]["resources"] == [
        {"name": "nvidia.com/gpu", "replicas": 4}
    ]


def test_an_edited_config_restarts_the_plugin():
    edited = POOLS | {"sliced": gpus("l4", sharing=SLICED | {"replicas": 5})}
    names = [
        installed("gpu-operator", pools)["values/gpu-operator.yaml"]["devicePlugin"]["config"][
            "name"
        ]
        for pools in (POOLS, edited)
    ]
    assert names[0] != names[1]
    before, after = installed("daemonset"), installed("daemonset", edited)
    rolled = [path for path in before if "daemonset" in path and before[path] != after[path]]
    assert rolled == ["manifests/daemonset-nvidia-device-plugin-sliced.yaml"]


def test_a_patched_image_reaches_every_component_that_reads_the_config():
    image = {"image": "example.com:5000/team/plugin:pr1787", "perGpuReplicas": True}
    operator = installed("gpu-operator", **image)["values/gpu-operator.yaml"]
    parts = {"repository": "example.com:5000/team", "image": "plugin", "version": "pr1787"}
    for component in ("devicePlugin", "gfd"):
        assert {key: operator[component][key] for key in parts} == parts
    chart = installed("helm", **image)["values/nvidia-device-plugin.yaml"]
    assert chart["image"] == {"repository": "example.com:5000/team/plugin", "tag": "pr1787"}
    pods = [
        d["spec"]["template"]["spec"]
        for d in installed("daemonset", **image).values()
        if "spec" in d
    ]
    images = {c["image"] for pod in pods for c in pod["containers"] + pod.get("initContainers", [])}
    assert images == {image["image"]}


def test_mps_and_mig_can_share_a_cluster_when_each_pool_has_its_own_strategy():
    pools = POOLS | {"cut": gpus("h200", mig={"1g.18gb": 7})}
    values = installed("helm", pools)["values/nvidia-device-plugin.yaml"]
    assert "migStrategy" not in values
    assert [name for name, text in values["config"]["map"].items() if "migStrategy" in text] == [
        "cut"
    ]


def test_the_plugin_is_kept_off_other_allocators_pools():
    result = build(
        policy({"a": gpus("l4"), "b": gpus("l4", allocator="dra")}, {"provider": "generic"})
    )
    values = yaml.safe_load(result.files["prod/values/nvidia-device-plugin.yaml"])
    [selector] = values["affinity"]["nodeAffinity"].values()
    off = {"key": "nvidia.com/gpu.deploy.device-plugin", "operator": "NotIn", "values": ["false"]}
    assert all(off in term["matchExpressions"] for term in selector["nodeSelectorTerms"])
    assert "`nvidia.com/gpu.deploy.device-plugin=false`" in result.files["prod/README.md"]


@pytest.mark.parametrize(
    ("plugin", "rule"),
    [
        ({"install": "gpu-operator", "config": {"flags": {"failOnInitError": False}}}, "owned-key"),
        ({"install": "daemonset", "config": {"flags": "x"}}, "invalid-value"),
        ({"values": {"gfd": {"noTimestamp": True}}}, "unknown-key"),
        ({"install": "gpu-operator", "values": {"devicePlugin": "x"}}, "invalid-value"),
        ({"version": "0.14.5"}, "unsupported-version"),
    ],
)
def test_settings_that_the_plugin_would_not_honour(plugin, rule):
    assert errors(build(policy(POOLS, {"provider": "generic", "devicePlugin": plugin}))) == [rule]


def test_a_foreign_plugin_needs_rename_stated():
    oke = {"provider": "oke"}
    assert errors(build(policy({"a": gpus("l4", sharing=SLICED)}, oke))) == ["invalid-sharing"]
    assert build(policy({"a": gpus("l4", sharing=SLICED | {"rename": False})}, oke)).ok


CONFIG = "nvidia.com/device-plugin.config"
WITH_DEFAULTS = POOLS | {"also": gpus("t4", sharing=SLICED)}


@pytest.mark.parametrize("install", ["helm", "gpu-operator"])
def test_default_pools_need_no_label_and_whole_gpus_then_need_one(install):
    plugin = {"install": install, "defaultPools": ["sliced", "also"]}
    result = build(policy(WITH_DEFAULTS, {"provider": "generic", "devicePlugin": plugin}))
    [release] = result.trees["prod"].releases
    assert release.values.get("devicePlugin", release.values)["config"]["default"] == "sliced"
    assert "it is unshared" not in release.file.text
    labels = {pool.name: pool.labels.get(CONFIG) for pool in result.trees["prod"].cluster.pools}
    assert labels == {"cpu": None, "whole": "unshared", "sliced": None, "mps": "mps", "also": None}


def test_one_daemon_set_serves_each_node_when_a_pool_is_the_default():
    def picks(name):
        pod = files[f"manifests/daemonset-nvidia-device-plugin-{name}.yaml"]["spec"]["template"]
        return [e[1:] for term in required(pod["spec"]) for e in term if e[0] == CONFIG]

    files = installed("daemonset", defaultPools="sliced")
    assert picks("sliced") == [("DoesNotExist",), ("In", "sliced")]
    assert (picks("unshared"), picks("mps")) == ([("In", "unshared")], [("In", "mps")])


def test_pods_tell_a_default_pool_from_whole_gpus_without_discovery():
    pools = {"whole": gpus("l4"), "sliced": gpus("l4", sharing=SLICED | {"rename": False})}
    cluster = {"devicePlugin": {"install": "helm", "gfd": False, "defaultPools": "sliced"}}
    [whole], [shared] = (
        required(job_spec(pools, cluster, gpu=gpu)) for gpu in (1, {"shared": True})
    )
    assert (CONFIG, "In", "unshared") in whole
    assert (CONFIG, "NotIn", "unshared") in shared


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ({"defaultPools": "slice"}, 'there is no pool "slice"'),
        ({"defaultPools": "whole"}, "no plugin config of its own"),
        ({"defaultPools": ["cpu", "sliced"]}, "no plugin config of its own"),
        ({"defaultPools": ["sliced", "mps"]}, 'would get the config of "sliced"'),
        ({"defaultPools": "odd"}, "with this label"),
        ({"defaultPools": "sliced", "install": "none"}, "has no effect"),
    ],
)
def test_default_pools_that_would_not_get_their_config(plugin, message):
    sharing = SLICED | {"rename": True}
    pools = POOLS | {"sliced": gpus("l4", sharing=sharing)}
    pools["mps"] = gpus("l4", sharing=sharing | {"strategy": "mps"})
    if plugin["defaultPools"] == "odd":
        pools["odd"] = gpus("l4", sharing=sharing, labels={CONFIG: "mps"})
    result = build(policy(pools, {"provider": "generic", "devicePlugin": plugin}))
    [error] = [finding for finding in result.findings if finding.is_error]
    assert message in error.message
