"""The runners, workloads, pools, clusters and objects that a message is about."""

from collections.abc import Iterable
from typing import NamedTuple


class Subject(NamedTuple):
    noun: str  # such as "pool", or the kind of an object
    name: str

    def __str__(self) -> str:
        return f'{self.noun} "{self.name}"'


class Subjects:
    """The subjects that exist in a run.

    A misspelt name is not a subject, so its finding is not grouped with other findings.
    """

    def __init__(self, subjects: Iterable[Subject] = ()) -> None:
        self._by_name: dict[str, dict[Subject, None]] = {}
        self.learn(subjects)

    def learn(self, subjects: Iterable[Subject]) -> None:
        """Register these subjects, so that `named_in` finds them."""
        for subject in subjects:
            self._by_name.setdefault(subject.name, {})[subject] = None

    def named_in(self, text: str) -> tuple[Subject, ...]:
        """Return the known subjects that the text names, in order of appearance."""
        # The index avoids searching the text for each of a fleet's thousands of names.
        candidates = (
            subject for part in text.split('"') for subject in self._by_name.get(part, ())
        )
        return tuple(dict.fromkeys(subject for subject in candidates if str(subject) in text))
