"""Select, through the protocol."""

import numpy as np
import pytest
from expressions import (
    map_job,
)
from oracle import assert_same
from views import Memory
from wire import decode, inline

POSITIVE = [["input", "int64", 0], ["constant", "int64", 0], ["less", "bool", 1, 0]]
POSITIVE += [["position", "int64"]]
ITEMS = np.int64([3, -1, 0, 8, 5])


def positives(operand, *outs):
    """The items above zero, and then their positions."""
    return map_job(POSITIVE, [operand], [2, 0, 3][: 1 + len(outs)], list(outs))


def room(count):
    return {"dtype": "int64", "shape": [count]}


def failure(client, method, job):
    """The error, after which the job's outputs can be read again."""
    request = client.send(method, job)
    error = client.error(request)
    client.notify("acknowledge", {"request": request})
    return error


def results_of(reply):
    return [decode({"out": out}) for out in (reply["out"], *reply.get("more_out", []))]


@pytest.mark.memcheck
def test_a_strided_input_is_kept_in_c_order_with_its_indices(client):
    memory = Memory(client, "array", np.random.default_rng(1).integers(-5, 5, 6000))
    view = memory.model.reshape(60, 100).T[::-1, 1::2]
    expression = [*POSITIVE, ["index", "int64", 0], ["index", "int64", -1]]
    job = map_job(expression, [memory.operand(view)], [2, 0, 4, 5], [{}, {}, {}])
    kept, *indices = results_of(client.call("select", job))
    assert_same(kept, view[view > 0])
    assert_same(np.stack(indices), np.stack(np.nonzero(view > 0)))


@pytest.mark.memcheck
@pytest.mark.parametrize("capacity", [3, 4, 5, 9])
def test_rows_past_the_count_keep_their_values_or_are_zero(client, capacity):
    old, new = client.upload(np.full(capacity, 7)), client.new()
    reply = client.call("select", positives(inline(ITEMS), old, new | room(capacity)))
    assert reply["out"]["shape"] == reply["more_out"][0]["shape"] == [3]
    assert list(client.download(old)) == [3, 8, 5] + [7] * (capacity - 3)
    assert list(client.download({"array": new["array"]})) == [0, 3, 4] + [0] * (capacity - 3)


def test_an_output_may_be_the_input(client):
    array = client.upload(ITEMS)
    client.call("select", positives(array, array))
    assert list(client.download(array)) == [3, 8, 5, 8, 5]


@pytest.mark.memcheck
@pytest.mark.parametrize("method", ["select", "nonzero"])
@pytest.mark.parametrize("spare", [-1, 0])
def test_an_array_is_written_only_if_the_result_fits(client, method, spare):
    items = np.random.default_rng(2).integers(0, 3, 30_000)
    positions = np.flatnonzero(items)
    sevens = np.full(positions.size + spare, 7)
    array = client.upload(sevens)
    job = {"in": inline(items), "out": array}
    if method == "select":
        job = positives(inline(items), room(sevens.size), array)
    if spare < 0:
        error = failure(client, method, job)
        assert (error["code"], error["outputs"]) == ("too_large", "untouched")
        assert error["count"] == positions.size
    else:
        client.call(method, job)
    assert_same(client.download(array), sevens if spare < 0 else positions)


def test_no_room_asks_for_the_count(client):
    assert client.refusal("select", positives(inline(ITEMS), room(0)))["count"] == 3
    assert client.call("select", positives(inline(-abs(ITEMS)), room(0)))["out"]["shape"] == [0]


def test_a_failure_owns_up_to_what_earlier_jobs_wrote(client):
    array = client.upload(ITEMS)
    steps = [{"method": "zeros", "out": array | room(5)}]
    steps += [{"method": "select", **positives(inline(ITEMS), room(2))}]
    assert failure(client, "chain", {"steps": steps})["outputs"] == "undefined"


def test_a_select_takes_a_counted_result_and_gives_one(client):
    first, second = {"temporary": 1}, {"temporary": 2}
    steps = [
        {"method": "nonzero", "in": inline(ITEMS), "out": first},
        {"method": "select", **positives(first, second)},
        {"method": "scan", "in": second},
    ]
    assert list(decode(client.call("chain", {"steps": steps})["steps"][2])) == [1, 4, 8]


def test_a_bad_index_before_a_select_leaves_its_output_alone(client):
    array, taken = client.upload(np.full(2, 7)), {"temporary": 1}
    steps = [
        {"method": "gather", "in": inline(ITEMS), "indices": inline([0, 9]), "out": taken},
        {"method": "select", **positives(taken, array)},
    ]
    assert failure(client, "chain", {"steps": steps})["step"] == 0
    assert list(client.download(array)) == [7, 7]
