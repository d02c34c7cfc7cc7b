"""Sorts along any axis, by several keys, in segments and with values; and searchsorted."""

import itertools

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import DTYPES, ORDERED, assert_same, awkward_keys, places, random_array, seeds
from wire import Refused, decode, inline

key_kinds = st.lists(st.tuples(st.sampled_from(ORDERED), st.booleans()), min_size=1, max_size=8)


def order_by(keys, directions):
    """Along the last axis, with the first key primary."""
    order = np.broadcast_to(np.arange(keys[0].shape[-1]), keys[0].shape)
    for key, descending in reversed(list(zip(keys, directions, strict=True))):
        moves = oracle.argsort(np.take_along_axis(key, order, -1), descending)
        order = np.take_along_axis(order, moves, -1)
    return order


def check_sorts(client, keys, values, order, axis, options):
    job = {"in": inline(keys[0]), "then_by": [inline(key) for key in keys[1:]], **options}
    assert_same(decode(client.call("argsort", job)), order)
    assert_same(decode(client.call("sort", job)), np.take_along_axis(keys[0], order, axis))
    reply = client.call("sort", {**job, "values": inline(values)})
    assert_same(decode(reply), np.take_along_axis(keys[0], order, axis))
    assert_same(decode(reply, "values_out"), np.take_along_axis(values, order, axis))


@settings(max_examples=250)
@given(
    seeds, key_kinds, st.sampled_from(DTYPES), st.lists(st.integers(0, 14), min_size=1, max_size=3)
)
def test_any_axis_keys_and_values(client, seed, kinds, value_dtype, shape):
    axis = seed % (2 * len(shape)) - len(shape)
    keys = [awkward_keys(seed + i, dtype, shape) for i, (dtype, _) in enumerate(kinds)]
    directions = [descending for _, descending in kinds]
    order = np.moveaxis(
        order_by([np.moveaxis(key, axis, -1) for key in keys], directions), -1, axis
    )
    values = random_array(seed, value_dtype, shape)
    check_sorts(client, keys, values, order, axis, {"axis": axis, "descending": directions})


@given(seeds, key_kinds, st.sampled_from(DTYPES), st.integers(0, 6000))
def test_segments_are_sorted_apart(client, seed, kinds, value_dtype, count):
    keys = [awkward_keys(seed + i, dtype, count) for i, (dtype, _) in enumerate(kinds[:3])]
    directions = [descending for _, descending in kinds[:3]]
    segments = oracle.random_segments(seed, count)
    numbers = np.repeat(np.arange(segments.size - 1), np.diff(segments).astype("int64"))
    order = order_by([numbers, *keys], [False, *directions])
    options = {"segments": inline(segments), "descending": directions}
    check_sorts(client, keys, random_array(seed, value_dtype, count), order, 0, options)


@pytest.mark.memcheck
@pytest.mark.parametrize("segment_count", [65_534, 65_535, 65_536])
def test_many_segments_with_values_in_place(client, segment_count):
    keys, values = awkward_keys(1, "float32", 2 * segment_count), np.arange(2 * segment_count)
    operands = {"in": client.upload(keys), "values": client.upload(values)}
    outputs = {"out": operands["in"], "values_out": operands["values"]}
    segments = inline(np.arange(0, keys.size + 1, 2))
    client.call("sort", {**operands, **outputs, "segments": segments})
    order = (oracle.argsort(keys.reshape(-1, 2), False) + values[::2, None]).ravel()
    assert_same(client.download(operands["in"]), keys[order])
    assert_same(client.download(operands["values"]), order)


def test_known_values(client):
    segments = [0, 0, 3, 3, 4, 6, 6]
    assert client.run("sort", [9, 4, 7, 1, 8, 2], segments=segments).tolist() == [4, 7, 9, 1, 2, 8]
    assert client.run("argsort", [9, 4, 7, 1, 8, 2], segments=segments).tolist() == [
        1,
        2,
        0,
        3,
        5,
        4,
    ]
    both_down = {"then_by": [inline([1, 2, 3])], "descending": True}
    assert client.run("argsort", [0, 0, 1], **both_down).tolist() == [2, 1, 0]


def test_operands_that_do_not_fit(client):
    two, array = inline([1, 2]), client.zeros("int64", [2])
    for params, cause in [
        (
            {"values": inline([1, 2, 3])},
            "values is int64 (3,), but must have the shape of the keys",
        ),
        ({"then_by": [inline([1j, 2j])]}, "complex keys"),
        ({"then_by": [two] * 8}, "the limit is 7"),
        ({"values_out": {}}, "go together"),
        ({"values": two, "out": array, "values_out": array}, "values_out overlaps out"),
    ]:
        assert cause in client.refusal("sort", {"in": two, **params})["message"]
    with pytest.raises(Refused, match="one-dimensional"):
        client.run("searchsorted", [[1]], values=[1])


@pytest.mark.memcheck
@given(
    seeds,
    st.sampled_from(ORDERED),
    st.integers(0, 3000),
    st.sampled_from(["left", "right"]),
    places,
)
def test_searchsorted_is_numpys(client, seed, dtype, count, side, place):
    haystack = np.sort(awkward_keys(seed, dtype, count))
    values = np.concatenate([haystack[::7], awkward_keys(seed + 1, dtype, 30)])[None]
    found = client.run("searchsorted", haystack, values=values, side=side, place=place)
    assert_same(found, np.searchsorted(haystack, values, side))


def test_searchsorted_compares_values_across_dtypes(client):
    for first, second in itertools.permutations(ORDERED, 2):
        haystack = np.sort(np.arange(-9, 200, 7).astype(first))
        values = (np.arange(-20, 250, 3) + (0.5 if second[0] == "f" else 0)).astype(second)
        expected = [sum(item < value for item in haystack.tolist()) for value in values.tolist()]
        assert client.run("searchsorted", haystack, values=values).tolist() == expected
