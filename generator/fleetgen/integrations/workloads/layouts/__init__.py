"""The kinds of object whose pod templates fleetgen can find."""

from fleetgen.core.source import Node
from fleetgen.integrations.workloads.layouts import kubernetes, ray, training
from fleetgen.kube.objects import group_and_kind
from fleetgen.placement.layout import Layout

LAYOUTS: dict[tuple[str, str], Layout] = {
    (each.group, each.kind): each
    for module in (kubernetes, ray, training)
    for each in module.LAYOUTS
}


def layout_of(document: Node) -> Layout | None:
    """By group as well as kind: Volcano too has a Job."""
    return LAYOUTS.get(group_and_kind(document))


def misspelt_layout(document: Node) -> Layout | None:
    """The kind that was meant, if only its letter case is wrong, or a built-in kind's group."""
    group, kind = group_and_kind(document)
    alike = (each for each in LAYOUTS.values() if each.kind.casefold() == kind.casefold())
    is_built_in = "." not in group
    return next(
        (x for x in alike if x.group == group or (is_built_in and "." not in x.group)), None
    )
