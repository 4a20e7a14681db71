"""Wording that many messages share."""

from collections.abc import Sequence

FEW = 3


def some(names: Sequence[str], most: int = FEW) -> str:
    """Join the first `most` names with commas, and count the rest, as in "a, b, c and 4 more"."""
    rest = len(names) - most
    return ", ".join(names) if rest <= 1 else f"{', '.join(names[:most])} and {rest} more"
