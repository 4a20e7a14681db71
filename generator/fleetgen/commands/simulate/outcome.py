"""Records where the pods of a simulation were scheduled, and compares that with `expect`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fleetgen.commands.simulate.fullness import Fullness
from fleetgen.core.subjects import Subjects
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.policy.document import Expectation


@dataclass
class Outcome:
    launched: int = 0
    pools: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    evicted: int = 0
    pending_reasons: Counter[str] = field(default_factory=Counter)  # in the scheduler's words

    @property
    def pending(self) -> int:
        return self.pending_reasons.total()


class Miss(NamedTuple):
    """A count in a scenario's `expect` that the simulation did not match."""

    name: str
    what: str
    expected: int
    seen: int
    position: str


@dataclass(frozen=True)
class Result:
    scenario: str
    cluster: str
    outcomes: Mapping[str, Outcome]
    misses: list[Miss]
    notes: list[str]
    unexpected_pending: Mapping[str, int]  # by row, where `expect` gives no `pending`
    fullness: Mapping[str, Fullness]  # by pool
    subjects: Subjects = field(default_factory=Subjects)  # what the notes can be grouped by


def misses(name: str, expected: Expectation, seen: Outcome, catalogue: Catalogue) -> Iterator[Miss]:
    """Yield each count in `expect` that differs from the simulated outcome."""
    checks: list[tuple[tuple[str, ...], int | None, int]] = [
        *((("pools", pool), count, seen.pools[pool]) for pool, count in expected.pools.items()),
        *(
            (("types", gpu), count, seen.types[catalogue.find(gpu, expected.at()).name])
            for gpu, count in expected.types.items()
        ),
        (("pending",), expected.pending, seen.pending),
        (("evicted",), expected.evicted, seen.evicted),
    ]
    for path, wanted, actual in checks:
        if wanted is not None and wanted != actual:
            yield Miss(name, ".".join(path), wanted, actual, str(expected.at(*path)))
