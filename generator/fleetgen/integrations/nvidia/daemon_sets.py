"""Renders NVIDIA's device plugin as plain DaemonSets."""

from collections.abc import Iterator

from fleetgen.core.data import digest
from fleetgen.core.yaml_out import dump
from fleetgen.integrations.nvidia.common import (
    CRITICAL_TOLERATION,
    PLUGIN_CHART,
    cdi_driver_root,
    nvidia_tolerations,
    plugin_affinity,
    plugin_configs,
)
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.plugin import UNSHARED, PluginSetup, sharing_block
from fleetgen.render.parts import NODE_CRITICAL, Component, Lifecycle, Part, manifest, metadata
from fleetgen.scheduling.selectors import Requirement, Term

_IMAGE = "nvcr.io/nvidia/k8s-device-plugin"


def _terms(config: str, setup: PluginSetup, gpu_node: Requirement) -> Iterator[Term]:
    """Yield the node selector terms for the nodes that use the named plugin config."""
    if config == setup.default_config:
        yield gpu_node, Requirement(v.PLUGIN_CONFIG, "DoesNotExist")
    if config != UNSHARED or setup.default_pools:
        yield (Requirement(v.PLUGIN_CONFIG, "In", (config,)),)


def render(cluster: Cluster) -> Iterator[Part]:
    """Yield a ConfigMap and a DaemonSet for each plugin config, and an MPS daemon where needed.

    With a DaemonSet per config, no sidecar has to watch node labels, and an edit restarts the
    plugin on only one pool.
    """
    setup, spec = cluster.plugin, cluster.spec.device_plugin
    label = cluster.plugin_node_label
    gpu_node = (
        Requirement(label, "In", ("true",)) if label == v.PRESENT else Requirement(label, "Exists")
    )
    if not cluster.plugin_pools:
        return
    configs = plugin_configs(cluster)
    for name, config in configs.items():
        uses_mps, config_map = sharing_block(config)[0] == "mps", f"{PLUGIN_CHART}-{name}"
        flags = config.get("flags") or {}
        data = {
            "config": name,
            "config_map": config_map,
            "text": dump(config),
            "checksum": digest(config),
            "image": spec.image or f"{_IMAGE}:v{setup.version.removeprefix('v')}",
            "runtime_class": cluster.spec.gpu_runtime_class,
            "tolerations": nvidia_tolerations(cluster, CRITICAL_TOLERATION),
            "affinity": plugin_affinity(cluster, *_terms(name, setup, gpu_node)),
            "mps_root": flags.get("mpsRoot", "/run/nvidia/mps") if uses_mps else None,
            "uses_mig": "migStrategy" in flags,
            "plugin_flags": flags.get("plugin", {}),
            "driver_root": cdi_driver_root(cluster),
        }
        served = [
            pool
            for pool in cluster.plugin_pools
            if name == pool.labels.get(v.PLUGIN_CONFIG, setup.default_config)
        ]
        placement = NODE_CRITICAL | {key: data[key] for key in ("tolerations", "affinity")}
        yield Component("the device plugin", setup.namespace, placement, spec.source, served)
        objects = [("plugin-config", "configmap", config_map), ("plugin", "daemonset", config_map)]
        if uses_mps:
            objects.append(("mps-daemon", "daemonset", f"nvidia-mps-daemon-{name}"))
        for template, kind, object_name in objects:
            object_metadata = metadata(cluster, object_name, setup.namespace, Lifecycle.KEEP)
            yield manifest(
                template, f"{kind}-{object_name}", spec.source, metadata=object_metadata, **data
            )
