"""The kernels that gather, take, search and move intervals, around their tiles."""

import numpy as np
import pytest
from oracle import (
    ORDERED,
    assert_same,
    awkward_keys,
    gather,
    interval,
    offsets_of,
    random_array,
    searchsorted,
)
from wire import Refused

# A gather by parts needs four tiles of indices. The last of these is not full.
PARTS_TILE = 8192
PARTS_INDICES = 4 * PARTS_TILE + 5


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(
    ("dtype", "index_dtype", "mode"),
    [
        ("float32", "int32", "raise"),
        ("uint8", "int64", "wrap"),
        ("int16", "uint32", "clip"),
        ("complex64", "int64", "raise"),
    ],
)
def test_a_gather_by_parts_with_a_tile_that_is_in_order(own_kernels, dtype, index_dtype, mode):
    values, rng = random_array(1, dtype, 20_001), np.random.default_rng(1)
    indices = rng.integers(0, values.size, PARTS_INDICES)
    indices[PARTS_TILE : 2 * PARTS_TILE].sort()
    indices[-PARTS_TILE::3] += -values.size if mode == "raise" else 3 * values.size
    indices = indices.astype(index_dtype)
    result = own_kernels.run("gather", values, indices=indices, mode=mode, place="array")
    assert_same(result, gather(values, indices, mode=mode))


@pytest.mark.memcheck
def test_a_gather_by_parts_names_the_first_bad_index(own_kernels):
    indices = np.random.default_rng(1).integers(0, 5000, PARTS_INDICES)
    indices[[9000, 9512, 30_000]] = 5000, -5001, 2**40
    with pytest.raises(Refused, match="index 5000 at position 9000 is out of range"):
        own_kernels.run("gather", np.arange(5000), indices=indices, place="buffer")


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(
    ("dtype", "shape", "count"),
    [
        ("float32", (131, 75, 1), 90),
        ("uint8", (130, 333, 3), 101),
        ("int16", (129, 50, 8), 50),
        ("float32", (2, 40, 100), 33),
        ("int16", (3, 1000, 1), 999),
        ("uint8", (2, 3, 20_001), 5),
        ("uint8", (1001, 37, 1), 23),
        ("int16", (21, 9, 1), 2501),
        ("int64", (130, 900, 1), 11),
    ],
)
def test_takes_of_rows_and_from_staged_slabs(own_kernels, dtype, shape, count):
    values = random_array(1, dtype, shape)
    indices = np.random.default_rng(1).integers(-shape[1], shape[1], count)
    result = own_kernels.run("gather", values, indices=indices, axis=1, place="array")
    assert_same(result, gather(values, indices, 1))


@pytest.mark.memcheck
@pytest.mark.parametrize("shape", [(130, 50, 1), (2, 50, 7), (2, 0, 7)])
def test_a_take_names_the_first_of_many_bad_indices(own_kernels, shape):
    values, first = random_array(1, "float32", shape), 4321 if shape[1] else 0
    indices = np.arange(9000) + 1000
    indices[:first] = 0
    index = f"index {1000 + first}" if shape[1] else "the index"
    with pytest.raises(Refused, match=f"{index} at position {first} is out of range"):
        own_kernels.run("gather", values, indices=indices, axis=1, place="array")


@pytest.mark.gpu_sized
def test_a_take_from_slabs_that_need_more_than_the_usual_shared_memory(own_kernels):
    values = random_array(1, "float32", (128, 13_001))
    indices = np.random.default_rng(1).integers(-(2**31), 2**31, 13_000).astype("int32")
    result = own_kernels.run("gather", values, indices=indices, axis=1, mode="wrap", place="buffer")
    assert_same(result, values[:, indices % values.shape[1]])


def check_search(client, keys, values):
    for side in ("left", "right"):
        result = client.run("searchsorted", keys, values=values, side=side, place="array")
        assert_same(result, searchsorted(keys, values, side))


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(
    ("dtype", "count", "value_count"),
    [("float32", 4095, 1500), ("float32", 70_000, 9000), ("int64", 70_000, 300), ("uint8", 1, 9)],
)
def test_trees_of_each_depth(own_kernels, dtype, count, value_count):
    keys = np.sort(awkward_keys(count, dtype, count))
    values = np.append(awkward_keys(2, dtype, value_count), keys[:: count // 50 + 1])
    check_search(own_kernels, keys, np.append(values, keys[-1:]))


@pytest.mark.parametrize("dtype", ORDERED)
def test_searches_for_every_other_dtype(own_kernels, dtype):
    def some(seed, dtype):
        small = np.arange(-20, 20).astype(dtype)
        return np.concatenate([awkward_keys(seed, dtype, 99), random_array(seed, dtype, 99), small])

    keys = np.sort(some(1, dtype))
    for value_dtype in ORDERED:
        # NumPy compares these as floats.
        if "uint64" not in (dtype, value_dtype) or "i" not in (dtype[0], value_dtype[0]):
            check_search(own_kernels, keys, some(2, value_dtype))


@pytest.mark.memcheck
@pytest.mark.racecheck
def test_intervals_in_tiles_with_few_segments_and_with_very_many(own_kernels):
    lengths = np.array([4096, 4095, 2, *[0] * 17_000, 1, 0, 0, 3, 9000, *range(99)])
    segments = offsets_of(lengths, "int32")
    count = int(segments[-1])
    source, targets = random_array(1, "int32", count), count - segments[1:]
    starts = np.random.default_rng(1).integers(0, count - lengths + 1)
    operands = {"segments": segments, "from": starts, "to": targets}
    result = own_kernels.run("interval_move", source, out_count=count, place="array", **operands)
    assert_same(result, interval(source, segments, count, starts, targets))


@pytest.mark.gpu_sized
@pytest.mark.parametrize("order", [1, -1], ids=["rising", "falling"])
def test_searches_whose_values_decide_whether_a_tree_is_built(own_kernels, order):
    keys = np.arange(1 << 25) // 2 * 3
    values = np.arange(-5, keys[-1] + 9, 6)[::order].copy()
    check_search(own_kernels, keys, values)
