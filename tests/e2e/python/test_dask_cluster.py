"""griddle.dask on worker processes with a daemon each, and on more data than the daemons hold."""

import contextlib
import os
import signal
import subprocess
import sys

import griddle
import numpy as np
import oracle
import pytest
from daemons import python_environment, wait_until
from oracle import assert_same, random_array

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
gd = pytest.importorskip("griddle.dask")

WORKERS = 3
QUOTA_BYTES = 16 << 20
COUNT = 4 * QUOTA_BYTES // 8
CHUNKS = 40


class Cluster:
    def __init__(self, client, daemons):
        self.client, self.daemons = client, daemons

    def jobs_done(self):
        return np.array([daemon.status()["jobs_done"] for daemon in self.daemons])

    def worker_pid(self, name):
        found = self.client.run(lambda dask_worker: (dask_worker.name, os.getpid()))
        return dict(found.values())[name]


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def cluster(request, new_daemon, session_tmp):
    backend = request.getfixturevalue(f"{request.param}_daemon").backend
    settings = {"device_bytes": QUOTA_BYTES, "pool_floor_bytes": 0, "warm_fft": ""}
    with contextlib.ExitStack() as stack:
        daemons = []
        for worker in range(WORKERS):
            daemons.append(new_daemon(backend, gated=True, **settings))
            stack.callback(daemons[-1].stop)
            (session_tmp / f"{backend}-{worker}").symlink_to(daemons[-1].socket)
        stack.enter_context(
            dask.config.set({"griddle.sockets": f"{session_tmp}/{backend}-{{worker}}"})
        )
        workers = distributed.LocalCluster(
            n_workers=WORKERS, threads_per_worker=2, memory_limit=0, dashboard_address=None
        )
        stack.enter_context(workers)
        yield Cluster(stack.enter_context(distributed.Client(workers)), daemons)


def random_keys(seed, below):
    """Made on the workers, and the same on the client."""
    generator = da.random.default_rng(seed)
    array = generator.integers(0, below, COUNT, "int64", chunks=COUNT // CHUNKS + 1)
    assert array.nbytes >= 4 * QUOTA_BYTES
    return array, array.compute(scheduler="synchronous")


def test_the_data_would_not_fit_one_daemon(cluster):
    array, _ = random_keys(1, 10)
    with pytest.raises(MemoryError, match="device_bytes"):
        gd.sort(array.rechunk(-1)).sum().compute()


def test_scan_sort_and_take_use_every_daemon(cluster):
    (keys, x), (indices, i) = random_keys(1, 2**62), random_keys(2, COUNT)
    before = cluster.jobs_done()
    assert_same(gd.cumsum(keys).compute(), np.cumsum(x))
    assert_same(gd.sort(keys, descending=True).compute(), np.sort(x)[::-1])
    assert_same(gd.take(keys, indices).compute(), x[i])
    assert all(cluster.jobs_done() > before)


def test_transforms(cluster):
    x = random_array(1, "complex64", (COUNT // 1024, 1024))
    lines = da.from_array(x, (len(x) // CHUNKS, -1))
    with pytest.warns(UserWarning, match="large graph"):
        oracle.assert_transform(gd.fft.fft(lines).compute(), "fft", x)


def test_a_stable_argsort_of_few_values_outlives_a_worker_and_a_daemon(cluster):
    keys, x = random_keys(3, 5)
    victim, other = cluster.daemons[:2]
    # A worker that began late would leave the others with nothing to do but wait for it.
    cluster.client.run(lambda: gd.argsort.__name__)
    pid, before = cluster.worker_pid(1), cluster.jobs_done()
    future = cluster.client.compute(gd.argsort(keys))
    wait_until(lambda: all(cluster.jobs_done() > before + 1), "results to lose")
    with victim.held(), other.held():
        for daemon in (victim, other):
            daemon.await_held_job()
        assert not future.done()
        victim.kill()
        os.kill(pid, signal.SIGKILL)
    victim.start()

    assert_same(future.result(), np.argsort(x.astype("int8"), stable=True))
    assert victim.status()["jobs_done"] > 0


def test_tasks_are_spread_over_the_gpus_that_have_a_socket(start_daemon, short_tmp):
    if os.path.exists("/run/griddle"):
        pytest.skip("this machine has a system daemon")
    daemons = {0: start_daemon(), 3: start_daemon()}
    (short_tmp / "griddle").mkdir(0o700)
    for device, daemon in daemons.items():
        os.link(daemon.socket, short_tmp / f"griddle/gpu{device}.sock")

    def jobs_after(**variables):
        script = "import griddle.dask, dask.array as da\n"
        script += "print(griddle.dask.cumsum(da.ones(60, chunks=10)).sum().compute())"
        environment = python_environment(XDG_RUNTIME_DIR=str(short_tmp), **variables)
        output = subprocess.check_output([sys.executable, "-Bc", script], env=environment)
        assert output == b"1830.0\n"
        return [daemon.status()["jobs_done"] for daemon in daemons.values()]

    assert jobs_after() == [3, 3]
    assert jobs_after(DASK_GRIDDLE__DEVICES="[3]") == [3, 9]


def test_tasks_go_to_the_daemons_that_are_left(start_daemon, monkeypatch):
    daemons = [start_daemon(), start_daemon()]
    # Waiting for a daemon to come back would now fail.
    monkeypatch.setattr("griddle._client.RECONNECT_S", None)
    sums = gd.cumsum(da.ones(40, dtype=int, chunks=5))
    sockets = [str(daemon.socket) for daemon in daemons]
    with dask.config.set({"griddle.sockets": sockets, "griddle.patience": 0}):
        assert sums.compute(scheduler="threads")[-1] == 40
        daemons[0].kill()
        assert sums.compute(scheduler="threads")[-1] == 40
        daemons[1].kill()
        pytest.raises(ConnectionError, sums.compute, scheduler="threads")


def test_tasks_use_the_client_that_the_program_chose(start_daemon):
    daemon = start_daemon()
    with dask.config.set({"griddle.sockets": None}), griddle.Client(daemon.socket):
        gd.cumsum(da.ones(4, chunks=2)).compute(scheduler="synchronous")
    assert daemon.status()["jobs_done"] == 2


def test_the_threads_of_a_scheduler_use_the_default_client(start_daemon, monkeypatch):
    daemon = start_daemon()
    with contextlib.closing(griddle.Client(daemon.socket)) as client:
        monkeypatch.setattr("griddle._client._default", griddle._client._default)
        griddle.set_default_client(client)
        with dask.config.set({"griddle.sockets": None}):
            gd.cumsum(da.ones(4, chunks=2)).compute(scheduler="threads")
    assert daemon.status()["jobs_done"] == 2
