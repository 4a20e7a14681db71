"""Reads GitHub Actions workflows, and matches their jobs to the policy's runners."""
