"""Other people's text stays text in messages, lists, JSON and metrics."""

import os

import pytest
from test_cli_support import Cli

PRINTABLE = "€ é 日本 🙂 שלום 👩\u200d🔬 \u00a0 \\ %s <&> '\""

UNPRINTABLE = {
    "escape": b"\x1b",
    "newline": b"\n",
    "return": b"\r",
    "delete": b"\x7f",
    "C1 as a byte": b"\x9b",
    "C1 as UTF-8": b"\xc2\x9b",
    "Latin-1": b"\xe9",
    "cut short": b"\xe2\x82",
    "overlong": b"\xc0\x9b",
    "surrogate": b"\xed\xa0\x80",
    "past Unicode": b"\xf4\x90\x80\x80",
    "noncharacter": "\uffff".encode(),
    "override": "\u202e".encode(),
    "isolate": "\u2066".encode(),
    "line separator": "\u2028".encode(),
    "paragraph separator": "\u2029".encode(),
}


def escaped(data):
    return "".join(f"\\x{byte:02x}" for byte in data)


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    return Cli(tree, cpu_daemon.socket, tmp_path)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_printable_text_is_shown_as_it_is(cli, locale):
    cli.env["LC_ALL"] = locale
    assert f" {PRINTABLE}: No such file" in cli.refusal("scan", PRINTABLE)
    assert "'€uro'" in cli.refusal("scan", feed="1\n2\n€uro\n3\n")


@pytest.mark.parametrize("data", UNPRINTABLE.values(), ids=UNPRINTABLE)
def test_anything_else_is_escaped_wherever_it_comes_from(cli, data):
    word = os.fsdecode(b"a" + data + b"z")
    messages = [
        cli.refusal("scan", word),
        cli.refusal(word, status=2),
        cli.refusal("scan", f"--{word}", status=2),
        cli.refusal("scan", "--op", word, status=2),
        cli.refusal("get", word, status=2),
        cli.refusal("scan", "-o", f"{word}/out.npy", feed="1\n"),
        cli.refusal("status", status=3, env={**cli.env, "GRIDDLE_SOCKET": word}),
    ]
    for message in messages:
        assert f"a{escaped(data)}z" in message
        assert message.isascii() and message.removesuffix("\n").isprintable()


@pytest.mark.parametrize("padding", ["", "x", "xx"])
def test_long_text_is_cut_between_characters(cli, padding):
    assert "€...'" in cli.refusal("scan", feed=f"1\n2\n{padding}{'€' * 99}\n3\n")
    message = cli.refusal("scan", padding + "€" * 9999)
    assert message.endswith("€...: File name too long\n")


def test_a_nul_does_not_end_an_excerpt(cli):
    header = b"{'a\0\t\x1bz': 1}\n"
    data = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header
    assert r"a\x00\t\x1bz" in cli.refusal("scan", feed=data)
