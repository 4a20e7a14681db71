"""Asks a real, throwaway API server whether it would accept a policy's output."""
