"""The Python client gives NumPy's answers and NumPy's exceptions, for NumPy's arguments."""

import griddle
import numpy as np
import oracle
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from operations.clients import in_shared_memory
from oracle import assert_close, assert_same, awkward_keys, random_array, seeds

pytestmark = pytest.mark.usefixtures("in_python")

shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=7)
axes = st.none() | st.integers(-4, 3)
INTEGRAL = ["bool", *oracle.INTEGERS]


def unaligned(array):
    moved = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)
    moved[...] = array
    return moved


LAYOUTS = {
    "plain": lambda array: array,
    "fortran": lambda array: array.copy("F"),
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: np.stack([array, array], -1)[..., 1],
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "shared": in_shared_memory,
    "shared and strided": lambda array: in_shared_memory(np.stack([array, array], -1))[..., 1],
    "resident": griddle.put,
    "resident and transposed": lambda array: griddle.put(array.T).T,
    "resident and strided": lambda array: griddle.put(np.stack([array, array], -1))[..., 1],
}
layouts = st.sampled_from(list(LAYOUTS))


def agree(ours, theirs, compare=assert_same):
    """Calls both. They return the same, or ours raises what NumPy does."""
    try:
        expected = theirs()
    except (TypeError, ValueError, IndexError) as refusal:
        with pytest.raises(type(refusal)):
            ours()
    else:
        actual = ours()
        if not isinstance(actual, griddle.DeviceArray):
            assert type(actual) is type(expected)
        compare(np.asarray(actual), np.asarray(expected))


@given(
    st.sampled_from(["cumsum", "cumprod"]),
    seeds,
    st.sampled_from(INTEGRAL),
    shapes,
    axes,
    st.none() | st.sampled_from(INTEGRAL),
    layouts,
)
def test_running_sums_and_products(name, seed, dtype, shape, axis, asked, layout):
    x = random_array(seed, dtype, shape)
    agree(
        lambda: getattr(griddle, name)(LAYOUTS[layout](x), axis, asked),
        lambda: getattr(np, name)(x, axis, asked),
    )


@given(st.sampled_from(["cumulative_sum", "cumulative_prod"]), seeds, shapes, axes, st.booleans())
def test_the_array_api_forms(name, seed, shape, axis, include_initial):
    x, options = random_array(seed, "int16", shape), {"include_initial": include_initial}
    agree(
        lambda: getattr(griddle, name)(x, axis=axis, **options),
        lambda: getattr(np, name)(x, axis=axis, **options),
    )


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "uint64", "float32"])
@pytest.mark.parametrize("out_dtype", ["bool", "int8", "uint16", "int64", "float32", "complex128"])
def test_a_sum_into_another_dtype(dtype, out_dtype):
    x = np.array([40.5, 40.5, 30, 0, 1] if dtype == "float32" else [100, 100, 100, 0, 1], dtype)
    out = np.empty(x.size, out_dtype)
    assert griddle.cumsum(x, out=out) is out
    assert_same(out, np.cumsum(x, out=np.empty_like(out)))


@pytest.mark.parametrize("out_dtype", ["float16", "longdouble", "clongdouble"])
@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_a_sum_into_a_dtype_that_the_daemon_lacks(dtype, out_dtype):
    out = np.empty(3, out_dtype)
    assert griddle.cumsum(np.array([100, 100, 7], dtype), out=out).tolist() == [100, 200, 207]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_float_sums_keep_their_bound(dtype):
    x = random_array(1, dtype, 100_000)
    oracle.assert_scan(griddle.cumsum(x), x)


@given(
    st.sampled_from(["sort", "argsort"]),
    seeds,
    st.sampled_from(oracle.ORDERED),
    shapes,
    axes,
    layouts,
)
def test_sorting(name, seed, dtype, shape, axis, layout):
    x = awkward_keys(seed, dtype, shape)
    agree(
        lambda: getattr(griddle, name)(LAYOUTS[layout](x), axis),
        lambda: getattr(np, name)(x, axis, stable=True),
    )


@given(seeds, st.integers(1, 19), shapes, st.integers(-3, 2), layouts)
def test_lexsort(seed, count, shape, axis, layout):
    keys = [
        (random_array(seed + number, "uint8", shape) % 2).astype(oracle.ORDERED[number % 11])
        for number in range(count)
    ]
    keys = list(map(np.asarray, keys[: 8 if len(shape) > 1 else None]))
    if not shape:
        axis = -1
    agree(
        lambda: griddle.lexsort([LAYOUTS[layout](key) for key in keys], axis),
        lambda: np.lexsort(keys, axis),
    )


def test_lexsort_takes_a_direction_for_each_key():
    price, shop = [1.5, 2.5, 0.5, 2.5], [1, 0, 1, 1]
    assert griddle.lexsort([price, shop], descending=[True, False]).tolist() == [1, 3, 0, 2]


@given(seeds, st.sampled_from(oracle.ORDERED), shapes, st.sampled_from(["left", "right"]), layouts)
def test_searchsorted(seed, dtype, shape, side, layout):
    keys, values = awkward_keys(seed, dtype, 40), awkward_keys(seed, dtype, shape)
    order, place = np.argsort(keys), LAYOUTS[layout]
    for arguments in [(keys[order], values, side), (keys, values, side, order)]:
        agree(
            lambda given=arguments: griddle.searchsorted(*map(place, given[:2]), *given[2:]),
            lambda given=arguments: np.searchsorted(*given),
        )


@given(
    seeds,
    st.sampled_from(oracle.DTYPES),
    shapes,
    shapes,
    axes,
    st.sampled_from(["raise", "wrap", "clip"]),
    layouts,
)
def test_take(seed, dtype, shape, index_shape, axis, mode, layout):
    x = random_array(seed, dtype, shape)
    indices = np.asarray(random_array(seed, "int8", index_shape) >> seed % 3 + 5)
    agree(
        lambda: griddle.take(LAYOUTS[layout](x), LAYOUTS[layout](indices), axis, mode=mode),
        lambda: np.take(x, indices, axis, mode=mode),
    )


def close(actual, expected):
    assert_close(actual, expected, 200)


right_norms = st.sampled_from([None, "backward", "ortho", "forward"])
norms = right_norms | st.just("other")
signal_dtypes = st.sampled_from(["int16", "float32", "float64", "complex64", "complex128"])
signal_shapes = array_shapes(min_dims=1, max_dims=5, min_side=2, max_side=5)


@given(
    st.sampled_from(["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]),
    seeds,
    signal_dtypes,
    signal_shapes,
    st.none() | st.integers(0, 12),
    st.integers(-3, 2),
    norms,
    layouts,
)
def test_transforms_along_one_axis(name, seed, dtype, shape, n, axis, norm, layout):
    x = random_array(seed, dtype, shape)
    # Of two mistakes, either may be the one that is named.
    mistakes = [n == 0, norm == "other", not -x.ndim <= axis < x.ndim]
    assume(sum(mistakes) + (name in ("rfft", "ihfft") and x.dtype.kind == "c") < 2)
    agree(
        lambda: getattr(griddle.fft, name)(LAYOUTS[layout](x), n, axis, norm),
        lambda: getattr(np.fft, name)(x, n, axis, norm),
        close,
    )


@pytest.mark.filterwarnings("ignore:Passing an array containing `None`")
@given(
    st.sampled_from(["fft", "ifft", "rfft", "irfft"]),
    st.sampled_from(["2", "n"]),
    seeds,
    signal_dtypes,
    signal_shapes,
    st.data(),
)
def test_transforms_along_several_axes(name, suffix, seed, dtype, shape, data):
    x, options = random_array(seed, dtype, shape), {"norm": data.draw(right_norms)}
    if name == "rfft":
        x = x.real
    if data.draw(st.booleans()):
        along = data.draw(st.lists(st.integers(-x.ndim, x.ndim - 1), min_size=1, max_size=5))
        sizes = st.lists(
            st.sampled_from([None, -1, 1, 4, 7]), min_size=len(along), max_size=len(along)
        )
        options |= {"axes": along, "s": data.draw(st.none() | sizes)}
    agree(
        lambda: getattr(griddle.fft, name + suffix)(x, **options),
        lambda: getattr(np.fft, name + suffix)(x, **options),
        close,
    )


def test_the_interval_family():
    x, segments, from_, to = np.arange(10, 20), [0, 2, 2, 5, 6], [7, 0, 1, 2], [4, 0, 0, 3]
    assert griddle.interval_gather(x, segments, from_).tolist() == [17, 18, 11, 12, 13, 12]
    assert griddle.interval_move(x, segments, from_, to).tolist() == [11, 12, 13, 12, 17, 18]
    assert griddle.interval_expand(x[:4], segments).tolist() == [10, 10, 12, 12, 12, 13]
    assert griddle.interval_scatter([1, 2], [0, 2], [1], length=4).tolist() == [0, 1, 2, 0]
    assert griddle.interval_scatter([1, 2], [0, 2], [1], base=[9] * 4).tolist() == [9, 1, 2, 9]
    for place in (np.array, in_shared_memory, griddle.put):
        out = place(np.full((2, 2), 9))
        assert griddle.interval_scatter([1, 2], [0, 2], [1], out=out) is out
        assert np.asarray(out).tolist() == [[9, 1], [2, 9]]
    with pytest.raises(TypeError, match="length is needed"):
        griddle.interval_expand(x[:4], griddle.put(segments))
    with pytest.raises(ValueError, match="position 2"):
        griddle.interval_expand(x[:2], [0, 2, 1])
    with pytest.raises(IndexError, match="position 0"):
        griddle.interval_gather(x, [0, 3], [8])


def test_an_average_of_none_is_no_average():
    x = random_array(1, "float32", 1000)
    close(griddle.spectrum(x, 64, average=None), oracle.spectrum(x, 64))


def test_the_spectrum_of_radio_samples():
    tone = 100 * np.exp(2j * np.pi * np.arange(256) * -5 / 64)
    pairs = np.round(tone.view("float64")).astype("int8")
    level = griddle.spectrum(pairs, 64, window=None, average=True, iq=True, shift=True, db=True)
    assert (level.dtype, level.shape, level.argmax()) == ("float32", (64,), 32 - 5)
    assert level.max() == pytest.approx(20 * np.log10(6400), abs=0.05)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_out_may_have_any_layout_or_be_the_input(layout):
    x = random_array(2, "int64", (30, 40))
    out = LAYOUTS[layout](np.zeros_like(x))
    assert griddle.sort(x, 0, out=out) is out
    assert np.array_equal(out, np.sort(x, 0))
    assert griddle.cumsum(out, 1, out=out) is out
    assert np.array_equal(out, np.sort(x, 0).cumsum(1))


@pytest.mark.parametrize("place", [np.array, in_shared_memory, griddle.put])
def test_out_may_overlap_the_input(place):
    x = place(np.arange(10))
    griddle.cumsum(x[:8], out=x[2:])
    assert np.asarray(x).tolist() == [0, 1, *np.arange(8).cumsum()]


@pytest.mark.parametrize("place", [np.array, in_shared_memory])
def test_a_failed_call_leaves_out_as_it_was_and_usable(place):
    out = place(np.array([7, 8]))
    with pytest.raises(IndexError, match="index 3 at position 1") as caught:
        griddle.take([1, 2, 3], [0, 3], out=out)
    assert (caught.value.code, caught.value.retryable) == ("index_out_of_range", False)
    assert griddle.cumsum(out).tolist() == [7, 15]


@pytest.mark.parametrize(
    ("call", "exception", "words"),
    [
        (lambda: griddle.sort(["a", "b"]), TypeError, "no dtype <U1"),
        (lambda: griddle.cumsum(np.ones(2, "m8[s]")), TypeError, "no dtype timedelta64"),
        (lambda: griddle.cumsum([1, None]), TypeError, "no dtype object"),
        (lambda: griddle.sort([1j]), TypeError, "cannot order complex"),
        (lambda: griddle.sort(np.ma.array([1, 2], mask=[0, 1])), TypeError, "mask"),
        (lambda: griddle.sort([1], kind="bogo"), ValueError, "kind"),
        (lambda: griddle.sort([1], 1), np.exceptions.AxisError, "axis 1"),
        (lambda: griddle.take([1], [0.5]), TypeError, "indices must be integers"),
        (lambda: griddle.take([1], [0], mode="edge"), ValueError, "edge"),
        (lambda: griddle.searchsorted([1], [0], "middle"), ValueError, "middle"),
        (lambda: griddle.scan([1], "mean"), ValueError, "mean"),
        (lambda: griddle.scan([1.5], "or"), TypeError, "integers or bool"),
        (lambda: griddle.cumsum([1, 2], segments=[0, 3]), ValueError, "item count"),
        (lambda: griddle.cumsum([1, 2], out=np.empty(3)), ValueError, "shape"),
        (lambda: griddle.cumsum([1, 2], out=[0, 0]), TypeError, "must be an array"),
        (lambda: griddle.sort([1.5], out=np.empty(1, int)), TypeError, "float64 into"),
        (lambda: griddle.sort([1], out=np.broadcast_to(0, 1)), ValueError, "read-only"),
        (lambda: griddle.lexsort([[1], [1, 2]]), ValueError, "same shape"),
        (lambda: griddle.lexsort(np.ones((9, 2, 2))), ValueError, "8 keys"),
        (lambda: griddle.spectrum([1.0], 0), ValueError, "size"),
        (lambda: griddle.spectrum([1.0], 1, window="kaiser"), ValueError, "kaiser"),
        (lambda: griddle.spectrum([1.0], 2, window=np.ones(2)), TypeError, "name of one"),
        (lambda: griddle.scan([1], initial=0.5), ValueError, "cannot start from 0.5"),
        (lambda: griddle.scan(np.uint8([1]), "max", initial=np.int64(300)), ValueError, "300"),
        (lambda: griddle.searchsorted([1, 2], 1, sorter=[0, -1]), ValueError, "sorter"),
        (lambda: griddle.empty(-1), ValueError, "negative"),
        (lambda: griddle.empty(1 << 60), MemoryError, "larger than"),
        (lambda: griddle.cumsum(np.ones((1,) * 33), 0), ValueError, "32"),
    ],
)
def test_a_wrong_call_names_its_cause(call, exception, words):
    with pytest.raises(exception, match=words):
        call()
    assert griddle.cumsum([1, 2]).tolist() == [1, 3]


@pytest.mark.parametrize(
    "make", [griddle.put, griddle.defer, lambda value: griddle.defer(griddle.put(value))]
)
def test_an_initial_value_that_is_not_on_the_host_must_fit_the_scan(make):
    def scan(dtype, initial):
        items = griddle.defer(np.array([1, 2], dtype))
        return griddle.chain(griddle.scan(items, "max", initial=make(initial))).tolist()

    for dtype, initial in [
        ("int64", 0.5),
        ("int8", 1000),
        ("uint64", -1),
        ("int8", np.nan),
        ("bool", 2),
    ]:
        with pytest.raises(ValueError, match="cannot start from"):
            scan(dtype, initial)
    for dtype, initial in [("int8", 100), ("uint64", 100), ("int64", 100.0), ("float32", 100.0)]:
        assert scan(dtype, initial) == [100, 100]
    with pytest.raises(ValueError, match="imaginary"):
        scan("float64", 1j)


def test_a_scan_continues_from_the_last_result_of_another():
    x = np.int8([100, 100])
    assert griddle.scan(x, initial=griddle.cumsum(griddle.put(x))[-1]).tolist() == [300, 400]
    total = griddle.take(griddle.cumsum(griddle.defer(x)), -1)
    assert griddle.chain(griddle.scan(x, initial=total)).tolist() == [300, 400]
    with pytest.raises(TypeError, match="int8 may not hold a deferred initial of int64"):
        griddle.scan(x, "max", initial=total)


@pytest.mark.parametrize(("dtype", "most"), [("int8", 127), (">i2", 32767), ("float16", 2048)])
@pytest.mark.parametrize(
    "call",
    [
        lambda n, out: griddle.argsort(np.arange(n + 1), out=out(n + 1)),
        lambda n, out: griddle.argsort(np.arange(2 * n + 2).reshape(-1, 2), 0, out=out((n + 1, 2))),
        lambda n, out: griddle.chain(
            griddle.argsort(griddle.defer(np.arange(n + 1))), out=out(n + 1)
        ),
        lambda n, out: griddle.lexsort([np.arange(n + 1)] * 9, out=out(n + 1)),
        lambda n, out: griddle.searchsorted(np.arange(n), [n], out=out(1)),
        lambda n, out: griddle.searchsorted(np.arange(n), [-1, 2**70], out=out(2)),
    ],
)
def test_an_out_must_hold_every_index_that_could_come(call, dtype, most):
    def out(shape):
        return np.zeros(shape, dtype)

    assert call(most, out).max() == most
    with pytest.raises(TypeError, match=f"indices up to {most + 1}"):
        call(most + 1, out)
