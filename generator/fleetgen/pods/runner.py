"""The pods of a runner set: the runner, its Docker sidecar, the job pod and the listener."""

from collections.abc import Iterator
from functools import lru_cache

from fleetgen.core.data import Json
from fleetgen.core.source import SHARED_NODES, Node, Position
from fleetgen.pods.pod import JOB_CONTAINER, Pod, Role
from fleetgen.pods.shape import shaped
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import RunnerSpec
from fleetgen.policy.merge import merge, over_defaults, settle

# GitHub stops serving runners that are a few releases old, so this tag cannot be pinned for good.
RUNNER_IMAGE = "ghcr.io/actions/actions-runner:latest"
RUNNER_COMMAND = ["/home/runner/run.sh"]
JOB_TEMPLATE_VARIABLE = "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE"
JOB_TEMPLATE_KEY = "job-pod.yaml"
_JOB_TEMPLATE_FOLDER = "/home/runner/job-template"
JOB_TEMPLATE_PATH = f"{_JOB_TEMPLATE_FOLDER}/{JOB_TEMPLATE_KEY}"
_DOCKER_SOCKET = "unix:///var/run/docker.sock"
WORK_MOUNT = {"name": "work", "mountPath": "/home/runner/_work"}
_SOCKET_MOUNT = {"name": "dind-sock", "mountPath": "/var/run"}


def job_template_name(entry: Entry) -> str:
    return f"{entry.object_name}-job-template"


def runner_pods(entry: Entry, spec: RunnerSpec) -> Iterator[Pod]:
    if "scale-set" in spec.formats:
        yield _scale_set_pod(entry, spec)
        if spec.shapes_job_pod:
            yield Pod.build(Role.JOB, _lone(JOB_CONTAINER, spec.job.source), spec.job.pod)
        chart_listener = spec.source.child("values", "listenerTemplate")
        if spec.listener or chart_listener.entries:
            # The CRD wants a container even if the template only places the pod.
            stub = _lone("listener", spec.source)
            own = spec.listener.pod if spec.listener else None
            yield Pod.build(
                Role.LISTENER, stub, chart_listener if chart_listener.entries else None, own
            )
    if "runner-deployment" in spec.formats:
        # The legacy controller brings its own image, command and Docker sidecar.
        containers = [Node.of({"name": "runner"}, spec.at())]
        if spec.mode == "dind":
            containers.append(_named("docker", spec.source.child("dind")))
        defaults = Node.of({"spec": {"containers": containers}}, spec.at())
        yield Pod.build(Role.LEGACY, defaults, spec.pod)


def work_volume_claim(spec: RunnerSpec) -> Json:
    given = spec.work_volume or Node({}, spec.at())
    size = given.entries.get("size", "10Gi")
    defaults = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    claim = merge(Node.of(defaults, given.position), given.without("size"))
    return shaped(settle(claim), "V1PersistentVolumeClaimSpec")


def _lone(container: str, owner: Node) -> Node:
    return Node.of({"spec": {"containers": [{"name": container}]}}, owner.position)


def _named(name: str, container: Node) -> Node:
    return container.with_entries({"name": Node(name, container.position)})


def _scale_set_pod(entry: Entry, spec: RunnerSpec) -> Pod:
    dind = spec.dind if spec.mode == "dind" else None
    defaults = _defaults(spec.mode, _runner_image(spec), dind, spec.at("mode"))
    job_template = (
        Node.of(_job_template(entry, spec), spec.at("mode")) if spec.shapes_job_pod else None
    )
    return Pod.build(Role.RUNNER, defaults, job_template, spec.pod)


@lru_cache(maxsize=SHARED_NODES)
def _defaults(mode: str, image: str, dind: Node | None, position: Position) -> Node:
    defaults = Node.of(default_pod(mode, image), position)
    if dind is None:
        return defaults
    return over_defaults(
        defaults, Node.of({"spec": {"initContainers": [_named("dind", dind)]}}, position)
    )


def default_pod(mode: str, image: str) -> Json:
    """What lies beneath a runner's own layers. `image` is the one that those give the runner."""
    runner: Json = {"name": "runner", "image": RUNNER_IMAGE, "command": RUNNER_COMMAND}
    pod: Json = {"containers": [runner]}
    if mode == "dind":
        _add_dind(pod, runner, image)
    return {"spec": pod}


def _add_dind(pod: Json, runner: Json, image: str) -> None:
    """Written out, because the chart's own dind mode discards every setting of its sidecar."""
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


def _job_template(entry: Entry, spec: RunnerSpec) -> Json:
    """The job pod takes nothing from the runner: the hooks read its settings from this file."""
    env = [{"name": JOB_TEMPLATE_VARIABLE, "value": JOB_TEMPLATE_PATH}]
    if spec.mode == "kubernetes" and not spec.pinned:
        env.append({"name": "ACTIONS_RUNNER_USE_KUBE_SCHEDULER", "value": "true"})
    mount = {"name": "job-template", "mountPath": _JOB_TEMPLATE_FOLDER, "readOnly": True}
    volume = {"name": "job-template", "configMap": {"name": job_template_name(entry)}}
    runner = {"name": "runner", "env": env, "volumeMounts": [mount]}
    return {"spec": {"containers": [runner], "volumes": [volume]}}
