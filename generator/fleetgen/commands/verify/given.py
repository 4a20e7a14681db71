"""Reads the objects given by `--with`, which decide what the cluster's API server admits."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetgen.core.data import Json, present
from fleetgen.core.errors import MISSING_KEY
from fleetgen.core.findings import Unavailable
from fleetgen.core.source import Node, Position
from fleetgen.kube.objects import read_objects

CRD, POLICY = "CustomResourceDefinition", "ValidatingAdmissionPolicy"
_PARAMETERS = "parameters of a policy"
# The kinds to load, in order, each with its default apiVersion. Admission policies come last, so
# that they cannot reject the other objects.
_LOADED = {
    CRD: "apiextensions.k8s.io/v1",
    "Namespace": "v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "RuntimeClass": "node.k8s.io/v1",
    _PARAMETERS: "",
    "LimitRange": "v1",
    "ResourceQuota": "v1",
    POLICY: "admissionregistration.k8s.io/v1",
    f"{POLICY}Binding": "admissionregistration.k8s.io/v1",
}
# These kinds would make the API server call another server.
_NEVER_LOADED = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService")
_SUFFIXES = (".yaml", ".yml", ".json")


class Given(NamedTuple):
    """An object from `--with`, to be loaded into the throwaway API server."""

    body: Json
    source: Node
    replaces: tuple[Position, ...] = ()  # earlier objects of the same kind and name

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])


def read_given(paths: Sequence[str]) -> tuple[list[Given], list[str]]:
    """Read the `--with` files. Return the objects to load, in order, and the ignored kinds."""
    files = dict.fromkeys(file for path in paths for file in _files(path))
    found = [document for file in files for document in read_objects(file)]
    if paths and not found:
        raise Unavailable(f"--with found no Kubernetes object in {', '.join(paths)}")
    policies = (document for document in found if _kind(document) == POLICY)
    parameters = {policy.child("spec", "paramKind", "kind").text for policy in policies}
    wanted = {*_LOADED, *parameters} - {*_NEVER_LOADED}
    alike: dict[tuple[str | None, ...], list[Node]] = {}
    for document in found:
        if _kind(document) in wanted:
            alike.setdefault(_identity(document), []).append(document)
    order = list(_LOADED)
    loaded = [
        Given(_as_new(last), last, tuple(document.position for document in earlier))
        for *earlier, last in alike.values()
    ]
    loaded.sort(key=lambda given: order.index(given.kind if given.kind in order else _PARAMETERS))
    return loaded, sorted(set(map(_kind, found)) - wanted)


def _files(path: str) -> Iterator[str]:
    if not Path(path).is_dir():
        yield path
        return
    files = sorted(
        file for file in Path(path).rglob("*") if file.suffix in _SUFFIXES and file.is_file()
    )
    if not files:
        raise Unavailable(f"{path} holds no YAML or JSON file")
    yield from (str(file) for file in files if file.name != "kustomization.yaml")


def _kind(found: Node) -> str:
    return found.child("kind").text or ""


def _identity(found: Node) -> tuple[str | None, ...]:
    return _kind(found), *(found.child("metadata", key).text for key in ("namespace", "name"))


def _as_new(found: Node) -> Json:
    """Return the object ready to be created, without `status` and server-assigned metadata."""
    kind, metadata = _kind(found), found.child("metadata")
    if not (version := found.child("apiVersion").text or _LOADED.get(kind)):
        raise MISSING_KEY.refuse(found.position, "`apiVersion` is required", "add it")
    body: Json = found.without("metadata", "status").plain()
    if kind == CRD and isinstance(body.get("spec"), dict):
        body["spec"].pop("conversion", None)  # it may name a webhook
    identity = {key: metadata.child(key).text for key in ("name", "namespace")}
    kept = {key: metadata.child(key).plain() for key in ("labels", "annotations")}
    return body | {"apiVersion": version, "kind": kind, "metadata": present(identity | kept)}
