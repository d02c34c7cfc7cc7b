"""The one-pass scans around their tiles."""

import itertools

import numpy as np
import pytest
from oracle import (
    DTYPES,
    UFUNCS,
    assert_equal,
    assert_same,
    assert_scan,
    exact_values,
    offsets_of,
    random_array,
    scan,
    segment_numbers,
)
from wire import decode, inline

TILE_BYTES, GROUP_TILES, BATCH_ITEMS = 32768, 32, 4096
LANE_TILES, LANE_STAMPS = 1024, 255
LEVEL_ROWS = 64
INEXACT = ["float32", "float64", "complex64", "complex128"]
SHIFTS = ["exclusive", "include_initial"]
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
        ("int64", True, TILE_BYTES // 8),
    ],
)
def test_counts_around_the_longest_scan_in_a_lanes_tile_status(own_kernels, dtype, reverse, tile):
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


def slowly_changing(seed, op, dtype, shape):
    """Among random items, an extreme or a bitwise result would soon stop changing."""
    values, rng = exact_values(seed, op, dtype, shape), np.random.default_rng(seed)
    if op in ("sum", "xor") or (op == "prod" and dtype != "bool"):
        return values
    neutral = scan(values.ravel()[:1], op, out_dtype=dtype, exclusive=True)[0]
    return np.where(rng.random(shape) < 0.002, values, neutral)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_operator_in_every_direction_and_layout(own_kernels, dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    ops = [op for op in UFUNCS if np.dtype(dtype).kind in "biu" or op not in ("and", "or", "xor")]
    segments = offsets_of([0, 16_384, 1, 0, 63, 64, 65, 20_000, 3])
    layouts = [
        ((40_001,), {}),
        ((segments[-1],), {"segments": segments}),
        ((segments[-1],), {"by": segment_numbers(segments)}),
        ((4001, 5), {"axis": 1}),
        ((3, 9001), {"axis": 1}),
        ((2, 700, 35), {"axis": 1}),
    ]
    for op, (shape, layout) in itertools.product(ops, layouts):
        values = slowly_changing(rng.integers(1000), op, dtype, shape)
        shifts = ["exclusive"] if "segments" in layout or "by" in layout else SHIFTS
        options = {"out_dtype": dtype, "reverse": bool(rng.integers(2)), **layout}
        if rng.integers(3):
            options[str(rng.choice(shifts))] = True
        if rng.integers(2):
            options["initial"] = values.ravel()[:1].reshape(())
        results = own_kernels.run("scan", values, op=op, place="array", **options)
        assert_equal(results, scan(values, op, **options))


@pytest.mark.memcheck
@pytest.mark.parametrize(("shape", "axis"), [((3, 5001), 1), ((300, 50), 0)])
def test_items_are_cast_as_they_are_read(own_kernels, shape, axis):
    for dtype, out_dtype in itertools.product(DTYPES, ["int64", "uint8", "float32", "complex128"]):
        if dtype.startswith("complex") and out_dtype != "complex128":
            continue
        values = random_array(5, "int8", shape)
        if out_dtype == "uint8" or dtype.startswith("u"):
            values &= 127
        values, options = values.astype(dtype), {"axis": axis, "out_dtype": out_dtype}
        assert_equal(own_kernels.run("scan", values, **options), scan(values, **options))


@pytest.mark.memcheck
@pytest.mark.parametrize(
    "shape",
    [(1, 7, 2001), (900, 5, 3), (70, 2, 131), (3, 1000, 200), (1, 300_001, 2), (2, 9000, 70)],
    ids=["stacked-strips", "stacked-planes", "both-short", "waiting", "totals", "wide-totals"],
)
def test_columns_in_each_kind_of_tile(own_kernels, shape):
    for dtype, op in [
        ("int32", "sum"),
        ("int8", "xor"),
        ("float32", "prod"),
        ("complex128", "sum"),
    ]:
        values = exact_values(6, op, dtype, shape)
        for shift in ({}, {"reverse": True, "include_initial": True}):
            options = {"axis": 1, "out_dtype": dtype, **shift}
            results = own_kernels.run("scan", values, op=op, place="array", **options)
            assert_equal(results, scan(values, op, **options))


@pytest.mark.memcheck
@pytest.mark.parametrize(
    ("dtype", "op"),
    [
        ("int8", "min"),
        ("uint16", "xor"),
        ("int32", "sum"),
        ("float32", "sum"),
        ("float32", "prod"),
        ("complex64", "prod"),
    ],
)
def test_columns_so_many_that_threads_walk_down_them(own_kernels, dtype, op):
    for shape in [(1, 2, 5001), (50, 11, 264)]:
        values = exact_values(9, op, dtype, shape)
        initial = values.ravel()[:1].reshape(())
        for shift in (
            {},
            {"exclusive": True, "initial": initial},
            {"reverse": True, "include_initial": True},
        ):
            options = {"axis": 1, "out_dtype": dtype, **shift}
            results = own_kernels.run("scan", values, op=op, place="array", **options)
            assert_equal(results, scan(values, op, **options))


@pytest.mark.memcheck
@pytest.mark.gpu_sized
@pytest.mark.parametrize(("dtype", "op"), [("int8", "xor"), ("float32", "sum")])
def test_a_walk_down_columns_goes_on_from_level_to_level(own_kernels, dtype, op):
    values = random_array(10, "int8", (LEVEL_ROWS + 3, (1 << 18) + 8)).astype(dtype)
    options = {"axis": 0, "out_dtype": dtype, "reverse": dtype == "int8"}
    results = own_kernels.run("scan", values, op=op, place="array", **options)
    assert_equal(results, scan(values, op, **options))


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["float32", "float64", "bool", "int8", "uint16", "int32"])
def test_keys_are_equal_if_they_tie_in_a_sort(own_kernels, dtype):
    choices = [0.0, -0.0, np.nan, -np.nan, np.inf, 1] if "float" in dtype else [0, 1, -1]
    keys = np.random.default_rng(11).choice(choices, 8193).astype(dtype)
    values = random_array(11, "int32", keys.size)
    for reverse in (False, True):
        options = {"by": keys, "reverse": reverse}
        results = own_kernels.run("scan", values, place="array", **options)
        assert_same(results, scan(values, **options))


@pytest.mark.gpu_sized
@pytest.mark.parametrize("shape", [(600_000, 3), (1000, 2000)])
def test_sums_of_columns_keep_their_error_bound_and_their_bits(own_kernels, shape):
    values = abs(random_array(7, "float32", shape))
    sums = own_kernels.run("scan", values, axis=0, place="array")
    assert_scan(sums[:, -1].copy(), values[:, -1])
    assert_same(own_kernels.run("scan", values, axis=0, place="array"), sums)


def test_minus_zero_and_a_first_infinite_factor_are_kept(own_kernels):
    for axis in (0, 1):
        zeros = np.full((90, 90), -0.0, "float32")
        assert_same(own_kernels.run("scan", zeros, axis=axis), zeros)
        factors = np.full((90, 90), complex(np.inf, 2), "complex64")
        products = own_kernels.run("scan", factors, op="prod", axis=axis)
        assert_same(products.take(0, axis), factors[0])


@pytest.mark.memcheck
@pytest.mark.parametrize("exclusive", [False, True])
def test_a_stream_of_large_jobs(own_kernels, exclusive):
    values, stream = random_array(8, "int32", 3 * 8192 + 5000), next(own_kernels.ids)
    results = []
    for number, part in enumerate(np.split(values, [8192, 3 * 8192 - 1])):
        job = {"in": inline(part), "stream" if number else "new_stream": stream}
        results.append(decode(own_kernels.call("scan", job | {"exclusive": exclusive})))
    own_kernels.release(stream)
    assert_same(np.concatenate(results), scan(values, exclusive=exclusive))


@pytest.mark.racecheck
def test_a_few_tiles_of_each_kernel(own_kernels):
    values = random_array(3, "int32", 17_000)
    assert_scan(own_kernels.run("scan", values, out_dtype="int32"), values, dtype="int32")
    assert_scan(own_kernels.run("scan", values), values)
    assert_same(own_kernels.run("scan", values, op="max"), np.maximum.accumulate(values))
    check_segments(own_kernels, "int32", "int32", offsets_of(range(190)))
    for rows in (8, 340, 8500):
        plane = values.reshape(rows, -1)
        assert_same(own_kernels.run("scan", plane, axis=0), np.cumsum(plane, axis=0))
