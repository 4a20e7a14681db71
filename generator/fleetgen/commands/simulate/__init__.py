"""Runs a policy's pods on a real, throwaway kube-scheduler."""
