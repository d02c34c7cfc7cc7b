"""The 16-bit floats in the operations that move, order, scan and transform items."""

import numpy as np
import oracle
import pytest
from expressions import HALVES, random_items, stored, widened
from named_arrays import file_of, restart
from oracle import assert_same, offsets_of
from wire import decode, inline, numpy_dtype

pytestmark = pytest.mark.parametrize("dtype", HALVES)


def any_bits(seed, dtype, shape):
    """Every kind of NaN is among them, and both zeros often."""
    rng = np.random.default_rng(seed)
    bits = rng.integers(0, 1 << 16, shape, "uint16")
    return np.where(rng.random(shape) < 0.1, bits & 0x8000, bits).view(numpy_dtype(dtype))


def values_of(items):
    """A signalling NaN would make NumPy warn."""
    with np.errstate(invalid="ignore"):
        values = widened(items)
        return np.where(np.isnan(values), np.nan, values)


@pytest.mark.memcheck
@pytest.mark.parametrize("shape", [(100,), (5000,), (70_001,), (300, 40), (3, 9000)], ids=str)
def test_sorts_are_stable_put_nan_last_and_keep_each_items_bits(client, dtype, shape):
    keys = any_bits(1, dtype, shape)
    for descending in (False, True):
        order = oracle.argsort(values_of(keys), descending)
        assert_same(client.run("argsort", keys, descending=descending), order)
        result = client.run("sort", keys, descending=descending, place="array")
        assert_same(result, np.take_along_axis(keys, order, -1))


@pytest.mark.memcheck
def test_sorts_with_segments_values_and_further_keys(client, dtype):
    keys, values, second = (any_bits(seed, dtype, 20_000) for seed in range(3))
    for more in ({}, {"segments": offsets_of([3, 0, 50, 15_000, 4947])}):
        order = oracle.argsort(values_of(keys), **more)
        assert_same(client.run("sort", keys, **more), keys[order])
        job, outs = {"in": keys, "values": values, **more}, {"out": {}, "values_out": {}}
        results = client.run_job("sort", job, outs, "inline", 0)
        assert_same(np.stack(results), np.stack([keys[order], values[order]]))
        order = oracle.argsort(values_of(keys), [True, False], then_by=[values_of(second)], **more)
        result = client.run("sort", keys, then_by=[second], descending=[True, False], **more)
        assert_same(result, keys[order])


@pytest.mark.parametrize("many", [False, True])
def test_searches_compare_by_value(client, backend, dtype, many):
    """A GPU has a kernel of its own for many values."""
    count = 200 if not many else 1 << 18 if backend == "cuda" else 5000
    keys = any_bits(1, dtype, 1000)
    keys = keys[oracle.argsort(values_of(keys))]
    rng = np.random.default_rng(2)
    for other in [dtype, "int16", "float64"]:
        values = rng.choice(random_items(rng, other, (500,)), count)
        expected = np.searchsorted(values_of(keys), widened(values), "right")
        result = client.run("searchsorted", keys, values=values, side="right", place="array")
        assert_same(result, expected)


def test_items_are_found_and_gathered(client, dtype):
    items = any_bits(1, dtype, 5000)
    found = client.run("nonzero", items)
    assert_same(found, np.flatnonzero(values_of(items)))
    assert_same(client.run("gather", items, indices=found), items[found])


@pytest.mark.memcheck
@pytest.mark.parametrize("count", [60, 30_000])
def test_scans_work_in_float32_and_round_each_result(client, dtype, count):
    values = np.random.default_rng(1).integers(-3, 20, count).astype("float32")
    items = stored(values, dtype)
    for options in [{}, {"op": "max", "reverse": True}, {"segments": offsets_of([7, count - 7])}]:
        expected = stored(oracle.scan(values, **options), dtype)
        assert_same(client.run("scan", items, **options), expected)
    assert_same(client.run("scan", items, out_dtype="int64"), np.cumsum(values, dtype="int64"))
    assert_same(client.run("scan", values, out_dtype=dtype), stored(np.cumsum(values), dtype))

    keys = np.repeat(any_bits(2, dtype, count // 3), 3)
    assert_same(client.run("scan", values, by=keys), oracle.scan(values, by=values_of(keys)))


def test_a_stream_carries_its_total_in_float32(client, dtype):
    stream, ones = next(client.ids), inline(stored(np.ones(2049), dtype))
    keys = [{"new_stream": stream}, {"stream": stream}]
    parts = [decode(client.call("scan", {"in": ones, **each})) for each in keys]
    assert_same(np.concatenate(parts), stored(np.arange(1, 4099), dtype))


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_in_parts_carries_its_total_in_float32(client, dtype, reverse):
    stream, order = next(client.ids), -1 if reverse else 1
    job = {"in": inline(stored(np.ones(2050), dtype)), "part_of": 4099, "reverse": reverse}
    parts = [
        decode(client.call("scan", job | {key: stream, "part_start": start}))
        for key, start in zip(["new_stream", "stream"], [0, 2049][::order], strict=True)
    ]
    assert_same(np.concatenate(parts[::order]), stored(np.arange(1, 4100)[::order], dtype))


def test_transforms_and_spectra_are_those_of_float32(client, dtype):
    items = stored(oracle.random_array(1, "float32", (5, 64)), dtype)
    values = widened(items)
    for name in ("fft", "ifft", "rfft", "irfft"):
        oracle.assert_transform(client.run(name, items), name, values)
    oracle.assert_close(client.run("spectrum", items, size=16), oracle.spectrum(values, 16), 50)

    stream = next(client.ids)
    parts = [
        decode(client.call("spectrum", {"in": inline(line), "size": 24, key: stream}))
        for key, line in zip(["new_stream", "stream"], items, strict=False)
    ]
    oracle.assert_close(np.concatenate(parts), oracle.spectrum(values[:2].ravel(), 24), 50)


def test_a_named_array_is_saved_and_found_again(start_daemon, state, dtype):
    daemon, items = start_daemon(args=["--state-dir", state]), any_bits(1, dtype, (3, 50))
    with daemon.connect() as client:
        client.upload(items, "halves")
    restart(daemon)
    with daemon.connect() as client:
        assert_same(client.download({"name": "halves"}), items)
    assert_same(np.load(file_of(state, "arrays", "halves")), items)
