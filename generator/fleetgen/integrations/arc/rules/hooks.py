"""Rules for the kubernetes modes, in which ARC's container hooks run each job in a second pod."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fleetgen.core.checks import ERROR, WARNING, check
from fleetgen.core.data import Json, dig
from fleetgen.core.errors import CONFLICTING_KEYS, INVALID_POD, INVALID_VALUE, UNSUPPORTED_FIELD
from fleetgen.core.findings import Finding
from fleetgen.core.source import Node, Position
from fleetgen.integrations.arc import hooks
from fleetgen.integrations.arc.pods import (
    JOB,
    JOB_TEMPLATE_PATH,
    JOB_TEMPLATE_VARIABLE,
    RUNNER,
    RUNNER_IMAGE,
    work_volume_claim,
)
from fleetgen.placement.placed import PlacedWorkload
from fleetgen.placement.pod_set import PodSet, env_value
from fleetgen.policy.entries import RunnerSpec
from fleetgen.render.kind import Workload
from fleetgen.rules.pod_validation import invalid_fields

# A runner pod is named SET-xxxxx-runner-xxxxx, and the hooks keep 54 characters of that.
_LONGEST_NAME = 35


def _at_variable(runner: PodSet, name: str) -> Position:
    """Return the position in the policy of one of the runner container's environment variables."""
    found = env_value(runner.main, name)
    return runner.at_main("env", found[0]) if found else runner.owner.at("env")


def _own_work_volume(runner: PodSet) -> tuple[int, Json] | None:
    """Return the index and definition of the `work` volume that the pod declares, or None."""
    volumes = enumerate(runner.spec.get("volumes", ()))
    return next(((index, volume) for index, volume in volumes if volume["name"] == "work"), None)


@check(CONFLICTING_KEYS)
def generated_variables(workload: Workload) -> Iterator[Finding]:
    """Reject overrides of the hook variables that fleetgen sets for the job pod."""
    if not (spec := workload.entry.runner) or JOB not in workload.pod_sets:
        return
    runner = workload.pod_sets[RUNNER]
    if hooks.setting(runner, JOB_TEMPLATE_VARIABLE) != JOB_TEMPLATE_PATH:
        yield Finding(
            _at_variable(runner, JOB_TEMPLATE_VARIABLE),
            f"with {JOB_TEMPLATE_VARIABLE} changed, the job pod would not get its settings",
            "remove your setting of the variable, and move your template under `job.pod`",
        )
    is_unpinned = spec.mode == "kubernetes" and not spec.pinned and hooks.stock_hooks(spec, runner)
    if is_unpinned and hooks.setting(runner, hooks.USE_SCHEDULER) not in ("true", ""):
        yield Finding(
            _at_variable(runner, hooks.USE_SCHEDULER),
            f"without {hooks.USE_SCHEDULER}=true the hooks pin the job pod to the runner's node, "
            "despite `pinned: false`",
            "remove your setting of the variable, or remove `job.pinned`",
        )


@check()
def hooks_keep_their_parts(workload: Workload) -> Iterator[Finding]:
    """Reject a job pod template that duplicates or replaces something that the hooks add.

    The hooks append the template's volumes, mounts and containers to their own. Every other field
    of the template replaces the hooks' value.
    """
    spec, job = workload.entry.runner, workload.pod_sets.get(JOB)
    if not spec or not job or not (stock := hooks.stock_hooks(spec, workload.pod_sets[RUNNER])):
        return
    own = [container["name"] for container in job.spec.get("initContainers", ())]
    replaces = "initContainers" in job.spec and hooks.FS_INIT not in own
    if replaces and spec.mode == "kubernetes-novolume":
        yield UNSUPPORTED_FIELD.at(
            job.at("spec", "initContainers"),
            f"these init containers would replace the hooks' `{hooks.FS_INIT}`, which every step needs",
            f"do their work in a step, or add the full `{hooks.FS_INIT}` container to this list",
        )
    for owner, key, identity, taken in (
        (job.spec, "volumes", "name", stock.volumes),
        (job.spec, "containers", "name", ["job"]),
        (job.main, "volumeMounts", "mountPath", stock.mounts),
    ):
        for index, item in enumerate(owner.get(key, ())):
            if item[identity] in taken:
                yield INVALID_POD.at(
                    job.at_main(key, index) if owner is job.main else job.at("spec", key, index),
                    f'the hooks already put "{item[identity]}" in the job pod\'s `{key}`',
                    "name it `$job`" if key == "containers" else "rename or remove yours",
                )


@check(INVALID_VALUE)
def work_volume(workload: Workload) -> Iterator[Finding]:
    """Reject a work volume that is invalid, is declared twice, or cannot be mounted by the job pod."""
    runner, spec = workload.pod_sets.get(RUNNER), workload.entry.runner
    if not runner or not spec or spec.mode != "kubernetes":
        return
    own = _own_work_volume(runner)
    if spec.work_volume:
        source = Node.of({"volumeClaimTemplate": {"spec": spec.work_volume}}, spec.at("workVolume"))
        yield from invalid_fields(
            {"volumeClaimTemplate": {"spec": work_volume_claim(spec)}}, source.at
        )
    if spec.work_volume and own:
        message = "`workVolume` has no effect, because the pod declares its own `work` volume"
        yield CONFLICTING_KEYS.at(spec.at("workVolume"), message, "remove one of them")
    elif own and hooks.stock_hooks(spec, runner) and not _is_the_jobs_claim(own[1], runner):
        yield CONFLICTING_KEYS.at(
            runner.at("spec", "volumes", own[0]),
            "the job pod mounts the claim POD-work, which only an `ephemeral` volume creates",
            "remove this volume and set `workVolume`, or use `mode: kubernetes-novolume`",
        )


def _is_the_jobs_claim(volume: Json, runner: PodSet) -> bool:
    """Return whether the volume is backed by the PersistentVolumeClaim that the job pod mounts."""
    is_named = hooks.setting(runner, hooks.CLAIM_NAME) is not None
    return "ephemeral" in volume or (is_named and "persistentVolumeClaim" in volume)


@check("failing-hooks", WARNING)
def failing_hooks(workload: Workload) -> Iterator[Finding]:
    """A hand-written setting stops ARC's container hooks from starting job pods. This is a warning
    because the runner's image may compensate, or the jobs may need no container. When neither is
    possible, fleetgen reports the error `conflicting-keys` instead.
    """
    spec, runner = workload.entry.runner, workload.pod_sets.get(RUNNER)
    if not spec or not runner or not spec.has_job_pod:
        return
    if hooks.stock_hooks(spec, runner):
        yield from _missing_token(runner)
        yield from _fixed_pod_name(spec, runner)
        yield from _single_pod_volume(spec, runner)
    else:
        yield from _volume_hooks_without_a_volume(spec, runner)


def _error_if_hooks_required(finding: Finding, spec: RunnerSpec, runner: PodSet) -> Finding:
    """Turn the finding into a `conflicting-keys` error if every job needs the hooks."""
    is_needed = hooks.requires_job_container(spec, runner)
    return replace(finding, rule=CONFLICTING_KEYS) if is_needed else finding


def _missing_token(runner: PodSet) -> Iterator[Finding]:
    """Report a runner pod that has no credentials with which the hooks could create the job pod."""
    paths = (mount["mountPath"] for mount in runner.main.get("volumeMounts", ()))
    is_mounted = any("/secrets/kubernetes.io" in path or "/.kube" in path for path in paths)
    has_own = is_mounted or hooks.setting(runner, "KUBECONFIG") is not None
    if runner.spec.get("automountServiceAccountToken") is False and not has_own:
        yield Finding(
            runner.at("spec", "automountServiceAccountToken"),
            "the hooks need the ServiceAccount token to create the job pod",
            "move this under `job.pod`, or ignore it if the image has a kubeconfig",
        )


def _fixed_pod_name(spec: RunnerSpec, runner: PodSet) -> Iterator[Finding]:
    """Report a constant ACTIONS_RUNNER_POD_NAME, which the hooks take for the runner pod's name."""
    name = hooks.setting(runner, hooks.POD_NAME)
    if not name or "$(" in name:
        return
    position, fix = _at_variable(runner, hooks.POD_NAME), "remove it: the chart sets it"
    if spec.mode == "kubernetes":
        message = f'the hooks would look for a runner pod named "{name}", and find none'
        yield _error_if_hooks_required(Finding(position, message, fix), spec, runner)
    elif spec.max not in (0, 1):
        yield Finding(
            position, "all job pods would get the same name, so only one could exist at a time", fix
        )


def _single_pod_volume(spec: RunnerSpec, runner: PodSet) -> Iterator[Finding]:
    """Report a ReadWriteOncePod work volume, which the runner pod and job pod cannot share."""
    if spec.mode != "kubernetes" or hooks.setting(runner, hooks.CLAIM_NAME) is not None:
        return
    if own := _own_work_volume(runner):
        claim = dig(own[1], "ephemeral", "volumeClaimTemplate", "spec", default={})
        position = runner.at("spec", "volumes", own[0])
    else:
        claim, position = work_volume_claim(spec), spec.at("workVolume", "accessModes")
    if "ReadWriteOncePod" in claim.get("accessModes", ()):
        message = "the runner holds a ReadWriteOncePod volume, so the job pod cannot mount it"
        yield _error_if_hooks_required(
            Finding(position, message, "use ReadWriteOnce"), spec, runner
        )


def _volume_hooks_without_a_volume(spec: RunnerSpec, runner: PodSet) -> Iterator[Finding]:
    """Report a runner that uses the hooks of `kubernetes` mode without the work volume that they
    need.
    """
    own = _own_work_volume(runner)
    if hooks.setting(runner, hooks.HOOKS_PATH) != hooks.HOOKS["kubernetes"].path:
        return
    if own and _is_the_jobs_claim(own[1], runner):
        return
    finding = Finding(
        _at_variable(runner, hooks.HOOKS_PATH),
        f"the stock hooks at this path mount a work volume, which `mode: {spec.mode}` lacks",
        "remove the variable, or use `mode: kubernetes`",
    )
    # A custom image may have different hooks at the same path.
    is_official = re.split("[:@]", runner.main.get("image", ""))[0] == RUNNER_IMAGE.split(":")[0]
    yield _error_if_hooks_required(finding, spec, runner) if is_official else finding


@check("work-volume-owner", WARNING)
def work_volume_owner(workload: Workload) -> Iterator[Finding]:
    """The runner does not run as root, so without an `fsGroup` it usually cannot write to a new
    work volume.
    """
    runner, spec = workload.pod_sets.get(RUNNER), workload.entry.runner
    if runner and spec and spec.mode == "kubernetes" and not _can_write_work(runner):
        yield Finding(
            spec.at("mode"),
            "the runner is user 1001, and a new work volume usually belongs to root",
            "add `pod: {spec: {securityContext: {fsGroup: 123}}}`, "
            "or ignore this if your storage class lets anyone write",
        )


def _can_write_work(runner: PodSet) -> bool:
    security = runner.spec.get("securityContext", {}) | runner.main.get("securityContext", {})
    mounts = (m for c in runner.spec.get("initContainers", ()) for m in c.get("volumeMounts", ()))
    may_be_chowned = any(mount["name"] == "work" for mount in mounts)
    return "fsGroup" in security or security.get("runAsUser") == 0 or may_be_chowned


@check("job-pod-name-clash", WARNING)
def job_pod_name_clash(workload: Workload) -> Iterator[Finding]:
    """In the kubernetes modes, a runner name longer than 35 characters truncates the random suffix
    of its job pods' names. A job then fails if another job pod has the same name.
    """
    entry, runner = workload.entry, workload.pod_sets.get(RUNNER)
    if not (spec := entry.runner) or not runner or not hooks.stock_hooks(spec, runner):
        return
    if (excess := len(entry.label) - _LONGEST_NAME) > 0 and spec.max not in (0, 1):
        max_length = max(_LONGEST_NAME - len(spec.arc.prefix), 1)
        yield Finding(
            entry.position,
            f"the job pods of {entry} {'all' if excess >= 5 else 'may'} get the same name, "
            "because the hooks truncate its random suffix",
            f"shorten the name to {max_length} characters, and keep the long name as a label in `runsOn`",
        )


@check("gpu-on-runner", ERROR)
def gpu_on_runner(workload: Workload) -> Iterator[Finding]:
    """In the kubernetes modes the steps run in the job pod, so a GPU on the runner is never used."""
    entry, pod_sets, cluster = workload
    spec, runner = entry.runner, pod_sets.get(RUNNER)
    if not cluster or not spec or not runner or not hooks.requires_job_container(spec, runner):
        return
    message = f"the jobs of {entry} run in another pod, which would get no GPU"
    fix = "request the GPU with the `gpu` key instead"
    if not spec.has_job_pod:
        fix = f"replace {hooks.HOOKS_PATH} with `mode: kubernetes`, and use the `gpu` key"
    if runner.intent.gpu:
        yield Finding(spec.at("gpu"), message, fix)
    for path, container in runner.containers:
        if cluster.holds_gpu(container):
            yield Finding(runner.at(*path, "resources"), message, fix)


@check("unshareable-work-volume", ERROR)
def unshareable_work_volume(placed: PlacedWorkload) -> Iterator[Finding]:
    """The job pod may be scheduled on another node than its runner, where it cannot mount the
    runner's work volume and so never starts.
    """
    spec, job = placed.entry.runner, placed.pod_sets.get(JOB)
    if not spec or not job or spec.mode != "kubernetes":
        return
    runner = placed.pod_sets[RUNNER].pods
    if _work_volume_may_span_nodes(spec, runner):
        return
    fix = "set workVolume.accessModes to [ReadWriteMany], or use `mode: kubernetes-novolume`"
    problem = "the job pod may run on another node, where it cannot mount the runner's work volume"
    if not spec.pinned:
        position = spec.at("workVolume") if spec.work_volume else spec.at("job", "pinned")
        yield Finding(position, problem, fix)
    elif hooks.setting(runner, hooks.USE_SCHEDULER) == "true" and "affinity" in job.pods.spec:
        yield Finding(
            _at_variable(runner, hooks.USE_SCHEDULER),
            f"with this variable and an affinity in `job.pod`, {problem}",
            f"remove the variable, or {fix}",
        )


def _work_volume_may_span_nodes(spec: RunnerSpec, runner: PodSet) -> bool:
    """Return whether a job pod on another node might be able to mount the work volume."""
    if not (own := _own_work_volume(runner)):
        return "ReadWriteMany" in work_volume_claim(spec).get("accessModes", ())
    modes = dig(own[1], "ephemeral", "volumeClaimTemplate", "spec", "accessModes", default=())
    return "ReadWriteMany" in modes or "ephemeral" not in own[1]  # other volumes' modes are unknown


@check(CONFLICTING_KEYS)
def pinned_job_needs_no_scheduler(placed: PlacedWorkload) -> Iterator[Finding]:
    """Reject hand-written claims or resources that need a scheduler, which a pinned job pod skips.

    `allocator_conflicts` makes the same check for GPUs that are requested with `gpu`.
    """
    job = placed.pod_sets.get(JOB) if placed.entry.runner else None
    if not job or not job.pods.same_node_as or job.request:
        return
    if hooks.setting(placed.pod_sets[RUNNER].pods, hooks.USE_SCHEDULER) is not None:
        return
    prefixes = placed.cluster.resource_prefixes
    claims = job.pods.spec.get("resourceClaims", ())
    fix = "use `mode: kubernetes-novolume`, or set `job.pinned: false`"
    if any("resourceClaimTemplateName" in claim for claim in claims):
        message = "a pinned job pod skips the scheduler, so nothing would allocate its claims"
        yield Finding(job.pods.at("spec", "resourceClaims"), message, fix)
    elif name := next((key for key in job.needs.requests if key.startswith(prefixes)), None):
        message = f"a pinned job pod skips the scheduler, which {name} needs"
        yield Finding(job.pods.at_main("resources"), message, fix)
