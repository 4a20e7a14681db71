"""A rule is one small function. Its docstring is its entry in the rule reference."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from fleetgen.core.findings import Finding, Rule, Severity
from fleetgen.core.source import Position
from fleetgen.policy.pools import Described

T = TypeVar("T")


class Problem(NamedTuple):
    position: Position
    message: str
    fix: str
    details: Sequence[str] = ()
    also_about: Sequence[Described] = ()  # whose `ignore` silences it too


@dataclass(frozen=True)
class Check(Generic[T]):
    rule: Rule
    find: Callable[[T], Iterable[Problem]]

    def findings(self, subject: T, *owners: Described) -> Iterator[Finding]:
        for problem in self.find(subject):
            ignored = any(self.rule.name in o.ignore for o in (*owners, *problem.also_about))
            if self.rule.severity is Severity.ERROR or not ignored:
                yield self.rule.at(problem.position, problem.message, problem.fix, problem.details)


def rule(name: str, severity: Severity) -> Callable[[Callable[[T], Iterable[Problem]]], Check[T]]:
    def define(find: Callable[[T], Iterable[Problem]]) -> Check[T]:
        return Check(Rule(name, " ".join((inspect.getdoc(find) or "").split()), severity), find)

    return define


ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE
