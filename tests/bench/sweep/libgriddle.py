"""As much of griddle.h as the sweep needs, through ctypes."""

import ctypes
from collections.abc import Callable
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_char,
    c_char_p,
    c_int32,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path

import numpy as np
from problems import Array, Problem

OPS = {"scan": 2, "sort": 3, "gather": 5, "fft": 6}
WAIT_FOR_PLAN = 0x200


class Error(Structure):
    _fields_ = [
        ("status", c_int32),
        ("flags", c_uint32),
        ("code", c_char * 32),
        ("message", c_char * 472),
    ]


class Options(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("flags", c_uint32),
        ("device", c_uint32),
        ("timeout_ms", c_uint32),
        ("socket", c_char_p),
        ("copy_threads", c_uint32),
        ("reserved", c_uint32),
    ]


class Operand(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("array", c_void_p),
        ("shape", POINTER(c_uint64)),
        ("reserved", c_void_p),
        ("offset", c_uint64),
        ("count", c_uint64),
        ("dtype", c_uint32),
        ("ndim", c_uint32),
    ]


class Job(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("op", c_uint32),
        ("flags", c_uint64),
        ("tag", c_uint64),
        ("timeout_ns", c_uint64),
        ("input", Operand),
        ("output", Operand),
        ("indices", Operand),
        ("unused_options", c_uint64 * 9),
        ("unused_operands", Operand * 7),
        ("unused_stream_and_keys", c_uint64 * 3),
    ]


class Result(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("clock", c_uint32),
        ("tag", c_uint64),
        ("error", Error),
        ("timing", c_uint64 * 12),
    ]


class GriddleError(Exception):
    def __init__(self, error: Error) -> None:
        super().__init__(error.message.decode())


class Connection:
    """It and its buffers last until the process ends."""

    def __init__(self, tree: Path, socket: Path, copy_threads: int = 0) -> None:
        self.library = ctypes.CDLL(str(tree / "lib/libgriddle.so.0"))
        self.handle = c_void_p()
        options = Options(ctypes.sizeof(Options), socket=bytes(socket), copy_threads=copy_threads)
        self.call("griddle_connect", byref(options), byref(self.handle))

    def call(self, function: str, *arguments: object) -> None:
        error = Error()
        if self.library[function](*arguments, byref(error)) < 0:
            raise GriddleError(error)

    def device_name(self) -> str:
        status = c_void_p()
        self.call("griddle_status_fetch", self.handle, byref(status))
        self.library.griddle_status_text.restype = c_char_p
        name: bytes = self.library.griddle_status_text(status, b"device_name")
        self.library.griddle_status_free(status)
        return name.decode()

    def alloc(self, byte_count: int) -> Array:
        data = POINTER(ctypes.c_uint8)()
        self.call("griddle_alloc", self.handle, c_uint64(byte_count), byref(data))
        return np.ctypeslib.as_array(data, (byte_count,))

    def operand(self, array: Array) -> Operand:
        return Operand(
            data=array.ctypes.data,
            shape=(c_uint64 * array.ndim)(*array.shape),
            dtype=self.library.griddle_dtype_from_name(array.dtype.name.encode()),
            ndim=array.ndim,
        )

    def prepare(self, problem: Problem, out: Array) -> Callable[[], None]:
        """The job borrows the arrays. A transform waits for its plan, as the other libraries do."""
        job = Job(ctypes.sizeof(Job), OPS[problem.operation])
        job.input, job.output = self.operand(problem.inputs[0]), self.operand(out)
        if problem.operation == "gather":
            job.indices = self.operand(problem.inputs[1])
        if problem.operation == "fft":
            job.flags = WAIT_FOR_PLAN
        result = Result(ctypes.sizeof(Result))
        griddle_run, arguments = self.library.griddle_run, (self.handle, byref(job), byref(result))

        def run() -> None:
            if griddle_run(*arguments) < 0:
                raise GriddleError(result.error)

        return run
