"""The objects that a cluster should hold: our manifests, and what the charts make of our values."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.core.data import Json, dig, follow
from fleetgen.core.yaml_in import load
from fleetgen.integrations.arc.chart import SCALE_SET, scale_set_name, scale_set_spec
from fleetgen.integrations.arc.scale_sets import is_scale_set
from fleetgen.integrations.nvidia.common import PLUGIN_CHART
from fleetgen.integrations.workloads.layouts import layout_of
from fleetgen.render.parts import MANAGED_BY, Release
from fleetgen.render.tree import Tree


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
        kind, metadata = body.pop("kind"), body.pop("metadata")
        if not (name := metadata.get("name")):
            continue  # the server names it
        del body["apiVersion"]
        body.pop("status", None)
        if kind == "Namespace" and (
            labels := (metadata.get("labels") or {}).items() - MANAGED_BY.items()
        ):
            body["metadata"] = {"labels": dict(labels)}
        layout = layout_of(manifest.file.source) if manifest.is_adopted else None
        for role in layout.roles(manifest.file.source) if layout else ():
            if role.autoscaled:
                follow(body, role.autoscaled[:-1]).pop(role.autoscaled[-1], None)
        yield Expected(str(kind), manifest.namespace, str(name), body, manifest.is_synced)
    for release in tree.releases:
        if not is_scale_set(release):
            yield from _config_maps(release, release.values)
        else:
            name, body = scale_set_name(release), {"spec": scale_set_spec(release.values)}
            yield Expected(SCALE_SET, release.namespace, name, body, version=release.chart.version)


def _config_maps(release: Release, values: Json) -> Iterator[Expected]:
    if "map" in values.get("config", {}) and not values.keys() & {
        "nameOverride",
        "fullnameOverride",
    }:
        name = release.name if PLUGIN_CHART in release.name else f"{release.name}-{PLUGIN_CHART}"
        data = values["config"]["map"]
        yield Expected("ConfigMap", release.namespace, f"{name}-configs", {"data": data})
    for component in ("devicePlugin", "migManager"):
        if (config := dig(values, component, "config", default={})).get("create"):
            yield Expected(
                "ConfigMap", release.namespace, config["name"], {"data": config.get("data")}
            )
