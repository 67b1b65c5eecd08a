"""A property that is worked out once, however many threads ask for it."""

import threading
from collections.abc import Callable
from typing import Any, Self, overload
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[tuple[int, str], Any] = WeakValueDictionary()  # each lasts while a thread needs it
_guard = threading.Lock()


class shared_property[Value]:
    """As `functools.cached_property`, under which each of several threads would build a large value of its own."""

    def __init__(self, work: Callable[[Any], Value]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Value: ...
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        with _guard:
            lock = _locks.setdefault((id(instance), self._name), threading.RLock())
        with lock:
            if self._name not in (values := vars(instance)):
                values[self._name] = self._work(instance)
            return values[self._name]
