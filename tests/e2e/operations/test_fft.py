"""The four transforms."""

import numpy as np
import pytest
from oracle import assert_same, assert_transform, random_array
from wire import Refused, decode, inline

TRANSFORMS = ["fft", "ifft", "rfft", "irfft"]


def input_for(name, single, shape):
    real, complex_ = ("float32", "complex64") if single else ("float64", "complex128")
    return random_array(shape[-1], real if name == "rfft" else complex_, shape)


@pytest.mark.memcheck
@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("length", [256, 15])
def test_batches_on_and_between_the_rungs(client, name, single, length):
    for rows in (1, 3, 4, 5, 15, 16, 17, 23):
        values = input_for(name, single, (rows, length))
        assert_transform(client.run(name, values, size=length, place="array"), name, values, length)


@pytest.mark.parametrize("name", ["ifft", "irfft"])
def test_a_batch_of_more_than_one_chunk(client, name):
    values = input_for(name, True, (4096 + 7, 4096 if name == "ifft" else 2049))
    assert_transform(client.run(name, values, place="array"), name, values)


def test_a_tail_that_would_redo_much_is_split(client):
    """Plans take real rows this long, and 21 rows are batches of 16, 4 and 1."""
    values = input_for("rfft", True, (21, 1 << 17))
    assert_transform(client.run("rfft", values, place="array"), "rfft", values)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_axes_that_are_cropped_beside_others_that_are_padded(client, name):
    values = input_for(name, True, (8, 8, 8))
    for axes in ([0, 1, 2], [2, 1, 0], [1, 0, 2]):
        for size in ([3, 8, 15], [15, 3, 8], [1, 2, 3]):
            result = client.run(name, values, axes=axes, size=size)
            assert_transform(result, name, values, size, axes=axes)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_later_axes_that_are_cropped_before_the_first_pass(client, name):
    values = input_for(name, True, (2, 64, 96, 96))
    options = {"axes": [1, 2, 3], "size": [16, 24, 60]}
    assert_transform(client.run(name, values, place="array", **options), name, values, **options)


@pytest.mark.parametrize("shape", [(100, 100), (300, 1000)])
def test_each_axis_is_scaled_before_the_next_can_overflow(client, shape):
    result = client.run("ifft", np.full(shape, 1e35, "complex64"), axes=[0, 1], place="array")
    np.testing.assert_allclose(result[0, 0], 1e35, rtol=1e-4)
    assert np.isfinite(result).all()


def test_more_rows_than_a_grid_dimension(client):
    values = input_for("rfft", True, (70_001, 3))
    assert_transform(client.run("rfft", values, place="buffer"), "rfft", values)


@pytest.mark.parametrize("length", [2**20, 100_003])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_long_transforms(client, name, length):
    values = input_for(name, name in ("fft", "irfft"), (length,))
    assert_transform(client.run(name, values, size=length, place="buffer"), name, values, length)


@pytest.mark.parametrize("n", [151, 1208, 6140])
def test_large_prime_factors(client, n):
    k = np.arange(1, n)
    spectrum = client.run("fft", np.arange(n, dtype="float64"))
    np.testing.assert_allclose(spectrum[1:], -n / 2 + 0.5j * n / np.tan(np.pi * k / n), rtol=1e-9)


def test_irfft_of_a_spectrum_that_is_not_hermitian(client):
    result = client.run("irfft", np.array([4 + 9j, 0, 8 - 5j]), size=4)
    np.testing.assert_allclose(result, [3, -1, 3, -1], atol=1e-14)


def test_irfft_leaves_its_input_alone(client):
    values = input_for("irfft", False, (4, 513))
    array = client.upload(values)
    first, second = (decode(client.call("irfft", {"in": array})) for _ in range(2))
    assert_transform(first, "irfft", values)
    assert_same(second, first)
    assert_same(client.download(array), values)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [256, 15])
def test_real_data_one_item_into_an_array(client, dtype, length):
    values = random_array(6, dtype, 3 * length + 2)
    array = client.upload(values)
    inner = {**array, "dtype": dtype, "shape": [3, length], "offset": values.itemsize}
    spectrum = decode(client.call("rfft", {"in": inner}))
    assert_transform(spectrum, "rfft", values[1:-1].reshape(3, length))

    client.call("irfft", {"in": inline(2 * spectrum), "out": inner, "size": length})
    after = client.download(array)
    assert_transform(after[1:-1].reshape(3, length), "irfft", 2 * spectrum, length)
    assert_same(after[[0, -1]], values[[0, -1]])


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("length", [256, 15, 127])
def test_a_nan_stays_in_its_row(client, name, length):
    values = input_for(name, True, (4, length))
    values[1, 1] = np.nan
    result = client.run(name, values, size=length)
    assert np.isnan(result[1]).any()
    assert_transform(result[[0, 2, 3]], name, values[[0, 2, 3]], length)


def test_in_place(client):
    values = input_for("ifft", True, (23, 256))
    array = client.upload(values)
    client.call("ifft", {"in": array, "out": array})
    assert_transform(client.download(array), "ifft", values)


def test_empty_batch_and_empty_transform(client):
    assert_same(client.run("rfft", np.zeros((0, 10))), np.zeros((0, 6), "complex128"))
    assert_same(client.run("fft", np.zeros((2, 0)), size=8), np.zeros((2, 8), "complex128"))
    for name, values in [("fft", np.zeros(0)), ("irfft", np.zeros(1)), ("rfft", np.zeros((3, 0)))]:
        with pytest.raises(Refused, match="invalid: .* length 0"):
            client.run(name, values)


def test_the_sunspot_cycle(client, shared_data):
    path = shared_data / "statsmodels/sunspots.csv"
    activity = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1]
    assert 1 + np.argmax(abs(client.run("rfft", activity))[1:]) == 28
