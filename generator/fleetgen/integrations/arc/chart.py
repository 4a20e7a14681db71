"""Predicts the AutoscalingRunnerSet that ARC's scale-set chart renders from its values."""

import json
from functools import cache

from fleetgen.core.data import Json
from fleetgen.integrations.arc.hooks import HOOKS
from fleetgen.integrations.arc.pods import WORK_MOUNT
from fleetgen.policy.fields import minor_of
from fleetgen.render.parts import Release

CHART_ACCOUNT_SUFFIXES = ("-gha-rs-no-permission", "-gha-rs-kube-mode")  # the chart's own accounts
CONTROLLER_IMAGE = "ghcr.io/actions/gha-runner-scale-set-controller"
SCALE_SET = "AutoscalingRunnerSet"  # the kind of object that the chart renders
# Maps each chart value to the field that it sets in the AutoscalingRunnerSet's spec.
SCALE_SET_FIELDS = {
    **{
        key: key
        for key in "githubConfigUrl githubConfigSecret runnerScaleSetName runnerGroup minRunners "
        "maxRunners proxy githubServerTLS listenerConfig listenerMetrics listenerTemplate "
        "template".split()
    },
    "scaleSetLabels": "runnerScaleSetLabels",
}


@cache
def deletes_sets_of(controller_version: str, chart_version: str) -> bool:
    """Return whether an ARC controller deletes the scale sets of a chart version.

    The controller deletes scale sets of another minor version. Before 0.12 it also deleted those of
    another patch version.
    """
    if minor_of(controller_version) < (0, 12):
        return controller_version.removeprefix("v") != chart_version.removeprefix("v")
    return minor_of(controller_version) != minor_of(chart_version)


def scale_set_name(release: Release) -> str:
    """Return the name that the chart gives to the release's AutoscalingRunnerSet."""
    return str(release.values.get("runnerScaleSetName", release.name)).replace("_", "-")


def runner_account(release: Release) -> str:
    """Return the name of the ServiceAccount that the chart creates if the pod template names none."""
    stem = f"{scale_set_name(release)}-gha-rs"[:63].removesuffix("-")
    return f"{stem}-{'kube-mode' if release.values.get('containerMode') else 'no-permission'}"


def scale_set_spec(values: Json) -> Json:
    """Build the AutoscalingRunnerSet spec that the chart renders from these values."""
    values = json.loads(json.dumps(values))  # a mutable deep copy
    spec = {field: values[key] for key, field in SCALE_SET_FIELDS.items() if key in values}
    spec["githubConfigUrl"] = spec["githubConfigUrl"].removesuffix("/")
    spec.get("githubServerTLS", {}).pop("runnerMountPath", None)
    if mode := values.get("containerMode"):
        _add_hooks(spec["template"]["spec"], mode)
    return spec


def _add_hooks(pod: Json, mode: Json) -> None:
    """Add the variables, mount and work volume that the chart adds to `pod` in the kubernetes
    modes.

    A variable or mount that the values already set is kept.
    """
    runner, has_volume = pod["containers"][0], mode["type"] == "kubernetes"
    variables: Json = {
        "CONTAINER_HOOKS": {"value": HOOKS[mode["type"]].path},
        "POD_NAME": {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        "REQUIRE_JOB_CONTAINER": {"value": "true"},
    }
    added = {"env": [{"name": f"ACTIONS_RUNNER_{name}"} | v for name, v in variables.items()]}
    if has_volume:
        added["volumeMounts"] = [WORK_MOUNT]
    else:
        added["env"].append({"name": "ACTIONS_RUNNER_IMAGE", "value": runner["image"]})
    for key, items in added.items():
        names = {item["name"] for item in runner.setdefault(key, [])}
        runner[key] += [item for item in items if item["name"] not in names]
    if claim := mode.get("kubernetesModeWorkVolumeClaim"):
        work = {"name": "work", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}
        pod.setdefault("volumes", []).append(work)
