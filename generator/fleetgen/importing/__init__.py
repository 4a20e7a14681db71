"""Turns existing values files and node dumps into a policy."""
