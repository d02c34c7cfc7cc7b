"""Jobs on host data that are cut into pieces. A profiled job is never cut, so it is the reference
for options that NumPy lacks; the other files hold it to theirs."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_close, assert_same, random_array, random_segments, seeds
from wire import decode, inline

MIB = 1 << 20
PINNED_PIECE = 2 * MIB


@pytest.fixture(scope="module")
def cutting_daemons(daemon_for_each):
    with daemon_for_each(small_jobs=0, piece_bytes=256, general_fft=2) as daemon_on:
        yield daemon_on


@pytest.fixture
def client(cutting_daemons, backend):
    with cutting_daemons(backend).connect() as connection:
        yield connection


def run_cut_and_whole(client, method, values, out_place, in_place=False, **job):
    """Returns both results. Nothing around the cut one may change."""
    job = {key: inline(each) if isinstance(each, np.ndarray) else each for key, each in job.items()}
    out = job.pop("out", {})
    whole = decode(client.call(method, {"in": inline(values), "out": out, **job, "profile": True}))
    buffer = client.attach(2 * MIB)
    buffer.bytes[:] = 0xA5
    job["in"] = buffer.put(values, 3)
    if "by" in job:
        job["by"] = buffer.put(decode(job, "by"), MIB // 2)
    offset = 3 if in_place and whole.nbytes == values.nbytes else MIB
    expected_bytes = buffer.bytes.copy()

    if out_place == "inline":
        cut = decode(client.call(method, {**job, "out": out}))
    elif out_place == "array":
        array = client.new()
        client.call(method, {**job, "out": out | array})
        cut = client.download({"array": array["array"]})
        client.release(array["array"])
    else:
        client.call(method, {**job, "out": out | buffer.at(offset)})
        cut = buffer.view(whole.dtype, whole.shape, offset).copy()
        expected_bytes[offset : offset + cut.nbytes] = cut.ravel().view("uint8")
    assert np.array_equal(buffer.bytes, expected_bytes)
    client.release(buffer.id)
    return cut, whole


out_places = st.sampled_from(["buffer", "buffer", "array", "inline"])


@pytest.mark.memcheck
@settings(max_examples=200)
@given(st.data(), seeds, out_places, st.booleans(), st.booleans())
def test_scans(client, data, seed, out_place, in_place, reverse):
    shape = data.draw(st.sampled_from([(65,), (129,), (700,), (3, 200), (150, 3), (2, 70, 5)]))
    values = random_array(seed, data.draw(st.sampled_from(["int8", "int32", "uint64"])), shape)
    job = {"op": data.draw(st.sampled_from(["sum", "sum", "max", "xor"])), "reverse": reverse}
    job["out"] = data.draw(st.sampled_from([{}, {"dtype": values.dtype.name}]))
    if data.draw(st.booleans()):
        job["initial"] = values.ravel()[:1]
    division = data.draw(st.sampled_from(["none", "axis", "segments", "by"]))
    shifts = ["", "exclusive"]
    if division == "segments":
        job["segments"] = random_segments(seed, values.size)
    elif division == "by":
        job["by"] = np.cumsum(random_array(seed, "uint8", values.size) < 20).astype("int16")
    else:
        shifts.append("include_initial")
    if division == "axis":
        job["axis"] = data.draw(st.integers(0, values.ndim - 1))
    if shift := data.draw(st.sampled_from(shifts)):
        job[shift] = True
    assert_same(*run_cut_and_whole(client, "scan", values, out_place, in_place, **job))


@pytest.mark.parametrize("dtype", oracle.DTYPES)
@pytest.mark.parametrize("exclusive", [False, True])
def test_sums_keep_their_accuracy(client, dtype, exclusive):
    values = random_array(1, dtype, 3001)
    for out_dtype in (None, dtype):
        sums = client.run("scan", values, place="buffer", exclusive=exclusive, out_dtype=out_dtype)
        oracle.assert_scan(sums, values, exclusive, out_dtype)


def test_a_large_carry_swallows_no_ones(client):
    values = np.ones(2049, "float32")
    values[0] = 2**24
    assert client.run("scan", values, place="buffer")[-1] >= 2**24 + 2048 - 64


def test_a_scan_from_an_array_leaves_it_alone(client):
    values, buffer = random_array(2, "int64", 1000), client.attach(8000)
    array = client.upload(values)
    client.call("scan", {"in": array, "out": buffer.at(0)})
    assert_same(buffer.view("int64", 1000), np.cumsum(values))
    assert_same(client.download(array), values)


@pytest.mark.parametrize("role", ["in", "by", "segments"])
def test_a_scan_may_overwrite_an_array_that_it_reads(client, role):
    inputs = {"in": random_array(4, "int64", 999)}
    if role == "segments":
        inputs[role] = np.concatenate([[0], np.sort(inputs["in"][2:] % 999), [999]])
    else:
        inputs["by"] = np.arange(999) // 50
    job = {key: inline(each) for key, each in inputs.items()} | {"exclusive": True}
    expected = decode(client.call("scan", job | {"profile": True}))
    buffer = client.attach(16_000)
    job |= {key: buffer.put(each, 8000 * i) for i, (key, each) in enumerate(inputs.items())}
    job[role] = job["out"] = client.upload(inputs[role])
    client.call("scan", job)
    assert_same(client.download(job["out"]), expected)


def test_a_job_runs_whole_if_only_that_fits(start_daemon, backend):
    daemon = start_daemon(backend, device_bytes="64M", piece_bytes="16M")
    values = random_array(5, "int64", (3, 3 << 17))
    with daemon.connect() as client:
        client.zeros("uint8", [42 * MIB])
        assert_same(client.run("scan", values, place="buffer", axis=0), np.cumsum(values, axis=0))


@pytest.mark.memcheck
@pytest.mark.parametrize("reverse", [False, True])
def test_pieces_that_reach_just_into_other_pinned_ones(daemon, reverse):
    """Those few bytes are copied apart from the rest, and in place they are soon overwritten."""
    values = random_array(6, "int32", 4 * PINNED_PIECE + 1)
    order = slice(None, None, -1 if reverse else 1)
    with daemon.connect() as client:
        buffer = client.attach(values.nbytes + PINNED_PIECE)
        for offset in (0, 128, 252, 256, PINNED_PIECE - 4, PINNED_PIECE - 256):
            operand = buffer.put(values, offset)
            client.call("scan", {"in": operand, "out": operand, "reverse": reverse})
            sums = buffer.view("int32", values.size, offset)
            assert_same(sums[order], np.cumsum(values[order], dtype="int32"))


def test_bad_segments_fail_before_any_piece_is_written(client):
    buffer = client.attach(8000)
    operand = buffer.put(np.ones(1000, "int64"))
    error = client.refusal("scan", {"in": operand, "out": operand, "segments": inline([0, 9, 8])})
    assert (error["code"], error["outputs"]) == ("bad_segments", "untouched")
    assert np.all(buffer.view("int64", 1000) == 1)
    assert client.run("gather", [4, 5], indices=[1]).tolist() == [5]


@pytest.mark.memcheck
@settings(max_examples=60)
@given(st.data(), seeds, out_places, st.booleans())
def test_transforms(client, data, seed, out_place, in_place):
    name = data.draw(st.sampled_from(["fft", "ifft", "rfft", "irfft"]))
    dtype = data.draw(st.sampled_from(["int16", "float32", "float64", "complex64"]))
    shape, axes = data.draw(
        st.sampled_from([((37, 8), [1]), ((3, 5, 7), [2]), ((9, 4, 6), [1]), ((9, 4, 6), [2, 1])])
    )
    values = random_array(
        seed, "float32" if (name, dtype) == ("rfft", "complex64") else dtype, shape
    )
    size = [data.draw(st.sampled_from([-1, 3, 16])) for _ in axes]
    job = {"axes": axes, "size": size}
    assert_close(*run_cut_and_whole(client, name, values, out_place, in_place, **job), 4)


@pytest.mark.memcheck
@settings(max_examples=100)
@given(st.data(), seeds, out_places, st.booleans())
def test_spectra(client, data, seed, out_place, in_place):
    shape, axis = data.draw(
        st.sampled_from([((900,), 0), ((3, 310), 1), ((20, 24), 1), ((2, 300, 2), 1)])
    )
    dtype = data.draw(st.sampled_from(["int16", "float32", "complex128"]))
    job = {
        "axis": axis,
        "iq": dtype == "int16" and data.draw(st.booleans()),
        "size": data.draw(st.sampled_from([1, 5, 8, 12])),
        "hop": data.draw(st.sampled_from([0, 1, 3, 50])),
        "average": data.draw(st.sampled_from([False, True, 2, 7, 40])),
    }
    values = random_array(seed, dtype, shape)
    assert_close(*run_cut_and_whole(client, "spectrum", values, out_place, in_place, **job), 8)


def test_pieces_of_many_steps_never_overfill_the_queue(start_daemon, backend):
    daemon = start_daemon(
        backend, gated=True, env={"GATE_QUEUE_STEPS": "12"}, piece_bytes=256, general_fft=2
    )
    values = random_array(6, "float32", (9, 6, 700))
    with daemon.connect() as client:
        transforms = run_cut_and_whole(client, "fft", values, "buffer", axes=[1, 2])
        assert_close(*transforms, 4)
        job = {"size": 100, "hop": 7, "average": 3}
        assert_close(*run_cut_and_whole(client, "spectrum", values[0], "buffer", **job), 8)


def test_a_large_transfer_never_overfills_the_queue(start_daemon, backend):
    daemon = start_daemon(backend, gated=True, env={"GATE_QUEUE_STEPS": "8"})
    values = random_array(8, "uint32", (33 << 20) + 5)
    with daemon.connect() as client:
        buffer, out = client.attach(values.nbytes + 8), client.new()
        client.call("copy", {"in": buffer.put(values, 3), "out": out})
        buffer.bytes[:] = 0xA5
        client.call("copy", {"in": {"array": out["array"]}, "out": buffer.at(4)})

        assert np.array_equal(buffer.view("uint32", values.shape, 4), values)
        assert [*buffer.bytes[:4], *buffer.bytes[-4:]] == [0xA5] * 8


def test_a_piece_may_pause_within_its_transfers(start_daemon, backend):
    # This queue takes 32 MiB at a time, and a row has 40.
    daemon = start_daemon(backend, gated=True, env={"GATE_QUEUE_STEPS": "8"})
    values = random_array(9, "complex64", (2, 5 << 20))
    with daemon.connect() as client:
        buffer = client.attach(values.nbytes + 8)
        client.call("fft", {"in": buffer.put(values, 8), "out": buffer.at(8)})
        assert_close(buffer.view("complex64", values.shape, 8), np.fft.fft(values), 8)


def test_jobs_may_be_larger_than_the_device(start_daemon, backend):
    daemon = start_daemon(backend, device_bytes="4M", piece_bytes="16M")
    count = 4 * MIB
    values = random_array(3, "float32", count)
    with daemon.connect() as client:
        buffer = client.attach(16 * count)
        source, out = buffer.put(values), buffer.at(4 * count)

        def run(method, **job):
            reply = client.call(method, {"in": source, "out": out, **job})
            timing = reply["timing"]
            phases = [timing[key] for key in ("h2d_ns", "kernel_ns", "d2h_ns")]
            assert min(phases) > 0 and max(phases) <= timing["device_ns"] <= timing["total_ns"]
            return buffer.view(reply["out"]["dtype"], reply["out"]["shape"], out["offset"])

        assert_same(run("scan", op="max", reverse=True), np.maximum.accumulate(values[::-1])[::-1])
        power = abs(np.fft.rfft(values.reshape(-1, 256).astype("float64"))) ** 2
        mean = run("spectrum", size=256, window="none", average=True)
        assert_close(mean, power.mean(axis=0).astype("float32"), 64)
        source["shape"] = [4096, 1024]
        oracle.assert_transform(run("fft"), "fft", values.reshape(4096, 1024))
        assert client.refusal("fft", {"in": source, "out": out, "axes": 0})["code"] == "too_large"
    daemon.wait_until_unused()
