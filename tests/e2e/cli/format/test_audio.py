"""How the griddle command reads audio other than plain WAV, and writes WAV and FLAC."""

import ctypes
import gzip
import io
import wave

import numpy as np
import pytest
from cli_support import Cli, library_or_skip, wav_bytes
from oracle import assert_same, random_array

# As in sndfile.h.
WAV, AIFF, AU, W64, FLAC, CAF, OGG, MPEG = (n << 16 for n in (1, 2, 3, 0xB, 0x17, 0x18, 0x20, 0x23))
SPHERE = 7 << 16
S8, PCM_16, PCM_24, PCM_32, FLOAT, DOUBLE = 1, 2, 3, 4, 6, 7
IMA_ADPCM, MS_ADPCM, VORBIS, OPUS, ALAC_24, LAYER_3 = 0x12, 0x13, 0x60, 0x64, 0x72, 0x82
WRITE = 0x20
RATE = 48_000

TONES = np.sin(2 * np.pi * np.outer(np.arange(RATE), [750, 1500]) / RATE)


class Info(ctypes.Structure):
    _fields_ = [("frames", ctypes.c_int64)] + [
        (name, ctypes.c_int) for name in ("rate", "channels", "format", "sections", "seekable")
    ]


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    library_or_skip(tree, "libsndfile.so.1")
    cli = Cli(tree, cpu_daemon.socket, tmp_path)
    yield cli
    cli.remove_names()


@pytest.fixture
def encode(tree, tmp_path):
    """Takes frames by channels: floats, or integers that fill the top of an int32."""
    library = library_or_skip(tree, "libsndfile.so.1")
    library.sf_open.restype = ctypes.c_void_p

    def encode(samples, kind):
        path, info = tmp_path / "sound", Info(0, RATE, samples.shape[1], kind)
        file = ctypes.c_void_p(library.sf_open(bytes(path), WRITE, ctypes.byref(info)))
        if not file:
            pytest.skip(f"this libsndfile cannot write the format {kind:#x}")
        write = library.sf_write_int if samples.dtype == np.int32 else library.sf_write_double
        write(file, samples.ctypes, ctypes.c_int64(samples.size))
        library.sf_close(file)
        return path.read_bytes()

    return encode


def decoded(cli, data):
    """From a file and a pipe alike."""
    cli.output("put", "sound", cli.write("in", data))
    cli.output("put", "piped", feed=data)
    assert_same(cli.array("get", "piped"), cli.array("get", "sound"))
    return cli.array("get", "sound")


@pytest.mark.parametrize(
    ("kind", "bits"),
    [
        *((container | PCM_16, 16) for container in (FLAC, AIFF, AU, W64, CAF, SPHERE)),
        *((container | S8, 8) for container in (FLAC, AIFF)),
        (FLAC | PCM_24, 24),
        (AIFF | PCM_24, 24),
        (CAF | ALAC_24, 24),
        (AIFF | PCM_32, 32),
    ],
)
def test_lossless_audio_gives_what_its_wav_would(cli, encode, kind, bits):
    top = np.int32(TONES[:20_000] * (2**31 - 1))
    top[0] = -(2**31), 2**31 - 1
    top &= -1 << (32 - bits)
    expected = {8: np.uint8((top >> 24) + 128), 16: np.int16(top >> 16)}.get(bits, top)
    assert_same(decoded(cli, encode(top, kind)), expected)
    assert_same(cli.array("sort", "in"), np.sort(expected, axis=0))
    assert_same(cli.array("sort", "in", "--column", 2), np.sort(expected[:, 1]))


@pytest.mark.parametrize(("kind", "dtype"), [(AIFF | FLOAT, "float32"), (AU | DOUBLE, "float64")])
def test_floats_are_neither_scaled_nor_clipped(cli, encode, kind, dtype):
    assert_same(decoded(cli, encode(3 * TONES, kind)), (3 * TONES).astype(dtype))


@pytest.mark.parametrize(
    "kind", [OGG | VORBIS, OGG | OPUS, MPEG | LAYER_3, WAV | IMA_ADPCM, WAV | MS_ADPCM]
)
def test_lossy_audio_gives_16_bits(cli, encode, kind):
    """At full scale the decoders overshoot, which must not wrap around."""
    samples = decoded(cli, encode(0.999 * TONES, kind))
    assert samples.dtype == np.int16 and RATE <= len(samples) < RATE + 4096
    assert np.abs(samples[2000 : RATE - 2000] / 32768 - TONES[2000:-2000]).max() < 0.2
    text = cli.text("spectrum", "in", "--size", 64, "--average", "--column", 2, "--frequencies")
    frequencies, powers = np.loadtxt(io.StringIO(text)).T
    assert frequencies[powers.argmax()] == 1500


def test_compressed_audio_may_be_compressed_again(cli, encode):
    data = encode(TONES / 2, FLAC | PCM_16)
    assert_same(decoded(cli, gzip.compress(data)), decoded(cli, data))


@pytest.mark.parametrize("kind", [FLAC | PCM_16, OGG | VORBIS])
def test_damaged_audio_is_refused(cli, encode, kind):
    data = encode(np.random.default_rng(1).uniform(-0.5, 0.5, (4 * RATE, 1)), kind)
    middle = len(data) // 2
    assert "damaged" in cli.refusal("sort", feed=data[:middle] + b"junk" + data[middle + 4 :])
    assert "cannot be read" in cli.refusal("sort", feed=data[:20])


def test_a_short_flac_is_refused_and_plain_samples_have_a_notice(cli, encode):
    assert "truncated" in cli.refusal("sort", feed=encode(TONES / 2, FLAC | PCM_16)[:-500])
    for container in [AIFF, AU, W64, SPHERE]:
        done = cli.run("sort", feed=encode(TONES / 2, container | PCM_16)[:-400])
        assert "cut short" in done.stderr and done.stdout.count(b"\n") == RATE - 100


@pytest.mark.parametrize("kind", [OGG | VORBIS, OGG | OPUS])
def test_a_short_ogg_has_a_notice(cli, encode, kind):
    data = encode(np.random.default_rng(1).uniform(-0.5, 0.5, (4 * RATE, 1)), kind)
    assert cli.run("sort", feed=data).stderr == ""
    last_page = data.rindex(b"OggS")
    for end in [last_page, last_page + 10, last_page + 28, len(data) - 1]:
        done = cli.run("sort", feed=data[:end])
        assert done.returncode == 0 and "cut short" in done.stderr
        assert 2 * RATE < done.stdout.count(b"\n") < 4 * RATE


@pytest.mark.parametrize("container", [CAF, W64])
def test_a_header_that_is_repeated_is_not_taken_for_samples(cli, encode, container):
    header, whole = (encode(samples, container | PCM_16) for samples in (TONES[:0], TONES / 2))
    data = 2 * header + whole[len(header) :] + whole[: len(header)]
    assert "copies of its header" in cli.refusal("sort", feed=data)


def test_an_mp3_that_states_no_length_is_read_to_its_end(cli, encode):
    """Its first frames are the largest, so their size suggests too few."""
    samples = np.zeros((4 * RATE, 1))
    samples[:RATE] = np.random.default_rng(1).uniform(-0.5, 0.5, (RATE, 1))
    data = encode(samples, MPEG | LAYER_3)
    without_length = data[data.index(data[:2], data.index(b"Xing") + 150) :]
    tag = b"TAG" + bytes(125)
    assert len(decoded(cli, data + tag)) == len(samples)
    assert 0 <= len(decoded(cli, without_length + tag)) - len(samples) < 4096
    done = cli.run("sort", feed=without_length[:-10])
    assert "cut short" in done.stderr and done.stdout.count(b"\n") > len(samples) - 9000


@pytest.mark.parametrize("kind", [OGG | VORBIS, MPEG | LAYER_3])
def test_recordings_that_were_joined_are_refused(cli, encode, kind):
    data = encode(np.random.default_rng(1).uniform(-0.5, 0.5, (RATE, 1)), kind)
    assert "joined" in cli.refusal("sort", feed=data * 2)


def test_a_short_mp3_after_a_long_one_is_not_taken_for_a_tag(cli, encode):
    noise = np.random.default_rng(1).uniform(-0.5, 0.5, (10 * RATE, 1))
    long, short = (encode(samples, MPEG | LAYER_3) for samples in (noise, noise[: RATE // 2]))
    for between in [b"", b"TAG" + bytes(125)]:
        assert "joined" in cli.refusal("sort", feed=long + between + short)
    assert len(decoded(cli, long + b"APETAGEX" + bytes(len(short)))) == len(noise)


def test_a_wav_that_goes_on_after_its_end_has_a_notice(cli):
    data = wav_bytes(np.zeros(3000, "int16"))
    done = cli.run("sort", cli.write("joined", 2 * data))
    assert done.stdout == b"0\n" * 3000 and f"the last {len(data)} bytes" in done.stderr
    assert cli.run("sort", cli.write("tagged", data + b"TAG" + bytes(125))).stderr == ""


def written(cli, values, name, rate="8k"):
    cli.output("put", "values", cli.save("in.npy", values), "--rate", rate)
    return cli.run("get", "values", "-o", name)


@pytest.mark.parametrize(
    ("name", "dtype", "back"),
    [
        *(("a.wav", dtype, dtype) for dtype in ["uint8", "int16", "int32", "float32", "float64"]),
        *(("a.flac", dtype, dtype) for dtype in ["uint8", "int16", "int32"]),
        ("a.wav", "int8", "int16"),
        ("a.wav", "uint16", "int32"),
        ("a.flac", "int8", "int16"),
    ],
)
@pytest.mark.parametrize("shape", [(0,), (1,), (200_001, 3)])
def test_audio_output_reads_back_the_same(cli, name, dtype, back, shape):
    values = random_array(1, dtype, shape)
    values = values & -256 if (name, dtype) == ("a.flac", "int32") else values
    assert written(cli, values, name).stderr == ""
    assert_same(decoded(cli, (cli.folder / name).read_bytes()), values.astype(back))


def test_a_wav_output_has_the_rate_of_its_input_and_may_be_piped(cli):
    values = random_array(1, "int16", (500, 2))
    data = cli.output("sort", "--out-format", "wav", feed=wav_bytes(values, 11_025))
    with wave.open(io.BytesIO(data)) as reader:
        assert reader.getparams()[:4] == (2, 2, 11_025, 500)
        assert reader.readframes(500) == np.sort(values, axis=0).tobytes()


@pytest.mark.filterwarnings("error::UserWarning")
def test_scipy_reads_a_wav_of_floats_without_a_warning(cli):
    written(cli, TONES, "out.wav")
    rate, values = pytest.importorskip("scipy.io.wavfile").read(cli.folder / "out.wav")
    assert rate == 8000
    assert_same(values, TONES)


def test_an_inverse_transform_gives_the_sound_back(cli):
    values = random_array(1, "int16", 500)
    cli.output("rfft", "-o", "@bins", feed=wav_bytes(values))
    cli.output("irfft", "@bins", "-o", "out.wav")
    np.testing.assert_allclose(
        decoded(cli, (cli.folder / "out.wav").read_bytes()), values, atol=1e-6
    )
    assert "give --rate" in cli.refusal("irfft", "@bins", "--size", 250, "-o", "out.wav")
    cli.output("irfft", "@bins", "--size", 250, "-o", "out.wav", "--rate", "4kHz")
    assert (cli.folder / "out.wav").read_bytes()[24:28] == (4000).to_bytes(4, "little")


def test_pairs_become_two_channels(cli):
    cli.output("put", "radio", "--dtype", "ci16", "--rate", "2.048M", feed=b"\1\0\2\0\3\0\4\0")
    data = cli.output("get", "radio", "--out-format", "wav")
    assert data == wav_bytes(np.int16([[1, 2], [3, 4]]), 2_048_000)


@pytest.mark.parametrize(
    ("name", "values", "rate", "cause"),
    [
        ("a.wav", [1, 2**31], 1, "item 1 of the result is 2147483648, which does not fit"),
        ("a.flac", [-32769], 8000, "is -32769, which does not fit"),
        ("a.flac", np.int32([256, 1]), 8000, "top 24 bits"),
        ("a.flac", [0.5], 8000, "FLAC cannot hold float64; .wav can"),
        ("a.wav", [1j], 8000, "cannot hold complex128"),
        ("a.wav", np.ones((2, 2000)), 8000, "has shape 2,2000"),
        ("a.wav", np.ones((2, 2, 2)), 8000, "has shape 2,2,2"),
        ("a.wav", [1], 0.5, "whole number of samples a second"),
        ("a.flac", [1], "2.048M", "rate"),
    ],
)
def test_what_audio_cannot_hold_is_refused(cli, name, values, rate, cause):
    old = cli.write(name, "old")
    done = written(cli, values, name, rate)
    assert done.returncode == 1 and cause in done.stderr, done.stderr
    assert old.read_text() == "old" and cli.files() == [name, "in.npy"]


def test_a_spectrum_is_not_sound(cli):
    assert "not sound" in cli.refusal("spectrum", "--size", 4, "-o", "a.wav", status=2)
