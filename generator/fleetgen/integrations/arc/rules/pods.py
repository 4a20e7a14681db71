"""Rules on fields of a runner's pod templates that ARC ignores, rejects or needs."""

from collections.abc import Iterator

from fleetgen.core.checks import WARNING, check
from fleetgen.core.errors import (
    RUNNER_CONTAINER,
    UNSUPPORTED_FIELD,
)
from fleetgen.core.findings import Finding
from fleetgen.integrations.arc.pods import (
    JOB,
    LEGACY_RUNNER,
    LISTENER,
    RUNNER,
    RUNNER_COMMAND,
    RUNNER_IMAGE,
)
from fleetgen.integrations.arc.runner_deployments import POD_FIELDS
from fleetgen.render.kind import Workload


@check()
def dropped_fields(workload: Workload) -> Iterator[Finding]:
    """Reject pod fields that a RunnerDeployment lacks, and an image on the job container."""
    if workload.entry.runner and (legacy := workload.pod_sets.get(LEGACY_RUNNER)):
        for key in legacy.spec.keys() - POD_FIELDS:
            message, fix = (
                f"a RunnerDeployment has no `{key}`",
                "remove it, or use `formats: [scale-set]`",
            )
            yield UNSUPPORTED_FIELD.at(legacy.at("spec", key), message, fix)
    if workload.entry.runner and (job := workload.pod_sets.get(JOB)) and "image" in job.main:
        message = "the hooks take the job's image from the workflow"
        yield UNSUPPORTED_FIELD.at(job.at_main("image"), message, "remove it")


@check()
def runner_container(workload: Workload) -> Iterator[Finding]:
    """Reject the official runner image without a command, and a runner in a container not named
    `runner`.
    """
    runner = workload.pod_sets.get(RUNNER)
    if not workload.entry.runner or not runner or not runner.main:
        return
    is_official = runner.main.get("image", "").startswith(RUNNER_IMAGE.partition(":")[0])
    if is_official and not runner.main.get("command") and not runner.main.get("args"):
        message = "the official runner image needs a command"
        yield RUNNER_CONTAINER.at(runner.at_main(), message, "do not remove `command`")
    for path, container in runner.containers:
        if container is not runner.main and container.get("command") == RUNNER_COMMAND:
            message = (
                f'container "{container["name"]}" starts a runner, but would not be registered'
            )
            yield RUNNER_CONTAINER.at(runner.at(*path, "name"), message, "name it `runner`")


@check("ignored-listener-field", WARNING)
def ignored_listener_field(workload: Workload) -> Iterator[Finding]:
    """ARC copies only certain fields of a listener's template to the listener pod, and ignores this
    field.
    """
    if workload.entry.runner and (listener := workload.pod_sets.get(LISTENER)):
        ignored = ("automountServiceAccountToken", "resources", "serviceAccountName")
        for key in filter(listener.spec.__contains__, ignored):
            yield Finding(
                listener.at("spec", key), f"ARC ignores a listener's `spec.{key}`", "remove it"
            )
