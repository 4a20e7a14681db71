"""Affinity to a node by its name, as a DaemonSet's pods have. Fit knows only labels, so it becomes one."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from fleetgen.core.data import Json, dig
from fleetgen.core.source import Node
from fleetgen.placement.pod_set import PodSet
from fleetgen.render.kind import Workload
from fleetgen.scheduling.requirements import REQUIRED

NAME = "metadata.name"


def _terms(pods: PodSet) -> list[Json]:
    terms: list[Json] = dig(
        pods.spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms", default=[]
    )
    return terms


def names_nodes(pods: PodSet) -> bool:
    return any(term.get("matchFields") for term in _terms(pods))


def node_names(workloads: Iterable[Workload]) -> set[str]:
    terms = (term for each in workloads for pods in each.pod_sets.values() for term in _terms(pods))
    return {
        name for t in terms for each in t.get("matchFields", ()) for name in each.get("values", ())
    }


def selecting_by_label(workload: Workload) -> Workload:
    pod_sets = {
        name: _by_label(p) if names_nodes(p) else p for name, p in workload.pod_sets.items()
    }
    return workload._replace(pod_sets=pod_sets)


def _by_label(pods: PodSet) -> PodSet:
    terms = [
        {"matchExpressions": [*term.get("matchExpressions", ()), *term.get("matchFields", ())]}
        for term in _terms(pods)
    ]
    affinity = pods.spec["affinity"]
    own = affinity["nodeAffinity"] | {REQUIRED: {"nodeSelectorTerms": terms}}
    spec = pods.spec | {"affinity": affinity | {"nodeAffinity": own}}
    return replace(pods, template=pods.template | {"spec": spec})


def labelled_with_its_name(node: Node, names: Collection[str]) -> Node:
    """Only if it is among `names`, so that all other nodes stay in their pools."""
    metadata = node.child("metadata")
    if metadata.child("name").text not in names:
        return node
    labels = metadata.child("labels").with_entries({NAME: metadata.child("name")})
    return node.with_entries({"metadata": metadata.with_entries({"labels": labels})})
