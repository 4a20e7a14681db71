"""Writes a first policy: from existing values files and node dumps, or from a starter."""
