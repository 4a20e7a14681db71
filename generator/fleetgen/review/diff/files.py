"""Compares two rendered trees, file by file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fleetgen.core.changes import Change, compare
from fleetgen.core.data import Json
from fleetgen.core.findings import Refusal
from fleetgen.core.yaml_in import load
from fleetgen.outputs.parts import NAMESPACES


@dataclass(frozen=True)
class FileDiff:
    path: str
    status: str  # removed, added or changed
    document: Json  # the newer one
    changes: list[Change]

    @property
    def cluster(self) -> str:
        return self.path.partition("/")[0]

    @property
    def within_cluster(self) -> str:
        return self.path.partition("/")[2]

    def touches(self, *prefix: str) -> bool:
        return any(change.path[: len(prefix)] == prefix for change in self.changes)


def compare_trees(before: Mapping[str, str], after: Mapping[str, str]) -> list[FileDiff]:
    """Removed files first."""
    diffs = [
        FileDiff(p, "removed", parse(p, before[p]), [])
        for p in sorted(before.keys() - after.keys())
    ]
    for path in sorted(after):
        if path not in before:
            diffs.append(FileDiff(path, "added", parse(path, after[path]), []))
        elif before[path] != after[path]:
            old, new = parse(path, before[path]), parse(path, after[path])
            diffs.append(FileDiff(path, "changed", new, list(compare(old, new))))
    return diffs


def parse(path: str, text: str) -> Json:
    try:
        documents: list[Any] = load(text, path) if path.endswith(".yaml") else []
    except Refusal:  # committed with a merge conflict, perhaps
        return {}
    documents = [document for document in documents if isinstance(document, dict)]
    if "/gitops/" not in path or NAMESPACES in path:
        return dict(documents[0]) if documents else {}
    # By kind, as a file may hold two. Flux's ConfigMap only repeats a values file.
    return {str(d.get("kind")): d for d in documents if d.get("kind") != "ConfigMap"}
