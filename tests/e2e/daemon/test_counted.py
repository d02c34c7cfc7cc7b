"""Results whose length the device decides, alone and in chains."""

import numpy as np
import pytest
from wire import decode, inline, layout

FIRST, SECOND, THIRD = ({"temporary": number} for number in (1, 2, 3))


def sparse(count, density, dtype="float32"):
    rng = np.random.default_rng(count)
    return (rng.integers(1, 100, count) * (rng.random(count) < density)).astype(dtype)


def room(count):
    return {"dtype": "int64", "shape": [count]}


def chain(*steps):
    return {"steps": [{"method": method, **params} for method, params in steps]}


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "uint64", "complex128"])
def test_positions_at_the_edges_of_runs(client, dtype):
    for count in [0, 1, 31, 1023, 1024, 1025, 70_001]:
        for density in [0, 0.01, 0.6, 1]:
            items = sparse(count, density, dtype)
            reply = client.call("nonzero", {"in": inline(items)})
            np.testing.assert_array_equal(decode(reply), np.flatnonzero(items))
            assert reply["out"]["count"] == np.count_nonzero(items)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_minus_zero_is_zero_and_nan_and_the_least_number_are_not(client, dtype):
    items = np.array([-0.0, np.nan, 0, np.finfo(dtype).smallest_subnormal, -0.0], dtype)
    if items.dtype.kind == "c":
        items = np.append(items, np.array([complex(-0.0, -0.0), 1j], dtype))
    np.testing.assert_array_equal(client.run("nonzero", items), np.flatnonzero(items))


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_any_bit_makes_a_small_item_nonzero_at_any_alignment(client, dtype):
    bits = np.random.default_rng(1).integers(0, 8 * np.dtype(dtype).itemsize, 5000)
    items = (sparse(bits.size, 0.5, "bool").astype("int64") << bits).astype(dtype)
    array = client.upload(items)
    for first in [0, 1]:
        part = {**array, **layout(items[first:]), "offset": first * items.itemsize}
        found = decode(client.call("nonzero", {"in": part}))
        np.testing.assert_array_equal(found, np.flatnonzero(items[first:]))


def test_coordinates_are_numpys_argwhere(client):
    items = sparse(7 * 300 * 5, 0.2).reshape(7, 300, 5)
    reply = client.call("nonzero", {"in": inline(items), "coordinates": True})
    np.testing.assert_array_equal(decode(reply), np.argwhere(items))
    ragged = {"in": inline(items), "coordinates": True, "out": room(10)}
    assert "whole rows of 3" in client.refusal("nonzero", ragged)["message"]


def test_items_past_the_count_keep_their_values_or_are_zero(client):
    items, sevens = np.int64([0, 4, 0, 5, 6]), np.full(5, 7)
    buffer, array, in_place = client.attach(4096), client.upload(sevens), client.upload(items)
    new = client.new()
    for out in (buffer.put(sevens), array, new):
        assert client.call("nonzero", {"in": inline(items), "out": out})["out"]["shape"] == [3]
    client.call("nonzero", {"in": in_place, "out": in_place})
    assert list(buffer.view("int64", [5])) == list(client.download(array)) == [1, 3, 4, 7, 7]
    assert list(client.download({"array": new["array"]})) == [1, 3, 4, 0, 0]
    assert list(client.download(in_place)) == [1, 3, 4, 5, 6]


def test_a_result_over_its_capacity_writes_nothing_and_says_what_it_needs(client):
    buffer = client.attach(4096)
    error = client.refusal("nonzero", {"in": inline([1, 1, 1]), "out": buffer.put(np.full(2, 7))})
    assert (error["code"], error["count"], error["outputs"]) == ("too_large", 3, "untouched")
    assert list(buffer.view("int64", [2])) == [7, 7]


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["int16", "float32", "int64"])
@pytest.mark.parametrize("density", [0, 0.001, 0.05, 0.2, 0.9, 1])
def test_later_steps_take_the_true_length(client, dtype, density):
    items = sparse(70_000, density, dtype)
    array = client.upload(items)
    steps = chain(
        ("nonzero", {"in": array, "out": FIRST}),
        ("gather", {"in": array, "indices": FIRST, "out": SECOND}),
        ("argsort", {"in": SECOND}),
        ("sort", {"in": SECOND, "values": FIRST, "out": SECOND}),
        ("scan", {"in": SECOND, "op": "max", "reverse": True}),
        ("searchsorted", {"in": SECOND, "values": inline([50])}),
        ("copy", {"in": inline([1, 2])}),
    )
    replies = client.call("chain", steps)["steps"]
    kept = items[items != 0]
    order = np.argsort(kept, kind="stable")
    np.testing.assert_array_equal(decode(replies[2]), order)
    np.testing.assert_array_equal(decode(replies[3], "values_out"), np.flatnonzero(items)[order])
    np.testing.assert_array_equal(decode(replies[4]), np.full_like(kept, kept.max(initial=0)))
    assert list(decode(replies[5])) == [np.count_nonzero(kept < 50)]
    assert list(decode(replies[6])) == [1, 2]


def test_two_counts_meet_in_one_step(client):
    def keyed(other):
        return chain(
            ("nonzero", {"in": inline([0, 1, 1, 0]), "out": FIRST}),
            ("nonzero", {"in": inline(other), "out": SECOND}),
            ("sort", {"in": FIRST, "values": SECOND, "descending": True, "values_out": THIRD}),
            ("nonzero", {"in": THIRD}),
        )

    replies = client.call("chain", keyed([1, 0, 0, 1]))["steps"]
    assert (list(decode(replies[2])), list(decode(replies[3]))) == ([2, 1], [0])
    error = client.refusal("chain", keyed([1, 1, 0, 1]))
    assert error["step"] == 2
    assert "must have the shape of the keys" in error["message"]


def test_a_map_may_replace_a_counted_input_that_turns_out_to_be_repeated(client):
    terms = np.arange(1, 5001)
    add = [["input", "int64", 0], ["input", "int64", 1], ["add", "int64", 0, 1]]
    steps = chain(
        ("nonzero", {"in": inline(terms == 8), "out": FIRST}),
        ("map", {"in": FIRST, "more_in": [inline(terms)], "expression": add, "out": FIRST}),
        ("map", {"in": FIRST, "expression": add[:1]}),
    )
    np.testing.assert_array_equal(decode(client.call("chain", steps)["steps"][2]), terms + 7)


@pytest.mark.parametrize("factors", [1, 80])
def test_a_count_may_make_a_broadcast_reduce_a_small_one(client, factors):
    """It then evaluates its items beforehand, which takes memory that the large one did not."""
    found, column = np.arange(8000 // factors) % 2, np.arange(1, factors + 1)[:, None]
    product = [["input", "int64", 0], ["input", "int64", 1], ["multiply", "int64", 0, 1]]
    steps = chain(
        ("nonzero", {"in": client.upload(found), "out": FIRST}),
        ("reduce", {"in": inline(column), "more_in": [FIRST], "expression": product}),
    )
    assert decode(client.call("chain", steps)["steps"][1]) == (column * np.flatnonzero(found)).sum()


def test_a_map_of_a_counted_input_is_not_broadcast_to_its_output(client):
    out = {"dtype": "int64", "shape": [3, 2]}
    steps = chain(
        ("nonzero", {"in": inline([1, 0]), "out": FIRST}),
        ("map", {"in": FIRST, "expression": [["input", "int64", 0]], "out": out}),
    )
    assert "cannot be broadcast to the shape of out" in client.refusal("chain", steps)["message"]


def test_a_count_that_does_not_fit_changes_no_name(client):
    client.call("copy", {"in": inline([1, 2, 3]), "out": {"name": "counted"}})
    steps = chain(
        ("copy", {"in": inline([7, 8, 9]), "out": {"name": "counted", "offset": 0}}),
        ("nonzero", {"in": inline([1, 1]), "out": room(1)}),
    )
    request = client.send("chain", steps)
    assert client.error(request)["step"] == 1
    client.notify("acknowledge", {"request": request})
    assert list(client.download({"name": "counted"})) == [1, 2, 3]
    client.call("remove", {"name": "counted"})


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (("copy", {"in": FIRST | room(2)}), "only be read whole"),
        (("copy", {"in": FIRST | room(4) | {"strides": [0]}}), "only be read whole"),
        (("zeros", {"out": FIRST | room(2)}), "a whole temporary"),
        (("fft", {"in": FIRST}), "cannot read a counted result"),
        (("scan", {"in": FIRST, "new_stream": 99}), "a stream or segments"),
        (("copy", {"in": FIRST, "out": {"name": "counted"}}), "cannot replace a name"),
    ],
)
def test_what_would_reach_past_a_count_is_refused(client, step, cause):
    error = client.refusal(
        "chain", chain(("nonzero", {"in": inline([0, 1, 0, 0]), "out": FIRST}), step)
    )
    assert (error["code"], error["step"]) == ("invalid", 1)
    assert cause in error["message"]


def test_an_interval_job_cannot_keep_what_lies_past_a_count(client):
    scatter = {"in": inline([9]), "segments": inline([0, 1]), "to": inline([0]), "out": FIRST}
    steps = [
        ("nonzero", {"in": inline([0, 1, 0, 0]), "out": FIRST}),
        ("interval_scatter", scatter),
        ("copy", {"in": FIRST}),
    ]
    error = client.refusal("chain", chain(*steps))
    assert (error["code"], error["step"]) == ("invalid", 1)
    assert "cannot read a counted result" in error["message"]

    scatter["base"] = inline([1, 2, 3, 4])
    assert list(decode(client.call("chain", chain(*steps))["steps"][2])) == [9, 2, 3, 4]


def test_a_temporary_takes_the_shape_of_a_counted_result_that_reuses_it(client):
    steps = chain(
        ("copy", {"in": inline([[1, 2], [3, 4]]), "out": FIRST}),
        ("nonzero", {"in": inline([0, 1, 0, 1]), "out": FIRST | room(4)}),
        ("copy", {"in": FIRST}),
    )
    assert list(decode(client.call("chain", steps)["steps"][2])) == [1, 3]


def test_a_step_that_outgrows_its_memory_is_named(cpu_daemon):
    """The sort is measured for one line, but the coordinates are columns, which it must turn."""
    with cpu_daemon.connect() as client:
        ones = client.upload(np.ones([2] * 16, bool))
        steps = chain(
            ("nonzero", {"in": ones, "coordinates": True, "out": FIRST | room(16 << 16)}),
            ("copy", {"in": inline([1])}),
            ("sort", {"in": FIRST, "axis": 0, "out": SECOND}),
            ("copy", {"in": inline([1])}),
        )
        error = client.refusal("chain", steps)
    assert (error["code"], error["step"]) == ("invalid", 2)
    assert "needs more memory" in error["message"]
