"""Takes out of a live object what the API server, the chart and controllers add to it."""

from typing import Any

from fleetgen.core.changes import by_identity
from fleetgen.core.data import Json
from fleetgen.core.quantity import parse_quantity, spell

_ANY = object()
# Fields within a pod that appear unasked, with the value that they then have.
_DEFAULTS: Json = {
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "enableServiceLinks": True,
    "protocol": "TCP",
    "scheme": "HTTP",
    "path": "/",
    "apiVersion": "v1",
    "divisor": "0",
    "defaultMode": 420,
    "expirationSeconds": 3600,
    "volumeMode": "Filesystem",
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
    **dict.fromkeys(
        "imagePullPolicy restartPolicy serviceAccount serviceAccountName nodeName priority "
        "preemptionPolicy overhead hostPort".split(),
        _ANY,
    ),
}
# List items that the chart or an admission plugin adds, by the start of their name.
_INJECTED = (
    "ACTIONS_RUNNER_CONTAINER_HOOKS",
    "ACTIONS_RUNNER_IMAGE",
    "ACTIONS_RUNNER_POD_NAME",
    "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER",
    "NODE_EXTRA_CA_CERTS",
    "RUNNER_UPDATE_CA_CERTS",
    "github-server-tls-cert",
    "kube-api-access-",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
)
# The server does not store these when they are false or 0.
_OMITTED = frozenset(
    "hostIPC hostNetwork hostPID initialDelaySeconds readOnly stdin stdinOnce tty".split()
)
_QUANTITIES = frozenset(["requests", "limits", "sizeLimit", "divisor"])


def canonical(value: Any, is_quantity: bool = False) -> Any:
    """One spelling for each quantity, and without the fields that say nothing."""
    if isinstance(value, dict):
        fields = {k: canonical(v, is_quantity or k in _QUANTITIES) for k, v in value.items()}
        return {
            k: v
            for k, v in fields.items()
            if v not in (None, "", {}, []) and (v or k not in _OMITTED)
        }
    if isinstance(value, list):
        return [canonical(item) for item in value]
    amount = parse_quantity(str(value)) if is_quantity else None
    return value if amount is None else spell(amount)


def without_additions(live: Any, ours: Any, is_ours: bool = False) -> Any:
    """Where `is_ours`, as in a pod's spec, only known additions go; elsewhere all that we did not set."""
    if isinstance(live, dict) and isinstance(ours, dict):
        return _fields(live, ours, is_ours or "containers" in ours or "dockerEnabled" in ours)
    if isinstance(live, list) and isinstance(ours, list):
        return _items(live, ours, is_ours)
    return live


def _fields(live: Json, ours: Json, is_ours: bool) -> Json:
    kept = {}
    for key, value in live.items():
        if key in ours:
            kept[key] = without_additions(value, ours[key], is_ours or key == "data")
        elif is_ours and _DEFAULTS.get(key) not in (_ANY, value):
            value = without_additions(value, type(value)(), True)
            kept |= {key: value} if value not in ({}, []) else {}
    if isinstance(requests := kept.get("requests"), dict):  # a Pod's limits are copied to them
        limits, own = ours.get("limits", {}), ours.get("requests", {})
        kept["requests"] = {k: n for k, n in requests.items() if k in own or limits.get(k) != n}
    return {key: value for key, value in kept.items() if value != {} or key in ours}


def _items(live: list[Any], ours: list[Any], is_ours: bool) -> list[Any]:
    def name_of(item: Any) -> str:
        return str(item.get("name") or item.get("key")) if isinstance(item, dict) else ""

    own_names = set(map(name_of, ours))
    live = [i for i in live if name_of(i) in own_names or not name_of(i).startswith(_INJECTED)]
    named, own = by_identity(live), by_identity(ours)
    if named is not None and own is not None:
        return [without_additions(item, own.get(name), is_ours) for name, item in named.items()]
    pairs = zip(live, [*ours, *[None] * len(live)], strict=False)
    return [without_additions(item, other, is_ours) for item, other in pairs]
