"""Sorts past 32 bits through CUB, which takes what our own kernels cannot."""

import numpy as np
import pytest
from oracle import assert_same

from kernels.test_huge import runs, sample

pytestmark = pytest.mark.huge


@pytest.fixture
def client(start_daemon, cuda_daemon):
    with start_daemon(cuda_daemon.backend, own_kernels=0).connect() as connection:
        yield connection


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
