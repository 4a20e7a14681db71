"""Amazon's Elastic Kubernetes Service, with managed node groups."""

from fleetgen.integrations.clouds import aws
from fleetgen.integrations.clouds.aws_instances import InstanceTypes
from fleetgen.inventory.provider import Provider, Spot, under

PROVIDER = Provider(
    instance_gpus=aws.INSTANCE_GPU_TYPES,
    pool_label="eks.amazonaws.com/nodegroup",
    usual_labels=(
        *under(
            "eks.amazonaws.com/",
            "nodegroup nodegroup-image capacityType sourceLaunchTemplateId sourceLaunchTemplateVersion",
        ),
        aws.ZONE_ID,
    ),
    instance_types=InstanceTypes(),
    spot=Spot("eks.amazonaws.com/capacityType", "SPOT", ("ON_DEMAND", "CAPACITY_BLOCK")),
    mark=r"eks\.amazonaws\.com/.*",
    domains=("aws.com", "eksctl.io"),
)
