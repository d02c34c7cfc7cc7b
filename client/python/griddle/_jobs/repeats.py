"""A shortcut for the commonest call: one operation on ordinary arrays that fit a staging buffer.

Working out its request takes longer than a small job does, so each staging buffer remembers the
requests that it has served.
"""

import time
from collections.abc import Hashable

import msgpack
import numpy as np

from griddle._arrays import Deferred, Step
from griddle._base.dtypes import Array, native
from griddle._base.last_call import last_call
from griddle._client import current_client
from griddle._jobs.job import Job
from griddle._jobs.placement import ALIGNMENT, aligned
from griddle._transport.connection import Map
from griddle._transport.empty import LEAST_LENT_VIEW_BYTES, memory_under, memory_under_view
from griddle._transport.options import job_options
from griddle._transport.session import Session
from griddle.errors import GriddleError, OutOfMemoryError

MOST_REMEMBERED = 256


class Repeat:
    __slots__ = ("parameters", "replaces_an_input", "result_offset", "source_offsets")

    def __init__(self, buffer: int, result: Deferred, target: Array) -> None:
        """The result takes the place of an input of its size, which is in the CPU's cache."""
        step = result._source
        assert isinstance(step, Step)
        # The same array in two roles is staged twice, as the next call may have two there.
        inputs = {role: np.asarray(array).view() for role, array in step.inputs.items()}
        apart = Step(step.method, dict(inputs), step.options, step.outputs)
        offset, self.source_offsets, places, same_size = 0, [], {}, None
        for array in inputs.values():
            self.source_offsets.append((native(array.dtype), offset))
            places[id(array)] = {"buffer": buffer, "offset": offset}
            if same_size is None and array.nbytes == result.nbytes:
                same_size = offset
            offset += aligned(array.nbytes)
        self.replaces_an_input = same_size is not None
        self.result_offset = offset if same_size is None else same_size

        job = Job([(Deferred(apart, "out", result.dtype, result.shape, False), target)])
        destination = {(apart, "out"): {"buffer": buffer, "offset": self.result_offset}}
        self.parameters: bytes = msgpack.packb(job.request(places, destination)[1])


def run_quickly(result: Deferred, target: Array) -> bool:
    """Returns False if the call is not of this kind, or does not fit the device this way."""
    start_ns, step = time.perf_counter_ns(), result._source
    if type(step) is not Step or len(step.outputs) > 1:
        return False
    if target.base is not None and memory_under(target):
        return False
    signature: tuple[Hashable, ...] = (
        step.method,
        result.dtype,
        result.shape,
        *step.options.items(),
        *job_options.get().items(),
    )
    sources, size = [], target.size * result.dtype.itemsize + ALIGNMENT
    for role, array in step.inputs.items():
        if type(array) is not np.ndarray or (array.base is not None and memory_under(array)):
            return False
        signature += role, array.dtype, array.shape
        sources.append(array)
        size += array.nbytes + ALIGNMENT
    if size > LEAST_LENT_VIEW_BYTES and any(map(memory_under_view, sources)):
        return False

    def attempt(session: Session) -> Map | None:
        if size > session.most_staging_bytes:
            return None
        connection, copy, staging = session.connection, session.copier.copy, session.staging()
        with staging.lock:
            if (memory := staging.take(size)) is None:
                return None
            if not (repeat := memory.repeats.get(signature)):
                if len(memory.repeats) == MOST_REMEMBERED:
                    memory.repeats.clear()
                repeat = memory.repeats[signature] = Repeat(memory.id, result, target)
            for array, (dtype, offset) in zip(sources, repeat.source_offsets, strict=True):
                copy(np.ndarray(array.shape, dtype, memory, offset), array)
            try:
                reply = connection.wait(connection.send(step.method, repeat.parameters))
            except GriddleError as failure:
                staging.put_back_after(failure, memory)
                # The daemon may be able to cut the job into pieces if its result lies apart.
                if isinstance(failure, OutOfMemoryError) and repeat.replaces_an_input:
                    return None
                raise
            copy(target, np.ndarray(target.shape, result.dtype, memory, repeat.result_offset))
            staging.memory = memory
        return reply

    try:
        if (reply := current_client()._run(attempt)) is None:
            return False
    except BaseException:
        last_call.set(None)
        raise
    last_call.set(((reply["timing"],), time.perf_counter_ns() - start_ns))
    return True
