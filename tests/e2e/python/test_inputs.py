"""Objects that are not plain NumPy arrays give NumPy's answer or a TypeError, and no other."""

import bisect
import collections
import copy
import operator
import pickle

import griddle
import numpy as np
import pytest
from oracle import assert_close, assert_same, random_array

pytestmark = pytest.mark.usefixtures("in_python")

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize("make", [griddle.put, griddle.defer])
def test_an_array_that_is_not_on_the_host_is_never_compared_by_identity(make):
    x = make([3, 1, 4])
    for compare in COMPARISONS:
        for pair in [(x, 1), (1, x), (x, x), ([3, 1, 4], x), (x, np.arange(3)), (x, None)]:
            with pytest.raises(TypeError, match="cannot be compared"):
                compare(*pair)
    for use in [lambda: 1 in x, lambda: x in [1], lambda: bool(x), lambda: hash(x)]:
        with pytest.raises(TypeError):
            use()


def test_numpy_has_the_values_of_a_resident_array_and_none_of_a_deferred_one():
    a, x, later = np.array([3, 0, 4]), griddle.put([2, 0, 4]), griddle.defer([3, 0, 4])
    for compare in COMPARISONS:
        assert_same(compare(a, x), compare(a, x.get()))
        with pytest.raises(TypeError, match="griddle.chain"):
            compare(a, later)
    assert (max(x), set(x)) == (4, {0, 2, 4})
    assert a[x[:2]].tolist() == [4, 3]
    assert a[griddle.put([True, False, True])].tolist() == [3, 4]
    for use in [lambda: np.array_equal(a, later), lambda: a[later], lambda: x[x[0]]]:
        with pytest.raises(TypeError):
            use()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("name", [None, "copied"])
@pytest.mark.parametrize("index", [slice(None), slice(1, 3), 2, slice(0, 0)])
def test_a_copy_of_a_resident_array_is_its_own(duplicate, name, index):
    x = np.arange(12)[::-1].reshape(4, 3)
    whole = griddle.put(x, name)
    twin = duplicate(whole[index])
    griddle.sort(whole, out=whole)
    assert_same(twin.get(), x[index])
    griddle.cumsum(twin, -1, out=twin)
    assert_same(whole.get(), np.sort(x))
    assert twin.name is None
    if name:
        griddle.remove(name)


EVERY_OPERAND = [
    *[griddle.sort, griddle.argsort, griddle.cumsum, griddle.cumulative_prod, griddle.scan],
    *[griddle.put, griddle.defer, griddle.fft.fft, griddle.fft.hfft, griddle.fft.rfftn],
    lambda x: griddle.lexsort([x]),
    lambda x: griddle.spectrum(x, 2),
    lambda x: griddle.take(x, [0]),
    lambda x: griddle.take([1, 2], x, mode="wrap"),
    lambda x: griddle.searchsorted(x, 1),
    lambda x: griddle.searchsorted([1], x),
    lambda x: griddle.sort_by_key([1, 2, 3], x),
    lambda x: griddle.scan([1, 2, 3], by=x),
    lambda x: griddle.interval_expand(x, [0, 1, 2, 3]),
]


def test_missing_values_and_categories_are_refused_everywhere(pd):
    levels = pd.Categorical([1, 2, 3], [3, 1, 2], ordered=True)
    with_gap = pd.array([2**60 + 1, None, 2**60], "Int64")
    level_gap = pd.Categorical([2**60 + 1, None, 2**60])
    for column, advice in [(levels, "codes"), (with_gap, "dropna"), (level_gap, "dropna")]:
        for form in [column, pd.Series(column), pd.Index(column), pd.DataFrame({"a": column})]:
            for call in EVERY_OPERAND:
                with pytest.raises(TypeError, match=advice):
                    call(form)


def test_arrow_columns_with_nulls_are_refused():
    class Column:
        null_count = 1

        def __array__(self, dtype=None, copy=None):
            return np.array([2.0**60, np.nan])

    with pytest.raises(TypeError, match="missing values"):
        griddle.sort(Column())


def test_what_pandas_would_do_by_its_own_rules_is_refused(pd):
    table = pd.DataFrame({1: [2, 1, 3], 0: [5, 6, 4]})
    gaps, mixed = pd.Series([1, np.nan, 2]), pd.DataFrame({"id": [2**60 + 1], "x": [0.5]})
    for call, advice in [
        (lambda: griddle.lexsort(table), "list of its columns"),
        (lambda: griddle.lexsort({1: [2, 1], 0: [1, 2]}), "list of its columns"),
        (lambda: griddle.cumsum(table), "give an axis"),
        (lambda: griddle.take(table, [0]), "give an axis"),
        (lambda: griddle.cumsum(gaps), "skips NaN"),
        (lambda: griddle.cumprod(gaps.to_frame(), 0), "skips NaN"),
        (lambda: griddle.take(mixed, [0], 0), "round its integers"),
    ]:
        with pytest.raises(TypeError, match=advice):
            call()


def test_plain_pandas_objects_give_numpys_answers(pd):
    ids = pd.Series([2**60 + 1, 5, 2**60], ["columns", "_mask", "null_count"], "Int64")
    gaps, table = pd.Series([2, np.nan, 1], [7, 0, 3]), pd.DataFrame({"a": [2, 1], "b": [0.5, 6]})
    assert griddle.sort(ids).tolist() == [5, 2**60, 2**60 + 1]
    assert ids.isin(griddle.put([5])).tolist() == [False, True, False]
    assert griddle.lexsort([gaps, ids]).tolist() == [1, 2, 0]
    assert_same(griddle.sort(gaps), np.sort(gaps))
    assert_same(griddle.take(gaps, [0, 2]), np.take(gaps, [0, 2], 0).to_numpy())
    assert_same(griddle.cumsum(table, 0), np.cumsum(table, 0).to_numpy())


def test_pandas_objects_that_lose_nothing_as_numpys_are_taken(pd):
    for dtype in ["Float64", "Sparse[float]"]:
        gaps = pd.Series([2, np.nan, 1], dtype=dtype)
        assert_same(griddle.sort(gaps), np.array([1, 2, np.nan]))
    assert griddle.argsort(pd.Series([30, 10, 20], dtype="category")).tolist() == [1, 2, 0]
    assert_same(griddle.scan(pd.Series([1, np.nan, 2]), "max"), np.array([1, np.nan, np.nan]))
    assert_same(griddle.cumsum(pd.Index([1, np.nan])), np.array([1, np.nan]))


WIDE = {
    "unsigned": [0, 2**63 - 2, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1],
    "of both signs": [-(2**63), -(2**63) + 1, -1, 2**63 - 1, 2**63, 2**63 + 1],
    "beyond 64 bits": [-(2**70), -(2**63) - 1, 3, 2**63 + 1, 2**64, 2**64 + 1],
    "scalars": [np.int8(-1), np.uint64(2**60), np.uint64(2**60 + 1), 2**60 + 2, 2**61, 2**62],
}


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("kind", WIDE)
def test_searchsorted_compares_integers_of_any_size_exactly(kind, side):
    def check(actual, haystack, needles):
        find = getattr(bisect, f"bisect_{side}")
        expected = [find(list(map(int, haystack)), int(needle)) for needle in needles]
        assert np.asarray(actual).ravel().tolist() == expected

    wide = WIDE[kind]
    for array in [np.uint64(WIDE["unsigned"]), np.int64([-(2**63), 2**60 + 1, 2**63 - 1])]:
        for place in (np.array, griddle.put):
            check(griddle.searchsorted(place(array), [wide[:3], wide[3:]], side), array, wide)
            check(griddle.searchsorted(wide, place(array), side), wide, array)
        check(griddle.chain(griddle.searchsorted(griddle.defer(array), wide, side)), array, wide)
        check(griddle.searchsorted(array, wide[-1], side), array, wide[-1:])
    for other in WIDE.values():
        check(griddle.searchsorted(wide[::-1], other, side, range(5, -1, -1)), wide, other)


@pytest.mark.parametrize("container", [list, collections.deque])
def test_no_integer_of_a_list_is_rounded_but_by_arithmetic(container):
    plain = [2**63 + 1, 2**63, 1]
    ids = container(plain)
    assert griddle.put(ids).get().tolist() == plain
    assert griddle.sort(ids).tolist() == griddle.take(ids, [2, 1, 0]).tolist() == plain[::-1]
    assert griddle.chain(griddle.sort(griddle.defer(ids))).tolist() == plain[::-1]
    assert griddle.scan(ids, "min").tolist() == plain
    assert [each.tolist() for each in griddle.sort_by_key(ids, ids)] == [plain[::-1]] * 2
    assert griddle.interval_expand(ids, [0, 1, 2, 3]).tolist() == plain
    assert griddle.take([7, 8], ids, mode="wrap").tolist() == [8, 7, 8]
    assert griddle.searchsorted(np.uint64(plain[::-1]), ids).tolist() == [2, 1, 0]
    assert_same(griddle.cumsum(ids), np.cumsum(ids))


@pytest.mark.parametrize("kind", WIDE)
def test_integers_of_any_size_are_ordered_exactly(kind):
    falling = WIDE[kind][::-1]
    assert griddle.argsort([falling] * 2).tolist() == [[5, 4, 3, 2, 1, 0]] * 2
    assert griddle.lexsort([range(6), falling]).tolist() == [5, 4, 3, 2, 1, 0]
    assert griddle.scan([1] * 6, by=falling).tolist() == [1] * 6


def test_integers_that_no_dtype_holds_are_floats_only_if_that_is_exact():
    assert_same(griddle.sort([2**63, -1]), np.sort([2**63, -1]))
    for call in [griddle.sort, griddle.put, lambda ids: griddle.sort_by_key([1, 2], ids)]:
        for ids in [[-1, 2**63 + 1], [1, 2**64]]:
            with pytest.raises(TypeError, match=f"no dtype holds .* {ids[0]} to {ids[1]}"):
                call(ids)


@pytest.mark.parametrize("place", [np.array, griddle.put])
@pytest.mark.parametrize("dtype", ["int8", "int64", "uint32"])
def test_a_sorter_is_checked_wherever_it_lies(place, dtype):
    def search(haystack, sorter):
        order = place(np.array(sorter).astype(dtype))
        return np.asarray(griddle.searchsorted(place(haystack), [15, 35], sorter=order)).tolist()

    assert (search([30, 10, 20], [1, 2, 0]), search([], [])) == ([1, 3], [0, 0])
    for wrong in [-1, -4, 3]:
        with pytest.raises(ValueError, match="sorter has an index out of range"):
            search([30, 10, 20], [1, wrong, 0])


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [(7, None), (8, 0), ((3, 4, 5), None), ((3, 5), -1), ((5, 2), (0, 0)), ((0, 3), None), (3, ())],
)
def test_a_shift_lies_where_its_input_does(name, shape, axes):
    x = random_array(1, "complex64", shape)
    ours, expected = getattr(griddle.fft, name), getattr(np.fft, name)(x, axes)
    assert_same(ours(x, axes), expected)
    assert_same(ours(griddle.put(x), axes).get(), expected)
    assert_same(griddle.chain(ours(griddle.defer(x), axes)), expected)


@pytest.mark.parametrize(("name", "dtype"), [("hfft", "complex64"), ("ihfft", "float64")])
@pytest.mark.parametrize("n", [None, 1, 5, 14])
@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
def test_a_hermitian_transform_lies_where_its_input_does(name, dtype, n, norm):
    x = random_array(1, dtype, (6, 3))
    ours, expected = getattr(griddle.fft, name), getattr(np.fft, name)(x, n, 0, norm)
    assert_close(ours(griddle.put(x), n, 0, norm).get(), expected, 200)
    assert_close(griddle.chain(ours(griddle.defer(x), n, 0, norm)), expected, 200)
    out = griddle.put(np.zeros_like(expected))
    assert_close(ours(x, n, 0, norm, out).get(), expected, 200)


@pytest.fixture
def recorded(client):
    def put(samples, **signal):
        operand = {"dtype": samples.dtype.name, "shape": samples.shape, "data": samples.tobytes()}
        client.call("copy", {"in": operand, "out": {"name": "recorded", "signal": signal}})
        return griddle.lookup("recorded")

    yield put
    griddle.remove("recorded")


def test_the_spectrum_of_a_recording_follows_what_its_name_remembers(client, recorded):
    stereo = random_array(1, "int16", (64, 2))
    named, expected = recorded(stereo, time_axis=0, rate=8000.0), griddle.spectrum(stereo.T, 16)
    for same in [named, copy.copy(named), pickle.loads(pickle.dumps(named))]:
        assert_close(griddle.spectrum(same, 16).get(), expected, 200)
    assert_close(
        griddle.chain(griddle.spectrum(griddle.defer(named[16:]), 16)), expected[:, 1:], 200
    )
    assert griddle.spectrum(named, 2, axis=-1).shape == (64, 1, 2)
    assert griddle.spectrum(named.reshape(2, 64), 16).shape == (2, 4, 9)
    assert griddle.fft.rfft(named).shape == (64, 2)
    griddle.put(named, "recorded")
    assert client.call("lookup", {"name": "recorded"})["signal"] == {"time_axis": 0, "rate": 8000}

    pairs = random_array(2, "uint8", 128)
    named = recorded(pairs, iq=True)
    assert_close(griddle.spectrum(named, 16).get(), griddle.spectrum(pairs, 16, iq=True), 200)
    assert griddle.spectrum(named, 16, iq=False).shape == (8, 9)
    with pytest.raises(ValueError, match="inside an I, Q pair"):
        griddle.spectrum(named[1:-1], 16)


BOTH, TIME_AXIS = {"time_axis": 1, "rate": 8000}, {"time_axis": 1}


@pytest.mark.parametrize("make", [lambda array: array, griddle.defer], ids=["resident", "deferred"])
@pytest.mark.parametrize(
    ("call", "signal"),
    [
        (lambda w: griddle.cumsum(w, 1), BOTH),
        (lambda w: griddle.cumsum(griddle.cumsum(w, 0), 1), BOTH),
        (lambda w: griddle.cumsum(w), None),
        (lambda w: griddle.sort(w, 1), TIME_AXIS),
        (lambda w: griddle.argsort(w), BOTH),
        (lambda w: griddle.sort_by_key(griddle.put(np.ones(w.shape)), w, 1)[1], TIME_AXIS),
        (lambda w: griddle.take(w, [1, 0], 1), TIME_AXIS),
        (lambda w: griddle.take(w, [[1, 0]], 1), None),
        (lambda w: griddle.take(w, 1, 0), BOTH | {"time_axis": 0}),
        (lambda w: griddle.take(w, [[1, 0]], 0), BOTH | {"time_axis": 2}),
        (lambda w: griddle.take(w, [1, 0]), None),
        (lambda w: griddle.fft.rfft(w), None),
        (lambda w: griddle.fft.irfft(griddle.fft.rfft(w, axis=1), axis=1), BOTH),
        (lambda w: griddle.fft.ifft(griddle.fft.fft2(w), 4, axis=1), TIME_AXIS),
        (lambda w: griddle.spectrum(w, 4), None),
        (griddle.copy, BOTH),
        (lambda w: griddle.interval_gather(w, [0, 2], [1]), None),
    ],
)
def test_a_result_remembers_what_still_holds_of_a_recording(client, recorded, make, call, signal):
    griddle.put(call(make(recorded(np.ones((3, 8, 2)), **BOTH))), "recorded")
    assert client.call("lookup", {"name": "recorded"}).get("signal") == signal


@pytest.mark.parametrize(
    ("view", "signal"),
    [
        (lambda w: w[1:, 2:, ::-1], BOTH),
        (lambda w: w[0], BOTH | {"time_axis": 0}),
        (lambda w: w[None].swapaxes(2, 3), BOTH | {"time_axis": 3}),
        (lambda w: w[:, ::4], BOTH | {"rate": 2000}),
        (lambda w: w[:, ::-1], TIME_AXIS),
        (lambda w: w[:, 0], None),
    ],
)
def test_a_view_remembers_what_still_holds_of_a_recording(client, recorded, view, signal):
    griddle.put(view(recorded(np.ones((3, 8, 2)), **BOTH)), "recorded")
    assert client.call("lookup", {"name": "recorded"}).get("signal") == signal


def test_the_spectrum_of_a_result_runs_along_time(recorded):
    stereo = random_array(1, "int16", (64, 2))
    named, expected = recorded(stereo, time_axis=0), griddle.spectrum(stereo.cumsum(0).T, 16)
    later = griddle.cumsum(griddle.defer(named), 0)
    for sums in [griddle.cumsum(named, 0), griddle.chain(later, resident=True)]:
        assert_close(griddle.spectrum(sums, 16).get(), expected, 200)
    assert_close(griddle.chain(griddle.spectrum(later, 16)), expected, 200)


def test_the_spectrum_of_a_result_made_from_pairs_needs_to_be_told_if_it_has_them(recorded):
    pairs = random_array(2, "uint8", 128)
    named = recorded(pairs, iq=True)
    taken = griddle.take(named, np.arange(64))
    for result in [
        taken,
        taken[2:],
        named[::2],
        griddle.put(taken),
        griddle.sort(griddle.defer(taken)),
    ]:
        with pytest.raises(ValueError, match="pass iq="):
            griddle.spectrum(result, 16)
    for iq in [False, True]:
        expected = griddle.spectrum(pairs[:64], 16, iq=iq)
        assert_close(griddle.spectrum(taken, 16, iq=iq).get(), expected, 200)
