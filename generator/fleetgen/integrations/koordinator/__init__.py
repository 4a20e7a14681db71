"""Koordinator, which allocates percentages of a GPU's compute and memory."""
