"""The rules of order, failure, cancelling and flow on one connection."""

import mmap
import os
import socket

import numpy as np
import pytest
from daemons import wait_until
from oracle import assert_same
from wire import Buffer, decode, inline, memfd

BAD_GATHER = {"in": inline([1, 2]), "indices": inline([0, 0, 0, 9])}


@pytest.fixture(params=["buffer", "array"])
def eight(request, client):
    """Returns the operand for a range of eight int64 zeros."""
    if request.param == "buffer":
        place = {"buffer": client.attach(64).id}
    else:
        place = client.zeros("int64", [8])
    return lambda first, count: {**place, "dtype": "int64", "shape": [count], "offset": 8 * first}


@pytest.mark.memcheck
@pytest.mark.parametrize("seed", range(3))
def test_pipelined_jobs_act_as_if_one_at_a_time(client, seed):
    """Blocks of both sizes, so that small jobs would overtake bulk ones if they could."""
    rng, count = np.random.default_rng(seed), 600_000
    model = {name: rng.integers(0, 100, count) for name in ("buffer", "array")}
    buffer = client.attach(8 * count)
    buffer.put(model["buffer"])
    places = {"buffer": {"buffer": buffer.id}, "array": client.upload(model["array"])}
    jobs = {"copy": np.copy, "scan": np.cumsum, "sort": np.sort}

    requests = []
    for _ in range(150):
        size, method = int(rng.choice([100, 200_000])), str(rng.choice(list(jobs)))
        ends = [(str(rng.choice(list(places))), 200_000 * int(rng.integers(3))) for _ in range(2)]
        operands = [
            {**places[name], "dtype": "int64", "shape": [size], "offset": 8 * at}
            for name, at in ends
        ]
        requests.append(client.send(method, {"in": operands[0], "out": operands[1]}))
        source, target = (model[name][at : at + size] for name, at in ends)
        target[:] = jobs[method](source)
    for request in requests:
        client.result(request)
    assert_same(buffer.view("int64", count), model["buffer"])
    assert_same(client.download(places["array"], 8 * count), model["array"])


def test_partial_upload_and_download_across_pinned_pieces(client):
    values = np.arange(1_000_000, dtype="int64")
    buffer, array = client.attach(values.nbytes + 3), client.zeros("int64", [values.size + 2])
    inner = {**array, "dtype": "int64", "shape": [values.size], "offset": 8}
    client.call("copy", {"in": buffer.put(values, 3), "out": inner})
    assert_same(client.download(array, values.nbytes + 16), np.pad(values, 1))
    part = inner | {"shape": [2, 2], "offset": 8 * 11}
    assert client.download(part).tolist() == [[10, 11], [12, 13]]


@pytest.mark.parametrize("pipelined", [True, False])
@pytest.mark.parametrize(
    "failure", [BAD_GATHER, BAD_GATHER | {"mode": "?"}], ids=["ran", "refused"]
)
def test_what_reads_a_failed_jobs_output_fails_too(client, eight, failure, pipelined):
    failed = client.send("gather", {**failure, "out": eight(0, 4)})
    if not pipelined:
        client.error(failed)
    follower = client.send("scan", {"in": eight(3, 2), "out": eight(6, 2)})
    second_hand = client.send("copy", {"in": eight(7, 1)})
    bystander = client.send("copy", {"in": eight(4, 2)})

    error = client.error(follower)
    assert (error["code"], error["outputs"]) == ("dependency_failed", "untouched")
    assert f"request {failed}," in error["message"]
    assert client.error(second_hand)["code"] == "dependency_failed"
    assert decode(client.result(bystander)).tolist() == [0, 0]


def test_overwriting_or_acknowledging_makes_memory_valid_again(client, eight):
    failed = client.send("gather", {**BAD_GATHER, "out": eight(0, 4)})
    client.send("copy", {"in": inline([7, 8]), "out": eight(1, 2)})
    assert client.download(eight(1, 2)).tolist() == [7, 8]
    for first in (0, 3):
        assert client.refusal("copy", {"in": eight(first, 1)})["code"] == "dependency_failed"
    client.call("acknowledge", {"request": failed})
    assert client.download(eight(1, 2) | {"shape": [3]}).tolist() == [7, 8, 0]


@pytest.mark.parametrize("method", ["gather", "no such method"])
def test_an_array_that_was_not_made_stays_invalid(client, method):
    out = client.new()
    failed = client.send(method, {**BAD_GATHER, "out": out})
    array = {"array": out["array"]}
    writer = client.send("copy", {"in": inline([1, 2, 3, 4]), "out": array})
    assert client.error(writer)["code"] == "dependency_failed"
    client.call("acknowledge", {"request": failed})
    assert client.refusal("copy", {"in": array})["code"] == "dependency_failed"
    client.release(out["array"])
    assert client.refusal("copy", {"in": array})["code"] == "unknown_id"


def test_a_release_waits_for_the_jobs_before_it(gated):
    with gated.connect() as client:
        fd = memfd(24)
        buffer_id, attach = client.send_attach(fd, 24)
        client.result(attach)
        buffer = Buffer(buffer_id, mmap.mmap(fd, 24))
        operand = buffer.put(np.array([3, 1, 2]))
        with gated.held():
            job = client.send("sort", {"in": operand, "out": operand})
            release = client.send("release", {"id": buffer.id})
            assert client.refusal("copy", {"in": operand})["code"] == "unknown_id"
            assert client.call("status")["pinned_bytes"] > 0
            assert client.replies == {}
            again = client.send_attach(fd, 24)[1]
            assert "attached already" in client.error(again)["message"]
        client.result(release)
        assert job in client.replies
        client.result(client.send_attach(fd, 24)[1])
        os.close(fd)
        assert buffer.view("int64", 3).tolist() == [1, 2, 3]


@pytest.mark.parametrize("waits_for", ["an earlier job", "a lane"])
@pytest.mark.parametrize("code", ["cancelled", "timed_out"])
def test_a_waiting_job_can_be_ended_early(gated, waits_for, code):
    gated.wait_until_unused()
    with gated.connect() as client:
        first, second = client.upload([1, 2]), client.upload([5, 5])
        idle_bytes = gated.status()["device_bytes"]
        with gated.held():
            running = client.send("scan", {"in": first, "out": first})
            client.send("scan", {"in": inline([1])})
            wait_until(lambda: gated.status()["device_bytes"] > idle_bytes, "both to start")
            source = first if waits_for == "an earlier job" else inline([1, 2])
            timeout = {"timeout_ns": 5_000_000} if code == "timed_out" else {}
            waiting = client.send("copy", {"in": source, "out": second, **timeout})
            reader = client.send("copy", {"in": second})
            if code == "cancelled":
                client.notify("cancel", {"request": waiting})
            error = client.error(waiting)
            assert (error["code"], error["outputs"]) == (code, "untouched")
            assert client.error(reader)["code"] == "dependency_failed"
            client.call("cancel", {"request": running})
        client.result(running)
        client.call("acknowledge", {"request": waiting})
        assert client.download(second).tolist() == [5, 5]


@pytest.mark.parametrize(("how", "expected"), [("half-close", [1, 4, 10]), ("close", [1, 2, 3])])
def test_half_close_finishes_jobs_and_close_cancels_those_not_started(gated, how, expected):
    gated.wait_until_unused()
    with gated.connect() as client:
        buffer = client.attach(24)
        operand = buffer.put(np.array([1, 1, 1]))
        with gated.held():
            for _ in range(3):
                client.send("scan", {"in": operand, "out": operand})
            wait_until(lambda: gated.status()["device_bytes"], "the first job to start")
            client.socket.shutdown(socket.SHUT_WR)
            gated.wait_for(jobs_open=4)  # the release of the buffer
            if how == "close":
                client.socket.close()
                gated.wait_for(jobs_open=2)
        if how == "half-close":
            assert client.read_to_end() is None
            assert [error for error, _ in client.replies.values()] == [None] * 3
    gated.wait_until_unused()
    assert buffer.view("int64", 3).tolist() == expected


def test_a_profiled_job_runs_alone(gated):
    with gated.connect() as client:
        with gated.held():
            requests = [
                client.send("scan", {"in": inline([1]), "profile": profile})
                for profile in (False, True, False)
            ]
            gated.wait_for(jobs_open=3)
        times = [client.result(request)["timing"] for request in requests]
    starts = [each["arrived_ns"] + each["queue_ns"] for each in times]
    ends = [start + each["device_ns"] for start, each in zip(starts, times, strict=True)]
    # The three are independent, so they may run in any order.
    for other in (0, 2):
        assert ends[other] < starts[1] or ends[1] < starts[other]


def test_requests_past_the_window_wait_unread(start_daemon):
    daemon = start_daemon(gated=True, jobs_in_flight=8)
    with daemon.connect() as client:
        with daemon.held():
            requests = [client.send("scan", {"in": inline([i, 1])}) for i in range(50)]
            daemon.wait_for(jobs_open=9)
            assert daemon.status()["jobs_open"] == 9
        sums = [decode(client.result(request))[1] for request in requests]
    assert sums == list(range(1, 51))
