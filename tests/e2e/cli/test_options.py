"""The options of scan, sort, gather, the intervals and the transforms, against NumPy."""

import numpy as np
import oracle
import pytest
from cli_support import ROUNDING, Cli, wav_bytes
from oracle import assert_close, assert_same, random_array

# One that travels in the job's message, and one that passes through the window.
COUNTS = [50, 150_001]

TABLE = """\
city,year,sales
Oslo,2021,5
"Bergen, Vestland",2020,7
Oslo,2020,1
,2019,4
Alta,2021,2
Oslo,2021,3
"""


@pytest.fixture
def cli(tree, daemon, tmp_path):
    return Cli(tree, daemon.socket, tmp_path)


def random_segments(count, segment_count=20):
    inner = np.random.default_rng(3).integers(0, count, segment_count - 2)
    return np.sort(np.concatenate([[0, 0], inner, [count]]))


def column(*items):
    return "".join(f"{item}\n" for item in items)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--initial -10", [-7, -6, -4]),
        ("--initial 10 --exclusive", [10, 13, 14]),
        ("--include-initial", [0, 3, 4, 6]),
        ("--initial 2 --op min --include-initial", [2, 2, 1, 1]),
        ("--initial 0.5 --out-dtype float32", [3.5, 4.5, 6.5]),
        ("--initial 9007199254740993 --op max", [9007199254740993] * 3),
    ],
)
def test_scan_from_an_initial_value(cli, options, expected):
    assert cli.text("scan", *options.split(), feed=column(3, 1, 2)) == column(*expected)


def test_an_initial_value_is_not_rounded_to_an_integer(cli):
    assert "int64" in cli.refusal("scan", "--initial", 0.5, feed="1\n")


def test_an_axis_makes_a_text_table_an_array(cli):
    assert cli.text("scan", "--axis", 0, feed="1,2\n3,4\n") == "1 2\n4 6\n"
    assert "axis" in cli.refusal("scan", "--axis", 2, feed="1,2\n3,4\n")


@pytest.mark.parametrize("count", COUNTS)
def test_jobs_within_segments(cli, count):
    values, segments = random_array(1, "int8", count), random_segments(count)
    words = cli.save("in.npy", values), "--segments", cli.save("segments.npy", segments)
    for command in ("scan", "sort", "argsort"):
        assert_same(cli.array(command, *words), getattr(oracle, command)(values, segments=segments))


def test_bad_segments_are_refused_and_nothing_is_written(cli):
    words = "--segments", cli.write("segments.txt", column(0, 4, 2, 6)), "-o", "out.npy"
    assert "segments" in cli.refusal("sort", *words, feed=column(*range(6)))
    assert cli.files() == ["segments.txt"]


@pytest.mark.parametrize("count", COUNTS)
def test_values_follow_their_keys(cli, count):
    keys, values = random_array(1, "uint8", count), random_array(1, "complex64", count)
    words = cli.save("keys.npy", keys), "--values", cli.save("values.npy", values)
    order = oracle.argsort(keys, descending=True)
    assert_same(cli.array("sort", *words, "--values-out", "out.npy", "--descending"), keys[order])
    assert_same(cli.load("out.npy"), values[order])


@pytest.mark.parametrize("count", COUNTS)
def test_the_first_of_several_keys_is_primary(cli, count):
    keys = [random_array(seed, dtype, count) for seed, dtype in enumerate(["bool", "int8"] * 4)]
    paths = [cli.save(f"{number}.npy", key) for number, key in enumerate(keys)]
    assert_same(cli.array("argsort", *paths), np.lexsort(keys[::-1]))
    assert_same(cli.array("argsort", *paths[:2], "--descending"), np.lexsort([~keys[1], ~keys[0]]))


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ("--by city", [4, 1, 0, 2, 5, 3]),
        ("--by city:desc,3", [2, 5, 0, 1, 4, 3]),
        ("--by year:desc,city,sales", [4, 5, 0, 1, 2, 3]),
        ("--by year:asc,sales --descending", [3, 1, 2, 0, 5, 4]),
    ],
)
def test_a_table_is_sorted_by_whole_rows(cli, options, order):
    header, *rows = TABLE.splitlines()
    assert cli.text("sort", *options.split(), feed=TABLE) == column(header, *np.take(rows, order))


@pytest.mark.parametrize("count", [0, 70_001])
def test_a_table_is_sorted_onto_itself(cli, count):
    numbers = np.random.default_rng(4).integers(0, 500, (count, 2))
    rows = [(f"k{word}", int(number), row) for row, (word, number) in enumerate(numbers)]
    path = cli.write("t.csv", column("a,b,c", *(f"{a},{b},{c}" for a, b, c in rows)))
    cli.output("sort", path, "--by", "a,b:desc", "-o", path)
    rows.sort(key=lambda row: (row[0], -row[1]))
    assert path.read_text() == column("a,b,c", *(f"{a},{b},{c}" for a, b, c in rows))


def test_a_key_of_another_shape_is_named(cli):
    cli.write("short", "1\n")
    assert "short: has shape 1" in cli.refusal("argsort", "-", "short", feed="1\n2\n")


def test_an_unknown_column_is_named(cli):
    assert "town" in cli.refusal("sort", "--by", "year,town", feed=TABLE)


def test_a_scan_totals_each_key_or_each_run_of_one(cli):
    table = "city,year,n\nOslo,1,1\nOslo,2,2\nAlta,2,4\nOslo,2,8\nOslo,3,16\n"
    assert cli.text("scan", "--column", "n", "--by", "city", feed=table) == column(1, 3, 4, 11, 27)
    runs = cli.text("scan", "--column", "n", "--by", "city", "--runs", feed=table)
    assert runs == column(1, 3, 4, 8, 24)
    assert cli.text("scan", "--column", 3, "--by", 2, feed=table) == column(1, 2, 6, 14, 16)


def test_text_values_are_read_to_suit_the_sorted_type(cli):
    assert cli.text("searchsorted", cli.write("ints", "1\n2\n"), "-", feed="1.5\n") == "1\n"
    path = cli.save("keys.npy", np.float32([0.1, 0.5, 2]))
    assert cli.text("searchsorted", path, "-", "--side=right", feed="0.1\n2\n") == column(1, 3)


@pytest.mark.parametrize(
    ("line", "count", "expected"),
    [
        ("gather --from from", 10, [17, 18, 11, 12, 13, 12]),
        ("expand", 4, [10, 10, 12, 12, 12, 13]),
        ("scatter --to to", 6, [12, 13, 14, 15, 10, 11]),
        ("move --from from --to to", 10, [11, 12, 13, 12, 17, 18]),
        ("move --from from --to to --length 8", 10, [11, 12, 13, 12, 17, 18, 0, 0]),
    ],
)
def test_the_interval_example(cli, line, count, expected):
    cli.write("segments", column(0, 2, 2, 5, 6))
    cli.write("from", column(7, 0, 1, 2))
    cli.write("to", column(4, 0, 0, 3))
    words = "interval", *line.split(), "--segments", "segments"
    assert cli.text(*words, feed=column(*range(10, 10 + count))) == column(*expected)


@pytest.mark.parametrize("dtype", ["uint32", "int64"])
def test_large_intervals_find_their_own_length(cli, dtype):
    lengths = np.random.default_rng(5).integers(0, 4, 140_000)
    lengths[[0, -1]] = 0, 2
    segments = np.concatenate([[0], np.cumsum(lengths)])
    to = segments[:-1] + np.arange(lengths.size)
    to[0] = 10**7
    values = random_array(1, "float32", segments[-1])
    options = "--segments", cli.save("segments.npy", segments.astype(dtype))

    expanded = cli.array("interval", "expand", cli.save("in.npy", values[: to.size]), *options)
    assert_same(expanded, np.repeat(values[: to.size], lengths))

    expected = np.zeros(to[-1] + 2, "float32")
    expected[np.repeat(to - segments[:-1], lengths) + np.arange(values.size)] = values
    options += "--to", cli.save("to.npy", to.astype(dtype))
    assert_same(cli.array("interval", "scatter", cli.save("in.npy", values), *options), expected)


def test_a_few_small_inputs_may_expand_to_much(cli):
    words = "interval", "expand", "--segments", cli.write("segments", column(0, 1, 400_000))
    assert_same(cli.array(*words, feed="7\n8\n"), np.repeat([7, 8], [1, 399_999]))


def test_empty_intervals_give_nothing(cli):
    words = "--segments", cli.write("segments", column(0, 0)), "--to", cli.write("to", "0\n")
    assert_same(cli.array("interval", "scatter", *words, feed=""), np.int64([]))


@pytest.mark.parametrize(
    ("segments", "line"),
    [
        ([], "expand"),
        ([0, 1, -5], "expand"),
        ([0, 1, 2**62], "expand"),
        ([0, 1, 2], "expand --length 3"),
        ([0, 2], "scatter --to to"),
        ([0, 1, 2], "scatter --to to --length 4"),
    ],
)
def test_bad_intervals_are_refused(cli, segments, line):
    cli.write("to", column(0, 4))
    words = *line.split(), "--segments", cli.write("segments", column(*segments))
    cli.refusal("interval", *words, feed="7\n8\n")


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_sizes_alone_mean_the_last_axes(cli, name):
    values = random_array(1, "float64" if name == "rfft" else "complex128", (8, 3, 5))
    result = cli.array(name, cli.save("in.npy", values), "--size", "4,8")
    oracle.assert_transform(result, name, values, [4, 8])


def test_jobs_on_a_recording_run_along_time(cli):
    path = cli.write("in.wav", wav_bytes(random_array(1, "int16", (8, 2))))
    samples = cli.array("gather", path, cli.write("all", column(*range(8))))
    assert samples.shape == (8, 2)
    assert_same(cli.array("sort", path), np.sort(samples, 0))
    assert_same(cli.array("sort", path, "--axis", 1), np.sort(samples, 1))
    assert_same(cli.array("scan", path, "--op", "max"), np.maximum.accumulate(samples, 0))
    assert_close(cli.array("rfft", path), np.fft.rfft(samples, axis=0), ROUNDING)
    assert_close(cli.array("rfft", path, "--column", 2), np.fft.rfft(samples[:, 1]), ROUNDING)
    assert "--column" in cli.refusal("sort", path, "--segments", cli.write("s", column(0, 16)))
