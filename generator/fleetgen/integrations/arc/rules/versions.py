"""Rules on rendered values that the pinned version of ARC's charts would ignore or break."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fleetgen.core.checks import WARNING, check
from fleetgen.core.data import dotted
from fleetgen.core.errors import UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding
from fleetgen.core.source import Node
from fleetgen.integrations.arc.pods import LISTENER, RUNNER
from fleetgen.integrations.arc.scale_sets import CONTROLLER_CHART, scale_sets_in
from fleetgen.placement.placed import PlacedCluster, PlacedWorkload
from fleetgen.placement.pod_set import PodSet
from fleetgen.policy.fields import release_of
from fleetgen.policy.versions import ARC
from fleetgen.render.tree import Tree
from fleetgen.rules.gated_fields import gated_fields_in

# The first chart version that reads each key. Keys that the oldest known version reads are omitted.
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
# The first chart version that no longer reads each key.
_REMOVED_CONTROLLER_KEYS = {"flags.updateStrategy": "0.15.0"}
# For each ARC version, the minor version of Kubernetes whose pod fields were added to ARC's CRDs.
_POD_SCHEMAS = {"0.7.0": 28, "0.11.0": 32, "0.13.0": 34, "0.14.0": 35}
_FIRST_UNREAD_SCHEMA = "0.15.0"


@check(UNSUPPORTED_VERSION)
def scale_set_suits_its_chart(workload: PlacedWorkload) -> Iterator[Finding]:
    """Reject a scale set that the pinned chart renders invalid, or whose pod fields ARC's CRDs drop."""
    entry, spec = workload.entry, workload.entry.runner
    if not spec or RUNNER not in workload.pod_sets or not ARC.covers(version := spec.arc.version):
        return
    runner = workload.pod_sets[RUNNER].pods
    adds_dind = release_of(version) == (0, 12, 0) and workload.cluster.spec.minor_version >= 29
    if adds_dind and runner.spec.get("initContainers"):
        yield Finding(
            spec.arc.at("version"),
            f"chart {version} adds its own dind sidecar to {entry}, as it does to any pod with an init "
            "container, which makes the pod invalid",
            "set arc.version to 0.12.1 or later",
        )
    keeps_name = "runnerScaleSetName" not in spec.source.child("values").entries
    if keeps_name and "_" in entry.label and ARC.is_before(version, "0.13.0"):
        yield Finding(
            entry.position,
            f'chart {version} names objects "{entry.label}", and Kubernetes rejects `_` in a name',
            "set arc.version to 0.13.0 or later, or rename the runner",
        )
    for name in workload.pod_sets.keys() & {RUNNER, LISTENER}:
        yield from _pruned_fields(workload.pod_sets[name].pods, version)


def _pruned_fields(pods: PodSet, version: str) -> Iterator[Finding]:
    """Report pod fields that the API server prunes because this ARC version's CRDs lack them."""
    for path, field in gated_fields_in(pods.spec):
        supporting_versions = (
            first for first, minor in _POD_SCHEMAS.items() if field.since <= minor
        )
        first = next(supporting_versions, None)
        if ARC.is_before(version, first or _FIRST_UNREAD_SCHEMA):
            yield Finding(
                pods.at(*path),
                f"the CRDs of ARC {version} drop `{dotted(path)}` from {pods.subject}",
                f"set arc.version to {first} or later" if first else "remove the field",
            )


@check(UNSUPPORTED_VERSION)
def controller_installs_under_flux(tree: Tree) -> Iterator[Finding]:
    """Reject a controller chart before 0.11.0 that Flux installs from an OCI registry.

    Flux appends `+` and the OCI digest to the chart version. Those charts use the version as a
    label value, where `+` is invalid.
    """
    spec = tree.cluster.spec
    if not spec.gitops or spec.gitops.tool != "flux":
        return
    if spec.gitops.source.child("patch", "spec", "postRenderers").items:
        return  # a post-renderer may correct the label
    for chart in (
        release.chart for release in tree.releases if release.chart.name == CONTROLLER_CHART
    ):
        if chart.is_oci and ARC.is_before(chart.version, "0.11.0"):
            yield Finding(
                spec.arc.at("version"),
                f"Flux cannot install ARC's controller {chart.version}: it adds `+` and a digest "
                "to the chart's version, which that chart uses as a label value",
                "set arc.version to 0.11.0 or later",
            )


@check("ignored-chart-key", WARNING)
def ignored_chart_key(cluster: PlacedCluster) -> Iterator[Finding]:
    """The pinned version of ARC's chart ignores a key in `values` that other versions read."""
    runners = [placed.entry.runner for placed in scale_sets_in(cluster) if placed.entry.runner]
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
    """Report each key in `values` that only a later chart version reads."""
    for key, first in first_versions.items():
        if (node := values.child(*key.split("."))).value and ARC.is_before(version, first):
            fix = f"remove it, or set arc.version to {first} or later"
            yield Finding(node.position, f"chart {version} ignores `{key}`", fix)
