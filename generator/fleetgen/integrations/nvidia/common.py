"""What every way of installing NVIDIA's device plugin needs: its configs, tolerations and affinity."""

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
    """The plugin's configs, by the value of the node label that selects each."""
    configs = {UNSHARED: {"version": "v1"}} | {
        pool.name: cluster.plugin_config(pool)
        for pool in cluster.plugin_pools
        if cluster.spec_of(pool).sharing or cluster.spec_of(pool).mig
    }
    if own := cluster.spec.device_plugin.config:
        return {k: settle(merge(Node.of(c, own.position), own)).plain() for k, c in configs.items()}
    return configs


def config_texts(cluster: Cluster) -> dict[str, str]:
    """The configs as YAML text, which is how both charts take them."""
    return {name: dump(config) for name, config in plugin_configs(cluster).items()}


def nvidia_tolerations(cluster: Cluster, *defaults: Json) -> list[Json]:
    return daemon_tolerations(
        [*defaults, GPU_TOLERATION], (p for p in cluster.pools if p.is_nvidia)
    )


def discovery_worker(cluster: Cluster, role: str) -> Json:
    """Values that let node discovery reach every node: one without its labels gets no plugin."""
    control_plane = {
        "key": f"node-role.kubernetes.io/{role}",
        "operator": "Exists",
        "effect": "NoSchedule",
    }
    pools = (pool for pool in cluster.pools if pool.is_nvidia or not pool.largest.assumed_taints)
    tolerations = daemon_tolerations([control_plane, GPU_TOLERATION], pools)
    return {"worker": {"tolerations": tolerations}}


def plugin_affinity(cluster: Cluster, *terms: tuple[Requirement, ...]) -> Json:
    """An affinity for `terms` that avoids other allocators' pools, and a cloud's own plugin."""
    switch = cluster.provider.own_plugin_switch
    always = [_NOT_TURNED_OFF, *([Requirement(switch, "In", ("true",))] if switch else [])]
    return requiring(*([*term, *always] for term in terms))


def other_allocators_pools(cluster: Cluster) -> list[Pool]:
    return [pool for pool in cluster.pools if pool.is_nvidia and not pool.runs_nvidia_plugin]


def node_discovery(
    cluster: Cluster, release: Release, key: str, default_class: Json
) -> Iterator[Component]:
    """The pods of node discovery, unless the policy leaves that to a release of its own."""
    if release.section("nfd").get("enabled") is False or not (values := release.section(key)):
        return
    priority = {k: x for k, x in (default_class | values).items() if k == "priorityClassName"}
    own = release.file.source.child(key)
    # The worker finds the labels, and the master puts them on the nodes.
    switches = (own.child(part, "enable") for part in ("worker", "master"))
    yield Component(
        "node discovery",
        release.namespace,
        priority | release.section(key, "worker"),
        own.child("worker"),
        needed_on=[pool for pool in cluster.pools if pool.is_nvidia],
        turned_off_at=next((each.position for each in switches if each.plain() is False), None),
    )
    master = release.section(key, "master")
    yield Component(
        "node discovery's master",
        release.namespace,
        master,
        own.child("master"),
        is_privileged=False,
    )


def cdi_driver_root(cluster: Cluster) -> str | None:
    """The host's folder that the plugin must see if it writes CDI specs, or None if it writes none."""
    source = cluster.spec.device_plugin.source
    flags, values = source.child("config", "flags"), source.child("values")
    strategies = [
        each.child("deviceListStrategy").plain() for each in (flags.child("plugin"), values)
    ]
    if "cdi-" not in str(strategies):
        return None
    return flags.child("nvidiaDriverRoot").text or cluster.provider.driver_root or "/"
