"""Rules on settings under which NVIDIA's DRA driver would publish no devices, or stale ones."""

from collections.abc import Iterator

from fleetgen.core.checks import WARNING, check
from fleetgen.core.errors import CONFLICTING_KEYS, OWNED_KEY, UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding
from fleetgen.core.source import Node
from fleetgen.integrations.dra.render import feature_gates
from fleetgen.integrations.nvidia.installed_operator import Operator
from fleetgen.inventory.cluster import Cluster, StatedPool
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import unused_chart_keys


@check()
def supported(pool: StatedPool) -> Iterator[Finding]:
    """Reject a DRA pool in a cluster older than Kubernetes 1.34."""
    if pool.spec.allocator == "dra" and pool.cluster.spec.minor_version < 34:
        yield UNSUPPORTED_VERSION.at(
            pool.spec.at("allocator"),
            f"DRA needs Kubernetes 1.34, and {pool.cluster} is {pool.cluster.spec.kubernetes}",
            "use the device plugin, or upgrade the cluster",
        )


@check()
def settings(cluster: Cluster) -> Iterator[Finding]:
    """Reject Helm chart settings under `dra` when fleetgen does not install the driver."""
    return unused_chart_keys("dra", cluster.spec.dra, cluster.spec.dra.install)


@check()
def values_keep_the_driver_working(cluster: PlacedCluster) -> Iterator[Finding]:
    """Reject `dra.values` that turn off a needed feature or name the wrong driver directory."""
    if not cluster.pools_with("dra"):
        return
    values, gates = cluster.spec.dra.source.child("values"), feature_gates(cluster)
    for path in (
        "gpuResourcesEnabledOverride",
        "resources.gpus.enabled",
        *(f"featureGates.{g}" for g in gates),
    ):
        if switch := _disabling_value(values, path):
            yield OWNED_KEY.at(
                switch.position, f"the claims of this policy need `{path}`", "remove it"
            )
    operator, root = Operator.of(cluster), values.child("nvidiaDriverRoot")
    expected = operator.driver_root if operator and operator.installs_driver else None
    if expected and root.text and root.text.rstrip("/") != expected.rstrip("/"):
        message = f"the GPU Operator puts the driver in {expected}"
        yield CONFLICTING_KEYS.at(root.position, message, "remove this, and fleetgen sets it")


def _disabling_value(values: Node, path: str) -> Node | None:
    """Return the Helm value that turns off the boolean at `path` or replaces a parent map, if
    any."""
    node = values
    for key in path.split("."):
        if key not in node.entries:
            return None if node is values or isinstance(node.value, dict) else node
        node = node.entries[key]
    return None if node.plain() else node


@check("stale-dra-devices", WARNING)
def stale_dra_devices(cluster: PlacedCluster) -> Iterator[Finding]:
    """Before 26.7, the GPU Operator does not restart the DRA driver when it repartitions a GPU,
    so the driver keeps publishing the old MIG slices."""
    operator = Operator.of(cluster)
    for spec in map(cluster.spec_of, cluster.pools_with("dra")):
        if spec.mig and operator and not operator.restarts_clients:
            yield Finding(
                spec.at("mig"),
                "after a change of this layout the DRA driver would keep offering the old slices",
                "use GPU Operator v26.7.0 or later, or restart the driver after each change",
                also_about=[spec],
            )
