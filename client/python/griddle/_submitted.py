"""The threads that run a client's submitted calls."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from griddle.errors import _error

# Enough to fill the daemon's lanes while others copy.
SUBMITTED_AT_ONCE = 8


class Submitted:
    def __init__(self) -> None:
        self._thread = threading.local()
        self._executor = ThreadPoolExecutor(
            SUBMITTED_AT_ONCE, "griddle", setattr, (self._thread, "is_ours", True)
        )
        self._lock = threading.Lock()
        self._unfinished: set[Future[None]] = set()
        self._is_closing = False

    def runs_this_thread(self) -> bool:
        return hasattr(self._thread, "is_ours")

    def add(self, call: Callable[[], None]) -> None:
        with self._lock:
            if self._is_closing and not self.runs_this_thread():
                raise _error("invalid", "this Client is closed")
            future = self._executor.submit(call)
            self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)

    def refuse_other_threads(self) -> None:
        with self._lock:
            self._is_closing = True

    def finish(self) -> None:
        # A shutdown alone would refuse what the running calls go on to submit.
        while True:
            with self._lock:
                calls = self._unfinished.copy()
            if not calls:
                break
            wait(calls)
            self._unfinished -= calls
        self._executor.shutdown()
