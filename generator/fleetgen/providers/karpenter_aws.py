"""Nodes that Karpenter launches on AWS."""

from collections.abc import Iterator

from fleetgen.core.checks import WARNING, check
from fleetgen.core.findings import Finding
from fleetgen.inventory.provider import Provider, under
from fleetgen.placement.placed import PlacedCluster, PlacedPodSet
from fleetgen.providers import aws
from fleetgen.providers.aws_instances import InstanceTypes

GPU_NAME = "karpenter.k8s.aws/instance-gpu-name"
_GPU_MEMORY = "karpenter.k8s.aws/instance-gpu-memory"
_NODE_POOL = "karpenter.sh/nodepool"
PROVIDER = Provider(
    type_label=GPU_NAME,
    node_label=GPU_NAME,
    memory_label=_GPU_MEMORY,
    count_label="karpenter.k8s.aws/instance-gpu-count",
    fixed_labels={"karpenter.k8s.aws/instance-gpu-manufacturer": "nvidia"},
    card_labels=aws.card_labels(GPU_NAME, _GPU_MEMORY),
    family_label="karpenter.k8s.aws/instance-family",
    pool_label=_NODE_POOL,
    usual_labels=(
        *aws.karpenter_labels("karpenter.k8s.aws/"),
        *under("karpenter.k8s.aws/", "ec2nodeclass instance-pods"),
    ),
    instance_types=InstanceTypes("karpenter.k8s.aws/"),
    spot=aws.KARPENTER_SPOT,
    runs_karpenter=True,
    mark=r"karpenter\.k8s\.aws/.*",
    domains=("k8s.aws", "karpenter.sh"),
)


@check("karpenter-sharing", WARNING)
def karpenter_sharing(cluster: PlacedCluster) -> Iterator[Finding]:
    """Karpenter knows physical GPUs only, and adds no node, or too many, for replicas and slices."""
    for name, spec in cluster.spec.pools.items():
        grows = cluster.provider is PROVIDER and spec.nodes.min < spec.nodes.max
        if grows and (spec.sharing or spec.mig):
            yield Finding(
                spec.at("sharing" if spec.sharing else "mig"),
                f'Karpenter does not know how many pods a node of pool "{name}" can hold',
                "keep the pool at a fixed size, or ignore this if Karpenter is told the capacity",
                also_about=[spec],
            )


@check("karpenter-preference", WARNING)
def karpenter_preference(placed: PlacedPodSet) -> Iterator[Finding]:
    """Karpenter has added no node for pods that prefer `karpenter.sh/nodepool` to be absent."""
    terms = (r for _, term in placed.needs.preferred for r in term)
    if any(requirement == (_NODE_POOL, "DoesNotExist", ()) for requirement in terms):
        yield Finding(
            placed.pods.at("spec", "affinity"),
            f"{placed.pods.subject} prefers nodes without {_NODE_POOL}, and Karpenter may then skip it",
            "steer it with a label of your own, such as through `gpuNodeLabel`",
        )
