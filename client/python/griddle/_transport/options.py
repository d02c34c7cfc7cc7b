"""What `griddle.options` chose, and the deadline that its timeout gives each wait of a call."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from griddle._base.locks import Lock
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


class TimedLock(Lock):
    """One whose holder may be waiting for the daemon, so that others wait until their deadline."""

    __slots__ = ()

    def __enter__(self) -> None:
        [is_held] = map(self.acquire, (False,))
        while not is_held:
            [is_held] = map(self.acquire, [True], [seconds_left() or LONGEST_WAIT_S])
