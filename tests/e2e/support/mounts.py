"""File systems that misbehave, mounted for one test."""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import struct
import threading

import pytest

LIBC = ctypes.CDLL(None, use_errno=True)
MNT_DETACH = 2
FS_IOC_SETFLAGS, FS_IMMUTABLE_FL = 0x40086602, 0x10

FUSE_LOOKUP, FUSE_GETATTR, FUSE_OPEN, FUSE_FLUSH, FUSE_INIT = 1, 3, 14, 25, 26
FUSE_NEEDS_NO_REPLY = {2, 36, 42}


@contextlib.contextmanager
def mounted(folder, kind, options):
    folder.mkdir(exist_ok=True)
    if LIBC.mount(b"test", bytes(folder), kind.encode(), 0, options.encode()) != 0:
        pytest.skip(f"cannot mount {kind}: {os.strerror(ctypes.get_errno())}")
    try:
        yield folder
    finally:
        LIBC.umount2(bytes(folder), MNT_DETACH)


def small_disk(folder, size):
    return mounted(folder, "tmpfs", f"size={size}")


@contextlib.contextmanager
def immutable(folder):
    """Not even root can change it, as on a disk that has turned read-only."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.ioctl(fd, FS_IOC_SETFLAGS, struct.pack("l", FS_IMMUTABLE_FL))
        except OSError as error:
            pytest.skip(f"cannot make a folder immutable: {error.strerror}")
        yield
        fcntl.ioctl(fd, FS_IOC_SETFLAGS, struct.pack("l", 0))
    finally:
        os.close(fd)


def fuse_attributes(node):
    mode = 0o40755 if node == 1 else 0o100644
    return struct.pack("6Q10I", node, 0, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def fuse_answer(opcode, node):
    return {
        FUSE_INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
        FUSE_LOOKUP: struct.pack("4Q2I", 2, 0, 0, 0, 0, 0) + fuse_attributes(2),
        FUSE_GETATTR: struct.pack("Q2I", 0, 0, 0) + fuse_attributes(node),
        FUSE_OPEN: bytes(16),
        FUSE_FLUSH: b"",
    }.get(opcode)


def fuse_serve(device, served_thread, ignored, done):
    while not done.is_set():
        if not select.select([device], [], [], 0.05)[0]:
            continue
        _, opcode, unique, node, _, _, pid = struct.unpack_from("2I2Q3I", os.read(device, 1 << 17))
        if pid not in (0, served_thread):
            ignored.append(opcode)
        elif opcode not in FUSE_NEEDS_NO_REPLY:
            body = fuse_answer(opcode, node)
            error = -errno.ENOSYS if body is None else 0
            os.write(
                device, struct.pack("IiQ", 16 + len(body or b""), error, unique) + (body or b"")
            )


@contextlib.contextmanager
def hung_fuse_file(folder):
    """Yields a descriptor of a file whose file system answers this thread alone, and the list of
    the requests that it has left unanswered."""
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError as error:
        pytest.skip(f"cannot open /dev/fuse: {error.strerror}")
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, device)
        options = f"fd={device},rootmode=40000,user_id={os.getuid()},group_id={os.getgid()}"
        stack.enter_context(mounted(folder, "fuse", options))
        ignored, done = [], threading.Event()
        arguments = (device, threading.get_native_id(), ignored, done)
        server = threading.Thread(target=fuse_serve, args=arguments)
        server.start()
        stack.callback(server.join)
        stack.callback(done.set)
        file = os.open(folder / "file", os.O_RDWR)
        stack.callback(os.close, file)
        yield file, ignored
