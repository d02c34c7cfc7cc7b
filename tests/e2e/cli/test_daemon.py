"""How the griddle command finds, starts, reports on and stops a daemon."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    RAW_FLOAT64,
    ROUNDING,
    TIMEOUT_S,
    Cli,
    npy_bytes,
    send,
    wav_bytes,
)
from daemons import wait_until
from oracle import assert_close, random_array, spectrum


@pytest.fixture
def newcomer(tree, short_tmp, tmp_path):
    """The command as run by someone who has no daemon and names no socket."""
    if Path("/run/griddle").exists():
        pytest.skip("this machine has a system daemon")
    cli = Cli(tree, "", tmp_path)
    del cli.env["GRIDDLE_SOCKET"]
    cli.env.pop("CUDA_VISIBLE_DEVICES", None)
    for folder in ("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"):
        cli.env[folder] = str(short_tmp)
    cli.env["XDG_STATE_HOME"] = str(short_tmp / "state")
    yield cli
    for path in short_tmp.glob("griddle/*.sock"):
        Cli(tree, path, tmp_path).run("stop")


def status_of(cli, *options):
    return json.loads(cli.text("status", "--json", *options))


def move_away_from_the_daemon(cli, tree):
    cli.program = Path(shutil.copy(cli.program, cli.folder))
    cli.env["LD_LIBRARY_PATH"] = str(tree / "lib")


def put_script_in_place_of_the_daemon(cli, tree, script):
    move_away_from_the_daemon(cli, tree)
    cli.write("griddled", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_status_is_the_same_for_people_and_programs(tree, daemon, tmp_path):
    cli = Cli(tree, daemon.socket, tmp_path)
    before = status_of(cli)
    cli.output("scan", feed="1\n")
    status = status_of(cli)
    assert status["backend"] == daemon.backend
    assert status["jobs_done"] == before["jobs_done"] + 1
    assert cli.text("--version") == f"griddle {status['version']}\n"

    lines = cli.text("status", "--all").splitlines()
    table = {line.split()[0]: line.split()[1:] for line in lines}
    rows = ("users.", "clients.")
    assert [key for key in table if not key.startswith(rows)] == [
        key for key in status if not key.startswith(rows)
    ]
    assert table["backend"] == [daemon.backend]
    assert table["pid"] == [str(status["pid"])]
    assert re.fullmatch(r"\([\d.]+(ms|s|min|h)\)", table["uptime_ns"][1])


def test_stop_ends_the_daemon(tree, start_daemon, tmp_path):
    cli = Cli(tree, start_daemon().socket, tmp_path)
    assert cli.text("stop") == ""
    cli.refusal("status", status=3)


def test_a_stop_that_would_lose_an_array_needs_force(tree, start_daemon, tmp_path):
    daemon = start_daemon(args=["--state-dir", tmp_path / "state"])
    cli = Cli(tree, daemon.socket, tmp_path)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    cli.output("put", "large", feed=npy_bytes(np.arange(500_000)))
    message = cli.refusal("stop")
    assert "large" in message and "File too large" in message and "stop --force" in message
    assert cli.text("get", "large[-1:]") == "499999\n"
    assert cli.text("stop", "--force") == ""
    daemon.process.wait(TIMEOUT_S)
    cli.refusal("status", status=3)


def test_the_socket_option_beats_the_environment(tree, cpu_daemon, short_tmp):
    cli = Cli(tree, short_tmp / "absent.sock", short_tmp)
    assert cli.text("scan", "--socket", cpu_daemon.socket, feed="1\n2\n") == "1\n3\n"


def test_a_daemon_lost_during_a_job_fails_it(tree, start_daemon, tmp_path):
    cli = Cli(tree, start_daemon().socket, tmp_path)
    data = npy_bytes(np.arange(500_000))
    with cli.start("scan", "-o", "out.npy") as process:
        process.stdin.write(data[: len(data) // 2])
        process.stdin.flush()
        cli.output("stop")
        _, message = process.communicate(data[len(data) // 2 :], TIMEOUT_S)
    assert process.returncode in (1, 3)
    assert b"daemon" in message
    assert cli.files() == []


def test_no_daemon_is_started_for_a_named_socket(newcomer, short_tmp):
    path = short_tmp / "absent.sock"
    assert str(path) in newcomer.refusal("scan", "--socket", path, feed="1\n", status=3)
    newcomer.env["GRIDDLE_SOCKET"] = str(path)
    assert str(path) in newcomer.refusal("scan", feed="1\n", status=3)
    assert os.listdir(short_tmp) == []


@pytest.mark.parametrize(
    ("line", "status"),
    [("status", 3), ("stop", 3), ("rm a[1:]", 2), ("get a[", 2), ("scan", 1), ("put a", 1)],
)
def test_no_daemon_is_started_without_a_good_job(newcomer, short_tmp, line, status):
    newcomer.refusal(*line.split(), feed="1\nx\n", status=status)
    assert os.listdir(short_tmp) == []


def test_the_first_job_starts_a_daemon_and_the_second_uses_it(newcomer, short_tmp):
    done = newcomer.run("scan", feed="1\n2\n")
    assert (done.returncode, done.stdout) == (0, b"1\n3\n"), done.stderr
    assert "starting a daemon" in done.stderr
    assert str(short_tmp / "griddle/gpu0.log") in done.stderr

    status = status_of(newcomer)
    if status["backend"] != "cuda":
        assert f"cpu backend: {status['fallback_reason']}" in done.stderr
    assert newcomer.text("scan", feed="4\n5\n") == "4\n9\n"
    assert status_of(newcomer)["instance"] == status["instance"]


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("ls", "a int16 2,2 8 B"),
        ("get a", "1 2 3 4"),
        ("scan @a", "1 2 4 6"),
        ("sort @a -o @a[:]", ""),
        ("rm a", ""),
    ],
)
def test_a_command_on_names_starts_a_daemon_that_has_them(newcomer, line, printed):
    assert newcomer.run("put", "a", feed=wav_bytes(np.int16([[1, 2], [3, 4]]))).returncode == 0
    newcomer.output("stop")
    done = newcomer.run(*line.split())
    assert done.returncode == 0 and "starting a daemon" in done.stderr, done.stderr
    assert done.stdout.decode().split() == printed.split()
    assert newcomer.names() == ([] if line == "rm a" else ["a"])


def test_a_live_spectrum_starts_another_daemon(newcomer):
    samples = random_array(1, "float64", 1000)
    with newcomer.start("spectrum", *RAW_FLOAT64, "--size", 16, "-o", "out.npy") as process:
        send(process, samples[:100].tobytes())
        wait_until((newcomer.folder / "out.npy").exists, "the first row")
        newcomer.output("stop")
        _, message = process.communicate(samples[100:].tobytes(), TIMEOUT_S)
    assert (process.returncode, message.count(b"starting a daemon")) == (0, 2), message
    assert_close(newcomer.load("out.npy"), spectrum(samples, 16), ROUNDING)


def test_each_device_has_its_own_daemon(newcomer, short_tmp):
    assert newcomer.run("scan", "--device", 99, feed="7\n").stdout == b"7\n"
    assert (short_tmp / "griddle/gpu99.sock").is_socket()
    assert status_of(newcomer, "--device", 99)["jobs_done"] == 1
    newcomer.refusal("status", status=3)


def test_the_daemon_inherits_nothing(newcomer, short_tmp):
    def disturb_signals():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    with open(newcomer.write("held", ""), "rb") as held:
        options = {"pass_fds": [held.fileno()], "preexec_fn": disturb_signals}
        assert newcomer.run("scan", "-o", "out", feed="1\n", **options).returncode == 0

    pid = status_of(newcomer)["pid"]
    process = Path(f"/proc/{pid}")
    log = str(short_tmp / "griddle/gpu0.log")
    assert os.getsid(pid) == pid
    assert os.readlink(process / "cwd") == "/"
    assert [os.readlink(process / f"fd/{fd}") for fd in range(3)] == ["/dev/null", log, log]
    assert not any(newcomer.folder in fd.resolve().parents for fd in (process / "fd").iterdir())
    masks = dict(re.findall(r"Sig(Blk|Ign):\s*(\w+)", (process / "status").read_text()))
    assert not int(masks.get("Blk", "0"), 16) >> (signal.SIGTERM - 1) & 1
    assert not int(masks.get("Ign", "0"), 16) >> (signal.SIGTTOU - 1) & 1


def test_many_first_jobs_at_once_share_one_daemon(newcomer):
    processes = [newcomer.start("scan") for _ in range(16)]
    for number, process in enumerate(processes):
        process.stdin.write(f"{number}\n1\n".encode())
        process.stdin.close()
    for number, process in enumerate(processes):
        with process:
            assert process.wait(TIMEOUT_S) == 0, process.stderr.read()
            assert process.stdout.read() == f"{number}\n{number + 1}\n".encode()
    assert status_of(newcomer)["jobs_done"] == len(processes)


def test_a_stale_socket_is_replaced(newcomer, short_tmp):
    (short_tmp / "griddle").mkdir(0o700)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(short_tmp / "griddle/gpu0.sock"))
    assert newcomer.run("scan", feed="7\n").stdout == b"7\n"


def test_a_daemon_that_was_leaving_gets_a_successor(newcomer, tree):
    marker = shlex.quote(str(newcomer.folder / "tried"))
    real = shlex.quote(str(tree / "bin/griddled"))
    script = f'[ -e {marker} ] && exec {real} "$@"\necho "$@" > {marker}\nexit 3'
    put_script_in_place_of_the_daemon(newcomer, tree, script)
    assert newcomer.run("scan", feed="7\n").stdout == b"7\n"
    assert (newcomer.folder / "tried").read_text() == "--device 0 --idle-exit 600\n"


@pytest.mark.parametrize(("ending", "cause"), [("exit 1", "status 1"), ("kill -9 $$", "Killed")])
def test_a_daemon_that_cannot_start_has_its_say(newcomer, tree, short_tmp, ending, cause):
    (short_tmp / "griddle").mkdir(0o700)
    (short_tmp / "griddle/gpu0.log").write_text("yesterday's news\n")
    put_script_in_place_of_the_daemon(newcomer, tree, f"printf 'out of\\ngas\\33' >&2\n{ending}")
    message = newcomer.refusal("scan", feed="7\n", status=3)
    assert "\nout of\ngas\\x1b\n" in message and cause in message
    assert "yesterday" not in message


def test_the_daemon_is_sought_on_the_path(newcomer, tree):
    move_away_from_the_daemon(newcomer, tree)
    newcomer.env["PATH"] = str(newcomer.folder)
    assert "nor on PATH" in newcomer.refusal("scan", feed="7\n", status=3)
    newcomer.env["PATH"] = str(tree / "bin")
    assert newcomer.run("scan", feed="7\n").stdout == b"7\n"
