"""How the griddle command reads and prints numbers as text."""

import numpy as np
import pytest
from cli_support import npy_bytes
from oracle import DTYPES, assert_same, random_array

NAN, INF = float("nan"), float("inf")


def parsed(cli, text, count, *options):
    """The first `count` items as the command read them, having checked that there are no more."""
    assert len(cli.array("fft", *options, feed=text)) == count
    return cli.array("gather", "-", cli.save("at.npy", np.arange(count)), *options, feed=text)


def printed(cli, values):
    positions = cli.save("at.npy", np.arange(values.size).reshape(values.shape))
    return cli.text("gather", "-", positions, feed=npy_bytes(values))


def awkward_floats(dtype):
    """Random bit patterns, and each power of two and of ten with its neighbours."""
    info = np.finfo(dtype)
    random = random_array(1, f"uint{info.bits}", 50_000).view(dtype)
    twos = np.ldexp(np.ones(1, dtype), np.arange(info.minexp - info.nmant, info.maxexp))
    tens = np.array([float(f"1e{power}") for power in range(-37, 38)], dtype)
    edges = np.concatenate([twos, tens])
    near = [np.nextafter(edges, np.array(toward, dtype)) for toward in (0, INF)]
    special = np.array([0.0, -0.0, INF, -INF, NAN, info.max], dtype)
    return np.concatenate([random[np.isfinite(random)], edges, *near, special])


@pytest.mark.parametrize(
    "text",
    [
        b"1\n-2\n3",
        b"1\r\n-2\r\n3\r\n",
        b"1\r-2\r3\r",
        b"\xef\xbb\xbf1\n-2\n3\n",
        b"\n\n1\n \t\n-2\n3\n\n",
        b"  +1\t\n\t-2  \n003\n",
        b"# made by hand, in 2024\n1\n  #\n-2 # low\n3\n",
        b"value\n1\n-2\n3\n",
        b"\xef\xbb\xbf# note\r\n\r\nPrice, net (EUR)\r\n1\r\n-2\r\n3\r\n",
        "Δt\n1\n-2\n3\n".encode(),
        b"Report 2024\n\nvalue\n1\n-2\n3\n",
        "value\r\n1\r\n-2\r\n3\r\n".encode("utf-16"),
        b"inflow\n1\n-2\n3\n",
        b'"value"\n"1"\n"-2"\n"3"\n',
    ],
)
def test_a_column_as_people_save_it(cli, text):
    assert_same(parsed(cli, text, 3), np.int64([1, -2, 3]))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("9223372036854775807 -9223372036854775808 -0", np.int64([2**63 - 1, -(2**63), 0])),
        ("1 -0 2.5 -0 3", np.float64([1, -0.0, 2.5, -0.0, 3])),
        ("1e3 1.", np.float64([1000, 1])),
        (".5 -.25E+1 1e-400 0e999999999999999999999", np.float64([0.5, -2.5, 0, 0])),
        ("NaN 1 inf -Infinity +INF", np.float64([NAN, 1, INF, -INF, INF])),
        ("9007199254740993.0000000000000000000001", np.float64([2**53 + 2])),
        ("1 2.5 3-4j 5", np.complex128([1, 2.5, 3 - 4j, 5])),
        ("(1+2J) 2j 1e-3+1e+3j inf-infj", np.array([1 + 2j, 2j, 1e-3 + 1e3j, complex(INF, -INF)])),
    ],
)
def test_the_cells_decide_the_dtype(cli, cells, expected):
    assert_same(parsed(cli, cells.replace(" ", "\n"), len(expected)), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("18446744073709551615 -0", np.uint64([2**64 - 1, 0])),
        ("-128 127 1.000000000000000000e+02 120e-1", np.int8([-128, 127, 100, 12])),
        ("1 0", np.array([True, False])),
        ("18446744073709551617", np.float64([2**64])),
        # Just above a tie between two float32, where a double would round to the tie itself.
        ("16777217.0000000001", np.float32([16777218])),
        ("1 2j", np.complex64([1, 2j])),
    ],
)
def test_a_given_dtype(cli, cells, expected):
    text = cells.replace(" ", "\n")
    assert_same(parsed(cli, text, len(expected), "--dtype", expected.dtype), expected)


def test_decimals_of_every_length_are_rounded_correctly(cli):
    rng = np.random.default_rng(3)
    cells = [
        f"{rng.normal() * 10.0 ** rng.integers(-25, 25):.{rng.integers(1, 24)}{'ef'[i % 2]}}"
        for i in range(30_000)
    ]
    assert_same(
        parsed(cli, "\r\n".join(cells), len(cells)), np.array([float(cell) for cell in cells])
    )


def test_short_decimals_are_rounded_correctly(cli):
    rng = np.random.default_rng(4)
    cells = ["-0.0", "0.00000000000001", "4294967296.5", "1.4294967296"] + [
        f"{rng.normal() * 10.0 ** rng.integers(6):.{rng.integers(1, 10)}f}" for _ in range(30_000)
    ]
    expected = np.array([float(cell) for cell in cells])
    text = "\n".join(cells)
    assert_same(parsed(cli, text, len(cells)), expected)
    assert_same(parsed(cli, text.replace(".", ","), len(cells), "--decimal", "comma"), expected)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("1,5\n2,5\n", 1, "comma"),
        ("1\n2\n1,234\n", 3, "comma"),
        ("a,b\n1,2\n", 2, "comma"),
        ("1 2\n3 4\n", 1, "--column"),
        ("a\tb\n1\t2\n", 2, "--column"),
        ("1\r\n\r\n2\r\nthree\r\n", 4, "'three' is not a number"),
        ("word\n", 1, "no numbers follow"),
        ("True\n1\n", 1, "'True' is not a number"),
        ("#DIV/0!\n2\n", 1, "--missing"),
        ("1\n9223372036854775808\n", 2, "does not fit in int64"),
        ("1e999\n", 1, "out of range for float64"),
        ("a\0b\n1\n", 1, "not text"),
        ("1\n2\x003\n", 2, r"'2\x003' is not a number"),
        ("1\n\x1b[2J\n", 2, r"'\x1b[2J'"),
    ],
)
def test_refusals_name_the_line_and_the_cause(cli, text, line, cause):
    message = cli.refusal("scan", cli.write("in.txt", text))
    assert f"in.txt: line {line}: " in message and cause in message


@pytest.mark.parametrize(
    "cell",
    [
        *("12abc", "5%", "0x10", "1_000", "1.2.3", "2024-01-02", "12:30", "1.#INF"),
        *("1e", "1e+", ".", ".nan", "--1", "+-1", "1+2", "1j+2", "(1+2j", "５"),
    ],
)
def test_a_near_number_is_neither_read_nor_taken_for_a_header(cli, cell):
    assert "line 1: " in cli.refusal("scan", feed=f"{cell}\n1\n")


@pytest.mark.parametrize(
    ("cell", "dtype", "cause"),
    [
        ("128", "int8", "out of range for int8"),
        ("-129", "int8", "out of range for int8"),
        ("-1", "uint32", "out of range for uint32"),
        ("18446744073709551616", "uint64", "out of range for uint64"),
        ("2", "bool", "out of range for bool"),
        ("1.5", "int32", "not an integer"),
        ("nan", "int32", "not an integer"),
        ("1e39", "float32", "out of range for float32"),
        ("1+2j", "float64", "is complex"),
    ],
)
def test_a_cell_must_fit_the_given_dtype(cli, cell, dtype, cause):
    assert cause in cli.refusal("scan", "--dtype", dtype, feed=cell)
    assert cause in cli.refusal("scan", "--dtype", dtype, feed=f"0\n1\n{cell}\n1\n")


def test_broken_utf16_is_refused(cli):
    assert "UTF-16" in cli.refusal("scan", feed="1\n2\n".encode("utf-16")[:-1])
    assert "byte order mark" in cli.refusal("scan", feed="1\n2\n".encode("utf-16-le"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ties_between_floats_round_to_even(cli, dtype):
    start = 2 ** (np.finfo(dtype).nmant + 1)
    cells = [f"{start + i}.{tail}" for i in range(8) for tail in ("0", "00", "01")]
    expected = [start + 2 * round((i + tail) / 2) for i in range(8) for tail in (0, 0, 0.01)]
    text = "\n".join(cells)
    assert_same(parsed(cli, text, len(cells), "--dtype", dtype), np.array(expected, dtype))


def test_no_cells_are_an_empty_column(cli):
    assert cli.text("sort", feed="") == ""
    assert_same(cli.array("sort", feed="# nothing\n\n"), np.int64([]))


def test_float64_prints_as_python_does_and_reads_back(cli):
    values = awkward_floats("float64")
    text = printed(cli, values)
    assert text.split() == [repr(value) for value in values.tolist()]
    assert_same(parsed(cli, text, len(values)), values)


def test_float32_prints_its_own_shortest_digits_and_reads_back(cli):
    values = awkward_floats("float32")
    text = printed(cli, values)
    assert text.split() == [repr(float(str(value))) for value in values]
    assert_same(parsed(cli, text, len(values), "--dtype", "float32"), values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_reads_back(cli, dtype):
    values = random_array(1, dtype, 1000)
    if values.dtype.kind in "iu":
        values[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert_same(parsed(cli, printed(cli, values), len(values), "--dtype", dtype), values)


def test_complex_numbers_print_as_one_word(cli):
    values = np.array([1 + 2j, complex(-0.0, -0.0), complex(NAN, NAN), complex(1e100, -INF)])
    text = printed(cli, values)
    assert text == "1.0+2.0j\n-0.0-0.0j\nnan+nanj\n1e+100-infj\n"
    assert_same(parsed(cli, text, len(values)), values)


def test_a_row_is_a_line(cli):
    assert printed(cli, np.arange(8).reshape(2, 2, 2)) == "0 1\n2 3\n4 5\n6 7\n"
    assert printed(cli, np.array(2.5)) == "2.5\n"
    wide = np.arange(300_009).reshape(3, -1)
    assert printed(cli, wide).splitlines() == [" ".join(map(str, row)) for row in wide.tolist()]


def test_the_locale_changes_nothing(cli):
    cli.env["LC_ALL"] = "de_DE.UTF-8"
    assert cli.text("scan", feed="1000.5\n0.25\n") == "1000.5\n1000.75\n"
