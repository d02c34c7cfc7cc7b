"""Copies between arrays on several threads, since one thread is slower than the bus."""

import contextlib
import contextvars
import os
import queue
import threading
from collections import deque
from collections.abc import Iterator

from griddle._base.dtypes import Array
from griddle._base.locks import Lock

# Waking a thread and getting its answer take about as long as copying this much.
LEAST_PART_BYTES = 512 << 10
# Below 2 MiB the data is in the caller's cache, and other threads measured slower.
FEWEST_PARTS = 4
# More measured no faster.
MOST_THREADS = 7
# For the caller and the daemon's two threads.
RESERVED_CPUS = 3
# Threads leave soon, so that a later fork finds none.
IDLE_S = 0.5


def usual_threads() -> int:
    return max(0, min(MOST_THREADS, len(os.sched_getaffinity(0)) - RESERVED_CPUS))


def blocks(array: Array, most_items: int) -> Iterator[Array]:
    """Views of at most that many items, which together are the array in C order."""
    if array.size <= most_items:
        yield array
    elif rows := most_items // (array.size // len(array)):
        for first in range(0, len(array), rows):
            yield array[first : first + rows]
    else:
        for row in array:
            yield from blocks(row, most_items)


class Copy:
    """One that is in progress. Only the threads' parts are counted, as the caller's may be
    interrupted."""

    def __init__(self, to: Array, source: Array, parts: int) -> None:
        items = max(1, -(-to.size // parts))
        self.left = deque(zip(blocks(to, items), blocks(source, items), strict=True))
        # It holds the caller's numpy.errstate, which decides whether a cast may overflow.
        self._context = contextvars.copy_context()
        self._taking = Lock()
        self._taken = 0
        self._outcomes: list[BaseException | None] = []
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()

    def _take(self) -> tuple[Array, Array] | None:
        try:
            return self.left.popleft()
        except IndexError:
            return None

    def do_part_as_thread(self) -> None:
        with self._taking:
            if not (part := self._take()):
                return
            self._taken += 1
        try:
            self._context.copy().run(part[0].__setitem__, ..., part[1])
        except BaseException as failure:
            self._outcomes.append(failure)
        else:
            self._outcomes.append(None)
        self._bell.put(None)

    def do_rest_as_caller(self) -> None:
        while part := self._take():
            part[0][...] = part[1]

    def is_done(self) -> bool:
        with self._taking:
            return not self.left and len(self._outcomes) == self._taken

    def finish(self) -> None:
        while not self.is_done():
            self._bell.get()
        for failure in filter(None, self._outcomes):
            raise failure

    def abandon(self) -> None:
        """Returns once no thread writes any more."""
        self.left.clear()
        while not self.is_done():
            self._bell.get()


class Copier:
    """The two arrays of a copy have one shape, do not overlap, and may differ in all else."""

    def __init__(self, threads: int) -> None:
        self.most_threads = threads
        self._threads = 0
        self._hiring = Lock()
        # A copy is in here once for each of its parts.
        self._wanted: queue.SimpleQueue[Copy] = queue.SimpleQueue()

    def copy(self, to: Array, source: Array) -> None:
        count = to.nbytes // LEAST_PART_BYTES
        if count < FEWEST_PARTS or (count := min(count, self.most_threads + 1)) < FEWEST_PARTS:
            to[...] = source
            return
        copy = Copy(to, source, count)
        try:
            self.start(copy, count - 1)
            copy.do_rest_as_caller()
            copy.finish()
        except BaseException:
            copy.abandon()
            # As in NumPy, an interrupt leaves no half of a copy, which may lie on its job's input.
            to[...] = source
            raise

    def start(self, copy: Copy, threads: int) -> None:
        if threads:
            for _ in range(len(copy.left)):
                self._wanted.put(copy)
        if not (threads and self._hire(threads)):
            copy.do_rest_as_caller()

    def _hire(self, wanted: int) -> int:
        with self._hiring:
            while self._threads < wanted:
                try:
                    threading.Thread(target=self.work, name="griddle-copy", daemon=True).start()
                except RuntimeError:
                    break
                self._threads += 1
            return self._threads

    def work(self) -> None:
        while True:
            with contextlib.suppress(queue.Empty):
                while True:
                    self._wanted.get(timeout=IDLE_S).do_part_as_thread()
            with self._hiring:
                if self._wanted.empty():
                    self._threads -= 1
                    return
