"""Tells which messages say the same thing of different entries, pools or clusters."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from fleetgen.core.text import FEW, some

T = TypeVar("T")

# How every message names what it is about. A capital starts the kind of an object, and after
# "no" comes a wrong name, which is a cause of its own.
_SUBJECT = re.compile(
    r'(?<!\bno )\b(runner set|runner|workload|pool|cluster|release|[A-Z]\w+) "([^"]*)"'
)
_WORD = re.compile(r"[\w.-]+")
_FIGURE = re.compile(r"(?<![\w./:-])[0-9][\w.]*|(?<==)[\w.-]+")
_NAME = r"(?!(?:and|or|so|where|which) )[\w./=*-]+"
_LIST = re.compile(rf"(?<![\w./=*-]){_NAME}(?:, {_NAME})+")


def subjects(message: str) -> list[str]:
    """The names of the entries, pools, clusters and objects that a message is about."""
    return [name for _, name in _SUBJECT.findall(message)]


def without_subjects(message: str, advice: str = "") -> str:
    """What is left of a message and its advice without the names of what they are about."""
    names = set(subjects(message))
    advice = _WORD.sub(lambda word: "*" if word[0] in names else word[0], advice)
    return _SUBJECT.sub(r"\1 *", f"{message}\n{advice}")


def without_figures(text: str) -> str:
    """What is left without amounts, the values of labels, and lists of names."""
    return _LIST.sub("*", _FIGURE.sub("*", text))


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


def more_like_it(messages: Sequence[str], *also: str) -> str:
    """Stands for all of some alike messages but the first, and names the subjects that vary."""
    names: dict[str, dict[str, None]] = {}
    for message in messages:
        for noun, name in _SUBJECT.findall(message):
            names.setdefault(noun, {})[name] = None
    varying = [f"{noun}s {some(list(each))}" for noun, each in names.items() if len(each) > 1]
    about = "; ".join([*varying, *also])
    return f"{len(messages) - 1} more like it" + (f", among {about}" if about else "")


def in_short(messages: Iterable[str]) -> list[str]:
    """One line for each group of alike messages."""
    groups = folded(messages, lambda each: without_figures(without_subjects(each)), str)
    return [f"{group[0]} ({more_like_it(group)})" if group[1:] else group[0] for group in groups]


def with_short_lists(message: str) -> str:
    return _LIST.sub(lambda names: some(names[0].split(", "), 2 * FEW), message)
