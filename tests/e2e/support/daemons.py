"""Private daemons for tests."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from sanitizers import RACECHECK_TOOL, check_racecheck_verdict
from wire import Client

PATIENCE_S = 120
SUPPORT = Path(__file__).resolve().parent
CHECKOUT = SUPPORT.parents[2]


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as other users")


def installed_tree():
    path = Path(os.environ.get("GRIDDLE_TREE", CHECKOUT / "build/tree")).resolve()
    assert (path / "bin/griddled").exists(), f"no installed tree at {path}; set GRIDDLE_TREE"
    return path


def python_environment(daemon=None, **variables):
    """For a Python program that imports the client, and finds no daemon but the one given."""
    search_path = [str(CHECKOUT / "client/python"), *os.environ.get("PYTHONPATH", "").split(":")]
    environment = {**os.environ, "PYTHONPATH": ":".join(filter(None, search_path)), **variables}
    environment.pop("GRIDDLE_SOCKET", None)
    return environment | ({"GRIDDLE_SOCKET": str(daemon.socket)} if daemon else {})


def wait_until(condition, what):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)
    return result


class StartError(Exception):
    """The daemon exited instead of serving; the message is its log."""


def thread_names(pid):
    names = []
    for task in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names.append(Path(f"/proc/{pid}/task/{task}/comm").read_text().strip())
    return names


def is_unlocked(path):
    with contextlib.suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


class Daemon:
    """A griddled on a socket in `folder`. `gated` wraps its backend in gate_backend.c."""

    def __init__(
        self, tree, folder, backend, *, args=(), env=None, gated=False, wrapper=(), **config
    ):
        self.folder = folder
        self.backend = backend
        self.wrapper = wrapper
        self.socket = folder / "s"
        self.log_path = folder / "log"
        (folder / "conf").write_text("".join(f"{key} = {value}\n" for key, value in config.items()))
        self.env = {**os.environ, **(env or {})}
        if gated:
            (folder / f"{backend}.so").symlink_to(tree / "libexec/griddle/gate.so")
            self.env |= {
                "GRIDDLE_BACKEND_DIR": str(folder),
                "GATE_DIR": str(folder),
                "GATE_MODULE": str(tree / f"lib/griddle/{backend}.so"),
            }
        self.command = [*wrapper, tree / "bin/griddled", "--socket", self.socket]
        self.command += ["--backend", backend, "--config", folder / "conf", *args]
        self.process = None
        self.start()

    def start(self):
        # A plan helper that was being spawned has a killed daemon's descriptors a moment longer.
        if self.process and self.process.returncode == -signal.SIGKILL:
            wait_until(lambda: is_unlocked(self.folder / "s.lock"), "the socket's lock")
        (self.folder / "lose").unlink(missing_ok=True)
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)
        self.await_ready()

    def await_ready(self):
        try:
            wait_until(lambda: "ready on" in self.log() or self.process.poll() is not None, "it")
        except AssertionError:
            # No fixture knows of it yet, so it would run on and slow the other tests.
            self.kill()
            pytest.fail(f"griddled was not ready after {PATIENCE_S} s:\n{self.log()}")
        if "ready on" not in self.log():
            raise StartError(self.log())

    def log(self):
        return self.log_path.read_text()

    def connect(self):
        return Client(self.socket)

    def connect_as(self, uid):
        """Needs root. Opens the socket to all, and reaches it past its private parent folder."""
        os.chmod(self.folder, 0o711)
        self.socket.chmod(0o666)
        folder = os.open(self.folder, os.O_PATH)
        os.seteuid(uid)
        try:
            return Client(f"/proc/self/fd/{folder}/s")
        finally:
            os.seteuid(0)
            os.close(folder)

    def status(self):
        with self.connect() as client:
            return client.call("status")

    def wait_for(self, **expected):
        """Waits until the status has these values."""
        with self.connect() as client:
            wait_until(lambda: expected.items() <= client.call("status").items(), expected)

    def wait_until_unused(self):
        self.wait_for(connections=1, jobs_open=0, pinned_bytes=0, device_bytes=0)

    def resources(self):
        """Its open descriptors and mapped client buffers, once no client is left."""
        with self.connect() as client:
            pid = wait_until(
                lambda: (status := client.call("status"))["connections"] == 1 and status["pid"],
                "clients to be gone",
            )
            wait_until(lambda: "fd-closer" not in thread_names(pid), "descriptors to be closed")
            with open(f"/proc/{pid}/maps") as maps:
                return len(os.listdir(f"/proc/{pid}/fd")), sum("memfd:" in line for line in maps)

    def held(self, plan_length=None):
        """Within this block no job on a gated daemon ends, or else no plan of that length."""
        return self.fault(f"hold-plan-{plan_length}" if plan_length else "hold")

    def await_held_job(self):
        """The status would also count requests that the gate lets pass, such as an attach."""
        wait_until(lambda: (self.folder / "hold").stat().st_size, "a job to be held")

    @contextlib.contextmanager
    def fault(self, name):
        """One of those that gate_backend.c lists."""
        gate = self.folder / name
        gate.touch()
        try:
            yield
        finally:
            gate.unlink()

    def traced_calls(self):
        """Those that gate_backend.c has written down, if it has $GATE_TRACE."""
        return (self.folder / "trace").read_text().splitlines()

    @contextlib.contextmanager
    def tracing(self):
        """Gives a list that, after the block, holds the calls that were traced within it."""
        calls = []
        with (self.folder / "trace").open() as trace:
            trace.seek(0, os.SEEK_END)
            yield calls
            calls += trace.read().splitlines()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Requires a clean exit, which is also how sanitizers' findings fail a test."""
        if self.process.returncode is not None:
            return
        try:
            # A wrapper would not pass the signal on.
            os.kill(self.status()["pid"] if self.wrapper else self.process.pid, signal.SIGTERM)
            assert self.process.wait(PATIENCE_S) == 0, self.log()
            if RACECHECK_TOOL in self.wrapper:
                check_racecheck_verdict(self.log())
        except ConnectionRefusedError:
            pytest.fail(f"the daemon had died, and its wrapper's verdict is lost:\n{self.log()}")
        finally:
            self.kill()
