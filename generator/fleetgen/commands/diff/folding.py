"""Shortens a diff by merging lines that repeat across workloads, clusters or files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.files import FileDiff
from fleetgen.core import alike
from fleetgen.core.changes import Change
from fleetgen.core.text import FEW, some

# Never summarized as a count, which could hide a mistaken deletion or a manual step.
_EACH_BY_NAME = (Kind.DELETION, Kind.RECREATION, Kind.NODE_LABELS)
_MOST_LINES = 12  # per kind; above this, lines that differ in amounts are merged too


class Block(NamedTuple):
    """A group of files, and the field changes that they share."""

    status: str
    paths: list[str]
    changes: list[Change]

    @property
    def rest(self) -> str:
        return f" and {len(self.paths) - 1} more" if self.paths[1:] else ""


class Item(NamedTuple):
    """A line that stands for one or more consequences, and the commands that they share."""

    text: str
    commands: tuple[str, ...]


def items_of(consequences: Sequence[Consequence], verbose: bool) -> list[Item]:
    """Turn consequences of one kind into output lines, merging similar ones unless `verbose`."""
    if verbose:
        return [Item(str(consequence), consequence.commands) for consequence in consequences]
    if consequences[0].kind in _EACH_BY_NAME:
        return list(_naming_each(consequences))
    groups = alike.folded(consequences, _cause, lambda consequence: consequence.sentence)
    if len(groups) > _MOST_LINES:
        groups = alike.folded(consequences, _rough_cause, lambda consequence: consequence.sentence)
    return [Item(_line(group), group[0].commands) for group in groups]


def _naming_each(consequences: Sequence[Consequence]) -> Iterator[Item]:
    """Merge similar consequences in the same clusters into one line that keeps every name."""
    # Sort first, so that merging clusters cannot put an after-sync step ahead of a before-sync step.
    in_turn = sorted(consequences, key=lambda consequence: consequence.is_after_sync)
    clusters = {
        same[0]: ", ".join(dict.fromkeys(consequence.cluster or "" for consequence in same))
        for same in alike.grouped(
            in_turn, lambda consequence: (consequence.sentence, consequence.commands)
        )
    }

    def cause(consequence: Consequence) -> object:
        return (
            consequence
            if consequence.kind is Kind.DELETION
            else (clusters[consequence], _cause(consequence))
        )

    for first, *others in alike.folded(clusters, cause, lambda consequence: consequence.sentence):
        line = f"{clusters[first]}: {first.sentence}" if first.cluster else first.sentence
        names = ", ".join(
            "/".join(name for _, name in consequence.subjects) for consequence in others
        )
        yield Item(f"{line} (the same for {names})" if others else line, first.commands)


def _cause(consequence: Consequence) -> object:
    text = alike.without_subjects(consequence.text, consequence.subjects)
    return text, consequence.images, consequence.commands


def _rough_cause(consequence: Consequence) -> object:
    """Return a grouping key that ignores amounts, but keeps losses apart from gains."""
    if consequence.images or consequence.commands or not consequence.cause:
        return _cause(consequence)
    return consequence.cause, consequence.growth < 1


def _line(group: Sequence[Consequence]) -> str:
    """Summarize similar consequences in one line that shows the worst of them.

    If they all read the same, the line names their clusters. Otherwise it counts the others.
    """
    first, clusters = (
        min(group, key=lambda consequence: consequence.growth),
        list(dict.fromkeys(consequence.cluster or "" for consequence in group)),
    )
    if all(consequence.sentence == first.sentence for consequence in group):
        sentence = alike.with_short_list(first.sentence, first.listed)
        return f"{some(clusters)}: {sentence}" if first.cluster else sentence
    where = [f"clusters {some(clusters)}"] if clusters[1:] else []
    rest = alike.more_like_it([consequence.subjects for consequence in group], *where)
    return f"{alike.with_short_list(str(first), first.listed)} ({rest})"


def blocks_of(files: Sequence[FileDiff], verbose: bool) -> Iterator[Block]:
    """Group field changes by file. Unless `verbose`, list once a change that many files share."""
    files = [file for file in files if not file.is_bookkeeping]
    keys = [list(map(_key, file.changes)) or [(file.status,)] for file in files]
    counts = Counter(key for own in keys for key in own)
    paths: dict[tuple[str, ...], list[str]] = {}
    found = []
    for file, own in zip(files, keys, strict=True):
        for index, key in enumerate(own):
            is_common = not verbose and counts[key] > FEW
            sharing = paths.setdefault(key if is_common else (file.path, *key), [])
            sharing.append(file.path)
            if not sharing[1:]:
                found.append(Block(file.status, sharing, file.changes[index : index + 1]))
    for group in alike.grouped(found, lambda block: (block.status, *block.paths)):
        yield group[0]._replace(changes=[change for block in group for change in block.changes])


def _key(change: Change) -> tuple[str, ...]:
    return change.field, repr(change.before), repr(change.after)
