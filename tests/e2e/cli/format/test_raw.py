"""How the griddle command reads raw binary, single columns of binary arrays, and live streams."""

import os
import signal

import numpy as np
import pytest
from cli_support import ROUNDING, in_native_order, npy_bytes
from oracle import DTYPES, assert_close, assert_same, random_array, spectrum

RAW = ("--format", "raw", "--dtype")
POWERS = ("--size", 4, "--window", "none")
WIDE_ENCODINGS = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def assert_reads(cli, data, expected, *options):
    """From a file and from a pipe, with no item missing or left over."""
    count = expected.size
    at = cli.save("at.npy", np.arange(-count, 0).reshape(expected.shape))
    expected = in_native_order(expected)
    assert_same(cli.array("gather", cli.write("in", data), at, *options), expected)
    at = cli.save("at.npy", np.arange(count).reshape(expected.shape))
    assert_same(cli.array("gather", "-", at, *options, feed=data), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [1, 150_001])
def test_every_dtype(cli, dtype, count):
    values = random_array(1, dtype, count)
    assert_reads(cli, values.tobytes(), values, *RAW, dtype)


def test_raw_bytes_are_never_taken_for_another_format(cli):
    data = npy_bytes(np.arange(3))
    assert_reads(cli, data, np.frombuffer(data, np.uint8), *RAW, "uint8")
    assert cli.text("sort", *RAW, "uint8", feed=b"") == ""


@pytest.mark.parametrize("dtype", ["complex64", "float32", "int16", "uint8"])
def test_a_dtype_alone_means_raw_unless_the_content_is_text(cli, dtype):
    values = random_array(1, dtype, 500)
    assert_reads(cli, values.tobytes(), values, "--dtype", dtype)
    for text in [b"1\n2\n3\n4\n", *("\ufeff1\n2\n3\n4".encode(e) for e in WIDE_ENCODINGS)]:
        assert_reads(cli, text, np.array([1, 2, 3, 4], dtype), "--dtype", dtype)


def test_text_with_a_stray_zero_byte_is_not_taken_for_raw(cli):
    assert cli.text("sort", "--dtype", "int16", feed=b"10\n20\n3\0\n4\n5\n") == "3\n4\n5\n10\n20\n"


@pytest.mark.parametrize(
    "start",
    [
        b"\x1f\x8b",
        b"\x1f\x8b\x08\0",
        b"\xff\xfb\x90\x64",
        b"\xff\xf1",
        b"\x28\xb5\x2f\xfd\x7f",
        b"\x04\x22\x4d\x18",
        b"\xff\xfe",
        b"\xfe\xff",
        b"\x93NUM",
        *(b'BZh9 ID3\3 PK\3\4 fLaC OggS RIFF PAR1 {" [1,'.split()),
    ],
)
def test_noise_may_begin_like_a_short_signature(cli, start):
    data = start + np.random.default_rng(1).integers(60, 200, 4096 - len(start), "u1").tobytes()
    pairs = np.frombuffer(data, np.uint8) - 127.5
    expected = spectrum(pairs.view(complex), 64).astype("float32")
    words = "spectrum", "--size", 64
    assert_close(cli.array(*words, cli.write("noise.cu8", data)), expected, ROUNDING)
    cli.output(*words, "--dtype", "cu8", "-o", "out.npy", feed=data)
    assert_close(cli.load("out.npy"), expected, ROUNDING)
    assert_reads(cli, data, np.frombuffer(data, np.complex64), "--dtype", "complex64")


def test_a_shape_makes_rows(cli):
    data = np.int16([3, 1, 2, 9, 8, 7]).tobytes()
    assert cli.text("sort", *RAW, "int16", "--shape", "2,3", feed=data) == "1 2 3\n7 8 9\n"
    assert cli.text("sort", *RAW, "int16", "--shape", "2,3", "--column", 2, feed=data) == "1\n8\n"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ((*RAW, "int32"), 1, "ends 2 bytes into an item of 4"),
        ((*RAW, "int16", "--shape", "2,2"), 1, "has 10 bytes, but --shape and --dtype need 8"),
        ((*RAW, "int16", "--shape", "2,3"), 1, "has 10 bytes, but --shape and --dtype need 12"),
        ((*RAW, "int16", "--shape", f"{2**62},4"), 2, "too large"),
        (("--format", "raw"), 2, "needs --dtype"),
        (("--shape", "5"), 2, "give --format raw"),
        (("--format", "npy"), 1, "does not begin as .npy"),
        (("--format", "wav"), 1, "does not begin as WAV"),
    ],
)
def test_refusals(cli, options, status, cause):
    assert cause in cli.refusal("sort", *options, feed=bytes(10), status=status)
    assert cause in cli.refusal("sort", cli.write("in", bytes(10)), *options, status=status)


def test_a_long_pipe_waits_on_disk_and_leaves_nothing_there(cli):
    values = random_array(1, "uint8", (33 << 20) + 1)
    at = cli.save("at.npy", [0, 32 << 20, -1])
    cli.env["TMPDIR"] = str(cli.folder)
    picked = cli.array("gather", "-", at, *RAW, "uint8", feed=values.tobytes())
    assert_same(picked, values[[0, 32 << 20, -1]])
    assert cli.files() == ["at.npy"]
    cli.env["TMPDIR"] = str(cli.folder / "missing")
    assert "TMPDIR" in cli.refusal("gather", "-", at, *RAW, "uint8", feed=values.tobytes())


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<i2", ">f8", "<c8"])
@pytest.mark.parametrize("rows", [2, 140_001])
def test_a_column_of_a_npy_file(cli, order, dtype, rows):
    values = np.asarray(random_array(1, dtype[1:], (rows, 3)), dtype, order=order)
    for column in (0, 2):
        assert_reads(cli, npy_bytes(values), values[:, column], "--column", column + 1)


def test_a_column_must_exist(cli):
    path = cli.save("in.npy", np.ones((2, 3)))
    for column in (0, 4, "x"):
        assert "count from 1 to 3" in cli.refusal("sort", path, "--column", column)
    assert "3 dimensions" in cli.refusal("sort", "--column", 1, feed=npy_bytes(np.ones((2, 2, 2))))


@pytest.mark.parametrize("shape", [(3001, 3001), (3, 3_000_001), (2, 2901, 2903)])
def test_fortran_order_larger_than_the_band_that_is_held(cli, shape):
    values = np.arange(np.prod(shape)).reshape(shape)
    at = np.append(np.arange(0, values.size, 1009), values.size - 1)
    path = cli.save("in.npy", np.asfortranarray(values))
    assert_same(cli.array("gather", path, cli.save("at.npy", at)), at)
    path.unlink()


def test_radio_samples(cli, shared_data):
    path = shared_data / "dump1090/modes1.bin"
    assert cli.array("scan", path, *RAW, "uint8")[-1] == 90921644
    pairs = np.fromfile(path, np.uint8).astype(float) - 127.5
    expected = np.abs(np.fft.fft(pairs.view(complex).reshape(-1, 4))) ** 2
    powers = cli.array("spectrum", path, "--dtype", "cu8", *POWERS)
    np.testing.assert_allclose(powers, expected, rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize(
    ("options", "pieces"),
    [
        ((*RAW, "int16"), [b"\1\0\1\0\1\0\1\0\2", b"\0\2\0\2\0\2\0"]),
        (("--dtype", "int16"), [b"\1\0" * 4, b"\2\0" * 4]),
        (("--dtype", "int16"), [b"1\n" * 4, b"2\n" * 4]),
        (("--column", "v"), [b"t,v\n0,1\n1,1\n2,1\n3,1\n4,", b"2\n5,2\n6,2\n7,2\n"]),
        ((), [npy_bytes(np.int16([1] * 4 + [2] * 4))[:-7], b"\0\2\0\2\0\2\0"]),
    ],
)
def test_a_stream_is_read_as_it_arrives(cli, options, pieces):
    with cli.start("spectrum", *POWERS, *options) as process:
        for piece, power in zip(pieces, (16, 64), strict=True):
            os.write(process.stdin.fileno(), piece)
            assert process.stdout.readline() == f"{power}.0 0.0 0.0\n".encode()
        assert process.communicate() == (b"", b"")
    assert process.returncode == 0


def test_a_radio_that_has_sent_one_short_frame_is_not_waited_for(cli):
    with cli.start("spectrum", "--size", 1, "--dtype", "cs8") as process:
        os.write(process.stdin.fileno(), b"\3\4")
        assert process.stdout.readline() == b"25.0\n"
        assert process.communicate() == (b"", b"")


def test_a_stream_that_ends_inside_a_pair_is_refused(cli):
    done = cli.run("spectrum", *POWERS, "--dtype", "ci16", feed=bytes(18))
    assert done.returncode == 1 and "ends 2 bytes into an item of 4" in done.stderr


def test_an_interrupted_stream_leaves_a_valid_npy_file(cli):
    with cli.start("spectrum", *POWERS, *RAW, "int16", "-o", "out.npy") as process:
        # More than the pipe and every buffer hold, so some frames have been written.
        process.stdin.write(np.ones(24 << 20, np.int16).tobytes())
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        process.wait()
    frames = np.load(cli.folder / "out.npy")
    assert len(frames) > 0 and (frames == [16, 0, 0]).all()
    assert (cli.folder / "out.npy").stat().st_size == 128 + frames.nbytes
