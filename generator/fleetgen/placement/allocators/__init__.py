"""One module per way of handing out GPUs, each behind `base.Allocator`."""

from fleetgen.placement.allocators import device_plugin, dra, koordinator
from fleetgen.placement.allocators.base import Allocator

ALLOCATORS: dict[str, Allocator] = {
    "device-plugin": device_plugin,
    "dra": dra,
    "koordinator": koordinator,
}
