"""Turns `gpu`, `borrowGpuNodes`, `pools` and `tolerate` into pod fields."""
