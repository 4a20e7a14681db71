"""What a cluster's GPU Operator does to its nodes, given its version and the policy's values."""

from dataclasses import dataclass

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.inventory.cluster import Cluster
from fleetgen.policy.fields import minor_of

CLIENT_LABEL = "nvidia.com/gpu.deploy.client"  # it takes this off a node while it changes the GPUs
_OWN_DRIVER_ROOT = "/run/nvidia/driver"


@dataclass(frozen=True)
class Operator:
    cluster: Cluster

    @staticmethod
    def of(cluster: Cluster) -> "Operator | None":
        return Operator(cluster) if cluster.plugin.install == "gpu-operator" else None

    def value(self, path: str) -> Node:
        return self.cluster.spec.device_plugin.source.child("values", *path.split("."))

    @property
    def installs_driver(self) -> bool:
        """It leaves that to a provider that brings a driver, unless the policy configures its own."""
        if self.value("driver.enabled").plain() is False:
            return False
        return bool(self.value("driver").entries) or not self.cluster.provider.driver_root

    @property
    def driver_root(self) -> str | None:
        """Where on a node the driver is. None if it is installed in the usual places."""
        stated = self.value("hostPaths.driverInstallDir").text
        if self.installs_driver:
            return stated or _OWN_DRIVER_ROOT
        return self.cluster.provider.driver_root if stated in (None, _OWN_DRIVER_ROOT) else stated

    @property
    def restarts_clients(self) -> bool:
        return minor_of(self.cluster.plugin.version) >= (26, 7)

    @property
    def uses_cdi(self) -> bool:
        stated = self.value("cdi.enabled").plain()
        return minor_of(self.cluster.plugin.version) >= (25, 10) if stated is None else bool(stated)

    @property
    def runtime_classes(self) -> tuple[str, ...]:
        """Those that it creates, NVIDIA's usual runtime first."""
        if self.value("cdi.nriPluginEnabled").plain() is True:
            return ()
        for_cdi = ("nvidia-cdi", "nvidia-legacy") if self.uses_cdi else ()
        return (self.value("operator.runtimeClass").text or "nvidia", *for_cdi)

    @property
    def runtime_class(self) -> str | None:
        """The class that a container must name to get NVIDIA's runtime, unless that is the default."""
        variables: list[Json] = [each.plain() for each in self.value("toolkit.env").items]
        is_default = {"name": "NVIDIA_RUNTIME_SET_AS_DEFAULT", "value": "true"} in variables
        return next(iter(self.runtime_classes), None) if self.uses_cdi and not is_default else None
