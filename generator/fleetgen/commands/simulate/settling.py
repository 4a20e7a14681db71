"""Waits until the scheduler has finished with every pod."""

import time

from fleetgen.commands.control_plane.plane import ControlPlane
from fleetgen.core.data import Json, dig
from fleetgen.core.findings import Unavailable

# Longer than the scheduler's back-off and the tick that ends it, a second each.
_QUIET_SECONDS = 2.5
_STUCK_SECONDS = 120


def settle(plane: ControlPlane, may_retry: bool) -> None:
    """Wait until every pod is bound to a node or marked unschedulable.

    `may_retry` means that an eviction, a claim or pod affinity can still make a rejected pod
    schedulable. The pending pods must then also stay unchanged for a short time.
    """
    state, since = None, time.monotonic()
    while unbound := plane.api.items("/api/v1/pods?fieldSelector=spec.nodeName%3D"):
        plane.check()
        now = [(pod["metadata"]["name"], _is_decided(pod)) for pod in unbound]
        if now != state:
            state, since = now, time.monotonic()
        waited = time.monotonic() - since
        if all(decided for _, decided in now) and (not may_retry or waited > _QUIET_SECONDS):
            return
        if waited > _STUCK_SECONDS:
            raise Unavailable(f"the scheduler made no progress for {_STUCK_SECONDS} s")
        time.sleep(0.1 + len(unbound) / 1000)


def pending_reason(pod: Json) -> str | None:
    """Return the message of the pod's PodScheduled condition, or None if it has none yet."""
    conditions = dig(pod, "status", "conditions", default=())
    return next((c.get("message", "") for c in conditions if c["type"] == "PodScheduled"), None)


def _is_decided(pod: Json) -> bool:
    """Return whether an unbound pod was rejected, and is not waiting for a claim or a preemption."""
    templates = [
        c for c in pod["spec"].get("resourceClaims", ()) if "resourceClaimTemplateName" in c
    ]
    has_claims = not templates or "resourceClaimStatuses" in pod["status"]
    is_preempting = "nominatedNodeName" in pod["status"]
    return has_claims and not is_preempting and pending_reason(pod) is not None
