"""Scatters and histograms."""

import math

import numpy as np
import pytest
from keyed import check_histogram, check_scatter, exact_array, refusal, run, scatter
from oracle import DTYPES, ORDERED, assert_same, awkward_keys, random_array
from wire import decode, inline, layout


def places(count, length, dtype="int64"):
    return np.random.default_rng(count).integers(-length, length, count).astype(dtype)


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_each_way_to_combine_from_the_identity_and_from_a_base(client, dtype):
    for combine in ["set", "sum", "min", "max"][: 2 if "complex" in dtype else 4]:
        draw = exact_array if combine == "sum" or "complex" in dtype else awkward_keys
        values, indices = draw(1, dtype, 300), places(300, 200)
        for base in (None, draw(2, dtype, 200)):
            check_scatter(client, values, indices, [200], base=base, combine=combine)
        check_scatter(client, values[:1], indices, [200], combine=combine)


@pytest.mark.parametrize("combine", ["set", "sum", "max"])
@pytest.mark.parametrize("length", [9, 30_000])
def test_whole_rows_along_an_axis_in_each_mode(client, combine, length):
    values = exact_array(1, "float32", (3, 4, 5, 7))
    for mode, reach in [("raise", length), ("wrap", 3 * length), ("clip", 3 * length)]:
        indices = np.tile(places(10, reach, "int32"), 2).reshape(4, 5)
        check_scatter(client, values, indices, [3, length, 7], combine=combine, axis=1, mode=mode)


def test_counting_is_a_sum_of_one_value(client):
    indices = places(5000, 50) % 50
    job = {"in": np.array(True), "indices": indices, "combine": "sum"}
    result = run(client, "scatter", job, out={"dtype": "int64", "shape": [60]})
    assert_same(result, np.bincount(indices, minlength=60))


@pytest.mark.parametrize(("dtype", "combine"), [("uint8", "set"), ("float16", "sum")])
def test_an_output_that_takes_several_ledgers(client, dtype, combine):
    values, indices = exact_array(1, dtype, 20_000), places(20_000, 400_000, "int32")
    check_scatter(client, values, indices, [400_000], combine=combine)


def test_an_existing_output_keeps_its_other_items_unless_it_is_cleared(client):
    base, job = np.float32([5, -0.0, 7]), {"in": inline(np.float32([1, 2])), "combine": "sum"}
    out = client.upload(base)
    client.call("scatter", {**job, "indices": inline([2, 2]), "out": out})
    client.call("scatter", {"in": inline(base[:0]), "indices": inline(places(0, 1)), "out": out})
    assert_same(client.download(out), np.float32([5, -0.0, 10]))
    client.call("scatter", {**job, "indices": inline([1, 1]), "out": out, "clear": True})
    assert_same(client.download(out), np.float32([0, 3, 0]))


def test_a_bad_index_is_named_and_changes_nothing(client):
    base, buffer = np.arange(10), client.attach(4096)
    named = client.upload(base, "scattered") | layout(base) | {"offset": 0}
    job = {"in": inline([1, 2, 3, 4]), "indices": inline([0, 9, 10, -11])}
    for out in (named, client.upload(base), buffer.put(base)):
        for options in ({}, {"clear": True, "combine": "min"}):
            error = refusal(client, "scatter", {**job, **options, "out": out})
            assert "index 10 at position 2 is out of range" in error["message"]
            assert_same(client.download(out), base)
    client.call("remove", {"name": "scattered"})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_float_sum_is_rounded_once_whatever_its_neighbours_hold(client, dtype):
    indices = places(40_000, 8) % 8
    magnitudes = np.array([1e-42, 1e-30, 1e-3, 1, 1, 1e10, 1e30, 1e35])
    values = (random_array(1, "float64", indices.size) * magnitudes[indices]).astype(dtype)
    values[indices == 3] = 2.0**-40
    values[np.argmax(indices == 3)] = 2.0**-10
    job = {"in": values, "indices": indices, "combine": "sum"}
    result = run(client, "scatter", job, out={"dtype": dtype, "shape": [8]})
    assert_same(result, np.array([math.fsum(values[indices == i]) for i in range(8)], dtype))


def test_sums_with_infinities_and_nans(client):
    values = np.array([np.inf, 1, -np.inf, 1, np.inf, -np.inf, np.nan, 1, 1e308, 1e308, 5e-324])
    check_scatter(client, values, np.arange(11) // 2, [7], combine="sum")


def test_a_scatter_by_counted_indices(client):
    mask, base = random_array(1, "bool", 3000), np.arange(3000)
    found = {"temporary": 1}
    steps = [
        {"method": "nonzero", "in": inline(mask), "out": found},
        {"method": "scatter", "in": inline(-1), "indices": found, "base": inline(base)},
    ]
    steps[1]["out"] = layout(base)
    result = decode(client.call("chain", {"steps": steps})["steps"][1])
    assert_same(result, scatter(base, np.flatnonzero(mask), np.array(-1)))


@pytest.mark.parametrize("dtype", [*ORDERED, "float16"])
def test_histograms_with_items_on_and_beside_the_edges(client, dtype):
    items = awkward_keys(3, dtype, 2000)
    items[::2] = (random_array(1, "float64", 1000) * 10).round(1).clip(0).astype(dtype)
    own = np.sort(items[items == items][:40])
    for edges in (np.linspace(0, 10, 101), np.arange(9), own, np.array([-np.inf, 0, np.inf])):
        check_histogram(client, items, edges)


def test_large_integers_meet_integer_edges_exactly(client):
    check_histogram(client, 2**60 + np.arange(-5, 20), 2**60 + np.array([0, 1, 3, 3, 9]))


@pytest.mark.parametrize("edges", [[0, 1, 0.5, 0], [0, 1, np.nan, 3]])
def test_edges_that_fall_or_are_nan_are_named(client, edges):
    out = client.upload(np.full(3, 7))
    job = {"in": inline([1.0]), "edges": inline(np.float32(edges)), "out": out}
    assert "the edge at position 2 " in refusal(client, "histogram", job)["message"]
    assert list(client.download(out)) == [7, 7, 7]
