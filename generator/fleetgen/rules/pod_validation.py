"""Finds pods that Helm, ARC's CRD and the `kubernetes` models accept, but the API server refuses."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from fleetgen.core.checks import check
from fleetgen.core.data import Json, KeyPath, dig
from fleetgen.core.errors import INVALID_POD
from fleetgen.core.findings import Finding, suggest
from fleetgen.placement.pod_set import PodSet
from fleetgen.rules.valid_parts import PART_CHECKS, STRING_MAPS, At
from fleetgen.rules.valid_values import value_problem
from fleetgen.scheduling.requirements import is_sidecar

_OPAQUE = frozenset([*STRING_MAPS, "volumeAttributes", "options", "requests", "limits"])


@check(INVALID_POD)
def valid_pod(pod: PodSet) -> Iterator[Finding]:
    # The kind names the main container, perhaps with a placeholder that its controller replaces.
    main_name = [(*path, "name") for path, container in pod.containers if container is pod.main]
    yield from invalid_fields(pod.template, pod.at, unchecked=main_name)
    for path, container in pod.containers:
        yield from _container(path, container, pod, partial(pod.at, *path))


def invalid_fields(
    data: Json, at: At, path: KeyPath = (), parent: str = "", unchecked: Collection[KeyPath] = ()
) -> list[Finding]:
    """Validate each field of a pod, or of a part of a pod, without regard to the rest of the pod."""
    found: list[Finding] = []

    def check_fields(owner: Json, path: KeyPath, parent: str) -> None:
        for key, value in owner.items():
            if isinstance(value, list):
                for index, item in enumerate(value):
                    check_value(item, (*path, key, index), parent, key)
            elif isinstance(value, dict) or value_problem(parent, key, value):
                check_value(value, (*path, key), parent, key)

    def check_value(value: Any, path: KeyPath, parent: str, key: str) -> None:
        if isinstance(value, dict):
            if part_check := PART_CHECKS.get(f"{parent}.{key}") or PART_CHECKS.get(key):
                found.extend(part_check(value, partial(at, *path)))
            if key not in _OPAQUE:
                check_fields(value, path, key)
        elif (problem := value_problem(parent, key, value)) and path not in unchecked:
            found.append(Finding(at(*path), *problem))

    check_fields(data, path, parent)
    return found


def _container(path: KeyPath, container: Json, pod: PodSet, at: At) -> Iterator[Finding]:
    name, image = container["name"], container.get("image", "")
    if not image and name not in pod.supplied_images:
        fix = "add `image`" + (
            "" if container is pod.main else f", or name it {pod.main_container}"
        )
        yield Finding(at("image"), f'container "{name}" has no image', fix)
    if "initContainers" in path and not is_sidecar(container):
        for key in ("startupProbe", "livenessProbe", "readinessProbe", "lifecycle"):
            if key in container:
                fix = "remove it, or add `restartPolicy: Always` to make it a sidecar"
                yield Finding(at(key), f"an init container cannot have `{key}`", fix)
    security = container.get("securityContext", {})
    for index, mount in enumerate(container.get("volumeMounts", ())):
        if mount.get("mountPropagation") == "Bidirectional" and not security.get("privileged"):
            message = "only a privileged container may use Bidirectional mount propagation"
            yield Finding(at("volumeMounts", index), message, "use HostToContainer")
    for index, port in enumerate(container.get("ports", ())):
        host_port = port.get("hostPort") or port["containerPort"]
        if pod.spec.get("hostNetwork") and host_port != port["containerPort"]:
            message = "with `hostNetwork`, `hostPort` must equal `containerPort`"
            yield Finding(at("ports", index), message, "remove `hostPort`")
    if security.get("privileged") and security.get("allowPrivilegeEscalation") is False:
        message = "a privileged container cannot forbid privilege escalation"
        yield Finding(at("securityContext"), message, "remove one of the two")


@check(INVALID_POD)
def valid_spec(pod: PodSet) -> Iterator[Finding]:
    """Refuse pod-level fields that conflict, or that a new pod cannot have."""
    spec = pod.spec
    if "ephemeralContainers" in spec:
        yield Finding(
            pod.at("spec", "ephemeralContainers"),
            "a new pod cannot have ephemeral containers",
            "remove them",
        )
    if spec.get("hostPID") and spec.get("shareProcessNamespace"):
        message = "a pod cannot have both `hostPID` and `shareProcessNamespace`"
        yield Finding(pod.at("spec", "shareProcessNamespace"), message, "remove one of the two")
    if spec.get("dnsPolicy") == "None" and not dig(spec, "dnsConfig", "nameservers"):
        yield Finding(
            pod.at("spec", "dnsPolicy"),
            "`dnsPolicy: None` needs name servers",
            "add dnsConfig.nameservers",
        )


@check(INVALID_POD)
def no_repeats(pod: PodSet) -> Iterator[Finding]:
    """Refuse duplicate containers, volumes, scheduling gates, sysctls, mounts, devices and ports."""

    def repeated(what: str, name: str, path: KeyPath, owner: Json, key: str) -> Iterable[Finding]:
        if len(items := owner.get(key, ())) < 2:
            return ()
        return _repeated(pod, what, name, (((*path, key, i), item) for i, item in enumerate(items)))

    yield from _repeated(pod, "container", "name", pod.containers)
    yield from repeated("volume", "name", ("spec",), pod.spec, "volumes")
    yield from repeated("gate", "name", ("spec",), pod.spec, "schedulingGates")
    security = ("spec", "securityContext"), pod.spec.get("securityContext", {})
    yield from repeated("sysctl", "name", *security, "sysctls")
    for path, container in pod.containers:
        yield from repeated("mount", "mountPath", path, container, "volumeMounts")
        yield from repeated("device", "name", path, container, "volumeDevices")
        yield from repeated("port", "name", path, container, "ports")


def _repeated(
    pod: PodSet, what: str, key: str, items: Iterable[tuple[KeyPath, Json]]
) -> Iterator[Finding]:
    seen = set()
    for path, item in items:
        if key in item and item[key] in seen:
            yield Finding(
                pod.at(*path), f'{what} "{item[key]}" appears twice', "remove or rename one"
            )
        seen.add(item.get(key))


@check(INVALID_POD)
def mounts_have_volumes(pod: PodSet) -> Iterator[Finding]:
    volumes = [*(volume["name"] for volume in pod.spec.get("volumes", ())), *pod.supplied_volumes]
    for path, container in pod.containers:
        for key in ("volumeMounts", "volumeDevices"):
            for index, mount in enumerate(container.get(key, ())):
                if mount["name"] not in volumes:
                    fix = suggest(mount["name"], volumes, "add it to pod.spec.volumes")
                    message = f'there is no volume "{mount["name"]}"'
                    yield Finding(pod.at(*path, key, index), message, fix)
