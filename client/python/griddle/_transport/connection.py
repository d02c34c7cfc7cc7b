"""One socket's requests and replies, for any number of threads.

No thread reads in the background: one of the callers that wait reads for all of them. A
KeyboardInterrupt may come at any call, and must neither leave a lock held nor lose a message.
"""

import _thread
import atexit
import contextlib
import functools
import itertools
import mmap
import os
import queue
import select
import socket
import struct
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import msgpack

from griddle._base.finalizers import Descriptor, Finalizer
from griddle._base.linux import pidfd_open, sealed_memfd
from griddle._base.locks import Lock
from griddle._transport import channels
from griddle._transport.address import CREDENTIALS, Address
from griddle._transport.channels import RINGS_BYTES, RingChannel, SocketChannel
from griddle._transport.options import TimedLock, deadline, run_until, seconds_left
from griddle.errors import GriddleError, _error, _error_from_wire

Map = dict[str, Any]
Answer = TypeVar("Answer")

REQUEST, REPLY, NOTIFICATION = range(3)
PROTOCOL = 4
NO_ID = -1
EXIT_PATIENCE_MS = 60_000
ROOM_POLL_S = 0.001
# A busy program's next request takes a release along, so a courier is slow to start and seldom.
COURIER_DELAY_S = 0.02
# Of a request with one map of parameters: a list of four, and an id that always has 32 bits.
REQUEST_HEAD = struct.Struct(">BBBI")
LIST_OF_FOUR, LIST_OF_ONE, UINT32 = 0x94, 0x91, 0xCE


class Request:
    __slots__ = ("id", "may_be_cancelled", "position", "reply")

    def __init__(self, may_be_cancelled: bool = True) -> None:
        self.id, self.may_be_cancelled = NO_ID, may_be_cancelled
        #: How many bytes were sent before it.
        self.position = 0
        self.reply: list[Any] | None = None

    def has_succeeded(self) -> bool:
        return self.reply is not None and self.reply[2] is None


class Handle:
    """Keeps a buffer or an array of the daemon's for as long as it lives."""

    __slots__ = ("connection", "id", "lease")

    def __init__(self, connection: "Connection", number: int, lease: Finalizer) -> None:
        self.connection, self.id = connection, number
        #: Dropping it releases the id. It does not keep the connection open.
        self.lease: Finalizer | None = lease

    def release(self) -> None:
        self.lease = None
        self.connection.send_postponed()


class Connection:
    def __init__(self, address: Address, timeout: float) -> None:
        #: The error, as on the wire, with which the connection ended.
        self.ending: Map | None = None
        self._daemon_pidfd: Descriptor | None = None
        timeout = min(timeout, seconds_left() or timeout)
        self._stream = address.connect(timeout)
        self._channel = SocketChannel(self._stream)

        self._sending = Lock()
        self._packer = msgpack.Packer()
        self._request_ids = itertools.count()
        self._may_push = True
        # Messages from code that can neither block nor take a lock, such as a finalizer.
        self._postponed: deque[tuple[str, Map]] = deque()
        # Held while a thread is on its way to send them, and for good once none is needed.
        self._courier = threading.Lock()

        #: Held from `new_handle` until its request is sent, since ids must arrive in order.
        self.numbering = TimedLock()
        self._handle_ids = itertools.count(1)
        self.last_attach = Request()

        self._reading = Lock()
        self._open: dict[int, Request] = {}
        #: Requests that their callers gave up on, and that were to write the callers' arrays.
        self.abandoned_writes: set[Request] = set()
        self._closing: Map | None = None
        # What each caller that waits for the reader sleeps on.
        self._followers: set[queue.SimpleQueue[None]] = set()

        try:
            self.hello = self._greet(address, timeout)
            if (spoken := self.hello["protocol"]) < PROTOCOL:
                raise _error(
                    "invalid",
                    f"the daemon on {address.path} speaks protocol {spoken}, and this client needs "
                    f"{PROTOCOL}; upgrade the daemon and restart it",
                )
            if channels.RINGS_ARE_SAFE:
                self._move_to_rings()
        except BaseException:
            self.disown()
            raise

    def _greet(self, address: Address, timeout: float) -> Map:
        """Under socket activation only the sender of a reply tells which process the daemon is."""
        stream = self._stream
        stream.setblocking(False)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        request = self.send("hello", {})
        readable = select.poll()
        readable.register(stream, select.POLLIN)
        if not readable.poll(timeout * 1000):
            raise _error("timed_out", f"{address.path} gave no answer in {timeout:g} s", True)
        with contextlib.suppress(OSError):
            _, extras, _, _ = stream.recvmsg(
                1, socket.CMSG_SPACE(CREDENTIALS.size), socket.MSG_PEEK
            )
            for _, _, credentials in extras:
                self._daemon_pidfd = pidfd_open(CREDENTIALS.unpack(credentials)[0])
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 0)
        return self.wait(request)

    def _move_to_rings(self) -> None:
        descriptor = sealed_memfd(RINGS_BYTES)
        memory = mmap.mmap(descriptor.number, RINGS_BYTES)
        try:
            self.wait(self.send("rings", {"inode": os.fstat(descriptor.number).st_ino}, descriptor))
            self._channel = RingChannel(self._stream, memory)
        except GriddleError as failure:
            # After a refusal the socket still serves.
            if self.ending or not failure.timing:
                raise

    def new_handle(self) -> Handle:
        """A finalizer can only postpone the release and, unless one is on its way, start a courier.
        These iterators do that when they are run through, with no Python code."""
        number = next(self._handle_ids)
        postponing = map(self._postponed.append, [("release", {"id": number})])
        is_needed = map(self._courier.acquire, _until_exit)
        courier = itertools.compress([(run_courier, (weakref.ref(self),))], is_needed)
        starting = itertools.starmap(_thread.start_new_thread, courier)
        return Handle(self, number, Finalizer(list, itertools.chain(postponing, starting)))

    def call(self, method: str, parameters: Map) -> Map:
        return self.wait(self.send(method, parameters))

    def commit(self, change: Callable[[], Answer]) -> Answer:
        """For a request that changes the caller's arrays, and still could if we gave up on it.

        With a deadline it is sent only to a daemon that answers, which is left to end it on time.
        """
        if deadline.get() is None:
            return change()
        self.call("hello", {})
        return run_until(None, change)

    def send(
        self,
        method: str,
        parameters: Map | bytes,
        descriptor: Descriptor | None = None,
        request: Request | None = None,
    ) -> Request:
        """`parameters` may be packed already. Give a `request` to have it after an exception."""
        request = request or Request()
        request.id = next(self._request_ids) & 0xFFFFFFFF
        head = REQUEST_HEAD.pack(LIST_OF_FOUR, REQUEST, UINT32, request.id) + _middle(method)
        with self._sending:
            channel = self._channel
            if self._postponed:
                self._pack_postponed()
            packed = parameters if isinstance(parameters, bytes) else self._packer.pack(parameters)
            request.position = channel.bytes_sent + len(channel.outbox)
            if descriptor is not None:
                channel.descriptors += [descriptor]
            self._open[request.id] = request
            channel.outbox += head + packed
            is_sent = self._push()
        if not is_sent:
            self._push_rest(request)
        if self._postponed:
            self.send_postponed()
        return request

    def _push_rest(self, request: Request) -> None:
        """The daemon may read no more until we have taken its replies."""
        try:
            while True:
                with self._sending:
                    if self._push():
                        return
                _if_free(self._reading, self._receive)
                self._announce()
                seconds_left()
                time.sleep(ROOM_POLL_S)
        except BaseException:
            self._abandon(request)
            raise

    def _abandon(self, request: Request) -> None:
        self._announce()
        self.cancel(request)

    def cancel(self, request: Request) -> None:
        if request.may_be_cancelled and request.id in self._open:
            self._postponed.append(("cancel", {"request": request.id}))
            self.send_postponed()

    def send_postponed(self) -> None:
        """Now, or else before the next request. It does not block."""
        if self.ending is None:
            _if_free(self._sending, self._flush)

    def _flush(self) -> None:
        self._pack_postponed()
        self._push()

    def _pack_postponed(self) -> None:
        while self._postponed:
            method, parameters = self._postponed[0]
            head = (REQUEST, next(self._request_ids) & 0xFFFFFFFF)
            self._channel.outbox += self._packer.pack(
                (*(head if method == "release" else (NOTIFICATION,)), method, (parameters,))
            )
            del self._postponed[0]

    def _push(self) -> bool:
        """Sends what the channel takes without blocking. Returns whether nothing is left."""
        channel = self._channel
        try:
            while channel.outbox and self._may_push and self.ending is None:
                if not channel.send():
                    return False
        except BlockingIOError:
            return False
        except ConnectionError:
            # The reader will come to the end of the stream, and may find the reason before it.
            self._may_push = False
        except BaseException as cause:
            if not self._survive(cause):
                raise
        channel.outbox.clear()
        return True

    def wait(self, request: Request, is_alone: bool = True) -> Map:
        """Returns the request's result, or raises its error. A caller whose threads are copying
        is not alone."""
        try:
            while request.reply is None and self.ending is None:
                if not _if_free(self._reading, self._lead, request, is_alone):
                    self._follow(request)
                elif self._followers:
                    self._announce()
        except BaseException:
            self._abandon(request)
            raise
        if request.reply is None:
            raise self._ending_error(request)
        _, _, failure, result = request.reply
        if failure is not None:
            if failure["code"] in ("device_lost", "stopping"):
                self._closing = self._closing or failure
                self._read_to_end()
            raise _error_from_wire(failure)
        return result  # type: ignore[no-any-return]

    def settle(self, request: Request) -> None:
        """Waits until the daemon is done with a request that an exception may have left open."""
        if request.id in self._open:
            self._push_rest(request)
            try:
                self.wait(request)
            except GriddleError:
                if request.reply is None and self.ending is None:
                    raise

    def settle_abandoned_writes(self) -> None:
        """A request that was sent before they are answered would fail with them, or would find a
        name replaced that then is not."""
        for request in self.abandoned_writes.copy():
            self.settle(request)
            self.abandoned_writes.discard(request)

    def _read_to_end(self) -> None:
        """Other threads' requests are still answered, and a retry must find the next daemon."""
        with contextlib.suppress(GriddleError):
            self.wait(Request())

    def _lead(self, request: Request, is_alone: bool) -> None:
        while request.reply is None and self.ending is None:
            self._channel.await_input(len(self._open) == 1 and is_alone)
            self._receive()
            if request.reply is None:
                self._announce()

    def _follow(self, request: Request) -> None:
        bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        try:
            self._followers.add(bell)
            if request.reply is None and self.ending is None and self._reading.locked():
                with contextlib.suppress(queue.Empty):
                    bell.get(timeout=seconds_left())
        finally:
            self._followers.discard(bell)

    def _announce(self) -> None:
        for bell in self._followers.copy():
            bell.put(None)

    def _receive(self) -> None:
        try:
            if self._channel.receive():
                self._dispatch()
                return
        except BlockingIOError:
            return
        except ConnectionError:
            pass
        except BaseException as cause:
            try:
                self._dispatch()
            except BaseException:
                self._channel.is_broken = True
            if not self._survive(cause):
                raise
            return
        self._end(self._closing or _loss("the daemon died"))

    def _dispatch(self) -> None:
        """If it is interrupted, it can begin again."""
        inbox = self._channel.inbox
        messages, size = _whole_messages(inbox)
        for message in messages:
            if message[0] == REPLY:
                if message[2] is not None:
                    # Until then, jobs could not read the memory that this one was to write.
                    self._postponed.append(("acknowledge", {"request": message[1]}))
                if request := self._open.get(message[1]):
                    request.reply = message
                    del self._open[message[1]]
            elif message[1] == "closing":
                self._closing = message[2][0]
        del inbox[:size]

    def _ending_error(self, request: Request) -> GriddleError:
        assert self.ending is not None
        error = _error_from_wire(self.ending)
        if error.code == "daemon_lost":
            error.outputs_undefined = request.position < self._channel.bytes_taken()
        elif error.code == "cancelled":
            error.outputs_undefined = request.position < self._channel.bytes_sent
        return error

    def _survive(self, cause: BaseException) -> bool:
        """Goes on after an exception if it can. Returns whether `ending` stands in for that."""
        if not self._channel.is_broken:
            self._channel.wake()
            return False
        self.close(f"the connection was given up after {cause!r}")
        return isinstance(cause, OSError)

    def close(self, reason: str) -> None:
        self._end({"code": "cancelled", "message": reason, "retryable": False})

    def _end(self, ending: Map) -> None:
        self.ending = self.ending or ending
        self._courier.acquire(blocking=False)
        # This wakes the reader. Closing would free the descriptor's number under its feet.
        with contextlib.suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)

    def await_exit(self) -> bool:
        """Returns whether the daemon's process is known to be gone, and so writes no more."""
        if self._daemon_pidfd is None:
            return False
        process = select.poll()
        process.register(self._daemon_pidfd.number, select.POLLIN)
        return bool(process.poll(EXIT_PATIENCE_MS))

    def disown(self) -> None:
        """Drops our descriptors and tells the daemon nothing, as a forked child must."""
        self.ending = self.ending or _loss("the connection belongs to the parent process")
        self._courier.acquire(blocking=False)
        self._stream.close()
        self._channel.descriptors = []
        self._daemon_pidfd = None


#: What a courier's lock is tried with. No thread can start once the interpreter is exiting.
_until_exit = [False]
atexit.register(_until_exit.clear)


def run_courier(reference: weakref.ref[Connection]) -> None:
    time.sleep(COURIER_DELAY_S)
    if (connection := reference()) and connection.ending is None:
        connection._courier.release()
        connection.send_postponed()


def _if_free(lock: Lock, action: Callable[..., None], *arguments: object) -> bool:
    """Runs the action under the lock, unless someone has that."""
    is_held: list[bool] = []
    try:
        # An interrupt could come between a plain acquire and the keeping of its answer.
        is_held += map(lock.acquire, (False,))
        if is_held[0]:
            action(*arguments)
    finally:
        if True in is_held:
            lock.release()
    return is_held[0]


def _whole_messages(data: bytearray) -> tuple[list[Any], int]:
    """Also returns the bytes that they take."""
    try:
        return [msgpack.unpackb(data, unicode_errors="replace")], len(data)
    except ValueError:
        unpacker = msgpack.Unpacker(unicode_errors="replace", read_size=max(1, len(data)))
    unpacker.feed(data)
    ends = [(message, unpacker.tell()) for message in unpacker]
    return [message for message, _ in ends], ends[-1][1] if ends else 0


@functools.cache
def _middle(method: str) -> bytes:
    """What comes between a request's id and its parameters."""
    return msgpack.packb(method) + bytes([LIST_OF_ONE])


def _loss(message: str) -> Map:
    return {"code": "daemon_lost", "message": message, "retryable": True}
