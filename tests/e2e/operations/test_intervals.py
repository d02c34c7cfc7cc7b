"""The interval family, and gathers along an axis."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import (
    DTYPES,
    assert_same,
    interval,
    offsets_of,
    random_array,
    seeds,
    segment_numbers,
)
from wire import Refused, decode, inline

TEN = np.arange(10, 20)
CUTS = {"segments": [0, 2, 2, 5, 6]}
FROM, TO = {"from": [7, 0, 1, 2]}, {"to": [4, 0, 0, 3]}


@pytest.mark.memcheck
def test_a_bad_index_along_an_axis_is_named(client):
    with pytest.raises(Refused, match="index 2 at position 1 is out of range for 2 items"):
        client.run("gather", np.ones((2, 5)), indices=[1, 2], axis=0)


def test_known_values(client):
    gathered = client.run("interval_gather", TEN, out_count=6, **CUTS, **FROM)
    assert gathered.tolist() == [17, 18, 11, 12, 13, 12]
    moved = client.run("interval_move", TEN, out_count=6, **CUTS, **FROM, **TO)
    assert moved.tolist() == [11, 12, 13, 12, 17, 18]
    overlapping = client.run("interval_scatter", [1, 2], out_count=1, segments=[0, 1, 2], to=[0, 0])
    assert overlapping.tolist() in ([1], [2])


@pytest.mark.parametrize("count", [4000, 100_000])
def test_where_destinations_overlap_a_whole_item_wins(client, count):
    values = np.arange(1, count + 1) * (1 + 1j)
    to = np.random.default_rng(count).permutation(count) % 500
    out = client.run("interval_scatter", values, out_count=500, segments=range(count + 1), to=to)
    assert_same(out.real, out.imag)
    assert_same(to[out.real.astype("int64") - 1], np.arange(500))


@given(seeds, st.sampled_from(DTYPES), st.integers(1, 3000))
def test_many_intervals_onto_few_places_reach_each_and_no_other(client, seed, dtype, count):
    """Every interval is moved by the same distance, so all that meet bring the same item."""
    rng, source = np.random.default_rng(seed), random_array(seed, dtype, count + 5)
    lengths = rng.integers(0, count // 4 + 2, 60).clip(0, count)
    starts = rng.choice([0, count // 2, count], 60) + rng.integers(-3, 3, 60)
    starts = starts.clip(0, count - lengths)
    expected = np.zeros(count, dtype)
    for start, length in zip(starts, lengths, strict=True):
        expected[start : start + length] = source[start + 5 : start + length + 5]
    job = {"in": source, "segments": offsets_of(lengths), "from": starts + 5, "to": starts}
    job = {role: inline(values) for role, values in job.items()}
    reply = client.call("interval_move", job | {"out": {"dtype": dtype, "shape": [count]}})
    assert_same(decode(reply), expected)


def test_a_move_within_one_array_reads_it_as_it_was(client):
    values = np.arange(500_000)
    array = client.upload(values)
    cuts = {"segments": inline([0, 400_000]), "from": inline([0]), "to": inline([1])}
    client.call("interval_move", {"in": array, "out": array, **cuts})
    values[1:400_001] = values[:400_000].copy()
    assert_same(client.download(array, values.nbytes), values)


@pytest.mark.memcheck
@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"from": [7, 99, 8, 2]}, "index_out_of_range", "from has 8 at position 2"),
        ({"from": [-1, 0, 1, 2]}, "index_out_of_range", "from has -1 at position 0"),
        ({"to": [5, 0, 0, 3]}, "index_out_of_range", "to has 5 at position 0, where that segment"),
        ({"to": [4, 0, 2**63 - 1, 3]}, "index_out_of_range", "at position 2"),
        ({"segments": [0, 2, 1, 5, 6]}, "bad_segments", "offset 1 at position 2"),
        ({"segments": [0, 2, 2, 5, 2**62]}, "bad_segments", "at position 4"),
        ({"to": [0]}, "invalid", "to has 1 items and must have 4"),
    ],
)
def test_a_bad_interval_is_named_and_nothing_is_written(client, change, code, cause):
    out = client.upload([1] * 6)
    operands = {
        role: inline(each) for role, each in {"in": TEN, **CUTS, **FROM, **TO, **change}.items()
    }
    request = client.send("interval_move", {**operands, "out": out})
    error = client.error(request)
    assert (error["code"], error["outputs"], cause in error["message"]) == (code, "untouched", True)
    client.notify("acknowledge", {"request": request})
    assert client.download(out).tolist() == [1] * 6


def test_the_outputs_length_must_be_given_and_fit(client):
    with pytest.raises(Refused, match="needs the dtype and shape of out"):
        client.run("interval_gather", TEN, **CUTS, **FROM)
    with pytest.raises(Refused, match="the last must be the item count, 7"):
        client.run("interval_gather", TEN, out_count=7, **CUTS, **FROM)


def test_a_few_huge_intervals_among_millions_of_empty_ones(client):
    lengths = np.zeros(2_000_000, "int64")
    lengths[::1000], lengths[[5, 1_999_999]] = 1, 700_000
    each, segments = (
        np.arange(lengths.size, dtype="int32"),
        np.concatenate([[0], np.cumsum(lengths)]),
    )
    options = {"segments": segments, "out_count": int(segments[-1]), "place": "array"}
    assert_same(client.run("interval_expand", each, **options), np.repeat(each, lengths))


@pytest.mark.huge
def test_counts_past_32_bits(client):
    count, array = 2**32 + 3, client.new()
    out = array | {"dtype": "uint8", "shape": [count]}
    each = inline(np.array([7, 9], "uint8"))
    client.call(
        "interval_expand", {"in": each, "segments": inline([0, 2**32 + 1, count]), "out": out}
    )
    source, indices = {"array": array["array"]}, inline([0, 2**32, 2**32 + 1, -1])
    assert list(client.call("gather", {"in": source, "indices": indices})["out"]["data"]) == [
        7,
        7,
        9,
        9,
    ]
    found = client.call("searchsorted", {"in": source, "values": inline(9)})
    assert np.frombuffer(found["out"]["data"], "int64") == 2**32 + 1


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "int64", "complex128"])
def test_lengths_around_the_rows_of_a_warp(own_kernels, dtype):
    lengths = np.array([0, 256, 255, 0, 0, 257, 32, 31, 33, *[1] * 99, *[0] * 999, *range(150), 0])
    segments = offsets_of(lengths, "int32")
    count = int(segments[-1])
    source = random_array(1, dtype, count)
    starts = np.random.default_rng(1).integers(0, count - lengths + 1)
    targets = (count - segments[1:]).astype("uint32")
    for name, items, operands in [
        ("expand", source[: lengths.size], {}),
        ("gather", source, {"from": starts}),
        ("scatter", source, {"to": targets}),
        ("move", source, {"from": starts, "to": targets}),
    ]:
        options = {"segments": segments, "out_count": count, "place": "array", **operands}
        expected = interval(items, segments, count, operands.get("from"), operands.get("to"))
        assert_same(own_kernels.run(f"interval_{name}", items, **options), expected)


@pytest.mark.parametrize("count", [(1 << 16) - 1, 1 << 16])
def test_counts_around_where_tiles_take_over(client, count):
    segments = np.append(np.arange(0, count, 50), count)
    each = random_array(count, "int32", segments.size - 1)
    result = client.run("interval_expand", each, segments=segments, out_count=count, place="array")
    assert_same(result, each[segment_numbers(segments)])
