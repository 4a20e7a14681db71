"""Drops the fields of a saved Pod that the cluster derived from what the policy now changes.

A Pod that the policy leaves alone keeps them: they are still right, and it applies in place.
"""

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.integrations.workloads.manifest.slots import Slot
from fleetgen.kube.objects import group_and_kind, is_live
from fleetgen.policy.entries import RoleSpec

# Admission fills these in from the class, and refuses a pod that states other values.
_DERIVED_FROM = {
    "priorityClassName": ("priority", "preemptionPolicy"),
    "runtimeClassName": ("overhead",),
}


def _is_saved_pod(slot: Slot) -> bool:
    return is_live(slot.document) and group_and_kind(slot.document) == ("", "Pod")


def without_old_node(template: Node, slot: Slot, keys: RoleSpec) -> Node:
    """Drop `nodeName` from a Pod saved from a cluster, if the policy says where the Pod should run.

    A Pod with `nodeName` bypasses the scheduler.
    """
    stated = keys.pod.child("spec").entries if keys.pod else {}
    selects = not stated.keys().isdisjoint(["nodeSelector", "affinity"])
    is_placed = keys.gpu or keys.borrow_gpu_nodes or keys.chooses_nodes or selects
    if not (is_placed and _is_saved_pod(slot)):
        return template
    return template.with_entries({"spec": template.child("spec").without("nodeName")})


def without_stale_class_fields(before: Json, after: Json, slot: Slot) -> Json:
    """Return the template `after` without fields derived from its former PriorityClass or
    RuntimeClass.

    Only a Pod saved from a cluster has such fields, which the API server filled in.
    """
    if not _is_saved_pod(slot):
        return after
    old, new = before["spec"], after["spec"]
    stale = {
        field
        for name, fields in _DERIVED_FROM.items()
        if old.get(name) != new.get(name)
        for field in fields
        if old.get(field) == new.get(field)
    }
    return after | {"spec": {key: value for key, value in new.items() if key not in stale}}
