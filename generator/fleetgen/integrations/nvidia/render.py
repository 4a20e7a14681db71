"""Renders NVIDIA's device plugin as its own chart, the GPU Operator, or plain DaemonSets."""

from collections.abc import Iterator

from fleetgen.integrations.nvidia import daemon_sets, operator, standalone
from fleetgen.integrations.nvidia.common import PLUGIN_CHART
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import Part, Prerequisite, PrivilegedNamespace, Release

PLUGIN_RELEASES = (PLUGIN_CHART, operator.OPERATOR_CHART)


def render(cluster: PlacedCluster) -> Iterator[Part]:
    installers = {
        "helm": standalone.render,
        "gpu-operator": operator.render,
        "daemonset": daemon_sets.render,
    }
    if cluster.plugin.install in installers and any(pool.is_nvidia for pool in cluster.pools):
        yield from installers[cluster.plugin.install](cluster)
    yield PrivilegedNamespace(cluster.plugin.namespace)
    yield from map(Prerequisite, _prerequisites(cluster))


def _prerequisites(cluster: Cluster) -> Iterator[str]:
    """Yield the README's sentences on what the user must provide on GPU nodes."""
    install = cluster.plugin.install
    if not cluster.pools and cluster.plugin.gfd:
        yield (
            "For any GPU nodes, a device plugin and GPU feature discovery. "
            "fleetgen renders them once there are pools."
        )
    if cluster.plugin_pools and install == "none":
        yield "A device plugin that advertises each pool's GPUs as stated. fleetgen installs none here."
    elif cluster.plugin_pools and install != "gpu-operator":
        yield "NVIDIA's driver and container toolkit on the GPU nodes."
    if install != "gpu-operator" and any(pool.mig for pool in cluster.spec.pools.values()):
        yield "GPUs that are already partitioned as `mig` says. Only the GPU Operator does that for you."


def is_plugin(release: Release) -> bool:
    """Return whether a Helm release is the device plugin's chart or the GPU Operator's."""
    return release.file.path in (f"values/{chart}.yaml" for chart in PLUGIN_RELEASES)
