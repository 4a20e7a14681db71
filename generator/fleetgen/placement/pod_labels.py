"""The labels that a set's pods will have: those of the template, and those that controllers add."""

import re

from fleetgen.core.data import dig
from fleetgen.placement.pod_set import PodSet
from fleetgen.scheduling.spacing import REVISION_LABELS, PodLabels

_OF_A_CONTROLLER = re.compile(
    r"job-name|controller-uid|pod-template-\w+|runner-[\w-]+|actions-runner.*"
    r"|app\.kubernetes\.io/(created-by|version)"
    r"|((batch|apps|statefulset)\.kubernetes\.io|.*\.sigs\.k8s\.io|.*\.x-k8s\.io|ray\.io"
    r"|.*\.kubeflow\.org|volcano\.sh|actions\.github\.com)/.*"
)
_ALIKE = REVISION_LABELS | {"controller-uid", "batch.kubernetes.io/controller-uid"}
_JOB_NAMES = ("job-name", "batch.kubernetes.io/job-name")


def labels_of(pods: PodSet) -> PodLabels:
    """Return the labels that the pods will have, from their template and their controller."""
    own = dig(pods.template, "metadata", "labels", default={})
    is_one_job = bool(pods.parent and pods.parent.kind in ("Job", "CronJob"))
    alike = _ALIKE | set(_JOB_NAMES) if is_one_job else REVISION_LABELS
    return PodLabels(pods.namespace, _added(pods) | own, alike, _OF_A_CONTROLLER.fullmatch)


def _added(pods: PodSet) -> dict[str, str]:
    """Return the labels that a controller adds to the pods, where the values are known."""
    if not (parent := pods.parent):
        return dict(pods.supplied_labels)
    if parent.kind != "Job" or parent.source.child("apiVersion").text not in (None, "", "batch/v1"):
        return {}
    name = parent.source.child("metadata", "name").text
    name = name if name or parent.is_adopted else pods.intent.name
    return dict.fromkeys(_JOB_NAMES, name) if name else {}
