"""The objects that NVIDIA's DRA driver would publish, for a control plane without kubelets."""

from collections.abc import Iterator

from fleetgen.core.data import Json, present
from fleetgen.integrations.dra.claims import DRIVER, MIG_CLASS
from fleetgen.inventory.pool import Device, NodeShape
from fleetgen.inventory.vocabulary import GPU
from fleetgen.kube.quantity import format_quantity

_DEVICES_PER_SLICE = 128


def device_classes(maps_resource: bool) -> Iterator[Json]:
    """Yield the DeviceClasses for whole GPUs and MIG slices.

    With `maps_resource`, the class for whole GPUs also serves requests for `nvidia.com/gpu`.
    """
    for name, kind in ((DRIVER, "gpu"), (MIG_CLASS, "mig")):
        test = f"device.attributes['{DRIVER}'].type == '{kind}'"
        mapping = {"extendedResourceName": GPU} if maps_resource and name == DRIVER else {}
        yield {
            "apiVersion": "resource.k8s.io/v1",
            "kind": "DeviceClass",
            "metadata": {"name": name},
            "spec": {"selectors": [{"cel": {"expression": test}}]} | mapping,
        }


def resource_slices(shape: NodeShape, name: str) -> Iterator[Json]:
    """Yield the ResourceSlices that list the devices of the node called `name`."""
    devices = [_device(device, index) for index, device in enumerate(shape.devices)]
    starts = range(0, len(devices), _DEVICES_PER_SLICE)
    for start in starts:
        yield {
            "apiVersion": "resource.k8s.io/v1",
            "kind": "ResourceSlice",
            "metadata": {"name": f"{name}.{start}"},
            "spec": {
                "driver": DRIVER,
                "nodeName": name,
                "pool": {"name": name, "generation": 1, "resourceSliceCount": len(starts)},
                "devices": devices[start : start + _DEVICES_PER_SLICE],
            },
        }


def _device(device: Device, index: int) -> Json:
    attributes = {
        "type": "mig" if device.mig else "gpu",
        "productName": (*device.gpu.products, device.gpu.name)[0],
        "profile": device.mig,
    }
    return {
        "name": f"gpu-{index}",
        "attributes": {key: {"string": value} for key, value in present(attributes).items()},
        "capacity": {"memory": {"value": format_quantity(device.memory)}},
    }
