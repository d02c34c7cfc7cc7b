"""The kernels that transform lines along any axis, and that convert them for a plan."""

import numpy as np
import pytest
from oracle import assert_transform, random_array

NAMES = ["fft", "ifft", "rfft", "irfft"]
# Every radix in a first pass and in a last, and last radices that have no butterfly.
LENGTHS = [2, 3, 4, 5, 17, 25, 34, 36, 49, 64, 81, 100, 121, 127, 169, 210, 256]


def check(client, name, values, size=None, axes=(1,), norm=None):
    options = {"size": size, "axes": list(axes), "norm": norm}
    assert_transform(client.run(name, values, place="array", **options), name, values, **options)


def lines(name, single, shape):
    real, complex_ = ("float32", "complex64") if single else ("float64", "complex128")
    return random_array(shape[1], real if name == "rfft" else complex_, shape)


@pytest.mark.memcheck
@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_every_radix_whole_cropped_and_padded(own_kernels, name, single):
    for turn, length in enumerate(LENGTHS):
        items = [length, length + 3, length // 3 + 1][turn % 3]
        for outer, inner in [(3, 1), (2, 3)]:
            check(own_kernels, name, lines(name, single, (outer, items, inner)), [length])


@pytest.mark.memcheck
@pytest.mark.gpu_sized
@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_tiles_that_end_within_the_lines(own_kernels, name, single):
    for shape in [
        (700, 15, 1),
        (2, 8, 1100),
        (2, 1001, 37),
        (23, 240, 3),
        (1, 2048, 9),
        (3, 8192, 1),
    ]:
        check(own_kernels, name, lines(name, single, shape), [shape[1]], norm="ortho")


@pytest.mark.memcheck
@pytest.mark.gpu_sized
@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
def test_lines_too_long_for_one_sweep(own_kernels, dtype):
    for shape, length in [((2, 8192, 9), 8192), ((1, 5000, 21), 13_000), ((2, 70_001, 1), 70_000)]:
        check(own_kernels, "ifft", random_array(length, dtype, shape), [length])


@pytest.mark.memcheck
@pytest.mark.gpu_sized
def test_a_line_of_three_sweeps(own_kernels):
    check(own_kernels, "ifft", random_array(1, "complex64", (1, 3000, 1)), [1 << 23])


@pytest.mark.memcheck
@pytest.mark.gpu_sized
@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("name", ["rfft", "irfft"])
def test_real_lines_too_long_for_one_sweep(own_kernels, name, single):
    for shape, length in [((2, 65_536, 1), 65_536), ((1, 3000, 17), 37 * 225)]:
        check(own_kernels, name, lines(name, single, shape), [length], norm="ortho")


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_rows_of_reals_go_in_pairs_only_where_pairs_are_aligned(own_kernels, dtype):
    length, item_bytes = 70_000, np.dtype(dtype).itemsize
    room = own_kernels.zeros(dtype, [2 * length + 1])
    for bins, offset in [(3000, 0), (length // 2 + 1, 0), (length // 2 + 1, item_bytes)]:
        values = lines("irfft", dtype == "float32", (2, bins))
        source = own_kernels.upload(values)
        out = room | {"offset": offset, "dtype": dtype, "shape": [2, length]}
        own_kernels.call("irfft", {"in": source, "out": out, "size": length})
        assert_transform(
            own_kernels.download(out, 2 * length * item_bytes), "irfft", values, length
        )


@pytest.mark.memcheck
@pytest.mark.gpu_sized
@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_lengths_that_become_convolutions(own_kernels, name, single):
    """The last two take two sweeps each way, and five real lines go in two unequal halves."""
    for shape, length in [
        ((37, 131, 1), 131),
        ((2, 300, 5), 262),
        ((3, 40, 1), 17 * 19),
        ((2, 2400, 1), 2311),
        ((5, 20_011, 1), 20_011),
        ((1, 2500, 19), 2 * 2003),
    ]:
        check(own_kernels, name, lines(name, single, shape), [length])


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("name", NAMES)
def test_the_scale_is_applied_once_whichever_axes_have_a_kernel(own_kernels, name, norm):
    """No backend has one for a length of 1, and only a GPU has one for 1,031."""
    for shape in [(4, 1, 1031), (1031, 3, 2), (1, 4, 6)]:
        check(own_kernels, name, lines(name, True, shape), list(shape), (0, 1, 2), norm)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "uint64", "float32"])
def test_items_that_are_converted_first(own_kernels, dtype):
    values = random_array(5, dtype, (61, 12, 5))
    for name in NAMES:
        for length in (7, 30):
            check(own_kernels, name, values, [length])


@pytest.mark.parametrize("name", NAMES)
def test_a_nan_stays_in_its_line(own_kernels, name):
    values = lines(name, True, (2, 48, 5))
    values[1, 1, 2] = np.nan
    result = own_kernels.run(name, values, axes=[1], size=[48])
    assert np.argwhere(np.isnan(result).any(axis=1)).tolist() == [[1, 2]]


@pytest.mark.racecheck
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_passes_share_a_tile(own_kernels, name):
    for shape in [(2, 512, 1), (1, 510, 3), (2, 75, 2), (2, 131, 1)]:
        check(own_kernels, name, lines(name, True, shape), [shape[1]])
