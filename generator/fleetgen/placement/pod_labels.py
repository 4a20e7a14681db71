"""The labels that a set's pods will have: those of the template, and those that controllers add."""

import re

from fleetgen.core.data import dig
from fleetgen.fit.spacing import REVISION_LABELS, PodLabels
from fleetgen.pods.pod_set import PodSet
from fleetgen.policy.entries import RunnerSpec

_OF_A_CONTROLLER = re.compile(
    r"job-name|controller-uid|pod-template-\w+|runner-[\w-]+|actions-runner.*"
    r"|app\.kubernetes\.io/(created-by|version)"
    r"|((batch|apps|statefulset)\.kubernetes\.io|.*\.sigs\.k8s\.io|.*\.x-k8s\.io|ray\.io"
    r"|.*\.kubeflow\.org|volcano\.sh|actions\.github\.com)/.*"
)
_ALIKE = REVISION_LABELS | {"controller-uid", "batch.kubernetes.io/controller-uid"}
_ARC_COMPONENTS = {"runner": "runner", "listener": "runner-scale-set-listener"}
_JOB_NAMES = ("job-name", "batch.kubernetes.io/job-name")


def labels_of(pods: PodSet) -> PodLabels:
    own = dig(pods.template, "metadata", "labels", default={})
    is_one_job = bool(pods.parent and pods.parent.kind in ("Job", "CronJob"))
    alike = _ALIKE | set(_JOB_NAMES) if is_one_job else REVISION_LABELS
    return PodLabels(pods.namespace, _added(pods) | own, alike, _OF_A_CONTROLLER.fullmatch)


def _added(pods: PodSet) -> dict[str, str]:
    """Those whose values are known."""
    if not (parent := pods.parent):
        return _added_by_arc(pods) if pods.name in _ARC_COMPONENTS else {}
    if parent.kind != "Job" or parent.source.child("apiVersion").text not in (None, "", "batch/v1"):
        return {}
    name = parent.source.child("metadata", "name").text
    name = name if name or parent.is_adopted else pods.intent.name
    return dict.fromkeys(_JOB_NAMES, name) if name else {}


def _added_by_arc(pods: PodSet) -> dict[str, str]:
    prefix = pods.owner.arc.prefix if isinstance(pods.owner, RunnerSpec) else ""
    labels = {
        "app.kubernetes.io/part-of": "gha-runner-scale-set",
        "app.kubernetes.io/component": _ARC_COMPONENTS[pods.name],
        "actions.github.com/scale-set-name": prefix.replace("_", "-") + pods.intent.name,
    }
    if pods.name == "runner":  # a listener runs in the controller's namespace
        labels["actions.github.com/scale-set-namespace"] = pods.namespace
    return labels
