"""What an integration can add to `fleetgen diff`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from fleetgen.commands.diff.clusters import ClusterChange
from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.files import FileDiff
from fleetgen.core.source import Node
from fleetgen.core.subjects import Subject
from fleetgen.inventory.cluster import Cluster
from fleetgen.pipeline import Build
from fleetgen.policy.document import Policy
from fleetgen.render.parts import Release
from fleetgen.render.tree import Tree

Comparison = Callable[[Build], Iterable[Consequence]]  # of the base with the new build


class ConfigLabel(NamedTuple):
    """A node label that names a config, so it may be set only while that config exists."""

    key: str
    existing_values: tuple[str, ...]  # the configs that exist before any sync
    is_still_read: bool  # after it leaves the policy, by something that the user installs


class Differ:
    """An integration overrides only what it needs. Any release or manifest is diffed without one."""

    def file_effects(self, diff: FileDiff, change: ClusterChange) -> Iterable[Consequence] | None:
        """Describe a values file or manifest that differs, or return None for the generic account."""
        return None

    def cluster_effects(self, change: ClusterChange) -> Iterable[Consequence]:
        """Describe what no single file shows. It is listed between releases and manifests."""
        return ()

    def prerequisites(self, old: Tree, new: Tree) -> Iterable[Consequence]:
        """Name what must be in place before the merge, in a cluster that is on both sides."""
        return ()

    def fleet_effects(
        self, before: Mapping[str, Tree], after: Mapping[str, Tree]
    ) -> Iterable[Consequence]:
        """Describe what may span clusters. Both sides use the clusters' new names."""
        return ()

    def read_base(self, base: Build, policy: Policy) -> Comparison | None:
        """Read files beside the policy, while the working directory is a copy of the base commit."""
        return None

    def upgrade_kind(self, release: Release) -> Kind | None:
        """Return what a new chart version of the release causes, if that is no plain rollout."""
        return None

    def config_labels(self, cluster: Cluster) -> Iterable[ConfigLabel]:
        """Return the node labels that select a config."""
        return ()

    def file_subject(self, path: str, document: Node) -> Subject | None:
        """Name what a file within a cluster's folder installs, to follow it when the file is renamed."""
        return None

    def release_subject(self, release: Release) -> Subject | None:
        """Name what a release installs, if consequences call it by another name."""
        return None


def own_effects(
    differs: Sequence[Differ], diff: FileDiff, change: ClusterChange
) -> Iterable[Consequence] | None:
    """Return the account of the first integration that has one for the file."""
    accounts = (differ.file_effects(diff, change) for differ in differs)
    return next((account for account in accounts if account is not None), None)
