"""Finding a daemon's socket, and deciding whether to trust whoever listens on it."""

import contextlib
import os
import pwd
import re
import socket
import stat
import struct
from typing import NamedTuple

from griddle._base.finalizers import Socket
from griddle._transport.gpu_choice import GpuChoice, choose_gpu, visible_gpus
from griddle.errors import GriddleError, _error

SYSTEM_FOLDER = "/run/griddle"
SERVICE_USER = "griddle"
USUAL_OVERFLOW_UID = 65534
MOST_PATH_BYTES = 107
CREDENTIALS = struct.Struct("iII")


class Address(NamedTuple):
    path: str
    #: Who may own the socket and listen on it. A socket that the user named is not checked.
    owners: frozenset[int] | None = None
    #: Set for the user's own socket, on which a daemon may be started for this GPU.
    gpu: GpuChoice | None = None

    @property
    def is_users_own(self) -> bool:
        return self.gpu is not None

    def connect(self, timeout: float) -> socket.socket:
        # The file comes first, since connecting may start a service. The listener's check is the
        # one that no race gets past.
        if self.owners is not None and os.path.lexists(self.path):
            self._check_owner(os.lstat(self.path).st_uid, "belongs to")
        stream = Socket(socket.AF_UNIX)
        try:
            self._dial(stream, timeout)
            peer = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
            self._check_owner(CREDENTIALS.unpack(peer)[1], "is served by")
        except BaseException:
            stream.close()
            raise
        return stream

    def _dial(self, stream: socket.socket, timeout: float) -> None:
        # With Python's own timeout, a full backlog would fail at once.
        stream.settimeout(None)
        limit = struct.pack("ll", *divmod(max(1, int(timeout * 1e6)), 1_000_000))
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, limit)
        try:
            stream.connect(self.path)
        except PermissionError:
            raise _refusal(self.path) from None
        except BlockingIOError:
            raise _error("timed_out", f"{self.path} takes no more connections", True) from None
        except OSError as cause:
            message = f"no daemon answers on {self.path}: {cause.strerror or cause}"
            raise _error("no_daemon", message, True) from None

    def _check_owner(self, uid: int, relation: str) -> None:
        if self.owners is None:
            return
        if _may_be_anyone(uid):
            who = "a user who is unknown in this container"
        elif uid not in self.owners:
            who = f"user {uid}, not {' or '.join(map(str, sorted(self.owners)))}"
        else:
            return
        way_out = "if you trust it, name it in GRIDDLE_SOCKET"
        raise _error("denied", f"{self.path} {relation} {who}; {way_out}")


def named_address(path: str) -> Address:
    if not 0 < len(os.fsencode(path)) <= MOST_PATH_BYTES:
        raise _error("invalid", f"a socket's path must have 1 to {MOST_PATH_BYTES} bytes: {path!r}")
    # Absolute where that fits, so that reconnecting survives a chdir.
    absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    return Address(absolute if len(os.fsencode(absolute)) <= MOST_PATH_BYTES else path)


def system_address(device: int) -> Address:
    try:
        owners = {0, pwd.getpwnam(SERVICE_USER).pw_uid}
    except KeyError:
        owners = {0}
    return Address(f"{SYSTEM_FOLDER}/{choose_gpu(device).system_name()}.sock", frozenset(owners))


def user_address(device: int) -> Address:
    # su and cron can leave the variable naming another user's folder, or one that is gone.
    runtime, uid = os.environ.get("XDG_RUNTIME_DIR", ""), os.geteuid()
    is_ours = os.path.isabs(runtime) and os.path.isdir(runtime) and os.stat(runtime).st_uid == uid
    folder = f"{runtime}/griddle" if is_ours else f"/tmp/griddle-{uid}"
    check_private(folder)
    gpu = choose_gpu(device)
    return Address(named_address(f"{folder}/{gpu.user_name()}.sock").path, frozenset({uid}), gpu)


def listening_devices() -> list[int]:
    """The devices that this process may use, and for which this user or the system has a socket."""
    folders, paths = [SYSTEM_FOLDER], set()
    with contextlib.suppress(GriddleError):
        folders.append(os.path.dirname(user_address(0).path))
    for folder in folders:
        with contextlib.suppress(OSError):
            paths |= {f"{folder}/{name}" for name in os.listdir(folder)}

    def has_socket(device: int) -> bool:
        gpu = choose_gpu(device)
        names = [gpu.system_name(), gpu.user_name()]
        return any(
            f"{folder}/{name}.sock" in paths for folder, name in zip(folders, names, strict=False)
        )

    if (visible := visible_gpus()) is not None:
        return list(filter(has_socket, range(len(visible))))
    found = filter(None, (re.search(r"/gpu([0-9]+)(-pci)?\.sock$", path) for path in paths))
    return sorted(filter(has_socket, {int(match[1]) for match in found}))


def check_private(folder: str) -> None:
    """Anyone can make a folder in /tmp, and whoever owns ours could pose as the daemon."""
    try:
        found = os.lstat(folder)
    except FileNotFoundError:
        return
    uid = os.geteuid()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != uid or found.st_mode & 0o022:
        message = f"{folder} must be a folder that user {uid} owns and others cannot write to"
        raise _error("denied", message)


def _numbers_in(path: str) -> list[int]:
    try:
        with open(path, "rb") as file:
            return [int(word) for word in file.read().split()]
    except OSError:
        return []


def _may_be_anyone(uid: int) -> bool:
    """A user namespace shows all the users that it does not map as one."""
    overflow = _numbers_in("/proc/sys/kernel/overflowuid") or [USUAL_OVERFLOW_UID]
    return uid == overflow[0] and _numbers_in("/proc/self/uid_map")[2:3] != [2**32 - 1]


def _refusal(path: str) -> GriddleError:
    import grp

    try:
        found = os.stat(path)
        if found.st_mode & stat.S_IWGRP:
            group = grp.getgrgid(found.st_gid).gr_name
            advice = "ask to be added to it, then log in again"
            return _error("denied", f"{path} admits only the group {group}: {advice}")
    except (OSError, KeyError):
        pass
    return _error("denied", f"this user has no permission to connect to {path}")
