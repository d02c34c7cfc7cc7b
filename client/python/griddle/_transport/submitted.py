"""The threads that run a client's submitted calls."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

# Enough to fill the daemon's lanes while others copy.
SUBMITTED_AT_ONCE = 8


class Submitted:
    def __init__(self) -> None:
        self._thread = threading.local()
        self._executor = ThreadPoolExecutor(
            SUBMITTED_AT_ONCE, "griddle", setattr, (self._thread, "is_ours", True)
        )
        self._unfinished: set[Future[None]] = set()

    def runs_this_thread(self) -> bool:
        return hasattr(self._thread, "is_ours")

    def add(self, call: Callable[[], None]) -> None:
        future = self._executor.submit(call)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)

    def finish(self) -> None:
        """Only running calls may add others meanwhile, which a shutdown alone would refuse."""
        while calls := self._unfinished.copy():
            wait(calls)
            self._unfinished -= calls
        self._executor.shutdown()
