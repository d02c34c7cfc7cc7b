"""Sorts along any axis, by several keys, in segments and with values; and searchsorted."""

import itertools

import numpy as np
import oracle
import pytest
from oracle import ORDERED, assert_same, awkward_keys
from wire import inline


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


def test_searchsorted_compares_values_across_dtypes(client):
    for first, second in itertools.permutations(ORDERED, 2):
        haystack = np.sort(np.arange(-9, 200, 7).astype(first))
        values = (np.arange(-20, 250, 3) + (0.5 if second[0] == "f" else 0)).astype(second)
        expected = [sum(item < value for item in haystack.tolist()) for value in values.tolist()]
        assert client.run("searchsorted", haystack, values=values).tolist() == expected
