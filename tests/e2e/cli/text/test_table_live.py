"""A table in a live pipe gives what the file does, or is refused, wherever the pipe pauses."""

import pytest
from cli_support import send


def test_the_advice_for_a_total_in_a_pipe_works(cli):
    table = "t,v\n0,1\n1,2\nTotal,3\n"
    assert (
        cli.text(
            "spectrum", "--size", 1, "--window", "none", "--column", "v", "--footer", 1, feed=table
        )
        == "1.0\n4.0\n"
    )


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        ("t,v\n0,1\n1,2\n", "t,v\n2,3\n3,4\n", None),
        ("t,v\n0,1\n1,2\n", "Total,3\n", "--footer 1"),
        ("t,v\n0,1\n1,2\n,3\n", "", "--footer 1"),
        ("t,v\n0,1\n1,2\n,3\n", "3,4\n", None),
        ("k,v\na,1\nb,2\n", ",3\n", "--footer 1"),
        ("k,v\na,1\nb,2\n", "Total,3\nMean,1.5\n", "--footer 2"),
        ("k,v\na,1\nb,2\n", "Mean,1.5\n", "--footer 1"),
        ("k,v\na,1\nb,2\n,3\n", "d,4\n", None),
        ("k,v\n,1\nb,2\n", ",3\n,4\n", None),
        ("v\n1.5\n2\n", '"3,5"\n4\n', "decimal mark"),
        ("v\n5 kV\n4 kV\n", "1\n2\n", "same unit"),
        ("v\n1\n2\n", "5 kV\n4 kV\n", "same unit"),
    ],
)
def test_a_live_pipe_remembers_its_first_rows(cli, first, later, cause):
    with cli.start("spectrum", "--size", 2, "--window", "none", "--column", "v") as process:
        send(process, first.encode())
        assert process.stdout.readline()
        out, err = process.communicate(later.encode())
    assert cause in err.decode() if cause else (out, err) == (b"49.0 1.0\n", b"")
