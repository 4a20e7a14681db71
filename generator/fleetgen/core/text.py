"""Wording that many messages share."""

from collections.abc import Sequence

FEW = 3


def some(names: Sequence[str], most: int = FEW) -> str:
    """The first few names, and a count of the rest."""
    rest = len(names) - most
    return ", ".join(names) if rest <= 1 else f"{', '.join(names[:most])} and {rest} more"
