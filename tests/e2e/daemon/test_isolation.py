"""No client reads another's memory, or harms anything but itself by changing its own."""

import contextlib
import mmap
import os
import threading

import numpy as np
import pytest
from daemons import needs_root
from wire import Buffer, Refused, byte_count, decode, inline, memfd

KIB, MIB = 1 << 10, 1 << 20
MARKERS = [0xC7, 0x5A]
GUARD = 0x11

# Item counts for a batch, for a small job's lane, and for a large job's lane or pieces. Few keys
# outside a batch are ranked, and the last route has the kernels that larger jobs would get.
ROUTES = {
    "batch": (1020, {}),
    "few": (1020, {"profile": True}),
    "small": (5100, {"profile": True}),
    "whole": (136_000, {"profile": True}),
    "pieces": (136_000, {}),
    "own-kernels": (136_000, {"profile": True}),
}


def isolated_daemons(daemon_for_each, **options):
    # The CPU backend's pool is the heap, which this has glibc hand out full of the first marker.
    env = {"MALLOC_PERTURB_": str(MARKERS[0] ^ 0xFF)}
    settings = {"small_jobs": 1, "piece_bytes": "64K", "pool_floor_bytes": "32M"}
    # With no plans, CUDA compiles none.
    return daemon_for_each(env=env, general_fft=2, **settings, **options)


@pytest.fixture(scope="module")
def daemons(daemon_for_each):
    with isolated_daemons(daemon_for_each) as daemon_on:
        yield daemon_on


@pytest.fixture(scope="module")
def forced_daemons(daemon_for_each):
    with isolated_daemons(daemon_for_each, own_kernels=2) as daemon_on:
        yield daemon_on


@pytest.fixture
def isolated(daemons, backend):
    return daemons(backend)


@pytest.fixture
def routed(daemons, forced_daemons, backend, route):
    return (forced_daemons if route == "own-kernels" else daemons)(backend)


def holds_marker(data):
    return any(bytes([marker]) * 4 in data.tobytes() for marker in MARKERS)


class Litterer:
    """Leaves a marker in the pool, in each lane's memory and where inline operands pass."""

    def __init__(self, client, largest_bytes):
        self.client = client
        self.sizes = [size for size in (32 * KIB, 448 * KIB) if size < largest_bytes]
        self.sizes.append(largest_bytes)
        self.buffer = client.attach(largest_bytes)

    def litter(self, marker):
        client = self.client
        self.buffer.bytes[:] = marker
        requests, arrays = [], []
        for size in self.sizes * 2:
            data = {"dtype": "uint64", "shape": [size // 8], **self.buffer.at(0)}
            arrays += [client.new(), client.new()]
            steps = [
                {"method": "copy", "in": data, "out": {"temporary": 1}},
                {"method": "copy", "in": {"temporary": 1}, "out": {"temporary": 2}},
                {"method": "copy", "in": {"temporary": 2}, "out": arrays[-2]},
            ]
            requests.append(client.send("chain", {"steps": steps}))
            requests.append(client.send("copy", {"in": data, "out": arrays[-1]}))
        requests.append(client.send("copy", {"in": inline(self.buffer.bytes[: 64 * KIB])}))
        for request in requests:
            client.result(request)
        client.release(*(each["array"] for each in arrays))


def uneven_segments(count):
    """With empty ones first, last and between."""
    return np.array([0, 0, 7, 7, count // 2, count, count])


def sparse_jobs(count):
    """Every operation, with the options that leave gaps, pad, crop or start from nothing."""
    items = np.arange(count) * 7919 % 1009
    reals, rows = items.astype("float64"), items.reshape(-1, 17)
    segments, none = uneven_segments(count), np.zeros(0, "int64")
    singles = np.where(items % 5, items, -0.0).astype("float32")
    waves = items[: count - count % 64].astype("complex64").reshape(-1, 64)
    starts = np.array([0, 1, 0, 0, 3, 0])
    apart = segments[:-1] + np.arange(6) * 5
    wide, whole = ({"dtype": "int64", "shape": [n]} for n in (count + 40, count))
    return [
        ("zeros", {"out": wide}),
        ("copy", {"in": items.astype("int8")[:-1]}),
        ("scan", {"in": items, "exclusive": True}),
        ("scan", {"in": items, "include_initial": True, "reverse": True, "op": "max"}),
        ("scan", {"in": none, "include_initial": True}),
        ("scan", {"in": none.reshape(0, 1000), "axis": 0, "include_initial": True}),
        ("scan", {"in": rows, "axis": 0, "include_initial": True}),
        ("scan", {"in": items, "segments": segments, "exclusive": True}),
        ("scan", {"in": items, "by": items // 500}),
        ("sort", {"in": np.where(items % 9, reals, np.nan), "descending": True}),
        ("sort", {"in": np.where(items % 9, singles, np.float32("-nan"))}),
        ("sort", {"in": items, "segments": segments}),
        ("sort", {"in": singles, "segments": segments}),
        ("sort", {"in": rows, "axis": 0}),
        ("sort", {"in": items, "values": reals}),
        ("argsort", {"in": items, "segments": segments}),
        ("argsort", {"in": items.reshape(-1, 1)}),
        ("argsort", {"in": singles}),
        ("argsort", {"in": singles, "segments": segments}),
        ("searchsorted", {"in": none, "values": items}),
        ("gather", {"in": items, "indices": items * 999 - 5000, "mode": "clip"}),
        ("gather", {"in": rows, "indices": items[:17], "axis": 1, "mode": "wrap"}),
        ("interval_gather", {"in": items, "segments": segments, "from": starts, "out": whole}),
        ("interval_expand", {"in": starts, "segments": segments, "out": whole}),
        ("interval_scatter", {"in": items, "segments": segments, "to": apart, "out": wide}),
        ("interval_scatter", {"in": none, "segments": starts[:1], "to": none, "out": wide}),
        (
            "interval_move",
            {"in": items, "segments": segments, "from": starts, "to": apart, "out": wide},
        ),
        ("fft", {"in": reals.reshape(-1, 17), "size": 32}),
        ("ifft", {"in": reals.reshape(-1, 17), "size": 5}),
        ("ifft", {"in": waves}),
        ("rfft", {"in": reals[:20].reshape(4, 5), "axes": [0, 1], "size": [count // 68, 16]}),
        ("irfft", {"in": reals.reshape(-1, 34)[:, :3], "size": 16}),
        ("spectrum", {"in": reals, "size": 64, "hop": 100}),
        ("spectrum", {"in": reals, "size": 64, "average": 7}),
        ("spectrum", {"in": singles, "size": 64, "hop": 100}),
        ("spectrum", {"in": singles, "size": 64, "average": 7}),
        ("spectrum", {"in": items.astype("uint8"), "size": 32, "iq": True, "average": True}),
        ("spectrum", {"in": items.astype("int16"), "size": 64, "iq": True, "average": True}),
    ]


def failing_jobs(count):
    items, segments = np.arange(count), uneven_segments(count)
    falling, starts = segments[[0, 1, 4, 3, 2, 5, 6]], np.zeros(6, "int64")
    outside = np.array([0, 0, 0, 0, count, 0])
    out = {"out": {"dtype": "int64", "shape": [count]}, "in": items}
    return [
        ("gather", out | {"indices": np.where(items == count // 2, count, items)}),
        ("scan", out | {"segments": falling}),
        ("sort", out | {"segments": falling}),
        ("argsort", out | {"segments": falling}),
        ("argsort", out | {"in": items.astype("int32"), "segments": falling}),
        ("interval_expand", out | {"in": starts, "segments": falling}),
        ("interval_gather", out | {"segments": segments, "from": outside}),
        ("interval_scatter", out | {"segments": segments, "to": outside}),
        ("interval_move", out | {"segments": segments, "from": starts, "to": outside}),
    ]


def place_inputs(buffer, job):
    placed, offset = dict(job), 0
    for role, value in job.items():
        if isinstance(value, np.ndarray):
            placed[role] = buffer.put(value, offset)
            offset += value.nbytes + -value.nbytes % 16
    return placed


class Prober:
    def __init__(self, client, count):
        self.client = client
        self.inputs, self.outputs = client.attach(32 * count), client.attach(32 * count + 8 * KIB)

    def run(self, method, job, place):
        """Returns the result, after checking every byte that the job lets its client see."""
        client, outputs = self.client, self.outputs
        outputs.bytes[:] = GUARD
        job = place_inputs(self.inputs, job)
        out = {"buffer": outputs.at(0), "array": client.new(), "inline": {}}[place]
        job["out"] = job.get("out", {}) | out
        if method == "sort" and "values" in job:
            job["values_out"] = outputs.at(len(outputs.bytes) // 2)
        reply = client.call(method, job)
        if place == "array":
            client.call("copy", {"in": {"array": out["array"]}, "out": outputs.at(0)})
            client.release(out["array"])
        assert not holds_marker(outputs.bytes)
        if place == "inline":
            return decode(reply)
        return outputs.view(reply["out"]["dtype"], reply["out"]["shape"]).copy()


@pytest.mark.parametrize("route", ROUTES)
def test_no_result_depends_on_what_others_left_in_memory(routed, route):
    count, options = ROUTES[route]
    places = {
        "batch": ["buffer", "array", "inline"],
        "small": ["array", "inline"],
        "pieces": ["buffer"],
    }
    jobs = sparse_jobs(count)
    if route == "pieces":
        jobs = [job for job in jobs if job[0] in ("scan", "spectrum") or "fft" in job[0]]
    with routed.connect() as other, routed.connect() as client:
        litterer, prober = Litterer(other, max(32 * count, 64 * KIB)), Prober(client, count)
        for number, (method, job) in enumerate(jobs):
            for place in places.get(route, ["array"]):
                results = []
                for marker in MARKERS:
                    litterer.litter(marker)
                    results.append(prober.run(method, job | options, place))
                assert not holds_marker(results[0]), (number, method, place)
                if method == "spectrum":
                    # Nothing promises the order in which its frames are summed.
                    np.testing.assert_allclose(*results, 1e-4, err_msg=f"{number} {place}")
                else:
                    assert results[0].tobytes() == results[1].tobytes(), (number, method, place)


@pytest.mark.parametrize("route", ["batch", "small", "whole", "own-kernels"])
def test_a_failed_job_shows_nothing_that_others_left(routed, route):
    count, options = ROUTES[route]
    with routed.connect() as other, routed.connect() as client:
        litterer, prober = Litterer(other, max(32 * count, 64 * KIB)), Prober(client, count)
        existing = client.zeros("int64", [count])

        def fail(method, job):
            litterer.litter(MARKERS[0])
            request = client.send(method, job | options)
            assert client.error(request)["code"] in ("index_out_of_range", "bad_segments")
            client.call("acknowledge", {"request": request})

        for method, job in failing_jobs(count):
            job = place_inputs(prober.inputs, job)
            fail(method, job | {"out": job["out"] | prober.outputs.at(0)})
            fail(method, job | {"out": existing})
            steps = [
                job | {"method": method, "out": job["out"] | {"temporary": 1}},
                {"method": "copy", "in": {"temporary": 1}, "out": existing},
                {"method": "sort", "in": {"temporary": 1}, "out": prober.outputs.at(0)},
            ]
            fail("chain", {"steps": steps})
            assert not holds_marker(prober.outputs.bytes), method
            client.call("copy", {"in": existing, "out": prober.outputs.at(0)})
            assert not holds_marker(prober.outputs.bytes), method

            unmade = client.new()
            fail(method, job | {"out": job["out"] | unmade})
            fail(method, job | {"out": job["out"] | {"name": "unmade"}})
            for source in ({"array": unmade["array"]}, {"name": "unmade"}):
                client.refusal("copy", {"in": source})


def test_memory_that_no_step_wrote_cannot_be_read(isolated):
    one, many = inline([1]), {"dtype": "int64", "shape": [1000]}
    with isolated.connect() as other, isolated.connect() as client:
        Litterer(other, MIB).litter(MARKERS[0])
        array, temporary = client.upload([1]), {"temporary": 1}
        first = {"method": "copy", "in": one, "out": temporary}
        for steps in [
            [{"method": "copy", "in": temporary | many}],
            [first, {"method": "copy", "in": temporary | many}],
            [first | {"out": temporary | many}],
            [first | {"out": temporary | {"dtype": "int64", "shape": [1], "offset": 800}}],
            [first | {"out": client.new() | many}],
            [{"method": "copy", "in": array | many}],
            [{"method": "copy", "in": array | {"dtype": "int64", "shape": [1], "offset": 8}}],
        ]:
            assert client.refusal("chain", {"steps": steps})["code"] == "invalid", steps

        never_started = client.new()
        request = client.send("zeros", {"out": never_started | many, "timeout_ns": 1})
        with contextlib.suppress(Refused):
            client.result(request)
        client.call("acknowledge", {"request": request})
        with contextlib.suppress(Refused):
            assert not client.download({"array": never_started["array"]}).any()


def test_ids_mean_nothing_on_another_connection(isolated):
    one = {"dtype": "int64", "shape": [1]}
    with isolated.connect() as owner, isolated.connect() as other:
        buffer, array, stream = owner.attach(8), owner.upload([5]), next(owner.ids)
        secret = buffer.put(np.array([6]))
        owner.call("scan", {"in": array, "new_stream": stream})
        attempts = [("release", {"id": each}) for each in (buffer.id, array["array"], stream)]
        attempts += [("scan", {"in": inline([0]), "stream": stream})]
        for operand in (secret, array, array | one):
            attempts += [("copy", {"in": operand}), ("copy", {"in": inline([9]), "out": operand})]
        for method, params in attempts:
            assert other.refusal(method, params)["code"] == "unknown_id", params

        assert other.attach(8).id == buffer.id and other.upload([0]) == array
        assert (other.download(secret), other.download(array)) == (0, 0)
        assert (owner.download(secret), owner.download(array)) == (6, 5)
        assert decode(owner.call("scan", {"in": inline([1]), "stream": stream})) == 6


@needs_root
def test_a_name_is_private_in_every_role_and_a_public_one_is_read_only(isolated):
    x, part = inline([0, 1]), {"dtype": "int64", "shape": [2], "offset": 0}
    with (
        isolated.connect_as(4001) as owner,
        isolated.connect_as(4002) as other,
        isolated.connect() as root,
    ):
        owner.call("copy", {"in": x, "out": {"name": "private"}})
        owner.call("copy", {"in": x, "out": {"name": "public", "public": True}})

        def refusal(method, params):
            request = other.send(method, params)
            code = other.error(request)["code"]
            other.call("acknowledge", {"request": request})
            return code

        private, public = {"name": "4001/private"}, {"name": "4001/public"}
        for method, params in [
            ("lookup", private),
            ("copy", {"in": private | part}),
            ("gather", {"in": x, "indices": private}),
            ("sort", {"in": x, "then_by": [private]}),
            ("chain", {"steps": [{"method": "scan", "in": x, "by": private}]}),
            ("copy", {"in": {"name": "private"}}),
        ]:
            assert refusal(method, params) == "unknown_name", params
        for name in (private, public):
            for method, params in [
                ("copy", {"in": x, "out": name}),
                ("copy", {"in": x, "out": name | part}),
                ("sort", {"in": x, "values": x, "values_out": name | part}),
                ("chain", {"steps": [{"method": "scan", "in": x, "out": name | part}]}),
                ("remove", name),
            ]:
                assert refusal(method, params) in ("denied", "unknown_name"), params
        assert other.download(public).tolist() == [0, 1]

        def listed(client):
            return [each["name"] for each in client.call("list", {"all": True})["arrays"]]

        assert (listed(other), listed(root)) == (["public"], ["private", "public"])
        owner.call("copy", {"in": x, "out": {"name": "public"}})
        assert (refusal("copy", {"in": public}), listed(other)) == ("unknown_name", [])
        for name in (private, public):
            root.call("remove", name)
        assert listed(owner) == []


def words_of(operand):
    size = byte_count(operand["dtype"], operand["shape"])
    return slice(operand["offset"] // 8, (operand["offset"] + size) // 8)


class Vandal(threading.Thread):
    """Keeps spoiling a buffer and mending it, so that a check may pass and a later read differ."""

    def __init__(self, memory, operands, punches_holes):
        super().__init__()
        self.memory, self.punches_holes = memory, punches_holes
        self.words = np.frombuffer(memory, "int64")
        self.sound = self.words.copy()
        self.ranges = [words_of(each) for each in operands]
        self.done, self.begun = threading.Event(), threading.Event()

    def run(self):
        random = np.random.default_rng(1)
        size = len(self.words)
        wild = [random.integers(-bound, bound, size) for bound in (size, 1 << 24, 1 << 62)]
        while not self.done.is_set():
            for values in wild:
                for where in self.ranges:
                    self.words[where] = values[where]
                    self.words[where] = self.sound[where]
            if self.punches_holes:
                # Some sandboxes cannot.
                with contextlib.suppress(OSError):
                    self.memory.madvise(mmap.MADV_REMOVE)
                self.words[:] = self.sound
            self.begun.set()

    def __enter__(self):
        self.start()
        self.begun.wait(100)

    def __exit__(self, *_):
        self.done.set()
        self.join()


def addressing_jobs(count):
    """Jobs in which what is read decides where to read or write."""
    items, segments = np.arange(count) * 7919 % count, np.arange(0, count + 1, 17)
    starts = segments[-2::-1]
    return [
        ("sort", {"in": items}),
        ("sort", {"in": items.astype("float64"), "descending": True}),
        ("sort", {"in": items, "segments": segments}),
        ("sort", {"in": np.where(items % 5, items, -0.0).astype("float32")}),
        ("argsort", {"in": items.reshape(-1, 17)}),
        ("argsort", {"in": items.astype("int32")}),
        ("searchsorted", {"in": np.arange(count), "values": items}),
        ("gather", {"in": items, "indices": items}),
        ("gather", {"in": items.reshape(-1, 17), "indices": starts // 17, "axis": 0}),
        ("scan", {"in": items, "segments": segments}),
        ("scan", {"in": items, "by": items // 64}),
        ("interval_gather", {"in": items, "segments": segments, "from": starts}),
        ("interval_expand", {"in": starts, "segments": segments}),
        ("interval_scatter", {"in": items, "segments": segments, "to": starts}),
        ("interval_move", {"in": items, "segments": segments, "from": starts, "to": starts}),
    ]


@pytest.mark.parametrize("route", ROUTES)
def test_rewriting_a_buffer_during_its_job_harms_nothing_else(routed, route):
    count, options = ROUTES[route]
    jobs = [job for job in addressing_jobs(count) if route != "pieces" or job[0] == "scan"]
    secret, keys = np.full(64 * KIB, MARKERS[0], "uint8"), np.arange(3000) * 7919 % 3001
    size = 24 * count
    with routed.connect() as client, routed.connect() as neighbour:
        outputs, canary = client.attach(size), neighbour.upload(secret)
        out = {"dtype": "int64", "shape": [count], **outputs.at(8 * count)}

        def run_spoiled(method, placed, vandal, rounds):
            with vandal:
                for _ in range(rounds):
                    request = client.send(method, placed)
                    sorted_keys = neighbour.run("sort", keys)
                    try:
                        client.result(request)
                    except Refused as refusal:
                        assert refusal.code in ("index_out_of_range", "bad_segments"), method
                        client.call("acknowledge", {"request": request})
                    assert np.array_equal(sorted_keys, np.sort(keys)), method
                    assert secret[:8].tobytes() not in outputs.bytes.tobytes(), method
            assert np.all(outputs.bytes.reshape(3, -1)[[0, 2]] == GUARD), method
            assert np.array_equal(neighbour.download(canary), secret), method

        for method, job in jobs:
            # A GPU keeps the pages that it pinned, so a buffer with holes serves no further job.
            fd = memfd(size)
            memory = mmap.mmap(fd, size)
            inputs = Buffer(client.send_attach(fd, size)[0], memory)
            os.close(fd)
            placed = place_inputs(inputs, job)
            operands = [each for each in placed.values() if isinstance(each, dict)]
            placed |= options | {"out": out if "interval" in method else outputs.at(8 * count)}
            outputs.bytes[:] = GUARD
            rounds = 20 if count < 10_000 else 3
            run_spoiled(method, placed, Vandal(memory, operands, punches_holes=False), rounds)
            client.call(method, placed)
            run_spoiled(method, placed, Vandal(memory, operands, punches_holes=True), 1)
