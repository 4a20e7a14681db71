"""Detects pod templates in objects whose kind fleetgen does not know."""

from collections.abc import Iterator

from fleetgen.core.data import KeyPath
from fleetgen.core.source import Node
from fleetgen.kube.objects import group_and_kind

# These kinds create pods, but often have no list of containers.
_WITHOUT_TEMPLATES = {
    "trainer.kubeflow.org": ("TrainJob",),
    "argoproj.io": ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow"),
    "serving.kserve.io": ("InferenceService", "LLMInferenceService"),
    "sparkoperator.k8s.io": ("SparkApplication", "ScheduledSparkApplication"),
}


def template_paths(node: Node, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Yield the path of every map that has `spec.containers`, as a pod template does."""
    if node.child("spec", "containers").items:
        yield path
        return
    steps: list[tuple[str | int, Node]] = [*node.entries.items(), *enumerate(node.items)]
    for step, child in steps:
        yield from template_paths(child, (*path, step))


def seems_to_have_pods(document: Node) -> bool:
    group, kind = group_and_kind(document)
    return kind in _WITHOUT_TEMPLATES.get(group, ()) or _has_containers(document.child("spec"))


def _has_containers(node: Node) -> bool:
    if any("image" in container.entries for container in node.child("containers").items):
        return True
    return any(map(_has_containers, (*node.entries.values(), *node.items)))
