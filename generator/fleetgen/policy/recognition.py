"""Distinguishes policies and manifests from other files, whose content errors must not quote.

A wrong path or a wide glob can match a .env file, a private key or a kubeconfig, and errors end up
in CI logs.
"""

import re
from dataclasses import replace
from pathlib import Path

from fleetgen.core.errors import LIMIT_EXCEEDED
from fleetgen.core.findings import Finding, Refusal, Unavailable
from fleetgen.core.source import Node, Position
from fleetgen.core.yaml_in import decode, read_bytes
from fleetgen.policy.document import EXTENSION_PREFIX, PolicyFile

_TEXT_KEYS = ("apiVersion", "kind", "include", "output")
_TOP_LEVEL_KEY = re.compile(r"""(?m)^["']?([\w.-]++)["']?:(?=\s)[ \t]*+["']?([\w/.]++)?""")


def is_policy(document: Node) -> bool:
    """Return whether a document declares itself a policy, or has mostly policy keys."""
    version, kind = (document.child(key).text for key in ("apiVersion", "kind"))
    if version is not None:
        return version.startswith("fleetgen")
    if kind is not None:
        return kind.casefold() == "fleet"
    if document.text is not None or document.items:
        return False
    foreign = foreign_keys(document)
    own = (document.entries.keys() & PolicyFile.known_keys()) - {*foreign, *_TEXT_KEYS}
    return len(own) >= len(foreign)


def foreign_keys(document: Node) -> list[str]:
    """Return the document's top-level keys that suggest that it is not a policy.

    These are unknown keys, and known keys that hold a scalar where a policy has a map or list.
    """
    return [
        key
        for key, node in document.entries.items()
        if key not in _TEXT_KEYS and not key.startswith(EXTENSION_PREFIX)
        if key not in PolicyFile.known_keys() or node.text is not None
    ]


def resembles_policy(path: Path) -> bool:
    """Return whether a file that does not parse looks like a policy, by its top-level keys."""
    position = Position(str(path))
    keys = {k: Node(word or None, position) for k, word in _TOP_LEVEL_KEY.findall(_text(path))}
    return bool(keys) and is_policy(Node(keys, position))


def resembles_manifest(path: Path) -> bool:
    """Return whether a file that does not parse looks like Kubernetes objects with no Secret."""
    text = _text(path)
    has_keys = all(re.search(rf"\b{key}\W?:", text) for key in ("apiVersion", "kind", "metadata"))
    return has_keys and not re.search(r"\bkind\W{1,8}Secret\b", text)


def _text(path: Path) -> str:
    try:
        content = read_bytes(path)
    except Unavailable:
        return ""
    try:
        return decode(content, str(path))
    except Refusal:
        return content.decode(errors="replace")


def unquoted(error: Finding, named_at: Position, subject: str, fix: str) -> Refusal:
    """Return a `Refusal` for a file's YAML parse error, without quoting the file's content.

    The error is reported at `named_at`, the line of the policy that names the file.
    """
    reason = error.message if error.rule is LIMIT_EXCEEDED else "the first error is here"
    message = f"{subject} cannot be read as YAML"
    details = (f"{error.position}: {reason}",)
    return Refusal(replace(error, position=named_at, message=message, fix=fix, details=details))
