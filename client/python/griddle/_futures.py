"""Calls that run while the caller goes on."""

import concurrent.futures
import contextvars
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from griddle._base.last_call import last_call
from griddle._client import current_client
from griddle._timing import Timing, last_timing

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class Future(concurrent.futures.Future[Answer]):
    #: That of the call's last job, once it has succeeded.
    timing: Timing | None = None


def submit(
    function: Callable[Arguments, Answer], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Future[Answer]:
    """Calls `function` on another thread, with this thread's client and options.

    Submitted calls overlap and have no order. Leave their arrays alone until they are done.
    """
    future: Future[Answer] = Future()

    def call() -> None:
        if not future.set_running_or_notify_cancel():
            return
        last_call.set(None)
        try:
            answer = function(*args, **kwargs)
        except BaseException as failure:
            future.set_exception(failure)
        else:
            future.timing = last_timing()
            future.set_result(answer)

    context = contextvars.copy_context()
    current_client()._submit(lambda: context.run(call))
    return future
