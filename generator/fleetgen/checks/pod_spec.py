"""Pods that pass Helm, ARC's CRD and the `kubernetes` models, and that the API server refuses."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fleetgen.checks.rule import ERROR, Problem, rule
from fleetgen.core import names
from fleetgen.core.data import Json, KeyPath, dig
from fleetgen.core.findings import suggest
from fleetgen.core.quantity import ONE, amount
from fleetgen.core.taint import EFFECTS
from fleetgen.fit.demand import is_sidecar
from fleetgen.fit.selectors import is_integer
from fleetgen.pods.pod import Pod, Role
from fleetgen.policy.document import Entry


class EntryPod(NamedTuple):
    entry: Entry
    pod: Pod


# By the key, or by its parent's and its own.
_CHOICES = {
    "dnsPolicy": "ClusterFirst ClusterFirstWithHostNet Default None",
    "imagePullPolicy": "Always IfNotPresent Never",
    "mountPropagation": "None HostToContainer Bidirectional",
    "preemptionPolicy": "PreemptLowerPriority Never",
    "terminationMessagePolicy": "File FallbackToLogsOnError",
    "whenUnsatisfiable": "DoNotSchedule ScheduleAnyway",
    "fsGroupChangePolicy": "Always OnRootMismatch",
    "restartPolicy": "Always OnFailure Never",
    "accessModes": "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod",
    "ports.protocol": "TCP UDP SCTP",
    "httpGet.scheme": "HTTP HTTPS",
    "seccompProfile.type": "Localhost RuntimeDefault Unconfined",
    "appArmorProfile.type": "Localhost RuntimeDefault Unconfined",
    "hostPath.type": "DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice",
    "tolerations.operator": "Equal Exists",
    "tolerations.effect": " ".join(EFFECTS),
    "matchExpressions.operator": "In NotIn Exists DoesNotExist Gt Lt",
}
_RANGES = {
    "weight": (1, 100),
    "containerPort": (1, 65535),
    "hostPort": (0, 65535),
    "maxSkew": (1, 2**31 - 1),
    "defaultMode": (0, 0o777),
    "runAsUser": (0, 2**31 - 1),
    "runAsGroup": (0, 2**31 - 1),
    "activeDeadlineSeconds": (1, 2**31 - 1),
}
_NAME_RULES: dict[str, Callable[[str], str | None]] = {
    "containers.name": names.dns_label,
    "initContainers.name": names.dns_label,
    "volumes.name": names.dns_label,
    "resourceClaims.name": names.dns_label,
    "spec.hostname": names.dns_label,
    "serviceAccountName": names.dns_subdomain,
    "priorityClassName": names.dns_subdomain,
    "runtimeClassName": names.dns_subdomain,
    "secretKeyRef.name": names.dns_subdomain,
    "configMapKeyRef.name": names.dns_subdomain,
    "tolerations.key": names.label_key,
    "tolerations.value": names.label_value,
    "matchExpressions.key": names.label_key,
    "matchExpressions.values": names.label_value,
    "env.name": lambda n: (
        None
        if n.isascii() and n.isprintable() and "=" not in n
        else "has printable ASCII characters other than `=`"
    ),
}
_STRING_MAPS = ("labels", "annotations", "nodeSelector", "matchLabels")
_OPAQUE = frozenset([*_STRING_MAPS, "volumeAttributes", "options", "requests", "limits"])
_REQUIRED_TEXT = ("containers.name", "initContainers.name", "volumes.name", "env.name")


def _fields(
    data: Json, path: KeyPath = (), parent: str = ""
) -> Iterator[tuple[KeyPath, str, str, Any]]:
    """Every field as (path, its parent's key, its key, value). Items of a list take its key."""
    for key, value in data.items():
        items = enumerate(value) if isinstance(value, list) else [(None, value)]
        for index, item in items:
            here = (*path, key) if index is None else (*path, key, index)
            yield here, parent, key, item
            if isinstance(item, dict) and key not in _OPAQUE:
                yield from _fields(item, here, key)


@rule("invalid-pod", ERROR)
def invalid_pod(subject: EntryPod) -> Iterator[Problem]:
    """The API server would refuse this pod. For a runner the sync succeeds, and every pod fails."""
    entry, pod = subject
    found = [*_restart_problems(entry, pod), *_repeats(pod), *_mount_problems(entry, pod)]
    for path, parent, key, value in _fields(pod.template):
        if isinstance(value, dict):
            if key in _OBJECT_CHECKS:
                found += _under(path, _OBJECT_CHECKS[key](value))
        elif defect := _scalar_defect(parent, key, value, pod):
            found.append((path, *defect))
    for path, container in pod.containers():
        found += _under(path, _container_defects(path, container, pod))
    for path, message, fix in found:
        yield Problem(pod.at(*path), message, fix)


Defect = tuple[KeyPath, str, str]  # where, what, and the fix


def _under(path: KeyPath, defects: Iterator[Defect]) -> list[Defect]:
    return [((*path, *below), message, fix) for below, message, fix in defects]


def _scalar_defect(parent: str, key: str, value: Any, pod: Pod) -> tuple[str, str] | None:
    field = f"{parent}.{key}"
    if value == "":
        return (f"`{key}` is empty", "give it a name") if field in _REQUIRED_TEXT else None
    if (choices := _CHOICES.get(field) or _CHOICES.get(key)) and value not in choices.split():
        return f'`{key}` cannot be "{value}"', suggest(value, choices.split())
    if key in _RANGES and not _RANGES[key][0] <= value <= _RANGES[key][1]:
        return f"`{key}` cannot be {value}", "use a number from {} to {}".format(*_RANGES[key])
    name_rule = _NAME_RULES.get(field) or _NAME_RULES.get(key)
    if name_rule and value != pod.main_name and (expected := name_rule(value)):
        return f'`{key}` cannot be "{value}"', f"write one that {expected}"
    return None


def _annotation_defects(annotations: Json) -> Iterator[Defect]:
    for key in annotations:
        if expected := names.label_key(key.lower()):
            yield (key,), f'"{key}" is not a valid key', f"a key {expected}"


def _label_defects(labels: Json) -> Iterator[Defect]:
    for key, value in labels.items():
        if expected := names.label_key(key):
            yield (key,), f'"{key}" is not a valid label key', f"a key {expected}"
        if expected := names.label_value(value):
            yield (key,), f'"{value}" is not a valid label value', f"a value {expected}"


def _toleration_defects(toleration: Json) -> Iterator[Defect]:
    exists = toleration.get("operator") == "Exists"
    if exists and toleration.get("value"):
        yield ("value",), "a toleration with `Exists` takes no value", "remove it, or use `Equal`"
    if not exists and not toleration.get("key"):
        yield (), "a toleration without a key needs `operator: Exists`", "add a key"
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        yield ("tolerationSeconds",), "`tolerationSeconds` needs `effect: NoExecute`", "remove it"


def _expression_defects(expression: Json) -> Iterator[Defect]:
    operator, values = expression["operator"], expression.get("values", [])
    if operator in ("In", "NotIn") and not values:
        yield (), f"`{operator}` needs values", "add `values`"
    if operator in ("Exists", "DoesNotExist") and values:
        yield ("values",), f"`{operator}` takes no values", "remove them, or use `In`"
    if operator in ("Gt", "Lt") and (len(values) != 1 or not is_integer(values[0])):
        yield (), f"`{operator}` needs exactly one whole number", "correct `values`"


def _volume_defects(volume: Json) -> Iterator[Defect]:
    if len(volume) > 2:
        sources = " and ".join(key for key in volume if key != "name")
        yield (), f"a volume has one source, not {sources}", "remove one"


def _variable_defects(variable: Json) -> Iterator[Defect]:
    if "valueFrom" in variable and (variable.get("value") or len(variable["valueFrom"]) != 1):
        yield (), f"{variable['name']} must have exactly one source", "keep one of them"


def _resource_defects(resources: Json) -> Iterator[Defect]:
    limits = resources.get("limits", {})
    for kind in ("requests", "limits"):
        for name, text in resources.get(kind, {}).items():
            is_extended = "/" in name
            if not is_extended and not name.startswith("hugepages-") and name not in _STANDARD:
                yield (kind, name), f'"{name}" is not a resource', suggest(name, _STANDARD)
            elif is_extended and amount(text) % ONE:
                fix = "for a part of a GPU use gpu.shared, gpu.mig or gpu.fraction"
                yield (kind, name), f"{name} comes in whole units only", fix
            elif kind == "requests" and name not in _STANDARD:
                if name not in limits or amount(limits[name]) != amount(text):
                    yield (kind, name), f"{name} needs an equal limit", f"set the limit to {text}"
            elif kind == "requests" and name in limits and amount(text) > amount(limits[name]):
                yield (kind, name), f"the {name} request is above its limit", "raise the limit"


_STANDARD = ("cpu", "memory", "ephemeral-storage", "storage")
_OBJECT_CHECKS: dict[str, Callable[[Json], Iterator[Defect]]] = {
    **dict.fromkeys(_STRING_MAPS, _label_defects),
    "annotations": _annotation_defects,
    "tolerations": _toleration_defects,
    "matchExpressions": _expression_defects,
    "volumes": _volume_defects,
    "env": _variable_defects,
    "resources": _resource_defects,
}


def _container_defects(path: KeyPath, container: Json, pod: Pod) -> Iterator[Defect]:
    name, image = container["name"], container.get("image", "")
    # The hooks and the controllers bring these containers' images.
    has_default = pod.role in (Role.JOB, Role.LISTENER) and name == pod.main_name
    has_default |= pod.role is Role.LEGACY and name in ("runner", "docker")
    if (not image and not has_default) or image != image.strip():
        fix = "add `image`" if name == pod.main_name else f"add `image`, or name it {pod.main_name}"
        yield ("image",), f'container "{name}" has no usable image', fix
    if "initContainers" in path and not is_sidecar(container):
        for key in ("startupProbe", "livenessProbe", "readinessProbe", "lifecycle"):
            if key in container:
                fix = "remove it, or add `restartPolicy: Always` to make it a sidecar"
                yield (key,), f"an init container cannot have `{key}`", fix
    security = container.get("securityContext", {})
    if security.get("privileged") and security.get("allowPrivilegeEscalation") is False:
        message = "a privileged container cannot forbid privilege escalation"
        yield ("securityContext",), message, "remove one of the two"


def _restart_problems(entry: Entry, pod: Pod) -> Iterator[Defect]:
    kind, policy = getattr(entry.spec, "kind", None), pod.spec.get("restartPolicy", "Always")
    if kind == "Job" and policy == "Always":
        yield (
            ("spec", "restartPolicy"),
            "a Job's pods cannot restart always",
            "use Never or OnFailure",
        )
    if kind == "Deployment" and policy != "Always":
        yield ("spec", "restartPolicy"), "a Deployment's pods restart always", "remove it"


def _repeats(pod: Pod) -> Iterator[Defect]:
    groups: list[tuple[str, list[tuple[KeyPath, str]]]] = [
        ("container", [(path, c["name"]) for path, c in pod.containers()]),
        (
            "volume",
            [
                (("spec", "volumes", i), v["name"])
                for i, v in enumerate(pod.spec.get("volumes", ()))
            ],
        ),
    ]
    for path, container in pod.containers():
        mounts = enumerate(container.get("volumeMounts", ()))
        groups.append(("mount", [((*path, "volumeMounts", i), m["mountPath"]) for i, m in mounts]))
    for what, members in groups:
        seen: Counter[str] = Counter()
        for path, name in members:
            seen[name] += 1
            if seen[name] > 1:
                yield path, f'{what} "{name}" appears twice', "remove or rename one"


def _mount_problems(entry: Entry, pod: Pod) -> Iterator[Defect]:
    volumes = [volume["name"] for volume in pod.spec.get("volumes", ())]
    if spec := entry.runner:  # the chart, the hooks or the legacy controller add these
        if spec.mode == "kubernetes" or pod.role in (Role.JOB, Role.LEGACY):
            volumes.append("work")
        if spec.values and dig(spec.values.plain(), "githubServerTLS", "runnerMountPath"):
            volumes.append("github-server-tls-cert")
    for path, container in pod.containers():
        for index, mount in enumerate(container.get("volumeMounts", ())):
            if mount["name"] not in volumes:
                fix = suggest(mount["name"], volumes, "add it to pod.spec.volumes")
                yield (*path, "volumeMounts", index), f'there is no volume "{mount["name"]}"', fix
