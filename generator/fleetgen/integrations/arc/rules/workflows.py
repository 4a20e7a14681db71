"""Rules on the jobs of GitHub workflows, and the runners that could take them."""

import re
from collections.abc import Iterator

from fleetgen.core.checks import NOTE, WARNING, check, findings_on
from fleetgen.core.findings import Finding, suggest
from fleetgen.core.source import Node
from fleetgen.integrations.arc.hooks import REQUIRE_CONTAINER, requires_job_container
from fleetgen.integrations.arc.pods import RUNNER
from fleetgen.integrations.arc.workflows.dispatch import Dispatch, wanted_labels
from fleetgen.integrations.arc.workflows.jobs import MAX_LEGS, survey
from fleetgen.placement.budget import gpu_ask
from fleetgen.placement.placed import PlacedWorkload
from fleetgen.rules.subjects import PlacedPolicy

_GPU_SIGNS = re.compile(
    r"gpu|cuda|cudnn|nvidia|nvcc|nccl|rocm|torch|tensorflow|tensorrt|trtllm|triton|\bjax|vllm|sglang"
    r"|deepspeed|cupy|\b[ahb][12]00\b"
)


@check()
def workflows(placed: PlacedPolicy) -> Iterator[Finding]:
    """Read the workflows once, and run the rules below on them."""
    settings = placed.policy.settings.workflows
    dispatch = Dispatch(settings, survey(settings, placed.root), placed.clusters)
    return findings_on(dispatch, settings, *placed.policy.clusters.values())


@check("unserved-label", WARNING)
def unserved_label(dispatch: Dispatch) -> Iterator[Finding]:
    """No runner has a job's `runs-on` labels, so the job would wait in GitHub's queue."""
    known = sorted({label for labels in dispatch.labels.values() for label in labels})
    elsewhere = "add a runner for it, or list it in workflows.externalLabels"
    for job in dispatch.survey.jobs:
        if not job.labels and not job.group:
            message = f"`runs-on` of {job.name} evaluates to an empty value"
            yield Finding(job.runs_on, message, "correct the name, or add a fallback: `|| 'label'`")
    for job in dispatch.jobs:
        if dispatch.is_served_elsewhere(job) or dispatch.runners_for(job):
            continue
        unknown = [label for label in job.labels if (label.text or "").lower() not in known]
        culprit = unknown[-1] if unknown else job.group or job.labels[0]
        asked = ", ".join(label.text or "" for label in job.labels)
        suggestion = suggest(culprit.text or "", known, elsewhere) if unknown else elsewhere
        yield Finding(
            culprit.position,
            f"no runner serves [{asked}]" + (f' in group "{job.group.text}"' if job.group else ""),
            elsewhere if suggestion == elsewhere else f"{suggestion} If not, {elsewhere}",
            (f"used by `runs-on` at {job.runs_on}",)
            if job.runs_on[:2] != culprit.position[:2]
            else (),
        )


@check("unresolved-runs-on", NOTE)
def unresolved_runs_on(dispatch: Dispatch) -> Iterator[Finding]:
    """A `runs-on` value is decided at run time, so it was not checked."""
    for uses in dispatch.survey.elsewhere:
        message = f"cannot tell which runners {uses.shape} uses, as it is in another repository"
        yield Finding(uses.position, message, "check it by hand")
    for job in dispatch.survey.jobs:
        for label in job.unresolved:
            message = f"cannot tell which runner {label.shape} means"
            yield Finding(label.position, message, "check it by hand, or write the labels out")


@check("gpu-runner-for-cpu-job", NOTE)
def gpu_runner_for_cpu_job(dispatch: Dispatch) -> Iterator[Finding]:
    """A job occupies a GPU runner, but nothing in its name, steps or container suggests that it
    uses a GPU.
    """
    for job in dispatch.jobs:
        runners = dispatch.runners_for(job)
        if not runners or not all(gpu_ask(placed.main) for placed in runners):
            continue
        texts = {text.lower() for text in (job.name, *_texts(job.body))} - wanted_labels(job)
        if not any(map(_GPU_SIGNS.search, texts)):
            yield Finding(
                job.runs_on,
                f"{job.name} takes GPU {runners[0].entry}, and shows no sign of using a GPU",
                "move it to a CPU runner, which may borrow the same nodes, or ignore this",
                also_about=[placed.entry.spec for placed in runners],
            )


@check("job-without-container", WARNING)
def job_without_container(dispatch: Dispatch) -> Iterator[Finding]:
    """A job has no `container`, and a runner in a kubernetes mode fails such jobs."""
    for job in dispatch.jobs:
        strict = [
            placed.entry for placed in dispatch.runners_for(job) if _requires_container(placed)
        ]
        if strict and not job.body.child("container").value:
            yield Finding(
                job.runs_on,
                f"{job.name} has no `container`, so it fails on {strict[0]}",
                f"add `container`, use a runner in another mode, or set {REQUIRE_CONTAINER} to false",
                also_about=[entry.spec for entry in strict],
            )


def _requires_container(placed: PlacedWorkload) -> bool:
    spec, runner = placed.entry.runner, placed.pod_sets.get(RUNNER)
    return bool(spec and runner and requires_job_container(spec, runner.pods))


@check("docker-step-doubles-gpus", WARNING)
def docker_step_doubles_gpus(dispatch: Dispatch) -> Iterator[Finding]:
    """In the kubernetes modes a `docker://` step runs in a second pod that requests the job's GPUs
    again, while the job pod still holds its own.
    """
    for job in dispatch.jobs:
        actions = (step.child("uses") for step in job.body.child("steps").items)
        uses = next(
            (action for action in actions if (action.text or "").startswith("docker://")), None
        )
        if not uses:
            continue
        for placed in dispatch.runners_for(job):
            spec = placed.entry.runner
            if spec and spec.has_job_pod and gpu_ask(placed.main):
                yield Finding(
                    uses.position,
                    f"on {placed.entry} this step needs a second set of the job's GPUs, "
                    "and fails without them",
                    "run it as a `run` step in the job's container, or in a job on a CPU runner",
                    also_about=[spec],
                )


@check("unreadable-workflow", WARNING)
def unreadable_workflow(dispatch: Dispatch) -> Iterator[Finding]:
    """A workflow is missing, is not valid YAML, or has too many jobs, so some jobs were not checked."""
    for position in dispatch.survey.too_large:
        message = (
            f"matrices and calls expand to over {MAX_LEGS:,} jobs here; the rest were not checked"
        )
        yield Finding(position, message, "check the rest by hand, and ignore this")
    for position, message in dispatch.survey.unreadable:
        yield Finding(position, message, "correct the file, or workflows.paths")


def _texts(node: Node) -> Iterator[str]:
    """Yield every key and scalar under a YAML node."""
    yield node.text or ""
    yield from node.entries
    for child in (*node.entries.values(), *node.items):
        yield from _texts(child)
