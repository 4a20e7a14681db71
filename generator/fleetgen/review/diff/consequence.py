"""One effect of a change, in a reviewer's words."""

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
    REACH = "Pools gained and lost"
    CAPACITY = "Capacity"
    JOB_HARDWARE = "Jobs on other hardware"
    ROLLOUT = "Rolls out"
    ADDITION = "New"

    @property
    def key(self) -> str:
        return self.name.lower().replace("_", "-")


Effect = tuple[Kind, str]


class Consequence(NamedTuple):
    kind: Kind
    cluster: str | None
    text: str
    images: tuple[str, ...] = ()  # the new ones, where they are a cause

    @property
    def sentence(self) -> str:
        return f"{self.text}; new image: {some(self.images)}" if self.images else self.text

    def masked(self, mask: Mask) -> "Consequence":
        cluster = self.cluster and mask.message(self.cluster)
        text, *images = map(mask.message, (self.text, *self.images))
        return Consequence(self.kind, cluster, text, tuple(images))

    def __str__(self) -> str:
        return f"{self.cluster}: {self.sentence}" if self.cluster else self.sentence
