"""Compares a build with what was committed at a git ref."""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from fleetgen.checks.workflows.jobs import survey
from fleetgen.checks.workflows.rules import Dispatch
from fleetgen.compile import Build, compile_policy
from fleetgen.core.credentials.mask import Mask
from fleetgen.core.ownership import is_marked, is_output_path
from fleetgen.core.scratch import scratch_folder
from fleetgen.outputs.tree import Tree
from fleetgen.policy.document import Policy, Workflows
from fleetgen.review.diff.clusters import ClusterChange, Side, cluster_changes, renamed_clusters
from fleetgen.review.diff.consequence import Consequence, in_cluster, in_reading_order
from fleetgen.review.diff.files import FileDiff, compare_trees
from fleetgen.review.diff.findings import FindingChanges, changed_findings
from fleetgen.review.diff.from_arc import arc_consequences
from fleetgen.review.diff.from_fleets import fleet_consequences, job_consequences
from fleetgen.review.diff.from_gitops import gitops_consequences
from fleetgen.review.diff.from_manifests import manifest_consequences
from fleetgen.review.diff.from_prerequisites import prerequisite_consequences
from fleetgen.review.diff.from_releases import release_consequences
from fleetgen.review.diff.from_scheduler import scheduler_consequences
from fleetgen.review.diff.git import Commit
from fleetgen.review.diff.gpu_demand import Demand, changed_demand
from fleetgen.review.diff.new_entries import NewEntry, new_entries
from fleetgen.writer.location import require_project_folder
from fleetgen.writer.ownership import Output, marked_texts


@dataclass(frozen=True)
class Diff:
    base: str
    consequences: list[Consequence]
    files: list[FileDiff]
    notes: list[str]
    new_entries: list[NewEntry]
    gpu_demand: list[Demand]
    findings: FindingChanges


def diff_against(ref: str, build: Build, policy: Policy, policy_path: Path) -> Diff:
    require_project_folder(policy_path, policy.settings.output, policy.clusters)
    commit, workflows = Commit.named(ref), policy.settings.workflows
    policy_file, output = commit.relative(policy_path), Path(policy.settings.output)
    with scratch_folder() as folder:
        _check_out_sources(commit, policy_file, folder)
        root = folder / commit.relative(Path())
        root.mkdir(parents=True, exist_ok=True)
        with chdir(root):  # so that findings name the same files on both sides
            old_policy = Path(os.path.relpath(folder / policy_file, root))
            base = compile_policy(old_policy) if old_policy.exists() else None
            old_jobs = _dispatch(workflows, base) if base else None
    if base and base.policy:
        output = Path(base.policy.settings.output)
    clusters = {*policy.clusters, *(base.policy.clusters if base and base.policy else ())}
    marked = _committed_output(commit, commit.relative(output))
    committed = Output(output, policy_path, clusters, marked).own_files
    rendered = build.files
    mask = Mask([*build.credentials, *(base.credentials if base else ())])
    notes, old_trees = [], base.trees if base and base.ok and committed else {}
    if not committed:
        notes.append(f"{ref} has no rendered output in {output}, so everything is new.")
    elif not (base and base.ok):
        notes.append(
            f"The policy at {ref} is missing or has errors, so pools and jobs are not compared, "
            "and a finding may be listed as added although it is not new."
        )
    elif _without_readmes(base.files) != _without_readmes(committed):
        notes.append(f"The output at {ref} is not what its policy renders to now.")
    renamed = renamed_clusters(old_trees, build.trees)
    files = compare_trees(committed, rendered, renamed, mask)
    sides = Side(committed, old_trees), Side(rendered, build.trees)
    consequences: list[Consequence] = []
    for change in cluster_changes(*sides, renamed, files, policy.settings.output):
        consequences += in_cluster(change.name, _consequences(change, build.trees))
    old_trees = {renamed.get(name, name): tree for name, tree in old_trees.items()}
    consequences += arc_consequences(old_trees, build.trees)
    if old_trees and old_jobs:
        consequences += job_consequences(old_jobs, _dispatch(workflows, build))
    if committed and not old_trees:
        old_trees = build.trees  # so nothing differs, as they cannot be known
    return Diff(
        ref,
        [each.masked(mask) for each in in_reading_order(consequences)],
        [file.masked(mask) for file in files],
        list(map(mask.message, notes)),
        [each.masked(mask) for each in new_entries(old_trees, build.trees)],
        [each.masked(mask) for each in changed_demand(old_trees, build.trees)],
        changed_findings(base.findings if base else (), build.findings),
    )


def _consequences(change: ClusterChange, fleet: Mapping[str, Tree]) -> Iterator[Consequence]:
    yield from gitops_consequences(change)
    yield from release_consequences(change, fleet)
    yield from manifest_consequences(change)
    yield from scheduler_consequences(change)
    if change.new.tree and (change.old.tree or not change.old.files):
        yield from fleet_consequences(change.old.tree, change.new.tree)
    if change.new.tree and change.old.tree:
        yield from prerequisite_consequences(change.old.tree, change.new.tree)


def _check_out_sources(commit: Commit, policy_file: Path, folder: Path) -> None:
    """Write out every file of the commit that could be an include, a manifest or a workflow."""
    files = commit.read(
        lambda path: path == policy_file or path.suffix in (".yaml", ".yml", ".json")
    )
    (folder / ".git").mkdir()  # marks how far a `manifest` may reach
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


def _dispatch(workflows: Workflows, build: Build) -> Dispatch:
    return Dispatch(
        workflows, survey(workflows, Path()), [tree.cluster for tree in build.trees.values()]
    )
