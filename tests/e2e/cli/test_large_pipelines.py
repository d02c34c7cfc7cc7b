"""The pipeline operations on inputs larger than the device. Python's arrays are cut by the daemon,
and the command's files by libgriddle."""

import griddle
import numpy as np
import pytest
from cli_support import Cli
from oracle import assert_same

DEVICE_BYTES = 2 << 20
# Of 8-byte items: more than the device, and no whole number of pieces.
SHAPE = (3, 107, 1001)
X = np.random.default_rng(1).integers(-1000, 1000, SHAPE)
LINE = X.ravel()
PLACES = (LINE * LINE + np.arange(X.size) // 5000) % 300


@pytest.fixture(scope="module")
def small_daemons(daemon_for_each):
    with daemon_for_each(user_device_bytes=DEVICE_BYTES) as daemon_on:
        yield daemon_on


@pytest.fixture
def small(tree, small_daemons, backend, tmp_path):
    """The command, aimed at the small daemon. Python uses the same one meanwhile."""
    with griddle.Client(small_daemons(backend).socket):
        yield Cli(tree, small_daemons(backend).socket, tmp_path)


@pytest.fixture
def command(small):
    """Runs the command, with a file for each array."""

    def run(*arguments):
        words = [
            each if isinstance(each, str) else small.save(f"{number}.npy", each)
            for number, each in enumerate(arguments)
        ]
        small.output(*words, "-o", "out.npy")
        return small.load("out.npy")

    return run


@pytest.mark.parametrize("shape", [(), (1001,), (107, 1), (3, 1, 1001), SHAPE], ids=str)
def test_maps_of_broadcast_inputs(command, shape):
    y = np.random.default_rng(2).integers(0, 9, shape, "int16")
    assert_same(griddle.map("x * y + 1", X, y), X * y + 1)
    assert_same(command("map", "x * y + 1", X, np.asarray(y)), X * y + 1)


def test_indices_and_positions_count_in_the_whole(command):
    text = "x + index(0) * 1000003 + index(1) * 1009 + index(-1) * 7 + position()"
    i, j, k = np.indices(SHAPE)
    expected = X + i * 1000003 + j * 1009 + k * 7 + np.arange(X.size).reshape(SHAPE)
    assert_same(griddle.map(text, X), expected)
    assert_same(command("map", text, X), expected)
    assert_same(
        command("select", X, "--where", "position() % 9 == index(1)"),
        X[(np.arange(X.size).reshape(SHAPE) % 9 == j)],
    )


def test_a_map_in_place_and_one_with_two_results(small):
    shared = griddle.empty(SHAPE, X.dtype)
    shared[...] = X
    assert_same(griddle.map("x * 3", shared, out=shared), X * 3)
    for result, expected in zip(griddle.map("x + 1, x > 0", X), (X + 1, X > 0), strict=True):
        assert_same(result, expected)


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2)], ids=str)
def test_reductions(command, axis):
    assert_same(np.asarray(griddle.sum(X, axis)), np.asarray(X.sum(axis)))
    assert np.allclose(griddle.var(X, axis), X.var(axis), rtol=1e-12)
    products = griddle.reduce("x * y", X, X[0, 0], op="max", axis=axis)
    assert_same(np.asarray(products), np.asarray((X * X[0, 0]).max(axis)))
    if not isinstance(axis, tuple):
        expected = np.asarray(X.argmin(axis))
        assert_same(np.asarray(griddle.argmin(X, axis)), expected)
        along = [] if axis is None else [f"--axis={axis}"]
        assert_same(command("reduce", X, "--op=argmin", *along), expected)


def test_a_late_line_of_nans_has_no_position_to_give(small):
    items = X.astype(float)
    items[2, 100] = np.nan
    with pytest.raises(ValueError, match="a line has only NaNs"):
        griddle.reduce(items, op="argmax", axis=2, skip_nan=True)


def test_segments_of_each_row(small):
    sums = griddle.reduce(X, axis=2, segments=[0, 10, 500, 1001])
    assert_same(sums, np.add.reduceat(X, [0, 10, 500], 2))
    out = griddle.empty(sums.shape, sums.dtype)
    out[...] = 7
    with pytest.raises(ValueError, match="segments"):
        griddle.reduce(X, axis=2, segments=[0, 500, 10, 1001], out=out)
    assert (out == 7).all()


def test_histograms(command):
    assert_same(command("histogram", X, "--bins=37"), np.histogram(X, 37)[0])
    assert_same(griddle.histogram(X, 37)[0], np.histogram(X, 37)[0])
    edges, weights = np.arange(-900, 900, 50), np.full(SHAPE, 0.1, "float32")
    exact = np.histogram(X, edges)[0] * float(weights.flat[0])
    assert_same(griddle.histogram(X, edges, weights=weights)[0], exact.astype("float32"))


def test_scatters(command):
    last, sums = np.zeros(400, X.dtype), np.arange(400)
    last[PLACES] = LINE
    assert_same(command("scatter", LINE, PLACES, "--length=400"), last)
    assert_same(griddle.scatter(LINE, PLACES, 400), last)
    np.add.at(sums, PLACES, LINE)
    assert_same(griddle.scatter(LINE, PLACES, op="sum", out=np.arange(400)), sums)
    assert_same(griddle.bincount(PLACES), np.bincount(PLACES))


@pytest.mark.parametrize("position", [200_000, X.size - 1])
def test_a_bad_index_is_named_in_the_whole_and_changes_nothing(small, position):
    places, out = PLACES.copy(), griddle.empty(400, X.dtype)
    places[position], out[...] = 400, 7
    with pytest.raises(IndexError, match=f"position {position}"):
        griddle.scatter(LINE, places, out=out)
    assert (out == 7).all()
    files = small.save("values.npy", LINE), small.save("places.npy", places)
    assert f"position {position}" in small.refusal("scatter", *files, "--length=400")


@pytest.mark.parametrize("least", [-999, 990, 1000])
def test_selections_larger_and_smaller_than_the_device(command, least):
    holds = least <= X
    assert_same(command("select", X, "--where", f"x >= {least}"), X[holds])
    items, positions = griddle.select(f"x >= {least}, x", X, indices=True)
    assert_same(items, X[holds])
    assert_same(positions, np.flatnonzero(holds))
    assert_same(command("nonzero", LINE * holds.ravel()), np.flatnonzero(X * holds))
    assert_same(griddle.flatnonzero(X * holds), np.flatnonzero(X * holds))


@pytest.mark.parametrize("k", [1, 500, 5000])
def test_the_top_of_one_long_line_keeps_ties_in_order(command, k):
    order = np.argsort(-LINE, kind="stable")[:k]
    items, positions = griddle.top_k(LINE, k)
    assert_same(items, LINE[order])
    assert_same(positions, order)
    assert_same(command("top", X, f"--k={k}", "--indices"), order)
    assert griddle.kth(LINE, k) == np.sort(LINE)[k]


def test_several_quantiles_of_each_row(command):
    expected = np.quantile(X, [0.5, 0, 1], 2)
    assert_same(griddle.quantile(X, [0.5, 0, 1], 2), expected)
    assert_same(command("quantile", X, "--q=0.5,0,1", "--axis=2"), expected)


def test_distinct_keys_and_their_totals(small, command, tmp_path):
    keys, firsts, counts = np.unique(PLACES, return_index=True, return_counts=True)
    assert_same(command("unique", PLACES, "--counts", "counts.npy"), keys)
    assert_same(small.load("counts.npy"), counts)
    sums = np.bincount(PLACES, LINE)[keys].astype(X.dtype)
    rows = "".join(f"{key},{item}\n" for key, item in zip(PLACES, LINE, strict=True))
    (tmp_path / "rows.csv").write_text("key,item\n" + rows)
    small.output("reduce", "rows.csv", "--by=key", "--column=item", "-o", "sums.csv")
    table = np.loadtxt(tmp_path / "sums.csv", X.dtype, delimiter=",", skiprows=1)
    assert_same(table, np.column_stack([keys, sums]))
    distinct, folds, index = griddle.group_by(PLACES, LINE, ["sum", "count"], return_index=True)
    assert_same(np.array([distinct, *folds, index]), np.array([keys, sums, counts, firsts]))


@pytest.mark.parametrize("op", ["mean", "min", "argmax", "count", "all"])
def test_groups_by_two_keys_skip_nans(small, op):
    values = np.where((LINE % 7 == 0) | (PLACES % 5 == 4), np.nan, LINE).astype("float32")
    keys = [(PLACES % 5).astype("int8"), (LINE % 3).astype("float32")]
    _, folds = griddle.group_by(keys, values, op, skip_nan=True)
    members = [np.flatnonzero((keys[0] == i) & (keys[1] == j)) for i, j in np.ndindex(5, 3)]
    for fold, places in zip(folds, members, strict=True):
        kept = places[~np.isnan(values[places])]
        if op == "count":
            expected = kept.size
        elif not kept.size:
            expected = {"argmax": -1, "all": True}.get(op, np.nan)
        else:
            expected = getattr(values[kept].astype(float), op)()
            expected = kept[expected] if op == "argmax" else expected
        np.testing.assert_equal(fold, folds.dtype.type(expected))


def test_groups_that_cannot_run_in_parts_are_refused(small):
    with pytest.raises(griddle.OutOfMemoryError, match="too many distinct keys"):
        griddle.unique(np.arange(X.size))
    distinct = small.save("distinct.npy", np.arange(X.size))
    assert "too many distinct keys" in small.refusal("unique", distinct)
    with pytest.raises(griddle.OutOfMemoryError, match="inverse, var or std cannot run in parts"):
        griddle.unique(PLACES, return_inverse=True)


def test_a_function_of_several_steps_runs_them_apart(small):
    assert_same(griddle.bincount(PLACES, LINE, length=300), np.bincount(PLACES, LINE, 300))
    densities = griddle.histogram(X, 37, density=True)[0]
    assert np.allclose(densities, np.histogram(X, 37, density=True)[0], rtol=1e-12)


def test_what_cannot_be_cut_is_refused(small):
    with pytest.raises(griddle.OutOfMemoryError, match="device_bytes"):
        griddle.median(LINE)
