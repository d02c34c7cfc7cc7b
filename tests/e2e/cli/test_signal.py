"""A name remembers its time axis, I, Q pairs and rate, and so gives what its file gives."""

import numpy as np
import pytest
from cli_support import ROUNDING, Cli, skip_unless_it_can_plot, wav_bytes
from oracle import assert_close, assert_same, random_array, spectrum

STEREO = random_array(1, "int16", (40_000, 2))
RADIO = random_array(1, "uint8", 4096)
TIME = {"time_axis": 0}
SOUND = {"time_axis": 0, "rate": 8000.0}


@pytest.fixture
def cli(tree, daemon, tmp_path):
    cli = Cli(tree, daemon.socket, tmp_path)
    cli.output("put", "w", cli.write("w.wav", wav_bytes(STEREO)))
    cli.output("put", "r", cli.write("r.cu8", RADIO.tobytes()), "--dtype", "cu8", "--rate", 2.4e6)
    cli.write("picks", "1\n0\n1\n")
    cli.save("grid.npy", np.int64([[0, 1], [1, 1]]))
    cli.write("halves", "0\n7\n40000\n")
    yield cli
    cli.remove_names()


def assert_alike(result, expected):
    if expected.dtype.kind in "fc":
        assert_close(result, expected, ROUNDING)
    else:
        assert_same(result, expected)


@pytest.mark.parametrize(
    "line",
    [
        *(f"{job} IN" for job in ("scan", "sort", "argsort", "fft", "ifft", "rfft", "irfft")),
        "argsort IN IN --column 2",
        "gather IN picks",
        "spectrum IN --size 64",
        "rfft IN --size 100",
        "fft IN --size 8,2",
        "scan IN --axis 1",
        "rfft IN --axes -1",
        "rfft IN --column 2",
        "spectrum IN --size 64 --column 1 --average",
        "sort IN --column 2 --segments halves",
        "interval expand IN --column 1 --segments each.npy",
    ],
)
@pytest.mark.parametrize("rows", [slice(None), slice(5, 1006)], ids=["whole", "range"])
def test_a_recording_gives_what_its_file_gives(cli, line, rows):
    count = len(STEREO[rows])
    cli.write("w.wav", wav_bytes(STEREO[rows]))
    cli.write("halves", f"0\n7\n{count}\n")
    cli.save("each.npy", np.arange(count + 1))
    name = "@w[5:1006]" if rows.start else "@w"
    expected = cli.array(*line.replace("IN", "w.wav").split())
    assert_alike(cli.array(*line.replace("IN", name).split()), expected)


def test_channels_are_transformed_along_time(cli):
    assert_close(cli.array("rfft", "@w"), np.fft.rfft(STEREO, axis=0), ROUNDING)
    cli.output("rfft", "@w", "-o", "@bins")
    assert_close(cli.array("irfft", "@bins"), STEREO.astype(float), ROUNDING)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("searchsorted @w picks", "choose one with --column"),
        ("sort @w --segments halves", "choose one with --column"),
        ("scan @w --column 3", "channels count from 1 to 2"),
        ("spectrum @r --size 16 --column 1", "no columns"),
        ("fft @r", "--dtype uint8"),
        ("argsort @w[:8] @r[:8]", "I, Q pairs"),
        ("spectrum @r[1:65] --size 16", "must be even"),
        ("put other @r[:3]", "must be even"),
        ("spectrum @r --size 16 --dtype ci8", "holds uint8"),
    ],
)
def test_what_would_mix_channels_or_pairs_is_refused(cli, line, cause):
    assert cause in cli.refusal(*line.split())


def test_radio_samples_stay_pairs(cli):
    samples = (RADIO - 127.5).view(complex)
    cli.output("put", "copy", "@r[200:]")
    for name, part in (("@r", samples), ("@r[10:-10]", samples[5:-5]), ("@copy", samples[100:])):
        expected = np.fft.fftshift(spectrum(part, 16), -1).astype("float32")
        assert_close(cli.array("spectrum", name, "--size", 16, "--shift"), expected, ROUNDING)


def test_the_halves_of_pairs_can_be_read_as_numbers(cli):
    assert_same(cli.array("get", "r[1:4]"), RADIO[1:4])
    assert_same(cli.array("sort", "@r", "--dtype", "uint8"), np.sort(RADIO))
    real = cli.array("spectrum", "@r", "--dtype", "uint8", "--size", 16)
    assert_close(real, spectrum(RADIO, 16), ROUNDING)


@pytest.mark.parametrize(
    ("line", "signal"),
    [
        ("put out @w", SOUND),
        ("put out @w[3:]", SOUND),
        ("put out @w --column 2", SOUND),
        ("put out w.wav --rate 5", {"time_axis": 0, "rate": 5.0}),
        ("put out @r", {"iq": True, "rate": 2.4e6}),
        ("put out @r --dtype uint8", {"rate": 2.4e6}),
        ("put out picks", None),
        ("get w -o @out", SOUND),
        ("scan @w -o @out", SOUND),
        ("scan w.wav -o @out --repeat 2", SOUND),
        ("rfft @w -o @out", SOUND),
        ("rfft @w -o @out --axes=-2", SOUND),
        ("rfft @w -o @out --axes 1", None),
        ("irfft @w -o @out --size 79999", SOUND),
        ("ifft @w -o @out --size 50", TIME),
        ("sort @w -o @out", TIME),
        ("argsort @w -o @out --axis -1", SOUND),
        ("sort @w --values @w --values-out @out -o keys.npy", TIME),
        ("gather @w picks -o @out", TIME),
        ("gather @w picks -o @out --axis 1", SOUND),
        ("gather @w grid.npy -o @out", None),
        ("spectrum @w --size 16 -o @out", None),
        ("spectrum @r --size 16 -o @out", None),
        ("searchsorted @w picks --column 1 -o @out", None),
    ],
)
def test_a_result_keeps_what_still_holds(cli, client, line, signal):
    cli.output("put", "out", "@r")
    done = cli.run(*line.split())
    assert done.returncode == 0, done.stderr
    assert client.call("lookup", {"name": "out"}).get("signal") == signal


def test_writing_a_range_keeps_the_signal(cli, client):
    cli.output("put", "w[:2]", cli.save("rows.npy", STEREO[:2]))
    assert client.call("lookup", {"name": "w"})["signal"] == SOUND
    assert "whole array" in cli.refusal("put", "w[:2]", "rows.npy", "--rate", 5, status=2)


@pytest.mark.parametrize(
    ("line", "file", "name"),
    [
        ("rfft", "w.wav", "@w"),
        ("spectrum --size 64 --column 2", "w.wav", "@w"),
        ("rfft --rate 100", "w.wav", "@w"),
        ("spectrum --size 64", "r.cu8 --dtype cu8 --rate 2.4e6", "@r"),
    ],
)
def test_plots_have_the_rate(cli, line, file, name):
    skip_unless_it_can_plot()

    def labels(source):
        cli.output(*line.split(), *source.split(), "--plot", "plot.svg")
        picture = (cli.folder / "plot.svg").read_text().replace(source.split()[0], "IN")
        return [row for row in picture.splitlines() if "<text" in row]

    assert labels(name) == labels(file)
    assert "Hz" in "".join(labels(name))
