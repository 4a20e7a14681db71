"""A second kube-scheduler, under which a preference is an order and GPUs are packed."""
