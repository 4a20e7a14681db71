"""Dynamic Resource Allocation (DRA) with NVIDIA's driver: claims select GPUs by attribute."""
