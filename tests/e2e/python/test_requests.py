"""What a Python call leaves when something befalls each of its requests in turn."""

import contextlib
import itertools
import time

import griddle
import numpy as np
import pytest
from daemons import wait_until
from griddle._transport.connection import Connection
from oracle import assert_same

from python.test_failures import PLACES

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
    """Returns once the job has begun its first burst of steps, after which it stays, or has
    timed out before that."""
    earlier, failed = len(daemon.traced_calls()), daemon.status()["jobs_failed"]
    (daemon.folder / "hold").touch()
    send()
    wait_until(
        lambda: (
            "step" in "".join(daemon.traced_calls()[earlier:])
            or daemon.status()["jobs_failed"] > failed
        ),
        "the job to start",
    )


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


@pytest.fixture
def small_staging(monkeypatch):
    monkeypatch.setattr("griddle._transport.session.LEAST_STAGING_BYTES", 4096)
    monkeypatch.setattr("griddle._transport.session.MOST_STAGING_BYTES", 4096)


def after_restart(daemon):
    def restart(send, _):
        daemon.stop()
        daemon.start()
        send()

    return restart


@pytest.fixture(params=["host", "shared", "in pieces"])
def new_pairs(request, small_staging):
    """Makes named keys that fall, and values on the host that equal them."""
    falling = np.arange(300 if request.param == "in pieces" else 10)[::-1]
    return lambda: (griddle.put(falling, "keys"), PLACES.get(request.param, np.array)(falling))


def test_a_restart_at_any_request_sorts_named_keys_and_their_values(start_daemon, new_pairs):
    daemon = start_daemon()
    with griddle.Client(daemon.socket):
        for number in itertools.count():
            keys, values = new_pairs()
            with at_job(number, after_restart(daemon)) as reached:
                griddle.sort_by_key(keys, values, out=(keys, values))
            assert keys.get().tolist() == values.tolist() == list(range(values.size))
            if not reached:
                break


def test_values_stay_if_their_keys_are_replaced_at_any_request(start_daemon, new_pairs):
    def replace(send, _):
        other.call("zeros", {"out": {"name": "keys", "dtype": "int8", "shape": [1]}})
        send()

    daemon = start_daemon()
    with griddle.Client(daemon.socket), daemon.connect() as other:
        for number in itertools.count():
            keys, values = new_pairs()
            before = values.tolist()
            with at_job(number, replace) as reached, contextlib.suppress(griddle.StaleArrayError):
                griddle.sort_by_key(keys, values, out=(keys, values))
                # Only a call that had no request of that number may succeed.
                assert not reached
                break
            assert values.tolist() == before
            daemon.wait_for(arrays=0)


def test_a_death_while_the_keys_are_written_is_not_worth_a_retry(traced):
    def die(send, _):
        send_and_hold(traced, send)
        traced.kill()
        release(traced)
        traced.start()

    keys, values = griddle.put([2, 1], "keys"), np.array([2, 1])
    with at_job(1, die), pytest.raises(griddle.DaemonLostError) as caught:
        griddle.sort_by_key(keys, values, out=(keys, values))
    assert caught.value.outputs_undefined and not caught.value.retryable
    assert values.tolist() == [2, 1]


def test_a_stop_during_a_download_over_the_input_is_not_worth_a_retry(start_daemon, small_staging):
    daemon, x = start_daemon(), np.ones(1024, int)
    # After the zeros, eight pieces up and the scan, it is the last of eight pieces down.
    with (
        griddle.Client(daemon.socket),
        at_job(17, after_restart(daemon)),
        pytest.raises(griddle.DaemonLostError) as caught,
    ):
        griddle.cumsum(x, out=x)
    assert (x[1], x[-1]) == (2, 1)
    assert caught.value.outputs_undefined and not caught.value.retryable


def test_a_stop_says_if_it_left_an_output_written_beside_an_input(start_daemon, small_staging):
    daemon, partly_written = start_daemon(), 0
    for number in itertools.count():
        with griddle.Client(daemon.socket):
            resident, host = griddle.put(np.ones(1024, int)), np.zeros(1024, int)
            later = griddle.defer(resident)
            with at_job(number, after_restart(daemon)) as reached:
                try:
                    griddle.chain(griddle.cumsum(later), griddle.sort(later), out=(resident, host))
                except griddle.DaemonLostError as loss:
                    assert loss.outputs_undefined or not host.any()
            partly_written += 0 < host.sum() < host.size
        if not reached:
            break
    assert partly_written


@pytest.mark.parametrize("ending", ["timeout", "Ctrl-C"])
@pytest.mark.parametrize("way", ["whole", "shifted", "with a name", "with a host array"])
def test_a_chain_that_is_ended_overwrites_all_of_its_inputs_or_none(traced, ending, way):
    """Writing so many outputs takes more than one burst of steps."""

    def end(send, parameters):
        if "timeout_ns" in parameters:
            parameters["timeout_ns"] = 10**7
        send_and_hold(traced, send)
        if ending == "Ctrl-C":
            stack.enter_context(at_next_wait(interrupt))
        else:
            # Any later time would do as well.
            time.sleep(0.01)
            release(traced)

    def interrupt():
        stack.enter_context(at_next_wait(answer_cancel))
        raise KeyboardInterrupt

    def answer_cancel():
        griddle.status()
        release(traced)

    x, part = np.array([1, 2, 3]), slice(1, None) if way == "shifted" else slice(None)
    new = x.copy()
    new[: x[part].size] = x[part].cumsum()
    for number in range(2):
        arrays = [griddle.put(x) for _ in range(70)]
        arrays[-1] = {"with a name": PLACES["named"], "with a host array": np.array}.get(
            way, griddle.put
        )(x)
        sums = [griddle.cumsum(griddle.defer(array[part])) for array in arrays]
        failure = None
        with contextlib.ExitStack() as stack:
            try:
                with (
                    at_job(number, end),
                    griddle.options(timeout=1000 if ending == "timeout" else None),
                ):
                    griddle.chain(*sums, out=[array[: x[part].size] for array in arrays])
            except (griddle.TimedOutError, KeyboardInterrupt) as caught:
                failure = type(caught)
            [found] = {tuple(np.asarray(array)) for array in arrays}
        allowed = {None: [new], griddle.TimedOutError: [x], KeyboardInterrupt: [x, new]}[failure]
        assert found in map(tuple, allowed)


@pytest.mark.parametrize("count", [3, 100_000])
def test_a_brief_chain_in_place_is_one_request_that_a_ctrl_c_lets_finish(traced, count):
    def interrupt(send, _):
        send_and_hold(traced, send)
        raise KeyboardInterrupt

    x = np.arange(count)[::-1]
    resident = griddle.put(x)
    sums = griddle.cumsum(griddle.sort(griddle.defer(resident)))
    with at_job(0, interrupt), pytest.raises(KeyboardInterrupt):
        griddle.chain(sums, out=resident)
    griddle.status()
    release(traced)
    assert_same(resident.get(), np.sort(x).cumsum() if count == 3 else x)
    with at_job(1, lambda send, _: send()) as second_request:
        griddle.chain(sums, out=resident)
    assert bool(second_request) == (count > 3)


def test_a_ctrl_c_after_the_last_result_overwrites_all_inputs_or_none(traced):
    def interrupt(send, _):
        earlier, done = len(traced.traced_calls()), traced.status()["jobs_done"]
        send()
        wait_until(
            lambda: (
                len(traced.traced_calls()) > earlier + len(arrays)
                or traced.status()["jobs_done"] > done
            ),
            "the sums",
        )
        raise KeyboardInterrupt

    arrays = [griddle.put([1, 2]) for _ in range(33)]
    with traced.fault("slow"):
        with at_job(0, interrupt), pytest.raises(KeyboardInterrupt):
            griddle.chain(*(griddle.cumsum(griddle.defer(array)) for array in arrays), out=arrays)
        traced.wait_for(jobs_open=0)
    assert {tuple(array) for array in arrays} in ({(1, 2)}, {(1, 3)})
