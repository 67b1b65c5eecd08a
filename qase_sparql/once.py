"""Values that are worked out once, however many threads ask for them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Self, overload
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[tuple[int, Hashable], Any] = WeakValueDictionary()  # each lasts while a thread needs it
_guard = threading.Lock()


def once[Value](values: dict[Any, Any], key: Hashable, work: Callable[[], Value]) -> Value:
    """The value under this key. The first thread that misses it does the work, and the others wait."""
    with _guard:
        lock = _locks.setdefault((id(values), key), threading.RLock())
    with lock:
        if key not in values:
            values[key] = work()
        value: Value = values[key]
        return value


class shared_property[Value]:
    """As `functools.cached_property`, under which each of several threads would build a large value of its own."""

    def __init__(self, work: Callable[[Any], Value]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Value: ...
    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else once(vars(instance), self._name, lambda: self._work(instance))
