"""System calls that Python lacks, always or when it is built for old systems as conda's is."""

import ctypes
import fcntl
import mmap
import os

from griddle._base.finalizers import Descriptor

MFD_CLOEXEC, MFD_ALLOW_SEALING = 1, 2
F_ADD_SEALS, F_SEAL_SHRINK = 1033, 2
MAP_FIXED = 0x10
# The C library has had a function for it only since 2022.
SYS_PIDFD_OPEN = 434

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_long


def _checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def sealed_memfd(size: int) -> Descriptor:
    flags = MFD_CLOEXEC | MFD_ALLOW_SEALING
    descriptor = Descriptor(_libc.memfd_create, b"griddle-python", flags)
    os.ftruncate(_checked(descriptor.number), size)
    fcntl.fcntl(descriptor.number, F_ADD_SEALS, F_SEAL_SHRINK)
    return descriptor


def pidfd_open(pid: int) -> Descriptor:
    descriptor = Descriptor(_libc.syscall, *map(ctypes.c_long, (SYS_PIDFD_OPEN, pid, 0)))
    _checked(descriptor.number)
    return descriptor


def map_at(address: int, size: int, descriptor: Descriptor, sharing: int) -> None:
    """Replaces what is mapped there, in one step as other threads see it."""
    access = mmap.PROT_READ | mmap.PROT_WRITE
    arguments = address, size, access, sharing | MAP_FIXED, descriptor.number, 0
    _checked(_libc.mmap(*map(ctypes.c_long, arguments)))
