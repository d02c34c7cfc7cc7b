"""griddle spectrum, of files and of pipes that are still open."""

import signal
import subprocess

import numpy as np
import oracle
import pytest
from cli_support import (
    CAN_PLOT,
    RAW_FLOAT64,
    ROUNDING,
    TIMEOUT_S,
    Cli,
    allow_interrupt,
    npy_bytes,
    send,
    wav_bytes,
)
from daemons import wait_until
from oracle import assert_close, random_array


@pytest.fixture
def cli(tree, daemon, tmp_path):
    return Cli(tree, daemon.socket, tmp_path)


@pytest.fixture(params=["file", "pipe"])
def spectrum(request, cli):
    """The result for some bytes, by one job or through a stream."""

    def run(data, *options):
        if request.param == "file":
            cli.output("spectrum", cli.write("in", data), *options, "-o", "out.npy")
        else:
            cli.output("spectrum", *options, "-o", "out.npy", feed=data)
        return cli.load("out.npy")

    return run


@pytest.mark.parametrize(
    ("dtype", "window", "hop"),
    [
        ("float32", "hann", None),
        ("int16", "hamming", 3),
        ("complex64", "blackman", 100),
        ("complex128", "none", 16),
    ],
)
def test_windows_hops_and_types(spectrum, dtype, window, hop):
    samples = random_array(1, dtype, 50_001)
    options = ["--window", window, "--hop", hop] if hop else []
    result = spectrum(npy_bytes(samples), "--size", 16, *options)
    single = dtype in ("float32", "complex64")
    assert_close(
        result, oracle.spectrum(samples, 16, hop, window).astype("f4" if single else "f8"), ROUNDING
    )


def test_means_and_decibels(spectrum):
    samples = random_array(1, "float64", 16 * 3002 + 5)
    power, words = oracle.spectrum(samples, 16), (samples.tobytes(), *RAW_FLOAT64, "--size", 16)
    assert_close(spectrum(*words, "--average"), power.mean(0), ROUNDING)
    groups = power[:3000].reshape(-1, 3, 9).mean(1)
    assert_close(spectrum(*words, "--average=3", "--db"), 10 * np.log10(groups), ROUNDING)


@pytest.mark.parametrize(
    ("name", "dtype", "centre"), [("cu8", "uint8", 127.5), ("ci8", "int8", 0), ("ci16", "int16", 0)]
)
def test_radio_samples(spectrum, name, dtype, centre):
    raw = random_array(1, dtype, 200_002)
    samples = (raw.astype(float) - centre).view(complex)
    result = spectrum(raw.tobytes(), "--dtype", name, "--size", 256, "--shift")
    assert_close(
        result, np.fft.fftshift(oracle.spectrum(samples, 256), -1).astype("float32"), ROUNDING
    )


def test_text_samples(spectrum):
    result = spectrum("".join(f"{number}\n" for number in range(40)), "--size", 16)
    assert_close(result, oracle.spectrum(np.arange(40), 16), ROUNDING)


@pytest.mark.parametrize(
    ("count", "options", "lacking"),
    [
        (0, [], "frame"),
        (15, [], "frame"),
        (15, ["--average"], "frame"),
        (19, ["--average=2", "--hop=4"], "group of frames"),
    ],
)
def test_a_file_with_too_few_samples_is_refused(cli, count, options, lacking):
    old, path = cli.write("out.npy", "old"), cli.save("in.npy", np.ones(count))
    message = cli.refusal("spectrum", path, "--size", 16, *options, "-o", old)
    assert f"whole {lacking} of 16 samples" in message and f"it has {count} samples" in message
    assert old.read_text() == "old"
    cli.save("in.npy", np.ones(20))
    assert cli.array("spectrum", path, "--size", 16, *options).size == 9


@pytest.mark.parametrize("count", [0, 15])
@pytest.mark.parametrize("average", [[], ["--average"], ["--average=2"]])
def test_a_pipe_that_gives_no_row_leaves_the_last_recording(cli, count, average):
    """As when the radio is not plugged in."""
    cli.write("out.npy", npy_bytes(np.ones((2, 9))))
    options = [*RAW_FLOAT64, "--size", 16, "-o", "out.npy", *average]
    message = cli.refusal("spectrum", *options, feed=np.ones(count).tobytes())
    assert "ended before a whole frame of 16 samples" in message
    assert np.load(cli.folder / "out.npy").shape == (2, 9)


def test_a_pipe_that_ends_within_its_first_group_says_so(cli):
    options = [*RAW_FLOAT64, "--size", 16, "--average=2"]
    assert "whole group of frames" in cli.refusal("spectrum", *options, feed=np.ones(16).tobytes())


def test_real_samples_cannot_be_shifted(cli):
    assert "shift" in cli.refusal("spectrum", "--size", 16, "--shift", feed="1\n")


def test_each_channel_or_row_has_its_own_frames(cli, spectrum):
    values = random_array(1, "float64", (40, 3))
    result = spectrum(npy_bytes(values), "--size", 16, "--axis", 0)
    assert_close(result, oracle.spectrum(values.T, 16), ROUNDING)

    path = cli.write("in.wav", wav_bytes(random_array(1, "int16", (40, 2))))
    channels = [cli.array("spectrum", path, "--size", 16, "--column", n) for n in (1, 2)]
    assert_close(spectrum(path.read_bytes(), "--size", 16), np.stack(channels), ROUNDING)


def test_a_pipe_of_known_length_may_give_npy_to_a_pipe(cli):
    samples = random_array(1, "float64", 30_000)
    result = cli.array("spectrum", "--size", 16, feed=npy_bytes(samples))
    assert_close(result, oracle.spectrum(samples, 16), ROUNDING)


def test_a_file_larger_than_the_device_passes_through_a_stream(tree, start_daemon, tmp_path):
    cli = Cli(tree, start_daemon(device_bytes=40 << 20).socket, tmp_path)
    samples = random_array(1, "float64", 6 << 20)
    result = cli.array("spectrum", cli.save("in.npy", samples), "--size", 256, "--hop", 1000)
    assert_close(result, oracle.spectrum(samples, 256, 1000), ROUNDING)


def test_frames_come_out_while_the_pipe_is_open(cli):
    samples = random_array(1, "float64", 16 + 4 * 8)
    data, expected = samples.tobytes(), oracle.spectrum(samples, 16, 8)
    with cli.start("spectrum", *RAW_FLOAT64, "--size", 16, "--hop", 8) as process:
        # Each piece ends inside a sample.
        send(process, data[:67])
        for number, row in enumerate(expected):
            send(process, data[67 + 64 * number :][:64])
            assert_close(np.array(process.stdout.readline().split(), float), row, ROUNDING)
        process.stdin.close()
        assert (process.wait(TIMEOUT_S), process.stdout.read()) == (0, b"")


@pytest.mark.parametrize("mean", [False, True])
def test_an_interrupt_keeps_the_finished_frames(cli, daemon, mean):
    samples = random_array(1, "float64", 5 * 16 + 3)
    words = (
        "spectrum",
        *RAW_FLOAT64,
        "--size",
        16,
        "-o",
        "out.npy",
        *["--plot", "out.svg"] * CAN_PLOT,
    )
    done = daemon.status()["jobs_done"]
    with cli.start(*words, *["--average"] * mean, preexec_fn=allow_interrupt) as process:
        send(process, samples.tobytes())
        wait_until(lambda: daemon.status()["jobs_done"] > done, "the first piece")
        process.send_signal(signal.SIGINT)
        assert (process.wait(TIMEOUT_S), process.stderr.read()) == (-signal.SIGINT, b"")
    power = oracle.spectrum(samples, 16)
    assert_close(cli.load("out.npy"), power.mean(0) if mean else power, ROUNDING)
    assert cli.files() == ["out.npy", *["out.svg"] * CAN_PLOT]


def test_an_interrupt_before_the_first_frame_leaves_the_old_output(cli, daemon):
    old, done = cli.write("out.txt", "old\n"), daemon.status()["jobs_done"]
    words = "spectrum", *RAW_FLOAT64, "--size", 16, "-o", old
    with cli.start(*words, preexec_fn=allow_interrupt, stdout=subprocess.DEVNULL) as process:
        send(process, np.ones(15).tobytes())
        wait_until(lambda: daemon.status()["jobs_done"] > done, "the first piece")
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_S) == -signal.SIGINT
    assert old.read_text() == "old\n"


def test_a_stream_that_goes_bad_keeps_the_frames_before(cli):
    samples = random_array(1, "float64", 40)
    words = "spectrum", *RAW_FLOAT64, "--size", 16, "-o", "out.npy"
    assert "frames before" in cli.refusal(*words, feed=samples.tobytes()[:-1])
    assert_close(cli.load("out.npy"), oracle.spectrum(samples, 16), ROUNDING)
