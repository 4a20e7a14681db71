"""Layouts and rules for KubeRay's RayCluster, RayJob and RayService, as of v1.7."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fleetgen.core.checks import WARNING, check
from fleetgen.core.data import Json, KeyPath, dig, follow
from fleetgen.core.errors import CONFLICTING_KEYS, INVALID_VALUE
from fleetgen.core.findings import Finding
from fleetgen.core.source import Node
from fleetgen.kube.quantity import ONE, amount
from fleetgen.kube.schema import coerce_to_model
from fleetgen.placement.budget import gpu_ask
from fleetgen.placement.layout import (
    Edit,
    Fate,
    Layout,
    Outcome,
    Role,
    Scale,
    always,
    count,
    items_at,
    name_of,
    once,
    template_at,
)
from fleetgen.placement.placed import PlacedPodSet
from fleetgen.placement.pod_set import PodSet, Surge
from fleetgen.policy.merge import settle

_NUM_GPUS = "num-gpus"
_UNLIMITED = 2**31 - 1  # the default of `maxReplicas`
_COUNTED = re.compile(r".*gpu|.*nvidia\.com/mig-[0-9]+g\.[0-9]+gb")
_AUTOSCALER_SIZE = {"limits": {"cpu": "500m", "memory": "512Mi"}}
_WAITER_SIZE = {"limits": {"cpu": "200m", "memory": "256Mi"}}
_SUBMITTER_SIZE = {
    "requests": {"cpu": "500m", "memory": "200Mi"},
    "limits": {"cpu": "1", "memory": "1Gi"},
}


def _ray_container(template: Node) -> Node:
    """Return the template's first container, which runs Ray regardless of its name."""
    return template.child("spec", "containers", 0)


def _added_container(name: str, template: Node, resources: Json) -> Json:
    """Return a container that KubeRay adds to the pod, with the image of the Ray container."""
    return {
        "name": name,
        "image": _ray_container(template).child("image").text,
        "resources": resources,
    }


def _cluster(owner: Node, *path: str) -> Iterator[Role]:
    """Yield the head and worker group roles of the Ray cluster spec at `path`."""
    spec = owner.child(*path)
    autoscales = spec.child("enableInTreeAutoscaling").plain() is True
    where, template = template_at(owner, *path, "headGroupSpec", "template")
    supplied: Json = {"containers": []}
    if autoscales:
        own = spec.child("autoscalerOptions", "resources")
        size = (
            coerce_to_model(settle(own), "V1ResourceRequirements")
            if own.entries
            else _AUTOSCALER_SIZE
        )
        supplied["containers"] = [_added_container("autoscaler", template, size)]
        supplied["volumes"] = [{"name": "ray-logs", "emptyDir": {}}]
    scale = always(1, spec.child("headGroupSpec"))
    yield Role("head", where, template, scale, name_of(_ray_container(template)), supplied)
    for index, group in enumerate(items_at(owner, *path, "workerGroupSpecs")):
        at: KeyPath = (*path, "workerGroupSpecs", index)
        where, template = template_at(owner, *at, "template")
        yield Role(
            name_of(group, "groupName"),
            where,
            template,
            _worker_scale(group, autoscales),
            name_of(_ray_container(template)),
            {"initContainers": [_added_container("wait-gcs-ready", template, _WAITER_SIZE)]},
            autoscaled=(*at, "replicas") if autoscales else (),
        )


def _worker_scale(group: Node, autoscales: bool) -> Scale:
    """Return the minimum and maximum number of pods in a worker group."""
    least, most = count(group, "minReplicas", 0), count(group, "maxReplicas", _UNLIMITED)
    hosts = count(group, "numOfHosts", 1)
    if least > most:
        message = "`minReplicas` is more than `maxReplicas`"
        raise INVALID_VALUE.refuse(group.at("minReplicas"), message, "correct one of them")
    if group.child("suspend").plain() is True:
        return always(0, group)
    if autoscales:
        peak = None if most == _UNLIMITED else most * hosts
        return Scale(least * hosts, peak, group, ("minReplicas", "maxReplicas"))
    return always(min(max(count(group, "replicas", 0), least), most) * hosts, group)


def _job(job: Node) -> Iterator[Role]:
    """Yield a Role for a RayJob's head, each of its worker groups, and any submitter pod."""
    spec, roles = job.child("spec"), []
    mode = spec.child("submissionMode").text or "K8sJobMode"
    if not spec.child("clusterSelector").entries:
        roles = list(_cluster(job, "spec", "rayClusterSpec"))
    submitter = (
        _added_container("ray-job-submitter", roles[0].template, _SUBMITTER_SIZE) if roles else None
    )
    if submitter and mode == "SidecarMode":
        sidecars = [*roles[0].supplied_spec["containers"], submitter]
        roles[0] = replace(
            roles[0], supplied_spec=roles[0].supplied_spec | {"containers": sidecars}
        )
    yield from (replace(role, scale=role.scale._replace(min=0)) for role in roles)
    path, template = ("spec", "submitterPodTemplate"), spec.child("submitterPodTemplate")
    if mode == "K8sJobMode" and template.value is not None:
        template_at(job, *path)
    elif mode == "K8sJobMode" and submitter:
        default = {"spec": {"restartPolicy": "Never", "containers": [submitter]}}
        template = Node.of(default, spec.position)
    else:
        return
    yield Role("submitter", path, template, once(1, spec), name_of(_ray_container(template)))


def _strategy(owner: Node) -> str | None:
    return owner.child("spec", "upgradeStrategy", "type").text


def _service(service: Node) -> Iterator[Role]:
    for role in _cluster(service, "spec", "rayClusterConfig"):
        if _strategy(service) in (None, "NewCluster"):  # an upgrade starts a second cluster
            fix = "{spec: {upgradeStrategy: {type: None}}}"
            role = replace(role, surge=Surge(role.scale.min, role.template.position, fix))
        yield role


def _cluster_edit(edit: Edit) -> Outcome:
    if _strategy(edit.after) == "Recreate" and not edit.is_within("tolerations"):
        return Fate.ROLLS_OUT, "recreates all its pods"
    return Fate.IGNORED, "keeps its pods as they are; delete them to get new ones"


def _service_edit(edit: Edit) -> Outcome:
    if edit.is_within("tolerations") or _strategy(edit.after) == "None":
        return Fate.IGNORED, "starts no new cluster for this, and keeps its pods as they are"
    return Fate.ROLLS_OUT, "starts a second cluster, and then stops the first"


def _gpus_as_counted(container: Json) -> int:
    """Return the number of GPUs that KubeRay derives from the container's limits."""
    limits = sorted(dig(container, "resources", "limits", default={}).items())
    counted = (amount(text) for name, text in limits if _COUNTED.fullmatch(name))
    return -(-next(filter(None, counted), 0) // ONE)


def _group_of(pods: PodSet) -> Node | None:
    """Return the spec of the Ray head or worker group that the pods belong to, or None."""
    is_ray = pods.parent and any(pods.parent.kind == layout.kind for layout in LAYOUTS)
    return (
        pods.counted_in
        if is_ray and pods.counted_in and "template" in pods.counted_in.entries
        else None
    )


def _stated_gpus(group: Node) -> Node | None:
    """Return the GPU count that the group sets in `rayStartParams` or `resources`, if any."""
    named = (
        n for key, n in group.child("resources").entries.items() if _COUNTED.fullmatch(key.lower())
    )
    return group.child("rayStartParams").entries.get(_NUM_GPUS) or next(named, None)


def _runs_ray(pods: PodSet) -> bool:
    return pods.main is pods.spec["containers"][0]


def _write_gpu_count(written: Json, role: Role, placed: PlacedPodSet) -> None:
    """Write the pod's GPU count into its Ray group, if KubeRay would derive a different count."""
    group, pods = _group_of(placed.pods), placed.pods
    if not (group and placed.request and _runs_ray(pods)) or _stated_gpus(group):
        return
    if (physical_gpus := placed.request.physical_gpus) != _gpus_as_counted(pods.main):
        fields = follow(written, role.path[:-1])
        # KubeRay refuses a group that has amounts in both places.
        key, name = (
            ("resources", "GPU") if fields.get("resources") else ("rayStartParams", _NUM_GPUS)
        )
        fields[key] = (fields.get(key) or {}) | {name: str(physical_gpus)}


@check()
def ray_start_params(pods: PodSet) -> Iterator[Finding]:
    if not (group := _group_of(pods)):
        return
    params, resources = group.child("rayStartParams"), group.child("resources")
    for node in (field for field in (params, resources) if isinstance(field.value, str | list)):
        yield INVALID_VALUE.at(node.position, f"this cannot be {node.shape}", "make it a map")
    for name, node in (*params.entries.items(), *resources.entries.items()):
        if not isinstance(node.plain(), str | None):
            yield INVALID_VALUE.at(node.position, f"`{name}` must be a string", "put it in quotes")
    amounts = params.entries.keys() & {_NUM_GPUS, "num-cpus", "memory", "resources"}
    if amounts and resources.entries:
        message = f"KubeRay refuses `resources` together with rayStartParams.{min(amounts)}"
        yield CONFLICTING_KEYS.at(
            resources.position, message, "state all amounts in one of the two"
        )


@check("uncounted-ray-gpus", WARNING)
def uncounted_ray_gpus(placed: PlacedPodSet) -> Iterator[Finding]:
    """A Ray pod has a GPU under a resource name that Ray does not count, so no task can use the GPU."""
    pods, request = placed.pods, placed.request
    if not (group := _group_of(pods)):
        return
    if not _runs_ray(pods):
        message = (
            f"the GPU of {pods.subject} goes to a sidecar, but Ray runs in the first container"
        )
        yield from (
            [Finding(pods.owner.at("container"), message, "remove `container`")] if request else []
        )
        return
    stated = _stated_gpus(group)
    if request and stated and stated.text != str(request.physical_gpus):
        yield CONFLICTING_KEYS.at(
            stated.position,
            f"Ray is configured with {stated.text} GPUs, but {pods.subject} gets {request.physical_gpus}",
            "remove it, and fleetgen sets the GPU count for Ray",
            [f"`gpu` is set at {request.spec.at()}"],
        )
    holds_gpu = placed.cluster.holds_gpu(pods.main)
    if holds_gpu and not (request or stated or _gpus_as_counted(pods.main)):
        ask = gpu_ask(placed)
        yield Finding(
            pods.at_main("resources"),
            f"Ray does not count the {ask.resource if ask else 'claim'} of {pods.subject} as a GPU",
            f'add `{_NUM_GPUS}: "1"`, or the actual GPU count, to its rayStartParams',
        )


_CLUSTER = Layout(
    "ray.io",
    "RayCluster",
    lambda cluster: _cluster(cluster, "spec"),
    _cluster_edit,
    operator="KubeRay",
    role_fields=("rayStartParams", "resources"),
    mounts_shm=True,
    other_names={"head": "headgroup"},
    finish=_write_gpu_count,
)
LAYOUTS = (
    _CLUSTER,
    replace(_CLUSTER, kind="RayService", roles=_service, on_edit=_service_edit),
    replace(
        _CLUSTER,
        kind="RayJob",
        roles=_job,
        on_edit=lambda _: (
            Fate.IGNORED,
            "keeps its existing Ray cluster; recreate it to get a new one",
        ),
        runs_once=True,
    ),
)
