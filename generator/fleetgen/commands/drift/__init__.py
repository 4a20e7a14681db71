"""Compares saved kubectl output with the policy."""
