"""griddle.dask gives NumPy's answers for any chunks. These tasks run in the test's own process."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from oracle import assert_same, awkward_keys, random_array, seeds

from python.test_operations import agree

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
gd = pytest.importorskip("griddle.dask")

shapes = array_shapes(min_dims=0, max_dims=3, min_side=1, max_side=6)
shapes_or_empty = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=6)
few_examples = settings(max_examples=60)


@pytest.fixture(autouse=True)
def tasks_use_the_daemon(daemon):
    with dask.config.set({"griddle.sockets": [str(daemon.socket)], "scheduler": "synchronous"}):
        yield
    # Its connections last as long as the process, and other tests count this daemon's clients.
    gd._daemons._client.cache_clear()


def chunked(seed, array, most_cuts=2, empty_chunks=False):
    rng, chunks = np.random.default_rng(seed), []
    for length in array.shape:
        cuts = [0, length, *rng.integers(0, length + 1, rng.integers(most_cuts + 1))]
        edges = np.sort(cuts) if empty_chunks or not length else np.unique(cuts)
        chunks.append(tuple(np.diff(edges).tolist()))
    return da.from_array(array, tuple(chunks))


def computed(array):
    """Also holds each block to the shape and dtype that the array states."""
    blocks = dask.compute(*array.to_delayed().ravel())
    for index, block in zip(np.ndindex(array.numblocks), blocks, strict=True):
        shape = tuple(lengths[i] for lengths, i in zip(array.chunks, index, strict=True))
        assert (block.dtype, block.shape) == (array.dtype, shape)
    return np.asarray(array.compute())


def an_axis(data, shape):
    return data.draw(st.none() | st.integers(-len(shape), len(shape) - 1)) if shape else None


@few_examples
@given(seeds, st.sampled_from(["bool", *oracle.INTEGERS]), shapes_or_empty, st.data())
def test_cumsum(seed, dtype, shape, data):
    x, axis = random_array(seed, dtype, shape), an_axis(data, shape)
    asked = data.draw(st.sampled_from([None, "bool", "int8", "uint32"]))
    array = chunked(seed, x, empty_chunks=True)
    assert_same(computed(gd.cumsum(array, axis, asked)), np.cumsum(x, axis, asked))


def test_cumsum_of_floats_and_of_unknown_chunks():
    x = random_array(1, "float32", 10_000)
    array = da.from_array(x, 999)
    oracle.assert_scan(gd.cumsum(array[array > 0]).compute(), x[x > 0])


@few_examples
@given(seeds, st.sampled_from(oracle.ORDERED), st.sampled_from([0, 3, 300, 20_000]), st.booleans())
def test_the_sample_sort_is_stable(seed, dtype, count, descending):
    keys = awkward_keys(seed, dtype, count)
    array = chunked(seed, keys, most_cuts=6, empty_chunks=True)
    order = gd.argsort(array, descending=descending)
    assert order.chunks == array.chunks
    assert_same(computed(order), oracle.argsort(keys, descending))
    assert_same(computed(gd.sort(array, descending=descending)), oracle.sort(keys, descending))


@pytest.mark.parametrize(
    "keys",
    [
        np.zeros(80_000),
        np.arange(80_000),
        np.arange(80_000)[::-1],
        np.arange(80_000) % 3,
        np.random.default_rng(1).zipf(1.5, 80_000),
    ],
    ids=["equal", "sorted", "reversed", "three values", "zipf"],
)
def test_no_task_of_a_sort_gets_much_more_than_a_chunk(keys, monkeypatch):
    sizes, sort_by_key = [], gd._sort.griddle.sort_by_key

    def noting_sizes(keys, *rest, **options):
        sizes.append(keys.size)
        return sort_by_key(keys, *rest, **options)

    monkeypatch.setattr("griddle.sort_by_key", noting_sizes)
    assert_same(gd.argsort(da.from_array(keys, 10_000)).compute(), np.argsort(keys, stable=True))
    assert len(sizes) == 16 and max(sizes) <= 10_700


@few_examples
@given(st.sampled_from(["sort", "argsort"]), seeds, shapes_or_empty, st.data())
def test_sorting_along_an_axis(name, seed, shape, data):
    keys, axis = awkward_keys(seed, "float32", shape), an_axis(data, shape)
    result = getattr(gd, name)(chunked(seed, keys, empty_chunks=True), axis)
    assert_same(computed(result), getattr(np, name)(keys, axis, stable=True))


@few_examples
@given(seeds, shapes, shapes, st.sampled_from(["raise", "wrap", "clip"]), st.booleans(), st.data())
def test_take(seed, shape, index_shape, mode, lazy, data):
    x, axis = random_array(seed, "complex64", shape), an_axis(data, shape)
    length = (x.size if axis is None else shape[axis]) * (1 if mode == "raise" else 3)
    indices = np.asarray(np.random.default_rng(seed).integers(-length, length, index_shape[:2]))
    given = chunked(seed + 1, indices, empty_chunks=True) if lazy else indices
    result = gd.take(chunked(seed, x, empty_chunks=True), given, axis, mode)
    assert_same(computed(result), np.asarray(np.take(x, indices, axis, mode=mode)))


@pytest.mark.parametrize("chunks", [((3, 1, 1), (0,)), ((2, 0, 1), (0, 3, 1))])
def test_empty_arrays_and_chunks_can_be_flattened(chunks):
    x = random_array(1, "int16", tuple(map(sum, chunks)))
    array, indices = da.from_array(x, chunks), np.arange(x.size)[::-1]
    assert_same(computed(gd.cumsum(array)), np.cumsum(x))
    assert_same(computed(gd.sort(array, None)), np.sort(x, None))
    assert_same(computed(gd.take(array, indices)), np.take(x, indices))


def test_take_with_narrow_huge_and_no_indices():
    x = da.arange(1000, chunks=300)
    assert gd.take(x, np.int8([-1, 127])).compute().tolist() == [999, 127]
    assert gd.take(x, np.uint64([2**64 - 1]), mode="wrap").compute().tolist() == [615]
    assert gd.take(x, []).compute().shape == (0,)


@pytest.mark.parametrize("shape", [(7, 0), (0, 7), (0, 0), (2, 0, 0), (0, 2, 0)])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("mode", ["raise", "clip"])
def test_take_checks_the_indices_of_an_empty_result_as_numpy_does(shape, axis, mode):
    x = np.zeros(shape)
    agree(lambda: computed(gd.take(x, [8], axis, mode)), lambda: np.take(x, [8], axis, mode=mode))


def test_pandas_objects_that_would_change_their_meaning_are_refused():
    pd = pytest.importorskip("pandas")
    for call, argument, advice in [
        (gd.cumsum, pd.Series([1, np.nan]), "skips NaN"),
        (gd.cumsum, pd.DataFrame([[1, 2]]), "give an axis"),
        (gd.sort, pd.Series([1, None], dtype="Int64"), "missing values"),
        (gd.argsort, pd.Categorical([1, 2], [2, 1], ordered=True), "codes"),
    ]:
        with pytest.raises(TypeError, match=advice):
            call(argument)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("chunks", [(7, -1), (7, 9)], ids=["whole lines", "cut lines"])
def test_transforms(name, chunks):
    x = random_array(1, "float32" if name == "rfft" else "complex64", (30, 40))
    array, transform = da.from_array(x, chunks), getattr(gd.fft, name)
    oracle.assert_transform(computed(transform(array)), name, x)
    oracle.assert_transform(computed(transform(array.T, 33, 0, "ortho")).T, name, x, 33, "ortho")


@pytest.mark.parametrize(
    ("call", "exception", "words"),
    [
        (lambda x: gd.sort(x[x > 1]), ValueError, "compute_chunk_sizes"),
        (lambda x: gd.fft.fft(x[x > 1]), ValueError, "compute_chunk_sizes"),
        (lambda x: gd.sort(x * 1j), TypeError, "complex"),
        (lambda x: gd.cumsum(x.astype("m8[s]")), TypeError, "timedelta64"),
        (lambda x: gd.cumsum(x, 1), np.exceptions.AxisError, "axis 1"),
        (lambda x: gd.cumsum(da.ma.masked_less(x, 2)), TypeError, "mask"),
        (lambda x: gd.take(x, x / 2), TypeError, "integers"),
        (lambda x: gd.take(x, x, mode="edge"), ValueError, "edge"),
        (lambda x: gd.take(x, [0, -11]).compute(), IndexError, "index -11"),
        (lambda x: gd.take(x[:0], [0], mode="wrap").compute(), IndexError, "empty"),
        (lambda x: gd.fft.rfft(x, 0), ValueError, "data points"),
    ],
)
def test_a_wrong_call_names_its_cause(call, exception, words):
    with pytest.raises(exception, match=words):
        call(da.arange(10, chunks=4))
