"""Detects drift between the AutoscalingRunnerSets in a cluster dump and the rendered Helm values."""

from collections.abc import Iterable, Iterator

from fleetgen.commands.drift.detector import Detector, Expected
from fleetgen.core.changes import Change, compare
from fleetgen.core.data import Json, dig
from fleetgen.integrations.arc.chart import (
    CHART_ACCOUNT_SUFFIXES,
    SCALE_SET,
    SCALE_SET_FIELDS,
    scale_set_name,
    scale_set_spec,
)
from fleetgen.integrations.arc.scale_sets import is_scale_set
from fleetgen.render.parts import Release


class ArcDetector(Detector):
    exclusive_kinds = (SCALE_SET, "RunnerDeployment")
    short_lived_labels = ("runner-pod",)  # on job pods, which the hooks create without an owner
    owned_keys = ("listenerTemplate", "proxy", "githubServerTLS")
    injected_items = ("NODE_EXTRA_CA_CERTS", "RUNNER_UPDATE_CA_CERTS", "github-server-tls-cert")

    def is_default(self, parent: str, key: str, value: object) -> bool:
        is_account = (parent, key) == ("spec", "serviceAccountName")
        return is_account and str(value).endswith(CHART_ACCOUNT_SUFFIXES)

    def made_by(self, release: Release) -> Iterator[Expected]:
        if is_scale_set(release):
            name, body = scale_set_name(release), {"spec": scale_set_spec(release.values)}
            yield Expected(SCALE_SET, release.namespace, name, body, version=release.chart.version)

    def object_changes(self, expected: Expected, live: Json, kept: Json) -> Iterable[Change] | None:
        if expected.kind == SCALE_SET and isinstance(kept.get("spec"), dict):
            return _scale_set_changes(expected, live, kept)
        return None


def _scale_set_changes(expected: Expected, live: Json, kept: Json) -> Iterator[Change]:
    """Compare a live AutoscalingRunnerSet's chart version and spec with the expected values."""
    found = dig(live, "metadata", "labels", "app.kubernetes.io/version")
    if found not in (None, expected.version):
        yield Change(("chart version",), expected.version, found)
    added = {key: live["spec"][key] for key in SCALE_SET_FIELDS.values() if key in live["spec"]}
    yield from compare(expected.body, kept | {"spec": added | kept["spec"]})
