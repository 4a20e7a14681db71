"""A diff as text, as a pull-request comment, and as JSON."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from fleetgen.core.changes import show_value
from fleetgen.core.data import Json
from fleetgen.outputs.engine import code, markdown
from fleetgen.review.diff.compare import Diff
from fleetgen.review.diff.consequence import Consequence, Kind
from fleetgen.review.diff.files import FileDiff

COMMENT_MARKER = "<!-- fleetgen diff -->"  # by which the workflow finds its comment
COMMENT_LIMIT = 65_536

_SHARE_OF_EACH_KIND = 4_500  # so that a flood of one kind hides no other
_MAX_LINE = 1_000


def _sections(diff: Diff) -> Iterator[tuple[Kind, list[Consequence]]]:
    return ((kind, list(group)) for kind, group in groupby(diff.consequences, lambda c: c.kind))


def _is_empty(diff: Diff) -> bool:
    return not diff.files and not diff.consequences


def as_text(diff: Diff) -> Iterator[str]:
    yield from diff.notes
    if _is_empty(diff):
        yield f"No change against {diff.base}."
    for kind, consequences in _sections(diff):
        yield from (kind.value, *(f"  - {consequence}" for consequence in consequences), "")
    for file in diff.files:
        yield f"{file.status} {file.path}"
        for change in file.changes:
            yield f"  {change.field}: {show_value(change.before)} -> {show_value(change.after)}"


def as_markdown(diff: Diff) -> str:
    lines = [COMMENT_MARKER, f"## Fleet changes against {code(diff.base[:200])}", ""]
    lines += [f"> {markdown(note[:_MAX_LINE])}\n" for note in diff.notes]
    if _is_empty(diff):
        return "\n".join([*lines, "No change.", ""])
    for kind, consequences in _sections(diff):
        bullet = "1." if kind is Kind.NODE_LABELS else "-"
        items = [f"{bullet} {markdown(str(each)[:_MAX_LINE])}" for each in consequences]
        lines += [f"### {kind.value}", "", *_within(_SHARE_OF_EACH_KIND, items), ""]
    lines += ["<details>", f"<summary>Files and fields ({len(diff.files)})</summary>", ""]
    room = COMMENT_LIMIT - _size(lines) - 200
    lines += _within(room, [line for file in diff.files for line in _file_lines(file)])
    return "\n".join([*lines, "", "</details>", ""])


def _file_lines(file: FileDiff) -> Iterator[str]:
    yield f"- {file.status} {code(file.path)}"
    for change in file.changes:
        before, after = (code(show_value(value)) for value in (change.before, change.after))
        yield f"  - {code(change.field[:_MAX_LINE])}: {before} → {after}"


def _size(lines: Iterable[str]) -> int:
    """In bytes, which are never fewer than characters, however GitHub counts those."""
    return sum(len(line.encode()) + 1 for line in lines)


def _within(room: int, lines: list[str]) -> list[str]:
    for count, line in enumerate(lines):
        if (room := room - _size([line])) < 0:
            return [
                *lines[:count],
                f"- and {len(lines) - count} more; `fleetgen diff` prints them all",
            ]
    return lines


def as_json(diff: Diff) -> Json:
    return {
        "base": diff.base,
        "notes": diff.notes,
        "consequences": [
            {"kind": each.kind.key, "cluster": each.cluster, "text": each.text}
            for each in diff.consequences
        ],
        "files": [
            {
                "path": file.path,
                "status": file.status,
                "changes": [
                    {"field": c.field, "before": c.before, "after": c.after} for c in file.changes
                ],
            }
            for file in diff.files
        ],
    }
