"""An imported runner in a form that is independent of its input format, and its conversion to
policy keys.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.patches import patch_to
from fleetgen.core.data import Json, dig, present
from fleetgen.core.source import Node, Position
from fleetgen.integrations.arc.pods import JOB_CONTAINER, RUNNER_IMAGE, default_pod
from fleetgen.kube.schema import coerce_leniently
from fleetgen.policy.layers import CONTAINER_KEYS
from fleetgen.policy.merge import PATCH, settle


@dataclass(frozen=True)
class Runner:
    name: str
    position: Position
    settings: Json  # under their policy keys
    pod: Json  # the whole template
    beside: Json  # compared with the rendered runner, but not written to the policy

    @property
    def facts(self) -> Json:
        """Return the runner's settings and pod in a form for comparing imported and rendered
        runners.
        """
        return self.settings | {"pod": self.pod} | self.beside

    @property
    def is_legacy(self) -> bool:
        return "formats" in self.settings

    @property
    def arc(self) -> Json:
        return dict(self.settings.get("arc", {}))

    @property
    def main(self) -> Json:
        """Return the container named `runner`, or an empty map."""
        return container_named("runner", self.pod)


def container_named(name: str, pod: Json, kind: str = "containers") -> Json:
    return next((c for c in dig(pod, "spec", kind, default=()) if c.get("name") == name), {})


def with_first(name: str, pod: Json) -> Json:
    """Return the pod with the container `name` first, adding that container if it is missing.

    Use this only where ARC finds the container by name and appends the others, so that their order
    in the template does not matter.
    """
    spec = pod.get("spec", {})
    others = [
        container for container in spec.get("containers", ()) if container.get("name") != name
    ]
    main = container_named(name, pod) or {"name": name}
    return pod | {"spec": spec | {"containers": [main, *others]}}


def carried(node: Node, model: str, log: Log) -> Json:
    """Convert `node` to data of the Kubernetes type `model`, and log each invalid field as a loss."""
    if node.value is None:
        return {}
    data, findings = coerce_leniently(settle(node), model)
    for finding in findings:
        log.loss(finding.position, f"{finding.message}; {finding.fix}")
    return data


def policy_entry(runner: Runner) -> Json:
    """Build a runner's policy keys, with `pod` as a patch to the default pod of its mode.

    No shorthands are used, except that the Docker sidecar goes under `dind`, where a profile can
    share it more easily.
    """
    is_legacy, mode = runner.is_legacy, runner.settings.get("mode", "plain")
    defaults = default_pod(mode, runner.main.get("image", RUNNER_IMAGE))
    if is_legacy:
        names = ["runner", "docker"] if mode == "dind" else ["runner"]
        defaults = {"spec": {"containers": [{"name": name} for name in names]}}
    patch = patch_to(defaults, runner.pod)
    kind, name = ("containers", "docker") if is_legacy else ("initContainers", "dind")
    sidecar = container_named(name, patch, kind) if mode == "dind" else {}
    keeps_order = _names(runner.pod, kind)[:2] == _names(defaults, kind)
    if not sidecar or not keeps_order:
        return runner.settings | present({"pod": patch})
    patch["spec"] = _without(patch["spec"], kind, sidecar)
    dind = {key: value for key, value in sidecar.items() if key != "name"}
    return runner.settings | present({"dind": dind, "pod": present(patch)})


def _names(pod: Json, kind: str) -> list[str]:
    return [container.get("name") for container in dig(pod, "spec", kind, default=())]


def _without(spec: Json, kind: str, container: Json) -> Json:
    rest = [other for other in spec[kind] if other is not container]
    return (
        spec | {kind: rest} if rest else {key: value for key, value in spec.items() if key != kind}
    )


def with_shorthands(layer: Json) -> Json:
    """Move fields of the main container out of `pod`, into shorthand keys such as `image` and `env`."""
    layer = dict(layer)
    if "dind" in layer:
        layer["dind"] = _with_env_map(layer["dind"])
    if "job" in layer:
        layer["job"] = _shortened(layer["job"], JOB_CONTAINER, ("env", "resources")) or layer["job"]
    return _shortened(layer, "runner", CONTAINER_KEYS)


def _shortened(layer: Json, name: str, keys: Sequence[str]) -> Json:
    """Move `keys` of the container `name` from the layer's `pod` to the top level of the layer."""
    layer, pod = dict(layer), layer.get("pod", {})
    main = container_named(name, pod)
    if not main or PATCH in main:
        return layer
    short = _with_env_map({key: main[key] for key in keys if key in main})
    spec = _without(pod["spec"], "containers", main)
    if rest := {key: value for key, value in main.items() if key not in (*short, "name")}:
        spec["containers"] = [{"name": name} | rest, *spec.get("containers", ())]
    del layer["pod"]
    return layer | short | present({"pod": present(pod | {"spec": spec})})


def _with_env_map(container: Json) -> Json:
    """Rewrite a container's `env` list as a map, unless that would lose information."""
    variables = container.get("env") or []
    names = {variable.get("name") for variable in variables}
    if (
        not variables
        or None in names
        or len(names) < len(variables)
        or any(len(v) != 2 for v in variables)
    ):
        return container
    env = {
        v["name"]: None if PATCH in v else v.get("value", {"valueFrom": v.get("valueFrom")})
        for v in variables
    }
    return container | {"env": env}
