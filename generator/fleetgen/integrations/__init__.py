"""The registry: every integration, in the order in which each stage asks them."""
