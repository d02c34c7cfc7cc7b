"""Jobs that have started: ending them early, their turns, and the names that they write."""

import contextlib

import numpy as np
import pytest
from daemons import needs_root, wait_until
from oracle import assert_close, assert_same, random_array
from wire import decode, inline

MIB = 1 << 20
ALICE, BOB = 61001, 61002

X = {"name": "x"}
X_IN_PLACE = {"name": "x", "offset": 0}
BAD_GATHER = {"method": "gather", "in": inline([1, 2]), "indices": inline([9])}
# Makes the chain that it is in a large job.
LARGE_STEP = {"method": "zeros", "out": {"temporary": 99, "dtype": "int8", "shape": [2 * MIB]}}
ENDLESS = {"size": 65536, "hop": 1, "average": True}


@pytest.fixture
def slow(short_section_daemons, backend):
    daemon = short_section_daemons(backend)
    with daemon.fault("slow"):
        yield daemon
    daemon.wait_for(connections=1, jobs_open=0)


def zeros(mib, count=1):
    """A chain that holds this much memory for so many steps."""
    out = {"temporary": 1, "dtype": "int8", "shape": [mib * MIB]}
    return {"steps": [{"method": "zeros", "out": out}] * count}


def start(daemon, client, method, params):
    """Sends a request, and waits until it has taken its memory."""
    before = daemon.status()["device_bytes"]
    request = client.send(method, params)
    wait_until(lambda: daemon.status()["device_bytes"] > before, "the job to start")
    return request


def start_endless(daemon, client, place="array", **options):
    """An hour's work on a CPU, or minutes of slow bursts."""
    samples = random_array(0, "float32", 1_000_000)
    if place == "array":
        operand = client.upload(samples)
    else:
        operand = client.attach(samples.nbytes).put(samples)
    return start(daemon, client, "spectrum", {"in": operand, **ENDLESS, **options})


def get(daemon, name):
    with daemon.connect() as client:
        return client.download({"name": name})


@pytest.mark.parametrize("place", ["array", "buffer"])
@pytest.mark.parametrize("ending", ["cancelled", "timed_out", "gone"])
def test_a_running_job_ends_early(slow, place, ending):
    with slow.connect() as client:
        before = slow.status()["device_bytes"]
        options = {"timeout_ns": 3_000_000_000} if ending == "timed_out" else {}
        request = start_endless(slow, client, place, **options)
        if ending == "cancelled":
            client.notify("cancel", {"request": request})
        if ending != "gone":
            error = client.error(request)
            assert (error["code"], error["outputs"]) == (ending, "untouched")
            assert "finish" in error["message"] and error["timing"]["kernel_ns"] > 0
    slow.wait_for(jobs_open=0, device_bytes=before, pinned_bytes=0)


def test_on_the_cpu_even_one_long_step_ends_early(start_daemon):
    """It would take many seconds. Only the memory that it gets to write is ever touched."""
    count, length = 1 << 16, 1 << 14
    job = {"in": inline(np.ones(count, "int8")), "segments": inline(np.arange(count + 1) * length)}
    out = {"temporary": 1, "dtype": "int8", "shape": [count * length]}
    chain = {"steps": [{"method": "interval_expand", **job, "out": out}], "timeout_ns": 300_000_000}
    with start_daemon(device_bytes="2G").connect() as client:
        error = client.refusal("chain", chain)
        assert (error["code"], error["outputs"]) == ("timed_out", "untouched")
        assert client.run("sort", np.arange(500_000)[::-1])[0] == 0


def test_on_the_cpu_intervals_onto_one_place_cannot_hold_a_lane(start_daemon):
    """One by one they would take half an hour, and a write in place cannot be cancelled."""
    length, count = 1 << 19, 1 << 17
    values, starts = random_array(1, "int8", length), inline(np.zeros(count, "int8"))
    job = {"in": X, "from": starts, "to": starts, "out": {"name": "y", "offset": 0}}
    with start_daemon().connect() as client:
        client.call("copy", {"in": inline(values), "out": X})
        client.call("copy", {"in": inline(np.zeros_like(values)), "out": {"name": "y"}})
        client.call("interval_move", job | {"segments": inline(np.arange(count + 1) * length)})
        assert_same(client.download({"name": "y"}), values)


def test_a_stop_ends_a_running_job(start_daemon):
    daemon = start_daemon(stop_seconds=1, gated=True, env={"GATE_QUEUE_STEPS": "8"})
    with daemon.connect() as client:
        steps = [LARGE_STEP] * 1000
        with daemon.fault("slow"):
            request = start(daemon, client, "chain", {"steps": steps})
            daemon.process.terminate()
            assert client.error(request)["code"] == "stopping"
    assert daemon.process.wait(100) == 0


@contextlib.contextmanager
def lanes_taken(daemon, user=None, **options):
    """Two endless chains of cheap steps, each of its own connection."""
    with contextlib.ExitStack() as stack:
        running = []
        for _ in range(2):
            client = stack.enter_context(daemon.connect_as(user) if user else daemon.connect())
            steps = [LARGE_STEP] * 1024
            running.append((client, start(daemon, client, "chain", {"steps": steps, **options})))
        yield
        for client, request in running:
            client.notify("cancel", {"request": request})
        for client, request in running:
            assert client.error(request)["code"] == "cancelled", "it was still running"


@pytest.mark.parametrize("users", [False, pytest.param(True, marks=needs_root)])
@pytest.mark.parametrize("profiled", ["neither", "long", "short"])
def test_a_job_does_not_wait_for_the_end_of_long_ones(slow, users, profiled):
    with (
        lanes_taken(slow, ALICE if users else None, profile=profiled == "long"),
        slow.connect_as(BOB) if users else slow.connect() as client,
    ):
        values = random_array(1, "int32", 300_000)
        reply = client.call("sort", {"in": inline(values), "profile": profiled == "short"})
        assert_same(decode(reply), np.sort(values))
        assert decode(client.call("scan", {"in": inline([1, 2])})).tolist() == [1, 3]


def test_unpinning_and_planning_do_not_wait_for_the_end_of_long_jobs(slow):
    with lanes_taken(slow), slow.connect() as client:
        client.release(client.attach(5 * MIB).id)
        assert client.call("fft", {"in": inline(np.ones(1234))})["timing"]["fft_path"] == "plan"


def test_a_plan_made_beside_a_long_job_costs_later_plans_no_turn(start_daemon):
    daemon = start_daemon(gated=True, env={"GATE_QUEUE_STEPS": "8", "GATE_PLANS_ASIDE": "1"})
    with daemon.connect() as owner, daemon.connect() as client, daemon.fault("slow"):
        long = start(daemon, owner, "chain", zeros(2, 1024))
        with daemon.held(plan_length=1234):
            dropped = client.send("fft", {"in": inline(np.ones(1234)), "wait_for_plan": True})
            client.call("chain", zeros(2, 10))
            client.call("cancel", {"request": dropped})
            assert client.error(dropped)["code"] == "cancelled"
        daemon.wait_for(plans_pending=0)
        client.call("fft", {"in": inline(np.ones(1000)), "wait_for_plan": True})
        owner.notify("cancel", {"request": long})
        assert owner.error(long)["code"] == "cancelled", "it was still running"


def test_a_job_that_waits_for_a_long_ones_memory_holds_nobody_else(start_daemon):
    daemon = start_daemon(gated=True, device_bytes="16M", env={"GATE_QUEUE_STEPS": "8"})
    with daemon.connect() as waiter, daemon.connect() as other, daemon.fault("slow"):
        with lanes_taken(daemon):
            waiting = waiter.send("chain", zeros(14))
            waiter.call("hello")
            other.call("chain", zeros(3))
            assert daemon.status()["jobs_open"] == 3
        waiter.result(waiting)


@needs_root
def test_a_job_gives_up_waiting_for_the_memory_of_another_users_long_one(start_daemon):
    daemon = start_daemon(gated=True, device_bytes="16M", env={"GATE_QUEUE_STEPS": "8"})
    with daemon.connect_as(BOB) as bob, daemon.fault("slow"), lanes_taken(daemon, ALICE):
        error = bob.refusal("zeros", {"out": bob.new() | {"dtype": "int8", "shape": [14 * MIB]}})
    assert error["code"] == "out_of_memory" and f"user {ALICE}, who holds" in error["message"]


@needs_root
def test_a_job_goes_on_waiting_for_memory_that_no_other_users_long_job_holds(start_daemon):
    """The giving up of Bob's later job shows that the wait has been long enough."""
    daemon = start_daemon(gated=True, device_bytes="32M", env={"GATE_QUEUE_STEPS": "8"})
    with (
        daemon.connect() as holder,
        daemon.connect() as waiter,
        daemon.connect_as(ALICE) as alice,
        daemon.connect_as(BOB) as bob,
        daemon.fault("slow"),
    ):
        holding = start(daemon, holder, "chain", zeros(20, 1024))
        unrelated = start(daemon, alice, "chain", zeros(2, 1024))
        waiting = waiter.send("chain", zeros(20))
        waiter.call("hello")
        assert bob.refusal("chain", zeros(29))["code"] == "out_of_memory"
        with daemon.connect_as(ALICE) as later:
            later.call("chain", zeros(2))
        for client, request in [(holder, holding), (alice, unrelated)]:
            client.notify("cancel", {"request": request})
            assert client.error(request)["code"] == "cancelled", "the later job waited for neither"
        waiter.result(waiting)


@needs_root
def test_a_long_reader_gives_way_to_the_owner_of_a_public_array(slow):
    with slow.connect_as(ALICE) as alice, slow.connect_as(BOB) as bob:
        alice.call("copy", {"in": inline([1]), "out": X | {"public": True}})
        steps = [{"method": "copy", "in": {"name": f"{ALICE}/x"}}, *[LARGE_STEP] * 1000]
        reading = start(slow, bob, "chain", {"steps": steps})
        alice.call("copy", {"in": inline([2]), "out": X_IN_PLACE})
        assert bob.error(reading)["code"] == "stale_handle"
        alice.call("remove", X)


@needs_root
def test_a_reader_that_waits_for_its_own_users_long_job_gives_way_too(slow):
    with (
        slow.connect_as(ALICE) as alice,
        slow.connect_as(BOB) as bob,
        slow.connect_as(BOB) as reader,
    ):
        alice.call("copy", {"in": inline([1]), "out": X | {"public": True}})
        bob.call("copy", {"in": inline([0]), "out": X})
        steps = [{"method": "copy", "in": X}, *[LARGE_STEP] * 1000]
        long = start(slow, bob, "chain", {"steps": steps})
        reading = reader.send("copy", {"in": {"name": f"{ALICE}/x"}, "out": X_IN_PLACE})
        reader.call("hello")
        alice.call("copy", {"in": inline([2]), "out": X_IN_PLACE})
        assert reader.error(reading)["code"] == "stale_handle"
        bob.notify("cancel", {"request": long})
        assert bob.error(long)["code"] == "cancelled"
        for client in (alice, bob):
            client.call("remove", X)


@needs_root
def test_a_reader_is_left_alone_while_the_owner_waits_for_her_own_job(slow):
    write = {"method": "copy", "in": inline([2]), "out": X_IN_PLACE}
    with (
        slow.connect_as(ALICE) as alice,
        slow.connect_as(ALICE) as second,
        slow.connect_as(BOB) as bob,
    ):
        alice.call("copy", {"in": inline([1]), "out": X | {"public": True}})
        long = start(slow, alice, "chain", {"steps": [write, *[LARGE_STEP] * 1000]})
        reading = bob.send("copy", {"in": {"name": f"{ALICE}/x"}})
        bob.call("hello")
        error = second.refusal("chain", {"steps": [write], "timeout_ns": 3_000_000_000})
        assert error["code"] == "timed_out", "it has waited for longer than an owner's patience"
        alice.notify("cancel", {"request": long})
        assert decode(bob.result(reading)).tolist() == [1]
        alice.call("remove", X)


def test_profiled_jobs_take_turns_with_their_own_connections_long_one(slow):
    with slow.connect() as client:
        long = start(slow, client, "chain", {"steps": [LARGE_STEP] * 1024})
        for _ in range(3):
            client.call("chain", {"steps": [LARGE_STEP], "profile": True})
        client.notify("cancel", {"request": long})
        assert client.error(long)["code"] == "cancelled", "it was still running"


def test_a_parked_job_does_not_wait_behind_its_connections_later_ones(slow):
    with slow.connect() as client:
        requests = [client.send("chain", {"steps": [LARGE_STEP] * 1024}) for _ in range(4)]
        with slow.connect() as first, slow.connect() as second:
            rivals = [
                (each, each.send("chain", {"steps": [LARGE_STEP] * 6})) for each in (first, second)
            ]
            for rival, request in rivals:
                rival.result(request)
        for request in requests[:2]:
            client.notify("cancel", {"request": request})
            assert client.error(request)["code"] == "cancelled"
        assert slow.status()["jobs_open"] == 2


def test_a_parked_jobs_memory_is_not_lent_again(slow):
    """Chains of copies between arrays have no workspace, and so none to give back."""

    def relay(client, value, length):
        out, held = client.zeros("int64", [1 << 17]), {"temporary": 1}
        steps = [{"method": "copy", "in": inline(np.full(1 << 17, value)), "out": held}]
        steps += [{"method": "scan", "op": "max", "in": held, "out": held}] * length
        return out, {"steps": [*steps, {"method": "copy", "in": held, "out": out}]}

    with contextlib.ExitStack() as stack:
        victim, intruder, *movers = (stack.enter_context(slow.connect()) for _ in range(4))
        (out, watched), (_, short) = relay(victim, 1, 40), relay(intruder, 777, 0)
        copies = [[each.zeros("int8", [2 * MIB]) for _ in range(2)] for each in movers]
        request = victim.send("chain", watched)
        for _ in range(12):
            for mover, (source, target) in zip(movers, copies, strict=True):
                mover.send(
                    "chain", {"steps": [{"method": "copy", "in": source, "out": target}] * 3}
                )
            intruder.send("chain", short)
        victim.result(request)
        assert set(victim.download(out).tolist()) == {1}


def test_a_chain_keeps_its_results_across_turns(slow):
    inputs = [random_array(i, "int32", 10 + i) for i in range(6)]
    rows = random_array(9, "float64", (61, 15))
    with lanes_taken(slow), slow.connect() as client:
        steps = [{"method": "copy", "in": inline([5, 6]), "out": {"temporary": 1}}]
        steps += [LARGE_STEP, *({"method": "scan", "in": inline(x)} for x in inputs)]
        steps += [{"method": "irfft", "in": inline(rows)}]
        steps += [{"method": "copy", "in": {"temporary": 1}}]
        reply = client.call("chain", {"steps": steps})
    *sums, transformed, kept = map(decode, reply["steps"][2:])
    for result, values in zip(sums, inputs, strict=True):
        assert_same(result, np.cumsum(values))
    assert_close(transformed, np.fft.irfft(rows), 8)
    assert kept.tolist() == [5, 6]
    timing = reply["timing"]
    assert timing["kernel_ns"] <= timing["device_ns"] < timing["total_ns"] - timing["queue_ns"]


def test_jobs_in_pieces_keep_their_results_across_turns(slow):
    values, samples = random_array(3, "int64", 2000), random_array(2, "float64", (1, 510))
    options = {"size": 256, "hop": 1, "window": "none", "average": True}
    frames = np.lib.stride_tricks.sliding_window_view(samples, 256, axis=1)
    with slow.connect() as client:
        buffer = client.attach(MIB)
        scan = {"in": buffer.put(values), "out": buffer.at(0)}
        spectrum = {"in": buffer.put(samples, MIB // 2), **options}
        with lanes_taken(slow):
            client.call("scan", scan)
            mean = decode(client.call("spectrum", spectrum))
    assert_same(buffer.view("int64", [2000]), np.cumsum(values))
    assert_close(mean, (abs(np.fft.rfft(frames)) ** 2).mean(axis=1), 16)


def test_a_job_that_has_begun_to_overwrite_its_input_runs_to_its_end(slow):
    values = random_array(3, "int64", 10_000)
    with slow.connect() as client:
        buffer = client.attach(MIB)
        result = buffer.view("int64", values.shape)
        request = client.send("scan", {"in": buffer.put(values), "out": buffer.at(0)})
        wait_until(lambda: result[1] != values[1], "the first piece")
        client.notify("cancel", {"request": request})
        client.result(request)
    assert_same(result, np.cumsum(values))


def scatter(value, place):
    job = {"in": inline([value]), "segments": inline([0, 1]), "to": inline([place])}
    return {"method": "interval_scatter", **job, "out": X_IN_PLACE | {"dtype": "int64"}}


def writes_of_x(count):
    part = X | {"dtype": "int64", "shape": [2]}
    return [
        {"method": "copy", "in": inline([-1, -2]), "out": part | {"offset": 8}},
        {"method": "copy", "in": inline([-3, -4]), "out": part | {"offset": 16}},
        {"method": "copy", "in": inline([-5, -6]), "out": part | {"offset": 8 * (count - 2)}},
    ]


@pytest.mark.parametrize("count", [8, 5000, 400_000])
@pytest.mark.parametrize("writes", ["ranges", "many ranges", "scan", "scatter", "pairs"])
def test_a_chain_that_fails_leaves_its_names_as_they_were(daemon, writes, count):
    x, y = random_array(1, "int64", count), random_array(2, "int64", count)
    item = X | {"dtype": "int64", "shape": [1]}
    pairs = {"in": X, "values": {"name": "y"}, "values_out": {"name": "y", "offset": 0}}
    steps = {
        "ranges": writes_of_x(count),
        "many ranges": [
            {"method": "copy", "in": inline([0]), "out": item | {"offset": 16 * i % (8 * count)}}
            for i in range(200)
        ],
        "scan": [{"method": "scan", "in": X, "out": X_IN_PLACE}] * 2,
        "scatter": [scatter(0, 3)],
        "pairs": [{"method": "sort", **pairs, "out": X_IN_PLACE}],
    }[writes]
    with daemon.connect() as client:
        client.call("copy", {"in": inline(x), "out": X})
        client.call("copy", {"in": inline(y), "out": {"name": "y"}})
        error = client.refusal("chain", {"steps": [*steps, BAD_GATHER]})
        assert (error["code"], error["outputs"]) == ("index_out_of_range", "untouched")
    assert_same(get(daemon, "x"), x)
    assert_same(get(daemon, "y"), y)

    with daemon.connect() as client:
        client.call("chain", {"steps": [*steps, BAD_GATHER | {"indices": inline([0])}]})
        assert not np.array_equal(client.download(X), x)
        for name in "xy":
            client.call("remove", {"name": name})


def test_a_small_chain_with_a_bad_q_leaves_its_name_as_it_was(daemon):
    bad = {"method": "quantile", "in": inline([1.0, 2.0]), "q": inline(1.5)}
    with daemon.connect() as client:
        client.call("copy", {"in": inline(np.arange(8)), "out": X})
        assert client.refusal("chain", {"steps": [*writes_of_x(8), bad]})["step"] == 3
    with daemon.connect() as client:
        assert_same(client.download(X), np.arange(8))
        client.call("remove", X)


def test_an_endless_reduce_into_a_name_can_be_ended_and_leaves_it_as_it_was(cpu_daemon):
    with cpu_daemon.connect() as client:
        client.call("copy", {"in": inline(np.arange(1 << 16)), "out": X})
        ones = client.upload([1]) | {"dtype": "int64", "shape": [1 << 16, 1 << 24]}
        job = {"in": ones | {"strides": [0, 0]}, "over": [1], "out": X_IN_PLACE}
        assert client.refusal("reduce", job | {"timeout_ns": 200_000_000})["code"] == "timed_out"
    with cpu_daemon.connect() as client:
        assert_same(client.download(X), np.arange(1 << 16))
        client.call("remove", X)


def test_a_map_that_has_begun_to_write_a_name_by_a_further_output_runs_to_its_end(gated):
    count = 5000
    out = {"temporary": 1, "dtype": "int64", "shape": [count]}
    job = {"expression": [["position", "int64"]], "results": [0, 0], "more_out": [X_IN_PLACE]}
    with gated.connect() as client:
        client.call("zeros", {"out": X | {"dtype": "int64", "shape": [count]}})
        with gated.held():
            request = client.send("chain", {"steps": [{"method": "map", "out": out, **job}]})
            gated.await_held_job()
            client.call("cancel", {"request": request})
        client.result(request)
        assert_same(client.download(X), np.arange(count))
        client.call("remove", X)


@pytest.mark.parametrize("is_parked", [False, True])
def test_a_cancelled_chain_leaves_its_names_as_they_were(slow, is_parked):
    x = random_array(1, "int64", 100)
    with slow.connect() as client:
        client.call("copy", {"in": inline(x), "out": X})
        witness = client.attach(8)
        steps = [*writes_of_x(100), {"method": "copy", "in": inline([7]), "out": witness.at(0)}]
        steps += [LARGE_STEP] * 1000
        with lanes_taken(slow) if is_parked else contextlib.nullcontext():
            request = client.send("chain", {"steps": steps})
            wait_until(lambda: witness.bytes[0] == 7, "the writes")
            client.notify("cancel", {"request": request})
            error = client.error(request)
        assert (error["code"], error["outputs"]) == ("cancelled", "undefined")
        assert_same(get(slow, "x"), x)
        client.call("remove", X)


def test_a_cancelled_mean_leaves_its_name_as_it_was(slow):
    x = random_array(1, "float64", (40, 33))
    with slow.connect() as client:
        client.call("copy", {"in": inline(x), "out": X})
        samples = client.attach(2 * MIB).put(random_array(2, "float64", (40, 4000)))
        job = {"in": samples, "out": X_IN_PLACE, "size": 64, "average": True}
        client.call("spectrum", {"in": inline(np.ones(256)), "size": 64})
        error = client.refusal("spectrum", job | {"timeout_ns": 1_500_000_000})
        assert error["code"] == "timed_out" and error["timing"]["h2d_ns"] > 0
        assert_same(get(slow, "x"), x)
        client.call("remove", X)


@pytest.mark.parametrize("small_jobs", [0, 1])
def test_a_name_is_not_replaced_by_a_job_that_is_cancelled_at_its_very_end(
    start_daemon, small_jobs
):
    daemon = start_daemon(gated=True, small_jobs=small_jobs)
    with daemon.connect() as client:
        client.call("copy", {"in": inline([2, 1]), "out": X})
        with daemon.held():
            request = start(daemon, client, "sort", {"in": X, "out": X})
            client.call("cancel", {"request": request})
        assert client.error(request)["code"] == "cancelled"
    assert get(daemon, "x").tolist() == [2, 1]


def test_a_chain_on_a_name_that_fills_the_device_runs_unless_it_could_fail_or_is_long(start_daemon):
    daemon = start_daemon(device_bytes="8M")
    scan = {"method": "scan", "in": X, "out": X_IN_PLACE}
    with daemon.connect() as client:
        client.call("zeros", {"out": X | {"dtype": "int64", "shape": [700_000]}})
        client.call("chain", {"steps": [scatter(1, 0), scan, scan]})
    for steps in ([scan, BAD_GATHER], [scan] * 20):
        with daemon.connect() as client:
            assert client.refusal("chain", {"steps": steps})["code"] == "too_large"
    with daemon.connect() as client:
        assert_same(client.download(X, 5_600_000), np.arange(1, 700_001))
