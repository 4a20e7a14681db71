"""Masks credentials in everything that fleetgen prints."""

import re
import string
from collections.abc import Iterable, Iterator
from typing import Any, Self

from fleetgen.core.credentials.documents import Credential
from fleetgen.core.credentials.text import Span, credential_spans, credentials_in
from fleetgen.core.source import Node, Position

HIDDEN = "(hidden)"

_START = 8  # secrets are indexed by a prefix of this length
_ORDINARY_WORDS = re.compile(r"[a-z-]{0,24}")
# A secret that was written as a name reappears in object names, in lower case and with hyphens.
_AS_IN_NAMES = str.maketrans(string.ascii_uppercase + "_", string.ascii_lowercase + "-")


class _Hidden(str):
    """A masked value, which prints as HIDDEN but compares by the original value."""

    _value: str

    def __new__(cls, value: str) -> Self:
        hidden = super().__new__(cls, HIDDEN)
        hidden._value = value
        return hidden

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Hidden) and self._value == other._value

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._value)


class Mask:
    """Masks known credentials wherever they appear, and unknown credentials by their pattern."""

    def __init__(self, credentials: Iterable[Credential] = ()) -> None:
        self.credentials: list[Credential] = []
        self._nodes: set[Node] = set()
        self._by_line: dict[tuple[str, int], list[str]] = {}
        self._lengths: dict[str, set[int]] = {}
        self._distinctive: set[str] = set()
        self.learn(credentials)

    def learn(self, credentials: Iterable[Credential]) -> None:
        """Remember these credentials, so that later output masks them."""
        for credential in credentials:
            self.credentials.append(credential)
            if credential.key is None:
                self._nodes.add(credential.node)
            self._by_line.setdefault(credential.node.position[:2], []).append(credential.text)
            # A password such as "postgres" is also an image name, so mask it only at its source.
            for secret in credential.secrets:
                if len(secret) >= _START and not _ORDINARY_WORDS.fullmatch(secret):
                    self._distinctive.add(secret := secret.translate(_AS_IN_NAMES))
                    self._lengths.setdefault(secret[:_START], set()).add(len(secret))

    def covers(self, node: Node) -> bool:
        """Return whether the node's value is or contains a known credential."""
        return node in self._nodes or any(self._known_spans(node.text or ""))

    def covers_key(self, key: str) -> bool:
        """Return whether a map key contains a credential."""
        return bool(credentials_in(key)) or any(self._known_spans(key))

    def data(self, node: Node) -> Any:
        """Convert a node to plain data, masking every value that contains a credential.

        The whole value is masked, so that no part of a credential is missed.
        """
        if isinstance(node.value, dict):
            return {
                _Hidden(key) if self.covers_key(key) else key: self.data(child)
                for key, child in node.value.items()
            }
        if isinstance(node.value, list):
            return [self.data(item) for item in node.value]
        return _Hidden(node.text or "") if self.covers(node) else node.plain()

    def texts_of(self, data: Any) -> Any:
        """Return a copy of plain data with the credentials masked in every key and string."""
        if isinstance(data, dict):
            return {self.message(key): self.texts_of(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self.texts_of, data))
        return self.message(data) if isinstance(data, str) else data

    def message(self, text: str, about: Position | None = None) -> str:
        """Mask the credentials in a message.

        `about` is the input line that the message may quote.
        """
        if about:
            for value in self._by_line.get(about[:2], ())[:100]:
                text = text.replace(f'"{value}"', f'"{HIDDEN}"')
        pieces, shown_from = [], 0
        for start, end in sorted([*self._known_spans(text), *credential_spans(text)]):
            if start >= shown_from:
                pieces += [text[shown_from:start], HIDDEN]
            shown_from = max(shown_from, end)
        return "".join([*pieces, text[shown_from:]])

    def _known_spans(self, text: str) -> Iterator[Span]:
        text = text.translate(_AS_IN_NAMES) if self._lengths else ""
        for start in range(len(text) - _START + 1):
            for length in self._lengths.get(text[start : start + _START], ()):
                if text[start : start + length] in self._distinctive:
                    yield start, start + length
