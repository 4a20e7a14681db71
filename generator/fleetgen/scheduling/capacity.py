"""How many pods of one kind fill an empty node."""

from typing import NamedTuple

from fleetgen.inventory.pool import NodeShape
from fleetgen.kube.quantity import ONE
from fleetgen.scheduling.requirements import PodRequirements

DEVICES = "GPUs"  # what runs out where no plain resource counts them


class Capacity(NamedTuple):
    pods: int
    limit: str  # what runs out first


def room_by_resource(needs: PodRequirements, shape: NodeShape) -> dict[str, int]:
    """The pods that each resource alone would allow. GPUs come first, and so win ties."""
    room = {}
    if (on_cards := shape.allocator.room(needs, shape)) is not None:
        room[DEVICES] = on_cards
    for name in sorted(needs.requests, key=lambda name: "/" not in name):
        if (available := needs.available(name, shape)) is not None:
            room[name] = available // needs.requests[name]
    if needs.host_ports:
        room["host ports"] = 1
    return room | {"pods": shape.allocatable["pods"] // ONE}


def pods_per_node(needs: PodRequirements, shape: NodeShape) -> Capacity:
    limit, pods = min(room_by_resource(needs, shape).items(), key=lambda item: item[1])
    return Capacity(pods, limit)
