"""Progress on a terminal, and Ctrl-C, while a gate holds the job."""

import contextlib
import os
import pty
import re
import select
import signal

import numpy as np
import pytest
from cli_support import TIMEOUT_S, Cli, allow_interrupt, npy_bytes
from daemons import wait_until
from wire import inline


class Terminal:
    def __init__(self):
        self.controller, self.device = pty.openpty()
        self.text = ""

    def read(self):
        assert select.select([self.controller], [], [], TIMEOUT_S)[0]
        self.text += os.read(self.controller, 4096).decode()

    def wait_for(self, pattern):
        while not re.search(pattern, self.text):
            self.read()

    def final_lines(self):
        """What stays visible once its command has ended."""
        os.write(self.device, b"\0")
        self.wait_for("\0")
        lines = []
        for line in self.text.removesuffix("\0").split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part) :]
            lines.append(shown.rstrip())
        return [line for line in lines if line]


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    os.close(terminal.controller)
    os.close(terminal.device)


@pytest.fixture
def cli(tree, gated, tmp_path):
    return Cli(tree, gated.socket, tmp_path)


@contextlib.contextmanager
def started(cli, *words, **options):
    with cli.start(*words, preexec_fn=allow_interrupt, **options) as process:
        try:
            yield process
            process.wait(TIMEOUT_S)
        finally:
            process.kill()


def test_progress_shows_on_a_terminal_only_and_makes_way_for_the_result(cli, gated, terminal):
    path = cli.write("in.txt", "1\n2\n")
    with contextlib.ExitStack() as commands:
        with gated.held():
            piped = commands.enter_context(started(cli, "scan", path))
            options = dict.fromkeys(["stdout", "stderr"], terminal.device)
            commands.enter_context(started(cli, "scan", path, **options))
            terminal.wait_for(r"griddle: computing, \d+ s")
        assert piped.communicate(timeout=TIMEOUT_S) == (b"1\n3\n", b"")
    assert terminal.final_lines() == ["1", "3"]


def test_progress_counts_an_upload_and_makes_way_for_an_error(cli, terminal):
    data = npy_bytes(np.ones(1 << 20))
    with started(cli, "sort", "-o", "out.npy", stderr=terminal.device) as process:
        process.stdin.write(data[: -(4 << 20)])
        process.stdin.flush()
        # ThreadSanitizer holds the timer's signal back until a read returns, so bytes keep coming.
        while not select.select([terminal.controller], [], [], 0.1)[0]:
            os.write(process.stdin.fileno(), b"\0")
        terminal.wait_for("uploading 50% of 8 MiB")
        process.stdin.close()
    (line,) = terminal.final_lines()
    assert line.startswith("griddle: standard input: truncated")


def test_ctrl_c_clears_the_line_and_leaves_no_output(cli, gated, terminal):
    words = "sort", cli.write("in.txt", "2\n1\n"), "--values", "in.txt", "--values-out", "v.npy"
    with gated.held(), started(cli, *words, "-o", "k.npy", stderr=terminal.device) as process:
        terminal.wait_for("computing")
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert (terminal.final_lines(), cli.files()) == ([], ["in.txt"])
    gated.wait_until_unused()


def test_ctrl_c_cancels_a_job_that_waits_its_turn(cli, gated):
    cli.output("put", "a", feed="1\n2\n")
    with gated.connect() as client:
        with gated.held():
            # A profiled job starts only once the device is free.
            other = client.send("scan", {"in": inline([1]), "profile": True})
            gated.wait_for(jobs_open=1)
            with started(cli, "scan", "@a", "-o", "@a", "--profile") as process:
                gated.wait_for(jobs_open=2)
                process.send_signal(signal.SIGINT)
            wait_until(lambda: gated.status()["jobs_open"] == 1, "the job to be cancelled")
        client.result(other)
    assert cli.text("get", "a") == "1\n2\n"
    cli.remove_names()
