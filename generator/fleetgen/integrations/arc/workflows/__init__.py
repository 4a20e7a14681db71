"""Checks GitHub workflows against the runners that the policy has."""
