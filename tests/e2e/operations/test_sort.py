"""Sort and argsort."""

import numpy as np
import oracle
import pytest
from oracle import ORDERED, assert_same, awkward_keys, random_array


def check_both(client, keys, descending, place):
    options = {"descending": descending, "place": place}
    assert_same(client.run("sort", keys, **options), oracle.sort(keys, descending))
    assert_same(client.run("argsort", keys, **options), oracle.argsort(keys, descending))


def check_unbatched_sort(client, keys, descending):
    # A profiled job is never part of a batch.
    result = client.run("sort", keys, descending=descending, profile=True)
    assert_same(result, oracle.sort(keys, descending))


def keys_with_nans(seed, dtype, count, nans, step):
    keys = random_array(seed, dtype, count)
    keys[::step] = np.resize(np.array(nans, dtype), keys[::step].size)
    return keys


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ORDERED)
def test_every_dtype_and_direction(client, dtype):
    for seed, shape in enumerate([1, 48, 49, 4097, 100_003, (3, 7001)]):
        for descending in (False, True):
            check_both(client, awkward_keys(seed, dtype, shape), descending, "array")


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ORDERED)
def test_counts_around_those_at_which_the_kernels_change(client, dtype):
    for edge in [1 << 10, 1 << 14, 1 << 15, 1 << 16]:
        for count in (edge - 1, edge, edge + 1):
            keys = awkward_keys(count, dtype, count)
            for descending in (False, True):
                check_unbatched_sort(client, keys, descending)


@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ORDERED)
def test_whole_tiles_and_a_part_of_one(client, dtype):
    """Up to 32 KiB of wide keys would be ranked, and not merged."""
    size = np.dtype(dtype).itemsize
    whole = (32 << 10) // size if size >= 4 else 1024
    for rest, descending in [(1, False), (65, True), (1023, False)]:
        check_unbatched_sort(client, awkward_keys(rest, dtype, whole + rest), descending)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("nans", [[np.nan], [-np.nan], [np.nan, -np.nan]])
@pytest.mark.parametrize("descending", [False, True])
def test_nans_of_either_sign_go_last(client, dtype, nans, descending):
    for count, step in [
        (1, 1),
        (5000, 1),
        (5000, 4999),
        (140_000, 1),
        (140_000, 139_999),
        (4_500_001, 1013),
    ]:
        keys = keys_with_nans(count, dtype, count, nans, step)
        result = client.run("sort", keys, place="buffer", descending=descending)
        numbers = np.sort(keys[~np.isnan(keys)])
        expected = np.concatenate([numbers[::-1] if descending else numbers, keys[::step]])
        assert_same(result, expected)


@pytest.mark.parametrize(
    ("keys", "descending", "order"),
    [
        (np.array([2, -np.nan, -np.inf, np.nan, np.inf, -1]), False, [2, 5, 0, 4, 1, 3]),
        (np.array([0.0, -0.0, -1, 0.0, -0.0]), False, [2, 0, 1, 3, 4]),
        (np.array([5, -(2**31), 5, 0, 2**31 - 1, 0], "int32"), True, [4, 0, 2, 3, 5, 1]),
        (np.array(7), False, [0]),
    ],
)
def test_known_orders(client, keys, descending, order):
    assert client.run("argsort", keys, descending=descending).tolist() == order


@pytest.mark.parametrize("shape", [(70_001, 3), (3, 70_001)])
def test_more_rows_than_a_grid_dimension(client, shape):
    check_both(client, awkward_keys(3, "float32", shape), False, "buffer")


@pytest.mark.parametrize("count", [1000, 3_000_017])
@pytest.mark.parametrize("method", ["sort", "argsort"])
def test_in_place(client, count, method):
    keys = random_array(2, "int64", count)
    expected = getattr(oracle, method)(keys, False)
    array = client.upload(keys)
    client.call(method, {"in": array, "out": array})
    assert_same(client.download(array, keys.nbytes), expected)

    buffer = client.attach(keys.nbytes)
    operand = buffer.put(keys)
    client.call(method, {"in": operand, "out": operand})
    assert_same(buffer.view("int64", count), expected)


@pytest.mark.huge
def test_count_just_under_32_bits(client):
    count = 2**32 - 1
    buffer = client.attach(count + 1)
    buffer.bytes.reshape(-1, 256)[:] = np.arange(256, dtype="uint8")
    operand = {"dtype": "uint8", "shape": [count], **buffer.at(0)}
    client.call("sort", {"in": operand, "out": operand})
    for value in range(256):
        assert np.all(buffer.bytes[:count][value << 24 : (value + 1) << 24] == value)
