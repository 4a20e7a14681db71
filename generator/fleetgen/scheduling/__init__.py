"""A model of kube-scheduler's filters, applied to a rendered pod and a node pool."""
