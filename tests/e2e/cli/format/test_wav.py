"""How the griddle command reads WAV files."""

import os
import struct

import numpy as np
import pytest
from cli_support import ROUNDING, Cli, in_native_order, send
from oracle import assert_close, assert_same, random_array, spectrum

PCM, ADPCM, FLOAT, ALAW = 1, 2, 3, 6


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    cli = Cli(tree, cpu_daemon.socket, tmp_path)
    message = cli.run("sort", feed=wav_bytes(b"\1\2", 1)).stderr
    if "needs libsndfile" in message:
        pytest.skip(message)
    return cli


def chunk(name, body, length=None):
    length = len(body) if length is None else length
    return name + struct.pack("<I", length) + body + bytes(len(body) % 2)


def wav_bytes(data, width, channels=1, tag=PCM, length=None, before=b"", after=b""):
    frame = width * channels
    fields = struct.pack("<HHIIHH", tag, channels, 8000, 8000 * frame, frame, 8 * width)
    body = b"WAVE" + chunk(b"fmt ", fields) + before + chunk(b"data", data, length) + after
    return chunk(b"RIFF", body, length)


def assert_reads(cli, data, expected):
    """Each channel, from a file and from a pipe."""
    path, expected = cli.write("sound", data), in_native_order(expected)
    channels = expected.reshape(len(expected), -1).T
    at = cli.save("at.npy", np.arange(len(expected)))
    for number, channel in enumerate(channels, 1):
        assert_same(cli.array("gather", path, at, "--column", number), channel)
    assert_same(cli.array("gather", "-", at, "--column", 1, feed=data), channels[0])
    ordered = np.sort(expected, axis=0, stable=True)
    assert_same(cli.array("sort", path), ordered)
    assert_same(cli.array("sort", feed=data), ordered)


def stored_samples(path, dtype, shape):
    """As scipy.io.wavfile.read gives them: 24 bits fill the top of an int32."""
    data = path.read_bytes()
    start = data.index(b"data") + 8
    count = int(np.prod(shape))
    if dtype[1:] != "i3":
        return np.frombuffer(data, dtype, count, start).reshape(shape)
    order = "big" if dtype[0] == ">" else "little"
    triples = [data[start + 3 * i :][:3] for i in range(count)]
    return np.int32([int.from_bytes(t, order, signed=True) << 8 for t in triples]).reshape(shape)


@pytest.mark.parametrize(
    ("name", "dtype", "shape"),
    [
        ("44100Hz-2ch-32bit-float-be", ">f4", (441, 2)),
        ("44100Hz-2ch-32bit-float-le", "<f4", (441, 2)),
        ("44100Hz-be-1ch-4bytes", ">i4", (4410,)),
        ("44100Hz-le-1ch-4bytes", "<i4", (4410,)),
        ("44100Hz-le-1ch-4bytes-rf64", "<i4", (4410,)),
        ("48000Hz-2ch-64bit-float-le-wavex", "<f8", (480, 2)),
        ("8000Hz-be-3ch-5S-24bit", ">i3", (5, 3)),
        ("8000Hz-le-3ch-5S-24bit", "<i3", (5, 3)),
        ("8000Hz-le-3ch-5S-24bit-rf64", "<i3", (5, 3)),
        ("8000Hz-le-2ch-1byteu", "<u1", (800, 2)),
    ],
)
def test_public_files(cli, shared_data, name, dtype, shape):
    path = shared_data / f"scipy-wav/test-{name}.wav"
    assert_reads(cli, path.read_bytes(), stored_samples(path, dtype, shape))


def test_a_public_mu_law_file_expands_to_int16(cli, shared_data):
    data = (shared_data / "scipy-wav/test-8000Hz-le-1ch-1byte-ulaw.wav").read_bytes()
    start = data.index(b"data") + 8
    codes = 255 - np.frombuffer(data, np.uint8, data[start - 4], start).astype(int)
    magnitudes = ((codes & 15) * 8 + 132 << (codes >> 4 & 7)) - 132
    assert_reads(cli, data, np.int16(np.where(codes & 128, -magnitudes, magnitudes)))


def test_a_tone_peaks_at_its_bin(cli, shared_data):
    path = shared_data / "scipy-wav/test-44100Hz-le-1ch-4bytes.wav"
    assert np.abs(cli.array("rfft", path)).argmax() == 100


def test_a_law_expands_to_int16(cli):
    assert_reads(cli, wav_bytes(b"\xd5\x55\xaa\x2a", 1, tag=ALAW), np.int16([8, -8, 32256, -32256]))


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("length", [None, 0, 0x7FFFF000, 0xFFFFFFFF])
def test_long_recordings_with_and_without_their_length(cli, width, length):
    values = random_array(1, "int16" if width == 2 else "int32", (100_001, 3)) & -256
    data = values.reshape(-1, 1).view(np.uint8)[:, -width:].tobytes()
    assert_reads(cli, wav_bytes(data, width, 3, length=length), values)


def test_other_chunks_are_not_samples(cli):
    around = {"before": chunk(b"JUNK", bytes(300_001)), "after": chunk(b"LIST", b"INFO")}
    assert_reads(cli, wav_bytes(b"\3\1\2", 1, **around), np.uint8([3, 1, 2]))
    assert cli.text("sort", feed=wav_bytes(b"", 2, **around)) == ""


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (wav_bytes(bytes(400), 2)[:30], "truncated inside its WAV header"),
        (wav_bytes(bytes(6), 2, 2), "ends 2 bytes into a frame of 4"),
        (wav_bytes(bytes(8), 2, 0), "cannot be read as WAV"),
        (wav_bytes(bytes(8), 2, tag=ADPCM), "cannot be read"),
    ],
    ids=["header", "frame", "channels", "compressed"],
)
def test_refusals(cli, data, cause):
    assert cause in cli.refusal("sort", feed=data)
    assert cause in cli.refusal("sort", cli.write("in.wav", data))


TAGS = chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"a recorder")) + chunk(b"id3 ", b"ID3\4\0")


def spectra(cli, data, *options, notice=""):
    """Of a file, of a pipe that is live if it can be, and of one that is not."""
    for words in [[cli.write("in", data)], [], ["--axis", 0]]:
        done = cli.run("spectrum", "--size", 16, *words, *options, "-o", "out.npy", feed=data)
        assert done.returncode == 0 and notice in done.stderr, done.stderr
        assert done.stderr.count("\n") == bool(notice)
        yield cli.load("out.npy")


@pytest.mark.parametrize("length", [0, 0x7FFF0000, 0xFFFFFFFF])
@pytest.mark.parametrize(("width", "channels"), [(1, 1), (2, 1), (3, 1), (2, 3)])
def test_tags_after_a_made_up_length_are_not_samples(cli, length, width, channels):
    dtype = {1: "uint8", 2: "int16", 3: "int32"}[width]
    values = random_array(1, dtype, (16 * 9 + 15, channels))
    values = values & -256 if width == 3 else values
    samples = values.reshape(-1, 1).view(np.uint8)[:, -width:].tobytes()
    data = wav_bytes(samples, width, channels, length=length, after=TAGS)
    assert_reads(cli, data, values if channels > 1 else values[:, 0])
    expected = spectrum(values[:, 0] - (128.0 if width == 1 else 0.0), 16)
    for result in spectra(cli, data, "--column", 1):
        assert_close(result, expected, ROUNDING)


def test_only_the_length_of_the_samples_may_be_made_up(cli):
    data = bytearray(wav_bytes(b"\2\0\1\0", 2, after=TAGS))
    data[40:44] = b"\xff" * 4
    assert_reads(cli, bytes(data), np.int16([2, 1]))


def test_samples_that_only_begin_like_tags_are_samples(cli):
    samples = TAGS + b"LIST\xff\xff\0\0LIST"
    assert_reads(cli, wav_bytes(samples, 2, length=0), np.frombuffer(samples, np.int16))


def test_tags_that_arrive_bit_by_bit_are_not_samples(cli):
    with cli.start("spectrum", "--size", 1) as process:
        send(process, wav_bytes(b"\3\0", 2, length=0) + TAGS[:2])
        assert process.stdout.readline() == b"9.0\n"
        assert process.communicate(TAGS[2:]) == (b"", b"")


@pytest.mark.parametrize(("length", "lost"), [(None, 3), (None, 4), (0xFFFFFFFF, 3)])
def test_a_file_that_is_cut_short_is_read_with_a_notice(cli, length, lost):
    values = random_array(1, "int16", (160, 2))
    data = wav_bytes(values.tobytes(), 2, 2, length=length)[:-lost]
    for path in [cli.write("cut.wav", data), "-"]:
        done = cli.run("scan", path, "-o", "out.npy", feed=data)
        assert done.returncode == 0 and "cut short" in done.stderr and "159" in done.stderr
        assert_same(cli.load("out.npy"), values[:-1].cumsum(0))
    for result in spectra(cli, data, "--column", 2, notice="cut short"):
        assert_close(result, spectrum(values[:-1, 1], 16), ROUNDING)


def test_a_piped_npy_header_that_a_short_recording_belies_is_a_failure(cli):
    data = wav_bytes(bytes(64), 2)[:-2]
    done = cli.run("spectrum", "--size", 16, "--out-format", "npy", feed=data)
    assert done.returncode == 1 and "promises more rows than came" in done.stderr


def test_24_bits_in_4_bytes_are_read_as_int32(cli):
    values = random_array(1, "int32", (500, 2)) & -256
    data = bytearray(wav_bytes(values.tobytes(), 4, 2))
    data[34] = 24
    assert_reads(cli, bytes(data), values)


def test_the_spectrum_of_8_bits_is_centred(cli):
    values = random_array(1, "uint8", (40_000, 2))
    data, expected = wav_bytes(values.tobytes(), 1, 2), spectrum(values.T - 128.0, 16)
    for result in spectra(cli, data, "--column", 2):
        assert_close(result, expected[1], ROUNDING)
    cli.output("put", "sound", feed=data)
    try:
        for source in ["in", "@sound"]:
            assert_close(cli.array("spectrum", source, "--size", 16), expected, ROUNDING)
        part = cli.array("spectrum", "@sound[16:48]", "--size", 16, "--column", 1)
        assert_close(part, expected[0, 1:3], ROUNDING)
        assert_same(cli.array("get", "sound"), values)
    finally:
        cli.remove_names()
    plain = cli.array("spectrum", cli.save("in.npy", values[:, 0]), "--size", 16)
    assert_close(plain, spectrum(values[:, 0], 16), ROUNDING)


def test_a_channel_must_exist(cli):
    message = cli.refusal("sort", "--column", 3, feed=wav_bytes(bytes(8), 2, 2))
    assert "no channel '3'; its channels count from 1 to 2" in message


def test_a_live_recording_is_read_as_it_arrives(cli):
    frames = np.float32([[0, 1]] * 4).tobytes()
    with cli.start("spectrum", "--size", 4, "--window", "none", "--column", 2) as process:
        for piece in (wav_bytes(frames, 4, 2, FLOAT, length=0x7FFFFFFF), frames):
            os.write(process.stdin.fileno(), piece)
            assert process.stdout.readline() == b"16.0 0.0 0.0\n"
        assert process.communicate() == (b"", b"")


def test_the_library_is_loaded_only_for_wav(cli):
    cli.env["LD_DEBUG"] = "files"
    assert "libsndfile" not in cli.run("sort", feed="1\n").stderr
    assert "libsndfile" in cli.run("sort", feed=wav_bytes(b"\1\2", 1)).stderr
