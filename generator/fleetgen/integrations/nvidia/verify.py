"""The objects that `verify` must create in place of the GPU Operator."""

from fleetgen.integrations.nvidia.installed_operator import Operator
from fleetgen.render.tree import Tree


def runtime_classes(tree: Tree) -> tuple[str, ...]:
    """Return the RuntimeClass names that the GPU Operator creates, if fleetgen installs it here."""
    operator, pools = Operator.of(tree.cluster), tree.cluster.pools
    return operator.runtime_classes if operator and any(p.is_nvidia for p in pools) else ()
