"""Renders Koordinator's Helm release, and the admission policy that checks its GPU requests."""

from collections.abc import Iterator, Sequence

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.integrations.nvidia.installed_operator import Operator
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import (
    Chart,
    Component,
    Part,
    Prerequisite,
    controller,
    manifest,
    metadata,
)
from fleetgen.scheduling.requirements import requiring
from fleetgen.scheduling.selectors import Requirement

CHART = "koordinator"
# Without this gate nodes lack gpu.shared, which the webhook adds to every pod.
MANAGER_GATES = ("EnableSyncGPUSharedResource=true",)
# These gates make koordlet report the GPUs, and tell each container which GPUs it was given.
KOORDLET_GATES = ("Accelerators=true", "GPUEnvInject=true")

_KOORDLET_DEFAULTS = "BECPUEvict=true,BEMemoryEvict=true,CgroupReconcile=true"
_REPOSITORY = "https://koordinator-sh.github.io/charts"
_POLICY = "fleetgen-koordinator-amounts"


def render(cluster: PlacedCluster) -> Iterator[Part]:
    spec = cluster.spec.koordinator
    if spec.install and cluster.pools_with("koordinator"):
        yield from _release(cluster)
    elif cluster.pools_with("koordinator"):
        gates = ",".join(MANAGER_GATES), ",".join(KOORDLET_GATES)
        yield Prerequisite(
            "Koordinator with {} in `featureGates`, and {} in `koordlet.features`.", gates
        )
        if name := runtime_class(cluster):
            yield Prerequisite(
                "The runtime class {} on koordlet, which finds no GPU without it.", (name,)
            )
    if spec.isolation == "hami" and cluster.pools_with("koordinator"):
        yield Prerequisite(
            "HAMi's library at `/usr/local/vgpu/libvgpu.so` on the Koordinator nodes."
        )
    if spec.admission:
        for template, kind in (("policy", ""), ("binding", "binding")):
            yield manifest(
                f"admission-{template}",
                f"validatingadmissionpolicy{kind}-{_POLICY}",
                spec.source,
                metadata=metadata(cluster, _POLICY),
            )


def runtime_class(cluster: Cluster) -> str | None:
    """Return the RuntimeClass that koordlet and Koordinator's GPU pods must name, if any.

    Koordinator assigns GPUs through an environment variable that only NVIDIA's runtime reads.
    """
    operator = Operator.of(cluster)
    return cluster.spec.gpu_runtime_class or (operator.runtime_class if operator else None)


def _release(cluster: Cluster) -> Iterator[Part]:
    """Yield Koordinator's Helm release, and the pods that it runs."""
    spec, pools = cluster.spec.koordinator, cluster.pools_with("koordinator")
    user_values = spec.source.child("values")
    koordlet = user_values.child("koordlet")
    needed = {
        "features": _with_gates(koordlet.child("features"), KOORDLET_GATES, _KOORDLET_DEFAULTS)
    }
    if (name := runtime_class(cluster)) and "runtimeClassName" not in koordlet.entries:
        needed["runtimeClassName"] = Node.of(name, user_values.position)
        if "nodeAffinity" not in koordlet.entries and (affinity := _koordlet_affinity(cluster)):
            # This is the chart's name for a whole `affinity`.
            needed["nodeAffinity"] = Node.of(affinity, user_values.position)
    values = user_values.with_entries(
        {
            "featureGates": _with_gates(user_values.child("featureGates"), MANAGER_GATES),
            "koordlet": koordlet.with_entries(needed),
        }
    )
    chart = Chart(_REPOSITORY, CHART, spec.version, spec.repository)
    # The chart creates its namespace itself, so the release cannot live there.
    release = controller(
        "koordinator", CHART, "kube-system", chart, {}, spec.source.with_entries({"values": values})
    )
    yield release
    namespace = user_values.child("installation", "namespace").text or "koordinator-system"
    for key in ("scheduler", "manager"):
        source = _placement(user_values.child(key))
        yield Component(f"koord-{key}", namespace, source.plain(), source, is_privileged=False)
    yield Component(
        "koordlet",
        namespace,
        {
            "tolerations": [{"operator": "Exists"}],
            "affinity": release.section("koordlet").get("nodeAffinity"),
        },
        Node({"affinity": koordlet.child("nodeAffinity")}, koordlet.position),
        needed_on=pools,
    )


def _placement(values: Node) -> Node:
    """Convert the Helm values that place one of the chart's Deployments to pod spec fields."""
    stated = {k: x for k, x in values.entries.items() if k in ("nodeSelector", "tolerations")}
    if affinity := values.entries.get("nodeAffinity"):
        stated["affinity"] = Node({"nodeAffinity": affinity}, affinity.position)
    return Node(stated, values.position)


def labels_for_koordlet(cluster: Cluster) -> dict[str, str]:
    """Return a node label for koordlet's affinity to select, if no other label marks GPU nodes."""
    setup = cluster.plugin
    is_unmarked = setup.install == "none" and not setup.gfd and cluster.node_label == v.COUNT
    is_needed = is_unmarked and cluster.spec.koordinator.install and runtime_class(cluster)
    return {v.PRESENT: "true"} if is_needed else {}


def _koordlet_affinity(cluster: Cluster) -> Json:
    """Return a node affinity that matches every Koordinator pool, or {} if no known label does.

    koordlet needs it because a pod with a RuntimeClass cannot start on a node without that
    runtime.
    """
    pools = cluster.pools_with("koordinator")
    for requirement in (
        Requirement(v.DEPLOY_PLUGIN, "In", ("false",)),
        Requirement(cluster.node_label, "Exists"),
        Requirement(v.PRESENT, "In", ("true",)),
    ):
        if all(requirement.admits(pool.labels.get(requirement.key)) for pool in pools):
            return requiring([requirement])
    return {}


def _with_gates(user_gates: Node, needed: Sequence[str], default: str = "") -> Node:
    """Add the needed feature gates to the policy's comma-separated gates, or to `default`.

    The chart takes all gates as one string, so the policy's string would otherwise replace the
    needed gates.
    """
    names = [gate.partition("=")[0] for gate in needed]
    kept = [
        g for g in (user_gates.text or default).split(",") if g and g.partition("=")[0] not in names
    ]
    return Node.of(",".join([*kept, *needed]), user_gates.position)
