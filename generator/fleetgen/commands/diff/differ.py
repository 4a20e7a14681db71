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

Comparison = Callable[[Build], Iterable[Consequence]]  # compares the base commit with a new build


class ConfigLabel(NamedTuple):
    """A node label that selects a config by name, and may be set only while that config exists."""

    key: str
    existing_values: tuple[str, ...]  # the configs that exist before any sync
    is_still_read: bool  # a user-installed component reads the label even after the policy drops it


class Differ:
    """An integration's hooks into `diff`. All are optional: releases and manifests have a generic diff."""

    def file_effects(self, diff: FileDiff, change: ClusterChange) -> Iterable[Consequence] | None:
        """Return the consequences of a changed values file or manifest.

        Return None to have the generic consequences reported instead.
        """
        return None

    def cluster_effects(self, change: ClusterChange) -> Iterable[Consequence]:
        """Return the consequences that involve several of a cluster's files.

        They are listed after the consequences of Helm releases and before those of manifests.
        """
        return ()

    def prerequisites(self, old: Tree, new: Tree) -> Iterable[Consequence]:
        """Return what an existing cluster must have in place before the merge."""
        return ()

    def fleet_effects(
        self, before: Mapping[str, Tree], after: Mapping[str, Tree]
    ) -> Iterable[Consequence]:
        """Return the consequences that may involve several clusters.

        `before` and `after` are both keyed by the clusters' new names.
        """
        return ()

    def read_base(self, base: Build, policy: Policy) -> Comparison | None:
        """Read extra files of the base commit, and return a function that compares the new build.

        The working directory is a copy of the base commit during this call.
        """
        return None

    def upgrade_kind(self, release: Release) -> Kind | None:
        """Return the kind of consequence of upgrading the release's chart, or None for a rollout."""
        return None

    def config_labels(self, cluster: Cluster) -> Iterable[ConfigLabel]:
        """Return the node labels that select a config."""
        return ()

    def file_subject(self, path: str, document: Node) -> Subject | None:
        """Identify what a rendered file installs, to match its old and new path after a rename."""
        return None

    def release_subject(self, release: Release) -> Subject | None:
        """Identify what a Helm release installs, so that its name is recognised in consequences.

        Return None if consequences use only the name of the release itself.
        """
        return None


def own_effects(
    differs: Sequence[Differ], diff: FileDiff, change: ClusterChange
) -> Iterable[Consequence] | None:
    """Return a file's consequences from the first integration that handles it, or else None."""
    results = (differ.file_effects(diff, change) for differ in differs)
    return next((effects for effects in results if effects is not None), None)
