"""Plain data that cannot be changed, for whatever is cached or shared."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

K = TypeVar("K")
V = TypeVar("V")
P = ParamSpec("P")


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


def once_if_frozen(function: Callable[Concatenate[Any, P], V]) -> Callable[Concatenate[Any, P], V]:
    """Keeps the result on the `FrozenDict` itself, whose values must be frozen too.

    A cache by value would hash all of it, and take `1` for `true` and one order of keys for another.
    """

    @wraps(function)
    def remembering(data: Any, /, *arguments: P.args, **options: P.kwargs) -> V:
        if options or type(data) is not FrozenDict:
            return function(data, *arguments, **options)
        results: dict[Any, V] = data.__dict__
        if (key := (function, arguments)) not in results:
            results[key] = function(data, *arguments, **options)
        return results[key]

    return remembering


def frozen(data: Any) -> Any:
    if isinstance(data, dict):
        return FrozenDict({key: frozen(value) for key, value in data.items()})
    return FrozenList(map(frozen, data)) if isinstance(data, list) else data
