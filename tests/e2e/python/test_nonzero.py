"""Results whose length the device decides, from Python."""

import griddle
import numpy as np
import oracle
import pytest
from daemons import wait_until
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_same, random_array, seeds

from python.test_memory import MIB, requests_made_by
from python.test_operations import LAYOUTS, layouts, shapes


def sparse(seed, dtype, shape, density):
    items = random_array(seed, dtype, shape)
    items[np.random.default_rng(seed).random(shape) >= density] = 0
    return items


@given(seeds, st.sampled_from(oracle.DTYPES), shapes, st.sampled_from([0, 0.3, 1]), layouts)
def test_the_positions_are_numpys(in_python, seed, dtype, shape, density, layout):
    x = sparse(seed, dtype, shape, density)
    operand = LAYOUTS[layout](x)
    later = griddle.defer(operand)
    for name in ["flatnonzero", "argwhere"]:
        function, expected = getattr(griddle, name), getattr(np, name)(x)
        result = function(operand)
        assert isinstance(result, griddle.DeviceArray) == layout.startswith("resident")
        assert_same(np.asarray(result), expected)
        assert_same(griddle.chain(function(later)), expected)
    if x.ndim:
        in_chain = griddle.chain(later, *griddle.nonzero(later))[1:]
        for columns in [griddle.nonzero(operand), in_chain]:
            assert type(columns) is tuple
            assert_same(np.stack(columns), np.stack(np.nonzero(x)))


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize("count", [1000, 200_000])
@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_later_steps_read_the_true_length(in_python, count, density, resident):
    x = sparse(1, "int32", (count // 4, 4), density)
    later = griddle.defer(x)
    where = griddle.flatnonzero(later)
    keys, places = griddle.sort_by_key(griddle.take(later, where), where)
    sums = griddle.cumulative_sum(keys, include_initial=True)
    deferred = where, places, sums, griddle.take(sums, -1), griddle.sort(later)

    results = []
    requests = requests_made_by(lambda: results.extend(griddle.chain(*deferred, resident=resident)))
    assert requests == 1 or resident or count > 1000
    kept = x[x != 0]
    expected = [
        np.flatnonzero(x),
        np.flatnonzero(x)[np.argsort(kept, stable=True)],
        np.append(0, np.sort(kept).cumsum()),
        kept.sum(),
        np.sort(x),
    ]
    for actual, wanted in zip(results, expected, strict=True):
        assert_same(np.asarray(actual), np.asarray(wanted))


def test_a_counted_result_can_be_named(in_python):
    griddle.put(griddle.argwhere(griddle.defer(np.eye(2))), "diagonal")
    assert griddle.lookup("diagonal").get().tolist() == [[0, 0], [1, 1]]
    griddle.remove("diagonal")


@pytest.fixture
def tight(start_daemon, backend):
    daemon = start_daemon(backend, pinned_bytes="8M", device_bytes="32M", pool_floor_bytes=0)
    with griddle.Client(daemon.socket):
        yield daemon


def test_a_result_keeps_only_the_memory_of_its_rows(tight):
    x = griddle.put(sparse(1, "int8", MIB // 2, 0.001))
    before = griddle.status()["device_bytes"]
    where = griddle.flatnonzero(x)
    wait_until(
        lambda: griddle.status()["device_bytes"] - before < 4 * where.nbytes,
        "the room for more rows to be freed",
    )


@pytest.mark.parametrize("place", [np.array, griddle.put])
@pytest.mark.parametrize(("mebibytes", "density"), [(26, 0.001), (4, 0.2)])
def test_the_capacity_follows_the_count_if_memory_is_short(tight, place, mebibytes, density):
    x = sparse(1, "int64", (mebibytes, MIB // 8), density).view("int8")
    operand = place(x)
    assert_same(np.asarray(griddle.argwhere(operand)), np.argwhere(x))
    later = griddle.defer(operand)
    kept = griddle.take(later, griddle.flatnonzero(later))
    assert_same(griddle.chain(griddle.cumsum(kept, dtype="int8")), x[x != 0].cumsum(dtype="int8"))
    del operand, later, kept
    tight.wait_for(arrays=0)


def test_a_result_that_cannot_fit_is_a_memory_error(tight):
    with pytest.raises(griddle.OutOfMemoryError, match="device_bytes"):
        griddle.flatnonzero(griddle.put(np.ones(8 * MIB, bool)))
    tight.wait_for(arrays=0)


@pytest.mark.parametrize(
    "use",
    [
        len,
        griddle.fft.fft,
        griddle.fft.fftshift,
        lambda where: where.reshape(2, -1),
        lambda where: griddle.sort(where, segments=[0, 4]),
        lambda where: griddle.interval_expand(where, [0, 1, 2, 3, 4]),
        lambda where: griddle.chain(where, out=np.empty(4, int)),
    ],
)
def test_what_needs_the_length_ahead_is_refused(use):
    with pytest.raises(TypeError, match="not known"):
        use(griddle.flatnonzero(griddle.defer([0, 1, 0, 1])))


def test_a_scalar_has_no_tuple_of_indices():
    with pytest.raises(ValueError, match="at least one axis"):
        griddle.nonzero(1)
