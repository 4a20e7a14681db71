"""Koordinator's resource names, and how many pods that request them fit on a node's GPUs."""

from fleetgen.inventory.pool import DeviceRequests, NodeShape
from fleetgen.kube.quantity import ONE

GPU = "koordinator.sh/gpu"  # percent of both compute and memory
SHARED, CORE = f"{GPU}.shared", f"{GPU}-core"
RATIO, MEMORY = f"{GPU}-memory-ratio", f"{GPU}-memory"
ISOLATION, HAMI = f"{GPU}-isolation-provider", "HAMi-core"


def asked_of_it(needs: DeviceRequests) -> dict[str, int]:
    """Return a pod's requests for Koordinator's GPU resources, in whole units."""
    return {name: asked // ONE for name, asked in needs.requests.items() if name.startswith(GPU)}


def pods_on_gpus(needs: DeviceRequests, shape: NodeShape) -> int | None:
    """Count how many pods with the requests `needs` fit on a node, checking each GPU separately.

    Return None if the pod requests none of Koordinator's GPU resources.
    """
    if not (asked := asked_of_it(needs)):
        return None
    core = asked.get(CORE, asked.get(GPU, 0))
    ratio = asked.get(RATIO, asked.get(GPU, 0))
    gpus_per_pod = asked.get(SHARED) or (ratio // 100 if ratio % 100 == 0 else 1) or 1
    slots = []
    for gpu in shape.physical_gpus:
        parts = ((100, core), (100, ratio), (gpu.memory // ONE, asked.get(MEMORY, 0)))
        slots.append(
            min(
                (
                    capacity // max(amount // gpus_per_pod, 1)
                    for capacity, amount in parts
                    if amount
                ),
                default=0,
            )
        )
    # A pod takes a slot on each of `gpus_per_pod` different GPUs.
    slots.sort()
    if gpus_per_pod > len(slots):
        return 0
    return min(sum(slots[: len(slots) - k]) // (gpus_per_pod - k) for k in range(gpus_per_pod))
