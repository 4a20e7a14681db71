"""The clouds that fleetgen knows, in the order in which `import` looks for them."""

from fleetgen.integrations.clouds import aks, eks, eks_auto, gke, karpenter_aws, oke
from fleetgen.inventory.provider import Provider

PROVIDERS = {
    "eks-auto": eks_auto.PROVIDER,
    "karpenter-aws": karpenter_aws.PROVIDER,
    "gke": gke.PROVIDER,
    "oke": oke.PROVIDER,
    "aks": aks.PROVIDER,
    "eks": eks.PROVIDER,
    "generic": Provider(is_cloud=False, tolerates_resources=False),
}
