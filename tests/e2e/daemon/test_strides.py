"""Operands with strides, through the protocol."""

import numpy as np
import pytest
from views import Memory, assign, random_view
from wire import decode, inline

DTYPES = ["uint8", "int16", "float32", "int64", "complex64", "complex128"]
PLACES = ["array", "buffer"]

# From this size on, the CUDA backend may copy by boxes.
LARGE_BYTES = 2 << 20


def numbered(dtype, *shape):
    return np.random.default_rng(1).integers(0, 251, shape).astype(dtype)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("places", [(a, b) for a in PLACES for b in PLACES], ids="-".join)
def test_a_copy_between_random_views_writes_its_own_items_and_no_others(client, dtype, places):
    rng = np.random.default_rng(DTYPES.index(dtype))
    source, target = (Memory(client, place, numbered(dtype, 60_000)) for place in places)
    for turn in range(24):
        ndim = turn % 5
        longest = int((59_000 / 3**ndim) ** (1 / max(ndim, 1)))
        shape = tuple(int(each) for each in rng.integers(1, longest + 1, ndim))
        into = source if turn % 3 == 0 else target
        read = random_view(rng, source.model, shape, may_broadcast=True)
        written = random_view(rng, into.model, shape, may_broadcast=False)
        client.call("copy", {"in": source.operand(read), "out": into.operand(written)})
        assign(written, read)
        into.check()


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", DTYPES)
def test_transposes_of_whole_ragged_and_thin_tiles(client, dtype):
    shapes = [(256, 384), (132, 260), (129, 67), (3, 9001), (9001, 3), (4, 9000), (9000, 4)]
    shapes += [(1028, 196), (1031, 70), (2052, 36), (2, 9002), (9002, 2)]
    cases = [(shape, (1, 0)) for shape in shapes]
    cases += [((5, 72, 68), axes) for axes in [(0, 2, 1), (2, 1, 0), (1, 0, 2), (2, 0, 1)]]
    cases += [((3, 1028, 44), (0, 2, 1))]
    cases += [((2,) * 12, tuple(range(12))[::-1])]
    for shape, axes in cases:
        memory = Memory(client, "array", numbered(dtype, *shape))
        for view in (memory.model.transpose(axes), memory.model[::-1, ::-1].transpose(axes)):
            result = decode(client.call("copy", {"in": memory.operand(view)}))
            np.testing.assert_array_equal(result, view)


def large_views(source, target, count):
    """Pairs of views of at least `count` items. The first reaches both ends of the source."""

    def shaped(flat, *shape, first=1):
        rest = -int(np.prod(shape))
        length = -(-count // rest) | 1
        return flat[first : first + length * rest].reshape(shape)

    yield source[::-1], target
    for view in [
        shaped(source, -1, 701).T,
        shaped(source, 704, -1, first=0).T,
        shaped(source, -1, 3).T,
        shaped(source, 3, -1).T,
        shaped(source, -1, 33, 31).transpose(0, 2, 1),
        shaped(source, -1, 11, 7, 9)[:, ::-1].transpose(3, 1, 0, 2),
    ]:
        yield view, target[3 : 3 + view.size].reshape(view.shape)
    padded = shaped(target, -1, 1003, first=5)
    yield source[: padded.size].reshape(1003, -1).T[:, 2:], padded[::-1, 1:-1]
    yield np.broadcast_to(source[:2006:2], padded.shape), padded


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64", "complex128"])
def test_large_views_at_any_alignment_write_their_own_items_and_no_others(client, dtype):
    count = LARGE_BYTES // np.dtype(dtype).itemsize + 1024
    source, target = (Memory(client, "array", numbered(dtype, count + 3001)) for _ in range(2))
    for read, written in large_views(source.model, target.model, count):
        client.call("copy", {"in": source.operand(read), "out": target.operand(written)})
        assign(written, read)
        target.check()


@pytest.mark.parametrize("place", PLACES)
def test_other_operations_take_strides_for_any_operand(client, place):
    table = Memory(client, place, numbered("int64", 700, 6))
    model, operand = table.model, table.operand
    keys, values, both = model[:, 0], model[::-1, 1], model[:, 2:4]
    outputs = {"out": operand(both[:, 0]), "values_out": operand(both[:, 1])}
    client.call("sort", {"in": operand(keys), "values": operand(values), **outputs})
    order = np.argsort(keys, kind="stable")
    both[:, 0], both[:, 1] = keys[order], values[order]
    table.check()

    client.call("scan", {"in": operand(model[::-1, 4]), "out": operand(model[:, 4])})
    model[:, 4] = np.cumsum(model[::-1, 4])
    table.check()

    taken = client.call("gather", {"in": operand(model.T), "indices": operand(keys), "axis": 1})
    np.testing.assert_array_equal(decode(taken), model.T[:, keys])
    spectrum = decode(client.call("fft", {"in": operand(model[:64].T)}))
    np.testing.assert_allclose(spectrum, np.fft.fft(model[:64].T), atol=1e-6)

    parts = {"in": inline([7, 8, 9]), "segments": inline([0, 1, 3]), "to": inline([5, 0])}
    client.call("interval_scatter", {**parts, "out": operand(model[::-2, 5])})
    model[::-2, 5][[5, 0, 1]] = 7, 8, 9
    table.check()


def test_long_columns_of_a_buffer_beside_an_inline_operand(client):
    table = Memory(client, "buffer", numbered("int16", 400_000, 8))
    column, other = table.model[::-1, 1], table.model[:, 6]
    params = {"in": table.operand(column), "op": "xor", "initial": inline(np.int16(5))}
    client.call("scan", {**params, "out": table.operand(other)})
    other[:] = np.bitwise_xor.accumulate(column) ^ 5
    table.check()


def test_jobs_are_ordered_by_all_that_a_reversed_view_reaches(client):
    memory = Memory(client, "array", numbered("int32", 1 << 18))
    whole = memory.where
    client.send("sort", {"in": whole, "out": whole})
    last = client.send("copy", {"in": memory.operand(memory.model[-1::-4096])})
    client.send("zeros", {"out": memory.operand(memory.model[:9])})
    np.testing.assert_array_equal(decode(client.result(last)), np.sort(memory.model)[-1::-4096])


def test_a_write_with_gaps_leaves_invalid_bytes_invalid(client):
    memory = Memory(client, "array", numbered("int32", 9))
    client.refusal(
        "gather", {"in": inline(np.int32([1])), "indices": inline([5] * 9), "out": memory.where}
    )
    client.call("zeros", {"out": memory.operand(memory.model[::2])})
    assert client.refusal("copy", {"in": memory.where})["code"] == "dependency_failed"
    client.call("zeros", {"out": memory.operand(memory.model[::-1])})
    assert not client.download(memory.where).any()


def test_a_failed_chain_restores_a_name_that_it_wrote_with_strides(client):
    items = numbered("int32", 9000)
    client.call("copy", {"in": inline(items), "out": {"name": "strided"}})
    backwards = {"name": "strided", "dtype": "int32", "shape": [4500], "strides": [-8]}
    steps = [
        {"method": "zeros", "out": {**backwards, "offset": 4 * 8999}},
        {"method": "gather", "in": inline([1]), "indices": inline([3])},
    ]
    request = client.send("chain", {"steps": steps})
    assert client.error(request)["code"] == "index_out_of_range"
    client.notify("acknowledge", {"request": request})
    np.testing.assert_array_equal(client.download({"name": "strided"}), items)
    client.call("remove", {"name": "strided"})


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("role", "shape", "strides", "offset", "cause"),
    [
        ("in", [4], [24], 0, "pass the end"),
        ("in", [4], [-4], 8, "before the start"),
        ("in", [2, 2], [-60, 4], 60, "pass the end"),
        ("in", [3], [2**63 - 4], 0, "reach over"),
        ("in", [3], [-(2**63)], 0, "reach over"),
        ("in", [2**32 + 1], [2**32], 0, "reach over"),
        ("in", [2, 2], [2**51, -(2**51)], 0, "reach over"),
        ("in", [2], [4], 2**64 - 4, "pass the end"),
        ("in", [4], [1], 0, "strides are in bytes"),
        ("in", [4], [8], 2, "not a multiple of 4"),
        ("in", [2, 2], [4], 0, "1 strides for the 2 axes"),
        ("out", [4], [0], 0, "might meet"),
        ("out", [2, 2], [4, -4], 4, "might meet"),
    ],
)
def test_bad_strides_are_refused(client, place, role, shape, strides, offset, cause):
    memory = Memory(client, place, numbered("int32", 16))
    bad = {**memory.where, "dtype": "int32", "shape": shape, "strides": strides, "offset": offset}
    error = client.refusal("copy", {"in": inline(np.int32([1, 2, 3, 4])), role: bad})
    assert error["code"] == "invalid"
    assert cause in error["message"]


def test_strides_need_memory_that_exists(client):
    items = {**inline([1, 2]), "strides": [8]}
    assert "need a buffer" in client.refusal("copy", {"in": items})["message"]
    shaped = {"dtype": "int64", "shape": [2], "strides": [16]}
    step = {"method": "zeros", "out": {"temporary": 1, **shaped}}
    assert "takes no strides" in client.refusal("chain", {"steps": [step]})["message"]


def test_two_outputs_that_share_items_are_refused(client):
    memory = Memory(client, "array", numbered("int64", 12))
    outputs = {"out": memory.model[0:8:2], "values_out": memory.model[2:10:2]}
    params = {role: memory.operand(view) for role, view in outputs.items()}
    error = client.refusal(
        "sort", {"in": inline([4, 3, 2, 1]), "values": inline([1] * 4), **params}
    )
    assert "values_out overlaps out" in error["message"]


def test_a_gpu_that_cannot_reach_the_host_refuses_gaps_before_it_writes_a_name(start_daemon):
    daemon = start_daemon(gated=True, env={"GATE_HOST_UNREACHED": "1"})
    with daemon.connect() as client:
        memory = Memory(client, "buffer", numbered("int64", 30))
        keys = client.upload([3, 1, 2], "keys")
        job = {"in": inline([6, 5, 4]), "values": memory.operand(memory.model[::10])}
        job |= {"out": keys | {"offset": 0}, "values_out": memory.operand(memory.model[1:7:2])}
        request = client.send("sort", job)
        error = client.error(request)
        assert (error["code"], error["outputs"]) == ("invalid", "untouched")
        assert "values_out: this GPU cannot write an output with gaps" in error["message"]
        client.notify("acknowledge", {"request": request})
        assert list(client.download(keys)) == [3, 1, 2]

        client.call("sort", job | {"values_out": memory.operand(memory.model[3:0:-1])})
        assign(memory.model[1:4], memory.model[::10])
        memory.check()
