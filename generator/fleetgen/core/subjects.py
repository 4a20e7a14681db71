"""The runners, workloads, pools, clusters and objects that a message is about."""

from collections.abc import Iterable
from typing import NamedTuple


class Subject(NamedTuple):
    noun: str  # such as "pool", or the kind of an object
    name: str

    def __str__(self) -> str:
        return f'{self.noun} "{self.name}"'


class Subjects:
    """The subjects that exist in a run. A misspelt name is none, and so stays a cause of its own."""

    def __init__(self, subjects: Iterable[Subject] = ()) -> None:
        self._by_name: dict[str, dict[Subject, None]] = {}
        self.learn(subjects)

    def learn(self, subjects: Iterable[Subject]) -> None:
        for subject in subjects:
            self._by_name.setdefault(subject.name, {})[subject] = None

    def named_in(self, text: str) -> tuple[Subject, ...]:
        """Return those that the text names, in its order."""
        # The index spares a search for each of a fleet's thousands of names.
        candidates = (each for part in text.split('"') for each in self._by_name.get(part, ()))
        return tuple(dict.fromkeys(each for each in candidates if str(each) in text))
