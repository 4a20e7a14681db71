"""Rules on what each known version of ARC's charts does with our output."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fleetgen.core.checks import WARNING, check
from fleetgen.core.findings import Finding
from fleetgen.core.source import Node
from fleetgen.kinds.arc.scale_sets import scale_sets_in
from fleetgen.placement.placed import PlacedCluster
from fleetgen.policy.versions import ARC

# The first version that reads each key, for those that the oldest known version does not.
_SCALE_SET_KEYS = {
    **dict.fromkeys(("annotations", "labels", "listenerMetrics", "resourceMeta"), "0.11.0"),
    "keyVault": "0.12.0",
}
_CONTROLLER_KEYS = {
    **dict.fromkeys(("volumes", "volumeMounts"), "0.8.3"),
    "topologySpreadConstraints": "0.9.1",
    "flags.excludeLabelPropagationPrefixes": "0.9.3",
    **dict.fromkeys(("flags.k8sClientRateLimiterBurst", "flags.k8sClientRateLimiterQPS"), "0.10.0"),
    "flags.runnerMaxConcurrentReconciles": "0.10.1",
    "namespaceOverride": "0.11.0",
    **dict.fromkeys(("flags.healthProbeBindAddress", "flags.rateLimiter", "pprof"), "0.14.2"),
}
# The first version that no longer reads each.
_REMOVED_CONTROLLER_KEYS = {"flags.updateStrategy": "0.15.0"}


@check("ignored-chart-key", WARNING)
def ignored_chart_key(cluster: PlacedCluster) -> Iterator[Finding]:
    """A key in ARC's `values` is read by other versions of the chart, and dropped by the pinned one."""
    runners = [each.entry.runner for each in scale_sets_in(cluster) if each.entry.runner]
    for spec in runners:
        for finding in _too_new(spec.source.child("values"), _SCALE_SET_KEYS, spec.arc.version):
            yield replace(finding, also_about=[spec])
    if not runners:
        return
    version, values = cluster.spec.arc.version, cluster.spec.arc.controller.source.child("values")
    yield from _too_new(values, _CONTROLLER_KEYS, version)
    for key, removed_in in _REMOVED_CONTROLLER_KEYS.items():
        node = values.child(*key.split("."))
        if node.value and ARC.covers(version) and not ARC.is_before(version, removed_in):
            message = f"chart {version} ignores `{key}`, which {removed_in} removed"
            yield Finding(node.position, message, "remove it")


def _too_new(values: Node, first_versions: Mapping[str, str], version: str) -> Iterator[Finding]:
    for key, first in first_versions.items():
        if (node := values.child(*key.split("."))).value and ARC.is_before(version, first):
            fix = f"remove it, or set arc.version to {first} or later"
            yield Finding(node.position, f"chart {version} ignores `{key}`", fix)
