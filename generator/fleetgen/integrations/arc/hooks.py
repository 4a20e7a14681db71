"""Models ARC's container hooks: 0.7 in `kubernetes` mode, and 0.8 in `kubernetes-novolume` mode."""

from collections.abc import Mapping
from typing import NamedTuple

from fleetgen.core.data import Json
from fleetgen.inventory.vocabulary import OS
from fleetgen.placement.pod_set import PodSet, env_value
from fleetgen.policy.entries import RunnerSpec
from fleetgen.scheduling.requirements import requiring
from fleetgen.scheduling.selectors import Requirement

# Environment variables of the runner container.
HOOKS_PATH = "ACTIONS_RUNNER_CONTAINER_HOOKS"
USE_SCHEDULER = "ACTIONS_RUNNER_USE_KUBE_SCHEDULER"
REQUIRE_CONTAINER = "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER"
CLAIM_NAME = "ACTIONS_RUNNER_CLAIM_NAME"
POD_NAME = "ACTIONS_RUNNER_POD_NAME"

FS_INIT, FS_GROUP = (
    "fs-init",
    1001,
)  # the init container and fsGroup with which hooks 0.8 prepare volumes


class Hooks(NamedTuple):
    """One version of the container hooks: the script's path, and the job container's mounts."""

    path: str  # in the runner's image
    mounts: Mapping[str, str]  # the volume at each path of the job container

    @property
    def volumes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.mounts.values()))


HOOKS = {
    "kubernetes": Hooks(
        "/home/runner/k8s/index.js",
        dict.fromkeys(("/__w", "/__e", "/github/home", "/github/workflow"), "work"),
    ),
    "kubernetes-novolume": Hooks(
        "/home/runner/k8s-novolume/index.js",
        {"/__w": "work", "/__e": "externals", "/github": "github"},
    ),
}


def setting(runner: PodSet, variable: str) -> str | None:
    """Return the value of an environment variable of the runner container.

    Return None if the variable is not set, and an empty string if it has no literal `value`.
    """
    found = env_value(runner.main, variable)
    return str(found[1].get("value", "")) if found else None


def stock_hooks(spec: RunnerSpec, runner: PodSet) -> Hooks | None:
    """Return the standard hooks of the runner's mode.

    Return None if the mode has no hooks, or if the pod points to custom hooks, whose behaviour is
    unknown.
    """
    hooks = HOOKS.get(spec.mode)
    return hooks if hooks and setting(runner, HOOKS_PATH) in (None, hooks.path) else None


def requires_job_container(spec: RunnerSpec, runner: PodSet) -> bool:
    """Return whether every job must run in a job pod.

    The runner's mode decides this, unless the runner container's environment variables override it.
    """
    required = setting(runner, REQUIRE_CONTAINER)
    has_hooks = spec.has_job_pod or bool(setting(runner, HOOKS_PATH))
    return has_hooks and (spec.has_job_pod if required is None else required.lower() == "true")


def job_template(spec: RunnerSpec, job: PodSet, runner: PodSet) -> Json:
    """Return the job pod template to put in the container hooks' ConfigMap.

    In `kubernetes` mode, the standard hooks keep a job pod without an affinity on the runner's
    node. Unless the job pod is meant to stay there, add an affinity that allows any Linux node.
    """
    is_unpinned = spec.mode == "kubernetes" and not spec.pinned
    if not is_unpinned or "affinity" in job.spec or not stock_hooks(spec, runner):
        return job.template
    # Hooks 0.7 require the runner's node, unless the template has an affinity of its own.
    affinity = requiring([Requirement(OS, "In", ("linux",))])
    return job.template | {"spec": job.spec | {"affinity": affinity}}
