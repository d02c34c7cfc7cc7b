"""Our own sorts, with keys and sizes chosen to reach each of their ways."""

import numpy as np
import oracle
import pytest
from oracle import assert_same, awkward_keys, offsets_of, random_array
from wire import decode, inline

WIDE = ["uint32", "int32", "float32", "uint64", "int64", "float64"]
WARP_KEYS, TILE_OF_8_BYTES, TILE_OF_4_BYTES = 256, 4096, 8192
MAX_BIN_KEYS, LEAST_BLOCKS = 48, 1024
EDGES = [8, 32, WARP_KEYS, TILE_OF_8_BYTES // 2, TILE_OF_8_BYTES, TILE_OF_4_BYTES]


def every_level(rng, noise):
    """Most keys stay together, but each level has to part some from them."""
    shifts = rng.integers(0, noise.itemsize, noise.size) * 8
    shifts[noise.size // 8 :] = noise.itemsize * 8 - 8
    return rng.permutation(noise >> shifts.astype(noise.dtype))


def clusters(rng, noise):
    """Far apart and narrow, so that bins are crowded with different keys."""
    return rng.choice(noise[: noise.size // 200 + 1], noise.size) ^ (noise & 31)


# Each makes unsigned keys from random ones.
PATTERNS = {
    "uniform": lambda _, noise: noise,
    "sorted": lambda _, noise: np.sort(noise),
    "reversed": lambda _, noise: np.sort(noise)[::-1],
    "constant": lambda _, noise: np.full_like(noise, noise[0]),
    "greatest": lambda _, noise: ~(noise & 1),
    "both ends": lambda _, noise: -(noise & 1),
    "one outlier": lambda _, noise: np.append(noise[1:] & 0xFFF, ~noise.dtype.type(0)),
    "16 values": lambda rng, noise: rng.choice(noise[:16], noise.size),
    "many copies": lambda rng, noise: rng.choice(noise[: noise.size // 60 + 1], noise.size),
    "dense": lambda _, noise: noise & 0x7FFF,
    "few digits": lambda _, noise: noise >> 6,
    "one byte": lambda _, noise: noise >> 24 & 0xFF,
    "across a digit": lambda _, noise: (noise & 0x1FF) + ((1 << 24) - 0x100),
    "powers of two": lambda _, noise: 1 << noise % (8 * noise.itemsize),
    "Zipf": lambda rng, noise: rng.zipf(1.2, noise.size).astype(noise.dtype),
    "every level": every_level,
    "clusters": clusters,
}


def patterned(pattern, dtype, count):
    noise = random_array(count, f"u{np.dtype(dtype).itemsize}", count)
    keys = PATTERNS[pattern](np.random.default_rng(count), noise)
    assert keys.dtype == noise.dtype
    return np.ascontiguousarray(keys).view(dtype)


def check(client, keys, descending=False, segments=None):
    order = oracle.argsort(keys, descending, segments=segments)
    options = {"descending": descending, "place": "array"}
    if segments is not None:
        options["segments"] = segments
    assert_same(client.run("sort", keys, **options), np.take_along_axis(keys, order, -1))
    assert_same(client.run("argsort", keys, **options), order)


@pytest.mark.memcheck
@pytest.mark.parametrize("pattern", PATTERNS)
def test_skewed_and_adversarial_keys(own_kernels, client, pattern):
    """So few keys get short digits only when our kernels are forced."""
    for number, dtype in enumerate(WIDE):
        keys = patterned(pattern, dtype, 70_000 + number)
        for connection in (own_kernels, client):
            check(connection, keys, descending=number % 2 == 1)


@pytest.mark.memcheck
@pytest.mark.parametrize("count", [TILE_OF_4_BYTES + 40, 1 << 14, 1 << 20, (1 << 20) + 1])
def test_an_argsort_whose_last_level_parts_equal_keys(own_kernels, client, count):
    """A key for each bit keeps any level from skipping ahead. 2^20 leaves no bit to spare."""
    keys = np.zeros(count, "uint32")
    keys[np.random.default_rng(count).choice(count, 32, replace=False)] = 1 << np.arange(32)
    for connection in (own_kernels, client):
        check(connection, keys)
        check(connection, ~keys)


@pytest.mark.racecheck
@pytest.mark.parametrize("pattern", ["uniform", "every level", "clusters", "many copies", "dense"])
def test_a_few_tiles(own_kernels, pattern):
    for dtype in ("int32", "uint64"):
        check(own_kernels, patterned(pattern, dtype, TILE_OF_4_BYTES + 1500))


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(("pattern", "dtype"), [("16 values", "float32"), ("uniform", "int32")])
def test_an_argsort_whose_ties_choose_its_kernels(own_kernels, pattern, dtype):
    keys = patterned(pattern, dtype, (1 << 17) + 1)
    assert_same(own_kernels.run("argsort", keys, place="array"), oracle.argsort(keys, False))


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_bins_of_every_size(own_kernels, dtype):
    """Narrow clusters, far apart, so that each is one bin. A warp needs several turns for them."""
    tile = TILE_OF_4_BYTES if dtype == "uint32" else TILE_OF_8_BYTES
    for size in range(2, MAX_BIN_KEYS + 2):
        numbers = np.arange(tile - 1, dtype=dtype)[::-1]
        keys = (numbers // size << 16) + numbers % size
        check(own_kernels, np.stack([keys, np.random.default_rng(size).permutation(keys)]))


@pytest.mark.racecheck
@pytest.mark.gpu_sized
def test_enough_rows_for_a_block_to_take_a_second_tile(own_kernels):
    """A block counts two tiles, so with three in a row some blocks count for two rows."""
    keys = random_array(1, "uint64", (LEAST_BLOCKS // 3 + 8, 2 * TILE_OF_8_BYTES + 1))
    assert_same(own_kernels.run("sort", keys, place="array"), np.sort(keys))


@pytest.mark.parametrize(
    ("pattern", "dtype"), [("uniform", "uint32"), ("uniform", "int64"), ("Zipf", "int32")]
)
@pytest.mark.gpu_sized
def test_enough_keys_for_a_block_to_take_several_tiles(own_kernels, pattern, dtype):
    keys = patterned(pattern, dtype, 36_000_001 // np.dtype(dtype).itemsize)
    assert_same(own_kernels.run("sort", keys, place="buffer"), np.sort(keys))


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", WIDE)
def test_rows_around_each_edge(own_kernels, dtype):
    for edge in EDGES:
        for length in (edge - 1, edge, edge + 1):
            shape = (35 if edge <= WARP_KEYS else 2, length)
            check(own_kernels, awkward_keys(length, dtype, shape), descending=length % 2 == 1)


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_segments_of_every_class_side_by_side(own_kernels, dtype):
    lengths = [edge + beside for edge in EDGES for beside in (0, 1)] + list(range(70)) + [0] * 40
    segments = offsets_of(np.random.default_rng(1).permutation(lengths), "int32")
    check(own_kernels, awkward_keys(4, dtype, segments[-1]), segments=segments)


@pytest.mark.parametrize("dtype", WIDE)
def test_power_law_segments(own_kernels, dtype):
    lengths = np.minimum(np.random.default_rng(2).pareto(0.7, 3000), 40_000).astype("int64")
    segments = offsets_of(lengths, "uint64")
    for seed, descending in enumerate([False, True]):
        check(own_kernels, awkward_keys(seed, dtype, int(segments[-1])), descending, segments)


@pytest.mark.memcheck
@pytest.mark.parametrize("segment_count", [4096, 20_000, 140_000])
def test_enough_short_segments_for_a_warp_to_take_many(own_kernels, segment_count):
    rng = np.random.default_rng(segment_count)
    lengths = np.minimum(rng.pareto(1.1, segment_count), 9000).astype("int64")
    segments = offsets_of(lengths, "int32")
    for dtype in ("float32", "int64"):
        check(own_kernels, awkward_keys(7, dtype, int(segments[-1])), segments=segments)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", WIDE)
def test_one_row_around_where_ranking_ends(client, dtype):
    for edge in (2048, TILE_OF_8_BYTES, TILE_OF_4_BYTES):
        for count in (edge - 1, edge, edge + 1):
            check(client, awkward_keys(count, dtype, count), descending=count % 2 == 0)


@pytest.mark.racecheck
@pytest.mark.parametrize("count", [1, 33, 700])
def test_ranking_a_few_keys(own_kernels, count):
    for dtype in ("float32", "int64"):
        check(own_kernels, awkward_keys(count, dtype, count))


@pytest.mark.parametrize("edge", [1 << 14, 1 << 16, 1 << 19, 1 << 20, 1 << 21, 1 << 23])
@pytest.mark.parametrize("beside", [-1, 0, 1])
def test_floats_around_where_partitions_wider_windows_and_short_digits_begin(client, edge, beside):
    count = edge + beside
    keys = random_array(count, "float32", count)
    keys[::1000] = awkward_keys(count, "float32", keys[::1000].size)
    check(client, keys, descending=count % 2 == 0)


def test_the_usual_nan_and_zero_need_no_restoring(own_kernels):
    keys = random_array(5, "float32", 30_000)
    keys[::3], keys[1::7] = np.nan, 0
    for descending in (False, True):
        check(own_kernels, keys, descending)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int16"])
def test_keys_of_one_and_two_bytes(own_kernels, dtype):
    for seed, shape in enumerate([70_001, (3, 4097), (5, 700), (40, 9)]):
        check(own_kernels, awkward_keys(seed, dtype, shape), descending=seed % 2 == 1)
    segments = offsets_of([3, 0, 9000, 300, 20])
    check(own_kernels, awkward_keys(4, dtype, segments[-1]), segments=segments)


def check_pairs(client, keys, values, **options):
    job, outs = {"in": keys, "values": values, **options}, {"out": {}, "values_out": {}}
    expected = oracle.sort(keys, values=values, **options)
    for actual, answer in zip(client.run_job("sort", job, outs, "array", 0), expected, strict=True):
        assert_same(actual, answer)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("value_dtype", ["int8", "uint16", "float32", "int64"])
def test_values_travel_with_their_keys(own_kernels, dtype, value_dtype):
    for seed, (shape, axis) in enumerate([(30_001, -1), ((700, 5), 0), ((40, 9), -1)]):
        keys, values = awkward_keys(seed, dtype, shape), random_array(seed, value_dtype, shape)
        check_pairs(own_kernels, keys, values, axis=axis, descending=seed == 1)


@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [TILE_OF_4_BYTES + 1500, (50, 100)])
def test_a_few_tiles_of_pairs(own_kernels, dtype, shape):
    keys = np.random.default_rng(1).normal(size=shape).astype(dtype)
    check_pairs(own_kernels, keys, random_array(2, "int32", shape))


def test_keys_too_close_for_their_grades_to_differ(own_kernels):
    """Each bin has two keys that only their low bits tell apart, the greater first."""
    numbers = np.arange(1000, dtype="uint64")[::-1]
    keys = (numbers // 2 << 50) + numbers % 2
    check(own_kernels, np.stack([keys, ~keys]))


def test_floats_that_mislead_their_sample(own_kernels):
    """The samples are among the first ten of every hundred keys."""
    keys = random_array(1, "float32", (8191, 100))
    keys[:, :10] = 1
    check(own_kernels, keys.ravel())


@pytest.mark.parametrize("shape", [20_000, (3, 5000), (30, 50)])
def test_an_order_travels_with_the_next_key(own_kernels, shape):
    first, second = random_array(1, "int64", shape) % 5, random_array(2, "int8", shape)
    options = {"then_by": [second, awkward_keys(3, "float32", shape)], "descending": True}
    check_pairs(own_kernels, first, random_array(4, "int16", shape), **options)


def test_segments_with_two_keys_and_values(own_kernels):
    segments = offsets_of([3, 0, 9000, 300, 20])
    first = random_array(1, "int32", segments[-1]) % 5
    second, values = random_array(2, "float32", first.size), random_array(3, "int16", first.size)
    order = oracle.argsort(first, then_by=[second], segments=segments)
    job = {"in": inline(first), "then_by": [inline(second)], "segments": inline(segments)}
    reply = own_kernels.call("sort", job | {"values": inline(values)})
    assert_same(decode(reply), first[order])
    assert_same(decode(reply, "values_out"), values[order])


@pytest.mark.memcheck
@pytest.mark.parametrize("method", ["sort", "scan"])
@pytest.mark.parametrize("bad", [-1, 5, 2**31 - 1])
def test_bad_offsets_leave_the_output_alone(own_kernels, method, bad):
    keys = random_array(6, "int32", 30_000)
    segments = np.arange(0, keys.size + 1, 10, "int32")
    segments[2500] = bad
    out = own_kernels.upload(keys)
    failed = own_kernels.send(
        method, {"in": inline(~keys), "segments": inline(segments), "out": out}
    )
    assert "position 2500" in own_kernels.error(failed)["message"]
    own_kernels.notify("acknowledge", {"request": failed})
    assert_same(own_kernels.download(out, keys.nbytes), keys)


@pytest.mark.parametrize("method", ["sort", "argsort", "scan"])
def test_one_offset_makes_no_segment(own_kernels, method):
    job = {"in": inline(np.ones(5000, "int32")), "segments": inline([0])}
    assert own_kernels.refusal(method, job)["code"] == "bad_segments"
