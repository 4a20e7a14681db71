"""Predicts the pods that ARC's controllers and hooks create, in the fields that the API server
checks.
"""

from collections.abc import Iterator
from dataclasses import replace

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.integrations.arc import hooks
from fleetgen.integrations.arc.chart import (
    CONTROLLER_IMAGE,
    SCALE_SET,
    runner_account,
    scale_set_name,
    scale_set_spec,
)
from fleetgen.integrations.arc.pods import (
    JOB,
    JOB_CONTAINER,
    JOB_TEMPLATE_VARIABLE,
    LEGACY_RUNNER,
    LISTENER,
    LISTENER_VOLUME,
    RUNNER,
)
from fleetgen.integrations.arc.scale_sets import is_scale_set
from fleetgen.kube.owners import owned_by
from fleetgen.placement.placed import PlacedWorkload
from fleetgen.placement.pod_set import PodSet
from fleetgen.policy.entries import RunnerSpec
from fleetgen.render.kind import Created, created_pod
from fleetgen.render.parts import Release
from fleetgen.render.tree import Tree

_LEGACY_CONTAINERS: dict[str, Json] = {
    "runner": {"image": "summerwind/actions-runner:latest"},
    "docker": {"image": "docker:dind", "securityContext": {"privileged": True}},
}


def created(tree: Tree) -> Iterator[Created]:
    """Yield the pods and AutoscalingRunnerSets that ARC will create from a cluster's rendered files."""
    releases = {(r.namespace, r.name): r for r in tree.releases if is_scale_set(r)}
    for placed in tree.cluster.workloads:
        entry, spec = placed.entry, placed.entry.runner
        if spec and (release := releases.get((entry.namespace, entry.release_name))):
            yield from _created_for_scale_set(placed, spec, release)
        if spec and (legacy := placed.pod_sets.get(LEGACY_RUNNER)):
            template = _with_arc_defaults(legacy.pods, legacy.pods.template, _LEGACY_CONTAINERS)
            template["metadata"] |= owned_by("Runner", entry.object_name)
            yield created_pod(entry, legacy.pods, template, "the RunnerDeployment's pod")


def _created_for_scale_set(
    placed: PlacedWorkload, spec: RunnerSpec, release: Release
) -> Iterator[Created]:
    """Yield the runner pod, listener pod, job pod and AutoscalingRunnerSet of one scale set."""
    entry, runner, set_spec = (
        placed.entry,
        placed.pod_sets[RUNNER].pods,
        scale_set_spec(release.values),
    )
    labels = {
        **release.values.get("labels", {}),
        "app.kubernetes.io/part-of": "gha-runner-scale-set",
        "app.kubernetes.io/version": release.chart.version,
        "actions.github.com/scale-set-name": scale_set_name(release),
        "actions.github.com/scale-set-namespace": entry.namespace,
    }
    labels = {key: str(value) for key, value in labels.items()}

    template = _with_arc_defaults(runner, set_spec["template"], {}, labels | _component("runner"))
    template["metadata"] |= owned_by("EphemeralRunner", entry.object_name)
    template["spec"].setdefault("serviceAccountName", runner_account(release))
    yield created_pod(entry, runner, template, "the runner pod")

    listener = _pod_set_or_default(placed, LISTENER, "listener", spec.arc.controller.namespace)
    supplied = {"listener": {"image": _controller_image(placed)}}
    template = _with_arc_defaults(
        listener, listener.template, supplied, labels | _component("runner-scale-set-listener")
    )
    name = f"{scale_set_name(release)}-00000000-listener"  # the digits stand for a hash
    template["metadata"] |= owned_by("AutoscalingListener", name)
    template["spec"]["serviceAccountName"] = name
    yield created_pod(entry, listener, template, "the listener")

    has_unknown_template = JOB not in placed.pod_sets and hooks.setting(
        runner, JOB_TEMPLATE_VARIABLE
    )
    if spec.has_job_pod and not has_unknown_template:
        job = _pod_set_or_default(placed, JOB, JOB_CONTAINER, entry.namespace)
        yield created_pod(entry, job, _job_pod(spec, job, runner), "the job pod")

    body = {
        "apiVersion": "actions.github.com/v1alpha1",
        "kind": SCALE_SET,
        "metadata": {
            "name": scale_set_name(release),
            "namespace": entry.namespace,
            "labels": labels,
        },
        "spec": set_spec,
    }
    source = Node.of({"spec": {"template": runner.source}}, entry.position)
    yield Created(f"the {SCALE_SET} of {entry}", body, source, entry.position)


def _component(name: str) -> dict[str, str]:
    return {"app.kubernetes.io/component": name}


def _controller_image(placed: PlacedWorkload) -> str:
    arc = placed.cluster.spec.arc
    image = arc.controller.source.child("values", "image")
    return f"{image.child('repository').text or CONTROLLER_IMAGE}:{image.child('tag').text or arc.version}"


def _pod_set_or_default(
    placed: PlacedWorkload, name: str, container: str, namespace: str
) -> PodSet:
    """Return the policy's pod set of this name, or else the default pod that ARC creates without a
    template.
    """
    if name in placed.pod_sets:
        return placed.pod_sets[name].pods
    return replace(
        placed.pod_sets[RUNNER].pods,
        namespace=namespace,
        template={"spec": {"containers": [{"name": container}]}},
        source=Node({}, placed.entry.position),
        main_container=container,
        supplied_volumes=(LISTENER_VOLUME,) if name == LISTENER else (),
    )


def _with_arc_defaults(
    pods: PodSet, template: Json, supplied: dict[str, Json], labels: Json | None = None
) -> Json:
    """Return `template` with the container fields, volumes and labels that ARC supplies.

    The template's own values win. Its lists keep their order, so field paths into the template stay
    valid.
    """
    spec, metadata = template["spec"], template.get("metadata", {})
    volumes = list(spec.get("volumes", ()))
    missing = [name for name in pods.supplied_volumes if all(v["name"] != name for v in volumes)]
    completed = {
        "containers": [
            supplied.get(container["name"], {}) | container for container in spec["containers"]
        ],
        "volumes": volumes + [{"name": name, "emptyDir": {}} for name in missing],
    }
    return {
        "metadata": metadata | {"labels": (labels or {}) | metadata.get("labels", {})},
        "spec": {"restartPolicy": "Never"} | spec | completed,
    }


def _job_pod(spec: RunnerSpec, job: PodSet, runner: PodSet) -> Json:
    """Build the job pod that the container hooks create.

    The real image comes from the workflow, so the runner's image is used as a placeholder.
    """
    image, labels = runner.main["image"], {"runner-pod": runner.intent.name}
    template = _with_arc_defaults(
        job, hooks.job_template(spec, job, runner), {JOB_CONTAINER: {"image": image}}, labels
    )
    pod = template["spec"]
    pod["containers"] = [c | {"name": c["name"].removeprefix("$")} for c in pod["containers"]]
    if spec.mode == "kubernetes-novolume" and hooks.stock_hooks(spec, runner):
        user = dict.fromkeys(("runAsUser", "runAsGroup"), hooks.FS_GROUP)
        pod.setdefault("securityContext", {"fsGroup": hooks.FS_GROUP})
        pod.setdefault(
            "initContainers", [{"name": hooks.FS_INIT, "image": image, "securityContext": user}]
        )
    return template
