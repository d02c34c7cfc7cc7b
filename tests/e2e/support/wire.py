"""A client of the protocol, written from docs/protocol.md, that hides none of it from a test."""

import fcntl
import itertools
import mmap
import os
import socket

import msgpack
import numpy as np

# Operands above this go through a shared buffer in Client.run.
INLINE_BYTES = 1 << 20

# Room in a buffer for a small result that is larger than its inputs.
SPARE_BYTES = 1 << 20

INPUT_ROLES = ["indices", "segments", "by", "initial", "values", "from", "to", "base"]


class Refused(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.error = error
        self.code = error["code"]


def layout(array):
    return {"dtype": array.dtype.name, "shape": list(array.shape)}


def inline(array):
    array = np.asarray(array)
    return {**layout(array), "data": array.tobytes()}


def decode(result, role="out"):
    out = result[role]
    return np.frombuffer(out["data"], out["dtype"]).reshape(out["shape"])


def memfd(size, seals=fcntl.F_SEAL_SHRINK):
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING | os.MFD_CLOEXEC)
    os.ftruncate(fd, size)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    return fd


def byte_count(dtype, shape):
    return np.dtype(dtype).itemsize * int(np.prod(shape))


class Buffer:
    def __init__(self, buffer_id, memory):
        self.id = buffer_id
        self.bytes = np.frombuffer(memory, np.uint8)

    def view(self, dtype, shape, offset=0):
        size = byte_count(dtype, shape)
        return self.bytes[offset : offset + size].view(dtype).reshape(shape)

    def put(self, array, offset=0):
        """Copies an array in, and returns it as an operand."""
        self.view(array.dtype, array.shape, offset)[...] = array
        return {**layout(array), **self.at(offset)}

    def at(self, offset):
        return {"buffer": self.id, "offset": offset}


class Client:
    GUARD_BYTES = 64

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(200)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self.unpacker = msgpack.Unpacker()
        self.request_ids = itertools.count(1)
        self.ids = itertools.count(1)
        self.replies = {}
        self.farewell = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, method, params=None, fds=()):
        request = next(self.request_ids)
        data = msgpack.packb([0, request, method, [] if params is None else [params]])
        sent = socket.send_fds(self.socket, [data], fds) if fds else 0
        if sent < len(data):
            self.socket.sendall(data[sent:])
        return request

    def notify(self, method, params):
        self.socket.sendall(msgpack.packb([2, method, [params]]))

    def receive(self):
        """Reads once. Returns False at the end of the stream."""
        try:
            data = self.socket.recv(1 << 20)
        except ConnectionResetError:
            return False
        self.unpacker.feed(data)
        for message in self.unpacker:
            if message[0] == 2:
                assert message[1] == "closing"
                self.farewell = message[2][0]
            else:
                _, request, error, result = message
                assert request not in self.replies, "a second reply to one request"
                assert (error is None) != (result is None)
                assert "timing" in (error or result)
                self.replies[request] = error, result
        return bool(data)

    def read_to_end(self):
        while self.receive():
            pass
        return self.farewell

    def result(self, request):
        while request not in self.replies:
            if not self.receive():
                raise ConnectionError(self.farewell)
        error, result = self.replies.pop(request)
        if error:
            raise Refused(error)
        return result

    def error(self, request):
        try:
            result = self.result(request)
        except Refused as refusal:
            return refusal.error
        raise AssertionError(f"expected an error, got {result}")

    def call(self, method, params=None):
        return self.result(self.send(method, params))

    def refusal(self, method, params=None):
        return self.error(self.send(method, params))

    def send_attach(self, fd, size):
        buffer_id = next(self.ids)
        params = {"id": buffer_id, "bytes": size, "inode": os.fstat(fd).st_ino}
        return buffer_id, self.send("attach", params, [fd])

    def try_attach(self, size):
        """Returns the request for a buffer that the test will not use, without waiting."""
        fd = memfd(size)
        try:
            return self.send_attach(fd, size)[1]
        finally:
            os.close(fd)

    def attach(self, size):
        fd = memfd(size)
        try:
            buffer_id, request = self.send_attach(fd, size)
            self.result(request)
            return Buffer(buffer_id, mmap.mmap(fd, size))
        finally:
            os.close(fd)

    def release(self, *ids):
        for request in [self.send("release", {"id": each}) for each in ids]:
            self.result(request)

    def new(self):
        return {"array": next(self.ids), "new": True}

    def zeros(self, dtype, shape):
        out = self.new()
        self.call("zeros", {"out": {**out, "dtype": dtype, "shape": shape}})
        return {"array": out["array"]}

    def upload(self, array):
        """Returns a resident copy as an operand."""
        array = np.asarray(array)
        buffer = self.attach(array.nbytes) if array.nbytes > INLINE_BYTES else None
        out = self.new()
        self.call("copy", {"in": buffer.put(array) if buffer else inline(array), "out": out})
        if buffer:
            self.release(buffer.id)
        return {"array": out["array"]}

    def download(self, operand, nbytes=0):
        if nbytes <= INLINE_BYTES:
            return decode(self.call("copy", {"in": operand}))
        buffer = self.attach(nbytes)
        out = self.call("copy", {"in": operand, "out": buffer.at(0)})["out"]
        self.release(buffer.id)
        return buffer.view(out["dtype"], out["shape"])

    def run(self, method, array, *, place="inline", out_dtype=None, out_count=None, **options):
        """Runs a job with all its operands in one kind of place, and returns the result."""
        inputs = {"in": np.asarray(array)}
        inputs |= {role: np.asarray(options.pop(role)) for role in INPUT_ROLES if role in options}
        out = {"dtype": out_dtype} if out_dtype else {}
        if out_count is not None:
            out = {"dtype": inputs["in"].dtype.name, "shape": [out_count]}
        if place == "inline":
            operands = {role: inline(each) for role, each in inputs.items()}
            return decode(self.call(method, {**operands, "out": out, **options}))
        run = self.run_in_buffer if place == "buffer" else self.run_on_arrays
        return run(method, inputs, out, options)

    def run_in_buffer(self, method, inputs, out, options):
        """Also checks that no byte but the result's is changed."""
        longest = max(1, *(each.size for each in inputs.values()))
        rows = int(np.prod(inputs["in"].shape[:-1]))
        size = options.get("size", 0)
        room = 16 * max(longest, rows * size if isinstance(size, int) else 0) + SPARE_BYTES
        buffer = self.attach(sum(each.nbytes + self.GUARD_BYTES for each in inputs.values()) + room)
        buffer.bytes[:] = 0xA5
        operands, offset = {}, 0
        for role, each in inputs.items():
            operands[role] = buffer.put(each, offset)
            offset += each.nbytes + self.GUARD_BYTES
        before = buffer.bytes[:offset].copy()
        try:
            reply = self.call(method, {**operands, "out": out | buffer.at(offset), **options})
        finally:
            self.release(buffer.id)
        result = buffer.view(reply["out"]["dtype"], reply["out"]["shape"], offset)
        assert np.array_equal(buffer.bytes[:offset], before)
        assert np.all(buffer.bytes[offset + result.nbytes :] == 0xA5)
        return result.copy()

    def run_on_arrays(self, method, inputs, out, options):
        """Also checks that the inputs are unchanged."""
        operands = {role: self.upload(each) for role, each in inputs.items()}
        out = out | self.new()
        try:
            made = self.call(method, {**operands, "out": out, **options})["out"]
            for role, each in inputs.items():
                assert self.download(operands[role], each.nbytes).tobytes() == each.tobytes()
            nbytes = byte_count(made["dtype"], made["shape"])
            return self.download({"array": out["array"]}, nbytes)
        finally:
            self.release(out["array"], *(each["array"] for each in operands.values()))
