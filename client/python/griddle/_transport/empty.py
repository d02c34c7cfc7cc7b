"""The memory of `griddle.empty`: shared with the daemon, and yet private across a fork.

Just before a fork, each buffer is mapped anew as copy-on-write, and no job writes it again. So both
processes keep its contents at no cost, and neither sees what the other writes. Their jobs stage the
array as an ordinary one, until the process gives it a buffer of its own.
"""

import math
import mmap
import operator
import os
import sys
from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np
import numpy.typing as npt

from griddle._base.dtypes import Array, native
from griddle._base.finalizers import WeakSet
from griddle._base.linux import map_at
from griddle._base.locks import before_fork, no_fork
from griddle._base.views import extent
from griddle._transport.connection import Connection, Map, run_courier
from griddle._transport.copying import Copier
from griddle._transport.shared import Buffer, SharedMemory, address_of

# A job with strides gets a launch to itself, which costs more than the CPU's copy of a small view.
LEAST_LENT_VIEW_BYTES = 1 << 20


class ArrayMemory(SharedMemory):
    #: Whether the buffer is mapped as copy-on-write, and so lacks what was written since.
    is_frozen = False
    _bytes_staged = 0

    def freeze(self) -> None:
        map_at(self.address, len(self), self.buffer.descriptor, mmap.MAP_PRIVATE)
        self.is_frozen, self._bytes_staged = True, 0

    def thaw_for(self, array: Array) -> Buffer | None:
        """Moves into a new buffer once staging has cost as much as that, so that a worker which
        uses a few rows does not copy them all. Returns the buffer if it did."""
        if not self._bytes_staged:
            # This unpins the frozen buffer, once the jobs that have it on loan have ended.
            self.buffer = Buffer(len(self), self.buffer.descriptor)
        self._bytes_staged += array.nbytes
        if self._bytes_staged <= len(self) or not _is_only_thread():
            return None
        fresh = SharedMemory(len(self))
        fresh[:] = self
        self.buffer = fresh.buffer
        try:
            map_at(self.address, len(self), self.buffer.descriptor, mmap.MAP_SHARED)
            self.is_frozen = False
        except BaseException:
            # The new buffer has the same contents, whichever of the two is mapped by now.
            self.freeze()
            raise
        return self.buffer


def _is_only_thread() -> bool:
    """Another could write the memory while it is being moved, and that would be lost."""
    # Ours can do no harm while they sleep in these.
    idle = run_courier.__code__, Copier.work.__code__
    return sum(frame.f_code not in idle for frame in sys._current_frames().values()) == 1


def memory_under_view(array: Array) -> ArrayMemory | None:
    """The memory of `empty` under a view that the device packs sooner than the CPU would, if any.

    That is a large view without gaps, such as a transposed, reversed or broadcast one: the bus
    then carries no more bytes than it would for a packed copy.
    """
    if array.nbytes < LEAST_LENT_VIEW_BYTES or array.flags.c_contiguous or not array.dtype.isnative:
        return None
    base: object = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    if not isinstance(base, ArrayMemory):
        return None
    low, high = extent(array.shape, array.strides, array.itemsize)
    is_aligned = not any(each % array.itemsize for each in (address_of(array), *array.strides))
    return base if is_aligned and high - low <= array.nbytes else None


def memory_under(array: Array) -> ArrayMemory | None:
    """The memory of `empty` in which this array lies as the daemon would have it, if any."""
    base: object = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    if isinstance(base, ArrayMemory) and array.flags.c_contiguous and array.dtype.isnative:
        return base if array.size else None
    return None


class Loan:
    """An array that one job uses where it lies. `place` is None if it has to be staged instead."""

    def __init__(self, memory: ArrayMemory, array: Array, connection: Connection) -> None:
        self._memory, self._array = memory, array
        self._offset = address_of(array) - memory.address
        self.place: Map | None = None
        # Taken first, since another thread may fork at any time.
        buffer: Buffer | None = memory.buffer
        if memory.is_frozen:
            buffer = memory.thaw_for(array)
        if buffer:
            self._buffer = buffer
            if (number := buffer.id_if_room(connection)) is not None:
                self.place = {"buffer": number, "offset": self._offset}

    def _has_forked(self) -> bool:
        return self._memory.is_frozen or self._memory.buffer is not self._buffer

    def begin_writing(self) -> bool:
        """Returns False if the job must not write it after all."""
        with no_fork:
            if self._has_forked():
                return False
            _being_written.add(self)
            return True

    def take_own_pages(self) -> None:
        """The job goes on to write the frozen buffer, which a child must not see."""
        items = np.ndarray(self._array.nbytes, np.uint8, self._memory, self._offset)
        items[:: mmap.PAGESIZE] |= 0
        items[-1] |= 0

    def end_writing(self, has_result: bool) -> None:
        """If another thread forked during the job, the result is only in the frozen buffer."""
        with no_fork:
            _being_written.discard(self)
            if has_result and self._has_forked():
                written = mmap.mmap(self._buffer.descriptor.number, self._buffer.size)
                array = self._array
                array[...] = np.ndarray(array.shape, array.dtype, written, self._offset)


_private: WeakSet[ArrayMemory] = WeakSet()
_being_written: WeakSet[Loan] = WeakSet()


def _freeze_all() -> None:
    for memory in _private:
        if not memory.is_frozen:
            memory.freeze()
    for loan in _being_written:
        if loan._memory.is_frozen:
            loan.take_own_pages()


before_fork.append(_freeze_all)


def empty(
    shape: SupportsIndex | Iterable[SupportsIndex],
    dtype: npt.DTypeLike = float,
    *,
    shared: bool = False,
) -> Array:
    """A NumPy array in memory that the daemon maps too, so that jobs use it with no copy.

    Its first job pins it, so it pays when it is used many times. It starts as zeros, and keeps a
    descriptor open. After a fork each process has its own, as with `numpy.empty`, unless it is
    `shared`.
    """
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    kind = native(np.dtype(dtype))
    if any(length < 0 for length in lengths):
        raise ValueError("negative dimensions are not allowed")
    size = math.prod(lengths) * kind.itemsize
    # A memfd of any size can be made, and would fail only when touched, by killing a process.
    if size > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
        raise MemoryError(f"an array of {size} bytes is larger than this machine's memory")
    if not size:
        return np.empty(lengths, kind)
    memory = ArrayMemory(size)
    if not shared:
        with no_fork:
            _private.add(memory)
    return np.ndarray(lengths, kind, memory)
