"""NodeOverlays, which tell Karpenter of the resources that it would not expect on a pool's nodes."""

from fleetgen.core.data import Json
from fleetgen.integrations.karpenter.labels import NODE_POOL
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import NodeShape, Pool
from fleetgen.kube.quantity import ONE, format_quantity
from fleetgen.scheduling.selectors import Requirement

# Those that its AWS provider works out from the instance type.
_EXPECTED = frozenset(
    """cpu memory pods ephemeral-storage amd.com/gpu habana.ai/gaudi aws.amazon.com/neuron
    aws.amazon.com/neuroncore vpc.amazonaws.com/efa vpc.amazonaws.com/pod-eni
    vpc.amazonaws.com/PrivateIPv4Address""".split()
)


def unexpected_resources(shape: NodeShape) -> dict[str, int]:
    """With a zero for whole GPUs, if the node has cards and advertises none."""
    whole = sum(card.is_nvidia for card in shape.physical_gpus) * ONE
    amounts = {v.GPU: 0} | {k: n for k, n in shape.allocatable.items() if k not in _EXPECTED}
    return {name: amount for name, amount in amounts.items() if (name, amount) != (v.GPU, whole)}


def gets_overlays(cluster: Cluster, pool: Pool) -> bool:
    karpenter = cluster.provider.provisioner
    return bool(pool.name_label and karpenter and not karpenter.is_managed)


def overlays(cluster: Cluster, pool: Pool) -> dict[str, Json]:
    """Each spec by its name. An overlay sets an amount and cannot multiply, so each GPU count has one."""
    by_count = {len(shape.physical_gpus): unexpected_resources(shape) for shape in pool.shapes}
    specs = {}
    for count, amounts in by_count.items() if gets_overlays(cluster, pool) else ():
        name, requirements = pool.name, [Requirement(NODE_POOL, "In", (pool.name,))]
        if len(by_count) > 1:
            name = f"{pool.name}.{count}-gpu"  # no pool's name has a dot
            requirements.append(
                Requirement(cluster.provider.count_label or "", "In", (str(count),))
            )
        if amounts:
            specs[name] = {
                "requirements": [each.to_json() for each in requirements],
                "capacity": {
                    resource: format_quantity(amount) for resource, amount in amounts.items()
                },
            }
    return specs
