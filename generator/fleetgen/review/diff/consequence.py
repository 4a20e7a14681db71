"""One effect of a change, in a reviewer's words."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from fleetgen.core.credentials.mask import Mask
from fleetgen.core.text import some


class Kind(Enum):
    """In the order in which a reviewer should read them. The values are headings."""

    DELETION = "Deleted"
    RECREATION = "Must be recreated"
    IGNORED = "Accepted, and ignored"
    SYNC = "How it is synced"
    NODE_LABELS = "Node labels, in this order"
    PLUGIN_RESTART = "Device plugin"
    RESOURCE_NAME = "Resource names"
    POD_TRAITS = "Architecture and priority"
    REACH = "Pools gained and lost"
    CAPACITY = "Capacity"
    JOB_HARDWARE = "Jobs on other hardware"
    ROLLOUT = "Rolls out"
    ADDITION = "New"

    @property
    def key(self) -> str:
        return self.name.lower().replace("_", "-")


class Consequence(NamedTuple):
    kind: Kind
    text: str
    commands: tuple[str, ...] = ()  # lines of shell, for a step that no sync takes
    cluster: str | None = None
    images: tuple[str, ...] = ()  # the new ones, where they are a cause
    releases: tuple[str, ...] = ()  # the values files of the releases that it is about
    loses_data: bool = False

    @property
    def sentence(self) -> str:
        return f"{self.text}; new image: {some(self.images)}" if self.images else self.text

    def masked(self, mask: Mask) -> "Consequence":
        return self._replace(
            text=mask.message(self.text),
            commands=tuple(map(mask.message, self.commands)),
            cluster=self.cluster and mask.message(self.cluster),
            images=tuple(map(mask.message, self.images)),
        )

    def __str__(self) -> str:
        return f"{self.cluster}: {self.sentence}" if self.cluster else self.sentence


def in_cluster(name: str, consequences: Iterable[Consequence]) -> Iterator[Consequence]:
    return (each._replace(cluster=name) for each in consequences)


def in_reading_order(consequences: Iterable[Consequence]) -> list[Consequence]:
    """Sort the worst first, and drop the mere rollout of a release that must be recreated."""
    every, order = list(dict.fromkeys(consequences)), list(Kind)
    recreations = (each for each in every if each.kind is Kind.RECREATION)
    recreated = {(each.cluster, path) for each in recreations for path in each.releases}

    def is_outdone(each: Consequence) -> bool:
        is_mild = each.kind in (Kind.ROLLOUT, Kind.PLUGIN_RESTART)
        return is_mild and any((each.cluster, path) in recreated for path in each.releases)

    kept = (each for each in every if not is_outdone(each))
    return sorted(kept, key=lambda each: (order.index(each.kind), not each.loses_data))
