"""Chooses the feature gates that make a throwaway control plane act like a cluster."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from fleetgen.commands.control_plane.programs import INSTALLED_MINOR
from fleetgen.core.findings import Unavailable
from fleetgen.inventory.cluster import Cluster
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.feature_gates import GATES, is_on_by_default

_HELP_SECONDS = 60


class Gates(NamedTuple):
    on: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # gates in `featureGates` that the programs cannot turn on


def differences(cluster: Cluster, gates: Gates, minor: int) -> Iterator[str]:
    """Yield a note for each way in which the throwaway control plane differs from the cluster.

    `minor` is the control plane's Kubernetes minor version.
    """
    if cluster.spec.minor_version != minor:
        yield f"{cluster} is Kubernetes {cluster.spec.kubernetes}, but was checked with 1.{minor}"
    if gates.unknown:
        yield (
            f"{cluster} was checked without these `featureGates`, which Kubernetes 1.{minor} "
            f"does not offer: {', '.join(gates.unknown)}"
        )


def gates_for(cluster: ClusterSpec, programs: Mapping[str, str]) -> Gates:
    """Choose the feature gates to turn on in the installed Kubernetes programs.

    These are the cluster's `featureGates`, and the gates that are on by default in the cluster's
    version but not in the installed version.
    """
    usual = {name for name in GATES if is_on_by_default(name, INSTALLED_MINOR)}
    wanted = {*cluster.feature_gates, *filter(cluster.has_gate, GATES.keys() - usual)}
    if not wanted:
        return Gates()
    offered = _offered_by(programs["kube-apiserver"])
    if "DRADeviceTaintRules" not in offered:
        # Up to 1.34 it is DRADeviceTaints that makes a scheduler list the rules.
        wanted -= {"DRADeviceTaints", "DRADeviceTaintRules"}
        wanted |= {"DRADeviceTaints"} if cluster.has_device_taint_rules else set()
    unknown = set(cluster.feature_gates) - offered - usual
    return Gates(tuple(sorted(wanted & offered)), tuple(sorted(unknown)))


@cache
def _offered_by(program: str) -> frozenset[str]:
    """Return the alpha and beta gates that a program lists in its help."""
    try:
        done = subprocess.run(
            [program, "--help"], capture_output=True, text=True, env={}, timeout=_HELP_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"cannot run {program}: {error}") from error
    return frozenset(re.findall(r"(\w+)=true\|false \(", done.stdout))
