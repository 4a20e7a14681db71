"""Renders NVIDIA's device plugin and GPU Feature Discovery from the plugin's own chart."""

from collections.abc import Iterator

from fleetgen.core.data import Json, present
from fleetgen.core.source import Node
from fleetgen.integrations.nvidia.common import (
    CRITICAL_TOLERATION,
    PLUGIN_CHART,
    cdi_driver_root,
    config_texts,
    discovery_worker,
    node_discovery,
    nvidia_tolerations,
    other_allocators_pools,
    plugin_affinity,
)
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.policy.merge import merge
from fleetgen.render.parts import NODE_CRITICAL, Chart, Component, Part, controller, turned_off_at
from fleetgen.scheduling.selectors import Requirement

_PLUGIN_REPOSITORY = "https://nvidia.github.io/k8s-device-plugin"
_CHART_FINDS_GPUS_BY = (
    Requirement(v.PCI_PRESENT, "In", ("true",)),
    Requirement("feature.node.kubernetes.io/cpu-model.vendor_id", "In", ("NVIDIA",)),
    Requirement(v.PRESENT, "In", ("true",)),
)


def render(cluster: Cluster) -> Iterator[Part]:
    """Yield the plugin's release, and a GPU Feature Discovery release for other allocators'
    pools."""
    setup, spec = cluster.plugin, cluster.spec.device_plugin
    chart = Chart(
        _PLUGIN_REPOSITORY, PLUGIN_CHART, setup.version.removeprefix("v"), spec.repository
    )
    repository, _, tag = (spec.image or "").rpartition(":")
    common = present(
        {
            "image": {"repository": repository, "tag": tag} if spec.image else None,
            "runtimeClassName": cluster.spec.gpu_runtime_class,
            "tolerations": nvidia_tolerations(cluster, CRITICAL_TOLERATION),
            "gfd": {"enabled": setup.gfd},
            "nfd": discovery_worker(cluster, "master") if setup.gfd else None,
        }
    )
    if cluster.plugin_pools:
        values = {
            "config": {"default": setup.default_config, "map": config_texts(cluster)},
            **common,
            "affinity": plugin_affinity(cluster, *((label,) for label in _CHART_FINDS_GPUS_BY)),
        }
        if (root := cdi_driver_root(cluster)) and not spec.source.child(
            "values", "nvidiaDriverRoot"
        ).text:
            values["nvidiaDriverRoot"] = root  # only then does the chart mount it
        release = controller(
            "nvidia",
            spec.release or chart.name,
            setup.namespace,
            chart,
            values,
            spec.source,
            chart.name,
        )
        user_values = release.file.source
        yield release
        yield Component(
            "the device plugin",
            setup.namespace,
            NODE_CRITICAL | release.values,
            user_values,
            needed_on=cluster.plugin_pools,
            barred_from=other_allocators_pools(cluster),
            turned_off_at=turned_off_at(user_values, "devicePlugin"),
        )
        yield from node_discovery(cluster, release, "nfd", {})
    if setup.gfd and (others := other_allocators_pools(cluster)):
        # The chart gives the plugin and GFD the same affinity, so GFD alone needs a second release.
        forced: Json = {
            "fullnameOverride": "standalone",
            "devicePlugin": {"enabled": False},
            "nodeSelector": {v.DEPLOY_PLUGIN: "false"},
        }
        if cluster.plugin_pools:
            forced["nfd"], common = {"enabled": False}, present(common | {"nfd": None})
        owner = merge(spec.source, Node.of({"values": forced}, spec.at()))
        release = controller(
            "nvidia", "gpu-feature-discovery", setup.namespace, chart, common, owner
        )
        user_values = release.file.source
        yield release
        yield Component(
            "GPU feature discovery",
            setup.namespace,
            NODE_CRITICAL | release.values,
            user_values,
            others,
        )
        yield from node_discovery(cluster, release, "nfd", {})
