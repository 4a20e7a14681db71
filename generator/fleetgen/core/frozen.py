"""Immutable dicts and lists, for data that is cached or shared."""

from functools import cached_property
from typing import Any, NoReturn, TypeVar

K = TypeVar("K")
V = TypeVar("V")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("this data is shared; change a copy")


class FrozenDict(dict[K, V]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.items()))


class FrozenList(list[V]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


def frozen(data: Any) -> Any:
    """Return the data with every dict and list in it made immutable."""
    if type(data) in (FrozenDict, FrozenList):
        return data
    if isinstance(data, dict):
        return FrozenDict({key: frozen(value) for key, value in data.items()})
    return FrozenList(map(frozen, data)) if isinstance(data, list) else data
