"""Tells what each input document is, and takes Helm values out of their wrappers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fleetgen.core.dump import read_input
from fleetgen.core.findings import Refusal
from fleetgen.core.names import slug
from fleetgen.core.source import Node
from fleetgen.core.yaml_in import read_documents
from fleetgen.importing.credentials import without_credentials
from fleetgen.importing.log import Log
from fleetgen.outputs.scale_sets import SCALE_SET, SCALE_SET_FIELDS
from fleetgen.policy.merge import merge

_SCALE_SET_KEYS = {"githubConfigUrl", "githubConfigSecret", "runnerScaleSetName", "containerMode"}
_OPERATOR_KEYS = {
    "driver",
    "toolkit",
    "migManager",
    "daemonsets",
    "operator",
    "dcgmExporter",
    "mig",
}
_PLUGIN_KEYS = {"config", "gfd", "migStrategy", "deviceListStrategy", "compatWithCPUManager"}


@dataclass(frozen=True)
class Values:
    """Helm values, with what their wrapper says about the release."""

    node: Node
    release: str | None = None
    namespace: str | None = None
    chart: str | None = None
    version: str | None = None

    @property
    def file_name(self) -> str:
        """A name for what has none: the file's, or its folder's if that says more."""
        path = Path(self.node.position.file)
        words = [word for word in slug(path.stem).split("-") if word not in ("values", "")]
        return "-".join(words) or slug(path.absolute().parent.name) or "default"


@dataclass
class Sources:
    scale_sets: list[Values] = field(default_factory=list)
    runner_deployments: list[Node] = field(default_factory=list)
    autoscalers: list[Node] = field(default_factory=list)
    plugin_values: list[tuple[str, Values]] = field(
        default_factory=list
    )  # with how it is installed
    plugin_configs: dict[str, Node] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)


def gather(names: Sequence[str], log: Log) -> Sources:
    sources = Sources()
    by_kind = {
        "RunnerDeployment": sources.runner_deployments,
        "HorizontalRunnerAutoscaler": sources.autoscalers,
    }
    for document in (each for name in names for each in read_input(name)):
        kind = document.child("kind").text
        if kind == "Node":
            sources.nodes.append(document)
        elif kind in by_kind:
            by_kind[kind].append(without_credentials(document.without("status"), log))
        elif kind == "ConfigMap" and (configs := embedded_configs(document.child("data"))):
            sources.plugin_configs |= {k: without_credentials(c, log) for k, c in configs.items()}
        elif kind in (None, "HelmRelease", "Application", SCALE_SET):
            for values in _unwrapped(document, log):
                _sort(values, sources, log)
        else:
            log.note(document.position, f"this {kind} is not imported, and stays yours to apply")
    return sources


def _is_plugin_config(node: Node) -> bool:
    keys = node.entries.keys()
    return bool(keys) and keys <= {"version", "flags", "sharing", "resources", "imex"}


def embedded_configs(owner: Node) -> dict[str, Node]:
    """The plugin configs among a map's entries, whether they are text or maps."""
    parsed = {name: _parsed(node) for name, node in owner.entries.items()}
    return {name: node for name, node in parsed.items() if _is_plugin_config(node)}


def _parsed(node: Node) -> Node:
    """YAML that is held in a string. Text that is none stays as it is."""
    try:
        documents = read_documents(node.text or "", node.position.file)
    except Refusal:
        return node
    return _moved(documents[0], node.position.line) if documents else node


def _moved(node: Node, lines: int) -> Node:
    position = node.position._replace(line=node.position.line + lines)
    if isinstance(node.value, dict):
        return Node({key: _moved(child, lines) for key, child in node.value.items()}, position)
    if isinstance(node.value, list):
        return Node([_moved(child, lines) for child in node.value], position)
    return Node(node.value, position, node.quoted)


def _unwrapped(document: Node, log: Log) -> Iterator[Values]:
    kind, spec = document.child("kind").text, document.child("spec")
    name = document.child("metadata").child("name").text
    if kind is None:
        yield Values(document)
    elif kind == SCALE_SET:
        yield _values_behind(document, log)
    elif kind == "HelmRelease":
        _report_outside_values(spec, ["valuesFrom"], log)
        chart, target = spec.child("chart").child("spec"), spec.child("targetNamespace").text
        yield Values(
            spec.child("values"),
            release=spec.child("releaseName").text or (f"{target}-{name}" if target else name),
            namespace=target or document.child("metadata").child("namespace").text,
            chart=chart.child("chart").text,
            version=chart.child("version").text,
        )
    else:
        for source in spec.child("sources").items or [spec.child("source")]:
            if "ref" in source.entries and "helm" not in source.entries:
                continue
            helm = source.child("helm")
            _report_outside_values(helm, ["valueFiles", "fileParameters"], log)
            yield Values(
                _argo_values(helm, log),
                release=helm.child("releaseName").text or name,
                namespace=spec.child("destination").child("namespace").text,
                chart=source.child("chart").text,
                version=source.child("targetRevision").text,
            )


def _values_behind(scale_set: Node, log: Log) -> Values:
    """The values from which the chart makes this object."""
    metadata, spec = scale_set.child("metadata"), scale_set.child("spec")
    for key, node in spec.without(*SCALE_SET_FIELDS.values()).entries.items():
        log.loss(node.position, f"`{key}` is not carried; set it under the runner's `values`")
    values = {
        key: spec.entries[field] for key, field in SCALE_SET_FIELDS.items() if field in spec.entries
    }
    values.setdefault("runnerScaleSetName", metadata.child("name"))
    pod = spec.child("template").child("spec")
    account = pod.child("serviceAccountName").text or ""
    if account.endswith(("-gha-rs-no-permission", "-gha-rs-kube-mode")):  # the chart makes these
        values["template"] = spec.child("template").with_entries(
            {"spec": pod.without("serviceAccountName")}
        )
    if account.endswith("-gha-rs-kube-mode"):
        has_work = any(volume.child("name").text == "work" for volume in pod.child("volumes").items)
        mode = {"type": "kubernetes" if has_work else "kubernetes-novolume"}
        values["containerMode"] = Node.of(mode, pod.position)
    labels = metadata.child("labels")
    return Values(
        Node(values, scale_set.position),
        release=labels.child("app.kubernetes.io/instance").text,
        namespace=metadata.child("namespace").text,
        version=labels.child("app.kubernetes.io/version").text,
    )


def _argo_values(helm: Node, log: Log) -> Node:
    values = (
        helm.child("valuesObject")
        if "valuesObject" in helm.entries
        else _parsed(helm.child("values"))
    )
    for parameter in helm.child("parameters").items:
        if not re.fullmatch(r"\w+(\.\w+){0,9}", path := parameter.child("name").text or ""):
            log.loss(parameter.position, "this Helm parameter is not carried")
            continue
        is_text = parameter.child("forceString").plain() is True
        value = Node(parameter.child("value").text, parameter.position, quoted=is_text)
        for key in reversed(path.split(".")):
            value = Node({key: value}, parameter.position)
        values = Node(merge(values, value).value, helm.position)
    return values


def _report_outside_values(owner: Node, keys: list[str], log: Log) -> None:
    for key in keys:
        if owner.child(key).items:
            log.loss(
                owner.at(key),
                f"`{key}` is not followed; merge those values in, or import their file",
            )


def _sort(values: Values, sources: Sources, log: Log) -> None:
    node, chart = values.node, (values.chart or "").rpartition("/")[2]
    if (
        len(
            inner := node.entries.keys()
            & {"gha-runner-scale-set", "gpu-operator", "nvidia-device-plugin"}
        )
        == 1
    ):
        chart = inner.pop()  # the values of a chart that wraps one of these
        node = node.child(chart)
    keys = node.entries.keys()
    is_operator = keys & _OPERATOR_KEYS or "config" in node.child("devicePlugin").entries
    is_plugin = chart in ("gpu-operator", "nvidia-device-plugin") or (
        not chart and (is_operator or keys & _PLUGIN_KEYS)
    )
    if not (keys & _SCALE_SET_KEYS or _is_plugin_config(node) or is_plugin):
        log.note(
            node.position, "these are no runner or device-plugin values, and stay yours to apply"
        )
        return
    version = re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+", values.version or "")
    values = replace(
        values, node=without_credentials(node, log), version=version[0] if version else None
    )
    if keys & _SCALE_SET_KEYS:
        sources.scale_sets.append(values)
    elif _is_plugin_config(node):
        sources.plugin_configs[values.file_name] = values.node
    else:
        uses_operator = chart == "gpu-operator" or (not chart and is_operator)
        sources.plugin_values.append(("gpu-operator" if uses_operator else "helm", values))
