"""The kernels for short transforms and spectra."""

import numpy as np
import pytest
from oracle import assert_close, assert_transform, random_array, spectrum
from wire import decode, inline

TILE_ITEMS, LEAST_BLOCKS = 4096, 2048
# Every radix, in a first pass and in a later one.
LENGTHS = [64, 75, 81, 96, 100, 128, 216, 256, 500, 512, 625, 1000, 1024, 3000, 4096]
SAMPLES = ["uint8", "int8", "int16", "float32", "complex64"]


def samples(dtype, shape):
    """And the options that they need."""
    iq = "int" in dtype
    return random_array(1, dtype, (*shape[:-1], shape[-1] * (1 + iq))), {"iq": iq}


def check_rows(client, rows, length):
    values = random_array(length, "complex64", (rows, length))
    for name, norm in [("fft", "ortho"), ("ifft", "backward"), ("ifft", "forward")]:
        assert_transform(
            client.run(name, values, norm=norm, place="array"), name, values, norm=norm
        )


@pytest.mark.memcheck
@pytest.mark.parametrize("length", LENGTHS)
def test_a_row_and_a_little_over_two_tiles(own_kernels, length):
    for rows in (1, 2 * (TILE_ITEMS // length) + 1):
        check_rows(own_kernels, rows, length)


def test_every_length_of_small_factors_and_those_beside_the_limits(own_kernels):
    smooth = [length for length in range(60, TILE_ITEMS + 1) if 30**12 % length == 0]
    for length in [*smooth, 63, 4097, 4320]:
        values = random_array(length, "complex64", (2, length))
        assert_transform(own_kernels.run("ifft", values), "ifft", values)


@pytest.mark.parametrize("frames", [3, 4, 5])
def test_counts_around_where_the_kernels_take_over(client, frames):
    check_rows(client, frames, 1024)
    values, kind = samples("int8", (9, frames * 256))
    options = {"size": 256, "average": True} | kind
    assert_close(client.run("spectrum", values, **options), spectrum(values, **options), 128)


def test_a_nan_stays_in_its_row(own_kernels):
    values = random_array(2, "complex64", (9, 256))
    values[4, 7] = np.nan
    result = own_kernels.run("ifft", values)
    assert np.isnan(result[4]).all()
    assert_transform(np.delete(result, 4, 0), "ifft", np.delete(values, 4, 0))


def test_in_place(own_kernels):
    values = random_array(3, "complex64", (70, 1000))
    array = own_kernels.upload(values)
    own_kernels.call("ifft", {"in": array, "out": array})
    assert_transform(own_kernels.download(array, values.nbytes), "ifft", values)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", SAMPLES)
@pytest.mark.parametrize("size", [64, 75, 1000, 1024, 4096])
def test_spectra_whose_means_end_anywhere_in_a_tile(own_kernels, dtype, size):
    values, kind = samples(dtype, (2, 20_000))
    for more in (
        {"shift": dtype != "float32"},
        {"average": True, "window": "hamming"},
        {"average": 3, "hop": size // 2 + 1},
        {"average": 1, "hop": size + 7},
    ):
        options = {"size": size} | kind | more
        actual = own_kernels.run("spectrum", values, place="array", **options)
        assert_close(actual, spectrum(values, **options), 128)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("size", [21, 131])
def test_spectra_whose_frames_are_cut_first(own_kernels, dtype, size):
    values = random_array(size, dtype, (3, 1500))
    for more in ({}, {"hop": size // 2, "average": True}, {"hop": size + 7, "average": 3}):
        options = {"size": size} | more
        actual = own_kernels.run("spectrum", values, place="array", **options)
        assert_close(actual, spectrum(values, **options), 128)


@pytest.mark.parametrize("average", [None, True, 7])
@pytest.mark.gpu_sized
def test_enough_frames_for_a_block_to_take_several_tiles(own_kernels, average):
    values, kind = samples("int16", (600_000,))
    options = {"size": 256, "hop": 17, "average": average} | kind
    actual = own_kernels.run("spectrum", values, place="array", **options)
    assert_close(actual, spectrum(values, **options), 128)


def test_a_stream_carries_an_unfinished_mean(own_kernels):
    values, stream = random_array(4, "complex64", 50_000), next(own_kernels.ids)
    options = {"size": 500, "hop": 123, "average": 11}
    results = [
        decode(own_kernels.call("spectrum", {"in": inline(part), role: stream, **options}))
        for role, part in zip(
            ["new_stream", "stream", "stream"], np.split(values, [9000, 9700]), strict=True
        )
    ]
    assert_close(np.concatenate(results), spectrum(values, **options), 128)


@pytest.mark.racecheck
@pytest.mark.parametrize("size", [256, 1000])
def test_an_even_and_an_odd_number_of_passes(own_kernels, size):
    check_rows(own_kernels, 5, size)
    values, kind = samples("int16", (6000,))
    options = {"size": size, "average": 2} | kind
    assert_close(own_kernels.run("spectrum", values, **options), spectrum(values, **options), 128)


@pytest.mark.racecheck
@pytest.mark.parametrize("size", [256, 1000])
@pytest.mark.gpu_sized
def test_a_second_tile_after_an_even_and_an_odd_number_of_passes(own_kernels, size):
    values, kind = samples("int16", (size + LEAST_BLOCKS * (TILE_ITEMS // size),))
    options = {"size": size, "hop": 1, "average": True} | kind
    assert_close(own_kernels.run("spectrum", values, **options), spectrum(values, **options), 128)
