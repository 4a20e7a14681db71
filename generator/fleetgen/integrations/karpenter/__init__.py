"""Karpenter on AWS: the NodePools and NodeOverlays of a cluster, and what it would get wrong."""
