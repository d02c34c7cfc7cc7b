"""How a connection's bytes travel: through its socket, or through rings in shared memory.

A KeyboardInterrupt can come after any call, so none lies between moving bytes and noting that. A
system call that `map` makes while it is unpacked does not count as one.
"""

import mmap
import os
import select
import socket
import struct
import threading
import time

from griddle._base.finalizers import Descriptor
from griddle._transport.options import seconds_left

RECEIVE_BYTES = 1 << 16
# Waking from a sleep takes longer than a small job does.
SPIN_NS = 1_000_000
FEWEST_CPUS_TO_SPIN = 4
# An enumeration's member would be converted anew for each message.
NO_SIGNAL = int(socket.MSG_NOSIGNAL)

DATA_BYTES = 128 << 10
HEAD_BYTES = 512
RINGS_BYTES = 2 * (HEAD_BYTES + DATA_BYTES)
# Counted in fields of 32 bits.
WRITTEN, TAKEN, READER_SLEEPS, WRITER_SLEEPS = 0, 32, 64, 96
COUNT_MASK = 0xFFFFFFFF
# About 0.1 ms, for which no other thread of this process runs Python code.
LOOKS_IN_A_ROW = range(2000)

#: Python has no atomics. Here stores are seen in order, and taking a lock is a full fence.
RINGS_ARE_SAFE = os.uname().machine == "x86_64"


def _fence() -> None:
    # A lock that is used once cannot be left held by an interrupt.
    threading.Lock().acquire()


class SocketChannel:
    """One thread at a time may send, and one receive. Both raise as a non-blocking socket does."""

    def __init__(self, stream: socket.socket) -> None:
        self._stream = stream
        self._readable = select.poll()
        self._readable.register(stream, select.POLLIN)
        self._spin_ns = SPIN_NS if len(os.sched_getaffinity(0)) >= FEWEST_CPUS_TO_SPIN else 0
        self.outbox, self.inbox = bytearray(), bytearray()
        #: They go before the outbox's next byte.
        self.descriptors: list[Descriptor] = []
        self.bytes_sent = 0
        self.is_broken = False

    def _send_on_socket(self, data: bytearray) -> int:
        rights = b"".join([struct.pack("i", each.number) for each in self.descriptors])
        extras = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)] if rights else []
        sending = map(self._stream.sendmsg, [[data]], [extras], [NO_SIGNAL])
        try:
            [size] = sending
        except (BlockingIOError, ConnectionError):
            raise
        except OSError:
            self.is_broken = True
            raise
        del data[:size]
        self.descriptors = []
        return size

    def send(self) -> int:
        """Takes bytes from the outbox, and returns how many."""
        size = self._send_on_socket(self.outbox)
        self.bytes_sent += size
        return size

    def wake(self) -> None:
        """For after an exception, which may have kept the daemon from hearing of a change."""

    def bytes_taken(self) -> int:
        """The most that a daemon which is gone can have read."""
        return self.bytes_sent

    def receive(self) -> bool:
        """Adds to the inbox, or returns False at the end of the stream."""
        receiving = map(self._stream.recv, [RECEIVE_BYTES])
        try:
            [data] = receiving
        except (BlockingIOError, ConnectionError):
            raise
        except OSError:
            self.is_broken = True
            raise
        self.inbox += data
        return bool(data)

    def await_input(self, is_alone: bool) -> None:
        poll, sleep_at_ns = self._readable.poll, time.perf_counter_ns() + self._spin_ns
        while time.perf_counter_ns() < sleep_at_ns:
            if poll(0):
                return
        self._sleep()

    def _sleep(self) -> None:
        """Until the socket is readable or the call's deadline comes."""
        left_s = seconds_left()
        self._readable.poll(left_s and left_s * 1000)


class RingChannel(SocketChannel):
    """The socket only passes descriptors, wakes a sleeping end and tells when one has left."""

    def __init__(self, stream: socket.socket, memory: mmap.mmap) -> None:
        super().__init__(stream)
        whole = memoryview(memory)
        requests, replies = whole[: RINGS_BYTES // 2], whole[RINGS_BYTES // 2 :]
        self._out, self._out_data = requests[:HEAD_BYTES].cast("I"), requests[HEAD_BYTES:]
        self._in, self._in_data = replies[:HEAD_BYTES].cast("I"), replies[HEAD_BYTES:]
        self._taken = 0

    def wake(self) -> None:
        try:
            self._stream.send(b"\0", NO_SIGNAL)
        except (BlockingIOError, ConnectionError):
            # A full socket wakes the daemon anyway, and reading finds one that is closed.
            return

    def send(self) -> int:
        if self.descriptors:
            self._send_on_socket(bytearray(1))
        head, outbox, start = self._out, self.outbox, self.bytes_sent % DATA_BYTES
        room = DATA_BYTES - ((self.bytes_sent - head[TAKEN]) & COUNT_MASK)
        size = min(len(outbox), room, DATA_BYTES - start)
        self._out_data[start : start + size] = outbox[:size]
        del outbox[:size]
        self.bytes_sent += size
        head[WRITTEN] = self.bytes_sent & COUNT_MASK
        _fence()
        if head[READER_SLEEPS]:
            self.wake()
        return size

    def bytes_taken(self) -> int:
        return self.bytes_sent - ((self.bytes_sent - self._out[TAKEN]) & COUNT_MASK)

    def receive(self) -> bool:
        head = self._in
        if head[WRITTEN] == self._taken:
            try:
                has_ended = not self._stream.recv(RECEIVE_BYTES)
            except ConnectionError:
                has_ended = True
            if head[WRITTEN] == self._taken:
                if has_ended:
                    return False
                raise BlockingIOError
        start = self._taken % DATA_BYTES
        size = min((head[WRITTEN] - self._taken) & COUNT_MASK, DATA_BYTES - start)
        self.inbox += self._in_data[start : start + size]
        head[TAKEN] = self._taken = (self._taken + size) & COUNT_MASK
        _fence()
        if head[WRITER_SLEEPS]:
            self.wake()
        return True

    def await_input(self, is_alone: bool) -> None:
        head, taken = self._in, self._taken
        sleep_at_ns = time.perf_counter_ns() + self._spin_ns
        while time.perf_counter_ns() < sleep_at_ns:
            for _ in LOOKS_IN_A_ROW if is_alone else range(1):
                if head[WRITTEN] != taken:
                    return
            # A system call lets the other threads run.
            if self._readable.poll(0):
                return
        head[READER_SLEEPS] = 1
        _fence()
        if head[WRITTEN] == taken:
            self._sleep()
            self._forget_wakes()
        head[READER_SLEEPS] = 0

    def _forget_wakes(self) -> None:
        try:
            self._stream.recv(RECEIVE_BYTES)
        except (BlockingIOError, ConnectionError):
            return
