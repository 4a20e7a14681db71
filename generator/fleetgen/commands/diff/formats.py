"""A diff as text, as a pull-request comment, and as JSON."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from fleetgen.commands.diff.compare import Diff
from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.folding import Block, Item, blocks_of, items_of
from fleetgen.commands.diff.tables import demand_chart, demand_lines, entries_table
from fleetgen.commands.finding_formats import finding_json
from fleetgen.core.changes import show_change
from fleetgen.core.data import Json
from fleetgen.core.findings import Finding, by_cause
from fleetgen.render.engine import code, markdown

COMMENT_MARKER = "<!-- fleetgen diff -->"  # lets the workflow find its earlier comment
COMMENT_LIMIT = 65_536

_SHARE_OF_EACH_KIND = 3_500  # bytes, so that one long section cannot crowd out the others
_SHARE_OF_EACH_TABLE = 5_000
_LONGEST_SCRIPT = 1_500
_MAX_LINE = 1_000
_COLOURS: dict[Kind | str, str] = {
    Kind.DELETION: "red",
    Kind.RECREATION: "yellow",
    Kind.IGNORED: "yellow",
    Kind.ADDITION: "green",
    "removed": "red",
    "changed": "yellow",
    "added": "green",
}


class Line(NamedTuple):
    text: str
    colour: str | None = None


def _sections(diff: Diff) -> Iterator[tuple[Kind, list[Consequence]]]:
    return ((kind, list(group)) for kind, group in groupby(diff.consequences, lambda c: c.kind))


def _is_empty(diff: Diff) -> bool:
    has_news = diff.consequences or diff.gpu_demand or any(diff.findings)
    return not has_news and all(file.is_bookkeeping for file in diff.files)


def _finding_sections(diff: Diff, verbose: bool) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield the added and the resolved findings, each as a heading and every finding's lines."""
    added, resolved = (findings if verbose else by_cause(findings) for findings in diff.findings)
    if added:
        lines = [
            [f"{finding.position}: {_headline(finding)}", *finding.details, f"fix: {finding.fix}"]
            for finding in added
        ]
        yield "Findings that this adds", lines
    if resolved:
        count = len(diff.findings.resolved) - len(resolved)
        more = [[f"and {count} more like these"]] if count else []
        yield (
            "Findings that this resolves",
            [*([_headline(finding)] for finding in resolved), *more],
        )


def _headline(finding: Finding) -> str:
    return f"{finding.rule.severity}[{finding.rule.name}]: {finding.message}"


def as_text(diff: Diff, verbose: bool) -> Iterator[Line]:
    yield from map(Line, diff.notes)
    if _is_empty(diff):
        yield Line(f"No change against {diff.base}.")
    is_short = False
    for kind, consequences in _sections(diff):
        items = items_of(consequences, verbose)
        is_short |= {item.text for item in items} != set(map(str, consequences))
        yield Line(kind.value, _COLOURS.get(kind, "blue"))
        for item in items:
            yield Line(f"  - {item.text}")
            yield from (Line(f"      {command}") for command in item.commands)
        yield Line("")
    budget = [[line] for line in demand_lines(diff.gpu_demand)]
    for heading, entries in (*_finding_sections(diff, verbose), ("GPUs at peak", budget)):
        if entries:
            yield Line(heading, "blue")
            for first, *rest in entries:
                yield from (Line(f"  - {first}"), *(Line(f"      {detail}") for detail in rest))
            yield Line("")
    blocks = list(blocks_of(diff.files, verbose))
    for block in blocks:
        yield Line(f"{block.status} {block.paths[0]}{block.rest}", _COLOURS[block.status])
        for change in block.changes:
            yield Line(f"  {change.field}: {' -> '.join(show_change(change))}")
    if is_short or any(block.rest for block in blocks):
        yield from (
            Line(""),
            Line("Shown in short; --verbose prints all"),
        )


def as_markdown(diff: Diff, verbose: bool) -> str:
    """Format a diff as a pull-request comment that fits GitHub's size limit."""
    lines = [COMMENT_MARKER, f"## Fleet changes against {code(diff.base[:200])}", ""]
    lines += [f"> {markdown(note[:_MAX_LINE])}\n" for note in diff.notes]
    if _is_empty(diff):
        return "\n".join([*lines, "No change.", ""])
    is_short = False
    for kind, consequences in _sections(diff):
        bullet, folded = "1." if kind is Kind.NODE_LABELS else "-", items_of(consequences, verbose)
        is_short |= len(folded) < len({consequence.sentence for consequence in consequences})
        items = [_list_item(bullet, item) for item in folded]
        lines += [f"### {kind.value}", "", *_within(_SHARE_OF_EACH_KIND, items), ""]
    for heading, entries in _finding_sections(diff, verbose):
        items = ["- " + "\n  - ".join(map(_paragraph, entry)) for entry in entries]
        lines += [f"### {heading}", "", *_within(_SHARE_OF_EACH_KIND, items), ""]
    if is_short:
        lines += ["Shown in short; `fleetgen diff --verbose` prints all.", ""]
    for table in filter(None, (entries_table(diff.new_entries), demand_chart(diff.gpu_demand))):
        lines += [*_within(_SHARE_OF_EACH_TABLE, table), ""]
    if not (count := sum(not file.is_bookkeeping for file in diff.files)):
        return "\n".join(lines)
    lines += ["<details>", f"<summary>Files and fields ({count})</summary>", ""]
    bytes_left = COMMENT_LIMIT - _size(lines) - 200
    blocks = blocks_of(diff.files, verbose)
    lines += _within(bytes_left, [line for block in blocks for line in _block_lines(block)])
    return "\n".join([*lines, "", "</details>", ""])


def _paragraph(text: str) -> str:
    return markdown(text[:_MAX_LINE]) + "..." * (len(text) > _MAX_LINE)


def _list_item(bullet: str, item: Item) -> str:
    """Format a list item and its commands as one string, so that truncation never splits them."""
    text = f"{bullet} {_paragraph(item.text)}"
    if _size(item.commands) > _LONGEST_SCRIPT:
        return f"{text}. The commands are too long for this comment: `fleetgen diff` prints them"
    block = ["```sh", *item.commands, "```"] if item.commands else []
    return "\n".join([text, *(" " * (len(bullet) + 1) + line for line in block)])


def _block_lines(block: Block) -> Iterator[str]:
    yield f"- {block.status} {code(block.paths[0])}{block.rest}"
    for change in block.changes:
        before, after = map(code, show_change(change))
        yield f"  - {code(change.field[:_MAX_LINE])}: {before} → {after}"


def _size(lines: Iterable[str]) -> int:
    """Return the size of the lines in bytes, an upper bound however GitHub counts characters."""
    return sum(len(line.encode()) + 1 for line in lines)


def _within(limit: int, lines: list[str]) -> list[str]:
    """Truncate the lines to `limit` bytes, and add a line that counts the omitted lines."""
    for count, line in enumerate(lines):
        if (limit := limit - _size([line])) < 0:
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
            {
                "kind": consequence.kind.key,
                "cluster": consequence.cluster,
                "text": consequence.text,
                "images": consequence.images,
                "commands": consequence.commands,
                "losesData": consequence.loses_data,
            }
            for consequence in diff.consequences
        ],
        "findings": {
            "added": list(map(finding_json, diff.findings.added)),
            "resolved": list(map(finding_json, diff.findings.resolved)),
        },
        "newEntries": [entry._asdict() for entry in diff.new_entries],
        "gpuDemand": [
            demand._asdict() | {"before": demand.before._asdict(), "after": demand.after._asdict()}
            for demand in diff.gpu_demand
        ],
        "files": [
            {
                "path": file.path,
                "oldPath": file.old_path,
                "status": file.status,
                "changes": [
                    {"field": c.field, "before": c.before, "after": c.after} for c in file.changes
                ],
            }
            for file in diff.files
        ],
    }
