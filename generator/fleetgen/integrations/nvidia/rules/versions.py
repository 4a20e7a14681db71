"""Rules on versions of the plugin's chart and the GPU Operator that ignore rendered values."""

from collections.abc import Iterator

from fleetgen.core.checks import check
from fleetgen.core.errors import UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding
from fleetgen.integrations.nvidia.common import other_allocators_pools
from fleetgen.integrations.nvidia.installed_operator import Operator
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import pool_names
from fleetgen.policy.versions import DEVICE_PLUGIN, GPU_OPERATOR


@check(UNSUPPORTED_VERSION)
def chart_can_leave_the_plugin_out(cluster: Cluster) -> Iterator[Finding]:
    """Reject a chart too old to run GPU Feature Discovery alone, if a pool needs that.

    Such a chart ignores `devicePlugin.enabled`.
    """
    setup, pools = cluster.plugin, other_allocators_pools(cluster)
    is_old = setup.install == "helm" and DEVICE_PLUGIN.is_before(setup.version, "0.15.0")
    if is_old and setup.gfd and pools:
        yield Finding(
            cluster.spec.device_plugin.at("version"),
            f"chart {setup.version} cannot run GPU Feature Discovery alone, so the plugin would "
            f"also advertise the GPUs of {pool_names(pools)}",
            "set devicePlugin.version to 0.15.0 or later",
            listed=pools,
        )


@check(UNSUPPORTED_VERSION)
def operator_reads_our_values(cluster: Cluster) -> Iterator[Finding]:
    """Reject a GPU Operator too old for `migManager.config.create` or `hostPaths`, if needed."""
    operator, version = Operator.of(cluster), cluster.plugin.version
    if not operator or not GPU_OPERATOR.is_before(version, "v24.6.0"):
        return
    position = cluster.spec.device_plugin.at("version")
    fix = "set devicePlugin.version to v24.6.0 or later"
    if any(pool.mig for pool in cluster.spec.pools.values()):
        message = f"GPU Operator {version} does not create the ConfigMap with the MIG layouts"
        yield Finding(position, message, fix)
    uses_providers_driver = cluster.provider.driver_root and not operator.installs_driver
    if uses_providers_driver and any(pool.is_nvidia for pool in cluster.pools):
        message = (
            f"GPU Operator {version} cannot be pointed at the driver in {operator.driver_root}"
        )
        yield Finding(position, message, fix)
