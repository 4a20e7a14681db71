"""The pods of a runner or workload, before placement."""
