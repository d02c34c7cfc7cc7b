"""What a Python call leaves when it fails, and how it ends when the daemon does not answer."""

import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
import time
import traceback

import griddle
import numpy as np
import pytest
from operations.clients import in_shared_memory
from oracle import assert_same, random_array
from wire import Refused

from python.test_interrupts import PACKAGE

PLACES = {
    "host": np.array,
    "shared": in_shared_memory,
    "unnamed": griddle.put,
    "named": lambda array: griddle.put(array, "out"),
}


@pytest.fixture
def own(start_daemon, backend):
    daemon = start_daemon(backend, pinned_bytes="16M")
    with griddle.Client(daemon.socket):
        yield daemon


@pytest.mark.parametrize("place", PLACES)
def test_a_bad_index_leaves_out_as_it_was(own, place):
    for count in [3, 10_000, 600_000]:
        x, indices = np.arange(count), np.arange(count)
        indices[-2] = count
        out, later = PLACES[place](-x), griddle.defer(x)
        for call, *arguments in [
            (griddle.take, x, indices),
            (griddle.take, griddle.put(x), griddle.put(indices)),
            (griddle.take, out, indices),
            (griddle.interval_gather, x, [0, 1, count], [0, 2]),
            (griddle.chain, griddle.take(later, indices)),
        ]:
            with pytest.raises(IndexError):
                call(*arguments, out=out)
            assert_same(np.asarray(out), -x)
        with pytest.raises(IndexError):
            griddle.chain(griddle.cumsum(later), griddle.take(later, indices), out=[out, None])
        assert_same(np.asarray(out), -x)
        assert_same(np.asarray(griddle.take(x, x[::-1], out=out)), x[::-1])


@pytest.mark.parametrize("place", ["host", "shared"])
@pytest.mark.parametrize("indices_place", ["host", "shared"])
def test_a_bad_index_in_a_late_piece_leaves_out_as_it_was(
    start_daemon, backend, place, indices_place
):
    with griddle.Client(start_daemon(backend, device_bytes="8M").socket):
        x, count = np.arange(1000) * 3, 1_200_000
        indices = PLACES[indices_place](np.arange(count) % x.size)
        out = PLACES[place](np.full(count, -1))
        indices[-2] = x.size
        with pytest.raises(IndexError, match=f"position {count - 2} "):
            griddle.take(x, indices, out=out)
        assert_same(out, np.full(count, -1))

        indices[-2] = 0
        assert_same(griddle.take(x, indices, out=out), x[indices])
        expected = x[indices]
        assert_same(griddle.take(x, indices, out=indices), expected)


@pytest.mark.parametrize("place", ["host", "unnamed"])
def test_an_index_is_checked_even_if_the_result_is_empty(in_python, place):
    with pytest.raises(IndexError):
        griddle.take(PLACES[place](np.zeros((7, 0))), 8, axis=0)


@pytest.mark.parametrize("count", [5, 600_000])
def test_a_name_waits_for_the_host_output_beside_it(own, count):
    keys, values = random_array(1, "int32", count), np.arange(count) * 1e300
    named, narrow = griddle.put(keys, "keys"), np.zeros(count, "float32")
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        griddle.sort_by_key(named, values, out=(named, narrow))
    assert_same(named.get(), keys)
    own.wait_for(arrays=0)

    moved = np.zeros(count)
    griddle.sort_by_key(named, values, out=(named, moved))
    assert_same(named.get(), np.sort(keys))
    assert_same(moved, values[np.argsort(keys, stable=True)])

    griddle.put(keys, "keys")
    with pytest.raises(griddle.StaleArrayError):
        griddle.sort_by_key(keys, -values, out=(named, moved))
    assert_same(moved, values[np.argsort(keys, stable=True)])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_copy_threads_heed_the_callers_errstate(daemon):
    values, narrow = np.full(3_000_000, 1e300), np.zeros(3_000_000, "float32")
    with griddle.Client(daemon.socket, copy_threads=3):
        with np.errstate(over="ignore"):
            griddle.sort(values, out=narrow)
        assert np.all(narrow == np.inf)
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            griddle.sort(values, out=narrow)


@contextlib.contextmanager
def stopped(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def ended_by_timeout():
    with pytest.raises(griddle.TimedOutError), griddle.options(timeout=0.01):
        yield


@contextlib.contextmanager
def ended_by_ctrl_c():
    """One Ctrl-C must do. Python drops one that comes during a collection, if that runs Python
    code, as Hypothesis's callback and the finalizers of other tests' garbage do."""
    caller, is_over = threading.get_ident(), threading.Event()

    def is_in_a_call():
        frames = traceback.walk_stack(sys._current_frames()[caller])
        return any(frame.f_code.co_filename.startswith(PACKAGE) for frame, _ in frames)

    def press():
        while not is_over.wait(0.1):
            if is_in_a_call():
                return signal.pthread_kill(caller, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()
    try:
        threading.Thread(target=press).start()
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        is_over.set()
        gc.enable()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("ended", [ended_by_timeout, ended_by_ctrl_c])
@pytest.mark.parametrize("rings", [False, True], ids=["socket", "rings"])
def test_a_call_on_ordinary_memory_ends_though_the_daemon_is_stopped(
    start_daemon, monkeypatch, ended, rings
):
    if not rings:
        monkeypatch.setattr("griddle._transport.channels.RINGS_ARE_SAFE", False)
    daemon, outs = start_daemon(pinned_bytes="8M"), []
    long_chain = griddle.defer(np.ones((1,) * 30))
    for _ in range(1000):
        long_chain = griddle.cumsum(long_chain, 0)
    with griddle.Client(daemon.socket):
        resident = griddle.put([1, 2])
        with stopped(daemon):
            for count in [10, 50_000, 1_000_000] * 6:
                outs.append(np.ones(count))
                with ended():
                    griddle.cumsum(outs[-1], out=outs[-1])
            for call in [griddle.status, resident.get, lambda: griddle.sort(resident)]:
                with ended():
                    call()
            with ended(), griddle.Client(daemon.socket):
                griddle.cumsum([1])
        assert griddle.cumsum(resident).get().tolist() == [1, 3]
        with stopped(daemon), ended():
            griddle.chain(long_chain)
        assert griddle.cumsum(np.arange(10.0))[-1] == 45
        daemon.wait_for(jobs_open=0, arrays=1)
    assert all((out == 1).all() for out in outs)


def test_a_timeout_ends_a_call_that_waits_behind_threads_without_one(start_daemon):
    daemon = start_daemon(pinned_bytes="8M")
    with griddle.Client(daemon.socket):
        resident = griddle.put([1])
        with stopped(daemon):
            patient = [griddle.submit(griddle.cumsum, np.ones(50_000)) for _ in range(4)]
            for operand in [[1], resident] * 2:
                with ended_by_timeout():
                    griddle.cumsum(operand)
        assert [future.result()[-1] for future in patient] == [50_000] * 4


@pytest.mark.parametrize("place", ["shared", "unnamed", "named"])
def test_a_call_that_timed_out_writes_nothing_later(start_daemon, place):
    daemon = start_daemon()
    with griddle.Client(daemon.socket):
        out = PLACES[place](np.array([2, 1]))
        griddle.sort(out)
        with stopped(daemon):
            with ended_by_timeout():
                griddle.sort(out, out=out)
            with ended_by_timeout():
                griddle.put(out[:1], "out")
            with ended_by_timeout():
                griddle.remove("out")
        assert np.asarray(out).tolist() == [2, 1]


def test_a_timeout_does_not_cut_short_a_result_that_replaces_its_input(own, monkeypatch):
    x, now = np.arange(1_000_000)[::-1].copy(), time.monotonic
    monkeypatch.setattr("time.monotonic", lambda: now() + (1000 if x[0] == 0 else 0))
    with griddle.options(timeout=100):
        griddle.sort(x, out=x)
    monkeypatch.undo()
    assert_same(x, np.arange(x.size))


@pytest.mark.parametrize("count", [2, 100_000])
def test_calls_work_while_others_hold_all_pinned_memory(start_daemon, backend, count):
    daemon, x = start_daemon(backend, pinned_bytes="8M"), random_array(1, "int32", (count, 2))
    with daemon.connect() as other, griddle.Client(daemon.socket):
        with pytest.raises(Refused, match="pinned"):
            while True:
                other.attach(64 << 10)
        for place in PLACES.values():
            operand = place(x)
            assert_same(np.asarray(griddle.sort(operand, 0, out=operand)), np.sort(x, 0))
        out = np.empty((2, count), ">f8").T
        assert np.array_equal(griddle.cumsum(x[::-1], 1, "int64", out), x[::-1].cumsum(1))
        with pytest.raises(IndexError):
            griddle.take(x, [x.size])


def test_a_named_array_and_its_pickle_serve_after_an_orderly_restart(own):
    named, replaced = griddle.put([[3, 1], [4, 2]], "kept"), griddle.put([1], "replaced")
    pickled = pickle.dumps(named[1])
    griddle.put([2], "replaced")
    own.stop()
    own.start()
    assert griddle.sort(named, out=named).get().tolist() == [[1, 3], [2, 4]]
    assert pickle.loads(pickled).get().tolist() == [2, 4]
    with pytest.raises(griddle.StaleArrayError):
        replaced.get()


def test_a_named_array_that_a_crash_lost_says_so(start_daemon):
    daemon = start_daemon()
    with griddle.Client(daemon.socket):
        named = griddle.put([2, 1], "lost")
        daemon.stop()
        daemon.start()
        griddle.sort(named, out=named)
        daemon.kill()
        daemon.start()
        with pytest.raises(griddle.StaleArrayError, match="is lost") as caught:
            named.get()
        assert isinstance(caught.value, KeyError) and caught.value.code == "unknown_name"


def test_a_pickle_does_not_pass_for_the_same_name_on_another_daemon(start_daemon):
    with griddle.Client(start_daemon().socket):
        pickled = pickle.dumps(griddle.put([1], "x"))
    with griddle.Client(start_daemon().socket):
        griddle.put([2], "x")
        with pytest.raises(griddle.StaleArrayError):
            pickle.loads(pickled).get()
