"""The kernels of top and quantile, at the edges of their tiles and of their ways."""

import numpy as np
import pytest
from oracle import assert_same, awkward_keys, random_array
from ranked import check_quantile, check_top


def rows_of_each_kind(dtype, columns):
    """Random, full of ties and extremes, sorted, reversed, constant, and of three values."""
    random = random_array(1, dtype, columns)
    if dtype.endswith("int64"):
        random >>= 12
    awkward = awkward_keys(3, dtype, columns) if "float" in dtype else random // 2
    few = random[np.random.default_rng(1).integers(0, 3, columns)]
    ordered = np.sort(random)
    return np.stack([random, awkward, ordered, ordered[::-1], np.full_like(few, few[0]), few])


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(
    ("dtype", "columns", "k"),
    [
        ("float32", 33_001, 5),
        ("int8", 13, 13),
        ("float64", 256, 8),
        ("float16", 257, 100),
        ("int64", 9001, 130),
        ("uint16", 9001, 300),
        ("float32", 40_961, 1025),
        ("float64", 32_769, 9000),
    ],
)
def test_top_by_each_way(own_kernels, dtype, columns, k):
    values = rows_of_each_kind(dtype, columns)
    check_top(own_kernels, values, k, axis=1)
    check_top(own_kernels, values, k, axis=1, smallest=True, kth=True)


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(
    ("dtype", "columns"),
    [
        ("float32", 24_577),
        ("float32", 3),
        ("float64", 200),
        ("float16", 513),
        ("int64", 4096),
        ("float64", 4097),
        ("uint8", 120_001),
    ],
)
def test_quantiles_by_each_way(own_kernels, dtype, columns):
    values = rows_of_each_kind(dtype, columns)
    check_quantile(own_kernels, values, [0, 0.5, 0.999], axis=1, skip_nan=True)
    check_quantile(own_kernels, values, 0.3, axis=1)


@pytest.mark.gpu_sized
def test_a_row_that_takes_several_levels_and_rounds(client):
    values = random_array(1, "float32", 2**22 + 1)
    check_quantile(client, values, [0.5, 1])
    best = np.sort(values)[::-1]
    for k in (100, 100_000):
        assert_same(client.run("top", values, k=k, place="array"), best[:k])


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_searches_in_rows_that_share_a_block(own_kernels, dtype):
    keys, values = np.sort(awkward_keys(3, dtype, (9, 64))), awkward_keys(3, dtype, (9, 300))
    for side in ("left", "right"):
        answer = np.array([np.searchsorted(*row, side) for row in zip(keys, values, strict=True)])
        assert_same(own_kernels.run("searchsorted", keys, values=values, side=side), answer)


@pytest.mark.gpu_sized
def test_rows_with_values_enough_for_a_tree_each(client):
    keys, values = np.sort(random_array(1, "int8", (2, 99))), random_array(2, "int8", (2, 2**22))
    answer = np.array([np.searchsorted(*row) for row in zip(keys, values, strict=True)])
    assert_same(client.run("searchsorted", keys, values=values, place="array"), answer)
