"""Quotas, the pool, the plan cache, and that nothing is left behind."""

import os
import subprocess
import sys

import msgpack
import numpy as np
import pytest
from daemons import SUPPORT, wait_until
from oracle import assert_transform, random_array
from wire import decode, inline, memfd

MIB = 1 << 20


def new_bytes(client, size):
    return {"out": {**client.new(), "dtype": "uint8", "shape": [size]}}


def test_steady_state_makes_no_plan_and_leaves_the_pool_alone(start_daemon, backend):
    """With no floor, the pool holds only what these jobs made it take."""
    daemon = start_daemon(backend, pool_floor_bytes=0, general_fft=0, own_kernels=1, warm_jobs=1)
    with daemon.connect() as client:
        values = random_array(7, "float32", (5, 300))
        buffer = client.attach(MIB)
        source, out = buffer.put(values), buffer.at(MIB // 2)
        large = client.zeros("uint8", [(48 if backend == "cuda" else 1) * MIB])
        jobs = [
            ("scan", {"in": source, "out": out}),
            ("sort", {"in": inline(values)}),
            ("argsort", {"in": source, "out": out}),
            ("gather", {"in": source, "indices": inline([3, -1])}),
            ("fft", {"in": source, "out": out}),
            ("irfft", {"in": source, "size": 100}),
            ("rfft", {"in": source}),
        ]

        def run(count):
            plan_ns = 0
            for i in range(count):
                job = ("sort", {"in": large, "out": large}) if i % 100 == 0 else jobs[i % len(jobs)]
                plan_ns += client.call(*job)["timing"]["plan_ns"]
            return plan_ns, client.call("status")

        first_plan_ns, before = run(100)
        later_plan_ns, after = run(10_000)

    assert first_plan_ns > 0 and before["plans_made"] == 6
    assert later_plan_ns == 0 and after["jobs_done"] == before["jobs_done"] + 10_000
    assert (before["pool_reserved_bytes"] >= 2 * 48 * MIB) == (backend == "cuda")
    for key in ("plans_made", "pool_reserved_bytes", "device_bytes"):
        assert after[key] == before[key]


def test_common_lengths_need_no_plan_at_any_batch(new_daemon, backend):
    """The general path would not wait either, and a shared daemon may have evicted these."""
    daemon = new_daemon(backend, general_fft=1, own_kernels=0)
    try:
        with daemon.connect() as client:
            for name, length, rows in [("fft", 1024, 1024), ("ifft", 256, 77), ("rfft", 4096, 3)]:
                array = client.zeros("float32", [rows, length])
                timing = client.call(name, {"in": array, "out": client.new()})["timing"]
                assert (timing["fft_path"], timing["plan_ns"]) == ("plan", 0)
    finally:
        daemon.stop()


def sweep_lengths(daemon, lengths):
    for length in lengths:
        with daemon.connect() as client:
            values = random_array(length, "complex64", length)
            assert_transform(client.run("fft", values), "fft", values)


def test_the_plan_cache_is_bounded_in_count(start_daemon, backend):
    """cuFFT compiles for each length, so the GPU's full sweep is in the huge test."""
    daemon = start_daemon(backend, plans=8, general_fft=0, own_kernels=0)
    count = 2000 if backend == "cpu" else 24
    sweep_lengths(daemon, range(2, 2 + count))
    daemon.wait_for(plans=8, plans_made=count, device_bytes=0)
    sweep_lengths(daemon, [1 + count])
    assert daemon.status()["plans_made"] == count
    sweep_lengths(daemon, [2])
    assert daemon.status()["plans_made"] == count + 1


@pytest.mark.huge
@pytest.mark.timeout(1800)
def test_device_memory_levels_off_over_many_lengths(start_daemon, cuda_daemon):
    """Needs the GPU to itself, since it reads the whole device's use."""

    def used_mib():
        query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        return int(subprocess.check_output(query))

    count = int(os.environ.get("GRIDDLE_SWEEP_LENGTHS", "2000"))
    daemon = start_daemon(cuda_daemon.backend, plans=8, general_fft=0, own_kernels=0)
    sweep_lengths(daemon, range(2, count // 4))
    early = used_mib()
    sweep_lengths(daemon, range(count // 4, count + 2))
    assert used_mib() <= early + 16


def test_the_plan_cache_is_bounded_in_bytes(start_daemon):
    daemon = start_daemon(plan_bytes=2 * MIB, general_fft=0)
    sweep_lengths(daemon, range(16_000, 16_010))
    status = wait_until(lambda: (s := daemon.status())["plan_bytes"] <= 2 * MIB and s, "eviction")
    assert 0 < status["plans"] < 10


def test_plans_past_the_limit_go_when_the_device_refuses_a_job(start_daemon):
    daemon = start_daemon(gated=True, plan_bytes="64K", general_fft=0)
    with daemon.connect() as client:
        client.run("fft", np.ones(16_000))
        assert client.call("status")["plan_bytes"] > 64 << 10
        with daemon.fault("full"):
            client.refusal("copy", {"in": inline([1]), "out": client.new()})
        assert client.call("status")["plan_bytes"] == 0


def test_a_job_that_cannot_fit_fails_at_once_naming_the_limit(start_daemon, backend):
    daemon = start_daemon(backend, device_bytes="8M", pinned_bytes="8M")
    with daemon.connect() as holder, daemon.connect() as client:
        error = client.refusal("zeros", new_bytes(client, 9 * MIB))
        assert (error["code"], error["retryable"]) == ("too_large", False)
        assert "9437184 bytes of device memory, and the limit (device_bytes) is 8388608" in str(
            error
        )

        array, buffer = holder.zeros("uint8", [6 * MIB]), holder.attach(6 * MIB)
        error = client.refusal("zeros", new_bytes(client, 3 * MIB))
        assert (error["code"], error["retryable"]) == ("out_of_memory", True)
        assert "clients hold 6291456" in error["message"]
        fd = memfd(3 * MIB)
        error = client.error(client.send_attach(fd, 3 * MIB)[1])
        assert (error["code"], "pinned_bytes" in error["message"]) == ("out_of_memory", True)

        holder.release(array["array"], buffer.id)
        client.call("zeros", new_bytes(client, 3 * MIB))
        client.result(client.send_attach(fd, 3 * MIB)[1])
        os.close(fd)


def test_memory_that_the_device_lacks_fails_only_the_job(start_daemon, cuda_daemon):
    with start_daemon(cuda_daemon.backend, device_bytes="8T").connect() as client:
        error = client.refusal("zeros", new_bytes(client, 4 << 40))
        assert (error["code"], error["retryable"]) == ("out_of_memory", True)
        assert client.run("scan", [1, 2]).tolist() == [1, 3]


def test_a_job_waits_for_memory_that_needs_no_clients_help(start_daemon):
    daemon = start_daemon(gated=True, device_bytes="8M")
    with daemon.connect() as client:
        array = client.zeros("uint8", [6 * MIB])
        with daemon.held():
            client.send("scan", {"in": array, "out": array})
            client.send("release", {"id": array["array"]})
            waiting = client.send("zeros", new_bytes(client, 6 * MIB))
            daemon.wait_for(jobs_open=3)
        assert client.result(waiting)["out"]["shape"] == [6 * MIB]


def test_a_job_does_not_wait_for_a_release_that_waits_for_it(start_daemon):
    """The held job stands for other clients, who keep the daemon from ever being idle."""
    daemon = start_daemon(gated=True, device_bytes="8M")
    with daemon.connect() as client:
        array, _ = client.zeros("uint8", [3 * MIB]), client.zeros("uint8", [3 * MIB])
        with daemon.held():
            client.send("scan", {"in": inline([1])})
            job = [0, 90, "copy", [{"in": array, "out": client.new()}]]
            release = [0, 91, "release", [{"id": array["array"]}]]
            client.socket.sendall(msgpack.packb(job) + msgpack.packb(release))
            assert client.error(90)["code"] == "out_of_memory"
            client.result(91)


def test_a_job_that_cannot_fit_beside_its_own_input_or_plan_is_not_retryable(start_daemon):
    with start_daemon(device_bytes="8M").connect() as client:
        array = client.zeros("uint8", [5 * MIB])
        assert client.refusal("copy", {"in": array, "out": client.new()})["code"] == "too_large"
        client.release(array["array"])
        assert client.refusal("fft", {"in": inline([1.0]), "size": 100_003})["code"] == "too_large"
        assert client.run("fft", [1.0], size=100_000)[-1] == 1


def test_handles_and_connections_have_limits(start_daemon):
    daemon = start_daemon(handles=8, connections=2)
    with daemon.connect() as client, daemon.connect() as other:
        for _ in range(8):
            client.zeros("bool", [1])
        assert "limit (handles) of 8" in client.refusal("zeros", new_bytes(client, 1))["message"]
        other.call("hello")
        with daemon.connect() as third:
            assert "2 connections" in third.read_to_end()["message"]


def test_a_new_array_shows_nothing_of_an_old_one(client):
    for _ in range(3):
        client.release(client.upload(np.full(100_000, 255, "uint8"))["array"])
        assert not client.download(client.zeros("uint8", [100_000])).any()


def test_buffers_released_during_their_jobs(start_daemon, backend):
    daemon = start_daemon(backend)
    before = daemon.resources()
    # Pinning holds up every process on the GPU.
    buffers = 10_000 if backend == "cpu" else 1000
    with daemon.connect() as client:
        for first in range(0, buffers, 50):
            jobs = {}
            for number in range(first, first + 50):
                fd = memfd(16)
                os.pwrite(fd, np.array([number, 1]).tobytes(), 0)
                buffer_id, attach = client.send_attach(fd, 16)
                os.close(fd)
                scan = client.send(
                    "scan", {"in": {"buffer": buffer_id, "dtype": "int64", "shape": [2]}}
                )
                jobs[number] = attach, scan, client.send("release", {"id": buffer_id})
            for number, requests in jobs.items():
                results = [client.result(request) for request in requests]
                assert decode(results[1]).tolist() == [number, number + 1]
    daemon.wait_until_unused()
    assert daemon.resources() == before


CLIENT_TO_KILL = """
import os, signal, sys, numpy, wire
for _ in range(100):
    if (child := os.fork()) == 0:
        client = wire.Client(sys.argv[1])
        array, buffer = client.upload(numpy.arange(100_000)), client.attach(3 << 20)
        for _ in range(5):
            client.send("sort", {"in": array, "out": buffer.at(0)})
        os.kill(os.getpid(), signal.SIGKILL)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
"""


def test_killed_clients_leave_nothing(start_daemon, backend):
    daemon = start_daemon(backend)
    before = daemon.resources()
    command = [sys.executable, "-c", CLIENT_TO_KILL, daemon.socket]
    subprocess.run(command, cwd=SUPPORT, check=True)
    daemon.wait_until_unused()
    assert daemon.resources() == before
    assert daemon.status()["jobs_done"] >= 100
