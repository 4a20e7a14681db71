"""Which node labels Karpenter sets by itself, and which a NodePool must or may not declare."""

from fleetgen.integrations.clouds import aws
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.provider import Provisioner

NODE_POOL = aws.KARPENTER_NODE_POOL
CAPACITY_TYPE = aws.KARPENTER_SPOT.label
_STANDARD = (
    v.ARCH,
    v.OS,
    *v.ON_CLOUD_NODES,
    *v.DEPRECATED_ON_CLOUD_NODES,
    aws.ZONE_ID,
    CAPACITY_TYPE,
)
# Every label that the NodePool CRD allows under karpenter.k8s.aws.
_OF_AWS = """ec2nodeclass capacity-reservation-id capacity-reservation-type
    capacity-reservation-interruptible placement-group-id placement-group-partition instance-tenancy
    instance-encryption-in-transit-supported instance-category instance-hypervisor instance-family
    instance-generation instance-local-nvme instance-size instance-cpu instance-cpu-manufacturer
    instance-cpu-sustained-clock-speed-mhz instance-memory instance-ebs-bandwidth
    instance-network-bandwidth instance-gpu-name instance-gpu-manufacturer instance-gpu-count
    instance-gpu-memory instance-accelerator-name instance-accelerator-manufacturer
    instance-accelerator-count instance-capability-flex""".split()


def follows_from_the_instance(key: str, karpenter: Provisioner) -> bool:
    """Return whether the label comes from the instance.

    A NodePool selects such a label with a requirement, and does not set it.
    """
    domain, _, name = key.partition("/")
    return key in _STANDARD or (domain == karpenter.group and name in _OF_AWS)


def is_restricted(key: str, karpenter: Provisioner) -> bool:
    """Return whether Karpenter rejects a NodePool that uses this label."""
    in_karpenter_domain = key.partition("/")[0].endswith(("karpenter.sh", "karpenter.k8s.aws"))
    return key == v.HOSTNAME or (
        in_karpenter_domain and not follows_from_the_instance(key, karpenter)
    )
