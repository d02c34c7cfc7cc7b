"""How the griddle command knows radio samples: by a header, a name or SigMF metadata. And how it
writes a spectrum's frequencies."""

import gzip
import io
import json

import numpy as np
import pytest
from cli_support import (
    ROUNDING,
    Cli,
    library_or_skip,
    npy_bytes,
    send,
    wav_bytes,
)
from oracle import assert_close, assert_same, random_array, spectrum

from cli.format.test_compressed import tarred
from cli.format.test_wav import FLOAT
from cli.format.test_wav import wav_bytes as wav_of_bytes

SPECTRUM = "spectrum", "--size", 16
PAIRS = {"cu8": "uint8", "ci8": "int8", "cs8": "int8", "ci16": "int16", "cs16": "int16"}


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    for name in ["libsndfile.so.1", "libjansson.so.4", "libarchive.so.13"]:
        library_or_skip(tree, name)
    cli = Cli(tree, cpu_daemon.socket, tmp_path)
    yield cli
    cli.remove_names()


def as_complex(pairs):
    centre = np.iinfo(pairs.dtype).max / 2 if pairs.dtype.kind == "u" else 0
    return (pairs[..., 0] - float(centre)) + 1j * (pairs[..., 1] - float(centre))


def assert_spectrum(result, samples):
    assert_close(result, spectrum(samples, 16).astype(result.dtype), ROUNDING)


@pytest.mark.parametrize("dtype", PAIRS)
def test_pairs_behind_a_header(cli, dtype):
    pairs = random_array(1, PAIRS[dtype], (800, 2))
    files = [npy_bytes(pairs), npy_bytes(pairs.ravel()), npy_bytes(np.asfortranarray(pairs))]
    if PAIRS[dtype] != "int8":
        files.append(wav_of_bytes(pairs.tobytes(), pairs.itemsize, 2))
        files.append(wav_of_bytes(pairs.tobytes(), pairs.itemsize, 2, length=0))
    for data in files:
        cli.output("put", "plain", cli.write("in", data))
        cli.output("put", "pairs", "in", "--dtype", dtype)
        assert_spectrum(cli.array(*SPECTRUM, "@pairs"), as_complex(pairs))
        for words in [["in"], ["@plain"], ["-"], ["-", "--repeat", 2]]:
            cli.run(*SPECTRUM, *words, "--dtype", dtype, "-o", "out.npy", feed=data)
            assert_spectrum(cli.load("out.npy"), as_complex(pairs))
            (cli.folder / "out.npy").unlink()


def test_a_stereo_wav_of_floats_may_be_complex(cli):
    pairs = np.float32(random_array(1, "int16", (80, 2)))
    data = wav_of_bytes(pairs.tobytes(), 4, 2, FLOAT)
    assert_spectrum(cli.array(*SPECTRUM, "--dtype", "complex64", feed=data), pairs @ [1, 1j])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy_bytes(np.zeros((64, 2), "float32")), "holds float32, not pairs of int16"),
        (npy_bytes(np.zeros((2, 64), "int16")), "has shape 2,64, but I, Q pairs need"),
        (npy_bytes(np.zeros(65, "int16")), "has shape 65"),
        (wav_bytes(np.zeros(64)), "two channels, and this has 1"),
        (wav_bytes(np.zeros((64, 4))), "two channels, and this has 4"),
        (b"PAR1\x15" + bytes(251), "Parquet"),
    ],
    ids=range(6),
)
def test_what_is_not_pairs_is_refused(cli, data, cause):
    assert cause in cli.refusal(*SPECTRUM, "--dtype", "ci16", feed=data)


@pytest.mark.parametrize("extension", [*PAIRS, "cf32", "cfile", "fc32", "cf64"])
def test_a_name_gives_the_dtype(cli, extension):
    dtype = PAIRS.get(extension, "float64" if extension == "cf64" else "float32")
    pairs = random_array(1, PAIRS.get(extension, "int16"), (80, 2))
    path = cli.write(f"a.{extension}", pairs.astype(dtype).tobytes())
    assert_spectrum(cli.array(*SPECTRUM, path), as_complex(pairs))
    assert_same(cli.array("sort", path, "--dtype", dtype), np.sort(pairs.astype(dtype), None))


def test_a_header_comes_before_the_name(cli):
    assert cli.text("sort", cli.save("a.cu8", [2, 1])) == "1\n2\n"
    assert "with --dtype uint8" in cli.refusal("sort", cli.write("a.cu8", b"\2\1"))


def metadata(datatype, captures=({},), **fields):
    fields = {"datatype": datatype, "sample_rate": 1600, "version": "1.0.0", **fields}
    captures = [{f"core:{k}": v for k, v in capture.items()} for capture in captures]
    fields = {f"core:{key}": value for key, value in fields.items()}
    return json.dumps({"global": fields, "captures": captures, "annotations": []}).encode()


def record(cli, data, *description, **fields):
    cli.write("a.sigmf-data", data)
    return cli.write("a.sigmf-meta", metadata(*description, **fields))


@pytest.mark.parametrize("form", "rc")
@pytest.mark.parametrize("order", ["_le", "_be"])
@pytest.mark.parametrize("code", ["f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8"])
def test_every_sigmf_datatype(cli, form, order, code):
    dtype = np.dtype(f"{'<' if order == '_le' else '>'}{code[0]}{int(code[1:]) // 8}")
    values = random_array(1, "int16" if code[0] == "f" else dtype.name, (3000, 2)).astype(dtype)
    path = record(cli, values.tobytes(), form + code + (order if dtype.itemsize > 1 else ""))
    if form == "c":
        assert_spectrum(cli.array(*SPECTRUM, path), as_complex(values))
    else:
        assert_same(cli.array("sort", path), np.sort(values.astype(dtype.name), None))


IQ = random_array(1, "int16", (160, 2))


def test_sigmf_by_any_of_its_names(cli):
    files = {"a/a.sigmf-data": IQ.tobytes(), "a/a.sigmf-meta": metadata("ci16_le")}
    record(cli, IQ.tobytes(), "ci16_le")
    cli.write("a.sigmf-data.gz", gzip.compress(IQ.tobytes()))
    cli.write("b.sigmf", tarred(files))
    cli.write("b.sigmf.gz", gzip.compress(tarred(files)))
    names = ["a", "a.sigmf-meta", "a.sigmf-data", "a.sigmf-data.gz", "b.sigmf", "b.sigmf.gz"]
    for name in [*names, "b.sigmf:a/a.sigmf-data"]:
        rows = np.loadtxt(io.StringIO(cli.text(*SPECTRUM, name, "--frequencies")))
        assert_same(rows[0], np.fft.ifftshift(np.arange(-800.0, 800, 100)))
        assert_spectrum(np.float32(rows[1:]), as_complex(IQ))
    assert_same(cli.array("sort", "a", "--dtype", "int16"), np.sort(IQ, None))
    assert "holds int16, not pairs of uint8" in cli.refusal(*SPECTRUM, "a", "--dtype", "cu8")


def test_sigmf_channels(cli):
    record(cli, IQ.tobytes(), "ri16_le", num_channels=2)
    assert_spectrum(cli.array(*SPECTRUM, "a"), IQ.T)
    record(cli, IQ.tobytes(), "ci16_le", num_channels=2)
    assert "2 channels of I, Q pairs; choose one with --column" in cli.refusal(*SPECTRUM, "a")
    assert_spectrum(cli.array(*SPECTRUM, "a", "--column", 2), as_complex(IQ[1::2]))
    assert "from 1 to 2" in cli.refusal(*SPECTRUM, "a", "--column", 3)


@pytest.mark.parametrize("dtype", ["i2", "i4"])
def test_sigmf_headers_are_not_samples(cli, dtype):
    datatype = f"ci{8 * int(dtype[1])}_le"
    cli.write("other.dat", b"RIFF....WAVE." + IQ.astype(dtype).tobytes() + b"end")
    record(cli, b"", datatype, [{"header_bytes": 13}, {}], dataset="other.dat", trailing_bytes=3)
    assert_spectrum(cli.array(*SPECTRUM, "a"), as_complex(IQ))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"{", "malformed SigMF metadata: line 1"),
        (b'{"global": {}}', "core:datatype"),
        (metadata("cf16_le"), "'cf16_le' is not supported"),
        (metadata("ci8", num_channels=0), "core:num_channels"),
        (metadata("ci8", sample_rate="fast"), "malformed"),
        (metadata("ci8", dataset="../b"), "has a folder"),
        (metadata("ci8", dataset="b"), "/b: No such file"),
        (metadata("ci8", [{}, {"header_bytes": 4}]), "capture 2 has core:header_bytes"),
        (metadata("ci8", [{"header_bytes": 999}]), "shorter than the headers"),
    ],
    ids=range(9),
)
def test_bad_sigmf_metadata(cli, text, cause):
    cli.write("a.sigmf-data", bytes(64))
    assert cause in cli.refusal(*SPECTRUM, cli.write("a.sigmf-meta", text))


def test_sigmf_data_without_its_metadata_needs_a_dtype(cli):
    path = cli.write("a.sigmf-data", IQ.tobytes())
    assert "is missing; without it, give --dtype" in cli.refusal(*SPECTRUM, path)
    assert_spectrum(cli.array(*SPECTRUM, path, "--dtype", "ci16"), as_complex(IQ))


@pytest.mark.parametrize("size", [7, 16])
@pytest.mark.parametrize("kind", ["real", "complex", "shifted"])
@pytest.mark.parametrize("piped", [False, True])
def test_frequencies(cli, size, kind, piped):
    samples = IQ[:, 0] if kind == "real" else as_complex(IQ)
    order = np.fft.fftshift if kind == "shifted" else lambda values, axes: values
    frequencies = (np.fft.rfftfreq if kind == "real" else np.fft.fftfreq)(size, 1 / 2.048e6)
    frequencies, powers = order(frequencies, -1), order(spectrum(samples, size), -1)
    data = npy_bytes(samples)
    words = ["spectrum", "-" if piped else cli.write("in", data), "--size", size]
    words += ["--rate", "2.048M", "--frequencies", *["--shift"] * (kind == "shifted")]

    rows = np.loadtxt(io.StringIO(cli.text(*words, feed=data)))
    np.testing.assert_allclose(rows, [frequencies, *powers])
    columns = np.loadtxt(io.StringIO(cli.text(*words, "--average", feed=data)))
    np.testing.assert_allclose(columns.T, [frequencies, powers.mean(0)])
    cli.output(*words, "--average", "--db", "-o", "out.csv", feed=data)
    table = np.genfromtxt(cli.folder / "out.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["frequency_hz"], frequencies)
    np.testing.assert_allclose(table["power_db"], 10 * np.log10(powers.mean(0)))


def test_live_frequencies_come_with_the_first_row(cli):
    words = "--size", 2, "--window", "none", "--frequencies", "--out-format", "tsv"
    with cli.start("spectrum", *words) as process:
        send(process, wav_of_bytes(b"\1\0\2\0", 2, length=0))
        assert [process.stdout.readline() for _ in "ab"] == [b"0.0\t4000.0\n", b"9.0\t1.0\n"]
        assert process.communicate(b"\2\0\2\0") == (b"16.0\t0.0\n", b"")


def test_frequencies_need_a_rate_and_text(cli):
    words = *SPECTRUM, cli.save("in.npy", IQ[:, 0]), "--frequencies"
    assert "give --rate" in cli.refusal(*words)
    for name in ["out.npy", "@out"]:
        assert "text output" in cli.refusal(*words, "--rate", 1, "-o", name, status=2)


@pytest.mark.parametrize(
    ("rate", "hertz"),
    [("44.1k", 44100), ("8KHz", 8000), ("1.001 MHz", 1001000), ("2G", 2e9), ("50hz", 50)],
)
def test_a_rate_may_have_a_prefix_and_its_unit(cli, rate, hertz):
    words = "spectrum", "--size", 2, "--frequencies", "--out-format", "csv", "--rate", rate
    assert cli.text(*words, feed="1\n2\n").startswith(f"0.0,{hertz / 2}\n")


@pytest.mark.parametrize("rate", ["k", "2m", "2Mk", "0k", "1e3k", "0x1k", "infk", "2 Hz "])
def test_other_rates_are_refused(cli, rate):
    assert "--rate" in cli.refusal(*SPECTRUM, "--frequencies", "--rate", rate, status=2)
