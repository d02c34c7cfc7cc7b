"""Host memory that the daemon maps and the GPU reads and writes directly."""

import mmap
import os
import weakref
from typing import Any

import numpy as np

from griddle._base.dtypes import Array
from griddle._base.finalizers import Descriptor, Finalizer
from griddle._base.linux import map_at, sealed_memfd
from griddle._transport.connection import Connection, Request
from griddle.errors import GriddleError


class Buffer:
    """A memfd, which stays attached to each connection that has used it for as long as it lives."""

    def __init__(self, size: int, descriptor: Descriptor) -> None:
        self.size, self.descriptor = size, descriptor
        # Each has the id, what releases that, and the request that attached it.
        self._attachments: dict[weakref.ref[Connection], tuple[int, Finalizer, Request]] = {}

    def id_on(self, connection: Connection) -> int:
        """Attaches the memory, which pins it, the first time that a connection uses it."""
        attachment = self._attachments.get(weakref.ref(connection))
        if attachment and attachment[2].has_succeeded():
            return attachment[0]
        # The lock also keeps two threads from attaching the same memory.
        with connection.numbering:
            return self._attach(connection)

    def is_attached(self, connection: Connection) -> bool:
        attachment = self._attachments.get(weakref.ref(connection))
        return attachment is not None and attachment[2].has_succeeded()

    def id_if_room(self, connection: Connection) -> int | None:
        """Returns None if the daemon can pin no more for now."""
        try:
            return self.id_on(connection)
        except GriddleError as refusal:
            if refusal.code in ("out_of_memory", "limit"):
                return None
            raise

    def _attach(self, connection: Connection) -> int:
        # A call that gave up may have left one open, perhaps of this memory. The daemon would
        # refuse a second, and drops a connection that has many descriptors waiting.
        connection.settle(connection.last_attach)
        ours = weakref.ref(connection)
        if (attachment := self._attachments.get(ours)) and attachment[2].has_succeeded():
            return attachment[0]
        for other in list(self._attachments):
            if (holder := other()) is None or holder.ending:
                self._attachments.pop(other, None)

        handle = connection.new_handle()
        assert handle.lease
        request = connection.last_attach = Request()
        self._attachments[ours] = handle.id, handle.lease, request
        inode = os.fstat(self.descriptor.number).st_ino
        parameters = {"id": handle.id, "bytes": self.size, "inode": inode}
        connection.wait(connection.send("attach", parameters, self.descriptor, request))
        return handle.id


class SharedMemory(mmap.mmap):
    """A mapping of a buffer, on which NumPy arrays are made."""

    buffer: Buffer
    address: int

    def __new__(cls, size: int) -> Any:
        # Mapped from a descriptor, it would keep a copy of that open, and could not change buffers.
        return super().__new__(cls, -1, size, mmap.MAP_PRIVATE)

    def __init__(self, size: int) -> None:
        self.address = address_of(np.ndarray(size, np.uint8, self))
        self.buffer = Buffer(size, sealed_memfd(size))
        map_at(self.address, size, self.buffer.descriptor, mmap.MAP_SHARED)


def address_of(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
