"""What a cluster's GPU Operator does to its nodes, given its version and the policy's values."""

from dataclasses import dataclass

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.inventory.cluster import Cluster
from fleetgen.policy.fields import minor_of

# The GPU Operator takes this label off a node while it reconfigures the node's GPUs.
CLIENT_LABEL = "nvidia.com/gpu.deploy.client"
_OWN_DRIVER_ROOT = "/run/nvidia/driver"


@dataclass(frozen=True)
class Operator:
    cluster: Cluster

    @staticmethod
    def of(cluster: Cluster) -> "Operator | None":
        """Return the cluster's GPU Operator, or None if the policy does not install it."""
        return Operator(cluster) if cluster.plugin.install == "gpu-operator" else None

    def value(self, path: str) -> Node:
        """Return the Helm value at a dotted path under the policy's `devicePlugin.values`."""
        return self.cluster.spec.device_plugin.source.child("values", *path.split("."))

    @property
    def installs_driver(self) -> bool:
        """Return whether the GPU Operator installs the NVIDIA driver.

        A cloud provider's driver is used instead, unless the policy has `driver` values.
        """
        if self.value("driver.enabled").plain() is False:
            return False
        return bool(self.value("driver").entries) or not self.cluster.provider.driver_root

    @property
    def driver_root(self) -> str | None:
        """Return the driver's directory on a node, or None if it is in the system's usual paths."""
        stated = self.value("hostPaths.driverInstallDir").text
        if self.installs_driver:
            return stated or _OWN_DRIVER_ROOT
        return self.cluster.provider.driver_root if stated in (None, _OWN_DRIVER_ROOT) else stated

    @property
    def restarts_clients(self) -> bool:
        """Return whether this GPU Operator version restarts pods when their node's GPUs change.

        It restarts only the pods that select the node label `CLIENT_LABEL`.
        """
        return minor_of(self.cluster.plugin.version) >= (26, 7)

    @property
    def uses_cdi(self) -> bool:
        stated = self.value("cdi.enabled").plain()
        return minor_of(self.cluster.plugin.version) >= (25, 10) if stated is None else bool(stated)

    @property
    def runtime_classes(self) -> tuple[str, ...]:
        """Return the RuntimeClass names that the GPU Operator creates, the main one first."""
        if self.value("cdi.nriPluginEnabled").plain() is True:
            return ()
        for_cdi = ("nvidia-cdi", "nvidia-legacy") if self.uses_cdi else ()
        return (self.value("operator.runtimeClass").text or "nvidia", *for_cdi)

    @property
    def runtime_class(self) -> str | None:
        """Return the RuntimeClass that a pod must name to get NVIDIA's container runtime.

        Return None if that runtime is the node's default, or the Operator creates no class.
        """
        variables: list[Json] = [variable.plain() for variable in self.value("toolkit.env").items]
        is_default = {"name": "NVIDIA_RUNTIME_SET_AS_DEFAULT", "value": "true"} in variables
        return next(iter(self.runtime_classes), None) if self.uses_cdi and not is_default else None
