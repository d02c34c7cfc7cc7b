"""How each library holds arrays, runs a job and is timed."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import griddle
import numpy as np
from problems import Array

from shapes.inputs import Input
from shapes.job import Job, Ways

# A call is repeated for about this long, and at most so many times.
TIMING_S = 0.02
MOST_RUNS = 7
# A peer whose first call leaves the device this much work is not called again.
TOO_SLOW_S = 0.05
PLANNING_TIMEOUT_S = 10

# A result of a call, and the seconds that the call takes.
Timed = tuple[Any, float]


def runs_for(seconds: float) -> int:
    return min(int(TIMING_S / max(seconds, 1e-9)) | 1, MOST_RUNS)


class NumPySide:
    """Its arrays are on the host. The other sides replace what they do differently."""

    name = "numpy"
    library: Any = np

    def empty(self, like: Input) -> Any:
        return self.library.empty(like.shape, like.dtype)

    def flat(self, array: Any) -> Any:
        return array.ravel()

    def store(self, part: Any, host: Array) -> None:
        part[:] = host

    def fetch(self, part: Any, host: Array) -> None:
        host.view(np.uint8)[:] = part.view(np.uint8)

    def ways(self, job: Job, arrays: list[Any]) -> Ways:
        return job.in_numpy(self.library, arrays)

    def timed(self, call: Callable[[], Any]) -> Timed:
        start_s = time.perf_counter()
        return call(), time.perf_counter() - start_s

    def free_memory(self) -> None:
        """Gives up what the library keeps for later jobs."""


Side = NumPySide


class CuPySide(Side):
    name = "cupy"

    def __init__(self) -> None:
        self.library = importlib.import_module("cupy")

    def pin(self, host: Array) -> None:
        """For PyTorch too, which has the same context."""
        self.library.cuda.runtime.hostRegister(host.ctypes.data, host.nbytes, 0)

    def store(self, part: Any, host: Array) -> None:
        part.set(host)
        self.library.cuda.runtime.deviceSynchronize()

    def fetch(self, part: Any, host: Array) -> None:
        part.get(out=host.view(part.dtype))

    def timed(self, call: Callable[[], Any]) -> Timed:
        """For PyTorch too, since both use the default stream."""
        cuda = self.library.cuda
        result = call()
        launched_s = time.perf_counter()
        cuda.runtime.deviceSynchronize()
        left_s = time.perf_counter() - launched_s
        if left_s > TOO_SLOW_S:
            # This is less than the call's time, and leaves out any compiling and planning.
            return result, left_s

        def times_s(count: int) -> list[float]:
            """With no wait between the calls, the device's work hides the interpreter's."""
            events = [cuda.Event() for _ in range(count + 1)]
            for event in events[:-1]:
                event.record()
                call()
            events[-1].record()
            events[-1].synchronize()
            return [cuda.get_elapsed_time(*events[i : i + 2]) / 1e3 for i in range(count)]

        # This call also leaves the allocator with memory for the next ones.
        [second_s] = times_s(1)
        if second_s > TOO_SLOW_S:
            return result, second_s
        return result, min(second_s, statistics.median(times_s(runs_for(second_s))))

    def free_memory(self) -> None:
        self.library.fft.config.get_plan_cache().clear()
        self.library.get_default_memory_pool().free_all_blocks()


class TorchSide(Side):
    name = "torch"

    def __init__(self, device: str, timer: Side) -> None:
        self.library = importlib.import_module("torch")
        self._device, self._timer = device, timer

    def empty(self, like: Input) -> Any:
        name = like.dtype.removeprefix("u") if like.is_signless else like.dtype
        return self.library.empty(
            like.shape, dtype=getattr(self.library, name), device=self._device
        )

    def flat(self, array: Any) -> Any:
        return array.resolve_conj().contiguous().view(-1)

    def store(self, part: Any, host: Array) -> None:
        part.view(self.library.uint8).copy_(self.library.from_numpy(host.view(np.uint8)))

    def fetch(self, part: Any, host: Array) -> None:
        self.library.from_numpy(host.view(np.uint8)).copy_(part.view(self.library.uint8))

    def ways(self, job: Job, arrays: list[Any]) -> Ways:
        return job.in_torch(self.library, arrays)

    def timed(self, call: Callable[[], Any]) -> Timed:
        return self._timer.timed(call)

    def free_memory(self) -> None:
        self.library.cuda.empty_cache()


class GriddleSide(Side):
    name = "griddle"
    library = griddle

    def __init__(self, phase: str = "kernel_ns") -> None:
        """A call's time is this field of its Timing, which is a sum over all of its jobs."""
        self._phase = phase

    def empty(self, like: Input) -> Any:
        return griddle.copy(griddle.broadcast_to(griddle.put(np.zeros((), like.dtype)), like.shape))

    def store(self, part: Any, host: Array) -> None:
        part.set(host)

    def fetch(self, part: Any, host: Array) -> None:
        part.get(out=host)

    def ways(self, job: Job, arrays: list[Any]) -> Ways:
        return job.in_griddle(griddle, arrays)

    def planned(self, call: Callable[[], Any]) -> Any:
        """Runs it until it has the plans of a job that recurs."""
        with griddle.options(wait_for_plan=True):
            call()
        call()
        result = call()
        deadline_s = time.monotonic() + PLANNING_TIMEOUT_S
        while griddle.status()["plans_pending"] and time.monotonic() < deadline_s:
            time.sleep(0.002)
        return result

    def timed(self, call: Callable[[], Any]) -> Timed:
        def phase_s() -> float:
            timing = griddle.last_timing()
            assert timing is not None
            return float(getattr(timing, self._phase)) / 1e9

        # It lives until the checked result is made, which thus cannot inherit its right answer.
        first = self.planned(call)
        result = call()
        times_s = [phase_s()]
        del first
        for _ in range(runs_for(times_s[0]) - 1):
            call()
            times_s.append(phase_s())
        return result, statistics.median(times_s)
