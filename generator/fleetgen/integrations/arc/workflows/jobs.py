"""Resolves the `runs-on` of each workflow job, through matrices and the inputs of reusable
workflows.
"""

import glob
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fleetgen.core.data import digest
from fleetgen.core.findings import Refusal, Unavailable
from fleetgen.core.source import Node, Position
from fleetgen.core.yaml_in import decode, read_bytes, read_documents
from fleetgen.integrations.arc.workflows.expressions import Contexts, expand, is_unresolved
from fleetgen.policy.document import Workflows
from fleetgen.policy.extends import listed

_MAX_CALL_DEPTH = 10  # GitHub's own limit
_MAX_COMBINATIONS = 4096
MAX_LEGS = 10_000  # job combinations in one workflow, including the workflows that it calls


@dataclass(frozen=True)
class Job:
    """One job, under one combination of matrix values and inputs."""

    name: str  # the workflow file and job id, after those of each calling job
    labels: tuple[Node, ...]
    group: Node | None
    runs_on: Position
    body: Node  # the job's definition, with known expressions evaluated
    leg: tuple[str, ...] = ()  # the job's matrix values

    @property
    def title(self) -> str:
        """Return the job's name, followed by the matrix values that are not part of a runner label."""
        labels = [label.text or "" for label in self.labels]
        values = [value for value in self.leg if not any(value in label for label in labels)]
        return f"{self.name} ({', '.join(values)})" if values else self.name

    @property
    def unresolved(self) -> list[Node]:
        """Return the `runs-on` labels and group whose values are not known before the run."""
        return [n for n in (*self.labels, self.group) if n and (is_unresolved(n) or n.text is None)]


@dataclass
class Survey:
    """The jobs found in the workflows, and the places that could not be checked."""

    jobs: list[Job] = field(default_factory=list)
    unreadable: list[tuple[Position, str]] = field(default_factory=list)
    elsewhere: list[Node] = field(default_factory=list)  # calls to other repositories' workflows
    too_large: list[Position] = field(default_factory=list)  # workflows that exceed MAX_LEGS


Call = tuple[
    tuple[str, ...], str
]  # the chain of jobs that call a workflow, and a digest of the inputs


def survey(settings: Workflows, root: Path) -> Survey:
    """Read the workflows in `workflows.paths`, and expand each job over its matrix and inputs."""
    result, workflows = Survey(), {}
    for index, pattern in enumerate(settings.paths):
        if not (files := _files(pattern, root)):
            result.unreadable.append(
                (
                    settings.at("paths", index),
                    f'"{pattern}" matches no workflow from the working directory',
                )
            )
        for file in files:
            try:
                documents = read_documents(decode(read_bytes(root / file), file), file)
                workflows[file] = documents[0] if documents else Node(None, Position(file))
            except Refusal as refusal:
                result.unreadable += [(f.position, f.message) for f in refusal.findings]
            except Unavailable as problem:
                result.unreadable.append((Position(file), str(problem)))
    called = {
        _callee(file, job, workflows)
        for file, workflow in workflows.items()
        for job in workflow.child("jobs").entries.values()
    }
    for file, workflow in workflows.items():
        _check_calls(file, workflows, result)
        calls: set[Call] = set()
        runs = (
            _expand_jobs(file, own, workflows, (), calls)
            for own in _own_inputs(workflow, file in called)
        )
        legs = list(itertools.islice(itertools.chain.from_iterable(runs), MAX_LEGS + 1))
        result.jobs += filter(None, legs)
        if len(legs) > MAX_LEGS:
            result.too_large.append(workflow.at("jobs"))
    return result


def _check_calls(file: str, workflows: Mapping[str, Node], result: Survey) -> None:
    """Record in `result` if the workflow has no jobs, or calls a workflow that was not read."""
    jobs = workflows[file].child("jobs")
    if not jobs.entries:
        result.unreadable.append((jobs.position, "this workflow has no map of `jobs`"))
    for job in jobs.entries.values():
        uses = job.child("uses")
        if uses.text and not uses.text.startswith("./"):
            result.elsewhere.append(uses)
        elif uses.text and not _callee(file, job, workflows):
            result.unreadable.append((uses.position, f"{uses.text} is not among workflows.paths"))


def _files(pattern: str, root: Path) -> list[str]:
    pattern = f"{glob.escape(pattern)}/*" if (root / pattern).is_dir() else pattern
    names = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    return sorted(Path(name).as_posix() for name in names if name.endswith((".yml", ".yaml")))


def _callee(caller: str, job: Node, workflows: Mapping[str, Node]) -> str | None:
    """Return the path of the local reusable workflow that a job calls, or None.

    A reusable workflow is in the same folder as its caller.
    """
    uses = job.child("uses").text or ""
    file = Path(caller).parent.joinpath(uses.rpartition("/")[2]).as_posix()
    return file if uses.startswith("./") and file in workflows else None


def _input_defaults(workflow: Node, trigger: str, unknown: bool) -> dict[str, Node]:
    """Return the default value of each input of a workflow's trigger.

    An input without a default is null, or an unresolved expression if `unknown` is true. Pass
    `unknown` when a person or an outside caller supplies the values.
    """
    defaults = {}
    for name, spec in workflow.child("on", trigger, "inputs").entries.items():
        fallback = Node(f"${{{{ inputs.{name} }}}}" if unknown else None, spec.position)
        defaults[name] = spec.entries.get("default", fallback)
    return defaults


def _own_inputs(workflow: Node, is_called: bool) -> Iterator[dict[str, Node]]:
    """Yield each set of inputs that a workflow can run with when no local workflow calls it."""
    on = workflow.child("on")
    triggers = {*on.entries, *(item.text for item in listed(on))}
    if triggers - {"workflow_call", "workflow_dispatch"}:
        yield {}
    if "workflow_call" in triggers and not is_called:
        yield _input_defaults(workflow, "workflow_call", unknown=True)
    if "workflow_dispatch" in triggers:
        defaults = _input_defaults(workflow, "workflow_dispatch", unknown=True)
        declared = on.child("workflow_dispatch", "inputs").entries
        options = {
            n: spec.child("options").items
            for n, spec in declared.items()
            if spec.child("options").items
        }
        for name, spec in declared.items():
            if spec.child("type").text == "boolean":
                options[name] = [Node(word, spec.position) for word in ("false", "true")]
        defaults |= {
            name: items[0] for name, items in options.items() if is_unresolved(defaults[name])
        }
        yield defaults
        yield from (defaults | {name: item} for name, items in options.items() for item in items)


def _expand_jobs(
    file: str,
    inputs: dict[str, Node],
    workflows: Mapping[str, Node],
    callers: tuple[str, ...],
    calls: set[Call],
) -> Iterator[Job | None]:
    """Yield a Job for each matrix combination of each job, following calls to reusable workflows.

    Yield None for a combination that needs no runner, so that it still counts towards MAX_LEGS.
    """
    given = Node(inputs, Position(file))
    if (call := (callers, digest(given.plain()))) in calls:
        return
    calls.add(call)
    for key, job in workflows[file].child("jobs").entries.items():
        trail = (*callers, f"{Path(file).name}: {key}")
        matrix = expand(job.child("strategy", "matrix"), {"inputs": given})
        for combination in _combinations(matrix):
            contexts: Contexts = {"inputs": given} | (
                {"matrix": combination} if combination else {}
            )
            callee = _callee(file, job, workflows)
            if callee and trail[-1] not in callers and len(callers) < _MAX_CALL_DEPTH:
                passed = expand(job.child("with"), contexts).entries
                defaults = _input_defaults(workflows[callee], "workflow_call", unknown=False)
                yield None
                yield from _expand_jobs(callee, {**defaults, **passed}, workflows, trail, calls)
            else:
                yield _job(" > ".join(trail), job, contexts) if "runs-on" in job.entries else None


def _job(name: str, job: Node, contexts: Contexts) -> Job:
    body = expand(job.without("strategy"), contexts)
    runs_on, group = body.child("runs-on"), None
    if runs_on.entries:
        runs_on, group = runs_on.child("labels"), runs_on.entries.get("group")
    labels = [label for item in listed(runs_on) for label in (item.items or [item])]
    labels = [label for label in labels if label.value not in (None, "")]
    matrix = contexts["matrix"].entries.values() if "matrix" in contexts else ()
    leg = tuple(
        text for value in matrix for v in (value, *value.entries.values()) if (text := v.text)
    )
    return Job(name, tuple(labels), group, job.at("runs-on"), body.without("runs-on"), leg)


def _matches_exclude(row: Mapping[str, Node], pattern: Mapping[str, Node]) -> bool:
    """Return whether a matrix `exclude` pattern matches a row.

    The pattern may name only some fields of a nested map.
    """
    return all(
        key in row
        and (
            _matches_exclude(row[key].entries, part.entries)
            if part.entries
            else row[key].plain() == part.plain()
        )
        for key, part in pattern.items()
    )


def _combinations(matrix: Node) -> list[Node | None]:
    """Expand a matrix into its combinations as GitHub does, applying `exclude` and `include`.

    None stands for combinations that are only known at run time, or are too many to list.
    """
    axes = matrix.without("include", "exclude").entries
    values = [axis.items or [axis] for axis in axes.values()]
    if is_unresolved(matrix) or math.prod(map(len, values)) > _MAX_COMBINATIONS:
        return [None]

    def agrees(row: dict[str, Node], other: dict[str, Node]) -> bool:
        return all(key in row and row[key].plain() == value.plain() for key, value in other.items())

    excluded = [item.entries for item in matrix.child("exclude").items]
    rows = [dict(zip(axes, row, strict=True)) for row in itertools.product(*values) if axes]
    rows = [row for row in rows if not any(_matches_exclude(row, other) for other in excluded)]
    added = []
    for item in matrix.child("include").items:
        on_axes = {key: value for key, value in item.entries.items() if key in axes}
        extended = [row for row in rows if agrees(row, on_axes)]
        for row in extended:
            row.update(item.entries)
        added += [] if extended else [item.entries]
    known: list[Node | None] = [Node(row, matrix.position) for row in rows + added]
    return known if known and not is_unresolved(matrix.child("include")) else [*known, None]
