"""A pool with several zones has nodes in each, and a pod may select only some of them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from fleetgen.inventory.pool import NodeShape
from fleetgen.inventory.vocabulary import ZONE


@lru_cache(maxsize=4096)
def in_each_zone(shape: NodeShape) -> Mapping[str, NodeShape]:
    """The shape as it is in each of its zones. Empty if it states none."""
    labels = shape.labels
    return {
        zone: replace(
            shape, labels=labels.adding({ZONE: labels.facts[ZONE]._replace(values=(zone,))})
        )
        for zone in labels.values_of(ZONE)
    }
