"""Renders runners for legacy ARC, each as a RunnerDeployment and a HorizontalRunnerAutoscaler."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from fleetgen.core.data import Json, present
from fleetgen.integrations.arc.pods import LEGACY_RUNNER
from fleetgen.placement.placed import PlacedCluster
from fleetgen.placement.pod_set import PodSet
from fleetgen.policy.entries import RunnerSpec
from fleetgen.render.parts import Lifecycle, Part, Prerequisite, manifest, metadata

# The pod fields that a RunnerDeployment has. Its CRD rejects any other field.
POD_FIELDS = frozenset(
    """affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks
    ephemeralContainers hostAliases imagePullSecrets initContainers nodeSelector priorityClassName
    runtimeClassName securityContext serviceAccountName terminationGracePeriodSeconds tolerations
    topologySpreadConstraints volumes""".split()
)
# The container fields that a RunnerDeployment keeps at the top level of its spec, and their names there.
LIFTED = {
    "runner": {
        k: k for k in ("image", "imagePullPolicy", "env", "envFrom", "resources", "volumeMounts")
    },
    "docker": {
        "env": "dockerEnv",
        "resources": "dockerdContainerResources",
        "volumeMounts": "dockerVolumeMounts",
    },
}


def render(cluster: PlacedCluster) -> Iterator[Part]:
    for placed in cluster.workloads:
        entry, spec = placed.entry, placed.entry.runner
        if not spec or LEGACY_RUNNER not in placed.pod_sets:
            continue
        yield Prerequisite(
            "The legacy `actions-runner-controller` chart, which serves RunnerDeployments."
        )
        name, pod = entry.release_name, placed.pod_sets[LEGACY_RUNNER].pods
        common: Json = {
            "metadata": metadata(cluster, name, entry.namespace, Lifecycle.CUSTOM),
            "spec": spec,
            "scope": github_scope(spec),
        }
        yield manifest(
            "runner-deployment",
            f"runnerdeployment-{name}",
            spec.source,
            **common,
            labels=[entry.label, *spec.more_labels],
            pod_metadata=pod.template.get("metadata"),
            pod=_runner_fields(pod, spec),
        )
        yield manifest(
            "runner-autoscaler", f"horizontalrunnerautoscaler-{name}", spec.source, **common
        )


def github_scope(spec: RunnerSpec) -> dict[str, str]:
    """Convert `arc.url` to a RunnerDeployment's `enterprise`, `organization` or `repository` field."""
    path = urlsplit(spec.arc.url or "").path.strip("/")
    if path.startswith("enterprises/"):
        return {"enterprise": path.removeprefix("enterprises/")}
    return {"repository" if "/" in path else "organization": path}


def _runner_fields(pod: PodSet, spec: RunnerSpec) -> Json:
    """Convert a pod spec to the fields of a RunnerDeployment's runner template."""
    fields: Json = {"dockerEnabled": spec.mode == "dind"}
    built_in, sidecars = [], []
    for container in pod.spec["containers"]:
        if container["name"] == "runner" or (container["name"] == "docker" and spec.mode == "dind"):
            lifted = LIFTED[container["name"]]
            fields |= {lifted[k]: value for k, value in container.items() if k in lifted}
            built_in.append({k: value for k, value in container.items() if k not in lifted})
        else:
            sidecars.append(container)
    has_other_fields = any(len(container) > 1 for container in built_in)
    fields |= present(
        {"containers": built_in if has_other_fields else [], "sidecarContainers": sidecars}
    )
    return fields | {key: value for key, value in pod.spec.items() if key != "containers"}
