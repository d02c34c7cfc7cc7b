"""Reductions, selections, scatters, ranks and groups from Python give what NumPy gives."""

import functools
import itertools

import griddle
import numpy as np
import oracle
import pytest
from daemons import wait_until
from griddle._jobs import counted
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracle import assert_equal, assert_same, random_array, seeds

from python.test_memory import requests_made_by
from python.test_operations import LAYOUTS, agree, shapes

pytestmark = [pytest.mark.usefixtures("in_python"), pytest.mark.filterwarnings("ignore")]

FORMS = LAYOUTS | {"deferred": griddle.defer}
forms = st.sampled_from([*FORMS, "deferred", "deferred"])
ordered = st.sampled_from([*oracle.ORDERED, "float16"])
axes = st.none() | st.integers(-3, 2)
few = settings(max_examples=60)


def few_values(seed, dtype, shape, nans=False):
    """With many ties, and with sums and products that floats hold well."""
    rng = np.random.default_rng(seed)
    items = np.asarray(rng.integers(0 if dtype[0] in "bu" else -2, 3, shape)).astype(dtype)
    if nans and items.dtype.kind == "f":
        items[rng.random(shape) < 0.2] = np.nan
    return items


def run(result):
    if isinstance(result, tuple):
        return tuple(map(run, result))
    return griddle.chain(result) if isinstance(result, griddle.Deferred) else result


def assert_all_equal(actual, expected):
    for ours, theirs in zip(run(actual), expected, strict=True):
        assert_equal(np.asarray(ours), theirs)


def assert_near(actual, expected):
    tolerance = 16 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)


FOLDS = ["sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax"]


@settings(max_examples=150)
@given(
    st.sampled_from([*FOLDS, *(f"nan{name}" for name in FOLDS), "any", "all", "count_nonzero"]),
    seeds,
    st.sampled_from(oracle.DTYPES),
    shapes,
    axes | st.lists(st.integers(-3, 2), max_size=2).map(tuple),
    st.booleans(),
    forms,
)
def test_reductions(name, seed, dtype, shape, axis, keepdims, form):
    x = few_values(seed, dtype, shape, nans=True)
    # NumPy's own functions differ in the axes that they take for a scalar.
    assume(x.ndim or axis is None)
    assume("arg" not in name or not isinstance(axis, tuple))
    options = {"axis": axis, "keepdims": keepdims}
    if name.startswith("nanarg") and x.dtype.kind == "f":
        x[np.isnan(x) & (np.indices(shape) == 0).any(0)] = 1 if shape else 0
        x = x if shape else np.zeros_like(x)
    agree(
        lambda: run(getattr(griddle, name)(FORMS[form](x), **options)),
        lambda: np.asarray(getattr(np, name)(x, **options))[()],
        assert_near,
    )


@pytest.mark.parametrize("name", ["sum", "prod", "min", "nanmax", "nansum", "any", "all"])
@pytest.mark.parametrize(("dtype", "rows"), [("int8", 4), ("float32", 4), ("float32", 0)])
def test_where_and_initial(name, dtype, rows):
    x = few_values(1, dtype, (rows, 5), nans=True)
    firsts = [{}] if name in ("any", "all") else [{}, {"initial": 1}]
    for first, where in itertools.product(firsts, [True, x > 0, [True, False] * 2 + [True]]):
        ours, theirs = (
            functools.partial(getattr(module, name), x, 0, where=where, **first)
            for module in (griddle, np)
        )
        agree(ours, theirs, assert_equal)


def test_the_options_of_a_reduction():
    x = random_array(1, "int8", (5, 6))
    assert_near(griddle.std(x, 0, ddof=1), x.std(0, ddof=1))
    for dtype in "int8", "float32", "bool":
        assert_equal(griddle.sum(x, 1, dtype), x.sum(1, dtype))
    assert_equal(griddle.sum(x.astype("float16"), 0, out=np.empty(6)), x.sum(0, float))
    by_parts = griddle.reduce(x, op="max", axis=1, segments=[0, 2, 6])
    assert_same(by_parts, np.maximum.reduceat(x, [0, 2], 1))
    assert griddle.reduce(x, segments=[0, 0, 30]).tolist() == [0, x.sum()]
    assert griddle.reduce("where(x > 0, x * w, 0)", x, w=2.0) == 2 * x[x > 0].sum()
    # An input that is not read still has its say in the shape.
    assert_same(griddle.reduce("y", x, x[0], axis=0), 5 * x[0].astype(int))


@pytest.mark.parametrize("dtypes", [("bool", "bool"), ("int8", "int8"), ("complex64", "int16")])
@pytest.mark.parametrize(
    "pair", [[5, 5], [(3, 5), 5], [5, (5, 2)], [(2, 3, 5), (4, 5, 2)], [(), 3], [(2, 0), 0], [4, 5]]
)
def test_products(dtypes, pair):
    x, y = (few_values(1, dtype, shape) for dtype, shape in zip(dtypes, pair, strict=True))
    x = np.asarray(x * (1 + 2j)) if x.dtype.kind == "c" else x
    agree(lambda: griddle.dot(FORMS["resident and strided"](x), y), lambda: x.dot(y), assert_equal)
    agree(lambda: griddle.vecdot(x, y), lambda: np.vecdot(x, y), assert_equal)


@few
@given(seeds, ordered, shapes, axes, forms)
def test_selections(seed, dtype, shape, axis, form):
    x = few_values(seed, dtype, shape, nans=True)
    operand = FORMS[form](x)
    assert_equal(np.asarray(run(griddle.select("x > 0", operand))), x[x > 0])
    kept = griddle.select(lambda x: (x, x != 1, x), operand, indices=True)
    assert_all_equal(kept, [x[x != 0] != 1, x[x != 0], np.flatnonzero(x)])

    line = x.ravel()
    starts = np.flatnonzero(np.diff(np.nan_to_num(line.astype(float), nan=9), prepend=10))
    assert_all_equal(griddle.runs(operand), [line[starts], starts, np.diff([*starts, x.size])])
    if x.ndim:
        mask = random_array(seed, "bool", x.size if axis is None else shape[0])
        agree(lambda: run(griddle.compress(mask, operand, axis)), lambda: x.compress(mask, axis))


@pytest.mark.parametrize("op", ["set", "sum", "min", "max"])
@pytest.mark.parametrize("form", ["plain", "shared", "resident and strided"])
def test_scatters(op, form):
    base, indices = random_array(1, "int32", (6, 3)), np.array([4, -1, 0, 4])
    for values in random_array(2, "int32", (4, 3)), np.arange(3, dtype="int8"), 7:
        expected = base.copy()
        if op == "set":
            expected[indices] = values
        else:
            oracle.UFUNCS[op].at(expected, indices, values)
        target = FORMS[form](base.copy())
        assert_same(
            np.asarray(griddle.scatter(values, indices, op=op, axis=0, base=target)), expected
        )
        assert griddle.scatter(values, indices, op=op, axis=0, out=target) is target
        with pytest.raises(IndexError, match="position 1"):
            griddle.scatter(1, [0, 18], op=op, out=target)
        assert_same(np.asarray(target), expected)


def test_a_scatter_takes_no_mask_for_the_positions_0_and_1():
    with pytest.raises(TypeError, match="not a mask"):
        griddle.scatter(9, [False, False, True], out=np.zeros(3))


def test_a_scatters_length_is_that_of_its_axis():
    points, labels = np.arange(6).reshape(3, 2), [1, 0, 1]
    totals = np.array([[2, 3], [4, 6], [0, 0], [0, 0]])
    assert_same(griddle.scatter(points, labels, 4, "sum", axis=0), totals)
    assert_same(griddle.scatter(points.T, labels, 4, "sum", axis=-1), totals.T)
    assert_same(griddle.scatter(1, labels, 2, "sum", axis=0), np.array([1, 2]))


def test_a_scatter_of_a_length_begins_from_nothing():
    assert griddle.scatter([1.5, 2.5], [2, 0], 4).tolist() == [2.5, 0, 1.5, 0]
    assert_same(griddle.scatter(np.int8([100, 100]), [1, 1], 2, "sum"), np.array([0, 200]))


@pytest.mark.parametrize("form", ["plain", "resident and strided"])
@pytest.mark.parametrize("x", [[3, 0, 3, 9], np.uint8([255]), [True, False], np.int8([]), [1, -1]])
def test_bincount(form, x):
    x = np.asarray(x)
    for options in {}, {"minlength": 12}, {"weights": np.arange(x.size, dtype="float32")}:
        if x.size or "weights" not in options:
            ours, theirs = griddle.bincount, np.bincount
            agree(lambda: ours(FORMS[form](x), **options), lambda: theirs(x, **options))  # noqa: B023


@few
@given(
    seeds,
    st.sampled_from(["int16", "uint8", "float32", "float64"]),
    shapes,
    st.sampled_from([1, 7, 0, [-1, 0, 0.5, 200], [2, 1]]),
    st.sampled_from([None, (-1, 1.5), (3, 3)]),
    st.sampled_from([None, "int32", "float64"]),
    st.booleans(),
    st.sampled_from(list(LAYOUTS)),
)
def test_histograms(seed, dtype, shape, bins, span, weighted, density, layout):
    x = random_array(seed, dtype, shape)
    arguments = bins, span, density, weighted and few_values(seed, weighted, shape)
    for part in 0, 1:
        agree(
            lambda part=part: griddle.histogram(LAYOUTS[layout](x), *arguments)[part],
            lambda part=part: np.histogram(x, *arguments)[part],
            assert_near,
        )


@few
@given(seeds, ordered, shapes, st.integers(-3, 9), st.booleans(), forms, st.data())
def test_ranks(seed, dtype, shape, k, smallest, form, data):
    x = few_values(seed, dtype, shape, nans=True)
    axis = data.draw(st.sampled_from([None, *range(-x.ndim, x.ndim)]))
    lines, along = (x.ravel(), 0) if axis is None else (x, axis)
    operand, keys = FORMS[form](x), np.nan_to_num(lines.astype(float), nan=9)
    order = np.argsort(keys if smallest else -keys, along, stable=True)
    order = order.take(range(min(abs(k), order.shape[along])), along)
    expected = np.take_along_axis(lines, order, along)
    assert_all_equal(griddle.top_k(operand, abs(k), axis, smallest=smallest), [expected, order])
    assert_equal(np.asarray(run(griddle.take_along_axis(operand, order, axis))), expected)
    if -lines.shape[along] <= k < lines.shape[along]:
        expected = np.asarray(np.sort(lines, along).take(k, along))
        assert_equal(np.asarray(run(griddle.kth(operand, k, axis))), expected)


@few
@given(
    st.sampled_from(["quantile", "nanquantile", "percentile", "median", "nanmedian"]),
    seeds,
    st.sampled_from(["int32", "float32", "float64"]),
    st.sampled_from([0.3, 1.0, [0, 0.75], [[0.5], [0.1]], np.float32(0.5), -1]),
    st.sampled_from([None, 0, -1, (0, 2), (1, 2), 3]),
    st.booleans(),
    st.sampled_from(list(LAYOUTS)),
)
def test_quantiles(name, seed, dtype, q, axis, keepdims, layout):
    x = few_values(seed, dtype, (3, 4, 5), nans="nan" in name)
    # NumPy's nanquantile has other shapes than its quantile for a table of q.
    assume(np.ndim(q) < 2 or "nan" not in name)
    arguments = [axis] if "median" in name else [q, axis]
    agree(
        lambda: getattr(griddle, name)(LAYOUTS[layout](x), *arguments, keepdims=keepdims),
        lambda: getattr(np, name)(x, *arguments, keepdims=keepdims),
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, 1e-6, 1e-6, strict=True),
    )


def test_lookups_by_rows_broadcast():
    rows, values = np.sort(random_array(1, "int8", (3, 9))), random_array(2, "int8", (1, 4))
    expected = np.stack([np.searchsorted(row, values[0], "right") for row in rows])
    assert_same(griddle.searchsorted(rows, values, "right"), expected)
    assert_same(griddle.take_along_axis(values, expected % 4, 1), values[0][expected % 4])


@few
@given(seeds, ordered, shapes, st.tuples(*[st.booleans()] * 3), forms)
def test_unique_and_isin(seed, dtype, shape, flags, form):
    x = few_values(seed, dtype, shape, nans=True)
    ours, theirs = griddle.unique(FORMS[form](x), *flags), np.unique(x, *flags)
    assert_all_equal(*((ours, theirs) if any(flags) else ((ours,), (theirs,))))
    tests = few_values(seed, "float32", seed % 5, nans=True)
    for given_tests in tests, griddle.select("True", griddle.defer(tests)):
        found = griddle.isin(FORMS[form](x), given_tests, invert=flags[0])
        assert_equal(np.asarray(run(found)), np.isin(x, tests, invert=flags[0]))


def test_unique_slices_and_nans():
    x = few_values(1, "int8", (40, 2))
    for items, axis in (x, 0), (x.T, 1), (x.reshape(2, 20, 2), 1):
        flags = True, True, True, axis
        assert_all_equal(griddle.unique(items, *flags), np.unique(items, *flags))
    assert_equal(
        griddle.unique([np.nan, 1, np.nan], equal_nan=False), np.array([1, np.nan, np.nan])
    )


@pytest.mark.parametrize("form", ["plain", "resident and strided", "deferred"])
def test_groups(form):
    a, b, x = (few_values(n, dtype, 200) for n, dtype in enumerate(["int8", "float32", "int16"]))
    keys, inverse, counts = np.unique([a, b], axis=1, return_inverse=True, return_counts=True)
    groups = [x[inverse == number] for number in range(counts.size)]
    columns, ops = [FORMS[form](a), b], ["sum", "max", "var"]
    found = griddle.group_by(columns, x, ops, ddof=1, return_inverse=True, return_counts=True)
    assert_all_equal((*found[0], *found[2:]), [keys[0].astype("int8"), keys[1], inverse, counts])
    for actual, fold in zip(run(found[1]), [np.sum, np.max, lambda v: v.var(ddof=1)], strict=True):
        assert_near(np.asarray(actual), np.array([fold(group) for group in groups]))
    keys, means = griddle.group_by([5, 3, 5], [1, 2, 4], "mean")
    assert (keys.tolist(), means.tolist()) == ([3, 5], [2, 2.5])


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize("count", [100, 100_000])
def test_counted_results_feed_later_steps(count, resident):
    x = random_array(1, "int8", count).astype("int32")
    later, kept = griddle.select("x > 0", griddle.defer(x)), x[x > 0]
    keys, inverse = griddle.unique(later, return_inverse=True)
    steps = {
        "kept": (griddle.take(keys, inverse), kept),
        "map": (griddle.map("2 * x + position()", later), 2 * kept + np.arange(kept.size)),
        "constant": (griddle.map("7", later), np.full(kept.size, 7)),
        "sum": (griddle.sum(later), kept.sum()),
        "median": (griddle.median(later), np.median(kept)),
        "top": (griddle.top_k(later, 3)[0], np.sort(kept)[:-4:-1]),
        "bincount": (griddle.bincount(later, length=128), np.bincount(kept, minlength=128)),
        "histogram": (griddle.histogram(later, 4, (0, 99))[0], np.histogram(kept, 4, (0, 99))[0]),
        "runs": (griddle.runs(griddle.sort(later))[2], np.unique_counts(kept).counts),
    }
    results = griddle.chain(*(ours for ours, _ in steps.values()), resident=resident)
    assert_all_equal(results, [np.asarray(theirs) for _, theirs in steps.values()])


def test_groups_take_little_memory_and_run_once(monkeypatch):
    monkeypatch.setattr(counted, "MOST_BYTES_ON_TRIAL", 1 << 16)
    monkeypatch.setattr(counted, "_last_counts", {})
    few_keys, many_keys = (griddle.put(np.arange(1 << 18) % count) for count in (100, 50_000))

    def failures_of(keys):
        before = griddle.status()["jobs_failed"]
        assert griddle.unique(keys).size in (100, 50_000)
        return griddle.status()["jobs_failed"] - before

    assert [failures_of(keys) for keys in (few_keys, many_keys, many_keys)] == [0, 1, 0]
    assert requests_made_by(griddle.unique, many_keys) == 1
    before = griddle.status()["device_bytes"]
    results = griddle.unique(few_keys, return_counts=True)
    wait_until(lambda: griddle.status()["device_bytes"] - before < 1 << 14, "the room to be freed")
    assert results[1].get().sum() == 1 << 18


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("form", ["plain", "resident and transposed", "deferred"])
def test_concatenation(axis, form):
    parts = [random_array(1, dtype, (3, 3)) for dtype in ("int8", "float32", "uint16")]
    parts.insert(1, np.empty((3, 0) if axis else (0, 3), bool))
    operands, expected = [FORMS[form](part) for part in parts], np.concatenate(parts, axis)
    assert_same(np.asarray(run(joined := griddle.concatenate(operands, axis))), expected)
    assert_same(np.asarray(run(griddle.sort(joined))), np.sort(expected))


def test_concatenation_is_one_request_unless_it_has_very_many_parts():
    x = griddle.put(np.arange(6))
    assert requests_made_by(griddle.concatenate, [x[4:], x[:4]], out=x) == 1
    assert x.get().tolist() == [4, 5, 0, 1, 2, 3]
    assert griddle.concatenate([[n] for n in range(1100)]).tolist() == [*range(1100)]


@pytest.mark.parametrize("dtype", [None, "int16", "float16", "float32"])
@pytest.mark.parametrize(
    "bounds", [[7], [5, -9, -3], [3, 3], [0.1, 9.3, 0.7], [0, 1, 0], [1, 2, 1e9]]
)
def test_ranges(dtype, bounds):
    if bounds == [0, 1, 0]:
        with pytest.raises(ZeroDivisionError):
            griddle.arange(*bounds)
    else:
        assert_same(griddle.arange(*bounds, dtype=dtype), np.arange(*bounds, dtype=dtype))


def test_fills_casts_and_choices():
    x = random_array(1, "float32", (2, 3))
    for arguments in [(3, 7), ((2, 3), x[0], "int8"), (0, 1.5), (2, x[0])]:
        agree(lambda a=arguments: griddle.full(*a), lambda a=arguments: np.full(*a))
    with pytest.raises(OverflowError):
        griddle.full(2, 300, "uint8")
    assert isinstance(griddle.full(2, 1, resident=True), griddle.DeviceArray)
    assert run(griddle.arange(3, like=griddle.defer(x))).tolist() == [0, 1, 2]
    assert_same(griddle.astype(x * 9j + x, "float16"), x.astype("float16"))
    assert_same(griddle.where(x > 0, x[0], 0), np.where(x > 0, x[0], 0))


def test_a_call_of_two_requests_has_the_timing_of_both():
    x = griddle.put([0, 5, 5])
    assert requests_made_by(griddle.histogram, x) == 2
    assert len(griddle._base.last_call.last_call.get()[0]) == 2


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: griddle.reduce([1], "max"), TypeError, 'op="max"'),
        (lambda: griddle.reduce([1], op="median"), ValueError, "op must be one of"),
        (lambda: griddle.reduce("x, x", [1]), ValueError, "one result"),
        (lambda: griddle.reduce([1, 2], segments=[0, 3]), ValueError, "segments"),
        (lambda: griddle.map("x + y", [1, 2], [1, 2, 3]), ValueError, "do not broadcast"),
        (lambda: griddle.scatter([1.5], [0], base=[0]), TypeError, "cast the values"),
        (lambda: griddle.scatter([1, 2], [0, 1, 2], 3), ValueError, "shapes"),
        (lambda: griddle.bincount(griddle.defer([1])), TypeError, "needs a length"),
        (lambda: griddle.bincount([-1], length=2), IndexError, "position 0"),
        (lambda: griddle.histogram(griddle.defer([1])), TypeError, "needs a range"),
        (lambda: griddle.kth([1, 2], 2), ValueError, "out of bounds"),
        (lambda: griddle.unique([1j]), TypeError, "complex"),
        (lambda: griddle.group_by([1, 2], [1]), ValueError, "shapes"),
        (lambda: griddle.concatenate([[1], [[1]]]), ValueError, "array 1 has the shape"),
    ],
)
def test_mistakes_are_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
