"""Keeps pods off the 16 GB V100 where a cloud gives it the same type label as the 32 GB V100.

`separate` would list the memory of every wanted GPU. That would exclude nodes from an older
provisioner, whose memory labels differ. So the V100 gets its own term, and only that term selects
on memory.
"""

from collections.abc import Iterator, Sequence

from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.pool import Origin, Pool
from fleetgen.placement.separate import separate
from fleetgen.scheduling.selectors import Requirement, Term

_NAME, _MEBIBYTES = "v100", "16384"


def separate_by_type(
    wanted: Sequence[Pool], unwanted_pools: Sequence[Pool], cluster: Cluster
) -> tuple[Term, ...]:
    """Return terms as `separate` does, listing the GPU types and excluding an unwanted 16 GB V100."""
    label = cluster.type_label
    memory = cluster.catalogue.memory_labels.get(label, "")
    not_small = Requirement(memory, "NotIn", (_MEBIBYTES,))

    def is_v100(pool: Pool) -> bool:
        return pool.labels.values_of(label) == (_NAME,) and memory in pool.labels

    def is_small(pool: Pool) -> bool:
        is_known = is_v100(pool) and pool.labels.facts[memory].origin is Origin.PROVIDER
        return is_known and pool.labels.values_of(memory) == not_small.values

    sizes = (size for pool in filter(is_v100, wanted) for size in pool.labels.values_of(memory))
    others = tuple(pool for pool in unwanted_pools if not is_small(pool))
    if len(others) == len(unwanted_pools) or not all(map(not_small.admits, sizes)):
        return separate(tuple(wanted), tuple(unwanted_pools), label, True)
    terms = separate(tuple(wanted), others, label, True)
    return tuple(dict.fromkeys(part for term in terms for part in _split(term, not_small)))


def _split(term: Term, not_small: Requirement) -> Iterator[Term]:
    """Yield terms that match what `term` does, except the 16 GB V100.

    The first requirement of `term` must be its list of GPU types.
    """
    types, *rest = term
    is_excluded = any(other.key == not_small.key and not other.admits(_MEBIBYTES) for other in rest)
    if is_excluded or _NAME not in types.values:
        yield term
        return
    if others := tuple(name for name in types.values if name != _NAME):
        yield (types._replace(values=others), *rest)
    yield (types._replace(values=(_NAME,)), *rest, not_small)
