"""Works out a node's GPU model from its labels. In doubt it takes the smaller card."""

import re
from collections.abc import Collection, Mapping

from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.inventory.gpu_models import AMD_PRODUCT
from fleetgen.inventory.labels import bare_product
from fleetgen.inventory.pool import GpuType
from fleetgen.inventory.provider import PART_OF_A_CARD, Provider
from fleetgen.kube.quantity import MIB

NEARLY = 0.95  # a cloud's figure for a card may be a little below the driver's


def _instance_card(labels: Mapping[str, str], providers: Collection[Provider]) -> str:
    cards = (each for provider in providers for each in provider.instance_cards.items())
    families = (f"{labels[key]}." for p in providers if (key := p.family_label or "") in labels)
    instance = labels.get(v.INSTANCE_TYPE) or next(families, "")
    return next((card for pattern, card in cards if re.fullmatch(pattern, instance, re.I)), "")


def has_part_of_a_card(labels: Mapping[str, str], providers: Collection[Provider]) -> bool:
    return _instance_card(labels, providers) == PART_OF_A_CARD


def identify(
    labels: Mapping[str, str], catalogue: Catalogue, providers: Collection[Provider]
) -> GpuType | None:
    if has_part_of_a_card(labels, providers):
        return None
    if product := labels.get(v.PRODUCT):  # the most exact; if it is unknown, so is the card
        return next(iter(catalogue.spelled(bare_product(product))), None)
    by_instance = catalogue.types.get(_instance_card(labels, providers))
    for key in (AMD_PRODUCT, *(each.type_label for each in providers if each.card_labels)):
        cards = sorted(catalogue.spelled(labels.get(key, "")), key=lambda gpu: gpu.memory)
        mebibytes = labels.get(catalogue.memory_labels.get(key, ""), "")
        if cards and re.fullmatch("[0-9]{1,9}", mebibytes):
            # An upper bound only: EC2 once gave the sum of a node's cards.
            fitting = [gpu for gpu in cards if gpu.memory * NEARLY <= int(mebibytes) * MIB]
            return by_instance if by_instance in fitting else next(reversed(fitting), None)
        if cards:
            return by_instance if by_instance in cards else cards[0]
    return by_instance
