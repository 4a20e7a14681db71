"""Dynamic Resource Allocation with NVIDIA's driver: a claim selects devices by their attributes."""
