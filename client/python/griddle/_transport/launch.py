"""Starts a user's daemon. Many processes may do so at once: each spawns one, the one that wins the
socket's lock stays, and all connect to it."""

import contextlib
import logging
import os
import shutil
import subprocess
import time

from griddle._transport.address import Address, check_private
from griddle._transport.connection import Connection
from griddle._transport.gpu_choice import DEVICE_ORDER, VISIBLE_DEVICES, GpuChoice
from griddle.errors import DaemonLostError, NoDaemonError, _error

IDLE_EXIT_S = 600
RETRY_S = 0.002
FIRST_RESPAWN_S = 0.05
LONGEST_RESPAWN_S = 1.0
SHOWN_LOG_BYTES = 4096
EXIT_ALREADY_RUNNING = 3
# If we run inside a systemd service, its channels to the manager and its folders are not the
# daemon's to use.
SERVICE_VARIABLES = {
    "NOTIFY_SOCKET",
    "LISTEN_FDS",
    "LISTEN_PID",
    "WATCHDOG_USEC",
    "WATCHDOG_PID",
    "STATE_DIRECTORY",
    "CACHE_DIRECTORY",
}

logger = logging.getLogger("griddle")

# Kept so that those that have ended can be reaped.
_children: list[subprocess.Popen[bytes]] = []


def launch(address: Address, timeout: float) -> Connection:
    gpu = address.gpu
    assert gpu is not None
    program = shutil.which("griddled")
    if not program:
        raise _error("no_daemon", f"no daemon runs on {address.path}, and griddled is not on PATH")
    command = [os.path.abspath(program), "--device", str(gpu.number)]
    command += ["--idle-exit", str(IDLE_EXIT_S), "--socket", address.path]
    if configuration := _find_configuration():
        command += ["--config", configuration]
    log_path = address.path.removesuffix(".sock") + ".log"

    log = _open_log(log_path)
    try:
        logger.warning(
            "griddle: starting a daemon, which exits after %d idle minutes or 'griddle stop' "
            "(log: %s)",
            IDLE_EXIT_S // 60,
            log_path,
        )
        connection = _await_daemon(address, command, _environment_for(gpu), log, timeout)
    finally:
        os.close(log)
    if reason := connection.hello.get("fallback_reason"):
        backend = connection.hello["backend"]
        logger.warning("griddle: the daemon runs on the %s backend: %s", backend, reason)
    return connection


def _find_configuration() -> str | None:
    """The file that the user's systemd unit reads too."""
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    if not os.path.isabs(folder):
        folder = os.path.join(os.environ.get("HOME", ""), ".config")
    path = os.path.join(folder, "griddle/griddled.conf")
    return path if os.path.isabs(path) and os.path.lexists(path) else None


def _environment_for(gpu: GpuChoice) -> dict[str, str]:
    """The daemon will serve others too, so CUDA's variables say no more than its socket's name."""
    withheld = SERVICE_VARIABLES | {VISIBLE_DEVICES, DEVICE_ORDER}
    kept = {key: value for key, value in os.environ.items() if key not in withheld}
    return kept | gpu.variables()


def _open_log(path: str) -> int:
    folder = os.path.dirname(path)
    try:
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder, 0o700)
    except OSError as cause:
        raise _error("no_daemon", f"cannot start a daemon: {cause}") from None
    check_private(folder)
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600)
    except OSError as cause:
        raise _error("no_daemon", f"cannot start a daemon: {cause}") from None


def _spawn(command: list[str], environment: dict[str, str], log: int) -> subprocess.Popen[bytes]:
    """The daemon outlives us, so it must hold none of our pipes, folders or terminal."""
    _children[:] = [child for child in _children if child.poll() is None]
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    except OSError as cause:
        raise _error("no_daemon", f"cannot start {command[0]}: {cause.strerror}") from None
    _children.append(child)
    return child


def _await_daemon(
    address: Address, command: list[str], environment: dict[str, str], log: int, timeout: float
) -> Connection:
    log_start = os.fstat(log).st_size
    child, spawn_at, respawn_s = None, 0.0, FIRST_RESPAWN_S
    problem = f"no daemon was listening on {address.path} after {timeout:g} s"
    deadline = time.monotonic() + timeout
    while (now := time.monotonic()) < deadline:
        if child is None:
            if now >= spawn_at:
                child = _spawn(command, environment, log)
        elif (status := child.poll()) in (0, EXIT_ALREADY_RUNNING):
            # Whoever holds the lock is about to listen, or is leaving and will need a successor.
            if status == EXIT_ALREADY_RUNNING:
                # A predecessor keeps the lock while it saves its arrays, which can take minutes.
                deadline = now + respawn_s + timeout
                if respawn_s < LONGEST_RESPAWN_S <= 2 * respawn_s:
                    logger.warning(
                        "griddle: waiting for the previous daemon to save its arrays and exit"
                    )
            child, spawn_at = None, now + respawn_s
            respawn_s = min(2 * respawn_s, LONGEST_RESPAWN_S)
        elif status is not None:
            problem = f"the daemon could not start, and ended with status {status}"
            break
        time.sleep(RETRY_S)
        with contextlib.suppress(NoDaemonError, DaemonLostError):
            return Connection(address, timeout)

    start = max(log_start, os.fstat(log).st_size - SHOWN_LOG_BYTES)
    said = os.pread(log, SHOWN_LOG_BYTES, start).decode(errors="replace")
    raise _error("no_daemon", f"{problem}\n{said}".strip())
