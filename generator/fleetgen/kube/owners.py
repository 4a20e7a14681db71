"""The `ownerReferences` that controllers set on pods, which admission policies often check."""

from fleetgen.core.data import Json

_API_VERSIONS = {
    "DaemonSet": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
    "AutoscalingListener": "actions.github.com/v1alpha1",
    "EphemeralRunner": "actions.github.com/v1alpha1",
    "Runner": "actions.summerwind.dev/v1alpha1",
}
_MAKE_PODS_THROUGH = {"Deployment": "ReplicaSet", "CronJob": "Job"}
ANY_UID = "00000000-0000-0000-0000-000000000000"


def owned_by(kind: str, name: str) -> Json:
    """Return the `ownerReferences` metadata of a pod that an object of this kind creates.

    The result is empty for an unknown kind.
    """
    kind = _MAKE_PODS_THROUGH.get(kind, kind)
    if kind not in _API_VERSIONS:
        return {}
    owner = {"apiVersion": _API_VERSIONS[kind], "kind": kind, "name": name, "uid": ANY_UID}
    return {"ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}]}
