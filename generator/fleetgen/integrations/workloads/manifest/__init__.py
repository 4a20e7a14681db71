"""Workloads from a user's own manifest: fleetgen adds placement, and leaves the rest unchanged."""

from collections.abc import Iterator

from fleetgen.core.data import Json
from fleetgen.integrations.workloads.manifest.output import render
from fleetgen.integrations.workloads.manifest.pods import pod_sets
from fleetgen.render.kind import Created, created_pod
from fleetgen.render.tree import Tree

__all__ = ["created", "pod_sets", "render"]


def created(tree: Tree) -> Iterator[Created]:
    """Yield the pod that each role of each manifest will create."""
    for workload in (w for w in tree.cluster.workloads if w.entry.objects):
        for pods in (placed.pods for placed in workload.pod_sets.values()):
            subject = f'the "{pods.name}" pod' if workload.has_roles else "the pod"
            trial = created_pod(
                workload.entry, pods, pods.template | {"spec": _with_images(pods.as_run())}, subject
            )
            yield trial._replace(owner=pods.parent.source.position if pods.parent else trial.owner)


def _with_images(spec: Json) -> Json:
    """Give a placeholder image to each container whose image a controller supplies."""
    kinds = spec.keys() & {"initContainers", "containers"}
    return spec | {
        kind: [{"image": "supplied"} | container for container in spec[kind]] for kind in kinds
    }
