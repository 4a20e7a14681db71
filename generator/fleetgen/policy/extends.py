"""Resolves `extends` for every kind of profile."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from fleetgen.core.errors import CIRCULAR_EXTENDS, LIMIT_EXCEEDED, UNKNOWN_NAME
from fleetgen.core.findings import Refusal, Report, suggest
from fleetgen.core.source import Node

MAX_EXTENDS_DEPTH = 32


def listed(node: Node) -> Sequence[Node]:
    """Return the items of a list. A single name counts as a list of one item."""
    return [node] if node.text is not None else node.items


def stated_under(key: str, layers: Iterable[Node]) -> list[Node]:
    """Return each layer's value for `key`, in order. A null discards all earlier values."""
    stated: list[Node] = []
    for layer in layers:
        if node := layer.entries.get(key):
            stated = [] if node.value is None else [*stated, node]
    return stated


class Profiles:
    """One section of profiles.

    An error in a profile is reported once, and not for everything that extends the profile.
    """

    def __init__(
        self, noun: str, section: Node, validate: Callable[[Node], object], report: Report
    ) -> None:
        self._noun = noun
        self._profiles: dict[str, Node | None] = dict.fromkeys(section.entries)  # None if invalid
        for name, profile in section.entries.items():
            with report.collecting():
                validate(profile)
                self._profiles[name] = profile
        for name, profile in _ancestors_first(self._profiles):
            try:
                self.layers(profile)
            except Refusal as refusal:
                report.add(*refusal.findings)
                self._profiles[name] = None

    def any_states(self, key: str) -> bool:
        """Return whether any valid profile sets `key`."""
        return any(key in profile.entries for profile in self._profiles.values() if profile)

    def layers(self, *nodes: Node, applied: set[str] | None = None) -> list[Node]:
        """Return the layers to merge: each node, preceded by the profiles that it extends.

        Ancestors come first, and each profile appears only once.
        """
        applied = set() if applied is None else applied
        return [layer for node in nodes for layer in self._lineage(node, applied, ())]

    def _lineage(self, node: Node, applied: set[str], via: tuple[str, ...]) -> Iterator[Node]:
        for reference in listed(node.child("extends")):
            name = reference.text or ""
            if name in via:
                raise CIRCULAR_EXTENDS.refuse(
                    reference.position,
                    f"{self._noun}s extend each other: "
                    + " -> ".join((*via[via.index(name) :], name)),
                    "move what they share into a third profile",
                )
            if name not in self._profiles:
                raise UNKNOWN_NAME.refuse(
                    reference.position,
                    f"there is no {self._noun} {reference.shape}",
                    suggest(name, self._profiles),
                )
            if len(via) >= MAX_EXTENDS_DEPTH:
                raise LIMIT_EXCEEDED.refuse(
                    reference.position,
                    f"{self._noun}s extend more than {MAX_EXTENDS_DEPTH} levels deep",
                    "flatten the chain",
                )
            if (profile := self._profiles[name]) is None:
                raise Refusal
            if name not in applied:
                applied.add(name)
                yield from self._lineage(profile, applied, (*via, name))
        if node.value is not None:
            yield node


def _ancestors_first(profiles: Mapping[str, Node | None]) -> Iterator[tuple[str, Node]]:
    """Yield each profile after the profiles that it extends, as far as cycles allow.

    This uses a stack, because a chain may be too deep for recursion.
    """
    seen = set()
    stack = [(name, False) for name in reversed(list(profiles))]
    while stack:
        name, has_ancestors_done = stack.pop()
        if (profile := profiles.get(name)) and has_ancestors_done:
            yield name, profile
        elif profile and name not in seen:
            seen.add(name)
            parents = [(parent.text or "", False) for parent in listed(profile.child("extends"))]
            stack += [(name, True), *parents]
