"""Removes credentials from the input before anything else reads it, and reports each removal."""

from collections.abc import Collection

from fleetgen.commands.importing.log import Log
from fleetgen.core.credentials.documents import find_credentials
from fleetgen.core.source import Node, Position

GITHUB_SECRET = "github-app"
ENV_SECRET = "runner-credentials"
REDACTED = "REDACTED"  # replaces the whole value, which may hold a second secret


class Scrubber:
    """Replaces credentials with Secret references or REDACTED, except those named by `--keep`."""

    def __init__(self, log: Log, kept_names: Collection[str]) -> None:
        self._log = log
        self._kept_names = kept_names
        self._numbers: dict[str, dict[str, int]] = {}

    def learn(self, document: Node) -> bool:
        """Record the document's credentials, and return whether it has any.

        A recorded value is then also recognised under other keys.
        """
        found = [
            secret for secret in find_credentials(document) if secret.name not in self._kept_names
        ]
        self._log.mask.learn(found)
        return bool(found)

    def scrub(self, document: Node) -> Node:
        """Return the document with its credentials replaced, and log each replacement."""
        self.learn(document)
        return self._scrub(document, "", self._log)

    def scrub_quietly(self, document: Node) -> Node:
        """Return the document with its credentials replaced, without logging the replacements.

        This suits a Node object, because few of its fields are imported.
        """
        return self._scrub(document, "", Log()) if self.learn(document) else document

    def is_clean(self, document: Node) -> bool:
        """Return whether the document has no credentials, and so can be used unchanged."""
        self.learn(document)
        return bool(self._scrub(document, "", Log()).plain() == document.plain())

    def scrub_text(self, text: str | None, position: Position) -> str | None:
        return self.scrub(Node(text, position)).text

    def _scrub(self, node: Node, key: str, log: Log) -> Node:
        if key in self._kept_names or node.child("name").text in self._kept_names:
            return node
        if key == "githubConfigSecret" and node.entries:
            name = self._name_for(GITHUB_SECRET, node)
            log.loss(
                node.position, f'inline credentials are not copied; put them in Secret "{name}"'
            )
            return Node(name, node.position)
        if isinstance(node.value, dict):
            return self._map(node, key, log)
        if isinstance(node.value, list):
            return Node([self._scrub(item, key, log) for item in node.value], node.position)
        if self._log.mask.covers(node):
            return Node(self._redact(node, key, log), node.position)
        return node

    def _map(self, node: Node, key: str, log: Log) -> Node:
        mask, name = self._log.mask, node.child("name")
        if key in ("env", "dockerEnv") and name.text and mask.covers(node.child("value")):
            return self._from_secret(self._scrub(name, key, log).text or "", node, log)
        entries = {}
        for inner, child in node.entries.items():
            safe_key = self._redact(child, key, log) if mask.covers_key(inner) else inner
            label = name.text if inner == "value" and name.text else inner  # an HTTP header's name
            entries[safe_key] = self._scrub(child, label, log)
        return Node(entries, node.position)

    def _redact(self, node: Node, key: str, log: Log) -> str:
        keep = f"; if it is not a credential, add `--keep {key}`" if key else ""
        log.loss(node.position, f"a value that seems to hold a credential is {REDACTED}{keep}")
        return REDACTED

    def _from_secret(self, name: str, variable: Node, log: Log) -> Node:
        """Return the environment variable with a `secretKeyRef` in place of its literal value."""
        reference = {"name": ENV_SECRET, "key": self._name_for(name, variable.child("value"))}
        log.loss(
            variable.at("value"),
            f'{name} looks like a credential; put it in Secret "{ENV_SECRET}" as {reference["key"]}, '
            f"or add `--keep {name}`",
        )
        return Node.of({"name": name, "valueFrom": {"secretKeyRef": reference}}, variable.position)

    def _name_for(self, name: str, value: Node) -> str:
        """Return a Secret name or key for the value, numbered if another value already has `name`."""
        numbers = self._numbers.setdefault(name, {})
        number = numbers.setdefault(repr(value.plain()), len(numbers) + 1)
        return name if number == 1 else f"{name}-{number}"
