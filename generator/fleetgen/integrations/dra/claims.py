"""Builds the DRA resource claim for a GPU request."""

import json

from fleetgen.core.data import Json, digest, present
from fleetgen.core.errors import INVALID_VALUE, MISSING_KEY
from fleetgen.inventory.gpu_models import product_label
from fleetgen.inventory.pool import Claim, GpuType
from fleetgen.kube.quantity import format_quantity
from fleetgen.placement.grant import CLAIM_NAME, ClaimObject, Grant, Tiers
from fleetgen.placement.request import Request

DRIVER, MIG_CLASS = "gpu.nvidia.com", "mig.nvidia.com"

_ATTRIBUTES = f"device.attributes['{DRIVER}']"
_MAX_SUBREQUESTS = 8
_MAX_DEVICES = 32
_STRATEGIES = {"time-slicing": "TimeSlicing", "mps": "MPS"}


def grant(request: Request, tiers: Tiers, name: str) -> Grant:
    """Build the ResourceClaimTemplate for a GPU request, or a ResourceClaim if pods share it."""
    spec = request.spec
    if spec.count > _MAX_DEVICES:
        raise INVALID_VALUE.refuse(
            spec.at("count"), f"a claim holds at most {_MAX_DEVICES} devices", "ask for fewer"
        )
    one_model = {"requests": [CLAIM_NAME], "matchAttribute": f"{DRIVER}/productName"}
    devices = present(
        {
            "requests": [{"name": CLAIM_NAME} | _choices(request, tiers)],
            "constraints": [one_model] if spec.count > 1 else None,
            "config": _sharing_config(request),
        }
    )
    shared = spec.shared_claim is not None
    return Grant(
        claim=Claim(spec.count, request.types, spec.memory or 0, request.mig, shared),
        # A claim's spec cannot be edited, so a change must make a new object.
        claim_object=ClaimObject(
            "ResourceClaim" if shared else "ResourceClaimTemplate",
            f"{name}-{digest(devices)}",
            {"devices": devices},
        ),
    )


def _choices(request: Request, tiers: Tiers) -> Json:
    """Return a device request: `exactly`, or `firstAvailable` if some GPU types are preferred."""
    anything = _devices(request, request.types)
    if not tiers:
        return {"exactly": anything}
    if len(tiers) >= _MAX_SUBREQUESTS and request.prefer:
        raise INVALID_VALUE.refuse(
            request.spec.at("prefer"),
            f"a DRA claim holds at most {_MAX_SUBREQUESTS - 1} preferences",
            "shorten `prefer`",
        )
    ordered = [
        {"name": f"choice-{rank}"} | _devices(request, types)
        for rank, types in enumerate(tiers[: _MAX_SUBREQUESTS - 1], start=1)
    ]
    return {"firstAvailable": [*ordered, {"name": "any"} | anything]}


def _devices(request: Request, types: tuple[GpuType, ...]) -> Json:
    """Return the device class, CEL selectors and count that request GPUs of these types."""
    tests = []
    if types:
        products = [product for gpu in types for product in _driver_names(gpu, request)]
        tests.append(f"{_ATTRIBUTES}.productName in [{', '.join(map(_cel_string, products))}]")
    if request.mig:
        tests.append(f"{_ATTRIBUTES}.profile == {_cel_string(request.mig)}")
    if memory := request.spec.memory:
        tests.append(
            f"device.capacity['{DRIVER}'].memory.compareTo(quantity('{format_quantity(memory)}')) >= 0"
        )
    return present(
        {
            "deviceClassName": MIG_CLASS if request.mig else DRIVER,
            "selectors": [{"cel": {"expression": test}} for test in tests],
            "count": request.spec.count,
        }
    )


def _driver_names(gpu: GpuType, request: Request) -> list[str]:
    """Return the DRA driver's product names for a GPU type. Refuse a type with no known name."""
    # Skip names in node label form: their dashes cannot be turned back into the driver's spaces.
    if names := [product for product in gpu.products if product != product_label(product)]:
        return names
    raise MISSING_KEY.refuse(
        request.spec.at("types"),
        f"DRA selects GPUs by the driver's product name, and none is known for {gpu.name}",
        f"add it, with its spaces, to gpuTypes.{gpu.name}.products; `nvidia-smi -L` prints it",
    )


def _cel_string(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)[1:-1]  # CEL has all of JSON's escapes
    return "'" + escaped.replace("'", "\\'") + "'"


def _sharing_config(request: Request) -> list[Json]:
    """Return the claim's opaque driver config for time-slicing or MPS, if the claim is shared."""
    if not (strategy := request.spec.shared_claim):
        return []
    parameters = {
        "apiVersion": "resource.nvidia.com/v1beta1",
        "kind": "MigDeviceConfig" if request.mig else "GpuConfig",
        "sharing": {"strategy": _STRATEGIES[strategy]},
    }
    # No `requests` list: the driver would not match it against a `firstAvailable` result.
    return [{"opaque": {"driver": DRIVER, "parameters": parameters}}]
