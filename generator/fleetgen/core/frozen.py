"""Plain data that cannot be changed, for whatever is cached or shared."""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, NoReturn, TypeVar, cast

K = TypeVar("K")
V = TypeVar("V")
Function = TypeVar("Function", bound=Callable[..., Any])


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


_FROZEN = frozenset([FrozenDict, FrozenList])


def is_frozen(data: object) -> bool:
    return type(data) in _FROZEN


def once_if_frozen(function: Function) -> Function:
    """Keeps the result on the first argument if that is a frozen map or list, with frozen contents.

    A cache by value would hash all of it, and take `1` for `true` and one order of keys for another.
    """

    @wraps(function)
    def remembering(data: Any, *arguments: Hashable) -> Any:
        if type(data) not in _FROZEN:
            return function(data, *arguments)
        results, key = data.__dict__, (function, arguments)
        if key in results:
            return results[key]
        results[key] = result = function(data, *arguments)
        return result

    return cast(Function, remembering)


def frozen(data: Any) -> Any:
    if is_frozen(data):
        return data
    if isinstance(data, dict):
        return FrozenDict({key: frozen(value) for key, value in data.items()})
    return FrozenList(map(frozen, data)) if isinstance(data, list) else data
