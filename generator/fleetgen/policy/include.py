"""Reads a policy file and all its included files into one tree."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fleetgen.core.composer import defined_twice
from fleetgen.core.credentials.documents import find_credentials
from fleetgen.core.errors import (
    CONFLICTING_KEYS,
    INVALID_INCLUDE,
    INVALID_VALUE,
    LIMIT_EXCEEDED,
    MISSING_KEY,
)
from fleetgen.core.findings import Refusal, Report, Unavailable, suggest
from fleetgen.core.source import Node, Position
from fleetgen.core.yaml_in import read_file
from fleetgen.policy.document import EXTENSION_PREFIX, SECTIONS, PolicyFile
from fleetgen.policy.extends import listed
from fleetgen.policy.recognition import foreign_keys, is_policy, resembles_policy, unquoted

MAX_INCLUDE_DEPTH = 16

_REPEATABLE = ("apiVersion", "kind")
_INCLUDE_ONLY_POLICIES = "include only files with a policy's sections, such as `runners`"


def read_tree(path: Path, report: Report) -> Node:
    documents = list(_documents(path, read_file(path, report), (), {path.resolve()}, report))
    if not documents:
        raise MISSING_KEY.refuse(
            Position(str(path)),
            "the policy is empty",
            "start it with `apiVersion: fleetgen/v1` and `kind: Fleet`, or run `fleetgen init`",
        )
    top: dict[str, Node] = {}
    sections: dict[str, dict[str, Node]] = {name: {} for name in SECTIONS}
    for document in documents:
        extensions = (name for name in document.entries if name.startswith(EXTENSION_PREFIX))
        report.add(*PolicyFile.unknown_keys(document.without(*extensions)))
        for name, node in document.entries.items():
            if name in sections:
                with report.collecting():
                    _add_all(sections[name], _as_map(node, f"`{name}`").entries, report)
            elif name in _REPEATABLE and name in top and top[name].text == node.text:
                continue
            elif name != "include" and name in PolicyFile.known_keys() and node.value is not None:
                _add_all(top, {name: node}, report)
    root = documents[0]
    return Node(top | {n: Node(sections[n], root.at(n)) for n in sections}, root.position)


def _add_all(known: dict[str, Node], more: Mapping[str, Node], report: Report) -> None:
    for name, node in more.items():
        if known.setdefault(name, node) is not node:
            report.add(defined_twice(name, known[name], node))


def _as_map(node: Node, what: str) -> Node:
    if isinstance(node.value, str) or node.items:
        raise INVALID_VALUE.refuse(
            node.position, f"{what} cannot be {node.shape}", "make it a map: `name: ...`"
        )
    return node


def _documents(
    path: Path, own: Sequence[Node], via: tuple[Path, ...], seen: set[Path], report: Report
) -> Iterator[Node]:
    chain = (*via, path.resolve())
    for document in own:
        report.mask.learn(find_credentials(document))
        if document.text is not None:  # for example, a .env file or a private key
            raise INVALID_VALUE.refuse(
                document.position,
                "a policy file cannot be plain text",
                "make it a map: `name: ...`",
            )
        yield _as_map(document, "a policy file")
        if via and "output" in document.entries:
            raise CONFLICTING_KEYS.refuse(
                document.at("output"), "an included file sets `output`", "move it to the main file"
            )
        include = document.child("include")
        patterns = [include] if include.entries else listed(include)
        for pattern in patterns:
            for included in _matches(pattern, path, chain):
                if included.resolve() in seen:
                    continue
                seen.add(included.resolve())
                try:
                    documents = _read_included(included, pattern, report)
                except Unavailable as error:
                    fix = "correct the path, which is relative to the including file"
                    raise INVALID_INCLUDE.refuse(pattern.position, str(error), fix) from error
                yield from _documents(included, documents, chain, seen, report)


def _read_included(path: Path, pattern: Node, report: Report) -> list[Node]:
    """Read an included file.

    If the file is not a policy, report the error at `pattern` and quote none of the file, which may
    hold credentials.
    """
    duplicates, subject = Report(), f"the included file {path}"
    try:
        documents = read_file(path, duplicates)
    except Refusal as refusal:
        if resembles_policy(path):
            raise
        fix = f"correct that line, or {_INCLUDE_ONLY_POLICIES}"
        raise unquoted(refusal.findings[0], pattern.position, subject, fix) from None
    for document in documents:
        if not is_policy(document):
            raise _not_a_policy(document, pattern.position, subject)
    report.add(*duplicates.findings)
    return documents


def _not_a_policy(document: Node, included_at: Position, subject: str) -> Refusal:
    fix = _INCLUDE_ONLY_POLICIES
    if stated := [key for key in _REPEATABLE if document.child(key).text is not None]:
        detail = f"{document.at(stated[0])}: `{stated[0]}` has the wrong value for a policy"
    elif foreign := foreign_keys(document):
        detail = f"{document.at(foreign[0])}: this is not a section of a policy"
        if foreign[0] not in PolicyFile.known_keys():
            fix = suggest(foreign[0], PolicyFile.known_keys(), fix)
    else:
        detail = f"{document.position}: this is {'a list' if document.items else 'plain text'}"
    return INVALID_VALUE.refuse(included_at, f"{subject} is not a policy", fix, [detail])


def _matches(pattern: Node, including: Path, chain: tuple[Path, ...]) -> list[Path]:
    def refusal(problem: str, fix: str) -> Refusal:
        return INVALID_INCLUDE.refuse(pattern.position, f"include {pattern.shape} {problem}", fix)

    if not pattern.text or not pattern.text.isprintable():
        raise refusal("is not a path", "list files or globs, such as runners/*.yaml")
    if len(chain) > MAX_INCLUDE_DEPTH:
        raise LIMIT_EXCEEDED.refuse(
            pattern.position,
            f"includes nest more than {MAX_INCLUDE_DEPTH} deep",
            "include these files from the main one",
        )
    names = sorted(glob.glob(pattern.text, root_dir=including.parent, recursive=True))  # noqa: PTH207
    found = [Path(os.path.normpath(including.parent / name)) for name in names]
    found = [path for path in found if path.is_file()]
    if not found:
        raise refusal(
            "matches no file", f"correct the path, which is relative to {including.parent}/"
        )
    if not glob.has_magic(pattern.text) and found[0].resolve() in chain:
        raise refusal("leads back to a file that includes it", "remove one of the includes")
    return found
