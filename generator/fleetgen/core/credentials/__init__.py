"""Heuristic detection of credentials, shared by `import`, `lint`, `diff` and `drift`."""
