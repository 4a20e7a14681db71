"""The objects that a cluster should hold: our manifests, and what the charts make of our values."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.core.data import Json, dig
from fleetgen.core.yaml_in import load
from fleetgen.outputs.device_plugin import PLUGIN_CHART
from fleetgen.outputs.parts import Release
from fleetgen.outputs.scale_sets import SCALE_SET, SCALE_SET_FIELDS
from fleetgen.outputs.tree import Tree
from fleetgen.pods.runner import WORK_MOUNT


class Expected(NamedTuple):
    kind: str
    namespace: str | None
    name: str
    body: Json
    must_exist: bool = True
    version: str | None = None  # of the chart that makes it


def expected_objects(tree: Tree) -> Iterator[Expected]:
    for manifest in tree.manifests:
        [body] = load(manifest.file.text)
        kind, name = body.pop("kind"), body["metadata"]["name"]
        del body["apiVersion"], body["metadata"]
        yield Expected(kind, manifest.namespace, name, body, manifest.is_synced)
    for release in tree.releases:
        values = copy.deepcopy(release.values)
        if not release.is_controller:
            yield Expected(
                SCALE_SET,
                release.namespace,
                values["runnerScaleSetName"].replace("_", "-"),
                _scale_set(values),
                version=release.chart.version,
            )
        else:
            yield from _config_maps(release, values)


def _scale_set(values: Json) -> Json:
    spec = {field: values[key] for key, field in SCALE_SET_FIELDS.items() if key in values}
    spec["githubConfigUrl"] = spec["githubConfigUrl"].removesuffix("/")
    mode, pod = values.get("containerMode", {}), spec["template"]["spec"]
    if claim := mode.get("kubernetesModeWorkVolumeClaim"):
        pod.setdefault("volumes", []).append(
            {"name": "work", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}
        )
    mounts = pod["containers"][0].setdefault("volumeMounts", [])
    if mode.get("type") == "kubernetes" and all(mount["name"] != "work" for mount in mounts):
        mounts.append(WORK_MOUNT)
    return {"spec": spec}


def _config_maps(release: Release, values: Json) -> Iterator[Expected]:
    if release.name == PLUGIN_CHART and not values.keys() & {"nameOverride", "fullnameOverride"}:
        data = values["config"]["map"]
        yield Expected("ConfigMap", release.namespace, f"{PLUGIN_CHART}-configs", {"data": data})
    for component in ("devicePlugin", "migManager"):
        if (config := dig(values, component, "config", default={})).get("create"):
            yield Expected(
                "ConfigMap", release.namespace, config["name"], {"data": config.get("data")}
            )
