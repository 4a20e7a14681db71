"""What an integration can add to `fleetgen drift`."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from fleetgen.commands.drift.report import DriftReport
from fleetgen.core.changes import Change
from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.placement.placed import PlacedCluster
from fleetgen.render.parts import Release


class Expected(NamedTuple):
    kind: str
    namespace: str | None
    name: str
    body: Json
    must_exist: bool = True
    version: str | None = None  # of the chart that makes it


class Detector:
    """An integration overrides only what it needs. Any manifest is compared without one."""

    exclusive_kinds: Collection[str] = ()  # one that the policy lacks is always unmanaged
    watched_kinds: Collection[str] = ()  # or only if it has our label, or is in our namespace
    short_lived_labels: Collection[str] = ()  # an object with one of these is never unmanaged
    owned_specs: Collection[str] = ()  # kinds in whose `spec` any added field is drift
    owned_keys: Collection[str] = ()  # keys beneath which any added field is drift
    injected_items: Collection[str] = ()  # list items that a chart adds, by the start of their name

    def is_default(self, parent: str, key: str, value: object) -> bool:
        """Tell whether a chart or CRD adds this field unasked, in a map under the key `parent`."""
        return False

    def made_by(self, release: Release) -> Iterable[Expected]:
        """Return the objects that a release's chart makes of its values."""
        return ()

    def object_changes(self, expected: Expected, live: Json, kept: Json) -> Iterable[Change] | None:
        """Compare one object, or return None to have its body compared with `kept`.

        `kept` is the live object without what others add. All three are canonical.
        """
        return None

    def compare_dump(
        self, cluster: PlacedCluster, dump: Sequence[Node], report: DriftReport
    ) -> None:
        """Compare objects that the policy describes and does not render."""
