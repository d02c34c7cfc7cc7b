"""The one-pass scans around their tiles."""

import numpy as np
import pytest
from oracle import assert_same, assert_scan, offsets_of, random_array, segment_numbers

TILE_BYTES, GROUP_TILES, BATCH_ITEMS = 32768, 32, 4096
LANE_TILES, LANE_STAMPS = 1024, 255
INEXACT = ["float32", "float64", "complex64", "complex128"]
SUMS = [
    *((dtype, dtype) for dtype in ["int32", "uint64", *INEXACT]),
    ("int32", "int64"),
    ("uint32", "int64"),
]


def whole_numbers(dtype, count):
    """Floats whose sums are exact in any order."""
    if np.dtype(dtype).kind != "f":
        return random_array(count, dtype, count)
    return random_array(count, "int8", count).astype(dtype)


def check_segments(client, dtype, out_dtype, segments):
    values = whole_numbers(dtype, int(segments[-1]))
    sums = np.append(np.zeros(1, out_dtype), np.cumsum(values, dtype=out_dtype))
    before = sums[segments[segment_numbers(segments)]]
    options = {"segments": segments, "out_dtype": out_dtype, "place": "array"}
    assert_same(client.run("scan", values, **options), sums[1:] - before)
    assert_same(client.run("scan", values, exclusive=True, **options), sums[:-1] - before)


@pytest.mark.memcheck
@pytest.mark.parametrize(("dtype", "out_dtype"), SUMS)
def test_counts_around_tiles_and_groups(own_kernels, dtype, out_dtype):
    tile = TILE_BYTES // np.dtype(out_dtype).itemsize
    for edge in (BATCH_ITEMS, tile, 3 * tile, GROUP_TILES * tile):
        for count in (edge - 1, edge, edge + 1):
            values, exclusive = random_array(count, dtype, count), count % 2 == 0
            options = {"exclusive": exclusive, "out_dtype": out_dtype, "place": "array"}
            assert_scan(own_kernels.run("scan", values, **options), values, exclusive, out_dtype)


@pytest.mark.gpu_sized
def test_more_groups_than_a_warp_looks_back_at(own_kernels):
    values = random_array(1, "int64", 40 * GROUP_TILES * TILE_BYTES // 8 + 5)
    assert_scan(own_kernels.run("scan", values, place="buffer"), values)
    assert_same(
        own_kernels.run("scan", values, op="xor", place="buffer"), np.bitwise_xor.accumulate(values)
    )


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.gpu_sized
def test_segments_over_more_groups_than_a_warp_looks_back_at(own_kernels, dtype):
    group = GROUP_TILES * TILE_BYTES // np.dtype(dtype).itemsize
    check_segments(own_kernels, dtype, dtype, offsets_of([5, 34 * group, 3 * group]))


@pytest.mark.memcheck
@pytest.mark.parametrize(
    ("dtype", "reverse", "tile"),
    [
        ("float32", False, TILE_BYTES // 4),
        ("complex128", False, TILE_BYTES // 16),
        ("int64", True, 7 * 256),
        ("float64", True, 7 * 256),
        ("complex128", True, 5 * 256),
    ],
)
def test_counts_around_the_longest_scan_in_a_lanes_ledger(own_kernels, dtype, reverse, tile):
    order = slice(None, None, -1 if reverse else 1)
    for count in (LANE_TILES * tile, LANE_TILES * tile + 1):
        values = np.sign(random_array(count, "int8", count)).astype(dtype)
        if values.dtype.kind == "c":
            values.imag = random_array(count + 1, "int8", count)
        sums = own_kernels.run("scan", values, reverse=reverse, place="array")
        assert_same(sums, np.cumsum(values[order])[order])


@pytest.mark.parametrize("op", ["sum", "xor"])
@pytest.mark.gpu_sized
def test_a_scan_is_not_misled_by_an_earlier_one_with_its_stamp(own_kernels, op):
    """The short scans use up the stamps, and leave most of the long one's totals in place.
    They move over 1 MiB, so that both kinds take the same lane."""
    accumulate = {"sum": np.add, "xor": np.bitwise_xor}[op].accumulate
    short = random_array(0, "int64", 100_000)
    short_job = {"in": own_kernels.upload(short), "out": own_kernels.upload(short), "op": op}
    for seed in range(1, 4):
        values = random_array(seed, "int64", 3 * GROUP_TILES * TILE_BYTES // 8)
        assert_same(own_kernels.run("scan", values, op=op, place="array"), accumulate(values))
        for _ in range(LANE_STAMPS - 1):
            own_kernels.call("scan", short_job)
        assert_same(own_kernels.download(short_job["out"], short.nbytes), accumulate(short))


@pytest.mark.memcheck
@pytest.mark.parametrize(("skipped_in", "skipped_out"), [(1, 0), (0, 3)])
def test_arrays_that_begin_between_chunks(own_kernels, skipped_in, skipped_out):
    values = random_array(2, "int32", 20_000)
    source, out = own_kernels.upload(values), own_kernels.upload(values)
    part = {"dtype": "int32", "shape": [values.size - 4]}
    out |= part | {"offset": 4 * skipped_out}
    own_kernels.call("scan", {"in": source | part | {"offset": 4 * skipped_in}, "out": out})
    sums = own_kernels.download(out, values.nbytes)
    assert_scan(sums, values[skipped_in : skipped_in - 4], dtype="int32")


@pytest.mark.memcheck
@pytest.mark.parametrize(
    ("dtype", "out_dtype"), [each for each in SUMS if "complex" not in each[0]]
)
def test_segments_that_end_anywhere_in_a_tile(own_kernels, dtype, out_dtype):
    lengths = [8192, 0, 1, 8191, 31, 33, 32, 40_000, *[1] * 5000, *[0] * 40_000, *range(200), 0]
    for offset_dtype in ("int32", "uint64"):
        check_segments(own_kernels, dtype, out_dtype, offsets_of(lengths, offset_dtype))


@pytest.mark.racecheck
def test_a_few_tiles_of_each_kernel(own_kernels):
    values = random_array(3, "int32", 17_000)
    assert_scan(own_kernels.run("scan", values, out_dtype="int32"), values, dtype="int32")
    assert_scan(own_kernels.run("scan", values), values)
    assert_same(own_kernels.run("scan", values, op="max"), np.maximum.accumulate(values))
    check_segments(own_kernels, "int32", "int32", offsets_of(range(190)))
