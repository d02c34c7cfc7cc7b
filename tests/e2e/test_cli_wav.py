"""How the griddle command reads WAV files."""

import os
import struct

import numpy as np
import pytest
from oracle import assert_same, random_array
from test_cli_support import Cli, in_native_order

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
        (wav_bytes(bytes(400), 2)[:-2], "promises 400 bytes of data, but only 398"),
        (wav_bytes(bytes(400), 2)[:30], "truncated inside its WAV header"),
        (wav_bytes(bytes(6), 2, 2, length=0xFFFFFFFF), "ends 2 bytes into a frame of 4"),
        (wav_bytes(bytes(8), 2, 0), "cannot be read as WAV"),
        (wav_bytes(bytes(8), 2, tag=ADPCM), "cannot be read as WAV"),
    ],
    ids=["data", "header", "frame", "channels", "compressed"],
)
def test_refusals(cli, data, cause):
    assert cause in cli.refusal("sort", feed=data)
    assert cause in cli.refusal("sort", cli.write("in.wav", data))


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
