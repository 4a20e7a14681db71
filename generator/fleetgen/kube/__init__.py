"""Kubernetes' own facts: quantities, names, taints, objects and the pod schema."""
