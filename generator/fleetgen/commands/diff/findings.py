"""The findings that a change adds and resolves."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from fleetgen.core.findings import Finding


class FindingChanges(NamedTuple):
    added: list[Finding]
    resolved: list[Finding]


def changed_findings(before: Sequence[Finding], after: Sequence[Finding]) -> FindingChanges:
    """Return the findings that a change adds and resolves, ignoring line numbers.

    A finding whose figures change counts as added, and its old version does not count as resolved.
    """
    known = {(finding.rule, finding.message) for finding in before}
    remaining = set(map(_topic, after))
    return FindingChanges(
        added=[finding for finding in after if (finding.rule, finding.message) not in known],
        resolved=[finding for finding in before if _topic(finding) not in remaining],
    )


def _topic(finding: Finding) -> Hashable:
    return finding.rule, finding.subjects
