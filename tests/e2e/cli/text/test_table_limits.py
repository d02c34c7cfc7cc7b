"""Text past the limits is refused early, and text below them takes no more than it needs.

The caps are on CPU time and address space, far above what is needed and far below what reading the
whole input, or reading it in quadratic time, would take."""

import resource
import subprocess

import numpy as np
import pytest

MIB = 1 << 20
SPECTRUM = ["spectrum", "--size", 4, "--window", "none"]


@pytest.fixture
def capped(cli):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        # A sanitizer reserves terabytes.
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (600 * MIB, 600 * MIB))

    sanitized = b"san_init" in cli.program.read_bytes()
    return {"preexec_fn": cap}


@pytest.mark.parametrize("command", [["sort"], SPECTRUM], ids=["whole", "live"])
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("seq 3; yes 1 | tr -d '\\n'", "line 4: is longer than 64 MiB"),
        ("yes 1 | tr -d '\\n'", "line 1: is longer than 64 MiB"),
        ("cat /dev/zero", "line 1: this is not text"),
        ("yes 1 | head -n 4194305 | paste -sd,", "line 1: has more than 4194304 columns"),
    ],
)
def test_input_past_a_limit_is_refused(cli, capped, command, script, cause):
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as source:
        assert cause in cli.refusal(*command, stdin=source.stdout, **capped)


def test_a_stray_quote_in_an_endless_pipe_is_refused(cli, capped):
    with subprocess.Popen(
        ["sh", "-c", "seq 3; printf '\"'; yes 1"], stdout=subprocess.PIPE
    ) as source:
        message = cli.refusal(*SPECTRUM, stdin=source.stdout, **capped)
    assert "line 4: opens a quote" in message and "--quotes none" in message


def test_the_longest_row_is_read(cli, capped):
    table = "k,v\na,1\nb,2\n" + "x" * (64 * MIB - 2) + ",3\nc,4\n"
    assert cli.text("scan", "--column", "v", feed=table, **capped) == "1\n3\n6\n10\n"
    assert cli.text(*SPECTRUM, "--column", "v", feed=table, **capped).split()[0] == "100.0"
    assert "line 4: is longer" in cli.refusal(
        "scan", "--column", "v", feed=table.replace("x,", "xx,")
    )


def test_the_widest_row_is_read(cli, capped):
    count = 4 * MIB
    assert cli.array("scan", feed="1," * (count - 1) + "1\n", **capped)[-1] == count


def test_keys_that_share_one_double_are_sorted_in_time(cli, capped):
    order = np.random.default_rng(1).permutation(100_000)
    table = "id\n" + "".join(f"{10**40 + int(key)}\n" for key in order)
    assert (cli.array("argsort", "--column", "id", feed=table, **capped) == order.argsort()).all()
