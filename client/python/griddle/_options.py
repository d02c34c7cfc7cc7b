"""What `griddle.options` chose, and the deadline that its timeout gives each wait of a call."""

import contextlib
import math
import operator
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from griddle.errors import _error

Answer = TypeVar("Answer")

# A daemon that works should have the time to end the job itself, and to say what that left.
GRACE_S = 0.1
# As much as `poll` takes. A wait that has a later deadline begins again.
LONGEST_WAIT_S = 2.0**21

#: As keys of a job's request.
job_options: ContextVar[Mapping[str, Any]] = ContextVar("options", default={})  # noqa: B039
#: The `time.monotonic` at which the call in progress gives up.
deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@contextlib.contextmanager
def options(
    *, profile: bool | None = None, timeout: float | None = None, wait_for_plan: bool | None = None
) -> Iterator[None]:
    """Applies to this thread's calls within the block.

    `profile` runs each job alone with its copies apart, for a clean timing. A call that has not
    ended after `timeout` seconds fails. With `wait_for_plan`, a transform never takes the general
    path.
    """
    chosen = dict(job_options.get())
    for key, flag in [("profile", profile), ("wait_for_plan", wait_for_plan)]:
        if flag is not None:
            chosen[key] = bool(flag)
    if timeout == math.inf:
        chosen.pop("timeout_ns", None)
    elif timeout is not None:
        if not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
        chosen["timeout_ns"] = min(math.ceil(timeout * 1e9), 2**62 - 1)
    token = job_options.set(chosen)
    try:
        yield
    finally:
        job_options.reset(token)


def deadline_after(timeout_ns: int) -> float:
    return time.monotonic() + timeout_ns / 1e9 + GRACE_S


def seconds_left() -> float | None:
    """How long the call may wait now, or None for ever. Raises once it is past its deadline."""
    if (end := deadline.get()) is None:
        return None
    if (left := end - time.monotonic()) <= 0:
        raise _error("timed_out", "the call did not end within its timeout", True)
    return min(left, LONGEST_WAIT_S)


def run_until(end: float | None, function: Callable[[], Answer]) -> Answer:
    """In a context of its own, so that not even an interrupt leaves the deadline to later calls."""
    context = copy_context()
    context.run(deadline.set, end)
    return context.run(function)


def in_time(lock: threading.Lock) -> contextlib.AbstractContextManager[object]:
    """For a `with` on a lock whose holder may be waiting for the daemon."""
    return lock if deadline.get() is None else _TimedHold(lock)


class _TimedHold:
    """As with a bare lock, no interrupt can come between taking it and the block, or the block and
    releasing it."""

    def __init__(self, lock: threading.Lock) -> None:
        self._lock = lock

    def __enter__(self) -> None:
        while True:
            [is_held] = map(self._lock.acquire, [True], [seconds_left() or LONGEST_WAIT_S])
            if is_held:
                return

    __exit__: Any = property(operator.attrgetter("_lock.__exit__"))
