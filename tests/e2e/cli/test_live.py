"""A spectrum of a pipe keeps its finished rows whatever ends it, and outlives its daemon."""

import contextlib
import fcntl
import io
import os
import resource
import signal
import subprocess
import termios
import threading

import numpy as np
import pytest
from cli_support import (
    CAN_PLOT,
    RAW_FLOAT64,
    ROUNDING,
    TIMEOUT_S,
    Cli,
    allow_interrupt,
    file_size_limit,
    npy_bytes,
    send,
    wav_bytes,
)
from daemons import needs_root, wait_until
from held_socket import HeldSocket
from oracle import assert_close, random_array, spectrum

PLOT = ["--plot", "out.svg"] * CAN_PLOT
SPECTRUM = ["spectrum", *RAW_FLOAT64, "--size", 16]
BINS = 9
SAMPLES = random_array(1, "float64", 40_000)
POWER = spectrum(SAMPLES, 16)


@pytest.fixture
def own(start_daemon, backend):
    """A daemon that the test may end."""
    return start_daemon(backend)


@pytest.fixture
def cli(tree, own, tmp_path):
    return Cli(tree, own.socket, tmp_path)


@pytest.fixture
def shared_cli(tree, daemon, tmp_path):
    return Cli(tree, daemon.socket, tmp_path)


@contextlib.contextmanager
def recording(cli, *words, **options):
    with cli.start(*words, **{"preexec_fn": allow_interrupt, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def send_to_daemon(process, daemon, data):
    """Returns once some of the data has been through a job."""
    done = daemon.status()["jobs_done"]
    send(process, data)
    wait_until(lambda: daemon.status()["jobs_done"] > done, "a piece")


def finish(process, data=b""):
    _, message = process.communicate(data, TIMEOUT_S)
    return process.returncode, message.decode()


def await_message(process, words):
    while words not in (line := process.stderr.readline().decode()):
        assert line, f"the command ended without saying '{words}'"
    return line


def rows_in(path):
    """Fails unless the file is nothing but whole rows."""
    data = path.read_bytes()
    if path.suffix == ".npy":
        rows = np.load(path)
        assert data == npy_bytes(rows)
        return rows
    if path.suffix == ".raw":
        return np.frombuffer(data).reshape(-1, BINS)
    assert data.endswith(b"\n")
    return np.loadtxt(io.BytesIO(data), delimiter=",", ndmin=2)


def means_of(power, group):
    return power[: len(power) // group * group].reshape(-1, group, power.shape[-1]).mean(1)


@pytest.mark.parametrize("ending", ["kill", "stop"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], POWER),
        (["--hop", 3], spectrum(SAMPLES, 16, 3)),
        (["--hop", 700], spectrum(SAMPLES, 16, 700)),
        (["--hop", 5, "--average=77"], means_of(spectrum(SAMPLES, 16, 5), 77)),
        (["--average"], POWER.mean(0)),
        (["--average", "--db"], 10 * np.log10(POWER.mean(0))),
    ],
    ids=["plain", "overlap", "gaps", "means", "mean", "decibels"],
)
def test_a_restart_costs_no_sample(cli, own, ending, options, expected):
    data = SAMPLES.tobytes()
    with recording(cli, *SPECTRUM, *options, "-o", "out.npy", *PLOT) as process:
        # Each part ends inside a sample.
        send_to_daemon(process, own, data[:4003])
        for part in (data[4003:100_001], data[100_001:110_555]):
            getattr(own, ending)()
            send(process, part)
            await_message(process, "waiting for another daemon")
            own.start()
            await_message(process, "no samples were missed")
            wait_until(lambda: own.status()["jobs_done"], "a piece")
        status, message = finish(process, data[110_555:])
    assert status == 0, message
    assert_close(cli.load("out.npy"), expected, ROUNDING)
    assert cli.files() == ["out.npy", *PLOT[1:]]


@pytest.mark.parametrize("form", ["radio", "channel", "text"])
def test_pairs_and_channels_stay_in_step_behind_a_held_socket(cli, own, form):
    raw = random_array(1, "int16", (30_000, 2))
    data, options, samples, dtype = {
        "radio": (raw.tobytes(), ["--dtype", "ci16"], raw[:, 0] + 1j * raw[:, 1], "float32"),
        "channel": (wav_bytes(raw), ["--column", 2], raw[:, 1], "float64"),
        "text": ("".join(f"{a} {b}\n" for a, b in raw).encode(), ["--column", 2], raw[:, 1], "f8"),
    }[form]
    with (
        contextlib.closing(HeldSocket(own)) as held,
        recording(cli, "spectrum", *options, "--size", 16, "--hop", 6, "-o", "out.npy") as process,
    ):
        send_to_daemon(process, own, data[:5001])
        own.kill()
        # More than a pipe holds, so this returns only if the command goes on reading.
        send(process, data[5001:-3])
        held.start()
        status, message = finish(process, data[-3:])
    assert status == 0 and "no samples were missed" in message, message
    assert_close(cli.load("out.npy"), spectrum(samples, 16, 6).astype(dtype), ROUNDING)


def test_means_of_too_many_samples_to_keep_outlive_a_daemon(cli, own):
    samples, group = random_array(1, "float64", 5_000_000), 2100
    data = samples.tobytes()
    words = "spectrum", *RAW_FLOAT64, "--size", 1024, "--hop", 1000, f"--average={group}"
    with recording(cli, *words, "-o", "out.npy") as process:
        send_to_daemon(process, own, data[:20_000_001])
        own.kill()
        own.start()
        status, message = finish(process, data[20_000_001:])
    assert status == 0 and "no samples were missed" in message, message
    assert_close(cli.load("out.npy"), means_of(spectrum(samples, 1024, 1000), group), ROUNDING)


def test_a_source_is_stalled_rather_than_held_without_bound(cli, own):
    block = random_array(1, "float64", 1 << 17)
    words = "spectrum", *RAW_FLOAT64, "--size", 16, "--hop", block.size, "-o", "out.npy"
    with contextlib.closing(HeldSocket(own)) as held, recording(cli, *words) as process:
        send_to_daemon(process, own, block.tobytes())
        own.kill()
        sent = []
        source = threading.Thread(
            target=lambda: [sent.append(send(process, block.tobytes())) for _ in range(399)]
        )
        source.start()
        wait_until(lambda: len(sent) >= 255, "256 MiB to be read ahead")
        source.join(1)
        assert len(sent) < 300
        held.start()
        source.join(TIMEOUT_S)
        status, message = finish(process)
    assert status == 0 and "standard input was not read for" in message, message
    assert_close(cli.load("out.npy"), np.tile(spectrum(block[:16], 16), (400, 1)), ROUNDING)


def test_rows_are_kept_if_no_daemon_comes(cli, own):
    forms = {
        "a.npy": ["--plot", "a.svg"] * CAN_PLOT,
        "b.csv": ["--average=5"],
        "c.raw": [],
        "d.npy": ["--average"],
    }
    with contextlib.ExitStack() as stack:
        processes = []
        for name, options in forms.items():
            processes.append(stack.enter_context(recording(cli, *SPECTRUM, "-o", name, *options)))
            send(processes[-1], SAMPLES[:163].tobytes())
            wait_until((cli.folder / name).exists, name)
        own.kill()
        for process in processes:
            send(process, SAMPLES[163:999].tobytes())
        for status, message in map(finish, processes):
            assert status == 3 and "holds the 10 frames before" in message, message
    assert_close(rows_in(cli.folder / "a.npy"), POWER[:10], ROUNDING)
    assert_close(rows_in(cli.folder / "b.csv"), means_of(POWER[:10], 5), ROUNDING)
    assert_close(rows_in(cli.folder / "c.raw"), POWER[:10], ROUNDING)
    assert_close(rows_in(cli.folder / "d.npy"), POWER[:10].mean(0), ROUNDING)
    assert cli.files() == sorted([*forms, *forms["a.npy"][1:]])


def test_an_interrupt_ends_the_wait_for_a_daemon(cli, own):
    with contextlib.closing(HeldSocket(own)), recording(cli, *SPECTRUM, "--average") as process:
        send_to_daemon(process, own, SAMPLES[:160].tobytes())
        own.stop()
        send(process, SAMPLES[160:999].tobytes())
        await_message(process, "waiting for another daemon")
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_S) == -signal.SIGINT
        assert_close(np.loadtxt(process.stdout), POWER[:10].mean(0), ROUNDING)


def test_an_interrupt_during_the_report_of_an_outage_is_heeded(cli, own):
    """A full pipe holds the command between finding its daemon gone and waiting for the next."""
    reader, writer = os.pipe()
    filling = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with (
        open(reader, "rb") as messages,
        open(writer, "wb") as stderr,
        contextlib.closing(HeldSocket(own)),
        recording(cli, *SPECTRUM, "--average", stderr=stderr) as process,
    ):
        send_to_daemon(process, own, SAMPLES[:160].tobytes())
        own.stop()
        send(process, SAMPLES[160:999].tobytes())
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        messages.read(filling)
        assert process.wait(TIMEOUT_S) == -signal.SIGINT
        assert_close(np.loadtxt(process.stdout), POWER[:10].mean(0), ROUNDING)


def test_an_interrupt_ends_a_piece_that_the_daemon_never_answers(cli, own):
    with recording(cli, *SPECTRUM, "-o", "out.npy", *PLOT) as process:
        send(process, SAMPLES[:160].tobytes())
        wait_until((cli.folder / "out.npy").exists, "the first rows")
        own.process.send_signal(signal.SIGSTOP)
        try:
            # A silent daemon must not stall the source either.
            send(process, bytes(40 << 20))
            process.send_signal(signal.SIGTERM)
            assert process.wait(TIMEOUT_S) == -signal.SIGTERM
        finally:
            own.process.send_signal(signal.SIGCONT)
    assert_close(rows_in(cli.folder / "out.npy"), POWER[:10], ROUNDING)
    assert cli.files() == ["out.npy", *PLOT[1:]]


def test_a_failed_job_keeps_the_rows_before_it(tree, start_daemon, backend, tmp_path):
    daemon = start_daemon(backend, gated=True, small_jobs=0)
    cli = Cli(tree, daemon.socket, tmp_path)
    with recording(cli, *SPECTRUM, "-o", "out.npy") as process:
        send_to_daemon(process, daemon, SAMPLES[:160].tobytes())
        daemon.kill()
        daemon.start()
        with daemon.fault("full"):
            status, message = finish(process, SAMPLES[160:999].tobytes())
    assert status == 1 and "holds the 10 frames before" in message, message
    assert_close(rows_in(cli.folder / "out.npy"), POWER[:10], ROUNDING)


@pytest.mark.parametrize("name", ["out.npy", "out.raw", "out.csv"])
@pytest.mark.parametrize("redirected", [False, True])
def test_a_file_size_limit_keeps_the_rows_that_fit(shared_cli, name, redirected):
    path, limit = shared_cli.write(name, "old"), 100_001
    words = ["-o", name]
    options = {"feed": SAMPLES.tobytes(), "preexec_fn": file_size_limit(limit)}
    if redirected:
        path = shared_cli.folder / name.replace("csv", "txt")
        words = ["--out-format", path.suffix[1:].replace("txt", "text")]
    with path.open("r+b" if path.exists() else "wb") as file:
        done = shared_cli.run(*SPECTRUM, *words, stdout=file if redirected else None, **options)
    if path.suffix == ".txt":
        path.write_bytes(path.read_bytes().replace(b" ", b","))
    rows = rows_in(path)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert f"holds the {len(rows)} frames" in done.stderr
    assert limit - 25 * BINS < path.stat().st_size <= limit
    assert_close(rows, POWER[: len(rows)], ROUNDING)


def test_a_limit_that_no_row_fits_leaves_the_old_file(shared_cli):
    old = shared_cli.write("out.npy", "old")
    options = {"feed": SAMPLES[:999].tobytes(), "preexec_fn": file_size_limit(150)}
    assert "File too large" in shared_cli.refusal(*SPECTRUM, "-o", old, **options)
    assert (old.read_text(), shared_cli.files()) == ("old", ["out.npy"])


@needs_root
def test_a_full_disk_keeps_the_rows_that_fit(shared_cli):
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    shared_cli.write("in", SAMPLES.tobytes())
    script = f"""
        mkdir small; mount -t tmpfs -o size=64k none small
        cat in | griddle {" ".join(map(str, SPECTRUM))} -o small/out.npy 2>&1 && exit 1
        cp small/* ."""
    assert "No space left" in shared_cli.shell(f"unshare --mount sh -ec '{script}'")
    fitting = ((64 << 10) - 128) // (8 * BINS)
    assert_close(rows_in(shared_cli.folder / "out.npy"), POWER[:fitting], ROUNDING)


@pytest.mark.parametrize(
    ("name", "mean"), [("out.npy", False), ("out.csv", False), ("out.raw", False), ("m.npy", True)]
)
def test_a_command_that_is_killed_leaves_its_rows(shared_cli, name, mean):
    old = shared_cli.write(name, "old")
    with recording(shared_cli, *SPECTRUM, "-o", name, *["--average"] * mean) as process:
        for frames in (10, 20):
            before = old.read_bytes()
            send(process, SAMPLES[16 * (frames - 10) : 16 * frames].tobytes())
            # For a .npy of rows, the header is what changes last.
            watched = slice(128 if name == "out.npy" else None)
            wait_until(lambda b=before, w=watched: old.read_bytes()[w] != b[w], "more rows")
        process.kill()
    assert_close(rows_in(old), POWER[:20].mean(0) if mean else POWER[:20], ROUNDING)
    assert shared_cli.files() == [name]


def test_a_mean_that_cannot_be_replaced_stays(shared_cli):
    path = shared_cli.folder / "out.npy"
    with recording(shared_cli, *SPECTRUM, "--average", "-o", path) as process:
        send(process, SAMPLES[:160].tobytes())
        wait_until(path.exists, "the first mean")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (150, 150))
        send(process, SAMPLES[160:999].tobytes())
        assert process.wait(TIMEOUT_S) == 1
        assert b"holds the 10 frames" in process.stderr.read()
    assert_close(rows_in(path), POWER[:10].mean(0), ROUNDING)
    assert shared_cli.files() == ["out.npy"]


def test_a_pipe_that_ends_short_of_its_stated_length_keeps_its_rows(shared_cli):
    data = npy_bytes(SAMPLES)[: 128 + 8 * 165]
    assert "truncated" in shared_cli.refusal("spectrum", "--size", 16, "-o", "out.npy", feed=data)
    assert_close(rows_in(shared_cli.folder / "out.npy"), POWER[:10], ROUNDING)


@pytest.mark.skipif(not CAN_PLOT, reason="plots need libcairo.so.2")
def test_the_plot_is_drawn_when_the_reader_leaves(shared_cli):
    with recording(shared_cli, *SPECTRUM, "--out-format", "text", *PLOT) as process:
        send(process, SAMPLES[:160].tobytes())
        process.stdout.readline()
        process.stdout.close()
        send(process, SAMPLES[160:999].tobytes())
        assert (process.wait(TIMEOUT_S), process.stderr.read()) == (-signal.SIGPIPE, b"")
    assert "</svg>" in (shared_cli.folder / "out.svg").read_text()


def test_a_pipe_needs_no_pinned_memory(tree, start_daemon, backend, tmp_path):
    daemon = start_daemon(backend, pinned_bytes="8M")
    cli = Cli(tree, daemon.socket, tmp_path)
    samples = random_array(1, "float64", 400_000)
    with daemon.connect() as other:
        other.attach(7 << 20)
        cli.output(*SPECTRUM, "--hop", 4, "-o", "out.npy", feed=samples.tobytes())
    assert_close(cli.load("out.npy"), spectrum(samples, 16, 4), ROUNDING)


STEREO = random_array(1, "int16", (60_000, 2))
NOT_LIVE = {
    "channels": (wav_bytes(STEREO), [], np.stack([spectrum(c, 16) for c in STEREO.T])),
    "column": (wav_bytes(STEREO), ["--column", 1, "--axis", 0], spectrum(STEREO[:, 0], 16)),
    "radio": (
        STEREO.tobytes(),
        ["--dtype", "ci16", "--axis=-1"],
        spectrum(STEREO[:, 0] + 1j * STEREO[:, 1], 16).astype("float32"),
    ),
}


def send_all(process, data):
    """Returns once the command has read it."""
    send(process, data)
    wait_until(lambda: not any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))), "a read")


@pytest.mark.parametrize("output", ["out.npy", "@out"])
@pytest.mark.parametrize("form", NOT_LIVE)
def test_a_recording_that_is_not_live_outlasts_a_restart(cli, own, form, output):
    data, options, expected = NOT_LIVE[form]
    with recording(cli, "spectrum", "--size", 16, *options, "-o", output) as process:
        send_all(process, data[:200_001])
        own.kill()
        send_all(process, data[200_001:])
        own.start()
        assert finish(process) == (0, "")
    result = cli.array("get", output) if output == "@out" else cli.load(output)
    assert_close(result, expected, ROUNDING)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("form", NOT_LIVE)
def test_a_recording_that_is_not_live_keeps_its_frames(shared_cli, form, ending):
    data, options, expected = NOT_LIVE[form]
    with recording(shared_cli, "spectrum", "--size", 16, *options, "-o", "out.npy") as process:
        send_all(process, data[: -4 * 16 * 100 - 1])
        if ending:
            process.send_signal(ending)
            process.wait(TIMEOUT_S)
        status, message = finish(process)
    if ending or form == "radio":
        assert status == (-ending if ending else 1) and "its finished frames" in message, message
    else:
        assert status == 0 and "is cut short" in message, message
    assert_close(shared_cli.load("out.npy"), expected[..., :-101, :], ROUNDING)


def test_an_early_end_changes_no_name_nor_a_file_without_a_frame(cli):
    data, words = wav_bytes(STEREO), ("spectrum", "--size", 16, "-o")
    cli.output("put", "old", feed=b"7\n")
    assert "truncated" in cli.refusal(*words, "@old", feed=data[:-5])
    with recording(cli, *words, "@old") as process:
        send_all(process, data[:-5])
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_S) == -signal.SIGINT
    assert cli.array("get", "old").tolist() == [7]
    old = cli.write("out.npy", "old")
    assert "cut short" in cli.refusal(*words, old, feed=data[:100])
    assert old.read_text() == "old"
