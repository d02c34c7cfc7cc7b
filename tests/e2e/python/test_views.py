"""Views of resident and shared arrays behave as NumPy's do."""

import gc
import math
import pickle
import random

import griddle
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices
from operations.clients import in_shared_memory
from oracle import assert_same, random_array, seeds

from python.test_memory import MIB, requests_made_by
from python.test_requests import at_job


@st.composite
def changes(draw, shape):
    """A function that makes a view of an array of this shape, given NumPy or Griddle."""
    kind = draw(st.sampled_from(["index", "index", "transpose", "reshape", "broadcast"]))
    if kind == "index":
        index = draw(basic_indices(shape, allow_newaxis=True))
        # With an ellipsis, one item is a view too.
        parts = index if isinstance(index, tuple) else (index,)
        is_item = np.isscalar(np.empty(shape)[index])
        return lambda _, x: x[(*parts, ...) if is_item else index]
    if kind == "transpose":
        order = draw(st.permutations(range(len(shape))))
        return lambda _, x: x.transpose(order)
    if kind == "broadcast":
        wanted = (2, *(draw(st.integers(0, 3)) if length == 1 else length for length in shape))
        return lambda xp, x: xp.broadcast_to(x, wanted)
    left, lengths = math.prod(shape), []
    for _ in range(draw(st.integers(0, 3))):
        lengths.append(draw(st.sampled_from([n for n in range(1, left + 2) if left % n == 0])))
        left //= lengths[-1]
    return lambda _, x: x.reshape(*lengths, left)


@given(seeds, st.sampled_from(oracle.DTYPES), array_shapes(min_dims=0, max_side=6), st.data())
def test_a_view_has_numpys_items_strides_and_base(in_python, seed, dtype, shape, data):
    base = expected = random_array(seed, dtype, shape)
    resident = view = griddle.put(base)
    for _ in range(3):
        change = data.draw(changes(expected.shape))
        expected, view = change(np, expected), change(griddle, view)
        assert_same(view.get(), expected)
    assert_same(view.copy().get(), expected)
    if expected.size and np.shares_memory(expected, base):
        is_long = np.array(expected.shape) > 1
        assert np.array_equal(np.array(view.strides)[is_long], np.array(expected.strides)[is_long])

    values = random_array(seed + 1, dtype, expected.shape)
    if expected.flags.writeable:
        expected[...] = values
        view.set(values)
    elif expected.size:
        with pytest.raises(ValueError, match="read-only"):
            griddle.copy(values, out=view)
    assert_same(resident.get(), base)


def place_for(rng, shape):
    """A function that picks a view of this shape from a cube with sides of 8."""
    index = []
    for length in shape:
        step = int(rng.choice([1, 1, 2, -1, -2]))
        reach = (length - 1) * abs(step)
        first = int(rng.integers(8 - reach))
        index += [(slice(first, first + reach + 1), slice(None, None, step))]
    if rng.random() < 0.4:
        first = int(rng.integers(4))
        return lambda cube: cube.reshape(-1)[first : first + math.prod(shape)].reshape(shape)
    order, plane = rng.permutation(3).tolist(), int(rng.integers(2))
    ranges, steps = zip(*index, strict=True)
    return lambda cube: cube.transpose(order)[plane][ranges][steps]


#: Each takes NumPy or Griddle and two arrays of one shape, and gives a result of that shape.
CALLS = {
    "copy": lambda xp, a, b, **out: xp.copy(a, **out),
    "scan": lambda xp, a, b, **out: xp.cumsum(a, 0, a.dtype, **out),
    "sort": lambda xp, a, b, **out: xp.sort(a, 1, **out),
    "take": lambda xp, a, b, **out: xp.take(a, b, mode="wrap", **out),
    "checked take": lambda xp, a, b, **out: xp.take(a, np.arange(len(a))[::-1], 0, **out),
}


@given(
    seeds,
    st.sampled_from(list(CALLS)),
    st.sampled_from(["int8", "uint8", "int16"]),
    st.sampled_from([None, "cube"]),
    st.sampled_from(["call", "chain", "chain with a timeout"]),
)
def test_out_may_overlap_the_inputs_in_any_way(in_python, seed, name, dtype, array_name, way):
    rng, cube = np.random.default_rng(seed), random_array(seed, dtype, (8, 8, 8))
    resident, shape = griddle.put(cube, array_name), rng.integers(1, 5, 2).tolist()
    a, b, out = (place_for(rng, shape) for _ in range(3))
    expected = CALLS[name](np, a(cube), b(cube))
    if way == "call":
        CALLS[name](griddle, a(resident), b(resident), out=out(resident))
    else:
        result = CALLS[name](griddle, griddle.defer(a(resident)), b(resident))
        later = [griddle.sort(result, None), griddle.sort(griddle.defer(b(resident)), None)]
        with griddle.options(timeout=None if way == "chain" else 1000):
            _, *lines = griddle.chain(result, *later, out=[out(resident), None, None])
        assert_same(lines[0], np.sort(expected, None))
        assert_same(lines[1], np.sort(b(cube), None))
    out(cube)[...] = expected
    assert_same(resident.get(), cube)
    if array_name:
        griddle.remove(array_name)


@pytest.mark.parametrize("values", [np.s_[:4, 1], np.s_[:0:-1, 1], np.s_[2, 1:]])
def test_two_outputs_may_lie_among_each_other(in_python, values):
    table = random_array(1, "int32", (5, 5))
    resident, keys = griddle.put(table), np.s_[:4, 0]
    pair = resident[keys], resident[values]
    griddle.sort_by_key(*pair, out=pair)
    order = np.argsort(table[keys])
    table[keys], table[values] = table[keys][order], table[values][order]
    assert_same(resident.get(), table)


def test_the_other_operations_take_views(in_python):
    x = random_array(1, "float64", (16, 6))
    view, out = griddle.put(x).T[::-1], griddle.put(np.zeros((16, 6), complex))
    griddle.fft.fft(view, out=out.T)
    oracle.assert_close(out.get().T, np.fft.fft(x.T[::-1]), 200)
    oracle.assert_close(griddle.spectrum(view, 8).get(), griddle.spectrum(x.T[::-1], 8), 200)
    assert_same(griddle.lexsort(view).get(), np.lexsort(x.T[::-1]))

    table = griddle.put(np.zeros((3, 2), int))
    griddle.interval_scatter([1, 2], [0, 2], [1], out=table.T)
    assert table.get().tolist() == [[0, 0], [1, 0], [2, 0]]


def test_views_take_no_request_and_only_those_out_of_c_order_send_strides(in_python):
    def note(send, parameters):
        sent.append("strides" in parameters["in"])
        send()

    x, sent = griddle.put(np.ones((4, 6))), []
    assert (
        requests_made_by(lambda: griddle.broadcast_to(x.T[::2].reshape(3, 2, 2), (5, 3, 2, 2))) == 0
    )
    for view in [x.T.T, x[None, 1:], x[1:2:5, 2:], x[::-1][::-1], x[:, 1]]:
        with at_job(0, note):
            griddle.cumsum(view)
    assert sent == [False, False, False, False, True]
    assert requests_made_by(griddle.sort, x.T, None) == 1
    assert requests_made_by(griddle.copy, x[1:], out=x[:-1]) == 1


def test_assignment_broadcasts_and_casts(in_python):
    x = np.zeros((3, 4), "uint8")
    resident = griddle.put(x)
    for index, values in [(..., 7), (np.s_[:, ::2], [1.9, 2]), (1, np.eye(1, 4)), ((2, 3), 9)]:
        x[index] = resident[index] = values
        assert_same(resident.get(), x)
    x[1:], resident[1:] = x[1, ::-1], resident[1, ::-1]
    resident[0] = griddle.sort(griddle.defer(resident[1]))
    assert_same(resident.get(), np.stack([np.sort(x[1]), *x[1:]]))
    with pytest.raises(OverflowError):
        resident.set(256)
    with pytest.raises(ValueError, match="broadcast"):
        resident.set([1, 2, 3])
    with pytest.raises(TypeError, match="int64 into an out of uint8"):
        resident.set(griddle.put(1))


def test_floats_can_be_given_integers_of_any_size(in_python):
    resident = griddle.put(np.zeros(2))
    resident.set([10**30, -1])
    assert resident.get().tolist() == [1e30, -1]


@pytest.mark.parametrize("name", [None, "swapped"])
def test_an_item_keeps_its_value_as_numpys_scalars_do(in_python, name):
    x = np.arange(8).reshape(2, 4)
    resident = griddle.put(x, name)
    first, first_place = resident[0, 0], resident[0, 0, ...]
    for array in (x, resident):
        array[0, 0], array[1, 3] = array[1, 3], array[0, 0]
        random.Random(1).shuffle(array[1])
    assert_same(resident.get(), x)
    assert (first.get(), first_place.get()) == (0, 7)
    if name:
        griddle.remove(name)


@pytest.mark.parametrize("place", [np.array, griddle.put])
def test_a_deferred_reshape_of_a_view_is_read_when_its_chain_runs(in_python, place):
    x = place(np.zeros((2, 3), "int32"))
    later = griddle.defer(x.T).reshape(6)
    x[...] = [[0, 1, 2], [3, 4, 5]]
    assert griddle.chain(later).tolist() == [0, 3, 1, 4, 2, 5]
    assert griddle.chain(griddle.cumsum(later)).tolist() == [0, 3, 4, 8, 10, 15]


@pytest.mark.parametrize(
    ("change", "exception", "words"),
    [
        (lambda x: x[:, 3], IndexError, "axis 1 with size 3"),
        (lambda x: x[..., ...], IndexError, "single ellipsis"),
        (lambda x: x[::0], ValueError, "step cannot be zero"),
        (lambda x: x[True], TypeError, "griddle.take"),
        (lambda x: x[np.array([0])], TypeError, "griddle.take"),
        (lambda x: x.transpose(0), ValueError, "2 dimensions"),
        (lambda x: x.transpose(0, 0), ValueError, "repeated axis"),
        (lambda x: x.swapaxes(0, 2), IndexError, "axis 2"),
        (lambda x: griddle.broadcast_to(x, (2, 4)), ValueError, "broadcast"),
        (lambda x: griddle.broadcast_to(x, (2, 3))[0].set(0), ValueError, "read-only"),
        (lambda x: x[0, 0].set(0), ValueError, "read-only"),
        (lambda x: griddle.take(x, 0, out=x[0, 1]), ValueError, "read-only"),
    ],
)
def test_a_wrong_view_names_its_cause(in_python, change, exception, words):
    with pytest.raises(exception, match=words):
        change(griddle.put(np.ones((2, 3))))


@pytest.mark.usefixtures("small_daemon")
def test_a_view_of_a_name_can_be_pickled_and_goes_stale():
    view = pickle.loads(pickle.dumps(griddle.put([[1, 2], [3, 4]], "table").T[::-1]))
    assert view.get().tolist() == [[2, 4], [1, 3]]
    griddle.put([[0, 0], [0, 0]], "table")
    for use in [view.get, view.copy, lambda: view.set(1)]:
        with pytest.raises(griddle.StaleArrayError):
            use()


@pytest.mark.usefixtures("small_daemon")
def test_a_view_too_large_to_pack_on_the_device_is_fetched_in_pieces():
    x = random_array(1, "int32", (3, 1000, 3500))
    resident = griddle.put(x)
    views = (
        resident.T[::-1],
        resident[::-2, :, 1:],
        griddle.broadcast_to(resident[0, 0], (5000, 3500)),
    )
    del resident
    gc.collect()
    assert_same(views[0].get(), x.T[::-1])
    assert_same(views[1].get(), x[::-2, :, 1:])
    assert (views[2].get() == x[0, 0]).all()
    assert_same(griddle.chain(griddle.defer(views[0][:200]).ravel()), x.T[::-1][:200].ravel())


def test_a_large_view_of_pinned_memory_goes_as_strides_unless_it_has_gaps(in_python):
    def note(send, parameters):
        # The request of a small staged call comes packed.
        sent.append(isinstance(parameters, dict) and "strides" in parameters["in"])
        send()

    x, sent = in_shared_memory(random_array(1, "int32", (1024, 600))), []
    for view in [x.T, x, x.T, x[::-1], x[:, ::2], x[:9].T]:
        with at_job(0, note):
            assert_same(griddle.cumsum(view, 1), np.cumsum(view, 1))
    assert sent == [False, False, True, True, False, False]
    expected = np.sort(x[::-1])
    assert_same(griddle.sort(x[::-1], out=x), expected)


def test_a_view_of_pinned_memory_may_be_larger_than_the_device(start_daemon, backend):
    with griddle.Client(start_daemon(backend, device_bytes="8M").socket):
        x = in_shared_memory(random_array(1, "int64", 2 * MIB))
        assert_same(griddle.cumsum(x), np.cumsum(x))
        assert_same(griddle.cumsum(x[::-1]), np.cumsum(x[::-1]))
