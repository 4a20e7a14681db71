"""Tells which messages say the same thing of different entries, pools or clusters."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Protocol, TypeVar

from fleetgen.core.subjects import Subject, Subjects
from fleetgen.core.text import FEW, some

T = TypeVar("T")


class Named(Protocol):
    @property
    def name(self) -> str: ...


def without_subjects(text: str, subjects: Iterable[Subject], advice: str = "") -> tuple[str, str]:
    """Blank out the names of the subjects, which advice may give without their nouns."""
    for subject in subjects:
        text = text.replace(str(subject), subject.noun)
        if subject.name in advice:
            advice = re.sub(rf"(?<![\w.-]){re.escape(subject.name)}(?![\w.-])", "*", advice)
    return text, advice


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def folded(
    items: Iterable[T], alike: Callable[[T], Hashable], same: Callable[[T], Hashable]
) -> list[list[T]]:
    """Groups of items that are the `same`, joined where more than a few such groups are `alike`."""
    groups = []
    for group in grouped(items, alike):
        parts = grouped(group, same)
        groups += parts if len(parts) <= FEW else [group]
    return groups


def more_like_it(subjects: Sequence[Sequence[Subject]], *also: str) -> str:
    """Stands for all of some alike messages but the first, and names the subjects that vary."""
    names: dict[str, dict[str, None]] = {}
    for own in subjects:
        for noun, name in own:
            names.setdefault(noun, {})[name] = None
    varying = [f"{noun}s {some(list(each))}" for noun, each in names.items() if len(each) > 1]
    about = "; ".join([*varying, *also])
    return f"{len(subjects) - 1} more like it" + (f", among {about}" if about else "")


def in_short(messages: Iterable[str], subjects: Subjects) -> list[str]:
    """Return one line for each group of messages that differ only in their subjects."""
    about = {message: subjects.named_in(message) for message in messages}
    return [
        f"{first} ({more_like_it([about[each] for each in (first, *rest)])})" if rest else first
        for first, *rest in folded(about, lambda each: without_subjects(each, about[each]), str)
    ]


def with_short_list(text: str, listed: Sequence[Named]) -> str:
    """Cut short the list of these names in the text."""
    names = [each.name for each in listed]
    return text.replace(", ".join(names), some(names, 2 * FEW))
