"""What keeps one client's work from stalling another's: priority, and when slow work is done."""

import os

import pytest
from wire import inline

from daemon.test_schedule import let_the_engine_catch_up

MIB = 1 << 20
BULK_ITEMS = 400_000


def bulk_job(client):
    array = client.zeros("int64", [BULK_ITEMS])
    return "scan", {"in": array, "out": array}


def unpinning(client):
    return "release", {"id": client.attach(1).id}


def planning(_):
    return "fft", {"in": inline([1.0] * 10), "wait_for_plan": True}


@pytest.mark.parametrize(
    ("count", "lane"), [(10, "urgent"), (10_000, "urgent"), (BULK_ITEMS, "bulk")]
)
def test_only_small_jobs_have_priority(start_daemon, count, lane):
    daemon = start_daemon(gated=True, env={"GATE_TRACE": "1"})
    with daemon.connect() as client:
        array = client.zeros("int64", [count])
        earlier = len(daemon.traced_calls())
        client.call("sort", {"in": array, "out": client.new()})
    assert {call.split()[0] for call in daemon.traced_calls()[earlier:]} == {lane}


def test_a_small_buffer_is_pinned_between_the_pieces_of_a_large_one(start_daemon):
    daemon, page = start_daemon(gated=True, env={"GATE_TRACE": "1"}), os.sysconf("SC_PAGESIZE")
    earlier = len(daemon.traced_calls())
    with daemon.connect() as large, daemon.connect() as small:
        with daemon.fault("hold-pin"):
            first = large.try_attach(8 * MIB)
            daemon.wait_for(pinned_bytes=8 * MIB)
            second = small.try_attach(page)
            daemon.wait_for(pinned_bytes=8 * MIB + page)
        large.result(first)
        small.result(second)
        pins = daemon.traced_calls()[earlier:]
    assert sorted(pins) == sorted([f"pin {2 * MIB}"] * 4 + [f"pin {page}"])
    assert pins[-1] != f"pin {page}"


@pytest.mark.parametrize("slow_work", [unpinning, planning])
def test_work_that_would_block_every_launch_waits_for_a_bulk_job(start_daemon, slow_work):
    daemon = start_daemon(gated=True, general_fft=0)
    with daemon.connect() as client:
        job, work = bulk_job(client), slow_work(client)
        with daemon.held():
            running = client.send(*job)
            let_the_engine_catch_up(client)
            waiting = client.send(*work)
            # Pinning needs no quiet, and gives the other workers time to show if they began.
            for _ in range(50):
                let_the_engine_catch_up(client)
            assert client.call("status")["plans_made"] == 0
            assert waiting not in client.replies
        client.result(running)
        client.result(waiting)


@pytest.mark.parametrize(("slow_work", "call"), [(unpinning, "unpin"), (planning, "plan")])
def test_a_queue_of_bulk_jobs_does_not_starve_it(start_daemon, slow_work, call):
    daemon = start_daemon(gated=True, general_fft=0, env={"GATE_TRACE": "1"})
    with daemon.connect() as flooder, daemon.connect() as client:
        jobs, work = [bulk_job(flooder) for _ in range(20)], slow_work(client)
        earlier = len(daemon.traced_calls())
        with daemon.held():
            flood = [flooder.send(*job) for job in jobs]
            let_the_engine_catch_up(flooder)
            waiting = client.send(*work)
            let_the_engine_catch_up(client)
        client.result(waiting)
        for request in flood:
            flooder.result(request)
        calls = daemon.traced_calls()[earlier:]
    assert calls[: calls.index(call)].count("bulk step") < calls.count("bulk step") / 2
