"""Arrays that stay on the device under a name: put, get, ls, rm and @NAME."""

import json
import os
import pwd
import shutil

import numpy as np
import pytest
from cli_support import ROUNDING, Cli, npy_bytes, skip_unless_it_can_plot
from oracle import assert_close, assert_same, random_array, spectrum


@pytest.fixture
def cli(tree, daemon, tmp_path):
    cli = Cli(tree, daemon.socket, tmp_path)
    yield cli
    cli.remove_names()


def put(cli, name, array, *options):
    assert cli.output("put", name, *options, feed=npy_bytes(array)) == b""


def transfers(cli, *words):
    """Whether a command moved data up, and whether down."""
    done = cli.run(*words, "--timing=json")
    assert done.returncode == 0, done.stderr
    timing = json.loads(done.stderr)
    return timing["h2d_ns"] > 0, timing["d2h_ns"] > 0


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("int8", ()), ("bool", (0, 3)), ("complex128", (4, 5)), ("float32", (700, 1001))],
)
def test_get_gives_what_was_put(cli, dtype, shape):
    values = random_array(1, dtype, shape)
    put(cli, "a", values)
    assert_same(cli.array("get", "a"), values)
    cli.output("put", "@b", "@a")
    cli.output("get", "@b", "-o", "@c")
    assert_same(cli.array("get", "c"), values)


def test_the_round_trip_moves_data_up_once_and_down_once(cli):
    values = random_array(1, "float32", 1_000_003)
    assert transfers(cli, "put", "big", cli.save("x.npy", values)) == (True, False)
    assert transfers(cli, "argsort", "@big", "-o", "@order") == (False, False)
    assert transfers(cli, "gather", "@big", "@order", "-o", "y.npy") == (False, True)
    assert_same(cli.load("y.npy"), np.sort(values))


def test_ls_and_rm(cli):
    put(cli, "b.2", np.zeros((2, 512), "float32"), "--public")
    put(cli, "a", np.arange(3))
    assert [line.split() for line in cli.text("ls").splitlines()] == [
        ["a", "int64", "3", "24", "B"],
        ["b.2", "float32", "2,512", "4.0", "KiB", "public"],
    ]
    cli.output("rm", "a")
    assert cli.names() == ["b.2"]
    for line in ("rm a", "get a", "sort @a", "scan -o @a[0:1]"):
        assert "@a" in cli.refusal(*line.split(), feed="1\n")


def test_rm_takes_any_number_of_names(cli):
    names = [f"a{number}" for number in range(12)]
    for name in [*names, "-x", "kept"]:
        cli.output("put", "--", name, feed="1\n")
    socket = ["--socket", cli.env["GRIDDLE_SOCKET"]]
    cli.output("rm", f"@{names[0]}", *socket, *names[1:], "--", "-x")
    assert cli.names() == ["kept"]


def test_rm_reports_each_failure_and_removes_the_rest(cli):
    for name in "bd":
        put(cli, name, np.arange(3))
    lines = cli.refusal("rm", *"abcd").splitlines()
    assert [line.split(": ")[1] for line in lines] == ["@a", "@c"]
    assert cli.names() == []


@pytest.mark.parametrize("word", ["b+", "b[0:1]", "", "b" * 256, "b" * 9999, "--fast"], ids=len)
def test_rm_removes_nothing_if_a_word_is_misspelled(cli, word):
    put(cli, "a", np.arange(3))
    cli.refusal("rm", "a", word, status=2)
    assert cli.names() == ["a"]


def test_a_name_is_replaced_only_on_success(cli):
    put(cli, "a", np.int8([3, 1, 2]))
    cli.output("scan", "@a", "-o", "@a", "--out-dtype", "float32")
    cli.refusal("gather", "@a", "-", "-o", "@a", feed="0\n3\n")
    cli.refusal("put", "a", feed=npy_bytes(np.arange(500_000))[:-1])
    assert_same(cli.array("get", "a"), np.float32([3, 4, 6]))


@pytest.mark.parametrize("name", ["@a", "@a[:]"])
def test_repeats_write_a_resident_array_once(cli, name):
    put(cli, "a", np.ones(4, "int64"))
    assert len(cli.run("scan", name, "-o", name, "--repeat", 3).stderr.splitlines()) == 3
    assert cli.array("get", "a").tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("[1000:2000]", slice(1000, 2000)),
        ("[:3]", slice(3)),
        ("[-2:]", slice(-2, None)),
        ("[7:-7]", slice(7, -7)),
        ("[5:5]", slice(0)),
    ],
)
def test_a_range_is_taken_along_the_first_axis(cli, text, rows):
    values = random_array(1, "int32", (70_000, 3))
    put(cli, "a", values)
    assert_same(cli.array("get", f"a{text}"), values[rows])
    assert_same(cli.array("sort", f"@a{text}"), np.sort(values[rows]))


@pytest.mark.parametrize("count", [10, 200_000])
def test_writing_a_range_keeps_the_rest(cli, count):
    values = random_array(1, "int32", 3 * count)
    put(cli, "a", values)
    middle = f"@a[{count}:{2 * count}]"
    cli.output("sort", middle, "-o", middle)
    values[count : 2 * count].sort()
    values[:count] = np.arange(count)
    put(cli, f"a[:{count}]", values[:count])
    assert_same(cli.array("get", "a"), values)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("get a[0:5]", "length, 4"),
        ("get a[3:2]", "length, 4"),
        ("get a[-5:]", "length, 4"),
        ("get a[:99999999999999999999]", "length, 4"),
        ("sort @a[:2] -o @a[1:]", "holds int32 of shape 3, but the result is int32 of shape 2"),
        ("scan @a -o @a[:]", "the result is int64"),
        ("sort @a[:3] -o @a[1:]", "overlap"),
        ("gather @a[:3] - -o @a[1:]", "position 2"),
        ("sort @a --segments - -o @a[:]", "segments"),
        ("sort @a --dtype int8", "holds int32, not int8"),
    ],
)
def test_a_refused_job_leaves_a_range_as_it_was(cli, line, cause):
    put(cli, "a", np.int32([4, 3, 2, 1]))
    assert cause in cli.refusal(*line.split(), feed="0\n1\n9\n")
    assert cli.array("get", "a").tolist() == [4, 3, 2, 1]


def test_a_gather_may_write_the_range_that_it_reads(cli):
    put(cli, "a", np.arange(10, 15))
    cli.output("gather", "@a", "-", "-o", "@a[1:4]", feed="3\n0\n1\n")
    assert cli.array("get", "a").tolist() == [10, 13, 10, 11, 14]


def test_every_operand_may_be_resident(cli):
    put(cli, "in", np.arange(10, 20))
    put(cli, "segments", np.int8([0, 2, 2, 5, 6]))
    put(cli, "starts", np.uint16([7, 0, 1, 2, 5, 0, 0, 3]))
    move = ["interval", "move", "@in", "--segments", "@segments"]
    move += ["--from", "@starts[:4]", "--to", "@starts[4:]"]
    cli.output(*move, "-o", "@new")
    assert cli.array("get", "new").tolist() == [11, 12, 13, 12, 0, 17, 18]

    put(cli, "old", np.full(9, -1))
    cli.output(*move, "-o", "@old[1:]")
    assert cli.array("get", "old").tolist() == [-1, 11, 12, 13, 12, -1, 17, 18, -1]

    cli.output("sort", "@new", "--values", "@in[:7]", "--values-out", "@moved", "-o", "@new")
    assert cli.array("get", "moved").tolist() == [14, 10, 11, 13, 12, 15, 16]
    assert cli.array("searchsorted", "@new", "@in[2:4]").tolist() == [2, 4]


def test_radio_samples_stay_pairs_of_bytes_until_a_spectrum(cli):
    raw = random_array(1, "int8", 256)
    cli.output("put", "radio", "--dtype", "ci8", feed=raw.tobytes())
    cli.output("spectrum", "@radio", "--dtype", "ci8", "--size", 16, "-o", "@power")
    expected = spectrum(raw[::2] + 1j * raw[1::2], 16)
    assert_close(cli.array("get", "power"), expected.astype("float32"), ROUNDING)


def test_a_resident_result_can_be_drawn(cli):
    skip_unless_it_can_plot()
    put(cli, "a", random_array(1, "float64", 16))
    cli.output("rfft", "@a", "-o", "@b", "--plot", "kept.svg")
    assert cli.output("rfft", "@a", "--plot", "unkept.svg") == b""
    assert (cli.folder / "kept.svg").read_text() == (cli.folder / "unkept.svg").read_text()
    assert_close(cli.array("get", "b"), np.fft.rfft(cli.array("get", "a")), ROUNDING)


def test_another_user_sees_only_public_arrays(tree, start_daemon, short_tmp, session_tmp):
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    daemon = start_daemon()
    for path in (session_tmp, short_tmp, daemon.folder):
        path.chmod(0o711)
    daemon.socket.chmod(0o666)
    root, guest = Cli(tree, daemon.socket, short_tmp), Cli(tree, daemon.socket, short_tmp)
    guest.program = shutil.copy(root.program, short_tmp)
    # A bundle's libraries may lie where the guest cannot reach them either.
    for library in tree.glob("lib/libmsgpack*"):
        shutil.copy(library, short_tmp)
    guest.env["LD_LIBRARY_PATH"] = str(short_tmp)
    nobody = {"user": pwd.getpwnam("nobody").pw_uid}

    put(root, "open", np.arange(3), "--public")
    put(root, "closed", np.arange(3))
    assert guest.text("scan", "@root/open[1:]", **nobody) == "1\n3\n"
    assert guest.text("get", "0/open", **nobody) == "0\n1\n2\n"
    assert guest.text("ls", **nobody) == ""
    assert guest.text("ls", "--all", **nobody).split()[::6] == ["root/open"]
    for line in ("get root/closed", "put root/open", "put root/open[:1]", "rm open --user root"):
        guest.refusal(*line.split(), feed="7\n", **nobody)
    assert root.text("get", "open") == "0\n1\n2\n"

    guest.output("put", "open", feed="7\n", **nobody)
    assert "nobody/open" in root.text("ls", "--all")
    root.output("rm", "open", "--user", "nobody")
    assert guest.text("ls", **nobody) == ""
    assert "no user 'no-such-user'" in root.refusal("get", "no-such-user/open")
