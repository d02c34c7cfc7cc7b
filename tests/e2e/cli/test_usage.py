"""The griddle command's syntax and help."""

import re

import numpy as np
import pytest
from cli_support import skip_unless_it_can_plot, wav_bytes
from daemons import CHECKOUT

COMMANDS = [
    *("scan", "sort", "argsort", "searchsorted", "gather", "nonzero", "interval"),
    *("map", "reduce", "select", "top", "quantile", "unique", "histogram", "scatter"),
    *("fft", "ifft", "rfft", "irfft", "spectrum", "put", "get", "ls", "rm", "status", "stop"),
    "warm",
]


def test_version(cli):
    assert re.fullmatch(r"griddle \d+\.\d+\.\d+\n", cli.text("--version"))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert f"\n  {command} " in cli.text("--help")
    text = cli.text(command, "--help")
    assert text.startswith(f"Usage: griddle {command} ")
    assert "--socket PATH" in text and "Examples:" in text
    assert max(map(len, text.splitlines())) <= 80
    assert cli.text("help", command) == cli.text(command, "-h") == text


def test_the_manual_has_every_option_in_the_help(cli):
    manual = (CHECKOUT / "docs/man/griddle.1.scd").read_text()
    for command in COMMANDS:
        for option in re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", cli.text(command, "--help")):
            assert f"*{option}*" in manual


def test_the_examples_in_the_help_work(cli):
    skip_unless_it_can_plot()
    for name in ("lengths", "keys", "values"):
        cli.save(f"{name}.npy", np.int64([3, 1, 2]))
    cli.write("sales.csv", "region,amount\nwest,1\neast,2\n")
    cli.write("speech.wav", wav_bytes(np.arange(1000)))
    cli.write("radio.cu8", bytes(8192))
    for words in [[], *([command] for command in COMMANDS if command != "stop")]:
        cli.save("frames.npy", np.ones((2, 8)))
        cli.shell(cli.text(*words, "--help").split("Examples:\n")[1].split("\n\n")[0])
    assert cli.text("get", "keys") == "3\n1\n2\n"
    cli.remove_names()
    assert cli.load("offsets.npy").tolist() == [0, 3, 4, 6]
    assert cli.load("ranked.npy").tolist() == [3, 2, 1]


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
        ("scan --segments -", "only one operand"),
        ("scan --axis 0,1", "one axis"),
        ("scan --initial ten", "not 'ten'"),
        ("scan --include-initial --exclusive", "--include-initial and --exclusive"),
        ("scan a --by 1 --segments b", "--by and --segments"),
        ("scan a --by 1", "--by needs --column"),
        ("sort a --values b --values-out ./c -o c", "both go to c"),
        ("sort a --by 1 --column 2", "--by and --column"),
        ("sort a --by 1 -o out.npy", "text file"),
        ("sort @a --by 1", "text table"),
        ("sort a --values b", "--values needs --values-out"),
        ("sort a --values b --values-out -", "both go to standard output"),
        ("argsort a b c d e f g h i", "at most 8 keys"),
        ("searchsorted a", "needs VALUES"),
        ("searchsorted a b --side top", "left|right"),
        ("interval", "needs gather|expand|scatter|move"),
        ("interval a", "not 'a'"),
        ("interval expand a", "needs --segments"),
        ("interval move a --segments b --from c", "needs --to"),
        ("interval expand a --segments b --from c", "no use for --from"),
        ("fft --axes 0,1,2,3", "one to three axes"),
        ("fft --axes 0,1 --size 8", "one length for each"),
        ("fft --dtype cu8", "for spectrum and put"),
        ("fft --rate 100", "--rate needs --plot"),
        ("fft --plot a.png --rate 0", "above 0"),
        ("spectrum", "needs --size"),
        ("spectrum --size 8,8", "one length"),
        ("spectrum --size 8 --average=0", "1 or more"),
        ("spectrum --size 8 --average 2", "write --average=2"),
        ("spectrum a --size 8 --average 2", "write --average=2"),
        ("scan --timing json a", "write --timing=json"),
        ("scan a --timing b", "unexpected operand 'b'"),
        ("put", "needs NAME"),
        ("put a[0:1] b --public", "whole array"),
        ("get a b", "unexpected operand 'b'"),
        ("get a+b", "letters, digits"),
        (f"get {'a' * 256}", "255"),
        ("rm a[0:1]", "whole arrays"),
        ("sort @", "letters, digits"),
        ("sort @a[3]", "a range looks like"),
        ("sort @a[0:4:2]", "a range looks like"),
        ("sort @a --delimiter ,", "how to read a file"),
        ("sort -o @a --out-format npy", "no --out-format"),
    ],
)
def test_usage_errors(cli, line, cause):
    assert cause in cli.refusal(*line.split(), status=2)
    assert cli.files() == []


def test_a_file_may_be_named_like_the_value_of_the_option_before_it(cli):
    cli.write("json", "1\n2\n")
    done = cli.run("scan", "--timing", "json")
    assert done.stdout == b"1\n3\n" and not done.stderr.startswith("{")


def test_an_input_that_cannot_be_read_is_named(cli):
    assert "absent.npy: No such file" in cli.refusal("scan", "absent.npy")
    assert f"{cli.folder}: Is a directory" in cli.refusal("scan", cli.folder)


def test_a_job_that_does_not_suit_its_input_names_the_file(cli):
    message = cli.refusal("sort", cli.save("waves.npy", np.complex64([1j])))
    assert "waves.npy" in message and "complex" in message
