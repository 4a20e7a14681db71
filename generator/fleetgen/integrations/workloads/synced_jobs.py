"""Finds objects that delete themselves when they finish, and that a sync would start again."""

from collections.abc import Iterator

from fleetgen.core.checks import check
from fleetgen.core.data import dotted
from fleetgen.core.findings import Finding
from fleetgen.core.source import Node
from fleetgen.integrations.workloads.layouts import layout_of
from fleetgen.kube.objects import group_and_kind, title_of
from fleetgen.policy.entries import WorkloadSpec
from fleetgen.render.kind import Workload

_TTL_PATHS = (
    ("spec", "ttlSecondsAfterFinished"),  # Job, JobSet, Volcano's Job
    ("spec", "runPolicy", "ttlSecondsAfterFinished"),  # Kubeflow's jobs
    ("spec", "ttlStrategy"),  # Argo Workflows
)
# A RayJob's TTL deletes only its cluster, and a template of Argo Workflows never runs itself.
_KINDS_KEPT_AFTER_TTL = ("RayJob", "WorkflowTemplate", "ClusterWorkflowTemplate")
_HOOK_KEYS = ("argocd.argoproj.io/hook", "helm.sh/hook")  # Argo CD does not restore its hooks


@check("synced-job-ttl")
def synced_job_ttl(workload: Workload) -> Iterator[Finding]:
    """A synced Job has a TTL. Kubernetes deletes the Job after it finishes and the next sync
    creates it again, so it reruns forever."""
    entry = workload.entry
    if not isinstance(spec := entry.spec, WorkloadSpec):
        return
    gitops = entry.cluster_spec and entry.cluster_spec.gitops
    for document in entry.objects or filter(None, [spec.object]):
        is_unknown_kind = bool(entry.objects) and not layout_of(document)
        is_synced = spec.sync or (is_unknown_kind and gitops)
        is_hook = gitops and gitops.tool == "argocd" and _is_hook(document)
        if not is_synced or is_hook or group_and_kind(document)[1] in _KINDS_KEPT_AFTER_TTL:
            continue
        subject = title_of(document) if entry.objects else str(entry)
        for path in (ttl for ttl in _TTL_PATHS if document.child(*ttl).value is not None):
            yield Finding(
                document.at(*path),
                f"{subject} is deleted after it finishes, and each sync would then run it again",
                f"remove `{dotted(path)}`"
                + ("" if is_unknown_kind else ", or remove `sync` and create it yourself"),
            )


def _is_hook(document: Node) -> bool:
    return any(document.child("metadata", "annotations", key).text for key in _HOOK_KEYS)
