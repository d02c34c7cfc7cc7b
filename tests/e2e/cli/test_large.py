"""Large files: the threads that copy them, and jobs that run in pieces on a small device."""

import io
import json
import os
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    ROUNDING,
    TIMEOUT_S,
    Cli,
    allow_interrupt,
    npy_bytes,
    wav_bytes,
)
from oracle import assert_close, assert_same, assert_scan, random_array, spectrum

DEVICE_BYTES = 8 << 20
# Of 4-byte items: three times the device, and no whole number of pieces.
COUNT = 3 * DEVICE_BYTES // 4 + 1001

needs_threads = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one CPU, no threads")


@pytest.fixture(params=["disk", "tmpfs"])
def any_folder(request, tmp_path):
    """Threads write through a mapping on tmpfs."""
    if request.param == "disk":
        yield tmp_path
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def small_daemons(new_daemon):
    by_backend = {}

    def get(backend):
        if backend not in by_backend:
            by_backend[backend] = new_daemon(backend, device_bytes=DEVICE_BYTES, warm_fft="")
        return by_backend[backend]

    yield get
    for daemon in by_backend.values():
        daemon.stop()


@pytest.fixture
def small(tree, small_daemons, backend, tmp_path):
    """The command, aimed at a daemon that holds a fraction of each test's file."""
    return Cli(tree, small_daemons(backend).socket, tmp_path)


@pytest.fixture
def cli(tree, cpu_daemon, any_folder):
    return Cli(tree, cpu_daemon.socket, any_folder)


def file_to_file(cli, command, values, *options):
    cli.output(command, cli.save("in.npy", values), *options, "-o", "out.npy")
    return cli.load("out.npy")


def count_threads(process):
    return len(os.listdir(f"/proc/{process.pid}/task"))


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))


@pytest.mark.parametrize("count", [1 << 20, (3 << 20) - 32, (17 << 20) + 3])
def test_threads_move_a_whole_job(tree, daemon, any_folder, count):
    cli = Cli(tree, daemon.socket, any_folder)
    values = random_array(1, "int32", count)
    cli.output("scan", cli.save("in.npy", values), "--reverse", "--op=xor", "-o", "in.npy")
    expected = np.bitwise_xor.accumulate(values[::-1])[::-1]
    assert (cli.folder / "in.npy").read_bytes() == npy_bytes(expected)
    assert cli.files() == ["in.npy"]


def test_threads_fill_two_outputs(cli):
    keys, values = random_array(1, "uint8", 1 << 20), random_array(1, "float64", 1 << 20)
    words = "sort", cli.save("k.npy", keys), "--values", cli.save("v.npy", values)
    cli.output(*words, "--values-out", "v.raw", "-o", "k.npy")
    assert_same(cli.load("k.npy"), np.sort(keys))
    assert (cli.folder / "v.raw").read_bytes() == values[np.argsort(keys, kind="stable")].tobytes()


def test_threads_put_and_get(cli):
    values = random_array(1, "complex64", (1001, 700))
    cli.output("put", "a", cli.save("in.npy", values))
    cli.output("get", "a[1:]", "-o", "out.npy")
    cli.output("rm", "a")
    assert_same(cli.load("out.npy"), values[1:])


def test_a_file_on_standard_input_is_left_after_its_array(cli):
    values = random_array(1, "int64", 1 << 20)
    with open(cli.write("in", b"before" + npy_bytes(values) + b"after"), "rb", 0) as file:
        file.seek(len(b"before"))
        cli.output("scan", "-o", "out.npy", stdin=file)
        assert file.read() == b"after"
    assert_same(cli.load("out.npy"), np.cumsum(values))


def test_one_cpu_gives_the_same_result(cli):
    def use_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    values = random_array(1, "int32", 2 << 20)
    cli.output("scan", cli.save("in.npy", values), "-o", "out.npy", preexec_fn=use_one_cpu)
    assert_same(cli.load("out.npy"), np.cumsum(values))


@pytest.mark.parametrize("setting", [{"jobs_in_flight": 2}, {"pinned_bytes": "8M"}])
def test_a_daemon_with_tight_limits(tree, start_daemon, any_folder, setting):
    daemon = start_daemon(**setting)
    cli = Cli(tree, daemon.socket, any_folder)
    values = random_array(1, "int64", (12, 250_000))
    assert_same(file_to_file(cli, "scan", values, "--axis=1"), np.cumsum(values, 1))


@pytest.mark.parametrize("free_bytes", [1 << 20, 64 << 10])
def test_pieces_go_in_messages_if_no_slot_can_be_pinned(tree, start_daemon, tmp_path, free_bytes):
    daemon = start_daemon(pinned_bytes="8M", device_bytes="24M")
    cli = Cli(tree, daemon.socket, tmp_path)
    values = random_array(1, "int64", (8, 250_000))
    with daemon.connect() as other:
        other.attach((8 << 20) - free_bytes)
        assert_same(file_to_file(cli, "scan", values, "--axis=1"), np.cumsum(values, 1))


def test_copies_go_on_if_little_or_nothing_can_be_pinned(tree, start_daemon, tmp_path):
    daemon = start_daemon(pinned_bytes="8M")
    cli = Cli(tree, daemon.socket, tmp_path)
    values, held_bytes = random_array(1, "float64", 60_001), (8 << 20) - (64 << 10)
    with daemon.connect() as other:
        other.attach(held_bytes)
        assert_same(file_to_file(cli, "sort", values), np.sort(values))
        daemon.wait_for(pinned_bytes=held_bytes)
        other.attach(64 << 10)
        assert_same(file_to_file(cli, "sort", values), np.sort(values))


@pytest.mark.parametrize("count", [3, 20_001, 700_001])
def test_names_and_jobs_need_no_pinned_memory(tree, start_daemon, backend, tmp_path, count):
    daemon = start_daemon(backend, pinned_bytes="8M")
    cli = Cli(tree, daemon.socket, tmp_path)
    values = random_array(1, "int64", count)
    with daemon.connect() as other:
        other.attach(8 << 20)
        cli.output("put", "a", cli.save("in.npy", values))
        assert_same(cli.array("sort", "@a"), np.sort(values))
        assert_same(file_to_file(cli, "scan", values), np.cumsum(values))
        cli.output("sort", "@a", "--values=in.npy", "--values-out=v.npy", "-o", "k.npy")
        assert_same(cli.load("v.npy"), np.sort(values))


@needs_threads
def test_only_large_files_get_threads_and_ctrl_c_ends_them(tree, gated, any_folder):
    cli = Cli(tree, gated.socket, any_folder)
    old = cli.write("out.npy", "precious")
    threads = []
    for count in (1000, 100_000, 2 << 20):
        words = "scan", cli.save("in.npy", np.ones(count, "int64")), "-o", old
        with gated.held(), cli.start(*words, preexec_fn=allow_interrupt) as process:
            gated.await_held_job()
            threads.append(count_threads(process))
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT_S) == -signal.SIGINT
        gated.wait_until_unused()
    assert threads[0] == threads[1] == 1 < threads[2]
    assert (old.read_text(), cli.files()) == ("precious", ["in.npy", "out.npy"])


def test_a_file_that_shrinks_meanwhile_is_refused(tree, gated, any_folder):
    cli = Cli(tree, gated.socket, any_folder)
    path, old = cli.save("in.npy", np.ones(2 << 20)), cli.write("out.npy", "precious")
    with gated.held():
        process = cli.start("scan", path, "-o", old)
        gated.wait_for(buffers=1)
        os.truncate(path, 128 + 9_000_000)
    _, message = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == 1
    assert message.decode().endswith(
        f"promises {16 << 20} bytes of data, but only 9000000 follow\n"
    )
    assert (old.read_text(), cli.files()) == ("precious", ["in.npy", "out.npy"])


@pytest.mark.parametrize("options", [[], ["--reverse"]], ids=["pieces", "whole"])
def test_a_failed_write_leaves_the_old_output(cli, options):
    path, old = cli.save("in.npy", np.ones(1 << 20)), cli.write("out.npy", "precious")
    message = cli.refusal("scan", path, *options, "-o", old, preexec_fn=limit_file_size)
    assert message == f"griddle: cannot write to {old}: File too large\n"
    assert (old.read_text(), cli.files()) == ("precious", ["in.npy", "out.npy"])


def test_a_full_tmpfs_is_an_error(tree, cpu_daemon, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    mount = f"mount -t tmpfs -o size=5m tmpfs {tmp_path}/full"
    (tmp_path / "full").mkdir()
    if subprocess.run([*unshare, *mount.split()], capture_output=True, check=False).returncode:
        pytest.skip("cannot mount a private tmpfs")

    cli = Cli(tree, cpu_daemon.socket, tmp_path)
    cli.save("in.npy", np.ones(1 << 20))
    script = "echo precious >full/out.npy; griddle scan in.npy -o full/out.npy 2>&1; echo $?"
    lines = cli.shell(f"{' '.join(unshare)} sh -c '{mount}; {script}; cat full/*'").splitlines()
    assert lines == [
        "griddle: cannot write to full/out.npy: No space left on device",
        "1",
        "precious",
    ]


def test_a_mapped_output_takes_little_memory(cli):
    size = 256 << 20
    with open(cli.folder / "in.raw", "wb") as file:
        file.seek(size - 8)
        file.write(np.int64(7).tobytes())
    with cli.start("scan", "in.raw", "--format=raw", "--dtype=int64", "-o", "out.raw") as process:
        peak_kib = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            sizes = dict(line.split()[:2] for line in status.splitlines() if line.endswith("kB"))
            peak_kib = max(peak_kib, *(int(sizes.get(key, 0)) for key in ("RssFile:", "RssShmem:")))
    assert process.returncode == 0
    assert 0 < peak_kib << 10 < size // 4
    result = np.fromfile(cli.folder / "out.raw", "int64")
    assert (result.nbytes, result[-1], np.count_nonzero(result)) == (size, 7, 1)


def test_a_flat_scan_is_larger_than_the_device(tree, small_daemons, backend, any_folder):
    cli = Cli(tree, small_daemons(backend).socket, any_folder)
    values = random_array(1, "int32", (COUNT // 7, 7))
    assert_same(file_to_file(cli, "scan", values), np.cumsum(values))


@pytest.mark.parametrize(
    ("options", "expect"),
    [
        ("--out-dtype=int32 --axis=0", lambda a: np.cumsum(a, dtype="int32")),
        ("--out-dtype=int8", lambda a: np.cumsum(a, dtype="int8")),
        ("--exclusive --initial=5", lambda a: np.cumsum(np.r_[5, a[:-1]])),
        ("--op=max", np.maximum.accumulate),
    ],
)
def test_a_scan_carries_its_options_from_piece_to_piece(small, options, expect):
    values = random_array(1, "int32", COUNT)
    assert_same(file_to_file(small, "scan", values, *options.split()), expect(values))


def test_a_float_sum_in_pieces_keeps_its_accuracy(small):
    values = random_array(1, "float32", COUNT)
    assert_scan(file_to_file(small, "scan", values), values)


@pytest.mark.parametrize(
    ("shape", "axis"), [((3001, 2003), -1), ((7, 43, 1000, 21), 2), ((1, COUNT, 1), 1)]
)
def test_a_scan_of_many_rows_is_larger_than_the_device(small, shape, axis):
    values = random_array(1, "int32", shape)
    assert_same(file_to_file(small, "scan", values, "--axis", axis), np.cumsum(values, axis))


def test_each_row_has_its_own_initial_value_and_end(small):
    values = random_array(1, "int32", (3001, 2003))
    options = "--axis=1", "--reverse", "--include-initial", "--initial=9"
    expected = np.cumsum(np.c_[np.full(3001, 9), values[:, ::-1]], 1)[:, ::-1]
    assert_same(file_to_file(small, "scan", values, *options), expected)


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "options", "arguments"),
    [
        ("fft", "complex64", (3001, 1024), "", {"axes": [-1]}),
        ("ifft", "complex64", (3, 1001, 1000), "--norm=ortho", {"axes": [2], "norm": "ortho"}),
        ("rfft", "float32", (6001, 1000), "--size=300", {"axes": [1], "s": [300]}),
        ("irfft", "complex128", (3001, 513), "", {"axes": [1]}),
        ("fft", "complex64", (3001, 32, 30), "--size=30,32", {"axes": [1, 2], "s": [30, 32]}),
        ("rfft", "float64", (5, 301, 32, 2, 30), "--axes=-1,2", {"axes": [-1, 2]}),
    ],
)
def test_transforms_are_larger_than_the_device(small, name, dtype, shape, options, arguments):
    values = random_array(1, dtype, shape)
    expected = getattr(np.fft, f"{name}n")(values, **arguments)
    assert_close(file_to_file(small, name, values, *options.split()), expected, ROUNDING)


def test_long_rows_pass_through_device_arrays(tree, start_daemon, backend, any_folder):
    cli = Cli(tree, start_daemon(backend, device_bytes="24M").socket, any_folder)
    values = random_array(1, "int64", (5, 600_001))
    assert_same(file_to_file(cli, "sort", values), np.sort(values))


def test_the_last_piece_of_long_rows_is_shorter(tree, start_daemon, backend, tmp_path):
    cli = Cli(tree, start_daemon(backend, device_bytes="150M").socket, tmp_path)
    values = random_array(1, "complex64", (9, 9 << 16))
    assert_close(file_to_file(cli, "fft", values), np.fft.fft(values), ROUNDING)


@pytest.mark.parametrize(("size", "hop"), [(256, 256), (1000, 333), (64, 100_001)])
@pytest.mark.parametrize("average", ["", "--average=7", "--average"])
def test_a_spectrum_is_larger_than_the_device(small, size, hop, average):
    samples = random_array(1, "float64", COUNT // 2)
    expected = spectrum(samples, size, hop)
    if average == "--average":
        expected = expected.mean(0)
    elif average:
        expected = expected[: len(expected) // 7 * 7].reshape(-1, 7, size // 2 + 1).mean(1)
    options = "--size", size, "--hop", hop, *average.split()
    assert_close(file_to_file(small, "spectrum", samples, *options), expected, ROUNDING)


def test_a_spectrum_with_no_whole_group_of_frames_is_refused(small):
    words = "spectrum", small.save("in.npy", np.ones(COUNT // 2)), "--size=256"
    assert "whole group of frames" in small.refusal(*words, "--average=1000000")


def test_radio_samples_are_cut_between_pairs(small):
    items = random_array(1, "int8", 2 * COUNT)
    words = "spectrum", small.write("in.ci8", items.tobytes()), "--dtype=ci8", "--size=250"
    expected = spectrum(items.astype(float).view(complex), 250)
    assert_close(small.array(*words), expected.astype("float32"), ROUNDING)


def test_spectra_of_many_rows_are_larger_than_the_device(small):
    values = random_array(1, "float64", (301, 5000, 2))
    result = file_to_file(small, "spectrum", values, "--size=128", "--hop=100", "--axis=1")
    assert_close(result, spectrum(values.transpose(0, 2, 1), 128, 100), ROUNDING)


@pytest.mark.parametrize("form", ["big-endian", "fortran", "wav", "text"])
def test_inputs_that_need_converting_go_in_pieces_too(small, form):
    values = random_array(1, "int16", (600_000, 3))
    data, options, expected = {
        "big-endian": lambda: (npy_bytes(values.astype(">i2")), [], values),
        "fortran": lambda: (npy_bytes(np.asfortranarray(values)), [], values),
        "wav": lambda: (wav_bytes(values.reshape(-1, 2)), ["--column=2"], values.flat[1::2]),
        "text": lambda: ("\n".join(map(str, values[:, 0].tolist())), [], values[:, 0]),
    }[form]()
    assert_same(small.array("scan", small.write("in", data), *options), np.cumsum(expected))


def test_pipes_are_larger_than_the_device(small):
    values = random_array(1, "int32", COUNT)
    assert_same(small.array("scan", feed=npy_bytes(values)), np.cumsum(values))
    small.output("scan", "-o", "out.npy", feed=npy_bytes(values))
    assert_same(small.load("out.npy"), np.cumsum(values))


@pytest.mark.parametrize("source", ["file", "pipe", "big-endian"])
@pytest.mark.parametrize("target", ["file", "pipe"])
def test_a_reverse_scan_is_larger_than_the_device(tree, small_daemons, any_folder, source, target):
    cli = Cli(tree, small_daemons("cpu").socket, any_folder)
    values = random_array(1, "int32", COUNT // 2)
    data = npy_bytes(values.astype(">i4" if source == "big-endian" else "<i4"))
    words = "scan", "--reverse", "-" if source == "pipe" else cli.write("in.npy", data)
    options = {"feed": data} if source == "pipe" else {}
    if target == "file":
        cli.output(*words, "-o", "out.npy", **options)
    result = cli.load("out.npy") if target == "file" else cli.array(*words, **options)
    assert_same(result, np.cumsum(values[::-1])[::-1])


@pytest.mark.parametrize("shape", [(3001, 500), (13, 100_001)])
def test_a_pipe_is_scanned_down_its_columns(small, shape):
    """Each piece begins with the last row of the one before, which the pipe cannot give again."""
    values = random_array(1, "int32", shape)
    result = small.array("scan", "--axis=0", "--exclusive", feed=npy_bytes(values))
    assert_same(result, np.cumsum(values, 0) - values)


def test_names_may_go_with_files_that_are_larger_than_the_device(small):
    table, indices = random_array(1, "int8", 100_000), np.arange(1_200_000) % 100_000
    small.output("put", "table", small.save("table.npy", table))
    words = "gather", "@table", small.save("indices.npy", indices)
    assert_same(small.array(*words), table[indices])
    small.output(*words, "-o", "@picked")

    indices[1_000_001:] = 100_000
    small.save("indices.npy", indices)
    assert "at position 1000001 " in small.refusal(*words, "-o", "@picked")
    assert_same(small.array("get", "picked"), np.tile(table, 12))
    small.output("rm", "table", "picked")


def test_nonzero_writes_only_as_much_as_it_finds(cli):
    values = random_array(1, "uint8", (2000, 1000)) < 90
    expected = np.flatnonzero(values)
    assert_same(file_to_file(cli, "nonzero", values), expected)
    assert cli.run("nonzero", "in.npy", "--repeat=2", "-o", "@found").returncode == 0
    assert_same(cli.array("get", "found"), expected)
    cli.output("rm", "found")
    assert cli.text("nonzero", feed="0\n0\n") == ""


@pytest.mark.parametrize("found", [0, 1, 2, 100_000])
def test_nonzero_needs_room_only_for_what_it_finds(small, found):
    mask = np.zeros(DEVICE_BYTES // 2, bool)
    mask[np.random.default_rng(1).choice(mask.size, found, replace=False)] = True
    expected = np.flatnonzero(mask)
    assert_same(file_to_file(small, "nonzero", mask), expected)
    assert small.run("nonzero", "--repeat=2", "-o", "@found", "in.npy").returncode == 0
    assert_same(small.array("get", "found"), expected)
    small.output("rm", "found")
    assert_same(small.array("nonzero", feed=npy_bytes(mask)), expected)


def test_unique_needs_room_only_for_what_it_finds(small):
    values = random_array(1, "uint8", DEVICE_BYTES // 8)
    distinct, counts = np.unique(values, return_counts=True)
    assert_same(file_to_file(small, "unique", values, "--counts", "counts.npy"), distinct)
    assert_same(small.load("counts.npy"), counts)


def test_a_histogram_reads_a_file_again_that_it_cannot_keep(small):
    values = random_array(1, "float64", DEVICE_BYTES * 5 // 8 // 8)
    assert_same(file_to_file(small, "histogram", values, "--bins=9"), np.histogram(values, 9)[0])


def test_a_caller_may_write_all_before_it_reads_if_the_job_fits(small):
    values = random_array(1, "int64", DEVICE_BYTES * 3 // 4 // 16)
    with small.start("scan", "--out-format=npy") as process:
        process.stdin.write(npy_bytes(values))
        process.stdin.close()
        assert_same(np.load(io.BytesIO(process.stdout.read())), np.cumsum(values))


def test_standard_output_may_overwrite_the_input(tree, cpu_daemon, tmp_path):
    cli = Cli(tree, cpu_daemon.socket, tmp_path)
    values = random_array(1, "int8", 2 << 20)
    cli.save("data.npy", values)
    cli.shell("griddle scan data.npy --out-format npy 1<>data.npy")
    assert_same(cli.load("data.npy"), np.cumsum(values))


def test_a_pipe_that_ends_early_leaves_the_old_output(small):
    old = small.write("out.npy", "precious")
    assert "truncated" in small.refusal("scan", "-o", old, feed=npy_bytes(np.ones(COUNT))[:-1])
    assert (old.read_text(), small.files()) == ("precious", ["out.npy"])


def test_each_repeat_in_pieces_starts_anew(small):
    values = random_array(1, "int32", COUNT)
    words = "scan", small.save("in.npy", values), "--repeat=2", "--profile", "--timing=json"
    timings = [json.loads(line) for line in small.run(*words, "-o", "out.npy").stderr.splitlines()]
    assert len(timings) == 2
    for timing in timings:
        assert timing["wall_ns"] >= timing["total_ns"] >= timing["queue_ns"]
        assert min(timing["h2d_ns"], timing["kernel_ns"], timing["d2h_ns"]) > 0
    assert_same(small.load("out.npy"), np.cumsum(values))


@pytest.mark.parametrize("line", ["fft --axes=0", "sort --axis=0", "quantile --q=0.5"])
def test_what_cannot_be_cut_must_fit(small, line):
    path, old = small.save("in.npy", np.ones((1500, 1000))), small.write("out.npy", "precious")
    assert "device_bytes" in small.refusal(*line.split(), path, "-o", old)
    assert old.read_text() == "precious"


@pytest.mark.parametrize("tuned", [0, 1])
def test_warm_makes_the_plans_that_pieces_use(tree, start_daemon, backend, tmp_path, tuned):
    daemon = start_daemon(backend, device_bytes=DEVICE_BYTES, own_kernels=tuned)
    cli = Cli(tree, daemon.socket, tmp_path)
    cli.output("warm", "fft", "--shape=3001,1000", "--dtype=complex64")
    made = daemon.status()["plans_made"]
    file_to_file(cli, "fft", np.ones((3001, 1000), "complex64"), "--wait-for-plan")
    assert daemon.status()["plans_made"] == made
    assert made > 0 or tuned


def test_warm_succeeds_where_only_pieces_have_room_for_scratch(small):
    small.output("warm", "fft", "--shape=50,100,100", "--axes=1,2", "--dtype=complex64")
    assert "device_bytes" in small.refusal(
        "warm", "fft", "--shape=50,100,100", "--axes=0,1,2", "--dtype=complex64"
    )
