"""Jobs at the limits of 32-bit positions and of a chunk, made and sampled on the GPU."""

import numpy as np
import pytest
from oracle import assert_same, assert_transform, random_array
from wire import decode, inline

pytestmark = pytest.mark.huge

ODD = 0x9E3779B1


@pytest.fixture
def client(cuda_daemon):
    with cuda_daemon.connect() as connection:
        yield connection


def runs(client, values, ends):
    """An array in which each value is repeated up to its end."""
    array = client.new() | {"dtype": values.dtype.name, "shape": [ends[-1]]}
    job = {"in": inline(values), "segments": inline([0, *ends]), "out": array}
    client.call("interval_expand", job)
    return {"array": array["array"]}


def copies(client, value, count):
    return runs(client, np.array([value], "uint32"), [count])


def sample(client, array, count):
    """Some positions, with both ends, and the items there."""
    anywhere = np.random.default_rng(1).integers(0, count, 50_000)
    positions = np.concatenate([anywhere, np.arange(10), count - 1 - np.arange(10)])
    return positions, decode(client.call("gather", {"in": array, "indices": inline(positions)}))


@pytest.mark.parametrize("cut", [None, 2**32 + 1])
def test_cuda_sums_past_32_bits(client, cut):
    count = 2**32 + 5
    array = copies(client, ODD, count)
    segments = {"segments": inline([0, cut, count])} if cut else {}
    client.call("scan", {"in": array, "out": array} | segments)
    positions, sums = sample(client, array, count)
    terms = np.where(positions >= (cut or count), positions - (cut or 0), positions) + 1
    assert_same(sums, terms.astype("uint32") * np.uint32(ODD))


@pytest.mark.parametrize(("count", "step"), [(2**31 - 1, 2), (2**31, 2), (2**32 + 1, 1)])
def test_cuda_sorts_up_to_the_partitions_limit_and_past_32_bits(client, count, step):
    """The multiples of an odd number take every value before they repeat one."""
    array = copies(client, ODD * step % 2**32, count)
    client.call("scan", {"in": array, "out": array, "exclusive": count != 2**31 - 1})
    out = client.new()
    client.call("sort", {"in": array, "out": out})
    positions, keys = sample(client, {"array": out["array"]}, count)
    # The inclusive scan leaves out 0, and the longest has it twice.
    ranks = np.maximum(positions + 2**32 // step - count, 0)
    assert_same(keys, (ranks * step).astype("uint32"))


def test_cuda_transforms_in_the_largest_chunk_and_a_tail(client):
    kinds, rows = random_array(1, "complex64", (7, 4096)), 16384 + 5
    batch, out = client.new(), client.new()
    picks = {"indices": inline(np.arange(rows)), "axis": 0, "mode": "wrap"}
    client.call("gather", {"in": inline(kinds), "out": batch} | picks)
    client.call("fft", {"in": {"array": batch["array"]}, "out": out, "wait_for_plan": True})
    sampled = np.array([0, 4096, 16383, 16384, rows - 1])
    job = {"in": {"array": out["array"]}, "indices": inline(sampled), "axis": 0}
    assert_transform(decode(client.call("gather", job)), "fft", kinds[sampled % 7])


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


def test_cuda_scans_columns_and_moves_intervals_past_32_bits(client):
    rows, columns = 2**20 + 3, 4099
    plane = runs(client, np.array([1], "uint8"), [rows * columns])
    shaped = plane | {"dtype": "uint8", "shape": [rows, columns]}
    client.call("scan", {"in": shaped, "out": shaped, "axis": 0})
    positions, sums = sample(client, plane, rows * columns)
    assert_same(sums, (positions // columns + 1).astype("uint8"))

    first, count = 2**32 + 7, 100_000
    job = {"in": plane, "segments": inline([0, count]), "from": inline([first])}
    moved = client.call("interval_gather", job | {"out": {"dtype": "uint8", "shape": [count]}})
    assert_same(decode(moved), ((first + np.arange(count)) // columns + 1).astype("uint8"))
