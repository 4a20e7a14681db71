"""Assembles one cluster's folder from the parts that the targets produce."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fleetgen.outputs import priority, scheduler
from fleetgen.outputs.gitops import TOOLS
from fleetgen.outputs.gitops.layout import Layout
from fleetgen.outputs.namespaces import namespaces, privileged_users, quotas
from fleetgen.outputs.parts import (
    SCHEDULER,
    Component,
    File,
    Manifest,
    Prerequisite,
    Release,
    kustomization,
)
from fleetgen.outputs.readme import readme
from fleetgen.placement.placed import PlacedCluster

if TYPE_CHECKING:
    from fleetgen.kinds.base import Kind


@dataclass(frozen=True, eq=False)
class Tree:
    cluster: PlacedCluster
    releases: Sequence[Release]
    manifests: Sequence[Manifest]
    other_files: Sequence[File]
    components: Sequence[Component]
    prerequisites: Sequence[Prerequisite]

    @property
    def files(self) -> list[File]:
        parts: list[Release | Manifest] = [*self.releases, *self.manifests]
        return [*(part.file for part in parts), *self.other_files]


def render_tree(cluster: PlacedCluster, kinds: "Iterable[Kind]", output: str) -> Tree:
    for_nodes = [part for each in cluster.allocators.values() for part in each.render(cluster)]
    for_nodes += cluster.provider.render(cluster) if cluster.provider.render else ()
    for_pods = [part for kind in kinds for part in kind.render(cluster)]
    parts = [*for_nodes, *priority.render(cluster), *scheduler.render(cluster), *for_pods]
    prerequisites = dict.fromkeys(p for p in (*for_pods, *for_nodes) if isinstance(p, Prerequisite))
    releases = [part for part in parts if isinstance(part, Release)]
    manifests = [part for part in parts if isinstance(part, Manifest)]
    components = [part for part in parts if isinstance(part, Component)]
    limits = list(quotas(cluster, components))
    spaces = list(namespaces(cluster, [*releases, *manifests, *limits]))
    manifests[:0] = [*spaces, *limits]
    listed: dict[str, list[str]] = {"manifests": []}
    for path in (each.file.path for each in manifests if each.is_synced):
        listed.setdefault(posixpath.dirname(path), []).append(path)
    other_files = [
        kustomization(folder, paths, cluster.spec.source) for folder, paths in listed.items()
    ]
    if gitops := cluster.spec.gitops:
        other_files += TOOLS[gitops.tool](Layout.of(cluster, gitops, output, releases, manifests))
    first = [*spaces, *limits] if limits or SCHEDULER in listed else []
    privileged = privileged_users(cluster, components)
    other_files.append(readme(cluster, releases, manifests, list(prerequisites), first, privileged))
    return Tree(cluster, releases, manifests, other_files, components, list(prerequisites))
