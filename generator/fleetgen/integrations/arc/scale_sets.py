"""Renders the Helm release of ARC's controller, and one scale-set release per runner."""

from collections.abc import Iterator

from fleetgen.core.data import Json, present
from fleetgen.core.yaml_out import dump
from fleetgen.integrations.arc.hooks import job_template
from fleetgen.integrations.arc.pods import (
    JOB,
    JOB_TEMPLATE_KEY,
    LISTENER,
    RUNNER,
    job_template_name,
    work_volume_claim,
)
from fleetgen.inventory.vocabulary import OS
from fleetgen.placement.placed import PlacedCluster, PlacedWorkload
from fleetgen.policy.entries import RunnerSpec
from fleetgen.policy.merge import settle
from fleetgen.render.engine import fill_marked
from fleetgen.render.parts import (
    RUNNERS,
    Chart,
    Component,
    File,
    Part,
    Prerequisite,
    Release,
    UndeclaredField,
    UnplacedPod,
    controller,
    manifest,
    metadata,
)

ARC = "arc"  # as the owner of a release
REPOSITORY = "oci://ghcr.io/actions/actions-runner-controller-charts"
SCALE_SET_CHART = "gha-runner-scale-set"
CONTROLLER_CHART = f"{SCALE_SET_CHART}-controller"
ROLE_RULES = "kubernetesModeAdditionalRoleRules"
# If ARC copied either label to a listener, Argo CD would prune the listener over and over.
ARGO_TRACKING_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
_VAULT_KEY = UndeclaredField(
    "actions.github.com/v1alpha1",
    "AutoscalingRunnerSet",
    ("spec", "vaultConfig", "azureKeyVault", "secretKey"),
)


def scale_sets_in(cluster: PlacedCluster) -> list[PlacedWorkload]:
    """Return the cluster's runners that have the `scale-set` format."""
    return [
        placed for placed in cluster.workloads if placed.entry.runner and RUNNER in placed.pod_sets
    ]


def is_scale_set(release: Release) -> bool:
    return release.owner == ARC and release.stage is RUNNERS


def render(cluster: PlacedCluster) -> Iterator[Part]:
    """Render the ARC controller's release, and each scale set's release and job-template ConfigMap."""
    arc, scale_sets = cluster.spec.arc, scale_sets_in(cluster)
    if scale_sets and arc.controller.install:
        values = {
            "serviceAccount": {"name": arc.controller.account},
            "flags": {"excludeLabelPropagationPrefixes": list(ARGO_TRACKING_LABELS)},
        }
        chart = Chart(REPOSITORY, CONTROLLER_CHART, arc.version, arc.repository)
        release = controller(
            ARC,
            arc.controller.release,
            arc.controller.namespace,
            chart,
            values,
            arc.controller.source,
            chart.name,
        )
        yield release
        yield Component(
            "the ARC controller",
            release.namespace,
            release.values,
            release.file.source,
            is_privileged=False,
        )
    elif scale_sets:
        yield Prerequisite(
            "An ARC controller of the scale sets' minor version. It deletes sets of any other."
        )
    if any(LISTENER not in placed.pod_sets for placed in scale_sets):
        yield UnplacedPod({"nodeSelector": {OS: "linux"}})  # a listener, as ARC creates it
    for placed in scale_sets:
        assert placed.entry.runner
        if placed.entry.runner.arc.scale_sets:
            yield _scale_set_release(placed, placed.entry.runner)
        if job := placed.pod_sets.get(JOB):
            name = job_template_name(placed.entry)
            template = job_template(placed.entry.runner, job.pods, placed.pod_sets[RUNNER].pods)
            yield manifest(
                "job-template",
                f"configmap-{name}",
                job.pods.source,
                metadata=metadata(cluster, name, placed.entry.namespace),
                data={JOB_TEMPLATE_KEY: dump(template)},
            )


def _scale_set_release(placed: PlacedWorkload, spec: RunnerSpec) -> Release:
    """Build the Helm release and values file of one runner's scale set."""
    entry, arc, own = placed.entry, spec.arc, spec.source.child("values")
    account = {"name": arc.controller.account, "namespace": arc.controller.namespace}
    listener, installed = placed.pod_sets.get(LISTENER), placed.cluster.spec.arc.controller
    settings = {
        "runnerScaleSetName": None if "runnerScaleSetName" in own.entries else entry.label,
        "runnerGroup": spec.group or None,
        "minRunners": spec.min,
        "maxRunners": spec.max,
        "containerMode": _container_mode(placed, spec),
        "listenerTemplate": listener.pods.template if listener else None,
    }
    others = settle(own.without("listenerTemplate", "containerMode")).plain() or {}
    parts: dict[str, Json] = {
        "github": {"githubConfigUrl": arc.url, "githubConfigSecret": arc.secret},
        "controller": {"controllerServiceAccount": account},
        "labels": present({"scaleSetLabels": spec.more_labels}),
        "runners": present(settings) | others | {"template": placed.pod_sets[RUNNER].pods.template},
    }
    text = fill_marked("values/scale-set.yaml", description=spec.description, **parts)
    return Release(
        name=entry.release_name,
        namespace=entry.namespace,
        chart=Chart(REPOSITORY, SCALE_SET_CHART, arc.version, arc.repository),
        values={key: value for part in parts.values() for key, value in part.items()},
        file=File(f"values/runners/{entry.name}.yaml", text, own),
        owner=ARC,
        stage=RUNNERS,
        after=installed.release if installed.install else None,
        undeclared_field=_VAULT_KEY if own.child("keyVault", "type").text else None,
    )


def _container_mode(placed: PlacedWorkload, spec: RunnerSpec) -> Json:
    """Build the chart's `containerMode` value, which is empty outside the kubernetes modes."""
    if not spec.has_job_pod:
        return {}
    volumes = placed.pod_sets[RUNNER].pods.spec.get("volumes", ())
    needs_claim = spec.mode == "kubernetes" and all(v["name"] != "work" for v in volumes)
    claim = work_volume_claim(spec) if needs_claim else None
    rules = spec.source.child("values", "containerMode", ROLE_RULES).plain()
    return present({"type": spec.mode, "kubernetesModeWorkVolumeClaim": claim, ROLE_RULES: rules})
