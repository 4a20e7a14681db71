"""Renders the Helm release of NVIDIA's DRA driver, and the claims that pods refer to."""

from collections.abc import Iterator

from fleetgen.core.data import present
from fleetgen.integrations.nvidia.installed_operator import CLIENT_LABEL, Operator
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Label, Origin
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import (
    GPU_TOLERATION,
    NODE_CRITICAL,
    Chart,
    Component,
    Part,
    Prerequisite,
    PrivilegedNamespace,
    Release,
    controller,
    daemon_tolerations,
    manifest,
    metadata,
)

CHART = "dra-driver-nvidia-gpu"
NODE_LABEL = "nvidia.com/dra-kubelet-plugin"

_REPOSITORY = "oci://registry.k8s.io/dra-driver-nvidia/charts"
_GATES = {"time-slicing": "TimeSlicingSettings", "mps": "MPSSupport"}


def feature_gates(cluster: PlacedCluster) -> list[str]:
    """Return the DRA driver's feature gates that the cluster's shared claims need."""
    requests = (placed.intent.gpu for placed in cluster.pod_sets)
    return sorted({_GATES[gpu.shared_claim] for gpu in requests if gpu and gpu.shared_claim})


def render(cluster: PlacedCluster) -> Iterator[Part]:
    yield PrivilegedNamespace(cluster.spec.dra.namespace)
    spec = cluster.spec.dra
    if not (pools := cluster.pools_with("dra")):
        return
    for placed in cluster.pod_sets:
        if claim := placed.patch.grant.claim_object:
            yield manifest(
                "claim",
                f"{claim.kind.lower()}-{placed.intent.name}",
                placed.intent.source,
                metadata=metadata(cluster, claim.name, placed.pods.namespace),
                claim=claim,
            )
    if not spec.install:
        gates = (f"featureGates.{gate}=true" for gate in feature_gates(cluster))
        settings = ("gpuResourcesEnabledOverride=true", *gates)
        yield Prerequisite(
            f"NVIDIA's DRA driver with {', '.join(['{}'] * len(settings))}.", settings
        )
        return
    values = {
        "gpuResourcesEnabledOverride": True,
        "nvidiaDriverRoot": (Operator.of(cluster) or cluster.provider).driver_root,
        "resources": {"gpus": {"enabled": True}, "computeDomains": {"enabled": False}},
        "featureGates": dict.fromkeys(feature_gates(cluster), True),
        "kubeletPlugin": {
            "nodeSelector": dict.fromkeys([NODE_LABEL, *_operators_labels(cluster)], "true"),
            "affinity": None,
            "tolerations": daemon_tolerations([GPU_TOLERATION], pools),
        },
    }
    chart = Chart(_REPOSITORY, CHART, spec.version, spec.repository)
    release = controller("dra", CHART, spec.namespace, chart, present(values), spec.source)
    yield release
    yield _kubelet_plugin(cluster, release)


def _kubelet_plugin(cluster: Cluster, release: Release) -> Component:
    """Describe the DRA driver's DaemonSet, which must run on DRA pools and no other NVIDIA pool."""
    pools = cluster.pools_with("dra")
    by_operator = dict.fromkeys(_operators_labels(cluster), Label(("true",), Origin.PROVIDER))
    return Component(
        "the DRA driver",
        release.namespace,
        NODE_CRITICAL | release.section("kubeletPlugin"),
        release.file.source.child("kubeletPlugin"),
        needed_on=[pool.with_labels(by_operator) for pool in pools],
        barred_from=[
            p.with_labels(by_operator) for p in cluster.pools if p.is_nvidia and p not in pools
        ],
    )


def _operators_labels(cluster: Cluster) -> list[str]:
    """Return the GPU Operator's node labels that the DRA driver's nodeSelector must include.

    The Operator then restarts the DRA driver when it changes a node's driver or MIG layout.
    """
    if not (operator := Operator.of(cluster)) or not operator.restarts_clients:
        return []
    has_mig = any(cluster.spec_of(pool).mig for pool in cluster.pools_with("dra"))
    return [CLIENT_LABEL] if has_mig or operator.installs_driver else []
