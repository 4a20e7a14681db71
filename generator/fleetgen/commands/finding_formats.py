"""Findings for programs: JSON, GitHub's workflow commands, and SARIF."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from fleetgen.core.data import Json
from fleetgen.core.findings import Finding, Severity


def finding_json(finding: Finding) -> Json:
    return {
        "rule": finding.rule.name,
        "severity": str(finding.rule.severity),
        **finding.position._asdict(),
        "message": finding.message,
        "details": list(finding.details),
        "fix": finding.fix,
    }


def _full_text(finding: Finding) -> str:
    return "\n".join([finding.message, *finding.details, f"fix: {finding.fix}"])


def github_annotation(finding: Finding) -> str:
    """Format a finding as a GitHub Actions workflow command.

    The message repeats the position, because GitHub shows only 10 annotations of each level and
    logs only their messages.
    """

    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in text)

    file, line, column = finding.position
    level = "notice" if finding.rule.severity is Severity.NOTE else finding.rule.severity
    where = f"file={escaped(file, ':,')},line={line},col={column},title={finding.rule.name}"
    return f"::{level} {where}::{escaped(f'{finding.position}: {_full_text(finding)}')}"


def sarif(findings: Sequence[Finding]) -> Json:
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "defaultConfiguration": {"level": str(rule.severity)},
        }
        for rule in dict.fromkeys(finding.rule for finding in findings)
    ]
    run = {
        "tool": {"driver": {"name": "fleetgen", "rules": rules}},
        "results": [_sarif_result(finding) for finding in findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _sarif_result(finding: Finding) -> Json:
    file, line, column = finding.position
    location = {
        "artifactLocation": {
            "uri": Path(file).as_uri() if Path(file).is_absolute() else quote(file)
        },
        "region": {"startLine": line, "startColumn": column},
    }
    return {
        "ruleId": finding.rule.name,
        "level": str(finding.rule.severity),
        "message": {"text": _full_text(finding)},
        "locations": [{"physicalLocation": location}],
    }
