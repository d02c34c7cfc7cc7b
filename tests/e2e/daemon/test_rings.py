"""Messages through shared memory, by a client written from docs/protocol.md."""

import mmap
import os
import socket

import msgpack
import numpy as np
import pytest
from daemons import wait_until
from oracle import assert_same, random_array
from wire import decode, inline, memfd

DATA_BYTES = 128 << 10
RING_BYTES = 512 + DATA_BYTES
WRITTEN, TAKEN, READER_SLEEPS, WRITER_SLEEPS = 0, 32, 64, 96


class Ring:
    def __init__(self, memory, offset):
        self.fields = np.frombuffer(memory, "uint32", 128, offset)
        self.data = np.frombuffer(memory, "uint8", DATA_BYTES, offset + 512)

    def held(self):
        return (int(self.fields[WRITTEN]) - int(self.fields[TAKEN])) % 2**32

    def places(self, count_field, size):
        return (int(self.fields[count_field]) + np.arange(size)) % DATA_BYTES


class RingSocket:
    """Stands in for a client's socket. It never sleeps, and always wakes the daemon."""

    def __init__(self, real, memory):
        self.real = real
        self.requests, self.replies = Ring(memory, 0), Ring(memory, RING_BYTES)
        self.close = real.close
        self.is_half_closed = False

    def sendall(self, data):
        while data:
            size = min(len(data), wait_until(lambda: DATA_BYTES - self.requests.held(), "room"))
            self.requests.data[self.requests.places(WRITTEN, size)] = bytearray(data[:size])
            self.requests.fields[WRITTEN] += size
            self.real.send(b"\0")
            data = data[size:]

    def recv(self, _):
        size = wait_until(self.replies.held, "a reply")
        data = self.replies.data[self.replies.places(TAKEN, size)].tobytes()
        self.replies.fields[TAKEN] += size
        if not self.is_half_closed and (self.replies.fields[WRITER_SLEEPS] or size == DATA_BYTES):
            self.real.send(b"\0")
        return data


def ask_for_rings(client, size=2 * RING_BYTES, **memfd_options):
    fd = memfd(size, **memfd_options)
    try:
        return client.send("rings", {"inode": os.fstat(fd).st_ino}, [fd]), mmap.mmap(fd, size)
    finally:
        os.close(fd)


@pytest.fixture(params=[0, 1000], ids=["sleeping", "spinning"])
def daemon(request, start_daemon):
    return start_daemon(spin_us=request.param)


@pytest.fixture
def ringed(client):
    request, memory = ask_for_rings(client)
    client.result(request)
    client.socket = RingSocket(client.socket, memory)
    return client


def test_messages_may_be_larger_than_a_ring(ringed):
    for count in (3, 100_000, 20_000, 20_001):
        values = random_array(count, "int64", count)
        assert_same(ringed.run("scan", values), np.cumsum(values))


def test_each_end_wakes_the_other_only_when_asked(ringed):
    rings = ringed.socket
    ringed.call("status")
    wait_until(lambda: rings.requests.fields[READER_SLEEPS], "the daemon to sleep")
    with pytest.raises(BlockingIOError):
        os.read(rings.real.fileno(), 1)
    rings.replies.fields[READER_SLEEPS] = 1
    request = ringed.send("status")
    assert len(rings.real.recv(16)) == 1
    assert (rings.replies.fields[READER_SLEEPS], rings.replies.held() > 0) == (0, True)
    ringed.result(request)


def test_a_descriptor_goes_by_the_socket(ringed):
    fd = memfd(16)
    socket.send_fds(ringed.socket.real, [b"\0"], [fd])
    ringed.call("attach", {"id": 1, "bytes": 16, "inode": os.fstat(fd).st_ino})
    ringed.call("scan", {"in": inline([1, 2]), "out": {"buffer": 1}})
    assert np.frombuffer(os.pread(fd, 16, 0), "int64").tolist() == [1, 3]
    os.close(fd)


def test_half_close_finishes_what_is_in_the_ring(daemon, ringed):
    rings = ringed.socket
    data = b"".join(msgpack.packb([0, i, "scan", [{"in": inline([i])}]]) for i in range(400))
    rings.requests.data[: len(data)] = bytearray(data)
    rings.requests.fields[WRITTEN] = len(data)
    rings.real.shutdown(socket.SHUT_WR)
    assert rings.real.recv(1) == b""
    assert [decode(ringed.result(i)).item() for i in range(400)] == list(range(400))
    assert daemon.resources()[1] == 0


def test_after_a_half_close_a_reply_may_be_larger_than_the_ring(ringed):
    rings, x = ringed.socket, np.ones(100_000, "int8")
    request = ringed.send("scan", {"in": inline(x)})
    rings.real.shutdown(socket.SHUT_WR)
    rings.is_half_closed = True
    wait_until(lambda: rings.replies.fields[WRITER_SLEEPS], "the daemon to sleep on a full ring")
    assert_same(decode(ringed.result(request)), np.cumsum(x))


def test_an_impossible_count_ends_only_that_connection(daemon, ringed):
    ringed.socket.requests.fields[WRITTEN] = DATA_BYTES + 1
    ringed.socket.real.send(b"\0")
    ringed.receive()
    assert ringed.farewell["code"] == "bad_message"
    ringed.socket.close()
    daemon.wait_until_unused()


def test_a_client_that_takes_more_than_was_written_is_dropped(daemon, ringed):
    ringed.socket.replies.fields[TAKEN] = 1 << 31
    ringed.send("scan", {"in": inline(np.ones(20_000))})
    daemon.wait_until_unused()


def test_refused_rings_leave_the_socket_in_use(client):
    for options in ({"size": 2 * RING_BYTES - 1}, {"seals": 0}):
        assert client.error(ask_for_rings(client, **options)[0])["code"] == "bad_buffer"
    fd = memfd(2 * RING_BYTES)
    both = [[0, 90, "rings", [{"inode": os.fstat(fd).st_ino}]], [0, 91, "status", []]]
    socket.send_fds(client.socket, [b"".join(map(msgpack.packb, both))], [fd])
    os.close(fd)
    assert "no other request open" in client.error(90)["message"]
    assert client.result(91)["connections"] == 1
