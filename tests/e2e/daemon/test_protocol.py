"""Messages: what replies hold, and what bad ones get."""

import asyncio
import fcntl
import os
import socket
import struct
import tempfile

import aio_msgpack_rpc
import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wire import Refused, decode, inline, memfd

FIVE = inline(np.arange(1, 6, dtype="int32"))
DEVICE_TIMES = ["h2d_ns", "kernel_ns", "d2h_ns", "device_ns"]


def assert_serves(client):
    assert decode(client.call("scan", {"in": FIVE})).tolist() == [1, 3, 6, 10, 15]


def test_a_stock_client_works(daemon):
    async def session():
        reader, writer = await asyncio.open_unix_connection(daemon.socket)
        client = aio_msgpack_rpc.Client(reader, writer, response_timeout=100)
        assert (await client.call("hello"))["backend"] == daemon.backend
        replies = await asyncio.gather(
            client.call("scan", {"in": FIVE}),
            client.call("sort", {"in": FIVE, "descending": True}),
            client.call("gather", {"in": FIVE, "indices": inline([-1, 0])}),
            client.call("fft", {"in": inline([1.0, 1.0])}),
        )
        with pytest.raises(aio_msgpack_rpc.error.RPCResponseError, match="index_out_of_range"):
            await client.call("gather", {"in": FIVE, "indices": inline([5])})
        with pytest.raises(aio_msgpack_rpc.error.RPCResponseError, match="too_large"):
            await client.call("scan", {"in": inline(np.zeros(2**20))})
        client.close()
        # The refusal can come while the large request is still being sent.
        await writer.wait_closed()
        return [decode(reply).tolist() for reply in replies]

    assert asyncio.run(session()) == [[1, 3, 6, 10, 15], [5, 4, 3, 2, 1], [5, 1], [2, 0]]


def test_hello_names_the_daemon_and_its_limits(client, daemon):
    hello = client.call("hello")
    assert (hello["protocol"], hello["backend"]) == (4, daemon.backend)
    assert hello["instance"] == daemon.status()["instance"]
    assert hello["limits"]["jobs_in_flight"] == 256
    assert hello["limits"]["bytes_in_flight"] > hello["limits"]["inline_bytes"] == 4 << 20


@pytest.mark.parametrize("profile", [False, True])
def test_timing_has_each_phase_that_happened_and_no_other(client, backend, profile):
    values = np.arange(100_000, dtype="float32")
    array = client.upload(values)
    jobs = [
        ("sort", {"in": inline(values)}, {"h2d_ns", "kernel_ns", "d2h_ns"}),
        ("sort", {"in": array, "out": client.new()}, {"kernel_ns"}),
        ("copy", {"in": inline(values), "out": array}, {"h2d_ns"}),
        ("copy", {"in": array}, {"d2h_ns"}),
    ]
    for method, params, phases in jobs:
        timing = client.call(method, {**params, "profile": profile})["timing"]
        assert timing["clock"] == {"cuda": "cuda_event", "cpu": "host"}[backend]
        assert {key for key in DEVICE_TIMES if timing[key]} == phases | {"device_ns"}
        assert sum(timing[key] for key in phases) == pytest.approx(timing["device_ns"], abs=2000)
        assert timing["queue_ns"] + timing["device_ns"] < timing["total_ns"]
        assert (timing["plan_ns"], timing["batch"]) == (0, 1)


def test_a_refusal_has_timing_without_device_phases(client):
    timing = client.refusal("scan", {})["timing"]
    assert timing["total_ns"] > 0
    assert [timing[key] for key in [*DEVICE_TIMES, "batch"]] == [0] * 5


@pytest.mark.parametrize(
    ("method", "params", "code", "cause"),
    [
        ("fry", {}, "unknown_method", '"fry"'),
        ("hello", {"name": 1}, "invalid", 'unknown key "name"'),
        ("scan", {}, "invalid", "in is missing"),
        ("scan", {"in": FIVE, "descending": True}, "invalid", 'unknown key "descending"'),
        ("scan", {"in": FIVE, "exclusive": 1}, "invalid", "exclusive must be true or false, not 1"),
        ("scan", {"in": FIVE | {"stride": 2}}, "invalid", 'in has the unknown key "stride"'),
        ("scan", {"in": FIVE | {"dtype": "i4"}}, "invalid", 'bfloat16, not "i4"'),
        ("scan", {"in": FIVE | {"dtype": "\x1b\n"}}, "invalid", 'not "??"'),
        ("scan", {"in": FIVE | {"shape": [6]}}, "invalid", "20 bytes, but int32 (6,) takes 24"),
        ("scan", {"in": FIVE | {"shape": [-5]}}, "invalid", "not -5"),
        ("scan", {"in": FIVE | {"shape": [1] * 33}}, "invalid", "33 entries"),
        ("scan", {"in": FIVE | {"shape": [2**32, 2**32]}}, "too_large", "4294967296, 4294967296"),
        ("scan", {"in": FIVE | {"data": [1, 2]}}, "invalid", "data must be bin"),
        ("scan", {"in": FIVE | {"array": 1}}, "invalid", "exactly one of"),
        ("scan", {"in": {"array": 77}}, "unknown_id", "77"),
        ("sort", {"in": FIVE, "out": {"dtype": "int8"}}, "invalid", "out is int8"),
        ("sort", {"in": FIVE, "out": {"dtype": "int32", "shape": [4]}}, "invalid", "4 items"),
        ("sort", {"in": inline([1j])}, "invalid", "complex128"),
        ("sort", {"in": inline(1)}, "invalid", "shape ()"),
        ("gather", {"in": FIVE, "indices": inline([0.0])}, "invalid", "integers, not float64"),
        ("gather", {"in": FIVE, "indices": FIVE, "mode": "x"}, "invalid", "raise, wrap, clip"),
        ("rfft", {"in": inline([1j])}, "invalid", "real input"),
        ("fft", {"in": FIVE, "size": 0}, "invalid", "length 0"),
        ("fft", {"in": FIVE, "size": 2**20}, "too_large", "inline result"),
        ("fft", {"in": FIVE, "size": 2**62}, "too_large", "4611686018427387904"),
        (
            "fft",
            {"in": FIVE, "size": 2**45, "out": {"array": 1, "new": True}},
            "too_large",
            "limit",
        ),
        ("release", {"id": 3}, "unknown_id", "3"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, method, params, code, cause):
    error = client.refusal(method, params)
    assert (error["code"], error["retryable"], error["outputs"]) == (code, False, "untouched")
    assert cause in error["message"]
    assert_serves(client)


def test_a_repeated_key_and_wrong_parameters_are_refused(client):
    entry = msgpack.packb("in") + msgpack.packb(FIVE)
    client.socket.sendall(b"\x94\x00\x63\xa4scan\x91\x82" + entry + entry)
    assert 'key "in" twice' in client.error(99)["message"]
    client.socket.sendall(msgpack.packb([0, 98, "scan", [1, 2]]))
    assert "one map" in client.error(98)["message"]
    assert_serves(client)


def test_operands_must_fit_their_place(client):
    buffer, array = client.attach(64), client.zeros("int32", [8])
    eight = {"dtype": "int32", "shape": [8]}
    for params, cause in [
        ({"in": eight | buffer.at(33)}, "32 bytes at offset 33 pass the end"),
        ({"in": eight | buffer.at(2**64 - 1)}, "pass the end"),
        ({"in": array, "out": buffer.at(40)}, "out: 32 bytes at offset 40"),
        ({"in": eight | array | {"offset": 4}}, "pass the end of its array"),
        ({"in": array | {"dtype": "int32", "shape": [1], "offset": 2}}, "not a multiple of 4"),
        ({"in": array | {"dtype": "uint32"}}, "its array holds int32"),
        ({"in": eight | {"buffer": array["array"]}}, "an array, not of a buffer"),
        ({"in": eight | buffer.at(0), "out": buffer.at(4)}, "out overlaps in"),
        ({"in": FIVE, "out": array | {"new": True}}, "never reused"),
    ]:
        error = client.refusal("sort", params)
        assert (error["code"], cause in error["message"]) == ("invalid", True), error


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "bad_message", "a request is [0, id, method"),
        (b"\x94\x00\x02\xc1", "bad_message", "0xc1"),
        (b"\xdd\xff\xff\xff\xff", "too_large", "values"),
        (b"\xdc\xff\xff" * 40, "too_large", "values"),
        (b"\x91" * 100, "bad_message", "nested"),
        (b"\x94\x00\x02\xc6\xff\xff\xff\xff", "too_large", "4294967303 bytes"),
        (msgpack.packb([0, 2**32, "hello", []]), "bad_message", "32-bit id"),
        (msgpack.packb([1, 1, None, None]), "bad_message", "a request is"),
        (msgpack.packb([2, "scan", [{}]]), "bad_message", "notifications"),
    ],
)
def test_a_malformed_message_ends_only_its_connection(daemon, client, message, code, cause):
    with daemon.connect() as offender:
        accepted = offender.send("scan", {"in": FIVE})
        offender.socket.sendall(message)
        farewell = offender.read_to_end()
        assert (farewell["code"], cause in farewell["message"]) == (code, True), farewell
        assert decode(offender.result(accepted))[-1] == 15
    assert_serves(client)


def test_a_message_may_arrive_a_byte_at_a_time_but_not_in_part(daemon, client):
    message = msgpack.packb([0, 7, "scan", [{"in": FIVE}]])
    with daemon.connect() as slow:
        for byte in message:
            slow.socket.sendall(bytes([byte]))
            client.call("hello")
        assert decode(slow.result(7))[-1] == 15
        slow.socket.sendall(message[:-1])
        slow.socket.shutdown(socket.SHUT_WR)
        assert "middle of a message" in slow.read_to_end()["message"]


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_request_gets_an_answer(cpu_daemon, damage):
    params = {"in": FIVE, "indices": inline([1, 2]), "out": {"array": 1, "new": True}}
    message = bytearray(msgpack.packb([0, 1, "gather", [params]]))
    for position, byte in damage:
        message[position % len(message)] = byte
    with cpu_daemon.connect() as client:
        client.socket.sendall(message)
        client.socket.shutdown(socket.SHUT_WR)
        assert client.read_to_end() or client.replies


def test_an_unfit_descriptor_is_refused(client):
    with tempfile.TemporaryFile() as file:
        file.truncate(4096)
        unfit = [
            (memfd(4096, seals=0), 4096, "bad_buffer", "F_SEAL_SHRINK"),
            (os.dup(file.fileno()), 4096, "bad_buffer", "F_SEAL_SHRINK"),
            (memfd(4096), 4097, "bad_buffer", "the memfd's size, 4096"),
            (memfd(4096), 0, "bad_buffer", "bytes is 0"),
            (memfd(4096, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE), 4096, "bad_buffer", "writing"),
            (memfd(1 << 44), 1 << 44, "too_large", "pinned_bytes"),
        ]
    for fd, size, code, cause in unfit:
        buffer_id, request = client.send_attach(fd, size)
        error = client.error(request)
        assert (error["code"], cause in error["message"]) == (code, True), error
        assert os.fstat(fd).st_blocks == 0
        os.close(fd)
        assert client.refusal("copy", {"in": FIVE, "out": {"buffer": buffer_id}})["code"] == (
            "dependency_failed"
        )
    assert_serves(client)


def test_one_memfd_cannot_be_two_buffers(client):
    fd = memfd(4096)
    client.result(client.send_attach(fd, 4096)[1])
    with pytest.raises(Refused, match="attached already"):
        client.result(client.send_attach(fd, 4096)[1])
    os.close(fd)


@pytest.mark.parametrize(
    ("method", "fd_count", "cause"),
    [("attach", 0, "no descriptor"), ("attach", 1, "has another"), ("hello", 40, "descriptor")],
)
def test_a_lost_or_wrong_descriptor_ends_the_connection(daemon, method, fd_count, cause):
    before = daemon.resources()
    fd = memfd(4096)
    with daemon.connect() as client:
        client.send(
            method, {"id": 1, "bytes": 4096, "inode": os.fstat(fd).st_ino + 1}, [fd] * fd_count
        )
        assert cause in client.read_to_end()["message"]
    os.close(fd)
    assert daemon.resources() == before


def test_a_client_that_never_reads_is_held_back_alone(daemon, client):
    request = msgpack.packb([0, 1, "copy", [{"in": inline(np.zeros(10_000))}]])
    with daemon.connect() as deaf:
        deaf.socket.setblocking(True)
        deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 1, 0))
        with pytest.raises(BlockingIOError):
            deaf.socket.sendall(request * 1500)
        assert_serves(client)
