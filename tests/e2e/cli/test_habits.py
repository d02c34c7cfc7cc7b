"""What people type out of habit or by a slip either works or is answered with what does."""

import re

import numpy as np
import pytest

from cli.test_usage import COMMANDS


def usage_error(cli, line):
    return cli.refusal(*line.split(), status=2)


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("scan --op sum --op max", "--op"),
        ("scan --op=sum --op sum", "--op"),
        ("scan --exclusive --exclusive", "--exclusive"),
        ("scan --timing --timing=json", "--timing"),
        ("scan --column a --column b", "--column"),
        ("--socket a status --socket b", "--socket"),
        ("sort -o a --output b", "-o (--output)"),
        ("sort --output=a -ob", "-o (--output)"),
        ("sort -r --descending", "-r (--descending)"),
        ("argsort -r -r", "-r (--descending)"),
    ],
)
def test_an_option_is_given_once(cli, line, option):
    assert usage_error(cli, line) == f"griddle: {option} is given twice; give it once\n"
    assert cli.files() == []


def test_a_list_is_given_with_commas(cli):
    assert "with commas between" in usage_error(cli, "fft --axes 0 --axes 1")
    assert cli.array("fft", "--axes", "0,1", feed="1 2\n3 4\n").tolist() == [[10, -2], [-4, 0]]


def test_by_may_be_given_up_to_eight_times(cli):
    table = "a,b\n2,1\n1,2\n1,1\n"
    assert cli.text("sort", *["--by", "a"] * 8, feed=table) == "a,b\n1,2\n1,1\n2,1\n"
    assert "--by takes at most 8 columns" in usage_error(cli, "sort" + " --by a" * 9)


def test_r_sorts_downwards(cli):
    assert cli.text("sort", "-r", feed="1\n3\n2\n") == "3\n2\n1\n"
    assert cli.text("-r", "argsort", feed="1\n3\n2\n") == "1\n2\n0\n"
    assert cli.text("sort", "-r", "--by", "n", feed="k,n\na,1\nb,2\n") == "k,n\nb,2\na,1\n"
    assert "--descending takes no value" in usage_error(cli, "sort -r=1")


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("sotr", "sort"),
        ("SORT", "sort"),
        ("arg_sort", "argsort"),
        ("search", "searchsorted"),
        ("spectum", "spectrum"),
        ("spectogram", "spectrum"),
        ("stats", "status"),
        ("take", "gather"),
        ("list", "ls"),
        ("set", "put"),
        ("version", "--version"),
        ("hlep", "--help"),
        ("fry", None),
        ("make", None),
        ("x", None),
        ("mv", None),
        ("median", "quantile --q 0.5"),
    ],
)
def test_a_command_that_is_near_is_offered(cli, word, meant):
    advice = f"did you mean 'griddle {meant}'?" if meant else "see 'griddle --help'"
    assert usage_error(cli, word) == f"griddle: there is no command '{word}'; {advice}\n"


@pytest.mark.parametrize(
    ("word", "totals"),
    [("cumsum", "3 5 9"), ("cumprod", "3 6 24"), ("cummax", "3 3 4"), ("cummin", "3 2 2")],
)
def test_the_offered_command_does_what_the_word_does_elsewhere(cli, word, totals):
    offered = re.search("'griddle (.*)'", usage_error(cli, word))[1]
    assert cli.text(*offered.split(), feed="3\n2\n4\n").split() == totals.split()


@pytest.mark.parametrize("word", ["fft2", "ifft2", "rfft2", "irfft2"])
def test_the_offered_transform_is_numpys(cli, word):
    values = np.arange(24.0).reshape(2, 3, 4)
    offered = re.search("'griddle (.*)'", usage_error(cli, word))[1]
    result = cli.array(*offered.split(), cli.save("in.npy", values))
    np.testing.assert_allclose(result, getattr(np.fft, word)(values), atol=1e-9)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("sort --decending", "descending"),
        ("sort --desc", "descending"),
        ("--desc sort", "descending"),
        ("sort -descending", "descending"),
        ("sort --reverse", "descending"),
        ("--reverse sort", "descending"),
        ("sort -rn", "descending"),
        ("sort --key=price", "by"),
        ("sort -k2", "by"),
        ("sort -t,", "delimiter"),
        ("sort --sep ;", "delimiter"),
        ("sort --seperator ;", "delimiter"),
        ("sort --ignore_case", "ignore-case"),
        ("sort --out x", "output"),
        ("sort -out x", "output"),
        ("sort -output x", "output"),
        ("sort --output-file x", "output"),
        ("sort -out-format=npy", "out-format"),
        ("scan -op max", "op"),
        ("scan --max", "op"),
        ("scan -r", "reverse"),
        ("scan --colunm a", "column"),
        ("scan --axes 0", "axis"),
        ("fft --axis 0,1", "axes"),
        ("spectrum --NFFT 8", "size"),
        ("ls -a", "all"),
        ("-help", "help"),
        ("--verison", "version"),
    ],
)
def test_an_option_that_is_near_is_offered(cli, line, meant):
    assert usage_error(cli, line).endswith(f"; did you mean --{meant}?\n")
    assert cli.files() == []


@pytest.mark.parametrize(
    "line",
    [
        "sort --fast",
        "sort -x",
        "sort --in a",
        "sort --input a",
        "sort ---",
        "fft --desc",
        "argsort --key a",
        "ls --sep ,",
        "rm -r a",
    ],
)
def test_nothing_is_offered_that_is_far_or_that_the_command_lacks(cli, line):
    assert usage_error(cli, line).endswith(f"; see 'griddle {line.split()[0]} --help'\n")


@pytest.mark.parametrize("line", ["sort --ascending", "sort -n", "scan --inclusive"])
def test_the_opposite_of_a_default_is_not_offered(cli, line):
    assert usage_error(cli, line).endswith("; that is its default, so leave it out\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_found_from_one_dash(cli, command):
    # In the place of its expression, a map takes -name for one.
    start = "map x" if command == "map" else command
    for name in re.findall(r"(?m)^  (?:-\w, )?--(?!k )([\w-]+)", cli.text(command, "--help")):
        assert usage_error(cli, f"{start} -{name}").endswith(f"did you mean --{name}?\n")


@pytest.mark.parametrize("name", ["ut.txt", "1.txt", "./x", "p"])
def test_an_output_may_still_be_joined_to_its_letter(cli, name):
    cli.output("sort", f"-o{name}", feed="2\n1\n")
    assert (cli.folder / name).read_text() == "1\n2\n"
