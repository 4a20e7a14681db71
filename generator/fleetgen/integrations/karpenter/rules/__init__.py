"""Karpenter's rules. The registry imports each module, and the import registers its rules."""
