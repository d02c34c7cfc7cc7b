"""Moves a host array to or from the device in pieces."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from griddle._base.dtypes import NAMES, Array, DType
from griddle._transport.connection import Connection, Map, Request
from griddle._transport.copying import Copier, Copy, blocks
from griddle._transport.options import seconds_left
from griddle._transport.session import StagingMemory

SLOTS = 4
PARTS_PER_SLOT = 4
# A message of this many fits a ring whole.
INLINE_PIECE_BYTES = 64 << 10


def _pieces(host: Array, dtype: DType, place: Map, most_bytes: int) -> Iterator[tuple[Array, Map]]:
    """Each block of `host`, and the operand for its place on the device.

    If `place` has strides, they are for the shape of `host`.
    """
    offset, strides, done = place.get("offset", 0), place.get("strides"), 0
    for block in blocks(host, most_bytes // dtype.itemsize) if host.size else ():
        # A call whose pieces are all answered at once would never find that its time is up.
        seconds_left()
        if strides:
            corner = np.unravel_index(done, host.shape)
            start = offset + int(np.dot(corner, strides))
            layout = {"offset": start, "shape": block.shape, "strides": strides[-block.ndim :]}
        else:
            layout = {"offset": offset + done * dtype.itemsize, "shape": (block.size,)}
        yield block, {**place, "dtype": NAMES[dtype], **layout}
        done += block.size


class InlineTransfer:
    """The pieces go within the messages, which is slow but needs no pinned memory."""

    def __init__(self, connection: Connection, timings: list[Map]) -> None:
        self._connection, self._timings = connection, timings

    def _copy(self, operands: Map) -> Map:
        reply = self._connection.call("copy", operands)
        self._timings.append(reply["timing"])
        return reply

    def upload(self, host: Array, dtype: DType, place: Map) -> None:
        for block, on_device in _pieces(host, dtype, place, INLINE_PIECE_BYTES):
            data = block.astype(dtype, copy=False).tobytes()
            inline = {"dtype": NAMES[dtype], "shape": (block.size,), "data": data}
            self._copy({"in": inline, "out": on_device})

    def download(self, host: Array, dtype: DType, place: Map) -> None:
        for block, on_device in _pieces(host, dtype, place, INLINE_PIECE_BYTES):
            data = self._copy({"in": on_device})["out"]["data"]
            block[...] = np.ndarray(block.shape, dtype, data)


class StagedTransfer:
    """The pieces go through the slots of a staging buffer. Threads copy some slots while the GPU
    moves others, and always have the next one to go on with."""

    def __init__(
        self, connection: Connection, memory: StagingMemory, copier: Copier, timings: list[Map]
    ) -> None:
        self._connection, self._memory, self._copier = connection, memory, copier
        self._timings = timings

    def _in_slots(
        self, host: Array, dtype: DType, place: Map
    ) -> Iterator[tuple[Array, Array, Map, Map]]:
        """Each block of `host`, its slot, and the operands for that slot and for the device."""
        memory, slot_bytes = self._memory, len(self._memory) // SLOTS
        for number, (block, on_device) in enumerate(_pieces(host, dtype, place, slot_bytes)):
            start = number % SLOTS * slot_bytes
            layout = {"dtype": NAMES[dtype], "shape": (block.size,)}
            in_slot = {"buffer": memory.id, "offset": start, **layout}
            yield block, np.ndarray(block.shape, dtype, memory, start), in_slot, on_device

    def _start(self, copy: Copy) -> None:
        self._copier.start(copy, self._copier.most_threads)

    def _finish(self, request: Request) -> None:
        self._timings.append(self._connection.wait(request, is_alone=False)["timing"])

    def upload(self, host: Array, dtype: DType, place: Map) -> None:
        filling: deque[tuple[Copy, Map]] = deque()
        moving: deque[Request] = deque()

        def send() -> None:
            copy, operands = filling.popleft()
            copy.finish()
            moving.append(self._connection.send("copy", operands))

        for block, slot, in_slot, on_device in self._in_slots(host, dtype, place):
            while filling and (len(filling) == SLOTS - 1 or filling[0][0].is_done()):
                send()
            if len(filling) + len(moving) == SLOTS:
                self._finish(moving.popleft())
            self._start(copy := Copy(slot, block, PARTS_PER_SLOT))
            filling.append((copy, {"in": in_slot, "out": on_device}))
        while filling:
            send()
        for request in moving:
            self._finish(request)

    def download(self, host: Array, dtype: DType, place: Map) -> None:
        moving: deque[tuple[Request, Array, Array]] = deque()
        emptying: deque[Copy] = deque()

        def land() -> None:
            request, block, slot = moving.popleft()
            self._finish(request)
            emptying.append(Copy(block, slot, PARTS_PER_SLOT))
            self._start(emptying[-1])

        try:
            for block, slot, in_slot, on_device in self._in_slots(host, dtype, place):
                if len(moving) + len(emptying) == SLOTS:
                    while moving and not (emptying and emptying[0].is_done()):
                        land()
                    emptying[0].finish()
                    emptying.popleft()
                request = self._connection.send("copy", {"in": on_device, "out": in_slot})
                moving.append((request, block, slot))
            while moving:
                land()
            for copy in emptying:
                copy.finish()
        except BaseException:
            # No thread may still write to the caller's array when an error reaches the caller.
            for copy in emptying:
                copy.abandon()
            raise
