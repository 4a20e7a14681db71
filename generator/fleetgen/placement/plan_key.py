"""The key under which runners that differ in nothing that placement reads share one plan."""

import json
from collections.abc import Hashable

from fleetgen.core.data import Json
from fleetgen.placement.group import PodGroup
from fleetgen.placement.patch import PodPatch
from fleetgen.pods.pod_set import PodSet

# Any field that is not listed here is a part of the key, so a new one cannot make a plan stale.
_UNREAD_IN_CONTAINERS = frozenset(["env", "envFrom", "image", "command", "args", "volumeMounts"])
_UNREAD_IN_PODS = frozenset(["volumes", "serviceAccountName"])


def plan_key(group: PodGroup, start: PodPatch) -> tuple[object, ...]:
    """Return the values of all that planning reads of a group, apart from its cluster."""
    intent = group.intent
    return (
        (repr(intent.gpu), repr(intent.borrow), group.avoids_claims),
        (intent.pools, intent.prefer_pools, intent.tolerate, intent.arch),
        intent.name if group.cluster.uses_claims else None,  # a claim is named after its workload
        (start.hides_gpus, start.tolerations, start.reasons),
        *map(_pod_key, (group.host, *group.guests)),
    )


def _pod_key(pods: PodSet) -> Hashable:
    spec = _without(pods.spec, _UNREAD_IN_PODS)
    for kind in spec.keys() & {"initContainers", "containers"}:
        spec[kind] = [_without(each, _UNREAD_IN_CONTAINERS) for each in spec[kind]]
    return json.dumps([spec, pods.supplied_spec]), pods.main_container, pods.intent.gpu is None


def _without(data: Json, keys: frozenset[str]) -> Json:
    return {key: value for key, value in data.items() if key not in keys}
