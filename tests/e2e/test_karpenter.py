"""The rendered NodePools and NodeOverlays, on Karpenter's own CRDs."""

import pytest

from tests.support import CPU, build, gpus, parsed, policy

pytestmark = pytest.mark.e2e

GROWS = {"nodes": {"max": 4}, "taints": ["nvidia.com/gpu:NoSchedule", "team=ml:NoExecute"]}
OWN_FIELDS = {
    "weight": 50,
    "limits": {"memory": 1.5},
    "disruption": {"budgets": [{"nodes": 0, "schedule": "0 9 * * 1-5", "duration": "8h"}]},
    "template": {
        "spec": {
            "expireAfter": "Never",
            "startupTaints": [{"key": "booting", "value": True, "effect": "NoSchedule"}],
            "requirements": [{"key": "node.kubernetes.io/instance-type", "minValues": 2}],
        }
    },
}
POOLS = {
    "by-hand": CPU
    | {"zones": ["a", "b"], "labels": {"team": 1}, "resources": {"hugepages-2Mi": "2Gi"}},
    "typed": GROWS
    | {"instanceTypes": ["c7g.large", "m7g.large"], "nodePool": {"spec": OWN_FIELDS}},
    "whole": gpus("a100-80gb", 8, spot="first") | GROWS,
}
SHARED = {
    "sliced": GROWS | {"instanceTypes": "p4d.24xlarge", "mig": {"1g.5gb": 7}},
    "shared": GROWS
    | {
        "instanceTypes": ["g6.xlarge", "g6.12xlarge"],
        "sharing": {"strategy": "mps", "replicas": 4},
    },
}


def test_the_server_accepts_them_and_its_defaults_are_no_drift(
    cluster_with_crds, fleetgen, write_policy
):
    def objects(text):
        return [data for path, data in parsed(build(text)).items() if "/manifests/node" in path]

    managed = objects(policy(POOLS, {"provider": "eks-auto", "karpenter": {}}))
    assert cluster_with_crds.apply(managed, "--dry-run=server").count("nodepool") == 3
    text = policy(POOLS | SHARED, {"provider": "karpenter-aws", "karpenter": {}})
    cluster_with_crds.apply(objects(text))
    write_policy(text)
    live = cluster_with_crds.kubectl("get", "nodepools,nodeoverlays", "--output=yaml")
    result = fleetgen("drift", "-", input=live)
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (0, "no drift in 9 objects")
    assert fleetgen("import", "-", input=live).exit_code == 0
