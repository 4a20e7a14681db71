"""The resources that a device plugin advertises on a node."""

from fleetgen.core.data import Json
from fleetgen.integrations.nvidia.advertising import advertise
from fleetgen.inventory.cluster import Advertiser, StatedPool
from fleetgen.inventory.pool import Offer


class DevicePlugin(Advertiser):
    name, title, gpu_keys = "device-plugin", "the device plugin", ("shared", "mig")
    uses_plugin = True

    def offers(self, pool: StatedPool, plugin_config: Json) -> tuple[Offer, ...]:
        return advertise(plugin_config, pool.devices, pool.cluster.plugin.patched)
