"""Compares two rendered trees. Objects are paired by identity, as their file names can change."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace

from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.changes import Change, compare, with_configs_parsed
from fleetgen.core.credentials.documents import find_credentials
from fleetgen.core.credentials.mask import Mask
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node, Position
from fleetgen.core.subjects import Subject
from fleetgen.core.yaml_in import read_documents
from fleetgen.render.gitops.argocd import MARKERS
from fleetgen.render.parts import NAMESPACES

_FLOAT = re.compile(r"-?[0-9]{1,20}\.[0-9]{1,20}0")

# Names what a file installs, from its path within a cluster's folder and its content.
SubjectOf = Callable[[str, Node], Subject | None]


@dataclass(frozen=True)
class FileDiff:
    old_path: str | None
    new_path: str | None
    before: Node
    after: Node
    changes: list[Change]  # with credentials hidden

    @property
    def status(self) -> str:
        if self.old_path and self.new_path:
            return "changed"
        return "added" if self.new_path else "removed"

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def within_cluster(self) -> str:
        return within_cluster(self.path)

    @property
    def document(self) -> Node:
        """Return the new document, or the old document if the file was removed."""
        return self.after if self.new_path else self.before

    @property
    def is_bookkeeping(self) -> bool:
        """Return whether the file has no changed field, or is only derived from other files."""
        is_unchanged = self.status == "changed" and not self.changes
        is_derived = self.path.endswith(("/README.md", "/kustomization.yaml"))
        return is_unchanged or is_derived or self.within_cluster.startswith(MARKERS)

    @property
    def new_images(self) -> tuple[str, ...]:
        values = (change.after for change in self.changes if change.path[-1:] == ("image",))
        return tuple(dict.fromkeys(str(value) for value in values if isinstance(value, str)))

    def masked(self, mask: Mask) -> "FileDiff":
        old, new = (path and mask.message(path) for path in (self.old_path, self.new_path))
        return replace(self, old_path=old, new_path=new)

    def touches(self, *prefix: str) -> bool:
        """Return whether any changed field is at or under the path `prefix`."""
        return any(change.path[: len(prefix)] == prefix for change in self.changes)


def cluster_of(path: str) -> str:
    return path.partition("/")[0]


def within_cluster(path: str) -> str:
    return path.partition("/")[2]


def is_manifest(path: str) -> bool:
    """Return whether a path within a cluster's folder holds one plain Kubernetes object."""
    return path.startswith(("manifests/", f"{NAMESPACES}/")) and not path.endswith(
        "/kustomization.yaml"
    )


def compare_trees(
    before: Mapping[str, str],
    after: Mapping[str, str],
    renamed: Mapping[str, str],
    subject_of: SubjectOf,
    mask: Mask,
) -> list[FileDiff]:
    """Return the files that differ, removed files first.

    `renamed` maps old cluster names to new names. `mask` learns the credentials on both sides, and
    hides them in the changes.
    """
    old = {path: read(path, text) for path, text in before.items() if after.get(path) != text}
    new = {path: read(path, text) for path, text in after.items() if before.get(path) != text}
    for document in (*old.values(), *new.values()):
        mask.learn(find_credentials(document))
    old_paths = dict(_pairs(old, new, renamed, subject_of))
    absent = Node({}, Position(""))
    gone = sorted(old.keys() - old_paths.values())
    diffs = [FileDiff(path, None, old[path], absent, []) for path in gone]
    for path in sorted(new):
        if (old_path := old_paths.get(path)) is None:
            diffs.append(FileDiff(None, path, absent, new[path], []))
        else:
            sides = old[old_path], new[path]
            changes = compare(*(mask.data(side) for side in sides))
            diffs.append(FileDiff(old_path, path, *sides, list(changes)))
    return diffs


def _pairs(
    old: Mapping[str, Node],
    new: Mapping[str, Node],
    renamed: Mapping[str, str],
    subject_of: SubjectOf,
) -> Iterator[tuple[str, str]]:
    """Yield (new path, old path) for each file on both sides, matched by identity or else by path."""

    def place(path: str) -> tuple[str, str]:
        return renamed.get(cluster_of(path), cluster_of(path)), within_cluster(path)

    def identity(path: str, document: Node) -> Hashable:
        cluster, file = place(path)
        if is_manifest(file) and document.entries:
            return cluster, ObjectId.of(document)
        return cluster, subject_of(file, document) or file

    unpaired = {identity(path, document): path for path, document in old.items()}
    others = []
    for path, document in new.items():
        if old_path := unpaired.pop(identity(path, document), None):
            yield path, old_path
        else:
            others.append(path)
    # A release whose scale set is renamed is still the same release, and a damaged file has no identity.
    by_place = {place(path): path for path in unpaired.values()}
    for path in others:
        old_path = by_place.get(place(path))
        if old_path and not (is_manifest(within_cluster(path)) and old[old_path].entries):
            yield path, old_path


def _with_floats(node: Node) -> Node:
    """Normalize an unquoted `1.10` to the number 1.1, so that it differs from the string `"1.10"`."""
    if isinstance(node.value, dict):
        entries = {key: _with_floats(child) for key, child in node.value.items()}
        return Node(entries, node.position)
    if isinstance(node.value, list):
        return Node(list(map(_with_floats, node.value)), node.position)
    if node.text and not node.quoted and _FLOAT.fullmatch(node.text):
        return Node(repr(float(node.text)), node.position)
    return node


def documents_in(path: str, text: str) -> list[Node]:
    """Parse a YAML file's non-empty mappings. Return none for other files or invalid YAML."""
    try:
        documents = read_documents(text, path) if path.endswith(".yaml") else []
    except Refusal:  # committed with a merge conflict, perhaps
        documents = []
    return [document for document in documents if document.entries]


def read(path: str, text: str) -> Node:
    """Parse a rendered file into a single YAML node, for comparison field by field."""
    documents = documents_in(path, text)
    file = within_cluster(path)
    if documents and (is_manifest(file) or not file.startswith("gitops/")):
        return _with_floats(with_configs_parsed(documents[0]))
    # Key by kind, as a file may hold two objects. Flux's ConfigMap only repeats a values file.
    by_kind = {str(document.child("kind").text): document for document in documents}
    return Node(by_kind, Position(path)).without("ConfigMap")
