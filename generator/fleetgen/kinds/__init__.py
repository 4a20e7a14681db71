"""The kinds of workload, each behind `base.Kind`."""

from fleetgen.integrations import arc
from fleetgen.integrations.workloads import generated as built_in
from fleetgen.integrations.workloads import manifest as adopted
from fleetgen.render.kind import Kind

KINDS: dict[str, Kind] = {
    "runner": arc,
    "manifest": adopted,
    **dict.fromkeys(built_in.API_VERSIONS, built_in),
}
