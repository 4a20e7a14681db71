"""Findings, source positions, credential masking, and reading and writing YAML."""
