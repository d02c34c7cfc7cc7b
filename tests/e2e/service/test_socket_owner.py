"""Whose default sockets a client trusts. Each command sees a /run and a /etc/passwd of its own."""

import contextlib
import os
import socket
import subprocess

import pytest
from cli_support import TIMEOUT_S
from held_socket import HeldSocket

ROOT, SERVICE, STRANGER, OVERFLOW = 0, 4001, 4002, 65534
PRIVATE_MOUNTS = ["unshare", "--mount", "--propagation", "private"]
MOUNT = """mount -t tmpfs none /run && mkdir /run/griddle && mount --bind system /run/griddle &&
    mount --bind passwd /etc/passwd && exec "$@" """


def container(uid):
    """Maps root to `uid`, and no other user."""
    return ["unshare", "--user", f"--map-user={uid}", "--map-group=0"]


def can_run(wrapper):
    return subprocess.run([*wrapper, "true"], stderr=subprocess.DEVNULL).returncode == 0


pytestmark = pytest.mark.skipif(
    os.geteuid() != ROOT or not can_run(PRIVATE_MOUNTS), reason="needs root, for a mount namespace"
)


class Machine:
    def __init__(self, tree, folder):
        self.program = tree / "bin/griddle"
        self.folder = folder
        self.sockets = {"system": folder / "system/gpu0.sock", "user": folder / "griddle/gpu0.sock"}
        self.listeners = contextlib.ExitStack()
        for path in self.sockets.values():
            path.parent.mkdir(0o755)
        (folder / "passwd").write_text(f"root:x:0:0::/:\ngriddle:x:{SERVICE}:{SERVICE}::/:\n")

    def listen(self, which, owner, listener_uid):
        listener = self.listeners.enter_context(socket.socket(socket.AF_UNIX))
        self.sockets[which].unlink(missing_ok=True)
        listener.bind(str(self.sockets[which]))
        self.sockets[which].chmod(0o666)
        os.chown(self.sockets[which], owner, -1)
        os.seteuid(listener_uid)
        try:
            listener.listen()
        finally:
            os.seteuid(ROOT)
        return listener

    def start(self, *words, wrapper=()):
        env = {**os.environ, "XDG_RUNTIME_DIR": str(self.folder), "GRIDDLE_SOCKET": ""}
        env = {key: value for key, value in env.items() if not key.startswith("CUDA_")}
        command = [*PRIVATE_MOUNTS, "sh", "-c", MOUNT, "sh", *wrapper, self.program, *words]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.folder, env=env, text=True, **pipes)

    def run(self, *words, **options):
        with self.start(*words, **options) as process:
            try:
                message = process.communicate(timeout=TIMEOUT_S)[1]
            finally:
                process.kill()
        return process.returncode, message


@pytest.fixture
def machine(tree, short_tmp):
    made = Machine(tree, short_tmp)
    with made.listeners:
        yield made


def bytes_heard(listener):
    """What the one client that came has sent, or None if none came."""
    listener.setblocking(False)
    try:
        with listener.accept()[0] as client:
            return client.recv(100)
    except BlockingIOError:
        return None


@pytest.mark.parametrize(
    ("which", "owner", "listener_uid"),
    [("user", ROOT, ROOT), ("system", ROOT, ROOT), ("system", SERVICE, SERVICE)],
)
def test_a_socket_of_the_right_user_serves(machine, start_daemon, which, owner, listener_uid):
    HeldSocket(start_daemon(), machine.listen(which, owner, listener_uid))
    assert machine.run("ls") == (0, "")


@pytest.mark.parametrize(("which", "uid"), [("user", SERVICE), ("system", STRANGER)])
def test_a_strangers_socket_hears_nothing(machine, which, uid):
    listener = machine.listen(which, uid, ROOT)
    status, message = machine.run("ls")
    assert status == 3 and f"gpu0.sock belongs to user {uid}, not " in message
    assert bytes_heard(listener) is None

    listener = machine.listen(which, ROOT, uid)
    status, message = machine.run("ls")
    assert status == 3 and f"gpu0.sock is served by user {uid}, not " in message
    assert "name it in GRIDDLE_SOCKET" in message
    assert bytes_heard(listener) == b""


def test_a_user_folder_that_others_can_write_is_passed_over(machine, start_daemon):
    listener = machine.listen("user", ROOT, ROOT)
    machine.sockets["user"].parent.chmod(0o777)
    HeldSocket(start_daemon(), machine.listen("system", ROOT, ROOT))
    assert machine.run("ls") == (0, "")
    assert bytes_heard(listener) is None


@pytest.mark.parametrize(("which", "own_uid"), [("system", ROOT), ("user", OVERFLOW)])
def test_a_container_must_name_an_unmapped_users_socket(machine, start_daemon, which, own_uid):
    wrapper = container(own_uid)
    if not can_run(wrapper):
        pytest.skip("needs user namespaces")
    HeldSocket(start_daemon(), machine.listen(which, SERVICE, SERVICE))
    status, message = machine.run("ls", wrapper=wrapper)
    assert status == 3 and "unknown in this container" in message
    assert machine.run("ls", "--socket", machine.sockets[which], wrapper=wrapper) == (0, "")


@pytest.mark.parametrize("which", ["user", "system"])
def test_a_retry_does_not_go_to_a_stranger(machine, start_daemon, which):
    daemon = start_daemon(gated=True)
    HeldSocket(daemon, machine.listen(which, ROOT, ROOT))
    with daemon.held(), machine.start("scan") as process:
        process.stdin.write("1\n")
        process.stdin.close()
        daemon.await_held_job()
        impostor = machine.listen(which, ROOT, STRANGER)
        daemon.kill()
        assert process.wait(TIMEOUT_S) == 1
        assert "went away" in process.stderr.read()
    assert bytes_heard(impostor) == b""
