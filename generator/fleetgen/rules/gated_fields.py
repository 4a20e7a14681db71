"""The fields of a pod that need a feature gate. Without it the API server drops or refuses them."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from fleetgen.core.data import Json, KeyPath
from fleetgen.kube.fields import fields_of
from fleetgen.policy.feature_gates import GATES


class GatedField(NamedTuple):
    gate: str
    harmless: tuple[object, ...] = ()  # values that mean the same as leaving the field out
    only: tuple[object, ...] = ()  # the values that need the gate, if others do not
    added_in: int | None = None  # the minor version, if that is not the gate's

    @property
    def since(self) -> int:
        return self.added_in or GATES[self.gate].since

    def is_used_by(self, value: object) -> bool:
        return value in self.only if self.only else value not in ("", [], {}, *self.harmless)


_FILE_OWNER = GatedField("AtomicWriteVolumeUserFields")

# By model and key. `resizePolicy` is left out: where it is dropped, no pod can be resized.
GATED_FIELDS: Mapping[str, Mapping[str, GatedField]] = {
    "V1PodSpec": {
        "evictionResponders": GatedField("EvictionRequestAPI"),
        "hostUsers": GatedField("UserNamespacesSupport", harmless=(True,), added_in=25),
        "hostnameOverride": GatedField("HostnameOverride"),
        "resourceClaims": GatedField("DynamicResourceAllocation", added_in=31),
        "resources": GatedField("PodLevelResources"),
        "schedulingGates": GatedField("PodSchedulingReadiness"),
        "schedulingGroup": GatedField("GenericWorkload", added_in=36),
    },
    "V1PodSecurityContext": {
        "appArmorProfile": GatedField("AppArmorFields"),
        "seLinuxChangePolicy": GatedField("SELinuxChangePolicy", harmless=("Recursive",)),
        "supplementalGroupsPolicy": GatedField("SupplementalGroupsPolicy", harmless=("Merge",)),
    },
    "V1PodAffinityTerm": {
        "matchLabelKeys": GatedField("MatchLabelKeysInPodAffinity"),
        "mismatchLabelKeys": GatedField("MatchLabelKeysInPodAffinity"),
    },
    "V1TopologySpreadConstraint": {
        "matchLabelKeys": GatedField("MatchLabelKeysInPodTopologySpread"),
        "minDomains": GatedField("MinDomainsInPodTopologySpread", harmless=(1,)),
        "nodeAffinityPolicy": GatedField("NodeInclusionPolicyInPodTopologySpread", ("Honor",)),
        "nodeTaintsPolicy": GatedField("NodeInclusionPolicyInPodTopologySpread", ("Ignore",)),
    },
    "V1Container": {
        "restartPolicy": GatedField("ContainerRestartRules", added_in=28),
        "restartPolicyRules": GatedField("ContainerRestartRules"),
    },
    "V1ContainerRestartRule": {
        "action": GatedField(
            "RestartAllContainersOnContainerExits", only=("RestartAllContainers",), added_in=34
        )
    },
    "V1SecurityContext": {
        "appArmorProfile": GatedField("AppArmorFields"),
        "procMount": GatedField("ProcMountType", harmless=("Default",)),
    },
    "V1EnvVarSource": {"fileKeyRef": GatedField("EnvFiles")},
    "V1Lifecycle": {"stopSignal": GatedField("ContainerStopSignals")},
    "V1LifecycleHandler": {"sleep": GatedField("PodLifecycleSleepAction")},
    "V1SleepAction": {
        "seconds": GatedField("PodLifecycleSleepActionAllowZero", only=(0,), added_in=29)
    },
    "V1HTTPGetAction": {"protocol": GatedField("H2CContainerProbe", harmless=("HTTP1",))},
    "V1GRPCAction": {"mode": GatedField("GRPCContainerProbeTLS", harmless=("Plaintext",))},
    "V1VolumeMount": {
        "bindMountOptions": GatedField("VolumeBindMountOptions"),
        "recursiveReadOnly": GatedField("RecursiveReadOnlyMounts", ("Disabled", "IfPossible")),
    },
    "V1Volume": {"image": GatedField("ImageVolume")},
    "V1EmptyDirVolumeSource": {"mode": GatedField("EmptyDirVolumeMode")},
    "V1VolumeProjection": {
        "clusterTrustBundle": GatedField("ClusterTrustBundleProjection"),
        "podCertificate": GatedField("PodCertificateRequest"),
    },
    "V1PersistentVolumeClaimSpec": {
        "volumeAttributesClassName": GatedField("VolumeAttributesClass")
    },
    "V1TypedObjectReference": {"namespace": GatedField("CrossNamespaceVolumeDataSource")},
    "V1ConfigMapVolumeSource": {"defaultUser": _FILE_OWNER},
    "V1DownwardAPIVolumeSource": {"defaultUser": _FILE_OWNER},
    "V1ProjectedVolumeSource": {"defaultUser": _FILE_OWNER},
    "V1SecretVolumeSource": {"defaultUser": _FILE_OWNER},
    "V1ClusterTrustBundleProjection": {"user": _FILE_OWNER},
    "V1DownwardAPIVolumeFile": {"user": _FILE_OWNER},
    "V1KeyToPath": {"user": _FILE_OWNER},
    "V1PodCertificateProjection": {"user": _FILE_OWNER},
    "V1ServiceAccountTokenProjection": {"user": _FILE_OWNER},
}


def gated_fields_in(spec: Json) -> list[tuple[KeyPath, GatedField]]:
    """Return each gated field that a pod's spec uses, with its path in the template."""
    found = []

    def visit(data: Json, model: str, path: KeyPath) -> None:
        gated, parts = GATED_FIELDS.get(model, ()), _parts_with_gated_fields(model)
        for key, value in data.items():
            if key in gated:
                field = GATED_FIELDS[model][key]
                if field.is_used_by(value) and not _marks_a_sidecar(path, key, value):
                    found.append(((*path, key), field))
            if key not in parts:
                continue
            if isinstance(value, list):
                for index, item in enumerate(value):
                    visit(item, parts[key], (*path, key, index))
            else:
                visit(value, parts[key], (*path, key))

    visit(spec, "V1PodSpec", ("spec",))
    return found


def _marks_a_sidecar(path: KeyPath, key: str, value: Any) -> bool:
    """Return whether the field is a sidecar's `restartPolicy: Always`, which has its own gate and
    rule."""
    return (key, value) == ("restartPolicy", "Always") and "initContainers" in path


@cache
def _parts_with_gated_fields(model: str) -> Mapping[str, str]:
    """Return the keys of a `kubernetes` model that can contain a feature-gated field.

    Each key maps to the name of its value's model. A search for gated fields can skip other keys.
    """
    parts = {}
    for key, kind in fields_of(model).kinds.items():
        part = kind.removeprefix("List[").removesuffix("]")
        if part.startswith("V1") and (part in GATED_FIELDS or _parts_with_gated_fields(part)):
            parts[key] = part
    return parts
