"""The griddle command's jobs, on each backend, against NumPy."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import INLINE_BYTES, ROUNDING, SLOT_BYTES, TIMEOUT_S, Cli, npy_bytes
from oracle import assert_close, assert_same, random_array

TIMING_KEYS = [
    *("backend", "clock", "wall_ns", "total_ns", "queue_ns", "plan_ns"),
    *("h2d_ns", "kernel_ns", "d2h_ns", "device_ns", "batch"),
]
EDGE_COUNTS = [0, 1] + [
    edge // 4 + step
    for edge in (INLINE_BYTES, SLOT_BYTES, 2 * SLOT_BYTES, 5 * SLOT_BYTES)
    for step in (0, 1)
]


@pytest.fixture
def cli(tree, daemon, tmp_path):
    return Cli(tree, daemon.socket, tmp_path)


def npy_header(dtype, count):
    text = f"{{'descr': '{np.dtype(dtype).str}', 'fortran_order': False, 'shape': ({count},)}}\n"
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()


def test_the_first_example(cli):
    assert cli.text("scan", feed="1\n2\n3\n4\n5\n") == "1\n3\n6\n10\n15\n"


def test_exclusive_scan(cli):
    assert cli.text("scan", "--exclusive", "--op", "sum", feed="1\n2\n3\n") == "0\n1\n3\n"


def test_scan_widens_unless_told_not_to(cli):
    path = cli.save("in.npy", np.uint8([200, 100, 250]))
    assert_same(cli.array("scan", path), np.uint64([200, 300, 550]))
    assert_same(cli.array("scan", path, "--out-dtype", "uint8"), np.uint8([200, 44, 38]))


@pytest.mark.parametrize("count", EDGE_COUNTS)
def test_scan_from_file_to_file_at_each_change_of_path(cli, count):
    values = random_array(1, "int32", count)
    cli.output("scan", cli.save("in.npy", values), "--out-dtype=int32", "-o", "out.npy")
    assert (cli.folder / "out.npy").read_bytes() == npy_bytes(np.cumsum(values, dtype="int32"))


@pytest.mark.parametrize("count", EDGE_COUNTS)
def test_scan_from_pipe_to_pipe_at_each_change_of_path(cli, count):
    values = random_array(1, "int32", count)
    assert_same(cli.array("scan", feed=npy_bytes(values)), np.cumsum(values))


def test_descending_is_stable_with_nan_last(cli):
    assert cli.text("sort", "--descending", feed="1\nnan\n3\n-inf\n") == "3.0\n1.0\n-inf\nnan\n"
    keys = npy_bytes(np.int32([5, -(2**31), 5, 0, 2**31 - 1, 0]))
    assert cli.array("argsort", "--descending", feed=keys).tolist() == [4, 0, 2, 3, 5, 1]


@pytest.mark.parametrize("count", [5, 300_001])
@pytest.mark.parametrize("index_count", [3, 200_003])
@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_gather_mixes_small_and_large_operands(cli, count, index_count, mode):
    values = random_array(1, "float32", count)
    indices = np.random.default_rng(2).integers(-3 * count, 3 * count, index_count)
    paths = cli.save("in.npy", values), cli.save("at.npy", indices)
    assert_same(cli.array("gather", *paths, "--mode", mode), np.take(values, indices, mode=mode))


def test_either_operand_of_gather_may_be_piped(cli):
    values, indices = cli.write("in.txt", "10\n20\n30\n"), cli.write("at.txt", "-1\n-3\n2\n")
    assert cli.text("gather", values, "-", feed=indices.read_text()) == "30\n10\n30\n"
    assert cli.text("gather", indices, feed=values.read_text()) == "30\n10\n30\n"


def test_dtype_does_not_apply_to_indices(cli):
    np.savetxt(cli.folder / "at.txt", [1, 0])
    result = cli.array("gather", "-", "at.txt", "--dtype", "float32", feed="0.1\n2\n")
    assert_same(result, np.float32([2, 0.1]))


@pytest.mark.parametrize("count", [2, 100_000])
def test_a_bad_index_is_named_and_nothing_is_printed(cli, count):
    indices = np.zeros(count, "int64")
    indices[1] = 3
    words = "gather", "-", cli.save("at.npy", indices), "--out-format", "npy"
    assert "position 1" in cli.refusal(*words, feed="10\n20\n30\n")


def test_a_transform_piped_as_text_comes_back(cli):
    spectrum = cli.text("fft", feed="1\n2\n3\n4\n5\n")
    assert_close(cli.array("ifft", feed=spectrum), np.arange(1, 6, dtype="complex128"), ROUNDING)
    half = cli.text("rfft", feed="1\n2\n3\n4\n5\n")
    assert_close(cli.array("irfft", "--size", 5, feed=half), np.arange(1.0, 6), ROUNDING)


def test_an_empty_batch_works_and_an_empty_transform_does_not(cli):
    assert_same(cli.array("rfft", feed=npy_bytes(np.ones((0, 10)))), np.ones((0, 6), complex))
    assert "length 0" in cli.refusal("fft", feed="")


@pytest.mark.parametrize("count", [100, 400_000])
@pytest.mark.parametrize("piped", [False, True])
def test_each_repeat_has_a_timing_line_and_the_result_comes_once(cli, daemon, count, piped):
    values = random_array(1, "float32", count)
    source, feed = ("-", npy_bytes(values)) if piped else (cli.save("in.npy", values), None)
    options = "--timing=json", "--repeat", 3, "--profile", "--out-format=npy"
    done = cli.run("sort", source, *options, feed=feed)
    assert (done.returncode, done.stdout) == (0, npy_bytes(np.sort(values))), done.stderr

    timings = [json.loads(line) for line in done.stderr.splitlines()]
    assert len(timings) == 3
    for timing in timings:
        assert list(timing) == TIMING_KEYS
        assert timing["backend"] == daemon.backend
        assert timing["clock"] == {"cpu": "host", "cuda": "cuda_event"}[daemon.backend]
        assert timing["wall_ns"] >= timing["total_ns"] >= timing["queue_ns"]
        assert timing["device_ns"] >= timing["kernel_ns"] > 0
        assert timing["batch"] == 1
        if values.nbytes > INLINE_BYTES:
            assert timing["h2d_ns"] > 0 and timing["d2h_ns"] > 0


@pytest.mark.parametrize("option", ["--timing", "--profile", "--repeat=1"])
def test_timing_for_people_is_one_line_of_pairs(cli, daemon, option):
    done = cli.run("scan", option, feed="1\n2\n")
    assert (done.returncode, done.stdout) == (0, b"1\n3\n")
    (line,) = done.stderr.splitlines()
    pairs = dict(pair.split("=") for pair in line.split())
    assert list(pairs) == [key.removesuffix("_ns") for key in TIMING_KEYS]
    assert pairs["backend"] == daemon.backend
    assert re.fullmatch(r"[\d.]+[num]?s", pairs["wall"])


def test_a_large_file_passes_in_little_memory(cli):
    count, last_bytes = 160 << 20, 2 << 20
    with open(cli.folder / "in.npy", "wb") as file:
        file.write(npy_header("uint8", count))
        file.seek(count - 1, 1)
        file.write(b"\x07")

    with cli.start("scan", "in.npy", "--out-dtype=uint8", "--out-format=raw") as process:
        for _ in range(count // last_bytes - 1):
            assert process.stdout.read(last_bytes) == bytes(last_bytes)
        report = Path(f"/proc/{process.pid}/status").read_text()
        assert process.stdout.read() == bytes(last_bytes - 1) + b"\x07"
    assert process.returncode == 0
    assert int(re.search(r"VmRSS:\s*(\d+) kB", report)[1]) << 10 < count // 3


@pytest.mark.parametrize("count", [64 << 20, 4 << 20], ids=["input", "result"])
def test_a_job_too_large_for_the_device_fails_before_its_data_is_read(
    tree, start_daemon, tmp_path, count
):
    cli = Cli(tree, start_daemon(device_bytes=16 << 20).socket, tmp_path)
    with cli.start("argsort", "-o", "out.npy", stdout=subprocess.DEVNULL) as process:
        process.stdin.write(npy_header("uint8", count))
        process.stdin.flush()
        assert process.wait(TIMEOUT_S) == 1
        assert "device" in process.stderr.read().decode()
    assert cli.files() == []
    assert cli.text("scan", feed="1\n2\n") == "1\n3\n"
