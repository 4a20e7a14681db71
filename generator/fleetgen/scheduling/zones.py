"""Splits a node shape by zone, because a pod may select only some of a pool's zones."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from fleetgen.inventory.pool import NodeShape
from fleetgen.inventory.vocabulary import ZONE


@lru_cache(maxsize=4096)
def in_each_zone(shape: NodeShape) -> Mapping[str, NodeShape]:
    """Return a copy of the node shape for each of its zones, or nothing if it states no zones."""
    labels = shape.labels
    return {
        zone: replace(
            shape, labels=labels.adding({ZONE: labels.facts[ZONE]._replace(values=(zone,))})
        )
        for zone in labels.values_of(ZONE)
    }
