"""The checked gather."""

import numpy as np
import pytest
from oracle import DTYPES, INTEGERS, assert_same, random_array
from wire import Refused, inline


def random_indices(seed, dtype, shape, low, high):
    limits = np.iinfo(dtype)
    low, high = max(low, limits.min), min(high, limits.max)
    return np.asarray(np.random.default_rng(seed).integers(low, high, shape, dtype, endpoint=True))


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_index_dtype(client, dtype):
    source = random_array(4, dtype, 1001)
    for count, index_dtype in zip(
        [1, 1023, 1024, 1025, 3, 255, 257, 70_001], INTEGERS, strict=True
    ):
        indices = random_indices(count, index_dtype, count, -1001, 1000)
        result = client.run("gather", source, indices=indices, place="array")
        assert_same(result, source[indices])


def test_extreme_indices_wrap_and_clip(client):
    source = np.arange(7)
    for indices in (np.array([-(2**63), 2**63 - 1]), np.array([2**64 - 1, 2**63], "uint64")):
        wrapped = client.run("gather", source, indices=indices, mode="wrap")
        assert wrapped.tolist() == [index % 7 for index in indices.tolist()]
        clipped = client.run("gather", source, indices=indices, mode="clip")
        assert clipped.tolist() == [min(max(index, 0), 6) for index in indices.tolist()]


@pytest.mark.memcheck
@pytest.mark.parametrize("place", ["inline", "buffer", "array"])
@pytest.mark.parametrize(
    ("bad", "dtype"),
    [(3, "int64"), (-4, "int8"), (-(2**63), "int64"), (2**64 - 1, "uint64"), (2**32, "int64")],
)
def test_bad_index_is_named_and_the_next_job_works(client, place, bad, dtype):
    source = np.array([10, 20, 30])
    with pytest.raises(Refused, match=f"index_out_of_range: index {bad} at position 1 .* 3 items"):
        client.run("gather", source, indices=np.array([0, bad], dtype), place=place)
    assert client.run("gather", source, indices=[-1, -3, 2], place=place).tolist() == [30, 10, 30]


def test_the_first_of_many_bad_indices_is_named(client):
    indices = np.zeros(2_000_000, "int32")
    indices[777_777:] = np.arange(5, 5 + indices.size - 777_777)
    with pytest.raises(Refused, match="index 5 at position 777777 "):
        client.run("gather", np.arange(5), indices=indices, place="buffer")


def test_gather_from_nothing(client):
    empty = np.zeros(0, "float32")
    assert_same(client.run("gather", empty, indices=np.zeros(0, "int8")), empty)
    with pytest.raises(Refused, match="index_out_of_range: .* the input is empty"):
        client.run("gather", empty, indices=[0], mode="wrap")


@pytest.mark.parametrize("aliased", ["in", "indices"])
def test_in_place_and_a_bad_index_loses_nothing(client, aliased):
    rng = np.random.default_rng(5)
    arrays = {"in": rng.integers(0, 99, 100_000), "indices": rng.permutation(100_000)}
    operands = {role: client.upload(each) for role, each in arrays.items()}
    client.call("gather", {**operands, "out": operands[aliased]})
    assert_same(client.download(operands[aliased]), arrays["in"][arrays["indices"]])

    arrays["indices"][-1] = 100_000
    operands = {role: client.upload(each) for role, each in arrays.items()}
    request = client.send("gather", {**operands, "out": operands[aliased]})
    assert client.error(request)["outputs"] == "untouched"
    client.notify("acknowledge", {"request": request})
    assert_same(client.download(operands[aliased]), arrays[aliased])


def test_a_bad_index_leaves_a_buffer_untouched_and_says_if_an_array_is_not(client):
    buffer = client.attach(16)
    buffer.bytes[:] = 7
    job = {"in": inline([1, 2]), "indices": inline([0, 2])}
    assert client.refusal("gather", {**job, "out": buffer.at(0)})["outputs"] == "untouched"
    assert np.all(buffer.bytes == 7)
    array, job = client.zeros("int64", [5000]), {**job, "indices": inline([0, 2] * 2500)}
    assert client.refusal("gather", {**job, "out": array})["outputs"] == "undefined"


@pytest.mark.parametrize(("shape", "axis"), [((7, 0), 0), ((0, 0), 0), ((2, 3, 0), 1)])
@pytest.mark.parametrize("count", [1, 5000])
def test_indices_are_checked_even_if_the_items_are_empty(client, shape, axis, count):
    job = {"in": inline(np.zeros(shape)), "indices": inline([8] * count), "axis": axis}
    error = client.refusal("gather", job)
    assert error["code"] == "index_out_of_range"
    assert client.call("gather", job | {"mode": "clip"})["out"]["shape"][axis] == count


@pytest.mark.parametrize("count", [3, 10_000, 300_000])
def test_a_bad_index_leaves_a_named_output_as_it_was(client, count):
    before, indices = np.arange(count), np.zeros(count, np.int32)
    indices[-1] = 2
    client.call("copy", {"in": inline(before), "out": {"name": "kept"}})
    job = {"in": inline([7, 8]), "indices": inline(indices), "out": {"name": "kept", "offset": 0}}
    failed = client.send("gather", job)
    assert client.error(failed)["outputs"] == "untouched"
    client.notify("acknowledge", {"request": failed})
    assert np.array_equal(client.download({"name": "kept"}), before)
    client.call("remove", {"name": "kept"})
