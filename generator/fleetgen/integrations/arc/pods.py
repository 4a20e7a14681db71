"""The pods of a runner set: the runner, its Docker sidecar, the job pod and the listener."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from fleetgen.core.data import Json
from fleetgen.core.frozen import FrozenDict, FrozenList
from fleetgen.core.source import SHARED_NODES, Node, Position
from fleetgen.integrations.arc.hooks import FS_GROUP, HOOKS, USE_SCHEDULER, stock_hooks
from fleetgen.kube.schema import coerce_to_model
from fleetgen.placement.per_gpu import sized_by_gpus
from fleetgen.placement.pod_set import PlacementIntent, PodSet
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import NodeChoice, RunnerSpec
from fleetgen.policy.merge import merge, over_defaults, settle
from fleetgen.render.kind import intent_of, pod_source, template_of

# The names of a runner's pod sets.
RUNNER, JOB, LISTENER, LEGACY_RUNNER = "runner", "job", "listener", "runner-deployment"

JOB_CONTAINER = "$job"
LISTENER_VOLUME = "listener-config"
# GitHub stops serving runners that are a few releases old, so the default tag is not pinned.
RUNNER_IMAGE = "ghcr.io/actions/actions-runner:latest"
RUNNER_COMMAND = FrozenList(["/home/runner/run.sh"])
JOB_TEMPLATE_VARIABLE = "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE"
JOB_TEMPLATE_KEY = "job-pod.yaml"
_JOB_TEMPLATE_FOLDER = "/home/runner/job-template"
JOB_TEMPLATE_PATH = f"{_JOB_TEMPLATE_FOLDER}/{JOB_TEMPLATE_KEY}"
_DOCKER_SOCKET = "unix:///var/run/docker.sock"
WORK_MOUNT = FrozenDict(name="work", mountPath="/home/runner/_work")
_SOCKET_MOUNT = FrozenDict(name="dind-sock", mountPath="/var/run")


def job_template_name(entry: Entry) -> str:
    """Return the name of the ConfigMap that holds a runner's job pod template."""
    return f"{entry.object_name}-job-template"


def pod_sets(entry: Entry) -> Iterator[PodSet]:
    """Yield a runner's pod sets: its runner pods, and its job pod and listener if the policy
    configures them.
    """
    spec = entry.runner
    assert spec
    if "scale-set" in spec.formats:
        runner = _runner(entry, spec)
        if not spec.has_job_pod:
            runner = sized_by_gpus(runner, spec.resources_per_gpu)
        yield from _job_and_runner(entry, spec, runner) if spec.customizes_job_pod else [runner]
    if "runner-deployment" in spec.formats:
        yield sized_by_gpus(_legacy_runner(entry, spec), spec.resources_per_gpu)
    if "scale-set" in spec.formats and (spec.listener or _listener_template(spec)):
        yield _listener(entry, spec)


def _scaled_runner(entry: Entry, spec: RunnerSpec, name: str, source: Node) -> PodSet:
    """Build the runner pod set of a scale set or RunnerDeployment, scaling from `min` to `max`."""
    return PodSet(
        name=name,
        subject=str(entry),
        owner=spec,
        namespace=entry.namespace,
        template=template_of(source),
        source=source,
        main_container="runner",
        intent=intent_of(entry),
        min=spec.min or 0,
        max=spec.max,
        count_keys=("min", "max"),
        must_fit=spec.max != 0,
        supplied_volumes=_chart_volumes(spec),
    )


def _runner(entry: Entry, spec: RunnerSpec) -> PodSet:
    """Build a scale set's runner pods, from the defaults of its mode and the policy's `pod`."""
    dind = spec.dind if spec.mode == "dind" else None
    source = pod_source(
        _defaults(spec.mode, _runner_image(spec), dind, spec.at("mode")),
        Node.of(_job_template_mount(entry, spec), spec.at("mode"))
        if spec.customizes_job_pod
        else None,
        spec.pod,
    )
    labels = _arc_labels(entry, spec, "runner")
    labels["actions.github.com/scale-set-namespace"] = entry.namespace
    return replace(_scaled_runner(entry, spec, RUNNER, source), supplied_labels=labels)


def _job_and_runner(entry: Entry, spec: RunnerSpec, runner: PodSet) -> Iterator[PodSet]:
    """Yield the job pod set and then the runner pod set, with the GPU request moved to the job pod.

    In the kubernetes modes the steps run in a second pod, which an idle runner does not have.
    """
    source = pod_source(
        _pod_with_container(JOB_CONTAINER, spec.job.source),
        spec.job.pod,
        _hooks_fs_group(spec) if stock_hooks(spec, runner) else None,
    )
    job = PodSet(
        name=JOB,
        subject=f"the job pod of {entry}",
        owner=spec,
        namespace=entry.namespace,
        template=template_of(source),
        source=source,
        main_container=JOB_CONTAINER,
        intent=_job_intent(entry, spec, runner.intent),
        min=0,
        max=runner.max,
        count_keys=runner.count_keys,
        must_fit=runner.must_fit,
        same_node_as=RUNNER if spec.pinned else None,
        supplied_images=(JOB_CONTAINER,),
        supplied_volumes=HOOKS[spec.mode].volumes,
    )
    yield sized_by_gpus(job, spec.resources_per_gpu)
    intent = replace(runner.intent, gpu=None)
    if spec.pinned:
        yield replace(runner, intent=intent)
    else:
        if spec.gpu:  # the runner's pools then apply to the job pod, unless `job` sets its own
            pools = intent.pools if spec.job.states("pools") else ()
            order = intent.prefer_pools if spec.job.states("preferPools") else ()
            intent = replace(intent, pools=pools, prefer_pools=order, waits_for=JOB)
        yield replace(runner, intent=intent, subject=f"the runner pod of {entry}")


def _job_intent(entry: Entry, spec: RunnerSpec, of_runner: PlacementIntent) -> PlacementIntent:
    """Return the job pod's PlacementIntent. Keys under `job` override the runner's keys."""
    own = {
        key: spec.job.source.child(key) for key in NodeChoice.known_keys() if spec.job.states(key)
    }
    if not own:
        return of_runner
    keys = RunnerSpec.parse(spec.source.with_entries(own))
    subject = f"the job pod of {entry}"
    intent = PlacementIntent.of(subject, entry.object_name, keys, spec.gpu, spec.borrow_gpu_nodes)
    return replace(intent, section="job")


def _hooks_fs_group(spec: RunnerSpec) -> Node | None:
    """Return a pod layer that restores the hooks' `fsGroup`, or None if the job pod needs no such
    layer.

    In `kubernetes-novolume` mode, a template's `securityContext` replaces the one that hooks 0.8
    set.
    """
    own = spec.job.source.child("pod", "spec", "securityContext")
    if spec.mode != "kubernetes-novolume" or own.value is None or "fsGroup" in own.entries:
        return None
    return Node.of({"spec": {"securityContext": {"fsGroup": FS_GROUP}}}, own.position)


def _legacy_runner(entry: Entry, spec: RunnerSpec) -> PodSet:
    """Build a RunnerDeployment's pods. The legacy controller supplies the image, command and Docker
    sidecar.
    """
    containers = [Node.of({"name": "runner"}, spec.at())]
    if spec.mode == "dind":
        containers.append(_named("docker", spec.source.child("dind")))
    source = pod_source(Node.of({"spec": {"containers": containers}}, spec.at()), spec.pod)
    return replace(
        _scaled_runner(entry, spec, LEGACY_RUNNER, source),
        keeps_its_scheduler=True,
        supplied_images=("runner", "docker"),
        has_privileged_helper=spec.mode == "dind",
        supplied_volumes=("work", *_chart_volumes(spec)),
    )


def _listener(entry: Entry, spec: RunnerSpec) -> PodSet:
    """Build the listener pod, from the runner's `listener` key and `values.listenerTemplate`."""
    subject, own = f"the listener of {entry}", spec.listener
    choice = own or NodeChoice.parse(Node({}, spec.at("listener")))
    source = pod_source(
        _pod_with_container("listener", spec.source),  # the CRD demands a container
        _listener_template(spec),
        own.pod if own else None,
    )
    return PodSet(
        name=LISTENER,
        owner=spec,
        template=template_of(source),
        source=source,
        supplied_labels=_arc_labels(entry, spec, "runner-scale-set-listener"),
        keeps_its_scheduler=not choice.prefer_pools,
        subject=subject,
        namespace=spec.arc.controller.namespace,
        main_container="listener",
        intent=replace(PlacementIntent.of(subject, entry.object_name, choice), section="listener"),
        min=1,
        max=1,
        must_fit=own is not None,
        supplied_images=("listener",),
        supplied_volumes=(LISTENER_VOLUME,),
    )


def _arc_labels(entry: Entry, spec: RunnerSpec, component: str) -> Json:
    """Return the labels that ARC adds to a runner pod or a listener pod."""
    return {
        "app.kubernetes.io/part-of": "gha-runner-scale-set",
        "app.kubernetes.io/component": component,
        "actions.github.com/scale-set-name": spec.arc.prefix.replace("_", "-") + entry.object_name,
    }


def _listener_template(spec: RunnerSpec) -> Node | None:
    template = spec.source.child("values", "listenerTemplate")
    return template if template.entries else None


def _chart_volumes(spec: RunnerSpec) -> tuple[str, ...]:
    """Return the names of the volumes that the chart adds to the runner pod."""
    has_certificate = spec.source.child("values", "githubServerTLS", "runnerMountPath").text
    added = {"work": spec.mode == "kubernetes", "github-server-tls-cert": has_certificate}
    return tuple(name for name, is_added in added.items() if is_added)


def work_volume_claim(spec: RunnerSpec) -> Json:
    """Build the work volume's PersistentVolumeClaim spec, from `workVolume` and the defaults."""
    given = spec.work_volume or Node({}, spec.at())
    size = given.entries.get("size", "10Gi")
    defaults = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    claim = merge(Node.of(defaults, given.position), given.without("size"))
    return coerce_to_model(settle(claim), "V1PersistentVolumeClaimSpec")


def _pod_with_container(container: str, owner: Node) -> Node:
    """Build a pod template that holds only a container of this name."""
    return Node.of({"spec": {"containers": [{"name": container}]}}, owner.position)


def _named(name: str, container: Node) -> Node:
    return container.with_entries({"name": Node(name, container.position)})


@lru_cache(maxsize=SHARED_NODES)
def _defaults(mode: str, image: str, dind: Node | None, position: Position) -> Node:
    defaults = Node.of(default_pod(mode, image), position)
    if dind is None:
        return defaults
    return over_defaults(
        defaults, Node.of({"spec": {"initContainers": [_named("dind", dind)]}}, position)
    )


def default_pod(mode: str, image: str) -> Json:
    """Build the default runner pod of a mode, on top of which the policy's settings are merged.

    `image` is the runner image that the policy sets. The dind init container runs the same image.
    """
    runner: Json = {"name": "runner", "image": RUNNER_IMAGE, "command": RUNNER_COMMAND}
    pod: Json = {"containers": [runner]}
    if mode == "dind":
        _add_dind(pod, runner, image)
    return {"spec": pod}


def _add_dind(pod: Json, runner: Json, image: str) -> None:
    """Add the Docker sidecar, and its init container, volumes and variables, to `pod`.

    The chart's own dind mode is not used, because it discards every setting of the sidecar.
    """
    runner["env"] = [
        {"name": "DOCKER_HOST", "value": _DOCKER_SOCKET},
        {"name": "RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", "value": "120"},
    ]
    runner["volumeMounts"] = [WORK_MOUNT, _SOCKET_MOUNT]
    copy_externals = {
        "name": "init-dind-externals",
        "image": image,
        "command": ["cp"],
        "args": ["-r", "/home/runner/externals/.", "/home/runner/tmpDir/"],
        "volumeMounts": [{"name": "dind-externals", "mountPath": "/home/runner/tmpDir"}],
    }
    dind = {
        "name": "dind",
        "image": "docker:dind",
        "args": ["dockerd", f"--host={_DOCKER_SOCKET}", "--group=$(DOCKER_GROUP_GID)"],
        "env": [{"name": "DOCKER_GROUP_GID", "value": "123"}],
        "restartPolicy": "Always",
        "securityContext": {"privileged": True},
        "startupProbe": {
            "exec": {"command": ["docker", "info"]},
            "initialDelaySeconds": 0,
            "periodSeconds": 5,
            "failureThreshold": 24,
        },
        "volumeMounts": [
            WORK_MOUNT,
            _SOCKET_MOUNT,
            {"name": "dind-externals", "mountPath": "/home/runner/externals"},
        ],
    }
    pod["initContainers"] = [copy_externals, dind]
    pod["volumes"] = [{"name": n, "emptyDir": {}} for n in ("work", "dind-sock", "dind-externals")]


def _runner_image(spec: RunnerSpec) -> str:
    containers = spec.source.child("pod", "spec", "containers").items
    images = (c.child("image").text for c in containers if c.child("name").text == "runner")
    return next(filter(None, images), RUNNER_IMAGE)


def _job_template_mount(entry: Entry, spec: RunnerSpec) -> Json:
    """Build the pod layer that mounts the job pod's template in the runner container.

    The job pod inherits nothing from the runner pod: the hooks read its settings from that file.
    """
    env = [{"name": JOB_TEMPLATE_VARIABLE, "value": JOB_TEMPLATE_PATH}]
    if spec.mode == "kubernetes" and not spec.pinned:
        env.append({"name": USE_SCHEDULER, "value": "true"})
    mount = {"name": "job-template", "mountPath": _JOB_TEMPLATE_FOLDER, "readOnly": True}
    volume = {"name": "job-template", "configMap": {"name": job_template_name(entry)}}
    runner = {"name": "runner", "env": env, "volumeMounts": [mount]}
    return {"spec": {"containers": [runner], "volumes": [volume]}}
