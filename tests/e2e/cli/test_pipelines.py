"""The commands that evaluate, reduce, select, rank and count the items of arrays."""

import gzip
import json
import re

import numpy as np
import pytest
from cli_support import INLINE_BYTES, npy_bytes, skip_unless_it_can_plot, wav_bytes

# One count is sent in messages, and the other is streamed.
COUNTS = [24, INLINE_BYTES + 8]


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def integers(count, high=1000, dtype="int32"):
    return np.random.default_rng(count + high).integers(0, high, count).astype(dtype)


def test_a_long_expression_reads_a_pipe_once(cli):
    x, y = integers(COUNTS[1]), integers(COUNTS[1], 99)
    words = ["map", "y" + " + y" * 600 + " - x", cli.save("x.npy", x), "-"]
    same(cli.array(*words, feed=npy_bytes(y)), 601 * y - x)


@pytest.mark.parametrize("count", COUNTS)
def test_map_broadcasts_files_pipes_and_names(cli, count):
    rows, weights = integers(count).reshape(-1, 4), np.float32([1, 2, 3, 4])
    cli.write("rows.npy.gz", gzip.compress(npy_bytes(rows)))
    cli.output("put", "weights", cli.save("weights.npy", weights))
    words = ["map", "x * w + y", "w=@weights", "rows.npy.gz", "-"]
    same(cli.array(*words, feed=npy_bytes(rows[::-1])), rows * weights + rows[::-1])
    cli.output("map", "x / 3", "rows.npy.gz", "--out-dtype", "int16", "-o", "@weights")
    same(cli.array("get", "weights"), (rows / 3).astype("int16"))
    cli.remove_names()


def test_a_long_expression_reads_a_large_file(cli):
    values = integers(COUNTS[1], dtype="int64")
    text = " + ".join(f"x % {n}" for n in range(2, 200))
    same(cli.array("map", text, cli.save("x.npy", values)), sum(values % n for n in range(2, 200)))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (["-x", "in"], "-1\n-2\n"),
        (["-offset + 1", "offset=in"], "0\n-1\n"),
        (["-o", "-", "-h*2", "h=in"], "-2\n-4\n"),
        (["x", "a=in"], "7\n"),
        (["b + a", "b=a=in", "a=./in"], "8\n9\n"),
    ],
)
def test_dashes_and_equals_signs_mean_what_was_meant(cli, line, expected):
    cli.write("in", "1\n2\n")
    cli.write("a=in", "7\n")
    assert cli.text("map", *line) == expected


@pytest.mark.parametrize("count", COUNTS)
def test_select_gives_items_or_positions(cli, count):
    values, keys = integers(count).reshape(2, -1), integers(count, 5).reshape(2, -1)
    words = ["select", cli.save("v.npy", values), f"key={cli.save('k.npy', keys)}", "--where"]
    same(cli.array(*words, "(key > 2) & (x < 900)"), values[(keys > 2) & (values < 900)])
    same(cli.array(*words, "key", "--indices"), np.flatnonzero(keys))
    same(cli.array(*words, "x < 0"), values[values < 0])


@pytest.mark.parametrize(
    "op",
    ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "count", "argmin", "argmax"],
)
def test_reduce(cli, op):
    values = integers(24, 4).reshape(4, 6)
    reference = getattr(np, "count_nonzero" if op == "count" else op)
    for axis, words in [(None, []), (0, ["--axis", 0])]:
        result = cli.array("--op", op, "reduce", cli.save("x.npy", values), *words)
        np.testing.assert_allclose(result, reference(values, axis), rtol=1e-14, strict=True)


def test_reduce_by_segments_and_past_nan(cli):
    values = np.float64([1, np.nan, 3, 4, 8])
    words = ["reduce", cli.save("x.npy", values)]
    assert cli.text(*words) == "nan\n"
    assert (
        cli.text(*words, "--skip-missing", "--segments", "-", feed="0 3 3 5") == "4.0\n0.0\n12.0\n"
    )
    spread = cli.array(*words, "--skip-missing", "--op", "std", "--ddof", 1)
    assert spread == pytest.approx(np.nanstd(values, ddof=1), rel=1e-14)
    assert (
        cli.array("reduce", "-", feed=npy_bytes(integers(COUNTS[1]))) == integers(COUNTS[1]).sum()
    )


def test_a_recording_is_reduced_along_its_time(cli):
    samples = integers(24).reshape(12, 2)
    cli.write("in.wav", wav_bytes(samples))
    assert cli.array("reduce", "in.wav", "--op", "max").tolist() == samples.max(0).tolist()
    cli.output("map", "x // 2", "in.wav", "-o", "out.wav")
    assert cli.array("map", "x", "out.wav").tolist() == (samples // 2).tolist()


@pytest.mark.parametrize("count", COUNTS)
def test_top_and_quantile(cli, count):
    values = integers(count).reshape(-1, 2)
    path, k = cli.save("x.npy", values), count // 3
    same(cli.array("top", path, "-k", k), np.sort(values, None)[::-1][:k])
    order = np.argsort(values, 0, kind="stable")[:k]
    same(cli.array("top", path, f"-k{k}", "--smallest", "--axis", 0, "--indices"), order)
    same(cli.array("quantile", path, "--q", 0.3), np.quantile(values, 0.3))
    same(cli.array("quantile", path, "--q", "1,.5", "--axis", 0), np.quantile(values, [1, 0.5], 0))


@pytest.mark.parametrize("count", COUNTS)
def test_unique_writes_files_and_names_together(cli, count):
    values = integers(count, count).reshape(4, -1)
    distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    words = ["unique", cli.save("x.npy", values), "--inverse", "inverse.npy", "--counts"]
    same(cli.array(*words, "counts.npy"), distinct)
    same(cli.load("counts.npy"), counts)
    same(cli.load("inverse.npy"), inverse.reshape(values.shape))
    assert cli.run(*words, "@counts", "-o", "@distinct", "--repeat", 2).returncode == 0
    same(cli.array("get", "distinct"), distinct)
    same(cli.array("get", "counts"), counts)

    # One output that does not fit keeps the others as they were.
    cli.write("inverse.npy", "old")
    assert "@counts[:1]: holds" in cli.refusal(*words, "@counts[:1]", "-o", "@new")
    assert (cli.folder / "inverse.npy").read_text() == "old" and "new" not in cli.names()
    cli.remove_names()


def test_dates_keep_their_type_and_nat_is_the_greatest(cli):
    days = np.array(["2024-03-05", "NaT", "2020-01-01", "2024-03-05"], "M8[D]")
    same(cli.array("unique", cli.save("days.npy", days)), np.unique(days))
    same(cli.array("top", "days.npy", "-k", 2, "--smallest"), days[[2, 0]])
    for op, row in ("min", 2), ("max", 0):
        same(cli.array("reduce", "days.npy", "--op", op), days[1, ...])
        same(cli.array("reduce", "days.npy", "--op", op, "--skip-missing"), days[row, ...])


def test_map_takes_more_files_than_one_job_does(cli):
    values = integers(COUNTS[1])
    names = [f"a{number}" for number in range(20)]
    inputs = [f"{name}={cli.save(f'{name}.npy', values + n)}" for n, name in enumerate(names)]
    same(cli.array("map", " + ".join(names), *inputs), 20 * values + 190)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
def test_items_on_the_edges_of_bins_are_counted_as_numpy_does(cli, dtype):
    values = (integers(COUNTS[1], 71, "float64") / (10 if "float" in dtype else 1) + 3).astype(
        dtype
    )
    words = ["histogram", cli.save("x.npy", values), "--bins", 35]
    for more, bounds in [([], None), (["--range", "-0.3,10.2"], (-0.3, 10.2))]:
        edges = np.histogram_bin_edges(values, 35, bounds)
        same(cli.array(*words, *more), np.histogram(values, edges)[0])


@pytest.mark.parametrize("values", [[], [7, 7], [True, False, True]])
def test_a_histogram_of_few_values_has_numpys_range(cli, values):
    array = np.array(values)
    expected = np.histogram(array.astype(float), 4)[0]
    same(cli.array("histogram", "--bins", 4, feed=npy_bytes(array)), expected)


def test_a_histogram_needs_a_finite_range_that_has_room_for_its_bins(cli):
    words = ["histogram", cli.save("x.npy", np.float32([1, np.nan, 2])), "--bins"]
    assert "x.npy: ranges from nan to nan" in cli.refusal(*words, 2)
    assert (
        cli.text(*words, 2, "--skip-missing") == cli.text(*words, 2, "--range", "1,2") == "1\n1\n"
    )
    assert "float32 cannot hold the edges" in cli.refusal(*words, 9, "--range", "1,1.0000001")
    assert "to inf, which is not finite" in cli.refusal("histogram", "--bins", 2, feed="1\ninf\n")


def test_a_histogram_is_drawn_as_bars(cli):
    skip_unless_it_can_plot()
    cli.write("t.csv", "id,<b>&\n1,10\n2,10\n3,40\n")
    assert cli.text("histogram", "t.csv", "--column", "<b>&", "--bins", 3, "--plot", "h.svg") == ""
    picture = (cli.folder / "h.svg").read_text()
    bars = [line for line in picture.splitlines() if "#0072b2" in line]
    first, last = (int(re.findall(r"height='(\d+)'", bar)[0]) for bar in bars)
    assert first == pytest.approx(2 * last, abs=2)
    assert all(f">{text}<" in picture for text in ["&#60;b&#62;&#38;", "Count", "10", "40"])


def test_a_bad_index_of_a_scatter_changes_nothing(cli):
    cli.write("indices", "0\n5\n")
    assert "position 1" in cli.refusal(
        "scatter", "-", "indices", "--length", 5, "-o", "out", feed="1 2"
    )
    assert cli.files() == ["indices"]


def test_gather_and_search_line_by_line(cli):
    rows, order = np.array([[1, 5, 9], [2, 3, 4]]), np.array([[2, 0], [1, 1]])
    cli.write("rows", "1 5 9\n2 3 4\n")
    cli.write("order", "2 0\n1 1\n")
    same(cli.array("gather", "rows", "order", "--per-line"), np.take_along_axis(rows, order, -1))
    cli.write("values", "5 0\n9 3\n")
    assert cli.text("searchsorted", "rows", "values", "--per-line") == "1 0\n3 1\n"
    assert cli.text("searchsorted", cli.save("rows.npy", rows), "values") == "1 0\n3 1\n"


@pytest.mark.parametrize(("dtype", "code"), [("float16", "<f2"), ("bfloat16", "V2")])
def test_every_16_bit_float_reads_back_from_text(cli, dtype, code):
    bits = np.arange(1 << 16, dtype="uint16")
    bits = bits[bits & 0x7FFF <= (0x7C00 if dtype == "float16" else 0x7F80)]
    text = cli.text("map", "x", cli.save("x.npy", bits.view(code)))
    assert "\n0.1\n" in text
    result = cli.array("map", "x", "--dtype", dtype, feed=text)
    assert result.dtype == code and result.tobytes() == bits.tobytes()
    words = ["map", "x", "--format", "raw", "--dtype", dtype, "--out-dtype", "float32"]
    wide = (
        bits.view(code).astype("f4") if dtype == "float16" else (bits.astype("u4") << 16).view("f4")
    )
    same(cli.array(*words, feed=bits.tobytes()), wide)
    assert "out of range" in cli.refusal("map", "x", "--dtype", dtype, feed="1e39")


def test_a_histogram_has_one_timing_for_its_range_and_its_counts(cli):
    done = cli.run("histogram", "--bins", 2, "--timing=json", "--repeat", 2, feed="1 2 4")
    assert done.stdout == b"2\n1\n"
    assert [json.loads(line)["wall_ns"] > 0 for line in done.stderr.splitlines()] == [True, True]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("map", "needs an expression"),
        ("map x+ absent", "column 3"),
        ("map x,x absent", "2 results"),
        ("map a a=one a=two", "two inputs are named a"),
        ("select", "needs --where EXPR"),
        ("top", "needs -k N"),
        ("quantile --q 50", "from 0 to 1"),
        ("reduce --op xor", "argmin|argmax, not 'xor'"),
        ("reduce --ddof 1", "var"),
        ("reduce a --by 1", "--by needs --column"),
        ("histogram --bins 2 --range 0,inf", "finite"),
        ("histogram --bins 2 --range 2,1", "the smaller first"),
        ("unique --counts -", "both go to standard output"),
        ("scatter a b", "needs --length"),
    ],
)
def test_usage_errors(cli, line, cause):
    assert cause in cli.refusal(*line.split(), status=2)
