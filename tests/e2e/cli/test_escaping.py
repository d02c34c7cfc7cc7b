"""Other people's text stays text in messages, lists, JSON and metrics."""

import json
import os
import re
import select
import socket
import threading

import pytest
from cli_support import TIMEOUT_S, Cli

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


def test_the_status_holds_any_folder(tree, start_daemon, tmp_path):
    folder = os.fsencode(tmp_path) + f"/{PRINTABLE}".encode() + b"\n\x1b\xff\xc2\x9b"
    daemon = start_daemon(args=["--state-dir", os.fsdecode(folder)])
    cli = Cli(tree, daemon.socket, tmp_path)
    shown = f"{tmp_path}/{PRINTABLE}" + r"\x0a\x1b\xff\xc2\x9b"
    assert f" {shown}\n" in cli.text("status")
    assert f" {shown}\n" in cli.text("status", "--all")

    text = cli.text("status", "--json")
    assert json.loads(text)["state_dir"] == folder.decode(errors="replace")
    assert "\x9b" not in text

    # The three escapes of a label are a part of JSON's.
    label = re.search(r'state_dir=("(?:[^"\\\n]|\\["\\n])*"),', cli.text("status", "--prometheus"))
    assert json.loads(label[1]) == shown.replace(r"\x0a", "\n")


def run_with_altered_replies(cli, folder, old, *words, **options):
    """Relays one command to its daemon, and spoils three bytes wherever a reply has `old`."""

    def relay():
        with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as daemon:
            daemon.connect(cli.env["GRIDDLE_SOCKET"])
            while True:
                source = select.select([client, daemon], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is client:
                    daemon.sendall(data)
                else:
                    client.sendall(data.replace(old, old[:-3] + b'"\x1b\xff'))

    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(TIMEOUT_S)
        listener.bind(str(folder / "relay"))
        listener.listen()
        thread = threading.Thread(target=relay)
        thread.start()
        done = cli.run(*words, "--socket", folder / "relay", **options)
        thread.join()
    return done.stdout.decode() + done.stderr


@pytest.mark.parametrize(
    ("line", "old", "shown"),
    [
        ("ls", b"price", r'pr"\x1b\xff '),
        ("rm absent", b"absent", r'abs"\x1b\xff'),
        ("status", b"cpu", r' "\x1b\xff'),
        ("status --all", b"open_jobs", r' open_j"\x1b\xff=0'),
        ("status --json", b"cpu", r'"backend": "\"\u001b\ufffd"'),
        ("status --prometheus", b"open_jobs", "\ngriddle_user_open_j___{"),
        ("scan --timing=json", b"cpu", '{"backend": "unknown", '),
    ],
)
def test_the_daemons_replies_are_text_too(tree, start_daemon, short_tmp, line, old, shown):
    cli = Cli(tree, start_daemon().socket, short_tmp)
    cli.output("put", "price", feed="1\n")
    text = run_with_altered_replies(cli, short_tmp, old, *line.split(), feed="1\n")
    assert shown in text
    assert text.isascii() and "\x1b" not in text
