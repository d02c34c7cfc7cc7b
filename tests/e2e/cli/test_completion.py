"""Completion, by pressing Tab in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess

import numpy as np
import pytest
from cli_support import TIMEOUT_S, Cli
from oracle import DTYPES

# Each takes the tree's share folder from $SHARE. The quotes keep its echo from being the prompt.
SHELLS = {
    "bash": (
        ["--norc", "--noprofile", "-i"],
        "source $SHARE/bash-completion/completions/griddle; PS1=re'ady>'",
    ),
    "zsh": (
        ["-f", "-i"],
        "fpath=($SHARE/zsh/site-functions $fpath); autoload compinit; compinit -u -D; "
        "bindkey -e; PS1=re'ady>'",
    ),
}
LINE_START, LINE_END = "\x01", "\x05"


class Shell:
    def __init__(self, name, tree, cli, home):
        options, setup = SHELLS[name]
        self.result = home / "words"
        self.terminal, theirs = pty.openpty()
        env = {
            **cli.env,
            "PATH": f"{tree / 'bin'}:{os.environ['PATH']}",
            "SHARE": str(tree / "share"),
            "HOME": str(home),
            "HISTFILE": os.devnull,
            "INPUTRC": os.devnull,
            "TERM": "vt100",
        }
        self.process = subprocess.Popen(
            ["setsid", "--ctty", name, *options],
            cwd=cli.folder,
            env=env,
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        )
        os.close(theirs)
        self.enter(setup, b"ready>")

    def enter(self, keys, awaited):
        os.write(self.terminal, f"{keys}\n".encode())
        screen = b""
        while not re.search(awaited, screen, re.DOTALL):
            assert select.select([self.terminal], [], [], TIMEOUT_S)[0], screen
            screen += os.read(self.terminal, 4096)
        return screen.decode(errors="replace")

    def words(self, keys):
        """The words of `griddle KEYS` once its tabs have done their work."""
        screen = self.enter(
            f"griddle {keys}{LINE_START}printf '%s\\n' {LINE_END} >~/words; echo do'ne>'",
            b"done>.*ready>",
        )
        assert not re.search(r"griddle: |bash: |line \d+: |_griddle:", screen), screen
        return self.result.read_text().splitlines()[1:]

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    (tmp_path / "work").mkdir()
    return Cli(tree, cpu_daemon.socket, tmp_path / "work")


@pytest.fixture(params=SHELLS)
def start_shell(request, tree, cli, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"there is no {request.param}")
    started = []

    def start():
        started.append(Shell(request.param, tree, cli, tmp_path))
        return started[-1]

    yield start
    for shell in started:
        shell.close()


def assert_completes(shell, cases):
    assert {keys: " ".join(shell.words(keys)) for keys in cases} == cases


def test_commands_options_and_choices(start_shell):
    cases = {
        "spec\t": "spectrum",
        "help sea\t": "help searchsorted",
        "--vers\t": "--version",
        "--socket x irf\t": "--socket x irfft",
        "scan --excl\t": "scan --exclusive",
        "sort --excl\t": "sort --excl",
        "scan --exclusive --op x\t": "scan --exclusive --op xor",
        "fft --norm o\t": "fft --norm ortho",
        "fft --norm=o\t": "fft --norm=ortho",
        "fft --norm=ortho --out-f\tr\t": "fft --norm=ortho --out-format raw",
        "scan --timing=\t": "scan --timing=json",
        "scan --out-dtype uint3\t": "scan --out-dtype uint32",
        "spectrum --dtype cu\t": "spectrum --dtype cu8",
        "interval ex\t": "interval expand",
        "interval --length 3 mo\t": "interval --length 3 move",
        "sort --by a:desc --out-format r\t": "sort --by a:desc --out-format raw",
        "fft --norm o x\x02\x02\t": "fft --norm ortho x",
    }
    assert_completes(start_shell(), cases)


def test_files_where_a_file_may_stand(start_shell, cli):
    for name in ["keys.npy", "two words.csv", "-odd"]:
        cli.write(name, "")
    shell = start_shell()
    cases = {
        "sort k\t": "sort keys.npy",
        "sort --timing k\t": "sort --timing keys.npy",
        "sort -o k\t": "sort -o keys.npy",
        "sort --segments=k\t": "sort --segments=keys.npy",
        "sort -- -od\t": "sort -- -odd",
        "sort <k\t": "sort",
        "argsort a b k\t": "argsort a b keys.npy",
        "interval move k\t": "interval move keys.npy",
        "put name k\t": "put name keys.npy",
        "fft --plot k\t": "fft --plot keys.npy",
        "fft --size k\t": "fft --size k",
        "sort a k\t": "sort a k",
        "status k\t": "status k",
        "nonsense k\t": "nonsense k",
    }
    assert_completes(shell, cases)
    assert shell.words("sort tw\t") == ["sort", "two words.csv"]


def test_resident_arrays(start_shell, cli, start_daemon):
    here, elsewhere = start_daemon(), start_daemon()
    cli.env["GRIDDLE_SOCKET"] = str(here.socket)
    cli.save("in.npy", np.arange(3))
    for name in ["big", "order"]:
        cli.output("put", name, "in.npy")
    cli.output("put", "bigger", "in.npy", "--socket", elsewhere.socket)
    cases = {
        "sort @b\t": "sort @big",
        "gather @big @o\t": "gather @big @order",
        "sort -o @o\t": "sort -o @order",
        "sort --values=@o\t": "sort --values=@order",
        "get b\t": "get big",
        "rm @o\t": "rm @order",
        "rm big o\t": "rm big order",
        "rm a b c @o\t": "rm a b c @order",
        "get big o\t": "get big o",
        "fft --plot @b\t": "fft --plot @b",
        f"--socket {elsewhere.socket} sort @b\t": f"--socket {elsewhere.socket} sort @bigger",
    }
    assert_completes(start_shell(), cases)


def test_a_name_that_looks_like_an_option_is_offered_as_a_name(start_shell, cli, start_daemon):
    cli.env["GRIDDLE_SOCKET"] = str(start_daemon().socket)
    cli.output("put", "@-x", feed="1\n")
    assert_completes(start_shell(), {"rm \t": "rm @-x", "rm -- -\t": "rm -- -x"})


def test_a_file_name_is_completed_as_text(start_shell, cli):
    names = ["a $(echo x) `y`.csv", 'b; c & d\'s "e".csv', "c*[1]{2,3}!#.csv"]
    shell = start_shell()
    for name in names:
        cli.write(name, "")
        assert shell.words(f"argsort {name[0]}\t{name[0]}\t") == ["argsort", name, name]


def test_no_daemon_is_started(start_shell, cli, short_tmp):
    if os.path.exists("/run/griddle"):
        pytest.skip("this machine has a system daemon")
    del cli.env["GRIDDLE_SOCKET"]
    cli.env["XDG_RUNTIME_DIR"] = str(short_tmp)
    assert start_shell().words("sort @no-such-a\t") == ["sort", "@no-such-a"]
    assert not [path for path in short_tmp.rglob("*") if not path.is_dir()]


def test_all_that_the_program_has_is_offered(tree, cli):
    def offered(*words):
        command = [tree / "share/griddle/complete", cli.program, *words]
        lines = subprocess.check_output(command, env=cli.env, text=True).splitlines()
        assert lines[0] == "words"
        return dict(line.partition("\t")[::2] for line in lines[1:])

    commands = offered("")
    assert {"scan", "searchsorted", "interval", "spectrum", "ls", "stop"} <= commands.keys()
    for command in commands:
        options = offered(command, "--")
        listed = cli.text(command, "--help").partition("Options:")[2].partition("Examples:")[0]
        assert list(options) == re.findall(r"^  (?:-\w, )?(--[\w-]+)", listed, re.MULTILINE)
        assert all(meaning and meaning in listed for meaning in options.values())
    assert set(offered("scan", "--out-dtype", "")) == {*DTYPES, "float16", "bfloat16"}
    assert list(offered("scatter", "--op", "")) == ["set", "sum", "min", "max"]
    assert offered("map", "") == {}
    assert list(offered("spectrum", "--window", "")) == ["hann", "hamming", "blackman", "none"]
