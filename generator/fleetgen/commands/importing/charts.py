"""Tells which chart some Helm values are for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fleetgen.commands.importing.importer import Importer
from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.source import Node
from fleetgen.render.schema import known_keys


def by_chart(values: Values, importers: Sequence[Importer], log: Log) -> list[Values]:
    """The values with their chart; or, if they are a parent chart's, those of each subchart."""
    whole = _with_chart(values, importers)
    is_parent = whole.chart not in _known_charts(importers)
    is_parent |= any(chart in values.node.entries for each in importers for chart in each.charts)
    found = list(_subcharts(values.node, importers)) if is_parent else []
    if not found:
        return [whole]
    log.note(values.node.position, "of this parent chart only the subcharts' values are imported")
    enabled = []
    for each in found:
        if each.node.child("enabled").plain() is False:
            log.note(each.node.position, "this subchart is not enabled, and is left out")
        else:
            enabled.append(replace(each, node=each.node.without("enabled", "global")))
    shares_release = len(enabled) > 1
    if values.release and shares_release:
        log.loss(
            values.node.position,
            "each subchart becomes a release of its own; move it out of this one before the sync",
        )
    named = (values.chart or "").rpartition("/")[2]
    return [
        replace(
            each,
            release=None if shares_release else values.release,
            namespace=values.namespace,
            version=values.version if each.chart == named else None,  # or else it is the parent's
        )
        for each in enabled
    ]


def _subcharts(owner: Node, importers: Sequence[Importer]) -> Iterator[Values]:
    for key, node in owner.without("global").entries.items():
        if chart := _subchart(key, node, importers):
            yield Values(node, chart=chart, alias=None if key == chart else key)
        else:
            yield from _subcharts(node, importers)


def _subchart(key: str, node: Node, importers: Sequence[Importer]) -> str | None:
    def guess(values: Node) -> str | None:
        return _with_chart(Values(values.without("enabled", "global")), importers).chart

    if key in _known_charts(importers) and key not in node.entries:
        return key
    return next(filter(None, (each.subchart_of(node, guess) for each in importers)), None)


def _known_charts(importers: Sequence[Importer]) -> list[str]:
    return [chart for each in importers for chart in (*each.skipped_charts, *each.charts)]


def _with_chart(values: Values, importers: Sequence[Importer]) -> Values:
    """The chart that the wrapper names, or else the one that knows the most of the keys."""
    node, named = values.node, (values.chart or "").rpartition("/")[2]
    charts = _known_charts(importers)
    if named in charts or any(each.is_config(node) for each in importers):
        return replace(values, chart=named)
    for each in importers:
        if chart := each.chart_of(node):
            return replace(values, chart=chart)
    known = {chart: len(node.entries.keys() & known_keys(chart)) for chart in charts}
    best = max(known, key=known.__getitem__)
    return replace(values, chart=named or (best if known[best] * 2 > len(node.entries) else None))
