"""Makes a runner's `job` keys of the hook template that it mounts from a ConfigMap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.unreadable import report_placeholders
from fleetgen.core.data import Json, dig, present
from fleetgen.core.source import Node
from fleetgen.integrations.arc.hooks import HOOKS, USE_SCHEDULER
from fleetgen.integrations.arc.importer.config_maps import ConfigMap
from fleetgen.integrations.arc.importer.job_mount import JobMount, job_mount, unwired, variable
from fleetgen.integrations.arc.importer.runner import Runner, carried, with_first
from fleetgen.integrations.arc.pods import JOB_CONTAINER, JOB_TEMPLATE_PATH, JOB_TEMPLATE_VARIABLE


class Job(NamedTuple):
    runner: Runner  # with `job` keys, and without the wiring that the render adds for those
    source: ConfigMap
    mounted: JobMount


def read_jobs(runners: Sequence[Runner], config_maps: Sequence[ConfigMap], log: Log) -> list[Job]:
    jobs, used = [], set()
    for runner in runners:
        if runner.is_legacy or not (mounted := job_mount(runner)):
            continue
        namespace = runner.arc.get("namespace")
        sources = [
            each
            for each in config_maps
            if each.name == mounted.config_map and namespace in (None, each.namespace or namespace)
        ]
        used.update(sources)
        if not sources:
            message = f'give ConfigMap "{mounted.config_map}" too, to import the job pod as `job`'
            log.note(runner.position, message)
            continue
        problems = Log()
        if len(sources) > 1:
            problems.loss(sources[0].position, f"{sources[1].position} has the same name")
        job = Job(runner, sources[0], mounted)
        pod = _job_pod(job, problems)
        if reason := problems.first_loss:
            _note_left(job, reason, log)
        else:
            jobs.append(job._replace(runner=_with_job(job, pod)))
    for each in config_maps:
        if each not in used:
            log.note(each.position, "this ConfigMap is not imported, and stays yours to apply")
    return jobs


def _rendered_name(runner: Runner) -> str:
    return f"{runner.name.replace('_', '-')}-job-template"


def _job_pod(job: Job, problems: Log) -> Json:
    """The template as the hooks read it: its labels, its annotations and its spec."""
    runner, source, mounted = job
    template = source.templates.get(mounted.key)
    if runner.settings.get("mode") not in HOOKS:
        problems.loss(source.position, "`job` needs one of the chart's kubernetes modes")
    if source.name == _rendered_name(runner) and source.keys != {mounted.key}:
        problems.loss(source.position, "the render would overwrite its other keys")
    if template is None:
        is_template = mounted.key in source.templates
        flaw = "seems to hold a credential" if is_template else "is missing, or is no pod template"
        problems.loss(source.position, f"{mounted.key} {flaw}")
        return {}
    metadata = {key: template.child("metadata", key) for key in ("labels", "annotations")}
    read = Node.of({"metadata": metadata, "spec": template.child("spec")}, template.position)
    report_placeholders(read, problems)
    pod = carried(read, "V1PodTemplateSpec", problems)
    return with_first(JOB_CONTAINER, present({key: present(part) for key, part in pod.items()}))


def _with_job(job: Job, pod: Json) -> Runner:
    runner, source, mounted = job
    # Hooks 0.7 leave the runner's node only if the template's affinity replaces theirs.
    is_unpinned = (
        runner.settings.get("mode") == "kubernetes"
        and variable(runner, USE_SCHEDULER) == "true"
        and bool(dig(pod, "spec", "affinity"))
    )
    variables = [JOB_TEMPLATE_VARIABLE, *([USE_SCHEDULER] if is_unpinned else [])]
    settings = {
        "arc": present({"namespace": source.namespace}) | runner.arc,  # a pod mounts no other's
        "job": present({"pinned": False if is_unpinned else None, "pod": pod}),
    }
    rest = unwired(runner, variables, None if mounted.other_files(source.keys) else mounted)
    return replace(runner, settings=runner.settings | settings, pod=rest)


def with_jobs(
    runners: Sequence[Runner],
    jobs: Sequence[Job],
    difference: Callable[[Sequence[Runner]], str | None],
    log: Log,
) -> list[Runner]:
    """The runners, each with its `job` keys if those render back without a `difference`."""

    def tried(some: Sequence[Job]) -> Iterator[Job]:
        if not some or not (reason := difference([job.runner for job in some])):
            yield from some
        elif len(some) == 1:
            _note_left(some[0], reason, log)
        else:
            yield from tried(some[: len(some) // 2])
            yield from tried(some[len(some) // 2 :])

    taken = {job.runner.name: job for job in tried(jobs)}
    for job in taken.values():
        _note_taken(job, log)
    return [taken[each.name].runner if each.name in taken else each for each in runners]


def _note_left(job: Job, reason: str, log: Log) -> None:
    log.note(
        job.source.position,
        f'runner "{job.runner.name}" goes on mounting this ConfigMap, which stays yours to apply, '
        f"and its job pod is not checked. It cannot become `job` keys: {reason}",
    )


def _note_taken(job: Job, log: Log) -> None:
    runner, source, mounted = job
    message = f'{mounted.key} becomes the `job` keys of runner "{runner.name}"'
    if (source.name, mounted.path) != (_rendered_name(runner), JOB_TEMPLATE_PATH):
        message += (
            f'. It moves to ConfigMap "{_rendered_name(runner)}", so idle runners are replaced once'
        )
    if others := sorted(source.keys - {mounted.key}):
        message += f". This ConfigMap stays yours to apply, for {', '.join(others)}"
    log.note(source.position, message)
