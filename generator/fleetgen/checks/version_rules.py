"""Rules on the versions and feature gates that a cluster states."""

from collections.abc import Iterator

from fleetgen.core.checks import NOTE, check
from fleetgen.core.errors import UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding, suggest
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedCluster
from fleetgen.policy.feature_gates import GATES


@check(UNSUPPORTED_VERSION)
def gates_exist(cluster: Cluster) -> Iterator[Finding]:
    """Refuse a gate that is newer than the cluster, whose API server would not start with it."""
    spec = cluster.spec
    for index, name in enumerate(spec.feature_gates):
        if name in GATES and spec.minor_version < GATES[name].since:
            yield Finding(
                spec.at("featureGates", index),
                f"the gate {name} needs Kubernetes 1.{GATES[name].since}, "
                f"and {cluster} is {spec.kubernetes}",
                "remove it, or correct `kubernetes`",
            )


@check("unknown-feature-gate", NOTE)
def unknown_feature_gate(cluster: PlacedCluster) -> Iterator[Finding]:
    """`featureGates` names a gate that no rule or output depends on. It may be misspelt."""
    for index, name in enumerate(cluster.spec.feature_gates):
        if name not in GATES:
            yield Finding(
                cluster.spec.at("featureGates", index),
                f"fleetgen does not know the gate {name}; only `verify` and `simulate` use it",
                suggest(name, GATES, "check its spelling, or ignore this"),
            )
