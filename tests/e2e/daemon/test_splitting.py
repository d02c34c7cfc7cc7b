"""Jobs that the daemon cuts only because they do not fit, and parts that a client has cut."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same, random_array, seeds
from ranked import quantile, top
from wire import Refused, decode, inline, layout

DEVICE_BYTES = 1 << 20


@pytest.fixture(scope="module")
def tiny_daemons(daemon_for_each):
    with daemon_for_each(user_device_bytes=DEVICE_BYTES, piece_bytes="16K") as daemon_on:
        yield daemon_on


@pytest.fixture
def client(tiny_daemons, backend):
    with tiny_daemons(backend).connect() as connection:
        yield connection


def run(client, method, inputs, answers, inline_roles=(), **options):
    """Runs a job whose operands are in a shared buffer, but for those in `inline_roles`."""
    buffer = client.attach(sum(each.nbytes for each in (inputs | answers).values()))
    job, offset = {}, 0
    for role, array in (inputs | answers).items():
        if role in inline_roles:
            job[role] = inline(array) if role in inputs else {}
        else:
            job[role] = buffer.put(array, offset) if role in inputs else buffer.at(offset)
        offset += array.nbytes
    if "then_by" in job:
        job["then_by"] = [job["then_by"]]
    reply = client.call(method, job | options)
    for role, answer in answers.items():
        assert {key: reply[role][key] for key in ("dtype", "shape")} == layout(answer)
        if role in inline_roles:
            assert_same(decode(reply, role), answer)
        else:
            assert_same(buffer.view(answer.dtype, answer.shape, job[role]["offset"]), answer)
    client.release(buffer.id)


def some_of(*roles):
    return st.sets(st.sampled_from(roles))


@settings(max_examples=25)
@given(st.data(), seeds, st.sampled_from(["sort", "argsort"]))
def test_rows_of_sorts(client, data, seed, method):
    shape, axis = data.draw(
        st.sampled_from([((5001, 31), 1), ((3, 77, 700), 2), ((1001, 50, 3), 1)])
    )
    keys, ties = random_array(seed, "int8", shape), random_array(seed + 1, "int64", shape)
    order = np.lexsort([ties, keys], axis)
    inputs, answers = {"in": keys, "then_by": ties}, {"out": order}
    if method == "sort":
        inputs["values"] = values = random_array(seed + 2, "int16", shape)
        answers = {
            "out": np.take_along_axis(keys, order, axis),
            "values_out": np.take_along_axis(values, order, axis),
        }
    run(client, method, inputs, answers, data.draw(some_of("in", "values", *answers)), axis=axis)


@pytest.mark.parametrize("inline_roles", [(), ("q", "indices_out")])
def test_rows_of_tops_and_quantiles(client, inline_roles):
    values = random_array(1, "float32", (7, 143, 101, 3))
    for kth in (False, True):
        answers = dict(zip(["out", "indices_out"], top(values, 5, 2, kth=kth), strict=True))
        run(client, "top", {"in": values}, answers, inline_roles, k=5, axis=2, kth=kth)
    for q in (0.3, [0.3]):
        inputs, answers = {"in": values, "q": np.array(q)}, {"out": quantile(values, q, 2)}
        run(client, "quantile", inputs, answers, inline_roles, axis=2)
    with pytest.raises(Refused, match="q has 2 at position 0"):
        run(client, "quantile", inputs | {"q": np.array(2.0)}, answers, inline_roles, axis=2)


def test_rows_that_have_their_own_lookups(client):
    table = np.sort(random_array(1, "int32", (3001, 100)))
    indices = np.random.default_rng(1).integers(0, 100, (3001, 30))
    picked = np.take_along_axis(table, indices, 1)
    run(client, "searchsorted", {"in": table, "values": picked}, {"out": indices})
    job = "gather", {"in": table, "indices": indices}, {"out": picked}
    run(client, *job, axis=1, per_line=True)
    indices[2999, 7] = 100
    with pytest.raises(Refused, match="index 100 at position 89977 "):
        run(client, *job, axis=1, per_line=True)


@settings(max_examples=25)
@given(st.data(), seeds, st.sampled_from(["raise", "wrap", "clip"]))
def test_gathers(client, data, seed, mode):
    shape, axis, count = data.draw(
        st.sampled_from(
            [
                ((9001,), 0, 150_001),
                ((90, 70), 0, 3001),
                ((3001, 60), 1, 9),
                ((3, 50, 2), 1, 70_001),
            ]
        )
    )
    table = random_array(seed, "int64", shape)
    indices = random_array(seed, "int32", count) % shape[axis] + (mode != "raise")
    answers = {"out": np.take(table, indices, axis, mode=mode)}
    inline_roles = data.draw(some_of("indices", "out"))
    inputs = {"in": table, "indices": indices}
    run(client, "gather", inputs, answers, inline_roles, axis=axis, mode=mode)


def test_searches_copies_and_zeros(client):
    table, values = np.sort(random_array(1, "int32", 100_000)), random_array(2, "int32", (701, 503))
    answers = {"out": np.searchsorted(table, values)}
    run(client, "searchsorted", {"in": table, "values": values}, answers)
    answers = {"out": np.zeros(values.shape, "int64")}
    run(client, "searchsorted", {"in": table[:0], "values": values}, answers)
    run(client, "copy", {"in": values}, {"out": values})
    buffer = client.attach(values.nbytes)
    client.call("zeros", {"out": buffer.put(values)})
    assert not buffer.bytes.any()


def test_a_sort_of_an_array_may_have_more_scratch_than_fits(client):
    keys = random_array(3, "int8", (700, 500))
    array = client.upload(keys)
    client.call("sort", {"in": array, "then_by": [array], "out": array})
    assert_same(client.download(array), np.sort(keys))


@pytest.mark.parametrize("setting", ["device_bytes", "user_device_bytes"])
def test_pieces_fit_what_other_arrays_leave(start_daemon, backend, setting):
    values = random_array(5, "int64", (2500, 1000))
    with start_daemon(backend, **{setting: "16M"}).connect() as client:
        client.zeros("uint8", [13 << 20])
        run(client, "sort", {"in": values}, {"out": np.sort(values)})
        sums = np.cumsum(values.ravel()[::-1])[::-1]
        run(client, "scan", {"in": values.ravel()}, {"out": sums}, reverse=True)


def test_a_job_of_a_stream_may_be_larger_than_the_device(client):
    values = random_array(4, "int64", 400_000)
    buffer, stream = client.attach(values.nbytes), client.new()["array"]
    for half, key in enumerate(["new_stream", "stream"]):
        operand = buffer.put(values.reshape(2, -1)[half], half * values.nbytes // 2)
        first = {} if half else {"initial": inline(np.int64(5))}
        client.call("scan", {"in": operand, "out": operand, key: stream} | first)
    assert_same(buffer.view("int64", values.size), np.cumsum(values) + 5)


def acknowledged_refusal(client, gather):
    request = client.send("gather", gather)
    error = client.error(request)
    client.notify("acknowledge", {"request": request})
    return error


def test_a_bad_index_has_its_position_in_the_whole_and_changes_no_name(client):
    indices = np.zeros(200_000, "int64")
    indices[[150_001, 150_002, 199_999]] = 7
    buffer, old = client.attach(indices.nbytes), np.full(indices.size, 9, "int8")
    client.call("copy", {"in": inline(old), "out": {"name": "kept"}})
    job = {"in": inline(np.int8([1, 2, 3])), "indices": buffer.put(indices)}
    for out in ({"name": "kept"}, {"name": "kept", "offset": 0}):
        error = acknowledged_refusal(client, job | {"out": out})
        assert error["message"] == "index 7 at position 150001 is out of range for 3 items"
        assert error["outputs"] == "untouched"
        assert_same(client.download({"name": "kept"}), old)
    client.call("remove", {"name": "kept"})


@pytest.mark.parametrize("method", ["nonzero", "reduce"])
def test_a_job_that_fails_in_a_late_piece_changes_no_name(client, method):
    items, old = np.zeros((2000, 100)), np.full(2000, -7)
    items[0, 0], items[-30:] = 1, np.nan
    client.call("copy", {"in": inline(old), "out": {"name": "kept"}})
    out = {"name": "kept", "offset": 0} | layout(old)
    job = {"in": client.attach(items.nbytes).put(items), "out": out}
    if method == "reduce":
        job |= {"reduction": "argmax", "skip_nan": True, "over": [1]}
    request = client.send(method, job)
    error = client.error(request)
    assert ("only NaNs" if method == "reduce" else "room for 2000") in error["message"]
    client.notify("acknowledge", {"request": request})
    assert_same(client.download({"name": "kept"}), old)
    client.call("remove", {"name": "kept"})


def test_a_gather_that_may_fail_does_not_replace_its_indices_in_pieces(client):
    indices = np.arange(200_000) % 3
    buffer = client.attach(indices.nbytes)
    operand = buffer.put(indices)
    job = {"in": inline(np.int64([5, 6, 7])), "indices": operand, "out": operand}
    assert acknowledged_refusal(client, job)["code"] == "too_large"
    client.call("gather", job | {"mode": "clip"})
    assert_same(buffer.view("int64", indices.size), indices + 5)


def test_the_rows_of_a_nonzero_are_appended_wherever_its_output_is(client):
    mask = random_array(1, "uint8", 2 * DEVICE_BYTES + 1) == 7
    expected, buffer = np.flatnonzero(mask), client.attach(mask.nbytes)
    job, room = {"in": buffer.put(mask)}, {"dtype": "int64", "shape": [expected.size + 9]}
    assert_same(decode(client.call("nonzero", job | {"out": room})), expected)
    new = client.new()
    assert client.call("nonzero", job | {"out": new | room})["out"]["count"] == expected.size
    kept = client.call("copy", {"in": {"array": new["array"]}, "out": {}})
    assert_same(decode(kept), np.pad(expected, (0, 9)))
    error = client.refusal("nonzero", job | {"out": room | {"shape": [100]}})
    assert (error["code"], error["count"]) == ("too_large", expected.size)


@pytest.mark.parametrize(
    ("method", "job", "words"),
    [
        ("top", {"k": 4}, "at least k"),
        ("top", {"k": 1, "part_of": None}, "only with part_of"),
        ("scatter", {"out": {"dtype": "int64", "shape": [0, 1]}}, "out_length"),
        ("scatter", {"out": {"dtype": "int64", "shape": [2, 1]}, "out_length": 5}, "out_length"),
        ("group", {}, "out_length"),
        ("group", {"out_length": 1 << 62}, "out_length"),
        ("group", {"out_length": 2}, "too many distinct keys"),
        ("group", {"out_length": 5, "inverse_out": {}}, "cannot give the inverse"),
    ],
)
def test_a_part_must_suit_what_its_stream_keeps(client, method, job, words):
    part = {"in": inline([1, 2, 3]), "out": {}, "new_stream": client.new()["array"], "part_of": 9}
    if method == "scatter":
        part["indices"] = inline([0, 1, 4])
    assert words in client.refusal(method, part | job)["message"]


def test_positions_may_count_from_elsewhere(client):
    job = {"in": inline([0, 5, 5]), "out": {}}
    assert decode(client.call("nonzero", job | {"first_position": 7})).tolist() == [8, 9]
    assert "2^62" in client.refusal("nonzero", job | {"first_position": 1 << 62})["message"]


def test_the_parts_of_a_scan_overlap_by_an_item(client):
    stream = client.new()["array"]
    first = {"in": inline([1, 2, 3]), "out": {}, "new_stream": stream, "part_of": 5}
    assert decode(client.call("scan", first)).tolist() == [1, 3]
    last = {"in": inline([3, 4, 5]), "out": {}, "stream": stream, "part_of": 5, "part_start": 2}
    assert decode(client.call("scan", last)).tolist() == [6, 10, 15]


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"part_of": 2}, "passes the end of its whole"),
        ({"part_of": 9, "part_start": 2**64 - 1}, "passes the end of its whole"),
        ({"part_start": 1}, "passes the end of its whole"),
        ({"part_of": 9, "new_stream": None}, "needs a stream"),
        ({"part_of": 9, "in": inline(np.int64([]))}, "some items"),
        ({"part_of": 9, "in": inline([[1], [2]]), "axis": 1}, "first axis"),
    ],
)
def test_a_part_must_lie_in_its_whole(client, job, words):
    job = {"in": inline([1, 2, 3]), "out": {}, "new_stream": client.new()["array"]} | job
    assert words in client.refusal("scan", job)["message"]


def test_the_parts_of_a_scan_have_as_many_lines(client):
    stream, job = client.new()["array"], {"out": {}, "axis": 0, "part_of": 9}
    client.call("scan", job | {"in": inline(np.ones((2, 2))), "new_stream": stream})
    error = client.refusal("scan", job | {"in": inline(np.ones((2, 300))), "stream": stream})
    assert "number of lines" in error["message"]


def test_a_gather_is_not_cut_for_scratch_that_it_can_do_without(start_daemon):
    """Only a gather that is cut may write to the host before it fails."""
    daemon = start_daemon(gated=True, env={"GATE_SHORTCUTS": "1"}, device_bytes="10M")
    indices = np.zeros(1 << 20, "int32")
    indices[-1] = 1 << 30
    with daemon.connect() as client:
        out = client.attach(indices.nbytes)
        job = {
            "in": client.attach(1 << 20).put(np.full(1 << 18, 7, "int32")),
            "indices": client.attach(indices.nbytes).put(indices),
            "out": out.at(0),
        }
        error = client.refusal("gather", job)
        assert (error["code"], error["outputs"]) == ("index_out_of_range", "untouched")
        assert not out.view("int32", indices.size).any()


def test_a_group_in_parts_keeps_to_the_room_of_its_output(start_daemon, backend):
    keys = np.arange(1 << 21, dtype="int64") % 1000
    with start_daemon(backend, device_bytes="8M").connect() as client:
        source, room = client.attach(keys.nbytes), client.attach(8 * 2000)
        source.view("int64", keys.shape)[:] = keys
        written = room.view("int64", [2000])
        written[:] = -1
        job = {"in": source.at(0) | {"dtype": "int64", "shape": keys.shape}}
        with pytest.raises(Refused, match="too_large"):
            client.call("group", job | {"out": room.at(0) | {"dtype": "int64", "shape": [10]}})
        assert (written[10:] == -1).all()
        client.call("group", job | {"out": room.at(0) | {"dtype": "int64", "shape": [1000]}})
        assert written.tolist() == [*range(1000), *[-1] * 1000]
