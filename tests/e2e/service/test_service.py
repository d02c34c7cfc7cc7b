"""griddled as a service: starting, readiness, falling back, stopping, losing the device."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from daemons import StartError, wait_until
from wire import Client, decode, inline

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def run_griddled(tree, *args):
    return subprocess.run(
        [tree / "bin/griddled", *args], capture_output=True, text=True, timeout=100
    )


@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="needs systemd's tools")
def test_socket_activation_survives_falling_back(tree, short_tmp, notifications):
    path = short_tmp / "activated"
    env = {"NOTIFY_SOCKET": notifications.getsockname(), **NO_GPU}
    command = ["systemd-socket-activate", "--listen", path]
    command += [f"--setenv={key}={value}" for key, value in env.items()]
    with subprocess.Popen([*command, tree / "bin/griddled"]) as process:
        try:
            with wait_until(lambda: try_to_connect(path), "listening") as client:
                assert client.run("scan", [1, 2]).tolist() == [1, 3]
            assert notifications.recv(999).startswith(b"READY=1")
        finally:
            process.terminate()
    assert process.returncode == 0
    assert path.is_socket(), "the socket is systemd's to remove"


def try_to_connect(path):
    try:
        return Client(path)
    except OSError:
        return None


def test_ready_is_reported_when_warm_and_stopping_at_the_end(start_daemon, backend, notifications):
    daemon = start_daemon(backend, env={"NOTIFY_SOCKET": notifications.getsockname()}, warm_fft=64)
    assert notifications.recv(999).startswith(f"READY=1\nSTATUS={backend} backend".encode())
    with daemon.connect() as client:
        assert client.call("fft", {"in": inline([1.0] * 64)})["timing"]["plan_ns"] == 0
    daemon.stop()
    assert notifications.recv(999) == b"STOPPING=1"


@pytest.mark.parametrize(
    "limits",
    [{"device_bytes": "4M", "pool_floor_bytes": 0}, {"user_device_bytes": "1M"}],
    ids=["device", "user"],
)
def test_warming_up_under_tight_limits_leaves_nothing_behind(start_daemon, limits):
    stand_ins = dict.fromkeys(["GATE_SHORTCUTS", "GATE_POOL"], "1")
    daemon = start_daemon(gated=True, env=stand_ins, warm_jobs=1, **limits)
    daemon.wait_until_unused()
    with daemon.connect() as client:
        assert client.run("sort", [2, 1]).tolist() == [1, 2]


def test_auto_falls_back_says_why_and_keeps_cufft_out(start_daemon):
    daemon = start_daemon("auto", env=NO_GPU)
    status = daemon.status()
    assert status["backend"] == "cpu"
    assert f"using the CPU backend: {status['fallback_reason']}" in daemon.log()
    with open(f"/proc/{status['pid']}/maps") as file:
        maps = file.read()
    assert "libfftw3" in maps and "libcufft" not in maps


def test_cuda_by_name_fails_loudly_without_a_gpu(start_daemon):
    with pytest.raises(StartError, match="cuda backend|driver|GPU"):
        start_daemon("cuda", env=NO_GPU)


def test_the_socket_is_private_and_has_one_daemon(tree, start_daemon):
    daemon = start_daemon()
    assert daemon.socket.stat().st_mode & 0o777 == 0o600
    second = run_griddled(tree, "--socket", daemon.socket, "--backend", "cpu")
    assert (second.returncode, "already running" in second.stderr) == (3, True)

    instance = daemon.status()["instance"]
    daemon.kill()
    assert daemon.socket.is_socket()
    daemon.start()
    assert daemon.status()["instance"] != instance


def test_a_file_in_the_sockets_place_is_kept(tree, short_tmp):
    (short_tmp / "data").write_text("precious")
    result = run_griddled(tree, "--socket", short_tmp / "data", "--backend", "cpu")
    assert (result.returncode, "not a socket" in result.stderr) == (1, True)
    assert (short_tmp / "data").read_text() == "precious"


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["--backend", "tpu"], 2, '"tpu"'),
        (["--device", "-1"], 2, '"-1"'),
        (["--idle-exit", "soon"], 2, '"soon"'),
        (["--socket"], 2, "--socket needs a value"),
        (["--fry"], 2, "unknown option --fry"),
        (["--config", "/nonexistent"], 2, "/nonexistent: No such file"),
        (["--socket", "/" + "x" * 200], 1, "this has 201"),
    ],
)
def test_bad_arguments(tree, args, status, cause):
    result = run_griddled(tree, *args)
    assert (result.returncode, cause in result.stderr) == (status, True), result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("plan = 3", 'unknown setting "plan"'),
        ("plans 3", "expected NAME = VALUE"),
        ("plans = 0", "plans must be a whole number from 1"),
        ("device_bytes = 1.5G", 'not "1.5G"'),
        ("device_bytes = 99999999999T", "device_bytes must be"),
        ("warm_fft = 256, x", 'not "x"'),
    ],
)
def test_a_bad_setting_is_named_with_its_line(tree, short_tmp, line, cause):
    (short_tmp / "conf").write_text(f"\ufeff# limits\r\n\r\n handles=9 # few\r\n{line}\r\n")
    result = run_griddled(tree, "--socket", short_tmp / "s", "--config", short_tmp / "conf")
    assert result.returncode == 2
    assert "conf:4: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize("how", ["signal", "request"])
def test_stopping_finishes_accepted_jobs(start_daemon, backend, how):
    daemon = start_daemon(backend, gated=True)
    with daemon.connect() as client, daemon.connect() as idle:
        array = client.upload([1, 1, 1])
        with daemon.held():
            client.send("scan", {"in": array, "out": array})
            queued = client.send("scan", {"in": array})
            daemon.wait_for(jobs_open=2)
            if how == "signal":
                daemon.process.send_signal(signal.SIGTERM)
            else:
                idle.call("stop")
            assert idle.read_to_end()["code"] == "stopping"
            assert not daemon.socket.exists()
        assert decode(client.result(queued)).tolist() == [1, 3, 6]
        assert client.read_to_end()["retryable"]
    assert daemon.process.wait(100) == 0


def test_stopping_waits_for_a_slow_reader(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as client:
        array = client.upload(range(100_000))
        requests = [client.send("copy", {"in": array}) for _ in range(4)]
        daemon.wait_for(jobs_done=5)
        daemon.process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.wait(0.3)
        assert [decode(client.result(request))[-1] for request in requests] == [99_999] * 4
    assert daemon.process.wait(100) == 0


def test_a_stop_lets_a_download_in_parts_finish_but_takes_no_other_job(start_daemon):
    daemon = start_daemon()
    values = np.arange(80_000)
    with daemon.connect() as client, daemon.connect() as other:
        part = client.upload(values) | {"dtype": "int64", "shape": [10_000]}
        other.call("hello")
        parts = [client.download(part | {"offset": 0})]
        other.call("stop")
        parts += [client.download(part | {"offset": 80_000 * i}) for i in range(1, 8)]
        assert np.array_equal(np.concatenate(parts), values)
        request = client.send("sort", {"in": part})
        assert client.read_to_end()["code"] == "stopping" and request not in client.replies
    assert daemon.process.wait(100) == 0


def test_a_download_has_not_paused_while_a_part_of_it_is_open(start_daemon):
    daemon = start_daemon(gated=True)
    values = np.arange(20_000)
    with daemon.connect() as client:
        part = client.upload(values) | {"dtype": "int64", "shape": [10_000]}
        with daemon.held():
            first = client.send("copy", {"in": part})
            client.call("hello")
            daemon.process.terminate()
            time.sleep(1)  # twice the longest pause
            second = client.send("copy", {"in": part | {"offset": 80_000}})
        parts = [decode(client.result(each)) for each in (first, second)]
        assert np.array_equal(np.concatenate(parts), values)
    assert daemon.process.wait(100) == 0


def test_a_stop_does_not_wait_for_a_download_that_has_paused(start_daemon):
    daemon = start_daemon(stop_seconds=3600)
    with daemon.connect() as client:
        client.download(client.upload(np.arange(80_000)) | {"dtype": "int64", "shape": [10_000]})
        daemon.process.terminate()
        assert client.read_to_end()["code"] == "stopping"
    assert daemon.process.wait(100) == 0


def can_trace():
    return shutil.which("strace") and not subprocess.call(["strace", "-o", os.devnull, "true"])


@pytest.mark.skipif(not can_trace(), reason="needs strace, and leave to trace")
def test_no_descriptor_is_used_after_it_is_closed(start_daemon, short_tmp):
    """Another thread could have opened a file under the same number by then."""
    failures = short_tmp / "failures"
    # The leak check traces the process too.
    env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    daemon = start_daemon(wrapper=["strace", "-f", "--failed-only", "-o", failures], env=env)
    with daemon.connect() as client:
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
        daemon.stop()
    lines = failures.read_text().splitlines()
    assert lines and [line for line in lines if "EBADF" in line] == []


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
def test_another_user_may_not_stop_it(start_daemon):
    with start_daemon().connect_as(65534) as client:
        assert client.refusal("stop")["code"] == "denied"


def test_an_idle_daemon_sleeps(start_daemon, backend):
    daemon = start_daemon(backend, spin_us=1000)

    tasks = Path(f"/proc/{daemon.process.pid}/task")
    # The driver's threads have other names, or else the process's own.
    ours = [task for task in tasks.iterdir() if (task / "comm").read_text().startswith("griddled-")]
    ours.append(tasks / str(daemon.process.pid))

    def own_threads_run():
        before = [(task / "schedstat").read_text() for task in ours]
        time.sleep(0.3)
        return before != [(task / "schedstat").read_text() for task in ours]

    with daemon.connect() as client:
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
        wait_until(lambda: not own_threads_run(), "every thread to sleep")


def test_idle_exit_waits_for_the_last_client(start_daemon):
    daemon = start_daemon(args=["--idle-exit", "3"])
    with daemon.connect() as client:
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.wait(3.5)
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
    assert daemon.process.wait(100) == 0
    assert not daemon.socket.exists()


def test_a_lost_device_fails_all_jobs_and_ends_the_process(start_daemon, backend):
    daemon = start_daemon(backend, gated=True)
    with daemon.connect() as client, daemon.connect() as other:
        array = client.upload([1, 2])
        with daemon.held():
            jobs = [(client, client.send("scan", {"in": array, "out": array})) for _ in range(2)]
            jobs += [(other, other.send("scan", {"in": inline([1])})) for _ in range(4)]
            daemon.wait_for(jobs_open=6)
            (daemon.folder / "lose").touch()
            errors = [owner.error(request) for owner, request in jobs]
        assert {(error["code"], error["retryable"]) for error in errors} == {("device_lost", True)}
        assert client.read_to_end()["code"] == "device_lost"
    assert daemon.process.wait(100) == 1
    assert "the test lost the device" in daemon.log()

    daemon.start()
    with daemon.connect() as client:
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
