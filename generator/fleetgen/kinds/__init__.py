"""The kinds of workload, each behind `base.Kind`."""

from fleetgen.kinds import adopted, arc, built_in
from fleetgen.render.kind import Kind

KINDS: dict[str, Kind] = {
    "runner": arc,
    "manifest": adopted,
    **dict.fromkeys(built_in.API_VERSIONS, built_in),
}
