"""Koordinator: percentages of a card's compute and memory."""
