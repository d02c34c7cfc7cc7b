"""The pool grows in steps, between which other jobs take memory. The CPU backend is given one."""

import pytest
from daemons import wait_until
from wire import inline

MIB = 1 << 20


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(
        gated=True,
        env={"GATE_POOL": "1", "GATE_TRACE": "1"},
        pool_floor_bytes="64M",
        pool_idle_seconds=0,
        device_bytes="4G",
    )


def send_zeros(client, mib, **options):
    out = client.new() | {"dtype": "int8", "shape": [mib * MIB]}
    return client.send("zeros", {"out": out, **options})


def grown_mib(calls):
    return [int(call.split()[1]) // MIB for call in calls if call.startswith("grow")]


def calls_beside_growth(daemon, send_other, **options):
    """The other job arrives during the first step toward 640 MiB."""
    start = len(daemon.traced_calls())
    with daemon.connect() as client, daemon.connect() as other:
        with daemon.fault("hold-grow"):
            request = send_zeros(client, 640, **options)
            wait_until(lambda: grown_mib(daemon.traced_calls()[start:]), "the first step")
            other_request = send_other(other)
            daemon.wait_for(jobs_open=2)
            # Another round trip, by which the loop has handed that job to the engine.
            daemon.status()
        client.result(request)
        other.result(other_request)
    return daemon.traced_calls()[start:]


@pytest.mark.parametrize("profile", [False, True])
def test_a_small_job_makes_its_array_between_two_steps(daemon, profile):
    def send_copy(other):
        return other.send("copy", {"in": inline([1]), "out": other.new()})

    calls = calls_beside_growth(daemon, send_copy, profile=profile)
    launch = next(i for i, call in enumerate(calls) if call.startswith("urgent"))
    [first] = grown_mib(calls[:launch])
    assert first <= 64 + 256
    assert grown_mib(calls)[-1] == 640


def test_a_step_stays_short_after_another_job_took_the_last(daemon):
    first, second, *_ = grown_mib(calls_beside_growth(daemon, lambda other: send_zeros(other, 280)))
    assert second <= first - 280 + 256


def test_a_job_that_the_device_refuses_leaves_the_pool_as_it_was(daemon):
    floor, start = daemon.status()["pool_reserved_bytes"], len(daemon.traced_calls())
    with daemon.connect() as client, daemon.fault("full"):
        assert client.error(send_zeros(client, 3000))["code"] == "out_of_memory"
    assert len(grown_mib(daemon.traced_calls()[start:])) == 2
    daemon.wait_for(pool_reserved_bytes=floor)
