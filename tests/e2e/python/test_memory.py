"""Where the Python client's arrays lie: staged, shared, resident, named or within a chain."""

import contextlib
import gc
import pickle

import griddle
import numpy as np
import oracle
import pytest
from daemons import wait_until
from oracle import assert_same, random_array

MIB = 1 << 20


def requests_made_by(function, *args, **kwargs):
    before = griddle.status()["jobs_done"]
    function(*args, **kwargs)
    return griddle.status()["jobs_done"] - before


@pytest.mark.parametrize("count", [MIB // 4 - 64, MIB // 4, MIB // 2 + 1, 1_500_007])
def test_arrays_around_and_past_the_staging_buffer(small_daemon, count):
    x = random_array(count, "int32", count)
    assert_same(griddle.sort(x), np.sort(x))
    assert_same(griddle.cumsum(x[::-1].astype(">i4")), np.cumsum(x[::-1]))
    assert_same(griddle.take(x, x, mode="wrap"), x[x % count])
    assert_same(griddle.put(x).get(), x)
    assert_same(griddle.put(x, "large").get(), x)
    griddle.remove("large")
    expected = np.sort(x)
    assert_same(griddle.sort(x, out=x), expected)
    small_daemon.wait_for(arrays=0)


def test_large_arrays_of_several_dimensions_keep_their_order(small_daemon):
    for shape in [(2, 300_000), (300_000, 2), (3, 5, 40_000)]:
        x = random_array(1, "int32", shape).copy("F")
        out = np.empty(shape[::-1], ">f8").T
        assert np.array_equal(griddle.sort(x, 1, out=out), np.sort(x, 1))


def test_copy_threads_copy_every_item(daemon):
    x = random_array(1, "int64", (3, 333_333))
    with griddle.Client(daemon.socket, copy_threads=5):
        assert_same(griddle.cumsum(x.T, 0), np.cumsum(x.T, 0))


def test_scans_and_transforms_may_be_larger_than_the_device(start_daemon, backend):
    daemon = start_daemon(backend, device_bytes="24M", pool_floor_bytes=0, piece_bytes="1M")
    x = random_array(1, "int64", 4 * MIB)
    rows = random_array(1, "complex64", (4096, 1024))
    with griddle.Client(daemon.socket):
        assert_same(griddle.cumsum(x), np.cumsum(x))
        oracle.assert_transform(griddle.fft.fft(rows), "fft", rows)
        with pytest.raises(MemoryError, match="device_bytes") as caught:
            griddle.sort(x)
        assert not caught.value.retryable
        daemon.wait_for(arrays=0)


def test_a_job_in_a_staging_buffer_may_be_larger_than_the_device(start_daemon, backend):
    """The results have the size of an input, whose place in the buffer they would first take."""
    x, indices = np.arange(1000) * 3, np.arange(MIB) % 1000
    with griddle.Client(start_daemon(backend, device_bytes="8M").socket):
        assert_same(griddle.take(x, indices), x[indices])
        assert_same(griddle.searchsorted(x, indices), np.searchsorted(x, indices))


def test_shared_memory_is_used_where_it_lies_and_freed_with_its_last_view(small_daemon):
    x = griddle.empty((3, MIB // 8), "int64")
    x[...] = 1
    assert requests_made_by(griddle.cumsum, x[1:], 1, out=x[1:]) == 1
    assert x[:, -1].tolist() == [1, MIB // 8, MIB // 8]
    row = x[2]
    del x
    assert griddle.status()["pinned_bytes"] == 3 * MIB
    del row
    small_daemon.wait_for(pinned_bytes=0)


@pytest.mark.parametrize("setting", ["device_bytes", "user_device_bytes"])
def test_inputs_that_fit_only_one_by_one_are_not_worth_a_retry(start_daemon, setting):
    daemon, x = start_daemon(pinned_bytes="8M", **{setting: "64M"}), np.zeros(5 * MIB, "int64")
    cause = rf"at least {80 * MIB} bytes .* \({setting}\) is {64 * MIB}"
    with griddle.Client(daemon.socket), pytest.raises(MemoryError, match=cause) as caught:
        griddle.sort_by_key(x, x.copy())
    assert not caught.value.retryable


def test_shared_memory_past_the_limit_is_a_memory_error(small_daemon):
    with pytest.raises(MemoryError, match="pinned_bytes"):
        griddle.cumsum(griddle.empty(2 * MIB))
    assert griddle.cumsum([1, 2]).tolist() == [1, 3]


def test_a_resident_array_has_views_and_is_freed_with_the_last(small_daemon):
    x = np.arange(24).reshape(4, 6)
    resident = griddle.put(x)
    sums = griddle.cumsum(resident[1:3], 1)
    assert repr(sums) == "DeviceArray(shape=(2, 6), dtype=int64)"
    assert_same(sums[-1].reshape(2, -1).get(), x[2].cumsum().reshape(2, 3))
    assert [row.get().tolist() for row in resident] == x.tolist()
    assert resident[3:1].get().shape == (0, 6)
    assert griddle.take([5, 6], griddle.put([1])).tolist() == [6]
    for index, exception in [(4, IndexError), ((0, 0, 0), IndexError), ([0, 1], TypeError)]:
        with pytest.raises(exception):
            resident[index]
    with pytest.raises(TypeError, match="named"):
        pickle.dumps(resident)

    view = resident[1]
    del resident, sums
    gc.collect()
    small_daemon.wait_for(arrays=1)
    assert_same(view.get(), x[1])
    del view
    small_daemon.wait_for(arrays=0)


def test_a_failed_job_leaves_no_array_behind(small_daemon):
    x = griddle.put([1, 2])
    for indices in ([2], np.full(MIB // 4, 2)):
        with pytest.raises(IndexError):
            griddle.take(x, indices)
    gc.collect()
    small_daemon.wait_for(arrays=1)


def test_a_resident_array_stays_with_its_client(daemon):
    with griddle.Client(daemon.socket) as first:
        x = griddle.put([2, 1])
        with griddle.Client(daemon.socket):
            assert griddle.sort(x).get().tolist() == [1, 2]
            with pytest.raises(ValueError, match="another Client"):
                griddle.take(x, griddle.put([0]))
        assert griddle.current_client() is first
    with pytest.raises(griddle.GriddleError, match="closed"):
        x.get()


def test_a_named_array_outlives_its_client_until_it_is_replaced(small_daemon):
    with griddle.Client(small_daemon.socket):
        pickled = pickle.dumps(griddle.put([[3, 1], [4, 1]], "table")[1])
    table, row = griddle.lookup("table"), pickle.loads(pickled)
    assert [array.name for array in griddle.named_arrays()] == ["table"]
    assert griddle.sort(row, out=row) is row
    assert table.get().tolist() == [[3, 1], [1, 4]]

    griddle.put(griddle.cumsum(table), "table", public=True)
    with pytest.raises(griddle.StaleArrayError):
        table.get()
    assert griddle.lookup("table").get().tolist() == [3, 4, 5, 9]
    griddle.remove("table")
    with pytest.raises(KeyError, match="table"):
        griddle.lookup("table")
    with pytest.raises(ValueError, match="character 3 of the name"):
        griddle.put([1], "no/good")


def test_a_chain_is_one_request(in_python):
    """Sorts a table by one column up and another down, and gathers a column of strings."""
    shop, price = random_array(1, "uint8", 500) % 4, random_array(2, "float32", 500)
    words = [b"x" * (row % 7) + str(row).encode() for row in range(500)]
    lengths = np.array([len(word) for word in words])
    text = np.frombuffer(b"".join(words), "uint8")

    order = griddle.lexsort([griddle.defer(price), shop], descending=[True, False])
    starts = griddle.take(griddle.scan(griddle.defer(lengths), exclusive=True), order)
    offsets = griddle.cumulative_sum(griddle.take(lengths, order), include_initial=True)
    moved = griddle.interval_gather(text, offsets, starts, length=text.size)
    results = []
    assert requests_made_by(lambda: results.extend(griddle.chain(order, moved))) == 1

    expected = np.lexsort([-price, shop])
    assert_same(results[0], expected)
    assert results[1].tobytes() == b"".join(words[row] for row in expected)


@pytest.mark.parametrize("count", [10, 400_000])
def test_a_chains_results_go_where_they_are_asked_to(small_daemon, count):
    x = random_array(1, "int32", count)
    ordered = griddle.sort(griddle.defer(x))
    sums = griddle.cumsum(ordered.reshape(2, -1), 1, "int32")
    expected = [np.sort(x), np.sort(x).reshape(2, -1).cumsum(1, "int32")]

    resident = griddle.chain(ordered, sums, ordered, resident=True)
    for actual, wanted in zip(resident, [*expected, expected[0]], strict=True):
        assert_same(actual.get(), wanted)
    shared = griddle.empty(count, "int32")
    first, second = griddle.chain(ordered, sums, out=[shared, None])
    assert first is shared
    assert_same(shared, expected[0])
    assert_same(second, expected[1])
    assert_same(griddle.put(sums, "sums").get(), expected[1])
    griddle.put(ordered.reshape(2, -1), "sums")
    assert griddle.lookup("sums").shape == sums.shape


@pytest.mark.parametrize("place", ["host", "shared", "resident"])
def test_every_step_of_a_chain_reads_the_input_that_it_was_given(in_python, place):
    x = griddle.empty(3, int) if place == "shared" else np.empty(3, int)
    x[:] = [3, 1, 2]
    x = griddle.put(x) if place == "resident" else x
    deferred = griddle.defer(x)
    _, sums = griddle.chain(griddle.sort(deferred), griddle.cumsum(deferred), out=[x, None])
    assert (np.asarray(x).tolist(), sums.tolist()) == ([1, 2, 3], [3, 4, 6])


@pytest.mark.parametrize("count", [10, 100_000])
@pytest.mark.parametrize("wanted", [0, 1], ids=["keys", "values"])
def test_a_chain_may_ask_for_one_of_two_results(small_daemon, wanted, count):
    keys, values = random_array(1, "int32", count), np.arange(count)
    expected = [np.sort(keys), np.argsort(keys, stable=True)][wanted]
    result = griddle.sort_by_key(griddle.defer(keys), values)[wanted]
    assert_same(griddle.chain(result), expected)
    assert_same(griddle.put(result).get(), expected)

    pair = griddle.put(keys), griddle.put(values)
    griddle.chain(griddle.sort_by_key(griddle.defer(pair[0]), pair[1])[wanted], out=pair[wanted])
    assert_same(pair[wanted].get(), expected)


def test_a_long_chain_and_a_failing_one(in_python):
    x = expected = np.arange(8)
    deferred = griddle.defer(x)
    for _ in range(400):
        deferred, expected = griddle.cumsum(deferred), np.cumsum(expected)
    assert_same(griddle.chain(deferred), expected)
    with pytest.raises(IndexError):
        griddle.chain(griddle.sort(griddle.take(x, deferred)))
    with pytest.raises(TypeError, match="griddle.chain"):
        np.asarray(deferred)
    with pytest.raises(TypeError, match="griddle.chain"):
        griddle.sort(deferred, out=x)


def test_each_call_has_its_timing(in_python, backend):
    with griddle.options(profile=True, wait_for_plan=True):
        griddle.fft.fft(np.ones((64, 4096), "complex64"))
    timing = griddle.last_timing()
    assert timing.clock == {"cpu": "host", "cuda": "cuda_event"}[backend]
    assert (timing.batch, timing.fft_path) == (1, "plan")
    assert 0 < timing.kernel_ns <= timing.device_ns and timing.total_ns <= timing.wall_ns
    with pytest.raises(IndexError) as caught:
        griddle.take([1], [1])
    assert griddle.last_timing() is None
    assert caught.value.timing.total_ns > 0


def test_futures_overlap_and_carry_results_errors_and_timings(gated):
    with griddle.Client(gated.socket):
        with gated.held():
            good = griddle.submit(griddle.cumsum, [1, 2], dtype="int8")
            bad = griddle.submit(griddle.take, [1], [1])
            gated.await_held_job()
            wait_until(lambda: griddle.status()["jobs_open"] == 2, "both jobs")
            assert not good.done()
        assert_same(good.result(), np.int8([1, 3]))
        assert good.timing.wall_ns > 0
        assert isinstance(bad.exception(), IndexError)


def test_a_job_that_does_not_start_in_time_fails(start_daemon):
    daemon = start_daemon(gated=True, small_jobs=0)
    with griddle.Client(daemon.socket):
        x = griddle.put([1, 2])
        with daemon.held():
            blocker = griddle.submit(griddle.cumsum, x, out=x)
            daemon.await_held_job()
            with griddle.options(timeout=0.01), pytest.raises(TimeoutError):
                griddle.sort(x)
        assert blocker.result().get().tolist() == [1, 3]


def test_calls_that_look_alike_do_not_share_what_differs(in_python):
    first, second = np.array([2, 0, 1]), np.array([1, 1, 0])
    for _ in range(2):
        assert griddle.take(first, first).tolist() == [1, 2, 0]
        assert griddle.take(first, second).tolist() == [0, 0, 2]
        assert griddle.take(first, second - 2, mode="clip").tolist() == [2, 2, 2]
        assert griddle.sort(first).tolist() == [0, 1, 2]
        assert griddle.sort(first, descending=True).tolist() == [2, 1, 0]
        assert griddle.scan(first, initial=5).tolist() == [7, 7, 8]
        assert griddle.scan(first, initial=6).tolist() == [8, 8, 9]
        assert griddle.cumsum(first.astype(">i8")).tolist() == [2, 2, 3]
        for count in range(1, 300):
            assert griddle.cumsum(np.ones(count))[-1] == count


def test_put_gives_the_version_that_it_wrote(daemon):
    def write(value):
        for _ in range(100):
            with contextlib.suppress(griddle.StaleArrayError):
                assert griddle.put([value] * value, "contested").get().tolist() == [value] * value

    with griddle.Client(daemon.socket):
        for future in [griddle.submit(write, value) for value in (3, 4, 5)]:
            future.result()
        griddle.remove("contested")


def test_a_named_array_serves_after_its_client_has_closed(small_daemon):
    with griddle.Client(small_daemon.socket):
        named = griddle.put([1, 2], "kept")
    assert griddle.cumsum(named).get().tolist() == [1, 3]


def test_many_threads_stage_within_half_of_the_limit(small_daemon):
    x = np.arange(120_000)
    for future in [griddle.submit(griddle.cumsum, x) for _ in range(32)]:
        assert_same(future.result(), np.cumsum(x))
    assert griddle.status()["pinned_bytes"] <= 4 * MIB


def test_a_shared_array_keeps_no_dropped_client_connected(small_daemon):
    shared = griddle.empty(3)
    for _ in range(3):
        with griddle.Client(small_daemon.socket).use():
            griddle.cumsum(shared)
    gc.collect()
    small_daemon.wait_until_unused()


def test_deferred_values_of_a_sort_can_be_given_a_name(in_python):
    _, values = griddle.sort_by_key(griddle.defer([2, 1]), [5, 6])
    assert griddle.put(values, "values").get().tolist() == [6, 5]
    griddle.remove("values")
