"""The griddle command's syntax and help."""

import os
import re
import subprocess

import numpy as np
import pytest
from test_cli_support import TIMEOUT_S, Cli

JOBS = ["scan", "sort", "argsort", "gather", "fft", "ifft", "rfft", "irfft"]


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    return Cli(tree, cpu_daemon.socket, tmp_path)


def test_version(cli):
    assert re.fullmatch(r"griddle \d+\.\d+\.\d+\n", cli.text("--version"))


@pytest.mark.parametrize("command", [*JOBS, "status", "stop"])
def test_every_command_has_help(cli, command):
    assert f"\n  {command} " in cli.text("--help")
    text = cli.text(command, "--help")
    assert text.startswith(f"Usage: griddle {command} ")
    assert "--socket PATH" in text and "Examples:" in text
    assert max(map(len, text.splitlines())) <= 80
    assert cli.text("help", command) == cli.text(command, "-h") == text


def test_the_examples_in_the_help_work(cli):
    cli.env["PATH"] = f"{cli.program.parent}{os.pathsep}{cli.env['PATH']}"
    for name in ("lengths", "keys", "values"):
        cli.save(f"{name}.npy", np.int32([3, 1, 2]))
    for words in [[], *([job] for job in JOBS), ["status"]]:
        cli.save("frames.npy", np.ones((2, 8)))
        examples = cli.text(*words, "--help").split("Examples:\n")[1].split("\n\n")[0]
        shell = ["bash", "-e", "-o", "pipefail", "-c", examples]
        subprocess.run(shell, cwd=cli.folder, env=cli.env, check=True, timeout=TIMEOUT_S)
    assert np.load(cli.folder / "offsets.npy").tolist() == [0, 3, 4]
    assert np.load(cli.folder / "ranked.npy").tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    "line",
    [
        "sort in --descending -o out",
        "sort --descending -oout in",
        "--output=out --descending sort in",
        "sort --descending --output out -- -in",
    ],
)
def test_options_stand_anywhere(cli, line):
    for name in ("in", "-in"):
        cli.write(name, "1\n3\n2\n")
    cli.output(*line.split())
    assert (cli.folder / "out").read_text() == "3\n2\n1\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "give a command"),
        ("fry", "no command 'fry'"),
        ("--fast", "no option --fast"),
        ("scan -x", "scan has no option -x"),
        ("scan --excl", "scan has no option --excl"),
        ("scan --descending", "scan has no option --descending"),
        ("status --timing", "status has no option --timing"),
        ("scan --exclusive=yes", "takes no value"),
        ("scan -o", "needs a value"),
        ("scan --op mean", "not 'mean'"),
        ("scan --dtype i8", "int8 to int64"),
        ("scan --out-dtype float", "not 'float'"),
        ("scan --out-format xml", "npy|text|raw"),
        ("scan --timing=yaml", "not 'yaml'"),
        ("scan --repeat 0", "1 or more"),
        ("scan --device -1", "not '-1'"),
        ("scan --device 0 --socket here", "give one"),
        ("fft --size 0", "1 or more"),
        ("fft --size 8k", "not '8k'"),
        ("fft --size 99999999999999999999", "--size takes"),
        ("fft --norm none", "backward|ortho|forward"),
        ("gather a b --mode wra", "raise|wrap|clip"),
        ("sort a b", "unexpected operand 'b'"),
        ("stop now", "unexpected operand 'now'"),
        ("gather", "needs INDICES"),
        ("gather a", "needs INDICES"),
        ("gather - -", "only one operand"),
        ("sort @keys", "resident arrays"),
        ("sort a -o @keys", "resident arrays"),
    ],
)
def test_usage_errors(cli, line, cause):
    assert cause in cli.refusal(*line.split(), status=2)
    assert cli.files() == []


def test_an_input_that_cannot_be_read_is_named(cli):
    assert "absent.npy: No such file" in cli.refusal("scan", "absent.npy")
    assert f"{cli.folder}: Is a directory" in cli.refusal("scan", cli.folder)


def test_a_job_that_does_not_suit_its_input_names_the_file(cli):
    message = cli.refusal("sort", cli.save("waves.npy", np.complex64([1j])))
    assert "waves.npy" in message and "complex" in message
