"""The registry of checks.

A check is a function that takes one type of subject and yields findings.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from fleetgen.core.findings import UNNAMED, Finding, Ignorer, Rule, Severity

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE

Check = TypeVar("Check", bound=Callable[[Any], Iterable[Finding]])

_BY_SUBJECT: dict[type, list[tuple[Callable[[Any], Iterable[Finding]], Rule]]] = defaultdict(list)


def check(rule: str | Rule = UNNAMED, severity: Severity = ERROR) -> Callable[[Check], Check]:
    """Register a function as a check on every subject of its first parameter's type.

    Findings without a rule get `rule`. If `rule` is a name, a new rule is created, and the
    function's docstring describes that rule in the reference.
    """

    def register(function: Check) -> Check:
        subject = next(iter(inspect.get_annotations(function).values()))
        summary = " ".join((function.__doc__ or "").split())
        own = (
            Rule(rule, summary, severity, _integration_of(function))
            if isinstance(rule, str)
            else rule
        )
        _BY_SUBJECT[subject].append((function, own))
        _BY_SUBJECT[subject].sort(key=lambda entry: _order(entry[0]))
        return function

    return register


def _integration_of(function: Callable[..., object]) -> str | None:
    """Return the name of the integration's folder that holds the function, if one does."""
    return function.__module__.partition(".integrations.")[2].partition(".")[0] or None


def _order(function: Callable[..., object]) -> tuple[bool, str]:
    """Put generic checks first, and then sort by module, so that the order of imports has no effect.

    The checks of one module stay as they are written. Findings at one position keep this order.
    """
    return _integration_of(function) is not None, function.__module__


def is_ignored(rule: str, *owners: Ignorer | None) -> bool:
    """Return whether any of the owners lists the rule under `ignore`.

    A check calls this only to leave some owners out of a finding that covers several.
    """
    return any(owner and rule in owner.ignore for owner in owners)


def findings_on(subject: object, *owners: Ignorer | None) -> Iterator[Finding]:
    """Run every check for the subject's type, and yield the findings.

    Warnings that an owner lists under `ignore` are left out.
    """
    for function, rule in _BY_SUBJECT[type(subject)]:
        for found in function(subject):
            finding = replace(found, rule=rule) if found.rule is UNNAMED else found
            if finding.is_error or not is_ignored(finding.rule.name, *owners, *finding.also_about):
                yield finding
