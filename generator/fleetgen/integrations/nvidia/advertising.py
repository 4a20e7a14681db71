"""A model of what NVIDIA's device plugin advertises, given a config."""

from collections.abc import Sequence

from fleetgen.core.data import Json, dig
from fleetgen.inventory.plugin import sharing_block, source_resource
from fleetgen.inventory.pool import Device, Offer
from fleetgen.kube.quantity import ONE


def qualified(name: str) -> str:
    """Add the `nvidia.com/` prefix to a resource name that lacks it."""
    return name if name.startswith("nvidia.com/") else f"nvidia.com/{name}"


def advertise(config: Json, devices: Sequence[Device], patched: bool) -> tuple[Offer, ...]:
    """Return the resources that the device plugin advertises on a node with these devices.

    `patched` means that the plugin was built with PR 1787. Each entry in the config's `resources`
    then advertises replicas of the devices that it selects, and advertises the resource's other
    devices as whole devices. The released plugin ignores an entry's device selection and `rename`.
    """
    mig_strategy = dig(config, "flags", "migStrategy", default="none")
    block = sharing_block(config)[1]
    replicas: dict[str, dict[int, int]] = {}
    whole: dict[str, set[int]] = {}
    for index, device in enumerate(devices):
        source = source_resource(device, mig_strategy)
        entries = [e for e in block.get("resources", ()) if qualified(e["name"]) == source]
        selecting = [e for e in entries if not patched or _selects(e, index)]
        if not entries or len(selecting) < len(entries):
            whole.setdefault(source, set()).add(index)
        for entry in selecting:
            default_name = f"{source}.shared" if block.get("renameByDefault") else source
            name = qualified(entry["rename"]) if patched and "rename" in entry else default_name
            counts = replicas.setdefault(name, {})
            counts[index] = max(counts.get(index, 0), entry["replicas"])
    shared = {index for counts in replicas.values() for index in counts}
    return tuple(
        _offer(name, devices, replicas.get(name, {}), whole.get(name, set()), shared)
        for name in sorted(replicas.keys() | whole.keys())
    )


def _selects(entry: Json, index: int) -> bool:
    devices = entry.get("devices") or "all"
    return devices == "all" or index in devices


def _offer(
    name: str,
    devices: Sequence[Device],
    replicas: dict[int, int],
    whole: set[int],
    shared: set[int],
) -> Offer:
    """Build one resource that the device plugin advertises.

    `replicas` maps a device's index to its replica count. `whole` holds the indexes of the devices
    that this resource offers whole, and `shared` the indexes of devices with replicas in any
    resource.
    """
    kinds = [devices[index] for index in sorted(whole)] + [
        devices[index]._replace(memory=devices[index].memory // ONE // count * ONE)
        for index, count in replicas.items()
    ]
    total = sum(replicas.values())
    return Offer(name, tuple(dict.fromkeys(kinds)), total + len(whole), total, len(whole & shared))
