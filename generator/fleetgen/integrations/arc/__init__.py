"""GitHub Actions runners under Actions Runner Controller: scale sets, and legacy RunnerDeployments."""

from collections.abc import Iterator

from fleetgen.integrations.arc import runner_deployments, scale_sets
from fleetgen.integrations.arc.creation import created
from fleetgen.integrations.arc.pods import pod_sets
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import Part, Prerequisite

__all__ = ["created", "pod_sets", "render"]


def render(cluster: PlacedCluster) -> Iterator[Part]:
    """Render a cluster's scale sets and RunnerDeployments, and list the Secrets that they need."""
    runners = ((placed.entry.namespace, placed.entry.runner) for placed in cluster.workloads)
    secrets = {(namespace, spec.arc.secret) for namespace, spec in runners if spec}
    for namespace, name in sorted(secret for secret in secrets if secret[1]):
        yield Prerequisite(
            "The Secret {} in namespace {}, with GitHub credentials.", (name, namespace)
        )
    yield from scale_sets.render(cluster)
    yield from runner_deployments.render(cluster)
