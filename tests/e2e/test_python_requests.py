"""What a Python call leaves when something befalls each of its requests in turn."""

import contextlib
import itertools

import griddle
import numpy as np
import pytest
from daemons import wait_until
from griddle._connection import Connection
from oracle import assert_same
from test_python_failures import PLACES

JOBS = {"chain", "copy", "scan", "sort", "zeros"}


@contextlib.contextmanager
def at_job(number, action):
    """Has `action(send, parameters)` send the block's job request of that number. Gives a list,
    which stays empty if there were too few."""
    numbers, reached, real_send = itertools.count(), [], Connection.send

    def send(connection, method, parameters, *rest):
        def send_it():
            reached.append(real_send(connection, method, parameters, *rest))

        if method not in JOBS or next(numbers) != number:
            return real_send(connection, method, parameters, *rest)
        action(send_it, parameters)
        return reached[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "send", send)
        yield reached


@contextlib.contextmanager
def at_next_wait(action):
    real_wait = Connection.wait

    def wait(*arguments):
        patch.undo()
        action()
        return real_wait(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "wait", wait)
        yield


@pytest.fixture
def traced(start_daemon):
    daemon = start_daemon(gated=True, small_jobs=0, env={"GATE_TRACE": "1"})
    with griddle.Client(daemon.socket):
        yield daemon
        release(daemon)


def send_and_hold(daemon, send):
    """Returns once the job has begun its first burst of steps, after which it stays."""
    earlier = len(daemon.traced_calls())
    (daemon.folder / "hold").touch()
    send()
    wait_until(lambda: "step" in "".join(daemon.traced_calls()[earlier:]), "the job to start")


def release(daemon):
    (daemon.folder / "hold").unlink(missing_ok=True)


def long_chain(array):
    """It has more steps than a burst."""
    result = griddle.defer(array)
    for _ in range(500):
        result = griddle.cumsum(result)
    return result


@pytest.mark.parametrize("way", ["unnamed", "named", "replaced", "looked up"])
def test_the_call_after_a_ctrl_c_finds_out_as_it_was(traced, way):
    def interrupt(send, _):
        send_and_hold(traced, send)
        raise KeyboardInterrupt

    x = np.arange(10)
    out, source = griddle.put(x, None if way == "unnamed" else "out"), griddle.put(x)
    with at_job(0, interrupt), pytest.raises(KeyboardInterrupt):
        if way in ("unnamed", "named"):
            griddle.chain(long_chain(source), out=out)
        else:
            griddle.put(long_chain(source), "out")
    assert griddle.status()["jobs_open"] == 1
    with at_next_wait(lambda: release(traced)):
        assert_same((griddle.lookup("out") if way == "looked up" else out).get(), x)


@pytest.mark.parametrize("place", ["shared", "unnamed", "named"])
def test_the_call_after_a_timeout_finds_out_as_it_was(traced, place):
    x = np.arange(10)
    out, source = PLACES[place](x), griddle.put(x)
    griddle.cumsum(out)
    with (
        at_job(0, lambda send, parameters: (parameters.update(timeout_ns=1), send())),
        pytest.raises(griddle.TimedOutError),
        griddle.options(timeout=1000),
    ):
        griddle.chain(long_chain(source), out=out)
    assert_same(np.asarray(griddle.cumsum(out)), x.cumsum())
