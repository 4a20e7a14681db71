"""Says once what a diff has for many entries, clusters or files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetgen.commands.diff.consequence import Consequence, Kind
from fleetgen.commands.diff.files import FileDiff
from fleetgen.core import alike
from fleetgen.core.changes import Change
from fleetgen.core.text import FEW, some

# A count would hide the one that is a mistake, or a step that someone must take.
_EACH_BY_NAME = (Kind.DELETION, Kind.RECREATION, Kind.NODE_LABELS)
_MOST_LINES = 12  # of one kind; past that, those that differ in figures are joined too


class Block(NamedTuple):
    """Files with what changed in each of them."""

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
    """For consequences of one kind."""
    if verbose:
        return [Item(str(each), each.commands) for each in consequences]
    if consequences[0].kind in _EACH_BY_NAME:
        return list(_naming_each(consequences))
    groups = alike.folded(consequences, _cause, lambda each: each.sentence)
    if len(groups) > _MOST_LINES:
        groups = alike.folded(consequences, _rough_cause, lambda each: each.sentence)
    return [Item(_line(group), group[0].commands) for group in groups]


def _naming_each(consequences: Sequence[Consequence]) -> Iterator[Item]:
    """Joins what is said of several things in the same clusters, and leaves out no name."""
    # Joining clusters must not put a step of one ahead of its turn in another.
    in_turn = sorted(consequences, key=lambda each: each.is_after_sync)
    clusters = {
        same[0]: ", ".join(dict.fromkeys(each.cluster or "" for each in same))
        for same in alike.grouped(in_turn, lambda each: (each.sentence, each.commands))
    }

    def cause(each: Consequence) -> object:
        return each if each.kind is Kind.DELETION else (clusters[each], _cause(each))

    for first, *others in alike.folded(clusters, cause, lambda each: each.sentence):
        line = f"{clusters[first]}: {first.sentence}" if first.cluster else first.sentence
        names = ", ".join("/".join(name for _, name in each.subjects) for each in others)
        yield Item(f"{line} (the same for {names})" if others else line, first.commands)


def _cause(consequence: Consequence) -> object:
    text = alike.without_subjects(consequence.text, consequence.subjects)
    return text, consequence.images, consequence.commands


def _rough_cause(consequence: Consequence) -> object:
    if consequence.images or consequence.commands or not consequence.cause:
        return _cause(consequence)
    return consequence.cause, consequence.growth < 1


def _line(group: Sequence[Consequence]) -> str:
    first, clusters = (
        min(group, key=lambda each: each.growth),
        list(dict.fromkeys(each.cluster or "" for each in group)),
    )
    if all(each.sentence == first.sentence for each in group):
        sentence = alike.with_short_list(first.sentence, first.listed)
        return f"{some(clusters)}: {sentence}" if first.cluster else sentence
    where = [f"clusters {some(clusters)}"] if clusters[1:] else []
    rest = alike.more_like_it([each.subjects for each in group], *where)
    return f"{alike.with_short_list(str(first), first.listed)} ({rest})"


def blocks_of(files: Sequence[FileDiff], verbose: bool) -> Iterator[Block]:
    """What more than a few files have in common is taken out of each."""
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
