"""The scheduler's filters, applied to a final pod and a pool."""
