"""Clean-up that runs no Python code.

Python may handle a signal at the start of any function, and drops what a finalizer raises. So a
`__del__` or a weak reference's callback that is written in Python would swallow a Ctrl-C.
Finalizers of resident arrays therefore only queue a release, which the next request or a
short-lived thread sends.
"""

import functools
import itertools
import os
import socket
import weakref
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Member = TypeVar("Member")


class Finalizer:
    """Calls a built-in function when it is dropped."""

    __slots__ = ("__del__",)

    def __init__(self, built_in: Callable[..., object], *arguments: object) -> None:
        self.__del__ = functools.partial(built_in, *arguments)


class Descriptor(Finalizer):
    """A file descriptor, which is closed with its last reference."""

    __slots__ = ("number",)

    def __init__(self, open_one: Callable[..., int], *arguments: object) -> None:
        """`open_one` is a C function, so no interrupt can come before its result is kept. The
        number is negative if it failed."""
        opened: list[int] = []
        super().__init__(list, map(os.close, filter((0).__le__, opened)))
        opened += itertools.starmap(open_one, [arguments])
        [self.number] = opened


class Socket(socket.socket):
    """Is closed with its last reference. A plain socket would also warn, and in a cycle of
    references it may do so before a `Finalizer` has closed it."""

    __slots__ = ()
    __del__ = socket.SocketType.close


class WeakSet(Generic[Member]):
    """That of `weakref` forgets a member by Python code."""

    def __init__(self) -> None:
        self._references: set[weakref.ref[Member]] = set()

    def add(self, member: Member) -> None:
        self._references.add(weakref.ref(member, self._references.discard))

    def discard(self, member: Member) -> None:
        self._references.discard(weakref.ref(member))

    def __iter__(self) -> Iterator[Member]:
        members = [reference() for reference in self._references.copy()]
        return (member for member in members if member is not None)
