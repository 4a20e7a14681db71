"""Compares a build with what was committed at a git ref."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fleetgen.checks.workflows.jobs import survey
from fleetgen.checks.workflows.rules import Dispatch
from fleetgen.compile import Build, compile_policy
from fleetgen.core.credentials.mask import Mask
from fleetgen.core.ownership import is_marked, is_output_path
from fleetgen.core.scratch import scratch_folder
from fleetgen.outputs.tree import Tree
from fleetgen.policy.document import Policy, Workflows
from fleetgen.review.diff.consequence import Consequence, Kind
from fleetgen.review.diff.files import FileDiff, compare_trees
from fleetgen.review.diff.from_files import file_consequences
from fleetgen.review.diff.from_fleets import fleet_consequences, job_consequences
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


def diff_against(ref: str, build: Build, policy: Policy, policy_path: Path) -> Diff:
    require_project_folder(policy_path, policy.settings.output, policy.clusters)
    commit, workflows = Commit.named(ref), policy.settings.workflows
    policy_file, output = commit.relative(policy_path), Path(policy.settings.output)
    with scratch_folder() as folder:
        _check_out_sources(commit, policy_file, folder)
        root = folder / commit.relative(Path())
        base = (
            compile_policy(folder / policy_file, root) if (folder / policy_file).exists() else None
        )
        old_jobs = _dispatch(workflows, base, root) if base else None
    if base and base.policy:
        output = Path(base.policy.settings.output)
    clusters = {*policy.clusters, *(base.policy.clusters if base and base.policy else ())}
    marked = _committed_output(commit, commit.relative(output))
    committed = Output(output, policy_path, clusters, marked).own_files
    rendered = build.files
    mask = Mask([*build.credentials, *(base.credentials if base else ())])
    files = compare_trees(committed, rendered, mask)
    consequences, notes = list(file_consequences(files, committed, rendered)), []
    old_trees: Mapping[str, Tree] = build.trees  # so nothing differs, if they cannot be known
    if not committed:
        old_trees = {}
        notes.append(f"{ref} has no rendered output in {output}, so everything is new.")
        consequences += fleet_consequences({}, build.trees)
    elif base and base.ok and old_jobs:
        old_trees = base.trees
        consequences += fleet_consequences(base.trees, build.trees)
        consequences += job_consequences(old_jobs, _dispatch(workflows, build, Path()))
        if _without_readmes(base.files) != _without_readmes(committed):
            notes.append(f"The output at {ref} is not what its policy renders to now.")
    else:
        notes.append(
            f"The policy at {ref} is missing or has errors, so pools and jobs are not compared."
        )
    order = list(Kind)
    consequences.sort(key=lambda each: order.index(each.kind))
    return Diff(
        ref,
        [each.masked(mask) for each in consequences],
        [replace(file, path=mask.message(file.path)) for file in files],
        list(map(mask.message, notes)),
        [each.masked(mask) for each in new_entries(old_trees, build.trees)],
        [each.masked(mask) for each in changed_demand(old_trees, build.trees)],
    )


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


def _dispatch(workflows: Workflows, build: Build, root: Path) -> Dispatch:
    return Dispatch(
        workflows, survey(workflows, root), [tree.cluster for tree in build.trees.values()]
    )
