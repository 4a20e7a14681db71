"""Compares a build with what was committed at a git ref."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fleetgen.commands.diff.clusters import ClusterChange, Side, cluster_changes, renamed_clusters
from fleetgen.commands.diff.commands import optional
from fleetgen.commands.diff.consequence import Consequence, Kind, in_cluster, in_reading_order
from fleetgen.commands.diff.differ import Comparison, Differ
from fleetgen.commands.diff.files import (
    FileDiff,
    cluster_of,
    compare_trees,
    is_manifest,
)
from fleetgen.commands.diff.findings import FindingChanges, changed_findings
from fleetgen.commands.diff.from_fleets import fleet_consequences
from fleetgen.commands.diff.from_gitops import gitops_consequences
from fleetgen.commands.diff.from_manifests import manifest_consequences
from fleetgen.commands.diff.from_prerequisites import prerequisite_consequences
from fleetgen.commands.diff.from_releases import release_consequences
from fleetgen.commands.diff.git import Commit
from fleetgen.commands.diff.gpu_demand import Demand, changed_demand
from fleetgen.commands.diff.new_entries import NewEntry, new_entries
from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.credentials.mask import Mask
from fleetgen.core.ownership import is_marked, is_output_path
from fleetgen.core.scratch import scratch_folder
from fleetgen.core.source import Node
from fleetgen.core.subjects import Subject, Subjects
from fleetgen.pipeline import Build, Registry, build_policy
from fleetgen.placement.subjects import subjects_of
from fleetgen.policy.document import Policy
from fleetgen.render.tree import Tree
from fleetgen.render.writer.location import require_project_folder
from fleetgen.render.writer.ownership import Output, marked_texts


@dataclass(frozen=True)
class Diff:
    base: str
    consequences: list[Consequence]
    files: list[FileDiff]
    notes: list[str]
    new_entries: list[NewEntry]
    gpu_demand: list[Demand]
    findings: FindingChanges


class _Base(NamedTuple):
    """The base commit's build and output. It has trees and comparisons only if its policy compiles."""

    build: Build
    output: Side
    comparisons: Sequence[Comparison]
    notes: list[str]


def diff_against(
    ref: str,
    build: Build,
    policy: Policy,
    policy_path: Path,
    registry: Registry,
    differs: Sequence[Differ],
) -> Diff:
    """Compare a build with the policy and output committed at `ref`, with credentials masked."""
    require_project_folder(policy_path, policy.settings.output, policy.clusters)
    base = _read_base(ref, policy, policy_path, registry, differs)
    head = Side(build.files, build.trees)
    mask = Mask([*build.credentials, *base.build.credentials])
    renamed = renamed_clusters(base.output.trees, head.trees)
    subject_of = partial(_file_subject, differs)
    files = compare_trees(base.output.files, head.files, renamed, subject_of, mask)
    consequences: list[Consequence] = []
    for change in cluster_changes(base.output, head, renamed, files, policy.settings.output):
        found = _consequences(change, registry, differs)
        consequences += in_cluster(
            change.name, found if change.new.files else map(_optional, found)
        )
    old_trees = {renamed.get(name, name): tree for name, tree in base.output.trees.items()}
    for differ in differs:
        consequences += differ.fleet_effects(old_trees, head.trees)
    for compare_with in base.comparisons:
        consequences += compare_with(build)
    if base.output.files and not old_trees:
        old_trees = dict(head.trees)  # the old trees are unknown, so report no difference
    is_policy_missing = base.output.files and not base.build.policy and base.build.ok
    old_findings = build.findings if is_policy_missing else base.build.findings
    known = Subjects(_subjects([*base.output.trees.values(), *head.trees.values()], files, differs))
    return Diff(
        ref,
        [
            consequence.masked(mask).with_subjects(known)
            for consequence in in_reading_order(consequences)
        ],
        [file.masked(mask) for file in files],
        list(map(mask.message, base.notes)),
        [entry.masked(mask) for entry in new_entries(old_trees, head.trees)],
        [demand.masked(mask) for demand in changed_demand(old_trees, head.trees)],
        changed_findings(old_findings, build.findings),
    )


def _file_subject(differs: Sequence[Differ], path: str, document: Node) -> Subject | None:
    return next(filter(None, (differ.file_subject(path, document) for differ in differs)), None)


def _subjects(
    trees: Iterable[Tree], files: Iterable[FileDiff], differs: Sequence[Differ]
) -> Iterator[Subject]:
    for tree in trees:
        yield from subjects_of(
            [tree.cluster], (workload.entry for workload in tree.cluster.workloads)
        )
        for release in tree.releases:
            yield Subject("release", release.name)
            yield from filter(None, (differ.release_subject(release) for differ in differs))
    for file in files:
        if subject := _file_subject(differs, file.within_cluster, file.document):
            yield subject
        elif is_manifest(file.within_cluster):
            yield ObjectId.of(file.document).subject


def _read_base(
    ref: str, policy: Policy, policy_path: Path, registry: Registry, differs: Sequence[Differ]
) -> _Base:
    """Compile the policy at `ref` and read the output committed there, noting any mismatch."""
    commit = Commit.named(ref)
    build, comparisons = _compile_at(commit, policy, policy_path, registry, differs)
    old_policy = build.policy or policy
    folder = Path(old_policy.settings.output)
    marked = _committed_output(commit, commit.relative(folder))
    now = Output(folder, policy_path, policy.clusters, marked)
    # A cluster that has moved to another policy is not deleted.
    kept = [
        name for name in old_policy.clusters if name in policy.clusters or not now.new_owner(name)
    ]
    committed = replace(now, clusters={*policy.clusters, *kept}).own_files
    if not committed:
        note = f"{ref} has no rendered output in {folder}, so everything is new."
        return _Base(replace(build, findings=()), Side({}, {}), (), [note])
    if not build.trees:
        note = (
            f"The policy at {ref} is missing or has errors, so pools and jobs are not compared, "
            "and a finding may be listed as added although it is not new."
        )
        return _Base(build, Side(committed, {}), (), [note])
    rendered = {path: text for path, text in build.files.items() if cluster_of(path) in kept}
    is_current = _without_readmes(rendered) == _without_readmes(committed)
    notes = [] if is_current else [f"The output at {ref} is not what its policy renders to now."]
    return _Base(
        build, Side(committed, {name: build.trees[name] for name in kept}), comparisons, notes
    )


def _compile_at(
    commit: Commit, policy: Policy, policy_path: Path, registry: Registry, differs: Sequence[Differ]
) -> tuple[Build, list[Comparison]]:
    """Compile the commit's policy in a scratch folder, and let each integration read its files."""
    policy_file = commit.relative(policy_path)
    with scratch_folder() as folder:
        _check_out_sources(commit, policy_file, folder)
        if not (folder / policy_file).exists():
            return Build(()), []
        root = folder / commit.relative(Path())
        root.mkdir(parents=True, exist_ok=True)
        with chdir(root):  # so that findings name the same files on both sides
            build = build_policy(os.path.relpath(folder / policy_file, root), ".", registry)
            return build, [
                found for differ in differs if (found := differ.read_base(build, policy))
            ]


def _consequences(
    change: ClusterChange, registry: Registry, differs: Sequence[Differ]
) -> Iterator[Consequence]:
    yield from gitops_consequences(change)
    yield from release_consequences(change, differs)
    for differ in differs:
        yield from differ.cluster_effects(change)
    yield from manifest_consequences(change, registry, differs)
    if change.new.tree and (change.old.tree or not change.old.files):
        yield from fleet_consequences(change.old.tree, change.new.tree, differs)
    if change.new.tree and change.old.tree:
        yield from prerequisite_consequences(change.old.tree, change.new.tree, differs)


def _optional(consequence: Consequence) -> Consequence:
    """Comment out a deletion's commands, since a cluster removed from the policy may stay in use."""
    if consequence.kind is not Kind.DELETION:
        return consequence
    return consequence._replace(
        commands=tuple(optional("Once nothing syncs it:", consequence.commands))
    )


def _check_out_sources(commit: Commit, policy_file: Path, folder: Path) -> None:
    """Copy into `folder` each file of the commit that could be an include, manifest or workflow."""
    files = commit.read(
        lambda path: path == policy_file or path.suffix in (".yaml", ".yml", ".json")
    )
    (folder / ".git").mkdir()  # marks the root that `manifest` paths must stay inside
    for path, content in files.items():
        if not is_marked(content):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def _committed_output(commit: Commit, output: Path) -> Mapping[str, str]:
    files = commit.read(
        lambda path: (
            path.is_relative_to(output) and is_output_path(path.relative_to(output).as_posix())
        )
    )
    return marked_texts({path.relative_to(output).as_posix(): text for path, text in files.items()})


def _without_readmes(files: Mapping[str, str]) -> dict[str, str]:
    return {path: text for path, text in files.items() if not path.endswith("/README.md")}
