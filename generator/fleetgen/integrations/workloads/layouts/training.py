"""Layouts of the kinds that run pods as a group: PyTorchJob, JobSet, LeaderWorkerSet and Volcano's
Job."""

from collections.abc import Iterator

from fleetgen.core.checks import WARNING, check
from fleetgen.core.errors import INVALID_NAME, INVALID_VALUE, MISSING_KEY
from fleetgen.core.findings import Finding, suggest
from fleetgen.core.source import Node
from fleetgen.integrations.workloads.layouts.kubernetes import pods_of_job
from fleetgen.placement.budget import gpu_ask
from fleetgen.placement.layout import (
    Edit,
    Fate,
    Layout,
    Outcome,
    Role,
    always,
    claimed_volumes,
    count,
    is_refused,
    is_suspended,
    items_at,
    name_of,
    once,
    required_items,
    template_at,
)
from fleetgen.placement.placed import PlacedWorkload

_PYTORCH_ROLES = ("Master", "Worker")
_PYTORCH_CONTAINER = "pytorch"


def _pytorch_job(job: Node) -> Iterator[Role]:
    path = ("spec", "pytorchReplicaSpecs")
    if not job.child(*path).entries:
        raise MISSING_KEY.refuse(
            job.at(*path), f"`{path[1]}` is required", "add a Master or Worker"
        )
    for name, spec in job.child(*path).entries.items():
        if name.capitalize() not in _PYTORCH_ROLES:
            message = f'a PyTorchJob has no role "{name}"'
            raise INVALID_NAME.refuse(spec.position, message, suggest(name, _PYTORCH_ROLES))
        if (replicas := count(spec, "replicas", 1)) != 1 and name.capitalize() == "Master":
            raise INVALID_VALUE.refuse(
                spec.at("replicas"), "a PyTorchJob can have only one Master", "make it 1"
            )
        where, template = template_at(job, *path, name, "template")
        containers = template.child("spec", "containers")
        if all(
            container.child("name").text != _PYTORCH_CONTAINER for container in containers.items
        ):
            message = f'a PyTorchJob needs a container named "{_PYTORCH_CONTAINER}"'
            raise INVALID_NAME.refuse(containers.position, message, "rename the training container")
        yield Role(name, where, template, once(replicas, spec), _PYTORCH_CONTAINER)


@check("master-without-gpu", WARNING)
def master_without_gpu(workload: PlacedWorkload) -> Iterator[Finding]:
    """A PyTorchJob's workers have GPUs and its Master has none, although the Master trains too."""
    for master in workload.pod_sets.values():
        parent, role = master.pods.parent, master.pods.name.rpartition("/")[2]
        if (
            not parent
            or (parent.kind, role.capitalize()) != ("PyTorchJob", "Master")
            or gpu_ask(master)
        ):
            continue
        others = (placed for placed in workload.pod_sets.values() if placed.pods.parent == parent)
        if any(map(gpu_ask, others)):
            yield Finding(
                master.pods.owner.at(),
                f"{master.pods.subject} has no GPU, but trains with workers that have GPUs",
                "give it the workers' GPUs, or leave the Master out",
            )


def _job_set(job_set: Node) -> Iterator[Role]:
    policies = items_at(job_set, "spec", "volumeClaimPolicies")
    volumes = claimed_volumes(
        claim for policy in policies for claim in items_at(policy, "templates")
    )
    for index, job in enumerate(required_items(job_set, "spec", "replicatedJobs")):
        pods = count(job, "replicas", 1) * pods_of_job(job.child("template", "spec"))
        found = template_at(
            job_set, "spec", "replicatedJobs", index, "template", "spec", "template"
        )
        yield Role(name_of(job), *found, once(pods, job), supplied_spec=volumes)


def _job_set_edit(edit: Edit) -> Outcome:
    if is_suspended(edit.before) and edit.is_within("tolerations", "nodeSelector"):
        return Fate.ROLLS_OUT, "accepts the edit while it is suspended"
    return is_refused(edit)


def _leader_worker_set(owner: Node) -> Iterator[Role]:
    path, spec = ("spec", "leaderWorkerTemplate"), owner.child("spec")
    groups, size = count(spec, "replicas", 1), count(owner.child(*path), "size", 1)
    volumes = claimed_volumes(items_at(owner, *path, "volumeClaimTemplates"))
    # Without a template of its own, the leader is one more worker.
    if owner.child(*path, "leaderTemplate").value is not None:
        size = max(size - 1, 0)
        found = template_at(owner, *path, "leaderTemplate")
        yield Role("leader", *found, always(groups, spec), supplied_spec=volumes)
    found = template_at(owner, *path, "workerTemplate")
    yield Role("worker", *found, always(groups * size, spec), supplied_spec=volumes)


def _volcano_job(job: Node) -> Iterator[Role]:
    scheduler = {"schedulerName": job.child("spec", "schedulerName").text or "volcano"}
    for index, task in enumerate(required_items(job, "spec", "tasks")):
        name = task.child("name").text or f"default{index}"
        found = template_at(job, "spec", "tasks", index, "template")
        yield Role(name, *found, once(count(task, "replicas", 0), task), supplied_spec=scheduler)


LAYOUTS = (
    Layout(
        "kubeflow.org",
        "PyTorchJob",
        _pytorch_job,
        lambda _: (Fate.IGNORED, "keeps its existing pods; recreate it to get new ones"),
        runs_once=True,
        operator="Kubeflow's Training Operator v1",
    ),
    Layout(
        "jobset.x-k8s.io",
        "JobSet",
        _job_set,
        _job_set_edit,
        runs_once=True,
        operator="its controller",
    ),
    Layout(
        "leaderworkerset.x-k8s.io",
        "LeaderWorkerSet",
        _leader_worker_set,
        lambda _: (Fate.ROLLS_OUT, "replaces its pods, group by group"),
        operator="its controller",
        absent_roles={
            "leader": "use `worker`, which includes the leader unless the object has a `leaderTemplate`"
        },
    ),
    Layout("batch.volcano.sh", "Job", _volcano_job, is_refused, runs_once=True, operator="Volcano"),
)
