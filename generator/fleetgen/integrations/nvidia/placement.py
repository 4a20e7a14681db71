"""How a pod asks a device plugin for GPUs."""

from fleetgen.integrations.nvidia.advertising import qualified
from fleetgen.inventory.pool import NodeShape, Offer, Pool
from fleetgen.placement.grant import Grant, Granter, Option, Tiers, all_or_nothing
from fleetgen.placement.request import Request
from fleetgen.scheduling.filters import FilterFailure


class DevicePluginGranter(Granter):
    def options(
        self, request: Request, pool: Pool, shape: NodeShape
    ) -> list[Option | FilterFailure]:
        # Report on the offer that comes closest first.
        offers = sorted(shape.offers, key=lambda offer: _objection(request, offer) is not None)
        return [
            _objection(request, offer)
            or all_or_nothing(request, Option(pool, shape, offer.resource, offer.devices))
            for offer in offers
        ]

    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        return Grant(limits={option.resource: str(request.spec.count)})


def _objection(request: Request, offer: Offer) -> FilterFailure | None:
    share = request.spec.shared
    if share is None:
        if offer.replicas or offer.phantoms:
            return FilterFailure(
                "its GPUs are shared, and a whole one is asked", "set `gpu.shared: true`"
            )
    elif not offer.replicas:
        return FilterFailure("its GPUs are not shared", "remove gpu.shared")
    elif share and qualified(share) != offer.resource:
        return FilterFailure(
            f"it advertises {offer.resource}, not {qualified(share)}", "check gpu.shared"
        )
    return None
