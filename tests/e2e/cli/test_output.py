"""Where the griddle command's results go, and what a failure leaves behind."""

import os
import pty
import signal
import stat
import subprocess

import numpy as np
import pytest
from cli_support import TIMEOUT_S, file_size_limit, npy_bytes
from oracle import random_array

ROWS = npy_bytes(np.int16([[2, 1], [4, 3]]))
LARGE = npy_bytes(np.arange(500_000))


@pytest.fixture
def old_output(cli):
    """A file that the test's command must leave as it was, with nothing beside it."""
    path = cli.write("out.npy", "precious")
    yield path
    assert path.read_text() == "precious"
    assert cli.files() == ["out.npy"]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("out.npy", [], npy_bytes(np.int16([[1, 2], [3, 4]]))),
        ("out.txt", [], b"1 2\n3 4\n"),
        ("out", [], b"1 2\n3 4\n"),
        ("OUT.CSV", [], b"1,2\n3,4\n"),
        ("out.tsv", [], b"1\t2\n3\t4\n"),
        ("out.raw", [], b"\1\0\2\0\3\0\4\0"),
        ("out.i16", ["--out-format", "raw"], b"\1\0\2\0\3\0\4\0"),
        ("out.npy", ["--out-format", "text"], b"1 2\n3 4\n"),
        ("n" * 251 + ".txt", [], b"1 2\n3 4\n"),
    ],
    ids=range(9),
)
def test_the_format_follows_the_name_unless_given(cli, name, options, expected):
    assert cli.output("sort", "-o", name, *options, feed=ROWS) == b""
    assert (cli.folder / name).read_bytes() == expected
    assert cli.files() == [name]


def test_an_unknown_extension_is_not_guessed(cli):
    assert "--out-format" in cli.refusal("sort", "-o", "out.xyz", feed=ROWS, status=2)
    assert cli.files() == []


def test_the_output_may_be_the_input(cli):
    values = random_array(1, "float32", 700_001)
    path = cli.save("data.npy", values)
    cli.output("sort", path, "-o", path)
    assert path.read_bytes() == npy_bytes(np.sort(values))
    assert cli.files() == ["data.npy"]


def test_a_new_file_obeys_the_umask_and_an_old_one_keeps_its_mode(cli):
    path = cli.folder / "out.txt"
    cli.output("scan", "-o", path, feed="1\n", umask=0o027)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o664)
    cli.output("scan", "-o", path, feed="2\n", umask=0o077)
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (0o664, "2\n")


@pytest.mark.parametrize("exists", [True, False])
def test_symbolic_links_are_followed(cli, exists):
    (cli.folder / "sub").mkdir()
    (cli.folder / "link").symlink_to("sub/hop")
    (cli.folder / "sub/hop").symlink_to("real")
    if exists:
        cli.write("sub/real", "old")
    cli.output("scan", "-o", "link", feed="7\n")
    assert (cli.folder / "sub/real").read_text() == "7\n"
    assert (cli.folder / "link").is_symlink() and (cli.folder / "sub/hop").is_symlink()


@pytest.mark.parametrize(("text", "expected"), [("1\n2\n", "1\n3\n"), ("", "")])
def test_fifos_are_written_directly_and_can_be_fed_first(cli, text, expected):
    for name in ("in", "out"):
        os.mkfifo(cli.folder / name)
    with cli.start("scan", "in", "-o", "out") as process:
        cli.write("in", text)
        assert (cli.folder / "out").read_text() == expected
    assert process.returncode == 0
    assert (cli.folder / "out").is_fifo()


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_any_name_is_appended_to(cli, name):
    with open(cli.write("log", "before\n"), "ab") as log:
        cli.output("scan", "-o", name, feed="7\n", stdout=log)
    assert (cli.folder / "log").read_text() == "before\n7\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing/out", "No such file"), ("folder", "Is a directory"), ("loop", "symbolic links")],
)
def test_an_unwritable_output_is_found_before_the_input_is_read(cli, name, cause):
    (cli.folder / "folder").mkdir()
    (cli.folder / "loop").symlink_to("loop")
    with cli.start("scan", "-o", name) as process:
        assert process.wait(TIMEOUT_S) == 1
        message = process.stderr.read().decode()
    assert name in message and cause in message


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to anything")
def test_a_read_only_file_is_not_replaced(cli, old_output):
    old_output.chmod(0o444)
    assert "Permission denied" in cli.refusal("scan", "-o", old_output, feed="1\n")


@pytest.mark.parametrize(
    ("command", "feed"),
    [("scan", b"1\nx\n"), ("sort", b"1j\n"), ("scan", LARGE[:-1])],
    ids=["bad input", "bad job", "cut short"],
)
def test_a_failure_leaves_the_old_output(cli, old_output, command, feed):
    cli.refusal(command, "-o", old_output, feed=feed)


def test_a_failed_write_leaves_the_old_output(cli, old_output):
    message = cli.refusal("scan", "-o", old_output, feed=LARGE, preexec_fn=file_size_limit(2 << 20))
    assert "out.npy: File too large" in message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_leaves_the_old_output(cli, old_output, number):
    def allow_signal():
        signal.signal(number, signal.SIG_DFL)

    with cli.start("scan", "-o", old_output, preexec_fn=allow_signal) as process:
        # More than a pipe holds, so the upload is under way when this returns.
        process.stdin.write(LARGE[:-1])
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(TIMEOUT_S) == -number


@pytest.mark.parametrize("words", [["scan"], ["status"], ["--help"]])
def test_a_full_disk_is_an_error(cli, words):
    with open("/dev/full", "wb") as full:
        assert "No space left" in cli.refusal(*words, feed="1\n", stdout=full)


def test_a_closed_pipe_ends_the_command_quietly(cli):
    with cli.start("scan", cli.write("in.npy", LARGE)) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert process.wait(TIMEOUT_S) == -signal.SIGPIPE
        assert process.stderr.read() == b""


def test_a_closed_standard_output_is_an_error(cli):
    message = cli.refusal("scan", feed="1\n", preexec_fn=lambda: os.close(1))
    assert "standard output: Bad file descriptor" in message


def test_pipes_that_do_not_block(cli):
    def unblock():
        os.set_blocking(0, False)
        os.set_blocking(1, False)

    assert cli.output("sort", "--out-format=npy", feed=LARGE, preexec_fn=unblock) == LARGE


def test_binary_data_is_kept_off_a_terminal(cli):
    controller, terminal = pty.openpty()
    with open(controller, "rb"), open(terminal, "wb") as stdout:
        words = "scan", "--out-format=npy"
        assert "terminal" in cli.refusal(*words, stdin=subprocess.DEVNULL, stdout=stdout, status=2)
