"""What the API server demands of a single value in a pod, beyond its type.

Each table names a field by its key, or as `parent.key`.
"""

import ipaddress
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from fleetgen.core.findings import suggest
from fleetgen.kube import names
from fleetgen.kube.taint import EFFECTS

T = TypeVar("T")
NameRule = Callable[[str], str | None]  # describes a valid name, if the given name is invalid
_MAX_INT32 = 2**31 - 1


def _for_fields(fields: str, value: T) -> dict[str, T]:
    return dict.fromkeys(fields.split(), value)


def _matching(pattern: str, expected: str) -> NameRule:
    return lambda text: None if re.fullmatch(pattern, text) else expected


def _address(text: str) -> str | None:
    try:
        ipaddress.ip_address(re.sub(r"\b0+(?=[0-9])", "", text))  # old objects have leading zeros
    except ValueError:
        return "is an IP address"
    return None


def _port_name(text: str) -> str | None:
    if names.dns_label(text, limit=15) or "--" in text or not re.search("[a-z]", text):
        return (
            "has up to 15 lower-case letters, digits and single inner `-`, with at least one letter"
        )
    return None


def _search_domain(text: str) -> str | None:
    return None if text == "." else names.dns_subdomain(text.removesuffix(".").replace("_", "a"))


_WITHOUT_STEPS_UP = r"(?s:(?!(.*/)?\.\.(/|$)).*)"
_SYSCTL_PART = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_INNER_PATH = _matching(rf"(?!/){_WITHOUT_STEPS_UP}", "is relative, and has no `..`")
_FILE_PATH = _matching(rf"(?!/|\.\.){_WITHOUT_STEPS_UP}", "is relative, and has no `..`")

_CHOICES = {
    "dnsPolicy": "ClusterFirst ClusterFirstWithHostNet Default None",
    "mountPropagation": "None HostToContainer Bidirectional",
    "recursiveReadOnly": "Disabled IfPossible Enabled",
    "preemptionPolicy": "PreemptLowerPriority Never",
    "terminationMessagePolicy": "File FallbackToLogsOnError",
    "whenUnsatisfiable": "DoNotSchedule ScheduleAnyway",
    "fsGroupChangePolicy": "Always OnRootMismatch",
    "supplementalGroupsPolicy": "Merge Strict",
    "procMount": "Default Unmasked",
    "restartPolicy": "Always OnFailure Never",
    "accessModes": "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod",
    "volumeMode": "Filesystem Block",
    "os.name": "linux windows",
    "resizePolicy.resourceName": "cpu memory",
    "resizePolicy.restartPolicy": "NotRequired RestartContainer",
    "ports.protocol": "TCP UDP SCTP",
    "httpGet.scheme": "HTTP HTTPS",
    "fieldRef.apiVersion": "v1",
    "hostPath.type": "DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice",
    "tolerations.operator": "Equal Exists",
    "tolerations.effect": " ".join(EFFECTS),
    "matchExpressions.operator": "In NotIn Exists DoesNotExist Gt Lt",
    "matchFields.key": "metadata.name",
    "matchFields.operator": "In NotIn",
    **_for_fields(
        "seccompProfile.type appArmorProfile.type", "Localhost RuntimeDefault Unconfined"
    ),
    **_for_fields("imagePullPolicy image.pullPolicy", "Always IfNotPresent Never"),
    **_for_fields("nodeAffinityPolicy nodeTaintsPolicy", "Honor Ignore"),
}
_RANGES = {
    "weight": (1, 100),
    "hostPort": (0, 65535),
    "expirationSeconds": (600, 2**32),
    **_for_fields("containerPort httpGet.port tcpSocket.port grpc.port", (1, 65535)),
    **_for_fields("defaultMode items.mode", (0, 0o777)),
    **_for_fields("runAsUser runAsGroup fsGroup supplementalGroups sleep.seconds", (0, _MAX_INT32)),
    **_for_fields(
        "initialDelaySeconds periodSeconds timeoutSeconds failureThreshold successThreshold",
        (0, _MAX_INT32),
    ),
    **_for_fields("maxSkew minDomains activeDeadlineSeconds", (1, _MAX_INT32)),
    **_for_fields(
        "livenessProbe.terminationGracePeriodSeconds startupProbe.terminationGracePeriodSeconds",
        (1, _MAX_INT32),
    ),
}
_NAME_RULES: dict[str, NameRule] = {
    **_for_fields(
        """containers.name initContainers.name volumes.name resourceClaims.name claims.request
        spec.hostname spec.subdomain namespaces""",
        names.dns_label,
    ),
    **_for_fields(
        """serviceAccountName priorityClassName runtimeClassName storageClassName nodeName
        secretKeyRef.name configMapKeyRef.name secretRef.name configMapRef.name
        nodePublishSecretRef.name resourceClaimName resourceClaimTemplateName hostAliases.hostnames
        matchFields.values dataSource.apiGroup dataSourceRef.apiGroup""",
        names.dns_subdomain,
    ),
    **_for_fields(
        """tolerations.key matchExpressions.key matchLabelKeys mismatchLabelKeys conditionType
        schedulingGates.name podAffinityTerm.topologyKey
        requiredDuringSchedulingIgnoredDuringExecution.topologyKey""",
        names.label_key,
    ),
    **_for_fields("tolerations.value matchExpressions.values", names.label_value),
    **_for_fields("env.name envFrom.prefix", names.variable_name),
    **_for_fields("ports.name httpGet.port tcpSocket.port", _port_name),
    **_for_fields("nameservers hostAliases.ip", _address),
    **_for_fields("subPath subPathExpr", _INNER_PATH),
    **_for_fields("items.path serviceAccountToken.path clusterTrustBundle.path", _FILE_PATH),
    **_for_fields("hostPath.path devicePath", _matching(_WITHOUT_STEPS_UP, "has no `..`")),
    **_for_fields(
        "secretKeyRef.key configMapKeyRef.key",
        _matching(
            r"(?a)(?!\.$|\.\.)[-.\w]{1,253}", "has up to 253 letters, digits, `-`, `_` and `.`"
        ),
    ),
    "searches": _search_domain,
    "nfs.path": _matching("(?s)/.*", "starts with `/`"),
    "csi.driver": lambda text: names.dns_subdomain(text.lower(), limit=63),
    "httpHeaders.name": _matching("[-A-Za-z0-9]+", "has only letters, digits and `-`"),
    "sysctls.name": _matching(
        rf"(?=.{{1,253}}$){_SYSCTL_PART}([./]{_SYSCTL_PART})*",
        "is a kernel parameter, such as net.core.somaxconn",
    ),
    "resourceFieldRef.resource": _matching(
        r"(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)",
        "is like limits.cpu or requests.memory",
    ),
}
# Any other field that is empty counts as not given.
_NEVER_EMPTY = _for_fields(
    """containers.name initContainers.name volumes.name env.name resourceClaims.name mountPath
    devicePath mountPropagation recursiveReadOnly whenUnsatisfiable fsGroupChangePolicy
    supplementalGroupsPolicy procMount accessModes volumeMode os.name nodeAffinityPolicy
    nodeTaintsPolicy preemptionPolicy runtimeClassName resizePolicy.resourceName
    resizePolicy.restartPolicy seccompProfile.type appArmorProfile.type matchExpressions.key
    matchExpressions.operator matchFields.key matchFields.operator matchFields.values topologyKey
    namespaces matchLabelKeys mismatchLabelKeys conditionType schedulingGates.name nameservers
    searches hostAliases.ip hostAliases.hostnames httpHeaders.name httpGet.port tcpSocket.port
    sysctls.name secretKeyRef.key configMapKeyRef.key resourceFieldRef.resource items.key items.path
    serviceAccountToken.path clusterTrustBundle.path hostPath.path claimName nfs.server nfs.path
    csi.driver dataSource.kind dataSource.name dataSourceRef.kind dataSourceRef.name image.reference
    appArmorProfile.localhostProfile""",
    True,
)
_IMAGES = ("containers.image", "initContainers.image", "image.reference")


@lru_cache(maxsize=4096, typed=True)
def value_problem(parent: str, key: str, value: Any) -> tuple[str, str] | None:
    """Return a message and a fix if the API server refuses `value` for the field `parent.key`."""
    field = f"{parent}.{key}"

    def entry_in(table: Mapping[str, T]) -> T | None:
        return table.get(field) or table.get(key)

    if value == "":
        return (f"`{key}` is empty", "give it a value") if entry_in(_NEVER_EMPTY) else None
    if not isinstance(value, str):
        if (limits := entry_in(_RANGES)) and not (
            isinstance(value, int) and limits[0] <= value <= limits[1]
        ):
            return f"`{key}` cannot be {value}", "use a number from {} to {}".format(*limits)
        return None
    if field in _IMAGES and not re.fullmatch(r"[!-~]+", value):
        return f'"{value}" cannot name an image', "remove the spaces and any other odd character"
    if (choices := entry_in(_CHOICES)) and value not in choices.split():
        return f'`{key}` cannot be "{value}"', suggest(value, choices.split())
    if (name_rule := entry_in(_NAME_RULES)) and (expected := name_rule(value)):
        return f'`{key}` cannot be "{value}"', f"write one that {expected}"
    return None
