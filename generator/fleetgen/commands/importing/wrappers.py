"""Takes Helm values out of a HelmRelease, an Application, or the object that a chart made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fleetgen.commands.importing.log import Log
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node
from fleetgen.core.yaml_in import read_documents
from fleetgen.integrations.arc.chart import CHART_ACCOUNT_SUFFIXES, SCALE_SET, SCALE_SET_FIELDS
from fleetgen.kube.names import slug
from fleetgen.policy.merge import merge

WRAPPERS = ("HelmRelease", "Application", SCALE_SET)

# What the chart, the controller and the tools put on an object, as against its author.
_MANAGED_METADATA = re.compile(
    r"(.*\.)?(kubernetes\.io|helm\.sh|github\.com|argoproj\.io|fluxcd\.io)/.*|runner-.*"
)


@dataclass(frozen=True)
class Values:
    """Helm values, with what their wrapper says about the release."""

    node: Node
    release: str | None = None
    namespace: str | None = None
    chart: str | None = None
    version: str | None = None
    alias: str | None = None  # the key under which a parent chart holds them

    @property
    def file_name(self) -> str:
        """A name for what has none: the file's, or its folder's if that says more."""
        path = Path(self.node.position.file)
        words = [word for word in slug(path.stem).split("-") if word not in ("values", "")]
        return "-".join(words) or slug(path.absolute().parent.name) or "default"


def parsed(node: Node) -> Node:
    """YAML that is held in a string, with positions in the file that holds it."""
    try:
        documents = read_documents(node.text or "", node.position.file)
    except Refusal as refusal:
        found = refusal.findings[0]
        position = found.position._replace(line=found.position.line + node.position.line)
        raise found.rule.refuse(position, found.message, found.fix) from None
    return _moved(documents[0], node.position.line) if documents else node


def _moved(node: Node, lines: int) -> Node:
    position = node.position._replace(line=node.position.line + lines)
    if isinstance(node.value, dict):
        return Node({key: _moved(child, lines) for key, child in node.value.items()}, position)
    if isinstance(node.value, list):
        return Node([_moved(child, lines) for child in node.value], position)
    return Node(node.value, position, node.quoted)


def unwrapped(document: Node, log: Log) -> Iterator[Values]:
    kind, spec = document.child("kind").text, document.child("spec")
    name = document.child("metadata", "name").text
    if kind is None:
        yield Values(document)
    elif kind == SCALE_SET:
        yield _values_behind(document, log)
    elif kind == "HelmRelease":
        _report_outside_values(spec, ["valuesFrom", "postRenderers"], log)
        chart, target = spec.child("chart", "spec"), spec.child("targetNamespace").text
        yield Values(
            spec.child("values"),
            release=spec.child("releaseName").text or (f"{target}-{name}" if target else name),
            namespace=target or document.child("metadata", "namespace").text,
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
                namespace=spec.child("destination", "namespace").text,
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
    for key in ("labels", "annotations"):
        values[key] = Node(own_metadata(scale_set, key), metadata.position)
    pod = spec.child("template", "spec")
    account = pod.child("serviceAccountName").text or ""
    if account.endswith(CHART_ACCOUNT_SUFFIXES):
        values["template"] = spec.child("template").with_entries(
            {"spec": pod.without("serviceAccountName")}
        )
    if account.endswith("-gha-rs-kube-mode"):
        has_work = any(volume.child("name").text == "work" for volume in pod.child("volumes").items)
        mode = {"type": "kubernetes" if has_work else "kubernetes-novolume"}
        values["containerMode"] = Node.of(mode, pod.position)
    labels = metadata.child("labels")
    # The chart fills the instance label with the set's name. Argo CD may put its Application's there.
    instance = labels.child("app.kubernetes.io/instance").text
    is_the_releases = (
        "runnerScaleSetName" in values and instance != values["runnerScaleSetName"].text
    )
    by_label = instance if is_the_releases else metadata.child("name").text
    return Values(
        Node(values, scale_set.position),
        release=metadata.child("annotations", "meta.helm.sh/release-name").text or by_label,
        namespace=metadata.child("namespace").text,
        version=labels.child("app.kubernetes.io/version").text,
    )


def _argo_values(helm: Node, log: Log) -> Node:
    values = (
        helm.child("valuesObject")
        if "valuesObject" in helm.entries
        else parsed(helm.child("values"))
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
                f"`{key}` is not followed; merge what it does into the values, and import those",
            )


def own_metadata(document: Node, key: str) -> dict[str, Node]:
    entries = document.child("metadata", key).entries
    return {name: value for name, value in entries.items() if not _MANAGED_METADATA.fullmatch(name)}
