"""Lengths that have no plan: the general path, the helper process, and remembering plans."""

import contextlib
import os
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import oracle
import pytest
from daemons import Daemon, wait_until
from oracle import assert_same, random_array
from wire import decode, inline

NAMES = ["fft", "ifft", "rfft", "irfft"]


@pytest.fixture(scope="module")
def general_daemons(daemon_for_each):
    with daemon_for_each(general_fft=2, own_kernels=0) as daemon_on:
        yield daemon_on


def transform(client, length, rows=1, name="fft", **options):
    values = random_array(length, "float32", (rows, length))
    reply = client.call(name, {"in": inline(values), "size": length, **options})
    oracle.assert_transform(decode(reply), name, values, length)
    return reply["timing"]


def test_on_the_cpu_a_slow_plan_holds_up_no_other_job(start_daemon):
    daemon = start_daemon(gated=True, env={"GATE_PLANS_ASIDE": "1"})
    values = random_array(1, "int64", 100_000)
    with daemon.connect() as planner, daemon.connect() as other:
        with daemon.held(plan_length=1234):
            planned = planner.send("fft", {"in": inline(np.ones(1234)), "wait_for_plan": True})
            daemon.wait_for(plans_pending=1)
            for _ in range(3):
                operand = other.attach(values.nbytes).put(values)
                assert_same(decode(other.call("sort", {"in": operand})), np.sort(values))
        planner.result(planned)


def helpers(daemon):
    found = []
    for children in Path(f"/proc/{daemon.status()['pid']}/task").glob("*/children"):
        found += [int(pid) for pid in children.read_text().split()]
    return found


@contextlib.contextmanager
def helper_stopped(daemon, client):
    """No plan is compiled within this block, unless the helper is killed."""
    transform(client, 6, wait_for_plan=True)
    (helper,) = helpers(daemon)
    os.kill(helper, signal.SIGSTOP)
    try:
        yield helper
    finally:
        if daemon.process.poll() is None and helper in helpers(daemon):
            os.kill(helper, signal.SIGCONT)


@pytest.mark.memcheck
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_general_path_is_accurate(general_daemons, backend, name, dtype):
    with general_daemons(backend).connect() as client:
        for length in (2, 3, 5, 6, 17, 100, 151, 1208, 2049, 6140, 8192, 16384, 30011):
            values = random_array(length, dtype, (3, length))
            if name != "rfft":
                values = values + 1j * values[::-1]
            reply = client.call(name, {"in": inline(values), "size": length})
            assert reply["timing"]["fft_path"] == "general"
            oracle.assert_transform(decode(reply), name, values, length)


def test_the_general_path_takes_many_rows_in_turns(general_daemons, backend):
    values = random_array(0, "complex64", (520, 1025))
    with general_daemons(backend).connect() as client:
        oracle.assert_transform(client.run("fft", values, place="array"), "fft", values)


def test_an_unseen_length_is_served_at_once_and_planned_meanwhile(start_daemon, backend):
    daemon = start_daemon(backend, general_fft=1, own_kernels=0)
    with daemon.connect() as client:
        with helper_stopped(daemon, client):
            for _ in range(2):
                timing = transform(client, 1000, rows=5)
                assert (timing["fft_path"], timing["plan_ns"]) == ("general", 0)
            assert daemon.status()["plans_pending"] == 2
        daemon.wait_for(plans_pending=0, plans_made=3)
        assert transform(client, 1000, rows=5)["fft_path"] == "plan"
        # Its tail has a plan, and its body has none.
        assert transform(client, 1000, rows=19)["fft_path"] == "general"
        assert "fft_path" not in client.call("scan", {"in": inline([1])})["timing"]


def test_a_large_job_that_recurs_gets_a_fitted_plan_unless_it_waits(start_daemon, backend):
    daemon = start_daemon(backend, general_fft=1, own_kernels=0)
    values = random_array(0, "complex64", (4099, 1024))
    with daemon.connect() as client:
        rows = client.upload(values)
        # The plans are for batches of 4,096, 4 and 4,099.
        for waits, made in [(True, 2), (True, 2), (False, 2), (False, 3), (False, 3)]:
            out = client.new()
            timing = client.call("fft", {"in": rows, "out": out, "wait_for_plan": waits})["timing"]
            assert timing["fft_path"] == "plan" and (waits or timing["plan_ns"] == 0)
            daemon.wait_for(plans_pending=0, plans_made=made)
        result = client.download({"array": out["array"]}, values.nbytes)
        oracle.assert_transform(result, "fft", values)


def test_a_job_that_waits_for_its_plan_delays_no_other_and_can_time_out(start_daemon, backend):
    daemon = start_daemon(backend, general_fft=1, own_kernels=0)
    values = random_array(0, "complex64", 30)
    job = {"in": inline(values), "wait_for_plan": True}
    with daemon.connect() as client:
        with helper_stopped(daemon, client):
            patient = client.send("fft", job)
            error = client.refusal("fft", {**job, "timeout_ns": 2_000_000})
            assert (error["code"], error["outputs"]) == ("timed_out", "untouched")
            large = random_array(0, "int32", 300_000)
            oracle.assert_same(client.run("sort", large), oracle.sort(large, False))
            assert patient not in client.replies
        reply = client.result(patient)
        oracle.assert_transform(decode(reply), "fft", values)
        assert (reply["timing"]["fft_path"], reply["timing"]["plan_ns"] > 0) == ("plan", True)


def test_the_orders_are_bounded_and_a_waiting_job_still_gets_its_plan(start_daemon):
    daemon = start_daemon(general_fft=1, small_jobs=0)
    with daemon.connect() as client:
        with helper_stopped(daemon, client):
            for length in range(10, 310):
                transform(client, length)
            patient = client.send("fft", {"in": inline([1.0] * 999), "wait_for_plan": True})
            assert client.call("status")["plans_pending"] == 256
        assert client.result(patient)["timing"]["fft_path"] == "plan"
        daemon.wait_for(plans_pending=0, plans_made=258)


def test_after_a_slow_plan_a_whole_buffer_is_unpinned_before_the_next(start_daemon):
    daemon = start_daemon(gated=True, general_fft=0)
    with daemon.connect() as client, daemon.held(plan_length=12):
        buffer = client.attach(6 << 20)
        with daemon.held(plan_length=10):
            first = client.send("fft", {"in": inline([1.0] * 10)})
            daemon.wait_for(plans_pending=1)
            release = client.send("release", {"id": buffer.id})
            client.send("fft", {"in": inline([1.0] * 12)})
            daemon.wait_for(plans_pending=2)
            time.sleep(2)
        client.result(first)
        client.result(release)
        status = client.call("status")
        assert (status["pinned_bytes"], status["plans_pending"]) == (0, 1)


def test_a_helper_is_replaced_after_256_plans(start_daemon):
    daemon = start_daemon(general_fft=1, small_jobs=0)
    with daemon.connect() as client:
        seen = []
        for length in range(2, 259):
            transform(client, length, wait_for_plan=True)
            seen.append(helpers(daemon))
    (first,), (last,) = seen[0], seen[-1]
    assert seen[:255] == [[first]] * 255 and last != first
    assert "helper" not in daemon.log()


def test_plans_are_made_even_if_the_helper_dies(start_daemon):
    daemon = start_daemon(general_fft=1)
    with daemon.connect() as client, helper_stopped(daemon, client) as helper:
        os.kill(helper, signal.SIGKILL)
        assert transform(client, 7, wait_for_plan=True)["fft_path"] == "plan"
        assert "the plan helper has ended" in daemon.log()
        assert transform(client, 9, wait_for_plan=True)["fft_path"] == "plan"
        assert len(helpers(daemon)) == 1


def test_the_helper_starts_with_the_daemon_and_leaves_when_it_is_idle(start_daemon):
    assert len(wait_until(partial(helpers, start_daemon(general_fft=1, warm_fft=8)), "one")) == 1
    daemon = start_daemon(general_fft=1, warm_fft=8, helper_idle_seconds=0)
    with daemon.connect() as client:
        assert transform(client, 7, wait_for_plan=True)["fft_path"] == "plan"
    wait_until(lambda: not helpers(daemon), "the helper to leave")
    assert "helper" not in daemon.log()


def test_the_helper_uses_the_daemons_cache_and_not_the_default(short_tmp, start_daemon):
    chosen, default = short_tmp / "chosen", short_tmp / "default"
    daemon = start_daemon(
        args=["--cache-dir", chosen], env={"CACHE_DIRECTORY": str(default)}, general_fft=1
    )
    with daemon.connect() as client:
        transform(client, 7, wait_for_plan=True)
    (helper,) = helpers(daemon)
    assert f"CUDA_CACHE_PATH={chosen}" in Path(f"/proc/{helper}/environ").read_text().split("\0")
    assert not default.exists()


def test_a_stuck_helper_does_not_outlive_the_daemon(start_daemon):
    daemon = start_daemon(general_fft=1)
    with daemon.connect() as client, helper_stopped(daemon, client) as helper:
        transform(client, 7)
        daemon.stop()
    assert not Path(f"/proc/{helper}").exists()


def test_a_job_with_no_room_for_the_general_path_waits_for_its_plan(start_daemon):
    daemon = start_daemon(general_fft=1, device_bytes="4M")
    with daemon.connect() as client:
        assert transform(client, 3 << 14)["fft_path"] == "plan"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_plans_are_remembered(short_tmp, start_daemon, backend, ending):
    folder = short_tmp / "cache"
    daemon = start_daemon(
        backend, args=["--cache-dir", folder], remembered_plans=2, general_fft=1, own_kernels=0
    )
    with daemon.connect() as client:
        for length, name in [(10, "fft"), (12, "rfft"), (14, "irfft")]:
            transform(client, length, rows=4, name=name, wait_for_plan=True)
    plans = folder / f"plans-{backend}0"
    expected = "irfft single 14 4\nrfft single 12 4\n"
    wait_until(lambda: plans.exists() and plans.read_text() == expected, "the list")
    getattr(daemon, ending)()
    daemon.start()
    with daemon.connect() as client:
        assert client.call("status")["plans"] == 2
        assert transform(client, 12, rows=4, name="rfft")["fft_path"] == "plan"
        assert transform(client, 10, rows=4)["fft_path"] == "general"


@pytest.mark.parametrize(
    "line",
    ["fft", "dct single 8 1", "fft half 8 1", "fft single 1 1", "fft single 8 0", "fft single -8 1"]
    + ["fft single 8 99999999999", "fft single 8 1 1", "\0", "fft " * 100],
)
def test_a_damaged_list_costs_only_its_plans(short_tmp, start_daemon, line):
    (short_tmp / "plans-cpu0").write_text(f"fft double 10 1\r\n \n{line}\nfft double 12 1\n")
    daemon = start_daemon(args=["--cache-dir", short_tmp], remembered_plans=8)
    assert daemon.status()["plans"] == 1
    assert "plans-cpu0:3 does not name a plan" in daemon.log()


def test_a_long_remembered_plan_does_not_delay_the_start(short_tmp, start_daemon):
    length = 1 << 21
    daemon = start_daemon(args=["--cache-dir", short_tmp], remembered_plans=8, gated=True)
    daemon.stop()
    (short_tmp / "plans-cpu0").write_text(f"fft single {length} 1\n")
    with daemon.held(length):
        daemon.start()
        assert daemon.status()["plans"] == 0
    daemon.wait_for(plans=1)


def test_without_a_cache_folder_the_list_is_in_the_users(tree, short_tmp):
    daemon = Daemon(
        tree, short_tmp, "cpu", env={"XDG_CACHE_HOME": str(short_tmp / "x")}, warm_fft=""
    )
    try:
        with daemon.connect() as client:
            transform(client, 10)
    finally:
        daemon.stop()
    assert (short_tmp / "x/griddle/plans-cpu0").read_text() == "fft single 10 1\n"
