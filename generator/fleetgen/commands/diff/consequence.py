"""One effect of a change, in a reviewer's words."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from fleetgen.core.alike import Named
from fleetgen.core.credentials.mask import Mask
from fleetgen.core.subjects import Subject, Subjects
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
    is_after_sync: bool = False
    subjects: tuple[Subject, ...] = ()
    listed: tuple[Named, ...] = ()  # in `text`
    cause: str = ""  # shared by those that differ only in their subjects, amounts and lists
    before: tuple[float, ...] = ()  # the amounts that change, each in its base unit
    after: tuple[float, ...] = ()

    @property
    def growth(self) -> float:
        """Return the least ratio of new to old amounts, so that no loss hides behind a gain."""
        pairs = zip(self.before, self.after, strict=True)
        return min((now / was for was, now in pairs if was), default=1)

    def with_subjects(self, known: Subjects) -> "Consequence":
        return self._replace(subjects=known.named_in(self.text))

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


def count_change(text: str, cause: str, before: object, after: object) -> Consequence:
    """Describe a change of one count, either side of which may be unset or no number."""
    if isinstance(before, int) and isinstance(after, int):
        return Consequence(Kind.CAPACITY, text, cause=cause, before=(before,), after=(after,))
    return Consequence(Kind.CAPACITY, text)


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
