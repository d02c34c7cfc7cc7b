"""Small jobs, which run as one launch and share it with others that are waiting."""

import contextlib
import threading

import numpy as np
import oracle
import pytest
from expressions import map_job
from oracle import assert_same, awkward_keys, random_array
from wire import decode, inline

from daemon.test_schedule import let_the_engine_catch_up

pytestmark = pytest.mark.racecheck

BATCH_ITEMS = 4096

# Around a warp, a round of the block, and the most that a batch takes.
COUNTS = [1, 2, 31, 33, 64, 65, 511, 513, 1024, 2049, BATCH_ITEMS - 1, BATCH_ITEMS, BATCH_ITEMS + 1]


@pytest.fixture(scope="module")
def batching_daemons(daemon_for_each):
    with daemon_for_each(gated=True, small_jobs=1, general_fft=1) as daemon_on:
        yield daemon_on


@pytest.fixture
def batching(batching_daemons, backend):
    return batching_daemons(backend)


@pytest.fixture
def client(batching):
    with batching.connect() as connection:
        yield connection


@contextlib.contextmanager
def gathering(daemon):
    """Keeps both lanes for small jobs busy, so that all sent within the block wait together."""
    with daemon.connect() as blocker:
        with daemon.held():
            requests = [blocker.send("scan", {"in": inline(np.ones(5000))}) for _ in range(2)]
            # Connections take turns, so a job that arrived with these could get the second lane.
            let_the_engine_catch_up(blocker)
            yield
        for request in requests:
            blocker.result(request)


def test_a_small_job_has_one_phase_unless_it_is_profiled(client):
    job = {"in": inline(np.arange(1000))}
    timing = client.call("scan", job)["timing"]
    assert (timing["h2d_ns"], timing["d2h_ns"], timing["batch"]) == (0, 0, 1)
    assert 0 < timing["kernel_ns"] == timing["device_ns"]
    timing = client.call("scan", {**job, "profile": True})["timing"]
    assert min(timing["h2d_ns"], timing["kernel_ns"], timing["d2h_ns"]) > 0


@pytest.mark.parametrize(("powers", "is_batched"), [(1, True), (100, False)])
def test_a_small_map_that_would_hold_up_a_batch_runs_alone(client, powers, is_batched):
    expression = [["input", "complex128", 0]]
    expression += [["pow", "complex128", i, 0] for i in range(powers)]
    reply = client.call("map", {"in": inline(np.ones(4096, complex)), "expression": expression})
    assert (reply["timing"]["h2d_ns"] == 0) == is_batched


@pytest.mark.parametrize("dtype", oracle.DTYPES)
@pytest.mark.memcheck
def test_sums_at_each_size(client, dtype):
    buffer = client.attach(1 << 18)
    for count in COUNTS:
        values, exclusive = random_array(count, dtype, count), count % 2 == 1
        for out_dtype in (None, dtype):
            actual = client.run("scan", values, exclusive=exclusive, out_dtype=out_dtype)
            oracle.assert_scan(actual, values, exclusive, out_dtype)
        for offset in (0, 1):
            operand = buffer.put(values, offset)
            client.call("scan", {"in": operand, "out": operand})
            oracle.assert_scan(buffer.view(dtype, count, offset).copy(), values, dtype=dtype)


@pytest.mark.parametrize("dtype", oracle.ORDERED)
@pytest.mark.memcheck
def test_sorts_at_each_size(client, dtype):
    for seed, shape in enumerate([*COUNTS, (1, 1), (4096, 1), (63, 65), (31, 129), (3, 1025)]):
        keys, descending = awkward_keys(seed, dtype, shape), seed % 2 == 1
        assert_same(client.run("sort", keys, descending=descending), oracle.sort(keys, descending))
        order = client.run("argsort", keys, descending=not descending)
        assert_same(order, oracle.argsort(keys, not descending))


@pytest.mark.memcheck
def test_running_maxima_at_each_size(client):
    for count in COUNTS:
        values = random_array(count, "float32", count)
        assert_same(client.run("scan", values, op="max"), np.maximum.accumulate(values))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.memcheck
def test_short_transforms_need_no_plan(batching, client, name):
    plans_made = batching.status()["plans_made"]
    for length in (2, 4, 8, 128, 1024):
        for dtype in ("float32", "float64"):
            values = random_array(length, dtype, (3, length))
            reply = client.call(name, {"in": inline(values), "size": length})
            oracle.assert_transform(decode(reply), name, values, length)
            assert (reply["timing"]["fft_path"], reply["timing"]["h2d_ns"]) == ("general", 0)
    batching.wait_for(plans_pending=0, plans_made=plans_made)


def mixed_jobs(seed):
    values = random_array(seed, "int32", 100 + seed)
    signal = random_array(seed, "complex128", 16)
    interval = {"segments": inline([0, 2, 5]), "from": inline([seed, 1])}
    return [
        ("scan", {"in": inline(values)}, np.cumsum(values)),
        ("sort", {"in": inline(values.astype("int8"))}, np.sort(values.astype("int8"))),
        ("gather", {"in": inline(values), "indices": inline([-1, seed])}, values[[-1, seed]]),
        ("fft", {"in": inline(signal)}, np.fft.fft(signal)),
        (
            "interval_gather",
            {"in": inline(values), **interval, "out": {"dtype": "int32", "shape": [5]}},
            values[[seed, seed + 1, 1, 2, 3]],
        ),
    ]


def test_waiting_jobs_share_a_launch_and_a_bad_one_fails_alone(batching):
    shared_before = batching.status()["launches_shared"]
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(batching.connect()) for _ in range(4)]
        sent = []
        with gathering(batching):
            for seed, client in enumerate(clients):
                sent += [(client, client.send(*job), want) for *job, want in mixed_jobs(seed)]
                if seed == 1:
                    bad = client.send("gather", {"in": inline([1]), "indices": inline([0, 7, 9])})
                client.call("status")
        error = clients[1].error(bad)
        assert "index 7 at position 1" in error["message"]
        assert (error["outputs"], error["timing"]["batch"]) == ("untouched", len(sent) + 1)
        for client, request, expected in sent:
            reply = client.result(request)
            np.testing.assert_allclose(decode(reply), expected, rtol=1e-13, atol=1e-13)
            assert reply["timing"]["batch"] == len(sent) + 1
    assert batching.status()["launches_shared"] == shared_before + 1


def keyed_jobs(count):
    """Each has its results, by role."""
    keys = np.random.default_rng(count).integers(0, 40, count)
    sevenths, edges = (keys - 20) / 7, np.arange(0, 41, 8)
    sums = {"indices": inline(keys), "combine": "sum", "out": {"dtype": "int64", "shape": [40]}}
    above = [["input", "int64", 0], ["constant", "int64", 30], ["less", "bool", 1, 0]]
    roles = ["out", "indices_out", "inverse_out", "counts_out"]
    groups = dict(zip(roles, np.unique(keys, True, True, True), strict=True))
    return [
        ("scatter", {"in": inline(keys), **sums}, {"out": np.bincount(keys, None, 40) * range(40)}),
        (
            "histogram",
            {"in": inline(keys), "edges": inline(edges)},
            {"out": np.histogram(keys, edges)[0]},
        ),
        ("nonzero", {"in": inline(sevenths)}, {"out": np.flatnonzero(sevenths)}),
        ("select", map_job(above, [inline(keys)], [2, 0], [{}]), {"out": keys[keys > 30]}),
        ("group", {"in": inline(keys)} | {role: {} for role in roles}, groups),
    ]


@pytest.mark.memcheck
def test_keyed_and_counted_jobs_share_a_launch_and_bad_ones_change_nothing(batching, client):
    bad_jobs = {
        "index 2 at position 1": ("scatter", {"in": inline([1, 1]), "indices": inline([0, 2])}),
        "edge at position 2": ("histogram", {"in": inline([1]), "edges": inline([0, 2, 1])}),
        "has 3 items, but out has room for 2": ("nonzero", {"in": inline([1, 0, 1, 1])}),
    }
    jobs = [job for count in (1, 33, 700) for job in keyed_jobs(count)]
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(batching.connect()) for _ in bad_jobs]
        buffers, failing = [other.attach(4096) for other in others], []
        with gathering(batching):
            requests = [client.send(method, job) for method, job, _ in jobs]
            client.call("status")
            for other, buffer, (method, job) in zip(
                others, buffers, bad_jobs.values(), strict=True
            ):
                failing.append(other.send(method, job | {"out": buffer.put(np.int64([7, 7]))}))
                other.call("status")
        for other, buffer, request, words in zip(others, buffers, failing, bad_jobs, strict=True):
            error = other.error(request)
            assert words in error["message"]
            assert (error["outputs"], error["timing"]["batch"]) == ("untouched", len(jobs) + 3)
            assert buffer.view("int64", 2).tolist() == [7, 7]
    for request, (_, _, results) in zip(requests, jobs, strict=True):
        reply = client.result(request)
        assert reply["timing"]["batch"] == len(jobs) + 3
        for role, expected in results.items():
            assert_same(decode(reply, role), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("spread", [1, 100])
@pytest.mark.memcheck
def test_a_scattered_sum_has_the_same_bits_in_a_batch_as_alone(client, dtype, spread):
    random = np.random.default_rng(spread)
    values = random_array(1, dtype, 3000) * 2.0 ** random.integers(-spread, spread, 3000)
    job = {"in": inline(values.astype(dtype)), "indices": inline(random.integers(0, 9, 3000))}
    job |= {"combine": "sum", "out": {"dtype": dtype, "shape": [9]}}
    batched, alone = client.call("scatter", job), client.call("scatter", job | {"profile": True})
    assert batched["timing"]["h2d_ns"] == 0 < alone["timing"]["h2d_ns"]
    assert decode(batched).tobytes() == decode(alone).tobytes()


@pytest.mark.parametrize(("jobs", "count"), [(100, 8), (60, BATCH_ITEMS)])
@pytest.mark.memcheck
def test_more_waits_than_a_batch_can_take(batching, jobs, count):
    """Too many jobs, or too many inline bytes."""
    values = random_array(1, "int64", (3, jobs, count))
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(batching.connect()) for _ in values]
        with gathering(batching):
            requests = []
            for client, rows in zip(clients, values, strict=True):
                requests.append([client.send("scan", {"in": inline(row)}) for row in rows])
                client.call("status")
        for client, rows, sent in zip(clients, values, requests, strict=True):
            replies = [client.result(request) for request in sent]
            assert_same(np.stack([decode(reply) for reply in replies]), np.cumsum(rows, axis=1))
            assert all(1 < reply["timing"]["batch"] < 3 * jobs for reply in replies)


@pytest.mark.memcheck
def test_a_long_chain_is_one_launch_that_delays_no_other_job(batching, client):
    steps = [{"method": "copy", "in": inline(np.ones(700, "uint64")), "out": {"temporary": 0}}]
    for i in range(400):
        steps.append({"method": "scan", "in": {"temporary": i}, "out": {"temporary": i + 1}})
    steps.append({"method": "copy", "in": {"temporary": 400}})
    with gathering(batching):
        chain, single = client.send("chain", {"steps": steps}), client.send(*mixed_jobs(0)[0][:2])
        client.call("status")
    expected = np.ones(700, "uint64")
    for _ in range(400):
        expected = np.cumsum(expected)
    reply = client.result(chain)
    assert_same(decode(reply["steps"][-1]), expected)
    assert (reply["timing"]["batch"], reply["timing"]["h2d_ns"]) == (1, 0)
    assert client.result(single)["timing"]["batch"] == 1


@pytest.mark.memcheck
def test_a_few_items_of_a_large_array_are_a_small_job(client):
    values = np.arange(100_000)
    array = client.upload(values)
    reply = client.call("gather", {"in": array, "indices": inline([99_999, 5])})
    assert (decode(reply).tolist(), reply["timing"]["h2d_ns"]) == ([99_999, 5], 0)
    job = {"in": inline([-1, -2]), "segments": inline([0, 2]), "to": inline([70_000]), "out": array}
    assert client.call("interval_scatter", job)["timing"]["h2d_ns"] == 0
    values[70_000:70_002] = -1, -2
    assert_same(client.download(array), values)


@pytest.mark.memcheck
def test_keys_that_change_during_their_sort_spoil_nothing_else(client):
    buffer = client.attach(1 << 17)
    operand, done = buffer.put(awkward_keys(0, "float64", BATCH_ITEMS)), threading.Event()
    keys = buffer.view("float64", BATCH_ITEMS)

    def scramble():
        while not done.is_set():
            keys[:] = -keys[::-1]

    thread = threading.Thread(target=scramble)
    thread.start()
    try:
        orders = [decode(client.call("argsort", {"in": operand})) for _ in range(20)]
    finally:
        done.set()
        thread.join()
    assert_same(np.sort(orders), np.tile(np.arange(BATCH_ITEMS), (20, 1)))
