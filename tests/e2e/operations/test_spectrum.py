"""Transforms over several axes, and spectra."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import assert_close, places, random_array, seeds
from wire import Refused, decode, inline

WINDOWS = {"hann": np.hanning, "hamming": np.hamming, "blackman": np.blackman, "none": np.ones}
few_lengths = st.sampled_from([1, 2, 3, 8, 15])


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@given(
    seed=seeds,
    dtype=st.sampled_from(["int16", "float32", "float64", "complex64", "complex128"]),
    shape=st.lists(few_lengths, min_size=1, max_size=4),
    sizes=st.none() | st.lists(few_lengths, min_size=3, max_size=3),
    norm=st.sampled_from(["backward", "ortho", "forward"]),
    place=places,
)
def test_several_axes_in_any_order(client, name, seed, dtype, shape, sizes, norm, place):
    rng, values = np.random.default_rng(seed), random_array(seed, dtype, shape)
    axes = (rng.permutation(len(shape))[: rng.integers(1, 4)] - len(shape) * (seed % 2)).tolist()
    sizes = sizes and sizes[: len(axes)]
    assume(not (name == "rfft" and "complex" in dtype))
    assume(sizes or name != "irfft" or shape[axes[-1]] > 1)
    expected = getattr(np.fft, name + "n")(values, sizes, axes, norm)
    actual = client.run(name, values, axes=axes, size=sizes, norm=norm, place=place)
    assert_close(actual, expected, 8 * 4 * (1 + np.log2(15)))


@pytest.mark.memcheck
def test_sizes_alone_mean_the_last_axes(client):
    values = random_array(1, "complex64", (3, 15, 8))
    expected = np.fft.irfftn(values, [15, 8], [1, 2])
    assert_close(client.run("irfft", values, size=[-1, 8], place="array"), expected, 64)
    for options, cause in [
        ({"axes": [0, -3]}, "twice"),
        ({"axes": [0, 1], "size": 4}, "1 lengths"),
    ]:
        with pytest.raises(Refused, match=cause):
            client.run("fft", values, **options)


def spectrum(values, size, hop=None, window="hann", average=None, iq=False, shift=False, axis=-1):
    single = iq or values.dtype.name in ("float32", "complex64")
    samples = np.moveaxis(values, axis, -1).astype("c16" if values.dtype.kind == "c" else "f8")
    if iq:
        samples = samples - 127.5 * (values.dtype == "uint8")
        samples = samples[..., ::2] + 1j * samples[..., 1::2]
    starts = np.arange(0, samples.shape[-1] - size + 1, hop or size)
    frames = samples[..., starts[:, None] + np.arange(size)]
    frames = frames * (WINDOWS[window](size + 1)[:-1] if size > 1 else 1)
    power = abs((np.fft.fft if samples.dtype.kind == "c" else np.fft.rfft)(frames)) ** 2
    if average is True:
        power = power.mean(-2)
    elif average:
        rows = starts.size // average
        whole = power[..., : rows * average, :]
        power = whole.reshape(*power.shape[:-2], rows, average, power.shape[-1]).mean(-2)
    return (np.fft.fftshift(power, -1) if shift else power).astype("f4" if single else "f8")


@st.composite
def spectra(draw):
    dtype = draw(
        st.sampled_from(["uint8", "int8", "int16", "float32", "float64", "complex64", "complex128"])
    )
    iq = "int" in dtype and draw(st.booleans())
    return dtype, {
        "size": draw(st.sampled_from([1, 8, 15, 256])),
        "hop": draw(st.none() | st.integers(5, 300)),
        "window": draw(st.sampled_from(list(WINDOWS))),
        "average": draw(st.sampled_from([None, True, 1, 3, 40])),
        "iq": iq,
        "shift": (iq or "complex" in dtype) and draw(st.booleans()),
    }


@pytest.mark.memcheck
@given(seeds, spectra(), st.integers(0, 900), st.sampled_from([(), (2,), (3, 1)]), places)
def test_spectrum_is_its_formula(client, seed, kind, pairs, channels, place):
    dtype, options = kind
    assume(options["average"] is not True or pairs >= options["size"])
    axis = seed % (len(channels) + 1)
    values = random_array(seed, dtype, (*channels[:axis], 2 * pairs, *channels[axis:]))
    place = "array" if place == "buffer" and options["hop"] else place
    actual = client.run("spectrum", values, axis=axis, place=place, **options)
    assert_close(actual, spectrum(values, axis=axis, **options), 128)


@pytest.mark.memcheck
@given(seeds, spectra(), st.lists(st.integers(0, 400), min_size=1, max_size=6))
def test_a_stream_is_one_long_spectrum(client, seed, kind, pairs):
    dtype, options = kind
    assume(sum(pairs) >= options["size"])
    values, stream = random_array(seed, dtype, 2 * sum(pairs)), next(client.ids)
    requests = [
        client.send(
            "spectrum", {"in": inline(part), "stream" if i else "new_stream": stream, **options}
        )
        for i, part in enumerate(np.split(values, 2 * np.cumsum(pairs)[:-1]))
    ]
    results = [decode(client.result(request)) for request in requests]
    client.release(stream)
    actual = results[-1] if options["average"] is True else np.concatenate(results)
    assert_close(actual, spectrum(values, **options), 128)


def test_more_frames_than_one_chunk(client):
    values, options = (
        random_array(2, "float32", 4096 * 64 + 9000),
        {"size": 4096, "hop": 64, "average": 1000},
    )
    assert_close(
        client.run("spectrum", values, place="array", **options), spectrum(values, **options), 128
    )


def test_decibels(client):
    values = random_array(3, "float64", 64)
    decibels = client.run("spectrum", values, size=8, db=True)
    np.testing.assert_allclose(decibels, 10 * np.log10(spectrum(values, 8)), atol=1e-9)
    assert np.all(client.run("spectrum", np.zeros(8), size=8, db=True) == -np.inf)


def test_radio_samples(client, shared_data):
    samples = np.fromfile(shared_data / "dump1090/modes1.bin", "uint8")
    options = {"size": 1024, "iq": True, "average": True, "shift": True}
    assert_close(client.run("spectrum", samples, **options), spectrum(samples, **options), 128)


@pytest.mark.parametrize(
    ("dtype", "options", "cause"),
    [
        ("float32", {}, "needs one size"),
        ("float32", {"size": 0}, "needs one size"),
        ("float32", {"size": 16, "average": True}, "no frame to average: 9 samples"),
        ("float32", {"size": 4, "shift": True}, "one-sided"),
        ("float32", {"size": 4, "iq": True}, "not float32"),
        ("int8", {"size": 4, "iq": True}, "pairs, and there are 9"),
    ],
)
def test_options_that_do_not_fit(client, dtype, options, cause):
    with pytest.raises(Refused, match=f"invalid: .*{cause}"):
        client.run("spectrum", np.zeros(9, dtype), **options)
