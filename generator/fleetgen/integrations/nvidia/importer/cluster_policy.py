"""Converts NVIDIA's ClusterPolicy to the GPU Operator chart's values that would create it."""

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.source import Node
from fleetgen.integrations.nvidia.operator import OPERATOR_CHART
from fleetgen.policy.merge import merge
from fleetgen.render.schema import known_keys

_NAME = "cluster-policy"
# ClusterPolicy fields that have a different name in the chart's values.
_RENAMED = {
    "driver.useNvidiaDriverCRD": "driver.nvidiaDriverCRD.enabled",
    "driver.upgradePolicy.podDeletion": "driver.upgradePolicy.gpuPodDeletion",
}
_NOT_IN_THE_CHART = (
    "daemonsets.podSecurityContext",
    "devicePlugin.mps.root",
    "driver.manager.imagePullSecrets",
    "operator.annotations",
    "operator.labels",
    "toolkit.args",
    "vfioManager.driverManager.imagePullSecrets",
    "vgpuManager.driverManager.imagePullSecrets",
)
# Defaults that the CRD or the chart fills in. A policy with MIG pools may not set the last two.
_FILLED_IN = {
    "devicePlugin.mps.root": "/run/nvidia/mps",
    "operator.defaultRuntime": "docker",
    "migManager.config.name": "default-mig-parted-config",
    "migManager.config.default": "all-disabled",
}
_CHARTS_LABELS = ("helm.sh/chart", "app.kubernetes.io/managed-by")
# The Operator's default for each missing boolean, where the chart's default is the opposite.
_WHEN_MISSING = {
    "ccManager.enabled": False,
    "dcgm.enabled": True,
    "dcgmExporter.serviceMonitor.enabled": False,
    "driver.upgradePolicy.autoUpgrade": False,
}
_FOR_SANDBOXES = (
    "sandboxDevicePlugin",
    "kataSandboxDevicePlugin",
    "vfioManager",
    "vgpuDeviceManager",
)


def is_cluster_policy(document: Node) -> bool:
    """Return whether a document is NVIDIA's ClusterPolicy, and not Kyverno's kind of that name."""
    group = (document.child("apiVersion").text or "").partition("/")[0]
    return (group, document.child("kind").text) == ("nvidia.com", "ClusterPolicy")


def operator_values(document: Node, log: Log) -> Values:
    """Convert a ClusterPolicy to Helm values, with its release name, namespace and version."""
    metadata = document.child("metadata")
    release = metadata.child("annotations", "meta.helm.sh/release-name").text
    if metadata.child("name").text != _NAME:
        message = f'the chart names its ClusterPolicy "{_NAME}", and the Operator obeys only one'
        log.loss(metadata.at("name"), f"{message}; delete this one at the sync")
    log.note(
        document.position,
        "settings that a ClusterPolicy lacks, such as those of the Operator's own pod and of "
        "Node Feature Discovery, get the chart's defaults; `helm get values` shows yours",
    )
    return Values(
        _with_operator_defaults(_as_values(document.child("spec"), log)),
        release=release or metadata.child("labels", "app.kubernetes.io/instance").text,
        namespace=metadata.child("annotations", "meta.helm.sh/release-namespace").text
        or document.child("status", "namespace").text,
        chart=OPERATOR_CHART,
        version=metadata.child("labels", "app.kubernetes.io/version").text,
    )


def _as_values(spec: Node, log: Log) -> Node:
    """Convert a ClusterPolicy's `spec` to Helm values, and log fields that the chart cannot set."""
    if spec.text is not None or spec.items:
        log.loss(spec.position, f"`spec` cannot be {spec.shape}; make it a map")
    values = Node(spec.without("psp").entries, spec.position)  # Kubernetes has removed PSPs
    if (labels := values.child("daemonsets", "labels")).entries:
        user_labels = labels.without(*_CHARTS_LABELS)
        values = _set(values, "daemonsets.labels", user_labels)
    for path, default in _FILLED_IN.items():
        if _get(values, path).text == default:
            values = _set(values, path, None)
    for path, key in _RENAMED.items():
        if (node := _get(values, path)).value is not None:
            values = _set(_set(values, path, None), key, node)
    unknown = [key for key in values.entries if key not in known_keys(OPERATOR_CHART)]
    for path in (*_NOT_IN_THE_CHART, *unknown):
        if (node := _get(values, path)).value:
            log.loss(node.position, f"the GPU Operator's chart cannot set `{path}`; it is left out")
            values = _set(values, path, None)
    return _pruned(values)


def _with_operator_defaults(values: Node) -> Node:
    """Set each missing boolean to the Operator's default, where the chart's default differs."""
    switches = dict(_WHEN_MISSING)
    if _get(values, "sandboxWorkloads.enabled").plain() is True:
        switches |= {f"{name}.enabled": False for name in _FOR_SANDBOXES}
    for path, is_on in switches.items():
        if _get(values, path).value is None:
            values = merge(_set(Node({}, values.position), path, is_on), values)
    return values


def _get(owner: Node, path: str) -> Node:
    return owner.child(*path.split("."))


def _set(owner: Node, path: str, value: object) -> Node:
    key, _, rest = path.partition(".")
    node = _set(owner.child(key), rest, value) if rest else Node.of(value, owner.position)
    return owner.with_entries({key: node})


def _pruned(node: Node) -> Node:
    """Remove empty fields recursively, because the Operator treats them as missing."""
    if not node.entries:
        return node
    entries = {
        key: child if key in ("labels", "annotations") else _pruned(child)
        for key, child in node.entries.items()
    }
    return Node({key: child for key, child in entries.items() if child.value}, node.position)
