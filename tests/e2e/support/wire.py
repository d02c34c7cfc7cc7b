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

INPUT_ROLES = ["indices", "segments", "by", "initial", "values", "from", "to", "base", "q"]


class Refused(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.error = error
        self.code = error["code"]


def numpy_dtype(name):
    """NumPy has no bfloat16, so two raw bytes stand for one."""
    return np.dtype("V2" if name == "bfloat16" else name)


def dtype_name(dtype):
    return "bfloat16" if dtype == "V2" else dtype.name


def layout(array):
    return {"dtype": dtype_name(array.dtype), "shape": list(array.shape)}


def inline(array):
    array = np.asarray(array)
    return {**layout(array), "data": array.tobytes()}


def decode(result, role="out"):
    out = result[role]
    return np.frombuffer(out["data"], numpy_dtype(out["dtype"])).reshape(out["shape"])


def with_operands(job, operand_of):
    """The job with `operand_of(array)` in place of each NumPy array, those in lists included."""

    def replaced(value):
        if isinstance(value, list):
            return [replaced(each) for each in value]
        return operand_of(value) if isinstance(value, np.ndarray) else value

    return {key: replaced(value) for key, value in job.items()}


def arrays_of(job):
    arrays = []
    with_operands(job, arrays.append)
    return arrays


def numbered(roles):
    """Keys for the `outs` of Client.run_job: each "more_out" gets its place in that list."""
    places = itertools.count()
    return [(role, next(places)) if role == "more_out" else role for role in roles]


def memfd(size, seals=fcntl.F_SEAL_SHRINK):
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING | os.MFD_CLOEXEC)
    os.ftruncate(fd, size)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    return fd


def byte_count(dtype, shape):
    return numpy_dtype(dtype).itemsize * int(np.prod(shape))


class Buffer:
    def __init__(self, buffer_id, memory):
        self.id = buffer_id
        self.bytes = np.frombuffer(memory, np.uint8)

    def view(self, dtype, shape, offset=0):
        size = byte_count(dtype, shape)
        return self.bytes[offset : offset + size].view(numpy_dtype(dtype)).reshape(shape)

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

    def upload(self, array, name=None):
        """Returns a resident copy as an operand."""
        array = np.asarray(array)
        buffer = self.attach(array.nbytes) if array.nbytes > INLINE_BYTES else None
        out = {"name": name} if name else self.new()
        self.call("copy", {"in": buffer.put(array) if buffer else inline(array), "out": out})
        if buffer:
            self.release(buffer.id)
        return out if name else {"array": out["array"]}

    def download(self, operand, nbytes=0):
        if nbytes <= INLINE_BYTES:
            return decode(self.call("copy", {"in": operand}))
        buffer = self.attach(nbytes)
        out = self.call("copy", {"in": operand, "out": buffer.at(0)})["out"]
        self.release(buffer.id)
        return buffer.view(out["dtype"], out["shape"])

    def run(self, method, array, *, place="inline", out_dtype=None, out_count=None, **options):
        """Runs a job with all its operands in one kind of place, and returns the result."""
        job = {"in": array, **options}
        job |= {role: np.asarray(job[role]) for role in ["in", *INPUT_ROLES] if role in job}
        out = {"dtype": out_dtype} if out_dtype else {}
        if out_count is not None:
            out = {"dtype": dtype_name(job["in"].dtype), "shape": [out_count]}
        longest = max(each.size for each in arrays_of(job))
        size = options.get("size", 0)
        padded = int(np.prod(job["in"].shape[:-1])) * size if isinstance(size, int) else 0
        room = 16 * max(longest, padded) + SPARE_BYTES
        return self.run_job(method, job, {"out": out}, place, room)[0]

    def call_job(self, method, job, outs):
        """Returns the reply for each of `outs`."""
        more = [out for role, out in outs.items() if isinstance(role, tuple)]
        named = {role: out for role, out in outs.items() if isinstance(role, str)}
        reply = self.call(method, job | named | ({"more_out": more} if more else {}))
        return {role: reply[role] if role in named else reply["more_out"][role[1]] for role in outs}

    def run_job(self, method, job, outs, place, room):
        """The job's inputs are NumPy arrays. Returns a result for each of `outs`, for each of which
        a buffer gets `room` bytes."""
        if place == "inline":
            reply = self.call_job(method, with_operands(job, inline), outs)
            return [decode(reply, role) for role in outs]
        if place == "buffer":
            return self.run_in_buffer(method, job, outs, room)
        return self.run_on_arrays(method, job, outs)

    def run_in_buffer(self, method, job, outs, room):
        """Also checks that no byte but the results' is changed."""
        sizes = [each.nbytes for each in arrays_of(job)] + [room] * len(outs)
        offsets = itertools.accumulate((size + self.GUARD_BYTES for size in sizes), initial=0)
        buffer = self.attach(sum(sizes) + self.GUARD_BYTES * len(sizes))
        buffer.bytes[:] = 0xA5
        job = with_operands(job, lambda each: buffer.put(each, next(offsets)))
        outs = {role: out | buffer.at(next(offsets)) for role, out in outs.items()}
        inputs_end = outs["out"]["offset"]
        before = buffer.bytes[:inputs_end].copy()
        try:
            reply = self.call_job(method, job, outs)
        finally:
            self.release(buffer.id)
        assert np.array_equal(buffer.bytes[:inputs_end], before)
        results = []
        for role, out in outs.items():
            start = out["offset"]
            results.append(buffer.view(reply[role]["dtype"], reply[role]["shape"], start).copy())
            rest = buffer.bytes[start + results[-1].nbytes : start + room + self.GUARD_BYTES]
            assert np.all(rest == 0xA5)
        return results

    def run_on_arrays(self, method, job, outs):
        """Also checks that the inputs are unchanged."""
        uploaded = []

        def upload(array):
            uploaded.append((self.upload(array), array))
            return uploaded[-1][0]

        job = with_operands(job, upload)
        outs = {role: out | self.new() for role, out in outs.items()}
        try:
            reply = self.call_job(method, job, outs)
            for operand, array in uploaded:
                assert self.download(operand, array.nbytes).tobytes() == array.tobytes()
            results = []
            for role, out in outs.items():
                # A counted result may fill only the start of its array.
                made = {key: reply[role][key] for key in ("dtype", "shape")}
                part = made if "count" in reply[role] else {}
                results.append(self.download({"array": out["array"]} | part, byte_count(**made)))
            return results
        finally:
            operands = [*outs.values(), *(operand for operand, _ in uploaded)]
            self.release(*(operand["array"] for operand in operands))
