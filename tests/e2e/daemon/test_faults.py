"""What goes wrong around the daemon: the device, time, descriptors, memory and the disk."""

import contextlib
import os
import resource
import subprocess
import sys
import time

import numpy as np
import pytest
from daemons import StartError, wait_until
from wire import decode, inline

from daemon.test_plans import transform

MIB = 1 << 20
SCAN = ("scan", {"in": inline([1, 2])})

# Takes all but the stated number of bytes, says so, and keeps them until its input ends.
FILLER = """
import ctypes, sys
cuda, size, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_size_t, ctypes.c_void_p
context, free = pointer(), size()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(size())) == 0
assert cuda.cuMemAlloc_v2(ctypes.byref(pointer()), size(free.value - int(sys.argv[1]))) == 0
print("full", flush=True)
sys.stdin.read()
"""


def pings_waiting(notifications):
    notifications.setblocking(False)
    count = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            count += notifications.recv(999) == b"WATCHDOG=1"
    return count


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("hang", "does not answer"), ("hold", "(stall_seconds)"), ("hold-plan-2", "(stall_seconds)")],
)
def test_a_stuck_engine_stops_the_watchdogs_pings(start_daemon, notifications, fault, cause):
    env = {"NOTIFY_SOCKET": notifications.getsockname(), "WATCHDOG_USEC": "400000"}
    daemon = start_daemon(gated=True, env=env, stall_seconds=1, general_fft=0)
    with daemon.connect() as client:
        for _ in range(2):
            wait_until(lambda: pings_waiting(notifications), "a ping while idle")
        with daemon.fault(fault):
            request = client.send("fft", {"in": inline([1.0, 2.0])})

            def pings_have_stopped():
                pings_waiting(notifications)
                time.sleep(0.5)
                return cause in daemon.log() and not pings_waiting(notifications)

            wait_until(pings_have_stopped, "the pings to stop")
            assert daemon.status()["jobs_open"] == 1
        wait_until(lambda: pings_waiting(notifications), "a ping once it moves again")
        assert decode(client.result(request)).tolist() == [3, -1]
    notifications.close()


def test_after_the_time_to_stop_no_job_starts_and_then_none_is_waited_for(start_daemon):
    daemon = start_daemon(gated=True, stop_seconds=1)
    with daemon.connect() as client:
        array = client.upload([1, 1])
        with daemon.held():
            running = client.send("scan", {"in": array, "out": array})
            queued = client.send("scan", {"in": array})
            daemon.wait_for(jobs_open=2)
            daemon.process.terminate()
            error = client.error(queued)
            assert daemon.process.wait(100) == 1
        assert (error["code"], error["retryable"], error["outputs"]) == (
            "stopping",
            True,
            "untouched",
        )
        assert client.read_to_end() is None and running not in client.replies
    assert "exiting with 1 jobs unfinished" in daemon.log()


def leave_replies_unread(daemon, client):
    client.send("zeros", {"out": {"dtype": "int8", "shape": [4 * MIB]}})
    daemon.wait_for(jobs_done=1)


def test_a_client_that_never_reads_cannot_keep_it_from_stopping(start_daemon):
    daemon = start_daemon(stop_seconds=3600)
    with daemon.connect() as client:
        leave_replies_unread(daemon, client)
        daemon.process.terminate()
        assert daemon.process.wait(20) == 0


def test_a_plan_that_nobody_waits_for_cannot_keep_it_from_stopping(start_daemon):
    daemon = start_daemon(gated=True, general_fft=0, stop_seconds=1)
    with daemon.fault("hold-plan-2"):
        with daemon.connect() as client:
            client.send("fft", {"in": inline([1.0, 2.0])})
            daemon.wait_for(plans_pending=1)
        daemon.wait_for(connections=1, jobs_open=0)
        daemon.process.terminate()
        assert daemon.process.wait(100) == 0
    assert "exiting while a plan" in daemon.log()


def test_nothing_keeps_a_daemon_whose_device_is_lost(start_daemon):
    daemon = start_daemon(gated=True)
    with daemon.connect() as idler, daemon.connect() as client:
        leave_replies_unread(daemon, idler)
        with daemon.fault("hold-plan-2"), daemon.fault("lose"):
            waiting = client.send("fft", {"in": inline([1.0, 2.0]), "wait_for_plan": True})
            assert client.refusal(*SCAN)["code"] == client.error(waiting)["code"] == "device_lost"
            assert daemon.process.wait(100) == 1
        assert idler.read_to_end() is None


def test_a_real_device_fault_ends_the_daemon_and_not_the_gpu(tree, start_daemon, cuda_daemon):
    """With -rP it shows how long the service was away, which docs/performance.md states."""
    daemon = start_daemon(
        "cuda", gated=True, small_jobs=1, warm_jobs=1, warm_fft="256, 512, 1024, 2048, 4096"
    )
    (daemon.folder / "assert").symlink_to(tree / "libexec/griddle/device_assertion.so")
    with daemon.connect() as client, daemon.connect() as other:
        other.call("hello")
        fault_s = time.monotonic()
        error = client.refusal(*SCAN)
        answered_s = time.monotonic()
        assert (error["code"], error["retryable"]) == ("device_lost", True)
        assert "CUDA error 710" in error["message"]
        assert other.read_to_end()["code"] == "device_lost"
    assert daemon.process.wait(100) == 1

    gone_s = time.monotonic()
    (daemon.folder / "assert").unlink()
    daemon.start()
    for name, moment in [("answered", answered_s), ("gone", gone_s), ("back", time.monotonic())]:
        print(f"{name} after {moment - fault_s:.2f} s")
    for survivor in (daemon, cuda_daemon):
        with survivor.connect() as client:
            assert client.run("scan", [1, 2]).tolist() == [1, 3]


def test_with_no_descriptor_left_a_client_is_told_and_the_others_go_on(start_daemon):
    daemon = start_daemon()
    pid = daemon.process.pid
    with daemon.connect() as client:
        client.call("hello")
        taken = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
        before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        first_free = min(set(range(max(taken) + 2)) - taken)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free, before[1]))
        for _ in range(3):
            with daemon.connect() as refused:
                farewell = refused.read_to_end()
            assert (farewell["code"], farewell["retryable"]) == ("limit", True)
            assert "no descriptor left" in farewell["message"]
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
        with pytest.raises(ConnectionError, match="has none left"):
            client.attach(1)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    assert daemon.status()["connections_refused"] == 3


def test_a_full_device_fails_only_the_jobs_that_need_more_of_it(start_daemon):
    daemon = start_daemon(gated=True)
    with daemon.connect() as client:
        with daemon.fault("full"):
            error = client.refusal("copy", {"in": inline([1]), "out": client.new()})
            assert client.run("scan", [1, 2]).tolist() == [1, 3]
        assert (error["code"], error["retryable"]) == ("out_of_memory", True)
        assert client.download(client.upload([1])).tolist() == [1]


@contextlib.contextmanager
def gpu_filled(spared_bytes):
    command = [sys.executable, "-c", FILLER, str(spared_bytes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as filler:
        assert filler.stdout.readline() == b"full\n"
        yield


@pytest.mark.huge
def test_a_gpu_that_another_program_fills(start_daemon, cuda_daemon):
    """Every other user of the GPU suffers, so this must run alone."""
    with cuda_daemon.connect() as client:
        with gpu_filled(100 * MIB):
            large = {"dtype": "int8", "shape": [2048 * MIB]}
            error = client.refusal("zeros", {"out": {**client.new(), **large}})
            assert (error["code"], error["retryable"]) == ("out_of_memory", True)
            assert "nvidia-smi" in error["message"]
            assert client.run("scan", [1, 2]).tolist() == [1, 3]
            with pytest.raises(StartError, match="out of memory.*nvidia-smi"):
                start_daemon("cuda")
            assert "out of memory" in start_daemon("auto").status()["fallback_reason"]
        client.call("zeros", {"out": {**client.new(), **large}})
    with gpu_filled(4096 * MIB):
        daemon = start_daemon("cuda", device_bytes="16G", pool_idle_seconds=0)
        floor = daemon.status()["pool_reserved_bytes"]
        with daemon.connect() as client:
            too_large = {**client.new(), "dtype": "int8", "shape": [8192 * MIB]}
            assert client.refusal("zeros", {"out": too_large})["code"] == "out_of_memory"
        wait_until(lambda: daemon.status()["pool_reserved_bytes"] <= floor, "the pool to shrink")
        daemon.stop()
        assert "other programs leave only" in start_daemon("cuda").log()


def test_the_pool_gives_back_what_lies_idle_above_its_floor(start_daemon, backend):
    def reserved():
        return client.call("status")["pool_reserved_bytes"]

    daemon = start_daemon(
        backend, gated=True, env={"GATE_POOL": "1"}, pool_floor_bytes="64M", pool_idle_seconds=1
    )
    with daemon.connect() as client:
        floor = reserved()
        kept, dropped = client.upload(np.arange(12 * MIB)), client.zeros("int8", [320 * MIB])
        assert reserved() >= 416 * MIB
        client.release(dropped["array"])
        wait_until(lambda: reserved() <= floor + 128 * MIB, "the dropped array's memory to go")
        assert reserved() >= 96 * MIB
        assert decode(client.call("gather", {"in": kept, "indices": inline([-1])})) == 12 * MIB - 1
        client.release(kept["array"])
        wait_until(lambda: reserved() <= floor, "the pool to be at its floor")
        assert reserved() == floor
        client.zeros("int8", [96 * MIB])


def test_a_cache_that_is_no_folder_costs_only_a_warning(short_tmp, start_daemon, backend):
    (short_tmp / "file").touch()
    daemon = start_daemon(
        backend, args=["--cache-dir", short_tmp / "file/cache"], remembered_plans=9, own_kernels=0
    )
    with daemon.connect() as client:
        assert transform(client, 12, wait_for_plan=True)["fft_path"] == "plan"
    wait_until(lambda: "plans are not remembered" in daemon.log(), "the second warning")
    assert "compiled FFT kernels are not kept: Not a directory" in daemon.log()


def test_a_corrupt_cache_is_replaced(short_tmp, start_daemon, backend):
    def run_once():
        daemon = start_daemon(
            backend, args=["--cache-dir", short_tmp], remembered_plans=9, own_kernels=0
        )
        with daemon.connect() as client:
            transform(client, 1001, wait_for_plan=True)
        daemon.stop()
        return daemon.log()

    run_once()
    for file in filter(lambda path: path.is_file(), short_tmp.rglob("*")):
        file.write_bytes(np.random.default_rng(0).bytes(file.stat().st_size))
    assert "does not name a plan" in run_once()
    assert "1001" in (short_tmp / f"plans-{backend}0").read_text()


def can_mount():
    return subprocess.call(["unshare", "--mount", "true"], stderr=subprocess.DEVNULL) == 0


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace of its own")
def test_a_full_disk_costs_only_a_warning(short_tmp, start_daemon, backend):
    script = 'mount -t tmpfs -o size=4k none "$0" && head -c 4096 /dev/zero >"$0/all" && exec "$@"'
    daemon = start_daemon(
        backend,
        wrapper=["unshare", "--mount", "sh", "-c", script, short_tmp],
        args=["--cache-dir", short_tmp],
        remembered_plans=9,
        own_kernels=0,
    )
    with daemon.connect() as client:
        assert transform(client, 12, wait_for_plan=True)["fft_path"] == "plan"
        wait_until(lambda: "not remembered: No space left" in daemon.log(), "the warning")
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
