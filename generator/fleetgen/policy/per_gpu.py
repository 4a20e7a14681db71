"""Resolves conflicts between `resourcesPerGpu` and `resources`: for each amount, the later layer wins."""

from collections.abc import Iterable

from fleetgen.core.source import Node
from fleetgen.policy.merge import merge

PER_GPU = "resourcesPerGpu"


def amounts_in_force(layers: Iterable[Node], pod_path: tuple[str, ...], container: str) -> Node:
    """Merge the layers' `resourcesPerGpu`, without the amounts that `resources` overrides.

    An amount is overridden if the same layer or a later layer sets it on `container`.
    """
    amounts = None
    for layer in layers:
        if own := layer.entries.get(PER_GPU):
            amounts = merge(amounts, own) if amounts else own
        for item in layer.child(*pod_path, "spec", "containers").items:
            if amounts and amounts.entries and item.child("name").text == container:
                amounts = _without_stated(amounts, item.child("resources"))
    assert amounts
    return amounts


def _without_stated(amounts: Node, resources: Node) -> Node:
    kept = {}
    for side, given in amounts.entries.items():
        stated = resources.child(side).entries
        kept[side] = given.without(*(name for name in stated if stated[name].value is not None))
    return Node(kept, amounts.position)
