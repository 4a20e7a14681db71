"""How a pod requests GPUs from a device plugin."""

from fleetgen.integrations.nvidia.advertising import qualified
from fleetgen.inventory.pool import NodeShape, Offer, Pool
from fleetgen.placement.grant import Grant, Granter, Option, Tiers, all_or_nothing
from fleetgen.placement.request import Request
from fleetgen.scheduling.filters import FilterFailure


class DevicePluginGranter(Granter):
    def options(
        self, request: Request, pool: Pool, shape: NodeShape
    ) -> list[Option | FilterFailure]:
        # Put resources with the right kind of sharing first, so their failure is the one reported.
        offers = sorted(
            shape.offers, key=lambda offer: _sharing_mismatch(request, offer) is not None
        )
        return [
            _sharing_mismatch(request, offer)
            or all_or_nothing(request, Option(pool, shape, offer.resource, offer.devices))
            for offer in offers
        ]

    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        return Grant(limits={option.resource: str(request.spec.count)})


def _sharing_mismatch(request: Request, offer: Offer) -> FilterFailure | None:
    """Return why an advertised resource is not shared as the pod requests, or None if it is."""
    share = request.spec.shared
    if share is None:
        if offer.replicas or offer.phantoms:
            return FilterFailure(
                "its GPUs are shared, and the pod requests a whole GPU", "set `gpu.shared: true`"
            )
    elif not offer.replicas:
        return FilterFailure("its GPUs are not shared", "remove gpu.shared")
    elif share and qualified(share) != offer.resource:
        return FilterFailure(
            f"it advertises {offer.resource}, not {qualified(share)}", "check gpu.shared"
        )
    return None
