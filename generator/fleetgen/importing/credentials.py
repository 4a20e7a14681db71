"""Takes credentials out of the input before anything else reads it. A heuristic, and so reported."""

import re
from collections.abc import Collection

from fleetgen.core.source import Node
from fleetgen.importing.log import Log

GITHUB_SECRET = "github-app"
ENV_SECRET = "runner-credentials"
REDACTED = "REDACTED"

_WORD = (
    r"token|secret|passw(?:or)?d|passphrase|credentials?|dsn|webhook|authorization|connection_string"
    r"|(?:api|access|account|private|secret|license|signing|encryption|ssh)[_-]?key"
)
_SECRET_NAME = re.compile(rf"(?:{_WORD})(?![a-z])|_(?:pass|pat|pwd|auth)(?:_|$)")
# Names that only point at a secret, or describe one.
_POINTER_NAME = re.compile(
    r"[_-](?:file|path|dir|name|ref|type|enabled|ttl|endpoint)$|(?<!webhook)_url$"
    r"|(?:config|pull|existing|tls|inject)[_-]secret|^-*secret$|^secret_provider"
)
_HARMLESS = re.compile(
    r"(?i:true|false|yes|no|none|[01]|)|\.?/[a-z0-9_./-]*|\$[({]?[A-Z_][A-Z0-9_]*[)}]?|--.*"
)
_VALUE = r"""[^\s"'`$/\\{-][^\s"';]*"""
_IN_TEXT = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|sk-|xox[abp]-|nvapi-)(?=[\w-]*[A-Za-z0-9]{16})[\w-]+"
    r"|\bAKIA[0-9A-Z]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|(?<=://)(?!git@)[^/\s@$]+(?=@)"  # a URL's user and password
    r"|(?P<lead>(?i:"
    rf"""(?<!type=)(?:{_WORD}|"auth)"?(?:=|: *)"""  # token=x, "password": "x"
    r"|--[\w-]{0,40}(?:token|password|key) +|bearer +|\blogin\b[^\n]{0,80}? -p +| -u +[\w.-]+:"
    rf""")["']?){_VALUE}"""
)
_LABEL_MAPS = ("labels", "nodeSelector", "matchLabels")


def _is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and not _POINTER_NAME.search(words)


class Scrubber:
    def __init__(self, log: Log, kept_names: Collection[str]) -> None:
        self._log = log
        self._kept_names = kept_names
        self._seen: dict[str, list[object]] = {}

    def scrub(self, node: Node, key: str = "") -> Node:
        if key in self._kept_names or key in _LABEL_MAPS:
            return node
        if key == "githubConfigSecret" and node.entries:
            name = self._name_for(GITHUB_SECRET, node.plain())
            self._log.loss(
                node.position, f'inline credentials are not copied; put them in Secret "{name}"'
            )
            return Node(name, node.position)
        if isinstance(node.value, dict):
            return self._map(node, key)
        if isinstance(node.value, list):
            before = ["", *(item.text or "" for item in node.value)]  # as in [--token, abc]
            names = [flag if re.fullmatch(r"--[\w-]+", flag) else key for flag in before]
            return Node(list(map(self.scrub, node.value, names)), node.position)
        if node.text is None or (clean := _cleaned(key, node.text)) == node.text:
            return node
        message = f"what looks like a credential is {REDACTED}; if it is none, add `--keep {key}`"
        self._log.loss(node.position, message)
        return Node(clean, node.position)

    def _map(self, node: Node, key: str) -> Node:
        name, value = node.child("name").text or "", node.child("value").text
        if name in self._kept_names:
            return node
        if value is None or _cleaned(name, value) == value:
            return Node(
                {k: self.scrub(child, k) for k, child in node.entries.items()}, node.position
            )
        if key not in ("env", "dockerEnv"):  # an HTTP header, perhaps
            return node.with_entries({"value": self.scrub(node.child("value"), name)})
        reference = {"name": ENV_SECRET, "key": self._name_for(name, value)}
        self._log.loss(
            node.at("value"),
            f'{name} looks like a credential; put it in Secret "{ENV_SECRET}" as {reference["key"]}, '
            f"or add `--keep {name}`",
        )
        return Node.of({"name": name, "valueFrom": {"secretKeyRef": reference}}, node.position)

    def _name_for(self, name: str, value: object) -> str:
        """Different values of one name must not end up in one place."""
        values = self._seen.setdefault(name, [])
        if value not in values:
            values.append(value)
        return f"{name}-{values.index(value) + 1}" if values.index(value) else name


def _cleaned(name: str, text: str) -> str:
    if _is_secret_name(name) and not _HARMLESS.fullmatch(text):
        return REDACTED
    return _IN_TEXT.sub(lambda match: (match["lead"] or "") + REDACTED, text)
