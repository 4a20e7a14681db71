"""Reads NVIDIA's ClusterPolicy as the values from which the GPU Operator's chart makes it."""

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.source import Node
from fleetgen.integrations.nvidia.operator import OPERATOR_CHART
from fleetgen.policy.merge import merge
from fleetgen.render.schema import known_keys

_NAME = "cluster-policy"
# The chart's key for each field that it does not take under the field's own name.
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
# What the CRD or the chart fills in. A policy with MIG pools could not state the last two.
_FILLED_IN = {
    "devicePlugin.mps.root": "/run/nvidia/mps",
    "operator.defaultRuntime": "docker",
    "migManager.config.name": "default-mig-parted-config",
    "migManager.config.default": "all-disabled",
}
_CHARTS_LABELS = ("helm.sh/chart", "app.kubernetes.io/managed-by")
# What the Operator takes a missing switch for, where the chart's default is the opposite.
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
    """Kyverno has a kind of the same name."""
    group = (document.child("apiVersion").text or "").partition("/")[0]
    return (group, document.child("kind").text) == ("nvidia.com", "ClusterPolicy")


def operator_values(document: Node, log: Log) -> Values:
    metadata = document.child("metadata")
    release = metadata.child("annotations", "meta.helm.sh/release-name").text
    if metadata.child("name").text != _NAME:
        message = f'the chart names its ClusterPolicy "{_NAME}", and the Operator obeys only one'
        log.loss(metadata.at("name"), f"{message}; delete this one at the sync")
    log.note(
        document.position,
        "what a ClusterPolicy does not say, such as the settings of the Operator's own pod and of "
        "node discovery, gets the chart's defaults; `helm get values` shows yours",
    )
    return Values(
        _with_switches(_as_values(document.child("spec"), log)),
        release=release or metadata.child("labels", "app.kubernetes.io/instance").text,
        namespace=metadata.child("annotations", "meta.helm.sh/release-namespace").text
        or document.child("status", "namespace").text,
        chart=OPERATOR_CHART,
        version=metadata.child("labels", "app.kubernetes.io/version").text,
    )


def _as_values(spec: Node, log: Log) -> Node:
    if spec.text is not None or spec.items:
        log.loss(spec.position, f"`spec` cannot be {spec.shape}; make it a map")
    values = Node(spec.without("psp").entries, spec.position)  # Kubernetes has dropped these
    if (labels := values.child("daemonsets", "labels")).entries:
        own = labels.without(*_CHARTS_LABELS)
        values = _set(values, "daemonsets.labels", own)
    for path, usual in _FILLED_IN.items():
        if _get(values, path).text == usual:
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


def _with_switches(values: Node) -> Node:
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
    """Without its empty fields, which the Operator reads as missing."""
    if not node.entries:
        return node
    entries = {
        key: child if key in ("labels", "annotations") else _pruned(child)
        for key, child in node.entries.items()
    }
    return Node({key: child for key, child in entries.items() if child.value}, node.position)
