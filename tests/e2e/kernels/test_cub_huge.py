"""Counts past 32 bits through CUB, which takes what our own kernels cannot."""

import numpy as np
import pytest
from oracle import assert_same
from wire import inline

from kernels.test_huge import sample

pytestmark = pytest.mark.huge


@pytest.fixture
def client(start_daemon, cuda_daemon):
    with start_daemon(cuda_daemon.backend, own_kernels=0).connect() as connection:
        yield connection


def runs(client, values, ends):
    """An array in which each value is repeated up to its end."""
    array = client.new() | {"dtype": values.dtype.name, "shape": [ends[-1]]}
    job = {"in": inline(values), "segments": inline([0, *ends]), "out": array}
    client.call("interval_expand", job)
    return {"array": array["array"]}


@pytest.mark.parametrize("count", [2**31 + 5, 2**32 + 5000])
@pytest.mark.parametrize(
    ("in_dtype", "out_dtype", "exclusive"),
    [("uint8", "uint8", False), ("uint32", "uint32", True), ("int8", "int64", False)],
)
def test_cuda_sums_past_an_int(client, count, in_dtype, out_dtype, exclusive):
    threes = runs(client, np.array([3], in_dtype), [count])
    out = client.new() | {"dtype": out_dtype}
    client.call("scan", {"in": threes, "out": out, "exclusive": exclusive})
    positions, sums = sample(client, {"array": out["array"]}, count)
    assert_same(sums, (3 * (positions + (not exclusive))).astype(out_dtype))


@pytest.mark.parametrize(
    ("dtype", "count"), [("uint8", 2**32 + 5), ("float32", 2**31 - 1), ("float32", 2**32 + 5)]
)
def test_cuda_sorts_past_an_int(client, dtype, count):
    """Narrow keys take other kernels, and float32 takes a narrow count for as long as it can."""
    keys = runs(client, np.array([2, 3, 1], dtype), [count // 2, count - 4, count])
    out = client.new()
    client.call("sort", {"in": keys, "out": out})
    positions, items = sample(client, {"array": out["array"]}, count)
    assert_same(items, (1 + (positions >= 4) + (positions >= count // 2 + 4)).astype(dtype))
