"""Karpenter on AWS: renders, checks, diffs and imports NodePools and NodeOverlays."""
