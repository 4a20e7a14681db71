"""How a pod claims GPUs through DRA."""

from collections.abc import Sequence

from fleetgen.integrations.dra import claims
from fleetgen.inventory.pool import NodeShape, Pool
from fleetgen.placement.grant import Ask, Grant, Granter, Option, Tiers
from fleetgen.placement.request import Request
from fleetgen.scheduling.filters import FilterFailure
from fleetgen.scheduling.requirements import PodRequirements


class DraGranter(Granter):
    def options(
        self, request: Request, pool: Pool, shape: NodeShape
    ) -> list[Option | FilterFailure]:
        objections = {device: request.objection(device) for device in shape.devices}
        if usable := tuple(device for device, objection in objections.items() if not objection):
            return [Option(pool, shape, "a DRA claim", usable)]
        return list(filter(None, objections.values()))

    def grant(self, request: Request, option: Option, tiers: Tiers, name: str) -> Grant:
        return claims.grant(request, tiers, name)

    def ask(self, needs: PodRequirements, pools: Sequence[Pool]) -> Ask | None:
        return Ask("DRA devices", claim.count) if (claim := needs.claim) else None
