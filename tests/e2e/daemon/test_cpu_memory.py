"""The CPU backend's resident memory, which is the host's."""

import re
from pathlib import Path

import numpy as np
import pytest
from daemons import wait_until
from oracle import random_array

MIB = 1 << 20


@pytest.fixture(autouse=True)
def _plain_heap(tree):
    if re.search(rb"lib[at]san", (tree / "bin/griddled").read_bytes()):
        pytest.skip("a sanitizer has a heap of its own")


def resident_mib(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


@pytest.mark.parametrize("count", [8_000_000, 1_000_000])
def test_memory_comes_back_after_clients_leave_during_their_sorts(start_daemon, count):
    """With no floor, the lanes keep no blocks of their own."""
    daemon = start_daemon(pool_floor_bytes=0)
    before = resident_mib(daemon)
    keys = random_array(1, "float32", count)
    for _ in range(30):
        with daemon.connect() as client:
            array = client.upload(keys)
            client.send("sort", {"in": array, "out": client.new()})
            client.call("status")
    daemon.wait_until_unused()
    wait_until(lambda: resident_mib(daemon) < before + 16, "the memory to come back")


def primes_from(first, count):
    numbers = np.arange(first, first + 40 * count)
    divisors = np.arange(2, int(numbers[-1] ** 0.5) + 1)
    return numbers[(numbers[:, None] % divisors).all(axis=1)][:count].tolist()


@pytest.mark.parametrize(
    ("method", "dtype", "lengths"),
    [
        ("fft", "complex128", primes_from(400_000, 12)),
        ("fft", "complex64", [3 * prime for prime in primes_from(300_000, 12)]),
        ("rfft", "float64", [2 * prime for prime in primes_from(200_000, 16)]),
        ("fft", "complex128", primes_from(900_000, 4)),
    ],
    ids=["primes", "multiples", "real", "few-and-large"],
)
def test_plans_stay_within_their_limit(start_daemon, method, dtype, lengths):
    daemon = start_daemon(plan_bytes="128M", pool_floor_bytes=0)
    before = resident_mib(daemon)
    with daemon.connect() as client:
        for length in lengths:
            zeros, out = client.zeros(dtype, [length]), client.new()
            client.call(method, {"in": zeros, "out": out})
            client.release(zeros["array"], out["array"])
    wait_until(lambda: daemon.status()["plan_bytes"] <= 128 * MIB, "plans to be evicted")
    wait_until(lambda: resident_mib(daemon) < before + 128 + 16, "their memory to come back")
    assert daemon.status()["plans"] >= 1


def test_a_job_keeps_its_own_plans_though_they_pass_the_limit(start_daemon):
    daemon = start_daemon(plan_bytes=1)
    values = random_array(1, "complex64", (30, 50))
    with daemon.connect() as client:
        client.run("fft", values, axes=[0, 1])
        made = client.call("status")["plans_made"]
        client.run("fft", values, axes=[0, 1])
        assert client.call("status")["plans_made"] == made >= 2
