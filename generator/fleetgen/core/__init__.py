"""Findings, source positions, quantities, and YAML in and out."""
