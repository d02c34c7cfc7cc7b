"""A client that floods or stalls, and how long others wait. Order shows it, and no clock."""

import contextlib
import os
import signal

import msgpack
import numpy as np
import pytest
from daemons import needs_root, wait_until
from wire import inline

from daemon.test_schedule import let_the_engine_catch_up, start_ns

MIB = 1 << 20
ALICE, BOB = 61001, 61002

SMALL = ("scan", {"in": inline([1])})
BULK = (
    "chain",
    {"steps": [{"method": "zeros", "out": {"temporary": 1, "dtype": "int8", "shape": [2 * MIB]}}]},
)
PROFILED = ("scan", {"in": inline([1]), "profile": True})


@contextlib.contextmanager
def flood_and_victim(daemon, as_users):
    """Eight connections of one user and one of another; or else two of the same user."""
    with contextlib.ExitStack() as stack:
        users = [ALICE] * 8 + [BOB] if as_users else [None] * 2
        *flooders, victim = (
            stack.enter_context(daemon.connect_as(user) if user else daemon.connect())
            for user in users
        )
        yield flooders, victim


def count_started_ahead(daemon, as_users, flooded, wanted):
    """Each flooder sends the jobs `flooded`. Counts those that start before the victim's job."""
    with flood_and_victim(daemon, as_users) as (flooders, victim):
        with daemon.held():
            flood = [(each, each.send(*job)) for each in flooders for job in flooded]
            daemon.wait_for(jobs_open=len(flood))
            request = victim.send(*wanted)
            let_the_engine_catch_up(victim)
        started_ns = start_ns(victim.result(request))
        return sum(start_ns(each.result(job)) < started_ns for each, job in flood)


between = pytest.mark.parametrize(
    "as_users", [False, pytest.param(True, marks=needs_root)], ids=["connections", "users"]
)


@between
@pytest.mark.parametrize(
    ("flooded", "wanted"),
    [(SMALL, SMALL), (BULK, BULK), (PROFILED, SMALL), (PROFILED, BULK)],
    ids=["small", "bulk", "profiled-small", "profiled-bulk"],
)
def test_a_job_passes_a_flood(start_daemon, as_users, flooded, wanted):
    daemon = start_daemon(gated=True, small_jobs=0)
    ahead = count_started_ahead(daemon, as_users, [flooded] * 20, wanted)
    assert ahead <= 3, "two were running, and the flood had the next turn"


@needs_root
def test_a_flood_of_jobs_that_each_need_most_of_the_memory_takes_turns_too(start_daemon):
    daemon = start_daemon(gated=True, device_bytes="3M")
    assert count_started_ahead(daemon, True, [BULK] * 4, BULK) <= 2


@needs_root
def test_a_user_who_waits_for_their_own_memory_holds_nobody_else_back(start_daemon):
    daemon = start_daemon(gated=True, user_device_bytes="3M")
    with daemon.connect_as(ALICE) as alice, daemon.connect_as(BOB) as bob:
        with daemon.held():
            requests = [alice.send(*BULK) for _ in range(3)]
            let_the_engine_catch_up(alice)
            bob.send(*BULK)
            daemon.wait_for(device_bytes=4 * MIB)
        for request in requests:
            alice.result(request)


def test_a_wait_for_a_release_ends_though_the_device_is_never_idle(start_daemon):
    daemon = start_daemon(gated=True, pinned_bytes="11M", stall_seconds=1)
    with daemon.connect() as client:
        buffer = client.attach(6 * MIB)
        with daemon.held():
            client.send("scan", {"in": buffer.put(np.ones(1))})
            client.send("release", {"id": buffer.id})
            request = client.try_attach(6 * MIB)
            wait_until(
                lambda: client.release(client.attach(1).id) or request in client.replies,
                "the attach to end",
            )
            error = client.error(request)
    assert (error["code"], error["retryable"]) == ("out_of_memory", True)
    assert error["timing"]["total_ns"] >= 1_000_000_000, "it waited first"


@between
def test_a_buffer_is_pinned_before_a_flood_of_others(start_daemon, as_users):
    def ended_ns(reply):
        return reply["timing"]["arrived_ns"] + reply["timing"]["total_ns"]

    daemon = start_daemon(gated=True)
    with flood_and_victim(daemon, as_users) as (flooders, victim):
        with daemon.fault("hold-pin"):
            flood = [(each, each.try_attach(1)) for each in flooders for _ in range(10)]
            daemon.wait_for(pinned_bytes=len(flood) * os.sysconf("SC_PAGESIZE"))
            request = victim.try_attach(1)
            daemon.wait_for(pinned_bytes=(len(flood) + 1) * os.sysconf("SC_PAGESIZE"))
        pinned_ns = ended_ns(victim.result(request))
        assert sum(ended_ns(each.result(job)) < pinned_ns for each, job in flood) < len(flood) / 2


@needs_root
def test_a_plan_is_made_before_the_rest_of_a_flood(start_daemon):
    def transform(client, length):
        return client.send("fft", {"in": inline(np.ones(length)), "wait_for_plan": True})

    daemon = start_daemon(gated=True, general_fft=0)
    with (
        daemon.connect_as(ALICE) as alice,
        daemon.connect_as(BOB) as bob,
        daemon.held(plan_length=51),
    ):
        with daemon.held(plan_length=49):
            for length in range(49, 250):
                transform(alice, length)
            daemon.wait_for(jobs_open=201, plans_pending=128)
            request = transform(bob, 7)
            daemon.wait_for(plans_pending=129)
        assert bob.result(request)["timing"]["fft_path"] == "plan"


@between
def test_a_message_is_read_before_the_rest_of_a_flood(start_daemon, as_users):
    count = 2000
    daemon = start_daemon()
    with flood_and_victim(daemon, as_users) as (flooders, victim):
        for client in (*flooders, victim):
            client.call("hello")
        # Stopped, it finds all of them waiting at once.
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            for each in flooders:
                each.socket.sendall(
                    b"".join(msgpack.packb([0, i, "hello", []]) for i in range(count))
                )
            request = victim.send("hello")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        read_ns = victim.result(request)["timing"]["arrived_ns"]
        ahead = sum(
            each.result(i)["timing"]["arrived_ns"] < read_ns
            for each in flooders
            for i in range(count)
        )
    assert ahead < count


def test_a_queued_job_can_be_cancelled_or_time_out_while_a_flood_runs(start_daemon):
    daemon = start_daemon(gated=True, small_jobs=0)
    with daemon.connect() as flooder, daemon.connect() as client, daemon.held():
        for _ in range(20):
            flooder.send(*SMALL)
        # Until the flood has both lanes, the other job would get one in its turn.
        let_the_engine_catch_up(flooder)
        cancelled = client.send(*SMALL)
        let_the_engine_catch_up(client)
        client.notify("cancel", {"request": cancelled})
        assert client.error(cancelled)["code"] == "cancelled"
        assert client.refusal("scan", {**SMALL[1], "timeout_ns": 20_000_000})["code"] == "timed_out"
        assert daemon.status()["jobs_open"] == 20
