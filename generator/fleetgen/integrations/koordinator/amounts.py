"""Koordinator's resources, and how many pods that ask for them fit a node's cards."""

from fleetgen.inventory.pool import DeviceRequests, NodeShape
from fleetgen.kube.quantity import ONE

GPU = "koordinator.sh/gpu"  # percent of both compute and memory
CARDS, CORE = f"{GPU}.shared", f"{GPU}-core"
RATIO, MEMORY = f"{GPU}-memory-ratio", f"{GPU}-memory"
ISOLATION, HAMI = f"{GPU}-isolation-provider", "HAMi-core"


def asked_of_it(needs: DeviceRequests) -> dict[str, int]:
    """What a pod asks Koordinator for, in whole units."""
    return {name: asked // ONE for name, asked in needs.requests.items() if name.startswith(GPU)}


def pods_on_gpus(needs: DeviceRequests, shape: NodeShape) -> int | None:
    """Judged card by card, unlike the node's totals. None if the pod asks Koordinator for nothing."""
    if not (asked := asked_of_it(needs)):
        return None
    core = asked.get(CORE, asked.get(GPU, 0))
    ratio = asked.get(RATIO, asked.get(GPU, 0))
    spread = asked.get(CARDS) or (ratio // 100 if ratio % 100 == 0 else 1) or 1
    slots = []
    for card in shape.physical_gpus:
        parts = ((100, core), (100, ratio), (card.memory // ONE, asked.get(MEMORY, 0)))
        slots.append(min((has // max(n // spread, 1) for has, n in parts if n), default=0))
    # A pod takes a slot on each of `spread` different cards.
    slots.sort()
    if spread > len(slots):
        return 0
    return min(sum(slots[: len(slots) - k]) // (spread - k) for k in range(spread))
