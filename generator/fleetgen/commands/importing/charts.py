"""Tells which chart some Helm values are for."""

from collections.abc import Iterator
from dataclasses import replace

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.source import Node
from fleetgen.integrations.arc.scale_sets import CONTROLLER_CHART, SCALE_SET_CHART
from fleetgen.integrations.nvidia.common import PLUGIN_CHART
from fleetgen.integrations.nvidia.operator import OPERATOR_CHART
from fleetgen.render.schema import known_keys

CHARTS = (SCALE_SET_CHART, PLUGIN_CHART, OPERATOR_CHART)
# Among another chart's values, keys such as `image` and `template` say nothing.
_ONLY_OF_A_SCALE_SET = frozenset(
    ["githubConfigUrl", "githubConfigSecret", "runnerScaleSetName", "minRunners", "maxRunners"]
)
_ONLY_OF_NVIDIA = frozenset(
    ["gfd", "devicePlugin", "migStrategy", "deviceListStrategy", "migManager", "toolkit"]
)


def is_plugin_config(node: Node) -> bool:
    keys = node.entries.keys()
    return bool(keys & {"version", "sharing"}) and keys <= {
        *known_keys("plugin-config"),
        "resources",
    }


def by_chart(values: Values, log: Log) -> list[Values]:
    """The values with their chart; or, if they are a parent chart's, those of each subchart."""
    whole = _with_chart(values)
    is_parent = whole.chart not in (*CHARTS, CONTROLLER_CHART)
    is_parent |= any(chart in values.node.entries for chart in CHARTS)
    found = list(_subcharts(values.node)) if is_parent else []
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


def _subcharts(owner: Node) -> Iterator[Values]:
    for key, node in owner.without("global").entries.items():
        if chart := _subchart(key, node):
            yield Values(node, chart=chart, alias=None if key == chart else key)
        else:
            yield from _subcharts(node)


def _subchart(key: str, node: Node) -> str | None:
    if key in (*CHARTS, CONTROLLER_CHART) and key not in node.entries:
        return key
    if node.entries.keys() & _ONLY_OF_A_SCALE_SET:
        return SCALE_SET_CHART
    if node.entries.keys() & _ONLY_OF_NVIDIA or node.child("config", "map").entries:
        chart = _with_chart(Values(node.without("enabled", "global"))).chart
        return chart if chart in (PLUGIN_CHART, OPERATOR_CHART) else None
    return None


def _with_chart(values: Values) -> Values:
    """The chart that the wrapper names, or else the one that knows the most of the keys."""
    node, named = values.node, (values.chart or "").rpartition("/")[2]
    if named in (*CHARTS, CONTROLLER_CHART) or is_plugin_config(node):
        return replace(values, chart=named)
    if node.entries.keys() & {"githubConfigUrl", "template", "minRunners", "maxRunners"}:
        return replace(values, chart=SCALE_SET_CHART)
    if "config" in node.child("devicePlugin").entries:
        return replace(values, chart=OPERATOR_CHART)
    known = {c: len(node.entries.keys() & known_keys(c)) for c in (CONTROLLER_CHART, *CHARTS)}
    best = max(known, key=known.__getitem__)
    return replace(values, chart=named or (best if known[best] * 2 > len(node.entries) else None))
