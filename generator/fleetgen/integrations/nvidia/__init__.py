"""The device plugin, NVIDIA's or another vendor's: whole GPUs, replicas and MIG slices."""
