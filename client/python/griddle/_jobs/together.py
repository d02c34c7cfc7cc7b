"""Calls whose outputs must change together, where one request could change only some of them.

A first request computes the results into stand-ins, so it can fail or be ended and leave nothing.
A second copies them into the resident outputs, and those on the host are filled if it succeeds.

A brief chain needs no second request. Its outputs are written after all of its checks, so it is
enough that nothing ends it early.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from griddle._arrays import Deferred, DeviceArray
from griddle._base.dtypes import Array
from griddle._base.tables import OPERATIONS
from griddle._jobs.job import Job, NewArray, Target
from griddle._jobs.placement import Attempt
from griddle._transport.connection import Map
from griddle._transport.options import job_options
from griddle._transport.session import Session
from griddle.errors import DaemonLostError

Wanted = Sequence[tuple[Deferred, Target]]

# A chain within these bounds is over before a cancel could be of any use.
MOST_BRIEF_STEPS = 32
MOST_BRIEF_BYTES = 64 << 10
# A count can still fail a later step, after an output has been written.
BATCHED_METHODS = {
    method
    for method, row in OPERATIONS.items()
    if "BATCHES" in row.traits and "COUNTS" not in row.traits
}


def two_requests(
    job: Job, wanted: Wanted, outs: Sequence[Array | DeviceArray | None]
) -> Callable[[Session], list[Map]] | None:
    """How to attempt the job if it needs them. `outs` has the targets that the caller gave.

    A job that can do without them by never being cancelled is marked so.
    """
    if len(wanted) == 1 and len(job.steps) == 1:
        return None
    if not (resident := [out for out in outs if isinstance(out, DeviceArray)]):
        return None
    # Filling a host array can still fail after its job, which must then have changed no name.
    if any(map(_is_named, resident)) and any(isinstance(to, np.ndarray) for _, to in wanted):
        waits = [out is not None for out in outs]
    # The daemon may end a chain within any step, and puts back only what that wrote into names.
    elif len(job.steps) > 1 and any(not out.name and job.reads(out) for out in resident):
        if _is_brief(job):
            job.may_end_early = False
            return None
        waits = [out is not None and (_is_named(out) or job.reads(out)) for out in outs]
    else:
        return None
    writes_early = any(out is not None and not wait for out, wait in zip(outs, waits, strict=True))
    return functools.partial(_attempt, job, wanted, waits, writes_early)


def _is_brief(job: Job) -> bool:
    # A timeout must be able to end the job's wait for its turn, and the other options make it wait.
    if job_options.get() or len(job.steps) > MOST_BRIEF_STEPS:
        return False
    for step in job.steps:
        if step.method not in BATCHED_METHODS:
            return False
        for dtype, shape in step.outputs.values():
            if dtype.itemsize * math.prod(shape) > MOST_BRIEF_BYTES:
                return False
    # A cast on the host could fail after the job has overwritten its input.
    for target, dtype, _ in job.targets.values():
        if isinstance(target, np.ndarray) and target.dtype != dtype:
            return False
    return sum(array.nbytes for array in job.inputs.values()) <= MOST_BRIEF_BYTES


def _is_named(out: Array | DeviceArray) -> bool:
    return isinstance(out, DeviceArray) and out.name is not None


def _attempt(
    job: Job, wanted: Wanted, waits: list[bool], writes_early: bool, session: Session
) -> list[Map]:
    first: list[tuple[Deferred, Target]] = []
    copies: list[tuple[DeviceArray, NewArray]] = []
    fills: list[tuple[Array, Array]] = []
    for (result, to), must_wait in zip(wanted, waits, strict=True):
        if must_wait and isinstance(to, DeviceArray):
            copies.append((to, NewArray()))
            first.append((result, copies[-1][1]))
        elif must_wait and isinstance(to, np.ndarray):
            # It has the output's dtype, so that a cast which fails does so in time.
            fills.append((to, np.empty(to.shape, to.dtype)))
            first.append((result, fills[-1][1]))
        else:
            first.append((result, to))
    computing = Job(first)
    try:
        timings = Attempt(session, computing).run()
        last = Job([(_contents(stand_in, to), to) for to, stand_in in copies])
        last.may_end_early = all(to.name for to, _ in copies)
        try:
            return timings + Attempt(session, last, fills).run()
        finally:
            job.may_have_written |= last.may_have_written
    except DaemonLostError as loss:
        # These outputs are no inputs, so the call may still be repeated.
        loss.outputs_undefined |= computing.may_have_written and writes_early
        raise
    finally:
        # An exception's traceback would keep them.
        for _, stand_in in copies:
            if stand_in.handle:
                stand_in.handle.release()


def _contents(stand_in: NewArray, like: DeviceArray) -> Deferred:
    assert stand_in.handle
    array = DeviceArray(None, stand_in.handle, like.dtype, like.shape)
    return Deferred(array, "out", like.dtype, like.shape, is_held=False)
