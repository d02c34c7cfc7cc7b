"""Jobs that outlive their daemon: runs tests/lib/retries.c and outages.c, and the command too."""

import contextlib
import os
import signal
import socket
import subprocess

import numpy as np
import pytest
from cli_support import TIMEOUT_S, Cli, npy_bytes
from harness import PROGRAMS, actions_on, cases_of, run_with_actions
from held_socket import HeldSocket

PID_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture
def held(start_daemon, request):
    settings = {"stop_seconds": 1} if "no_time_to_start" in request.node.name else {}
    if "in_place_in_pieces" in request.node.name:
        settings["device_bytes"] = "128M"
    held_socket = HeldSocket(start_daemon(gated=True, **settings))
    yield held_socket
    held_socket.close()


def actions_on_held(held):
    daemon = held.daemon

    def lose_device():
        (daemon.folder / "lose").touch()
        held.await_exit()

    def remove_socket():
        held.listener.close()
        daemon.socket.unlink()

    def fill_backlog():
        held.listener.listen(0)
        with contextlib.suppress(BlockingIOError):
            while True:
                with socket.socket(socket.AF_UNIX) as caller:
                    caller.setblocking(False)
                    caller.connect(str(daemon.socket))

    def replace_during_next_job():
        held.hold()
        return held.replace_during_job

    return actions_on(daemon) | {
        "hold_plan_5003": (daemon.folder / "hold-plan-5003").touch,
        "resume": held.resume,
        "lose_device": lose_device,
        "await_exit": held.await_exit,
        "start": held.start,
        "start_without_systemd": daemon.start,
        "close_socket": held.listener.close,
        "remove_socket": remove_socket,
        "fill_backlog": fill_backlog,
        "replace_during_next_job": replace_during_next_job,
    }


@pytest.mark.parametrize("name", cases_of("test-retries"))
def test_library(held, name):
    command = [PROGRAMS / "test-retries", name]
    if name.endswith("unseen_daemon"):
        if subprocess.run([*PID_NAMESPACE, "true"]).returncode:
            pytest.skip("needs root, for a pid namespace")
        command = PID_NAMESPACE + command
    run_with_actions(command, held.daemon.socket, actions_on_held(held))


@pytest.mark.parametrize("name", cases_of("test-outages"))
def test_library_in_an_outage(held, name):
    run_with_actions([PROGRAMS / "test-outages", name], held.daemon.socket, actions_on_held(held))


@pytest.fixture
def cli(tree, held, tmp_path):
    return Cli(tree, held.daemon.socket, tmp_path)


def lose_one(held, _process):
    held.replace_during_job()


def run_across_a_loss(cli, held, *words, lose=lose_one, **options):
    held.hold()
    with cli.start(*words, **options) as process:
        try:
            lose(held, process)
            out, message = process.communicate(timeout=TIMEOUT_S)
        finally:
            process.kill()
    return process.returncode, out, message.decode()


def test_a_small_command_does_not_notice(cli, held):
    with cli.write("in", "1\n2\n3\n").open() as source:
        assert run_across_a_loss(cli, held, "scan", stdin=source) == (0, b"1\n3\n6\n", "")


@pytest.mark.parametrize(("job", "reference"), [("sort", np.sort), ("scan", np.cumsum)])
def test_a_command_from_files_to_files_starts_again(cli, held, job, reference):
    data = np.random.default_rng(1).integers(-1000, 1000, 500_000)
    cli.save("in.npy", data)
    status, _, message = run_across_a_loss(cli, held, job, "in.npy", "-o", "out.npy")
    assert status == 0, message
    assert "went away" in message and "starting again" in message
    assert np.array_equal(cli.load("out.npy"), reference(data))
    assert cli.files() == ["in.npy", "out.npy"]


@pytest.mark.parametrize("words", [["-", "-o", "out.npy"], ["in.npy"], ["in.npy", "-o", "@x"]])
def test_other_large_commands_fail(cli, held, words):
    with cli.write("in.npy", npy_bytes(np.arange(500_000))).open() as source:
        status, out, message = run_across_a_loss(cli, held, "sort", *words, stdin=source)
    assert (status, out, cli.files()) == (1, b"", ["in.npy"])
    assert "starting again" not in message


@pytest.mark.parametrize("count", [3, 500_000])
def test_a_command_outlives_only_one_daemon(cli, held, count):
    def lose_two(held, process):
        held.daemon.await_held_job()
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        held.replace_during_job()
        held.hold()
        process.send_signal(signal.SIGCONT)
        held.replace_during_job()

    cli.save("in.npy", np.arange(count))
    status, _, message = run_across_a_loss(cli, held, "sort", "in.npy", "-o", "o", lose=lose_two)
    assert (status, cli.files()) == (1, ["in.npy"])
    assert message.count("starting again") == 1


def test_a_command_fails_if_no_successor_can_come(cli, held):
    def lose_for_good(held, _process):
        held.daemon.await_held_job()
        held.listener.close()
        held.daemon.kill()

    cli.save("in.npy", np.arange(500_000))
    words = ["sort", "in.npy", "-o", "out.npy"]
    status, _, message = run_across_a_loss(cli, held, *words, lose=lose_for_good)
    assert status in (1, 3) and "starting again" not in message
