"""The configs, tolerations and affinity that every way to install the device plugin needs."""

from collections.abc import Iterator

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.core.yaml_out import dump
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.plugin import UNSHARED
from fleetgen.inventory.pool import Pool
from fleetgen.policy.merge import merge, settle
from fleetgen.render.parts import GPU_TOLERATION, Component, Release, daemon_tolerations
from fleetgen.scheduling.requirements import requiring
from fleetgen.scheduling.selectors import Requirement

PLUGIN_CHART = "nvidia-device-plugin"
CRITICAL_TOLERATION = {"key": "CriticalAddonsOnly", "operator": "Exists"}
_NOT_TURNED_OFF = Requirement(v.DEPLOY_PLUGIN, "NotIn", ("false",))


def plugin_configs(cluster: Cluster) -> dict[str, Json]:
    """Return the device plugin's configs, keyed by the node label value that selects each."""
    configs = {UNSHARED: {"version": "v1"}} | {
        pool.name: cluster.plugin_config(pool)
        for pool in cluster.plugin_pools
        if cluster.spec_of(pool).sharing or cluster.spec_of(pool).mig
    }
    if overrides := cluster.spec.device_plugin.config:
        return {
            name: settle(merge(Node.of(config, overrides.position), overrides)).plain()
            for name, config in configs.items()
        }
    return configs


def config_texts(cluster: Cluster) -> dict[str, str]:
    """Return the device plugin's configs as YAML text, which is how both charts take them."""
    return {name: dump(config) for name, config in plugin_configs(cluster).items()}


def nvidia_tolerations(cluster: Cluster, *defaults: Json) -> list[Json]:
    """Return `defaults` plus the tolerations that a DaemonSet needs on every NVIDIA pool."""
    return daemon_tolerations(
        [*defaults, GPU_TOLERATION], (p for p in cluster.pools if p.is_nvidia)
    )


def discovery_worker(cluster: Cluster, role: str) -> Json:
    """Return Helm values that let Node Feature Discovery's worker tolerate the pools' taints.

    A node that the worker has not labelled gets no device plugin.
    """
    control_plane = {
        "key": f"node-role.kubernetes.io/{role}",
        "operator": "Exists",
        "effect": "NoSchedule",
    }
    pools = (pool for pool in cluster.pools if pool.is_nvidia or not pool.largest.assumed_taints)
    tolerations = daemon_tolerations([control_plane, GPU_TOLERATION], pools)
    return {"worker": {"tolerations": tolerations}}


def plugin_affinity(cluster: Cluster, *terms: tuple[Requirement, ...]) -> Json:
    """Return the device plugin's node affinity, which requires any one of `terms`.

    The affinity also excludes the pools of other allocators, and nodes that run the cloud
    provider's own device plugin.
    """
    switch = cluster.provider.own_plugin_switch
    always = [_NOT_TURNED_OFF, *([Requirement(switch, "In", ("true",))] if switch else [])]
    return requiring(*([*term, *always] for term in terms))


def other_allocators_pools(cluster: Cluster) -> list[Pool]:
    """Return the NVIDIA pools that must not run NVIDIA's device plugin, such as DRA pools."""
    return [pool for pool in cluster.pools if pool.is_nvidia and not pool.runs_nvidia_plugin]


def node_discovery(
    cluster: Cluster, release: Release, key: str, default_class: Json
) -> Iterator[Component]:
    """Yield Node Feature Discovery's worker and master pods, if this release installs them."""
    if release.section("nfd").get("enabled") is False or not (values := release.section(key)):
        return
    priority = {k: x for k, x in (default_class | values).items() if k == "priorityClassName"}
    user_values = release.file.source.child(key)
    # Both are needed: the worker detects features, and the master labels the nodes.
    switches = (user_values.child(part, "enable") for part in ("worker", "master"))
    yield Component(
        "node discovery",
        release.namespace,
        priority | release.section(key, "worker"),
        user_values.child("worker"),
        needed_on=[pool for pool in cluster.pools if pool.is_nvidia],
        turned_off_at=next(
            (switch.position for switch in switches if switch.plain() is False), None
        ),
    )
    master = release.section(key, "master")
    yield Component(
        "node discovery's master",
        release.namespace,
        master,
        user_values.child("master"),
        is_privileged=False,
    )


def cdi_driver_root(cluster: Cluster) -> str | None:
    """Return the host directory of the NVIDIA driver, which the plugin needs to write CDI specs.

    Return None if the plugin's device list strategy does not use CDI.
    """
    source = cluster.spec.device_plugin.source
    flags, values = source.child("config", "flags"), source.child("values")
    strategies = [
        settings.child("deviceListStrategy").plain() for settings in (flags.child("plugin"), values)
    ]
    if "cdi-" not in str(strategies):
        return None
    return flags.child("nvidiaDriverRoot").text or cluster.provider.driver_root or "/"
