"""Which waiting job starts when."""

import time

import numpy as np
import pytest
from wire import inline

MIB = 1 << 20


def start_ns(reply):
    return reply["timing"]["arrived_ns"] + reply["timing"]["queue_ns"]


def let_the_engine_catch_up(client):
    """It takes an attach after all that was sent before, and no gate holds one."""
    client.attach(1)


def chain_of(count, method, values):
    return "chain", {"steps": [{"method": method, "in": inline(values)}] * count}


def moves_onto_each_other(count, length):
    starts = inline(np.zeros(count, "int8"))
    return "interval_move", {
        "in": inline(np.ones(length, "int8")),
        "out": {"dtype": "int8", "shape": [length]},
        "segments": inline(np.arange(count + 1) * length),
        "from": starts,
        "to": starts,
    }


@pytest.mark.parametrize(
    "long_work",
    [
        chain_of(200, "sort", [1]),
        chain_of(20, "fft", np.ones(33)),
        moves_onto_each_other(300, 5000),
    ],
    ids=["many jobs", "many steps", "many items"],
)
@pytest.mark.parametrize("small_jobs", [0, 1])
def test_long_work_on_few_bytes_leaves_the_small_jobs_lanes(start_daemon, long_work, small_jobs):
    daemon = start_daemon(gated=True, general_fft=2, small_jobs=small_jobs)
    with daemon.connect() as client:
        with daemon.held():
            for _ in range(2):
                client.send(*long_work)
            small = client.send("scan", {"in": inline([1])})
            let_the_engine_catch_up(client)
            released_ns = time.monotonic_ns()
        assert start_ns(client.result(small)) < released_ns


@pytest.mark.parametrize(("running_items", "may_pass"), [(40_000, False), (400_000, True)])
def test_small_jobs_pass_one_that_waits_for_memory_only_beside_a_large_one(
    start_daemon, running_items, may_pass
):
    daemon = start_daemon(gated=True, device_bytes="8M", piece_bytes=0)
    with daemon.connect() as client:
        buffer = client.attach(8 * MIB - 100_000)
        whole = {"dtype": "int64", "shape": [buffer.bytes.size // 8], **buffer.at(0)}
        with daemon.held():
            client.send("scan", {"in": inline(np.ones(running_items))})
            starved = client.send("scan", {"in": whole, "out": whole})
            later = client.send("scan", {"in": inline(np.ones(20_000))})
            let_the_engine_catch_up(client)
        assert (start_ns(client.result(later)) < start_ns(client.result(starved))) == may_pass


def launches_before_any_ends(start_daemon, make_job, **settings):
    daemon = start_daemon(gated=True, env={"GATE_TRACE": "1"}, **settings)
    with daemon.connect() as client:
        job = make_job(client)
        earlier = len(daemon.traced_calls())
        with daemon.held():
            request = client.send(*job)
            let_the_engine_catch_up(client)
            calls = daemon.traced_calls()[earlier:]
        client.result(request)
    return calls


def test_several_pieces_of_a_job_are_under_way_at_once(start_daemon):
    def scan_in_place(client):
        data = client.attach(16 * MIB).put(np.ones(2 * MIB, "int64"))
        return "scan", {"in": data, "out": data}

    calls = launches_before_any_ends(start_daemon, scan_in_place, piece_bytes="1M")
    assert min(calls.count(f"bulk {phase}") for phase in ("upload", "step", "download")) >= 4


def test_a_chain_of_large_steps_is_launched_without_waiting(start_daemon):
    def chain(client):
        array = client.zeros("int64", [400_000])
        return "chain", {"steps": [{"method": "scan", "in": array, "out": array}] * 10}

    assert launches_before_any_ends(start_daemon, chain).count("bulk step") >= 10
