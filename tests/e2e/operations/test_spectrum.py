"""Transforms over several axes, and spectra."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import WINDOWS, assert_close, random_array, seeds, spectrum
from wire import Refused, decode, inline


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


def test_frames_whose_tail_is_split(client):
    """Plans take them in batches of 16, 4 and 1."""
    values = random_array(4, "float32", (1 << 17) + 20 * 64)
    for average in (None, 3):
        options = {"size": 1 << 17, "hop": 64, "average": average}
        actual = client.run("spectrum", values, place="array", **options)
        assert_close(actual, spectrum(values, **options), 128)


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
