"""Starts throwaway Kubernetes control planes on loopback, and talks to them."""
