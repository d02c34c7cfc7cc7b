"""Compiles and plans ahead, side by side and while PyTorch loads. On a new machine, doing so job by
job would take longer than all the rest. Failures are ignored, as the job's trial reports them."""

import contextlib
import contextvars
import functools
import multiprocessing
import threading
from collections.abc import Callable, Iterator

import numpy as np
from problems import Array

from shapes.job import Job
from shapes.loading import load_inputs
from shapes.sides import CuPySide, GriddleSide
from shapes.trial import as_tuple

# Each has a CUDA context and the arrays of one job.
CUPY_PROCESSES = 6
ROOM_BYTES = 64 << 20
TIMEOUT_S = 20


@functools.cache
def process_room() -> Array:
    return np.empty(ROOM_BYTES, np.uint8)


def fill_disk_caches(draw: Callable[[int], Job], number: int) -> None:
    """Leaves CuPy's kernels in its cache, and those of cuFFT in the driver's."""
    job, cupy = draw(number), CuPySide()
    with contextlib.suppress(Exception):
        [arrays] = load_inputs(job, [cupy], process_room(), seed=0)
        for call in cupy.ways(job, arrays):
            for result in as_tuple(call()):
                cupy.flat(result)
    cupy.free_memory()


def make_griddles_plans(jobs: list[Job]) -> None:
    side = GriddleSide()
    for job in jobs:
        with contextlib.suppress(Exception):
            side.planned(next(side.ways(job, [side.empty(wanted) for wanted in job.inputs])))


@contextlib.contextmanager
def rehearsal(draw: Callable[[int], Job], numbers: list[int]) -> Iterator[None]:
    """Goes on during the block, and has left the device when that ends."""
    transforms = [job for job in map(draw, numbers) if job.has_plans]
    planner = threading.Thread(
        target=contextvars.copy_context().run, args=(make_griddles_plans, transforms)
    )
    planner.start()
    try:
        with multiprocessing.get_context("spawn").Pool(min(CUPY_PROCESSES, len(numbers))) as pool:
            filling = pool.map_async(functools.partial(fill_disk_caches, draw), numbers, 1)
            yield
            filling.wait(TIMEOUT_S)
    finally:
        planner.join()
