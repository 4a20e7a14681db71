"""NVIDIA's rules. The registry imports each module, which registers its rules."""
