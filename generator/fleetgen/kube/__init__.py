"""Facts about Kubernetes itself: quantities, names, taints, objects and the pod schema."""
