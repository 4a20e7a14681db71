"""The identity of a Kubernetes object, by which the two sides of a diff are paired."""

from typing import NamedTuple

from fleetgen.core.source import Node
from fleetgen.core.subjects import Subject
from fleetgen.kube.objects import group_and_kind, is_namespaced, object_name

# Cluster-scoped kinds that `is_namespaced` does not know. The API server drops their namespace.
_CLUSTER_SCOPED = ("NodePool", "NodeOverlay", "NodeClass", "EC2NodeClass", "AKSNodeClass")


class ObjectId(NamedTuple):
    group: str
    kind: str
    namespace: str | None  # None for a cluster-scoped kind
    name: str

    @staticmethod
    def of(document: Node) -> "ObjectId":
        group, kind = group_and_kind(document)
        namespace = document.child("metadata", "namespace").text or "default"
        is_scoped = is_namespaced(document) and kind not in _CLUSTER_SCOPED
        return ObjectId(group, kind, namespace if is_scoped else None, object_name(document))

    @property
    def reference(self) -> str:
        """Return the object's name for kubectl, with its group so that no other kind matches."""
        return f"{self.kind.lower()}.{self.group}".removesuffix(".") + f"/{self.name}"

    @property
    def subject(self) -> Subject:
        place = "" if self.namespace in (None, "default") else f"{self.namespace}/"
        return Subject(self.kind or "object", f"{place}{self.name}")

    def __str__(self) -> str:
        return str(self.subject)
