"""The findings that a change adds and resolves."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from fleetgen.core.findings import Finding


class FindingChanges(NamedTuple):
    added: list[Finding]
    resolved: list[Finding]


def changed_findings(before: Sequence[Finding], after: Sequence[Finding]) -> FindingChanges:
    """Compare findings apart from their lines. One whose figures change is added, and not resolved."""
    known = {(each.rule, each.message) for each in before}
    remaining = set(map(_topic, after))
    return FindingChanges(
        added=[each for each in after if (each.rule, each.message) not in known],
        resolved=[each for each in before if _topic(each) not in remaining],
    )


def _topic(finding: Finding) -> Hashable:
    return finding.rule, finding.subjects
