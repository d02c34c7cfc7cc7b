"""A KeyboardInterrupt at every point of a Python call, and a fork at the worst one."""

import gc
import inspect
import itertools
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import griddle
import numpy as np
import pytest
from daemons import PATIENCE_S, python_environment, wait_until
from oracle import assert_same

from python.test_processes import PRELUDE, output_of

PACKAGE = str(Path(griddle.__file__).parent)


def interrupt_at(point, call):
    """CPython looks for signals as a function begins and after a built-in one has returned.
    Returns the exception, or None if the call had fewer points."""
    points = itertools.count()

    def profile(frame, event, _):
        is_ours = frame.f_code.co_filename.startswith(PACKAGE)
        # Closing a generator looks like a call, but there CPython does not look.
        is_call = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        if is_ours and (is_call or event == "c_return") and next(points) == point:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        call()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.setprofile(None)
    assert next(points) <= point, "the interrupt was swallowed"
    return None


@pytest.mark.parametrize("rings", [False, True], ids=["socket", "rings"])
@pytest.mark.parametrize("way", ["staged", "by threads", "resident", "shared"])
def test_an_interrupt_anywhere_loses_nothing(cpu_daemon, monkeypatch, way, rings):
    if not rings:
        monkeypatch.setattr("griddle._transport.channels.RINGS_ARE_SAFE", False)
    x = np.arange(300_000 if way == "by threads" else 10)
    with griddle.Client(cpu_daemon.socket, copy_threads=3):
        resident, shared = griddle.put(x[:10]), griddle.empty(10, x.dtype)
        shared[:] = x[:10]
        operand = {"resident": resident, "shared": shared}.get(way, x)
        for point in itertools.count():
            assert_same(np.asarray(griddle.cumsum(operand)), np.cumsum(x))
            # It is kept, with all its frames, as a prompt would.
            interrupt = interrupt_at(point, lambda: griddle.cumsum(operand))
            assert_same(resident.get(), x[:10])
            if not interrupt:
                break
        assert point > 50


@pytest.mark.parametrize("way", ["staged", "by threads", "in pieces", "half shared"])
def test_an_interrupt_leaves_a_sort_in_place_undone_or_done(start_daemon, monkeypatch, way):
    monkeypatch.setattr(
        "griddle._transport.copying.LEAST_PART_BYTES", 16 if way == "by threads" else 1 << 20
    )
    monkeypatch.setattr("griddle._transport.session.LEAST_STAGING_BYTES", 4096)
    monkeypatch.setattr("griddle._transport.session.MOST_STAGING_BYTES", 4096)
    falling = np.arange(300 if way == "in pieces" else 10)[::-1]
    keys = (griddle.empty if way == "half shared" else np.empty)(falling.size, int)
    values = np.empty_like(falling)

    def sort():
        if way == "by threads":
            griddle.sort(keys, out=keys)
        else:
            griddle.sort_by_key(keys, values, out=(keys, values))

    with griddle.Client(start_daemon().socket, copy_threads=3 if way == "by threads" else 0):
        for point in itertools.count(0, 11 if way == "in pieces" else 1):
            keys[:] = values[:] = falling
            sort()
            keys[:] = values[:] = falling
            interrupt = interrupt_at(point, sort)
            assert keys.tolist() in (falling.tolist(), sorted(falling))
            assert way == "by threads" or np.array_equal(keys, values)
            if not interrupt:
                break


@pytest.mark.parametrize("name", [None, "keys"])
def test_an_interrupt_does_not_part_resident_keys_from_their_values(start_daemon, name):
    def sort():
        griddle.sort_by_key(keys, values, out=(keys, values))

    with griddle.Client(start_daemon().socket):
        for point in itertools.count():
            keys, values = griddle.put([2, 1], name), np.array([2, 1])
            interrupt = interrupt_at(point, sort)
            assert_same(keys.get(), values)
            if not interrupt:
                break


@pytest.mark.parametrize("make", [griddle.put, np.array])
def test_an_interrupt_leaves_a_chain_in_place_undone_or_done(start_daemon, make):
    def chain():
        griddle.chain(*(griddle.cumsum(griddle.defer(array)) for array in pair), out=pair)

    with griddle.Client(start_daemon().socket):
        for point in itertools.count():
            pair = griddle.put([1, 2]), make([1, 2])
            interrupt = interrupt_at(point, chain)
            assert_same(pair[0].get(), np.asarray(pair[1]))
            if not interrupt:
                break


def test_an_interrupt_leaves_no_descriptor_open():
    griddle.empty(1)
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    for point in itertools.count():
        if not interrupt_at(point, lambda: griddle.empty(1)):
            break
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) <= before


def test_no_python_code_runs_when_an_array_or_a_client_is_dropped(start_daemon):
    """Python would drop a KeyboardInterrupt that came in it."""
    daemon, calls = start_daemon(), []
    with griddle.Client(daemon.socket).use() as client:
        dropped = [client, griddle.put([1]), griddle.empty(3)]
        griddle.cumsum(dropped[-1])
    del client
    gc.collect()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    dropped.clear()
    sys.setprofile(None)
    assert calls == []
    daemon.wait_until_unused()


def test_an_interrupted_call_does_not_write_a_shared_array_later(start_daemon):
    daemon = start_daemon(gated=True)
    script = """
        shared = griddle.empty(10_000)
        for _ in range(2):
            try:
                griddle.cumsum(shared, out=shared)
            except KeyboardInterrupt:
                print("interrupted", griddle.status()["jobs_done"], flush=True)
            else:
                print("done", flush=True)
                input()
    """
    command = [sys.executable, "-Bc", PRELUDE + textwrap.dedent(script)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    program = subprocess.Popen(command, env=python_environment(daemon), **pipes)
    assert program.stdout.readline() == b"done\n"
    with daemon.held():
        program.stdin.write(b"\n")
        wait_until(lambda: daemon.status()["device_bytes"], "the job to start")
        program.send_signal(signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            program.wait(0.3)
    assert program.communicate(timeout=PATIENCE_S)[0] == b"interrupted 2\n"


def test_a_shared_array_serves_after_its_first_use_was_interrupted(cpu_daemon, monkeypatch):
    def interrupted_wait(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with griddle.Client(cpu_daemon.socket):
        shared = griddle.empty(3)
        griddle.status()
        monkeypatch.setattr("griddle._transport.connection.Connection.wait", interrupted_wait)
        with pytest.raises(KeyboardInterrupt) as kept:
            griddle.cumsum(shared)
        assert griddle.cumsum(shared).tolist() == [0, 0, 0] and kept.tb


def test_a_fork_while_another_thread_imports_the_client(cpu_daemon, tmp_path):
    script = """
        import signal, threading

        class Watcher:
            def find_spec(self, name, *_):
                if name == "msgpack":
                    importing.set()

        importing = threading.Event()
        sys.meta_path.insert(0, Watcher())
        threading.Thread(target=lambda: griddle.cumsum([1])).start()
        importing.wait()
        if (pid := os.fork()) == 0:
            signal.alarm(30)
            os._exit(griddle.cumsum([1, 2])[1])
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    """
    assert output_of(script, tmp_path, python_environment(cpu_daemon)) == "3"


def test_a_fork_that_waited_for_the_import_keeps_arrays_apart(tmp_path):
    script = """
        import threading

        def make():
            with griddle._base.locks.no_fork:
                is_importing.set()
                is_forking.wait()
                arrays.append(griddle.empty(1))

        arrays, is_importing, is_forking = [], threading.Event(), threading.Event()
        os.register_at_fork(before=is_forking.set)
        sys.unraisablehook = print
        threading.Thread(target=make).start()
        is_importing.wait()
        if (pid := os.fork()) == 0:
            arrays[0][:] = 1
            os._exit(0)
        os.waitpid(pid, 0)
        print(arrays[0])
    """
    assert output_of(script, tmp_path, python_environment()) == "[0.]"
