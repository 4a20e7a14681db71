"""The scheduler's rules. The registry imports each module, which registers its rules."""
