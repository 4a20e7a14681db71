"""Works out a node's GPU model from its labels. In doubt it takes the smaller card."""

import re
from collections.abc import Collection, Mapping

from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.inventory.gpu_models import AMD_PRODUCT
from fleetgen.inventory.labels import bare_product
from fleetgen.inventory.pool import GpuType
from fleetgen.inventory.provider import PARTIAL_GPU, Provider
from fleetgen.kube.quantity import MIB

NEARLY = 0.95  # a cloud's figure for a card may be a little below the driver's


def _instance_gpu(labels: Mapping[str, str], providers: Collection[Provider]) -> str:
    physical_gpus = (each for provider in providers for each in provider.instance_gpus.items())
    families = (f"{labels[key]}." for p in providers if (key := p.family_label or "") in labels)
    instance = labels.get(v.INSTANCE_TYPE) or next(families, "")
    return next(
        (card for pattern, card in physical_gpus if re.fullmatch(pattern, instance, re.I)), ""
    )


def has_partial_gpu(labels: Mapping[str, str], providers: Collection[Provider]) -> bool:
    return _instance_gpu(labels, providers) == PARTIAL_GPU


def identify(
    labels: Mapping[str, str], catalogue: Catalogue, providers: Collection[Provider]
) -> GpuType | None:
    if has_partial_gpu(labels, providers):
        return None
    if product := labels.get(v.PRODUCT):  # the most exact; if it is unknown, so is the card
        return next(iter(catalogue.spelled(bare_product(product))), None)
    by_instance = catalogue.types.get(_instance_gpu(labels, providers))
    for key in (AMD_PRODUCT, *(each.type_label for each in providers if each.gpu_labels)):
        physical_gpus = sorted(catalogue.spelled(labels.get(key, "")), key=lambda gpu: gpu.memory)
        mebibytes = labels.get(catalogue.memory_labels.get(key, ""), "")
        if physical_gpus and re.fullmatch("[0-9]{1,9}", mebibytes):
            # An upper bound only: EC2 once gave the sum of a node's cards.
            fitting = [gpu for gpu in physical_gpus if gpu.memory * NEARLY <= int(mebibytes) * MIB]
            return by_instance if by_instance in fitting else next(reversed(fitting), None)
        if physical_gpus:
            return by_instance if by_instance in physical_gpus else physical_gpus[0]
    return by_instance
