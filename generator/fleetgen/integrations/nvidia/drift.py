"""The ConfigMaps that NVIDIA's charts create from the rendered Helm values."""

from collections.abc import Iterable, Iterator

from fleetgen.commands.drift.detector import Detector, Expected
from fleetgen.core.data import Json, dig
from fleetgen.integrations.nvidia.common import PLUGIN_CHART
from fleetgen.render.parts import Release


class NvidiaDetector(Detector):
    def made_by(self, release: Release) -> Iterable[Expected]:
        return _config_maps(release, release.values) if release.owner == "nvidia" else ()


def _config_maps(release: Release, values: Json) -> Iterator[Expected]:
    """Yield the ConfigMaps of plugin configs and MIG layouts that the release should create."""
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
