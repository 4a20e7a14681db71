"""Compares two rendered trees, file by file."""

from collections.abc import Mapping
from dataclasses import dataclass

from fleetgen.core.changes import Change, compare, with_configs_parsed
from fleetgen.core.credentials.documents import find_credentials
from fleetgen.core.credentials.mask import Mask
from fleetgen.core.data import Json
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node, Position
from fleetgen.core.yaml_in import read_documents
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

    @property
    def new_images(self) -> tuple[str, ...]:
        values = (change.after for change in self.changes if change.path[-1:] == ("image",))
        return tuple(dict.fromkeys(str(value) for value in values if isinstance(value, str)))

    def touches(self, *prefix: str) -> bool:
        return any(change.path[: len(prefix)] == prefix for change in self.changes)


def compare_trees(
    before: Mapping[str, str], after: Mapping[str, str], mask: Mask
) -> list[FileDiff]:
    """Removed files first. `mask` learns the credentials on both sides, and hides them all."""
    differing = [path for path in sorted(after) if before.get(path) != after[path]]
    paths = [*sorted(before.keys() - after.keys()), *differing]
    sides = {path: [read(path, side.get(path, "")) for side in (before, after)] for path in paths}
    for documents in sides.values():
        mask.learn(found for document in documents for found in find_credentials(document))
    diffs = []
    for path, documents in sides.items():
        old, new = map(mask.data, documents)
        if path not in after:
            diffs.append(FileDiff(path, "removed", old, []))
        elif path not in before:
            diffs.append(FileDiff(path, "added", new, []))
        else:
            diffs.append(FileDiff(path, "changed", new, list(compare(old, new))))
    return diffs


def parse(path: str, text: str) -> Json:
    document: Json = read(path, text).plain()
    return document


def read(path: str, text: str) -> Node:
    try:
        documents = read_documents(text, path) if path.endswith(".yaml") else []
    except Refusal:  # committed with a merge conflict, perhaps
        documents = []
    documents = [document for document in documents if document.entries]
    if documents and ("/gitops/" not in path or NAMESPACES in path):
        return with_configs_parsed(documents[0])
    # By kind, as a file may hold two. Flux's ConfigMap only repeats a values file.
    by_kind = {str(document.child("kind").text): document for document in documents}
    return Node(by_kind, Position(path)).without("ConfigMap")
