"""Locks that neither a Ctrl-C nor a fork leaves held."""

import os
import threading
from collections.abc import Callable
from typing import Any


class Lock:
    """CPython 3.14 may handle a signal between a built-in `__enter__` and its block, and the lock
    would stay held. No version does so when `map` makes a call, or when a Python function returns.
    """

    __slots__ = ("__exit__", "acquire", "locked", "release")
    __exit__: Callable[..., None]

    def __init__(self, is_reentrant: bool = False) -> None:
        lock: Any = threading.RLock() if is_reentrant else threading.Lock()
        self.acquire, self.release, self.__exit__ = lock.acquire, lock.release, lock.__exit__
        if not is_reentrant:
            self.locked = lock.locked

    def __enter__(self) -> None:
        [_] = map(self.acquire, (True,))


#: A fork waits for it. It is held around each import that was put off until it was needed, since a
#: child that was forked in the middle of one would wait for it for ever.
no_fork = Lock(is_reentrant=True)
#: They are called with `no_fork` held, so a module that is being imported can still add one.
before_fork: list[Callable[[], None]] = []


def _prepare_for_fork() -> None:
    for prepare in before_fork:
        prepare()


# Python goes on with the fork if a Ctrl-C ends a hook, and then the second does what is left. Hooks
# for before a fork run in the opposite order, so both have the lock.
os.register_at_fork(before=_prepare_for_fork)
os.register_at_fork(before=_prepare_for_fork)
os.register_at_fork(
    before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release
)
