"""Workloads: the Jobs, Deployments and Pods that fleetgen generates, and users' own manifests."""
