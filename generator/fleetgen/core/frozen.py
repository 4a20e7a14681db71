"""Plain data that cannot be changed, for whatever is cached or shared."""

from collections.abc import Callable
from functools import cached_property, wraps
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


def once_if_frozen(function: Callable[[Any, K], V]) -> Callable[[Any, K], V]:
    """Keeps the result on the `FrozenDict` itself, whose values must be frozen too.

    A cache by value would hash all of it, and take `1` for `true` and one order of keys for another.
    """

    @wraps(function)
    def remembering(data: Any, argument: K) -> V:
        if not isinstance(data, FrozenDict):
            return function(data, argument)
        results: dict[Any, V] = vars(data).setdefault("_results", {})
        if (key := (function, argument)) not in results:
            results[key] = function(data, argument)
        return results[key]

    return remembering


def frozen(data: Any) -> Any:
    if isinstance(data, dict):
        return FrozenDict({key: frozen(value) for key, value in data.items()})
    return FrozenList(map(frozen, data)) if isinstance(data, list) else data
