"""Imports existing files into a policy."""
