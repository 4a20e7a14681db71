"""The subjects of checks that look at a whole policy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetgen.core.credentials.documents import Credential
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedCluster
from fleetgen.policy.document import Policy
from fleetgen.render.tree import Tree


class StatedPolicy(NamedTuple):
    policy: Policy
    clusters: Mapping[str, Cluster]  # only the clusters without errors
    credentials: Sequence[Credential]  # from all the policy's files, even in unused profiles


class PlacedPolicy(NamedTuple):
    policy: Policy
    clusters: Sequence[PlacedCluster]
    root: Path  # of the repository, for rules that read its other files


class CheckedTree(NamedTuple):
    """A cluster's output, once the whole policy is known to have no error."""

    tree: Tree
