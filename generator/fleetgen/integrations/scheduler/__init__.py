"""A second kube-scheduler, which follows node preferences in strict order and bin-packs GPUs."""
