"""A cluster together with everything that was placed in it."""

from dataclasses import dataclass

from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.place import Placed


@dataclass(frozen=True, eq=False)
class Fleet:
    cluster: Cluster
    placed: tuple[Placed, ...]

    @property
    def scale_sets(self) -> list[Placed]:
        return [p for p in self.placed if p.entry.runner and "scale-set" in p.entry.runner.formats]
