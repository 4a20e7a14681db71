"""The subjects of checks that look at a whole policy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fleetgen.core.credentials.documents import Credential
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedCluster
from fleetgen.policy.document import Policy


class StatedPolicy(NamedTuple):
    policy: Policy
    clusters: Mapping[str, Cluster]  # those that were not refused
    credentials: Sequence[Credential]  # in all its files, those of unused profiles included


class PlacedPolicy(NamedTuple):
    policy: Policy
    clusters: Sequence[PlacedCluster]
