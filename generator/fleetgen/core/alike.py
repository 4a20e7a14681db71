"""Groups messages that say the same thing about different runners, workloads, pools or clusters."""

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
    """Remove the subjects' names from a message and its advice, so that similar messages match.

    In the message, `pool "a"` becomes `pool`. In the advice, the bare name becomes `*`.
    """
    for subject in subjects:
        text = text.replace(str(subject), subject.noun)
        if subject.name in advice:
            advice = re.sub(rf"(?<![\w.-]){re.escape(subject.name)}(?![\w.-])", "*", advice)
    return text, advice


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Group items by key, in order of first appearance."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def folded(
    items: Iterable[T], alike: Callable[[T], Hashable], same: Callable[[T], Hashable]
) -> list[list[T]]:
    """Group items by their `same` key, and merge similar groups if there are many of them.

    Groups are similar if they share an `alike` key. They merge if there are more than `FEW`.
    """
    groups = []
    for group in grouped(items, alike):
        parts = grouped(group, same)
        groups += parts if len(parts) <= FEW else [group]
    return groups


def more_like_it(subjects: Sequence[Sequence[Subject]], *also: str) -> str:
    """Return the "N more like it" line for a group of similar messages.

    The line names the pools, clusters or other subjects that differ between the messages.
    """
    names: dict[str, dict[str, None]] = {}
    for own in subjects:
        for noun, name in own:
            names.setdefault(noun, {})[name] = None
    varying = [
        f"{noun}s {some(list(of_noun))}" for noun, of_noun in names.items() if len(of_noun) > 1
    ]
    about = "; ".join([*varying, *also])
    return f"{len(subjects) - 1} more like it" + (f", among {about}" if about else "")


def in_short(messages: Iterable[str], subjects: Subjects) -> list[str]:
    """Return one line per message, or one per large group that differs only in names of subjects.

    A subject is what a message is about, such as a pool or a cluster.
    """
    about = {message: subjects.named_in(message) for message in messages}
    return [
        f"{first} ({more_like_it([about[text] for text in (first, *rest)])})" if rest else first
        for first, *rest in folded(about, lambda text: without_subjects(text, about[text]), str)
    ]


def with_short_list(text: str, listed: Sequence[Named]) -> str:
    """Abbreviate the comma-separated list of the `listed` names in the text."""
    names = [item.name for item in listed]
    return text.replace(", ".join(names), some(names, 2 * FEW))
