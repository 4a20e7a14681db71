"""Takes credentials out of the input before anything else reads it."""

import re

from fleetgen.core.source import Node
from fleetgen.importing.log import Log

SECRET = "github-app"  # the name given in place of inline GitHub credentials
ENV_SECRET = "runner-credentials"
REDACTED = "REDACTED"

_WORDS = (
    r"token|secret|passw(?:or)?d|(?<![a-z])(?:pass|pat|pwd)|credentials?"
    r"|(?:api|access|private|secret|license)[_-]?key"
)
_SECRET_NAME = re.compile(rf"(?i)(?:{_WORDS})s?$|_(?:key|auth)$|^authorization$")
_NAMES_AN_OBJECT = re.compile(r"(?i)(?:config|pull|existing|tls)secrets?$|^secret$")
_HARMLESS = re.compile(r"(?i)true|false|[01]|/[\w./-]*|\$[({]?\w+[)}]?|")
_IN_TEXT = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[abp]-|nvapi-)[\w-]{12,}|\bAKIA[0-9A-Z]{16}\b"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|(?<=://)[^/\s:@$]*:[^/\s$][^/\s]*(?=@)"
    rf"|(?P<lead>(?i:(?:{_WORDS})=|--[\w-]{{0,40}}(?:{_WORDS}) +|bearer +)[\"']?)[^\s\"'$/-][^\s\"']*"
)


def without_credentials(node: Node, log: Log, key: str = "") -> Node:
    if key == "githubConfigSecret" and node.entries:
        log.loss(
            node.position,
            f'inline credentials are not copied; put them in a Secret named "{SECRET}"',
        )
        return Node(SECRET, node.position)
    if isinstance(node.value, dict):
        return _map(node, log, key)
    if isinstance(node.value, list):
        flags = ["", *(item.text or "" for item in node.value)]  # as in [--token, abc]
        return Node(
            [
                without_credentials(item, log, flag if re.fullmatch(r"--[\w-]+", flag) else key)
                for flag, item in zip(flags, node.value, strict=False)
            ],
            node.position,
        )
    if node.text is None or (clean := _cleaned(key, node.text)) == node.text:
        return node
    log.loss(node.position, f"what looks like a credential is replaced with {REDACTED}")
    return Node(clean, node.position)


def _cleaned(name: str, text: str) -> str:
    is_named_secret = _SECRET_NAME.search(name) and not _NAMES_AN_OBJECT.search(name)
    if is_named_secret and not _HARMLESS.fullmatch(text) and not text.startswith("--"):
        return REDACTED
    return _IN_TEXT.sub(lambda match: (match["lead"] or "") + REDACTED, text)


def _map(node: Node, log: Log, key: str) -> Node:
    name, value = node.child("name").text or "", node.child("value").text
    if value is not None and _cleaned(name, value) != value:
        if key not in ("env", "dockerEnv"):  # a header, or a Helm parameter
            return node.with_entries({"value": without_credentials(node.child("value"), log, name)})
        log.loss(
            node.at("value"),
            f'{name} looks like a credential; put it in a Secret named "{ENV_SECRET}"',
        )
        reference = {"secretKeyRef": {"name": ENV_SECRET, "key": name}}
        return Node.of({"name": name, "valueFrom": reference}, node.position)
    return Node({k: without_credentials(v, log, k) for k, v in node.entries.items()}, node.position)
