"""The Python client among threads, forks, signals and daemons that come and go."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import griddle
import numpy as np
import pytest
from daemons import PATIENCE_S, needs_root, python_environment, wait_until
from held_socket import HeldSocket
from oracle import assert_same, random_array

PRELUDE = "import os, sys, griddle, numpy as np\n"


def run_python(script, folder, environment):
    path = folder / "program.py"
    path.write_text(PRELUDE + textwrap.dedent(script))
    options = {"capture_output": True, "text": True, "timeout": PATIENCE_S}
    return subprocess.run([sys.executable, "-B", path], env=environment, **options)


def output_of(script, folder, environment):
    done = run_python(script, folder, environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("cpus_to_spin", [1, 10**6], ids=["spinning", "sleeping"])
def test_threads_share_one_connection(start_daemon, backend, monkeypatch, cpus_to_spin):
    daemon = start_daemon(backend)
    monkeypatch.setattr("griddle._transport.channels.FEWEST_CPUS_TO_SPIN", cpus_to_spin)

    def work(seed):
        with client.use():
            for count in [1, 1000, 300_000, 70_000] * 3:
                x = random_array(seed + count, "int32", count)
                assert_same(griddle.sort(x), np.sort(x))
                assert_same(griddle.cumsum(griddle.put(x)).get(), np.cumsum(x))
                assert_same(griddle.cumsum(shared), np.zeros(4))
                with pytest.raises(IndexError, match=f"index {count + seed} "):
                    griddle.take(x, [count + seed])

    shared = griddle.empty(4)
    with griddle.Client(daemon.socket, copy_threads=2) as client, ThreadPoolExecutor(12) as pool:
        list(pool.map(work, range(12)))
        daemon.wait_for(connections=2, arrays=0)


def test_more_threads_than_the_daemons_window(start_daemon):
    daemon = start_daemon(jobs_in_flight=2)
    with griddle.Client(daemon.socket):
        futures = [griddle.submit(griddle.cumsum, [number, 1]) for number in range(200)]
        assert [future.result()[1] for future in futures] == list(range(1, 201))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_workers_of_multiprocessing(daemon, tmp_path, method):
    script = f"""
        import multiprocessing

        def total(task):
            table, row = task
            return int(griddle.cumsum(table[row]).get()[-1]) + int(griddle.sort([5, row])[0])

        if __name__ == "__main__":
            table = griddle.put(np.arange(6).reshape(3, 2), "{method}")
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(pool.map(total, [(table, row) for row in range(3)]), table.get().sum())
            griddle.remove("{method}")
    """
    assert output_of(script, tmp_path, python_environment(daemon)) == "[1, 6, 11] 15"


def test_a_fork_while_other_threads_are_in_calls(daemon, tmp_path):
    script = """
        import threading

        def check(x):
            assert np.array_equal(griddle.cumsum(x), np.cumsum(x))

        def keep_busy():
            while not done.is_set():
                check(np.arange(300_000))

        griddle.set_default_client(griddle.Client(copy_threads=2))
        resident, shared = griddle.put([1, 2]), griddle.empty(3, shared=True)
        done = threading.Event()
        check(shared)
        busy = [griddle.submit(keep_busy) for _ in range(3)]
        for child in range(10):
            if (pid := os.fork()) == 0:
                check(np.arange(300_000)[::-1])
                assert griddle.submit(griddle.sort, [2, 1]).result().tolist() == [1, 2]
                griddle.cumsum([1.0, 1.0, child], out=shared)
                try:
                    resident.get()
                except griddle.StaleArrayError as refusal:
                    del resident
                    os._exit(0 if "parent process" in str(refusal) else 1)
                os._exit(2)
            assert os.waitpid(pid, 0)[1] == 0
        done.set()
        print([future.result() for future in busy], resident.get(), shared)
    """
    printed = output_of(script, tmp_path, python_environment(daemon))
    assert printed == "[None, None, None] [1 2] [ 1.  2. 11.]"


def test_an_interrupted_call_leaves_the_client_working(start_daemon, tmp_path):
    daemon = start_daemon(gated=True)
    script = """
        try:
            griddle.cumsum(np.arange(100_000))
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        print(griddle.cumsum([1, 2]))
    """
    command = [sys.executable, "-Bc", PRELUDE + textwrap.dedent(script)]
    with daemon.held():
        program = subprocess.Popen(command, env=python_environment(daemon), stdout=subprocess.PIPE)
        daemon.await_held_job()
        program.send_signal(signal.SIGINT)
        assert program.stdout.readline() == b"interrupted\n"
    assert program.communicate(timeout=PATIENCE_S)[0] == b"[1 3]\n"


def test_a_restart_between_calls_loses_only_what_was_on_the_device(start_daemon, backend):
    daemon = start_daemon(backend)
    with griddle.Client(daemon.socket):
        shared, resident, named = griddle.empty(2), griddle.put([1]), griddle.put([1], "x")
        griddle.cumsum([1.0, 2.0], out=shared)
        daemon.kill()
        daemon.start()
        assert griddle.cumsum(shared, out=shared).tolist() == [1, 4]
        griddle.put([2], "x")
        for lost in (resident, named):
            with pytest.raises(griddle.StaleArrayError):
                lost.get()


@pytest.fixture
def held(start_daemon):
    held_socket = HeldSocket(start_daemon(gated=True, pinned_bytes="8M"))
    with griddle.Client(held_socket.daemon.socket):
        griddle.status()
        yield held_socket
        held_socket.resume()
    held_socket.close()


@pytest.mark.parametrize("count", [10, 1_000_000], ids=["staged", "in pieces"])
def test_a_call_runs_again_on_the_next_daemon(held, count):
    x = np.arange(count)
    held.hold()
    future = griddle.submit(griddle.cumsum, x, out=x)
    held.replace_during_job()
    assert_same(future.result(), np.arange(count).cumsum())


def test_a_call_runs_again_after_a_lost_device(held):
    (held.daemon.folder / "lose").touch()
    future = griddle.submit(griddle.cumsum, [1, 2])
    held.await_exit()
    held.start()
    assert future.result().tolist() == [1, 3]


def test_a_call_that_may_have_overwritten_its_input_is_not_run_again(held):
    x = griddle.empty(10)
    griddle.cumsum(x)
    held.hold()
    future = griddle.submit(griddle.cumsum, x, out=x)
    held.replace_during_job()
    with pytest.raises(griddle.DaemonLostError) as caught:
        future.result()
    assert caught.value.outputs_undefined
    assert griddle.cumsum([1, 2]).tolist() == [1, 3]


def test_a_daemon_that_is_missing_or_silent(short_tmp, held):
    missing = griddle.Client(short_tmp / "none")
    with missing, pytest.raises(griddle.NoDaemonError, match="none: No such file"):
        griddle.status()
    held.daemon.kill()
    with griddle.Client(held.daemon.socket, timeout=0.05), pytest.raises(TimeoutError):
        griddle.status()


@pytest.fixture
def newcomer(tree, short_tmp):
    """The environment of someone who has no daemon and names no socket."""
    if Path("/run/griddle").exists():
        pytest.skip("this machine has a system daemon")
    folders = dict.fromkeys(
        ["XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], str(short_tmp)
    )
    environment = python_environment(PATH=f"{tree}/bin:{os.environ['PATH']}", **folders)
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    yield environment
    for path in short_tmp.glob("griddle/*.sock"):
        subprocess.run([tree / "bin/griddle", "stop", "--socket", path], capture_output=True)


FIRST_JOBS = {
    "command": ["griddle", "scan"],
    "python": [sys.executable, "-Bc", "import griddle; griddle.cumsum([1])"],
}


@pytest.mark.parametrize("starter", FIRST_JOBS)
@pytest.mark.parametrize(
    ("named", "folder"), [("{home}/own", "own"), ("", ".config"), ("relative", ".config")]
)
def test_a_daemon_that_a_client_starts_has_the_users_settings(
    newcomer, tmp_path, starter, named, folder
):
    environment = newcomer | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": named.format(home=tmp_path)}
    options = {"env": environment, "input": "1", "capture_output": True, "text": True}
    path = tmp_path / folder / "griddle/griddled.conf"
    path.parent.mkdir(parents=True)

    path.write_text("nmes = 7\n")
    refused = subprocess.run(FIRST_JOBS[starter], **options)
    assert refused.returncode and str(path) in refused.stderr and "nmes" in refused.stderr

    path.write_text("names = 7\n")
    subprocess.run(FIRST_JOBS[starter], check=True, **options)
    assert output_of("print(griddle.status()['limits']['names'])", tmp_path, newcomer) == "7"


def test_the_first_call_starts_a_daemon_that_the_command_finds_too(newcomer, tmp_path):
    first = run_python("griddle.put(griddle.cumsum([1, 2]), 'sums')", tmp_path, newcomer)
    assert first.returncode == 0 and "starting a daemon" in first.stderr
    command = ["griddle", "get", "sums"]
    assert subprocess.check_output(command, env=newcomer, text=True).split() == ["1", "3"]

    script = """
        first = griddle.status()["pid"]
        os.kill(first, 9)
        print(griddle.cumsum([1, 2]), griddle.status()["pid"] != first)
    """
    assert output_of(script, tmp_path, newcomer) == "[1 3] True"


def test_processes_that_start_together_share_one_daemon(newcomer):
    command = [sys.executable, "-Bc", PRELUDE + "print(griddle.status()['pid'])"]
    programs = [subprocess.Popen(command, env=newcomer, stdout=subprocess.PIPE) for _ in range(4)]
    [pid] = {program.communicate(timeout=PATIENCE_S)[0] for program in programs}
    assert int(pid) > 0


def test_why_no_daemon_was_started(newcomer, tmp_path, short_tmp):
    def refusal(script="griddle.status()", **variables):
        return run_python(script, tmp_path, newcomer | variables).stderr

    assert "no daemon is running" in refusal("with griddle.Client(start=False): griddle.status()")
    assert "griddled is not on PATH" in refusal(PATH=str(tmp_path))
    (tmp_path / "griddled").write_text("#!/bin/sh\necho no luck; exit 7\n")
    (tmp_path / "griddled").chmod(0o755)
    assert "ended with status 7\nno luck" in refusal(PATH=str(tmp_path))
    (short_tmp / "griddle").chmod(0o777)
    assert "others cannot write to" in refusal()


@needs_root
def test_a_socket_of_another_user_is_used_only_if_it_is_named(
    newcomer, start_daemon, short_tmp, tmp_path
):
    daemon, found = start_daemon(), short_tmp / "griddle/gpu0.sock"
    found.parent.mkdir(0o700)
    os.link(daemon.socket, found)
    os.chown(found, 12345, -1)
    assert "belongs to user 12345" in run_python("griddle.status()", tmp_path, newcomer).stderr
    named = newcomer | {"GRIDDLE_SOCKET": str(found)}
    assert output_of("print(griddle.status()['pid'])", tmp_path, named) == str(daemon.process.pid)
    found.unlink()


def test_closing_frees_all_that_the_client_held(start_daemon):
    daemon = start_daemon()
    descriptors = len(os.listdir("/proc/self/fd"))
    with griddle.Client(daemon.socket):
        griddle.sort(griddle.put(np.arange(100_000)))
    daemon.wait_until_unused()
    wait_until(lambda: len(os.listdir("/proc/self/fd")) <= descriptors, "descriptors to close")


def test_a_connection_in_a_cycle_is_collected_without_a_warning(start_daemon, tmp_path):
    script = """
        import gc, warnings
        warnings.simplefilter("error")
        def keep_in_a_cycle():
            with griddle.Client():
                cycle = [griddle.put([1, 2])]
            cycle.append(cycle)
        keep_in_a_cycle()
        gc.collect()
    """
    done = run_python(script, tmp_path, python_environment(start_daemon()))
    assert (done.returncode, done.stderr) == (0, "")


def start_closing(client):
    """Closes on another thread, and returns its future once the client takes no more calls."""

    def refuses_calls():
        try:
            griddle.submit(int)
        except griddle.InvalidError as refusal:
            return "closed" in str(refusal)

    closed = ThreadPoolExecutor(1).submit(client.close)
    wait_until(refuses_calls, "the client to begin closing")
    return closed


def test_closing_waits_for_what_submitted_calls_go_on_to_submit(start_daemon):
    daemon, closing = start_daemon(), threading.Event()

    def nested(depth):
        assert closing.wait(PATIENCE_S)
        return griddle.submit(nested, depth - 1) if depth else griddle.cumsum([1, 2])

    with griddle.Client(daemon.socket) as client:
        future = griddle.submit(nested, 2)
        try:
            closed = start_closing(client)
            assert not closed.done()
        finally:
            closing.set()
        closed.result(PATIENCE_S)
    assert future.result(0).result(0).result(0).tolist() == [1, 3]
    daemon.wait_until_unused()


@pytest.mark.parametrize("closers", [1, 20])
def test_submitted_calls_may_close_their_own_client(start_daemon, closers):
    daemon, queued = start_daemon(), threading.Event()

    def close():
        assert queued.wait(PATIENCE_S)
        client.close()
        return griddle.cumsum([1, 2])

    with griddle.Client(daemon.socket).use() as client:
        futures = [griddle.submit(close) for _ in range(closers)]
        futures.append(griddle.submit(griddle.cumsum, [1, 2]))
        queued.set()
        assert all(future.result(PATIENCE_S).tolist() == [1, 3] for future in futures)
        with pytest.raises(griddle.InvalidError, match="closed"):
            griddle.submit(int)
        daemon.wait_until_unused()


def test_the_socket_serves_where_rings_are_not_safe(daemon, monkeypatch):
    monkeypatch.setattr("griddle._transport.channels.RINGS_ARE_SAFE", False)
    x = random_array(1, "int32", 100_000)
    with griddle.Client(daemon.socket):
        futures = [griddle.submit(griddle.sort, x[:count]) for count in (1, 1000, x.size) * 5]
        for future in futures:
            assert_same(future.result(), np.sort(x[: future.result().size]))
        assert_same(griddle.put(x).get(), x)


@pytest.mark.parametrize("rings", [False, True], ids=["socket", "rings"])
def test_messages_may_be_larger_than_their_channel(start_daemon, monkeypatch, rings):
    if not rings:
        monkeypatch.setattr("griddle._transport.channels.RINGS_ARE_SAFE", False)
    with griddle.Client(start_daemon().socket):
        deferred = griddle.defer(np.ones((1,) * 30))
        for _ in range(1000):
            deferred = griddle.cumsum(deferred, 0)
        futures = [griddle.submit(griddle.chain, deferred) for _ in range(8)]
        assert [future.result().item() for future in futures] == [1] * 8
        names = [f"{number:0250}" for number in range(600)]
        for name in names:
            griddle.put([1], name)
        assert sorted(array.name for array in griddle.named_arrays()) == names


def test_a_python_that_was_built_without_memfds(cpu_daemon, tmp_path):
    script = """
        import fcntl
        for module, names in [(os, "memfd_create pidfd_open MFD_CLOEXEC"), (fcntl, "F_ADD_SEALS")]:
            for name in names.split():
                vars(module).pop(name, None)
        print(griddle.cumsum([1, 2]))
    """
    assert output_of(script, tmp_path, python_environment(cpu_daemon)) == "[1 3]"


def test_every_public_name_is_there():
    assert [name for name in griddle.__all__ if not hasattr(griddle, name)] == []
    assert not hasattr(griddle, "cumsun")
