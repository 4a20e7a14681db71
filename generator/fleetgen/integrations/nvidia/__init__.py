"""A device plugin, NVIDIA's or another vendor's: whole GPUs, replicas and MIG slices."""

from fleetgen.core.data import Json
from fleetgen.integrations.nvidia import mig_rules, output, rules, sharing_rules, version_rules
from fleetgen.integrations.nvidia.advertising import advertise, qualified
from fleetgen.inventory.cluster import Advertiser, StatedPool
from fleetgen.inventory.pool import NodeShape, Offer, Pool
from fleetgen.placement.grant import Grant, Granter, Option, Tiers, all_or_nothing
from fleetgen.placement.request import Request
from fleetgen.scheduling.filters import Misfit

__all__ = ["DevicePlugin", "mig_rules", "output", "rules", "sharing_rules", "version_rules"]


class DevicePlugin(Advertiser, Granter):
    name, title, gpu_keys = "device-plugin", "the device plugin", ("shared", "mig")
    uses_plugin = True

    def offers(self, pool: StatedPool, plugin_config: Json) -> tuple[Offer, ...]:
        return advertise(plugin_config, pool.devices, pool.cluster.plugin.patched)

    def options(self, request: Request, pool: Pool, shape: NodeShape) -> list[Option | Misfit]:
        # Report on the offer that comes closest first.
        offers = sorted(shape.offers, key=lambda offer: _objection(request, offer) is not None)
        return [
            _objection(request, offer)
            or all_or_nothing(request, Option(pool, shape, offer.resource, offer.devices))
            for offer in offers
        ]

    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        return Grant(limits={option.resource: str(request.spec.count)})


def _objection(request: Request, offer: Offer) -> Misfit | None:
    share = request.spec.shared
    if share is None:
        if offer.replicas or offer.phantoms:
            return Misfit("its GPUs are shared, and a whole one is asked", "set `gpu.shared: true`")
    elif not offer.replicas:
        return Misfit("its GPUs are not shared", "remove gpu.shared")
    elif share and qualified(share) != offer.resource:
        return Misfit(f"it advertises {offer.resource}, not {qualified(share)}", "check gpu.shared")
    return None
