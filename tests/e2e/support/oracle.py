"""Random inputs, NumPy's answers, and the accuracy that docs/operations.md promises."""

import numpy as np
from hypothesis import strategies

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
ORDERED = ["bool", *INTEGERS, "float32", "float64"]
DTYPES = [*ORDERED, "complex64", "complex128"]

places = strategies.sampled_from(["inline", "buffer", "array"])
seeds = strategies.integers(0, 2**32 - 1)


def random_array(seed, dtype, shape):
    """Integers span their whole range; floats are normally distributed."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def awkward_keys(seed, dtype, shape):
    """Keys with many ties and extremes; floats get both zeros, and several kinds of NaN."""
    rng, keys = np.random.default_rng(seed), random_array(seed, dtype, shape)
    if keys.dtype.kind == "b":
        return keys
    if keys.dtype.kind == "f":
        limits = np.finfo(dtype)
        nans = np.array([np.nan, -np.nan] * 2, dtype)
        nans.view(f"u{nans.itemsize}")[2:] += np.array([5, 9], f"u{nans.itemsize}")
        special = np.array(
            [0.0, -0.0, np.inf, -np.inf, limits.smallest_subnormal, limits.min], dtype
        )
        special = np.concatenate([special, nans])
    else:
        special = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    special = rng.permutation(special)[: rng.integers(1, special.size + 1)]
    return np.where(
        rng.random(shape) < rng.choice([0.01, 0.4, 1]), rng.choice(special, shape), keys
    )


def assert_same(actual, expected):
    """The same dtype, shape and bits."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected)
        raise AssertionError("equal values with other bits")


def argsort(keys, descending):
    if not descending:
        return np.argsort(keys, kind="stable")
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        return np.argsort(keys, stable=True, descending=True)
    # Both reverse the order, keep ties, and leave NaN last.
    return np.argsort(-keys if keys.dtype.kind == "f" else ~keys, kind="stable")


def sort(keys, descending):
    return np.take_along_axis(keys, argsort(keys, descending), -1)


def cumsum(values, exclusive, dtype=None):
    sums = np.cumsum(values, dtype=dtype)
    return np.concatenate([np.zeros(1, sums.dtype), sums])[:-1] if exclusive else sums


def assert_scan(actual, values, exclusive=False, dtype=None):
    expected = cumsum(values, exclusive, dtype)
    if expected.dtype.kind not in "fc":
        assert_same(actual, expected)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    share = (128 + np.arange(values.size) / 128) * np.finfo(actual.dtype).eps
    for part in (np.real, np.imag):
        exact = part(values).astype(np.longdouble)
        error = abs(part(actual) - cumsum(exact, exclusive))
        assert np.all(error <= share * cumsum(abs(exact), exclusive))


def assert_transform(actual, name, values, size=None, norm=None):
    transform = getattr(np.fft, name)
    expected = transform(values, size, norm=norm)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    exact = transform(values.astype("c16" if values.dtype.kind == "c" else "f8"), size, norm=norm)
    length = size or max(values.shape[-1], actual.shape[-1])
    share = 8 * np.finfo(actual.dtype).eps * (1 + np.log2(length))
    error = np.linalg.norm(actual - exact, axis=-1)
    assert np.all(error <= share * np.linalg.norm(exact, axis=-1))


def random_segments(seed, count):
    """Offsets with empty, tiny and long segments."""
    rng = np.random.default_rng(seed)
    cuts = rng.integers(0, count + 1, rng.choice([0, 3, count // 2 + 2]))
    return np.sort(np.concatenate([[0, count], cuts, cuts[:2]])).astype(
        rng.choice(["int32", "uint64"])
    )


def offsets_of(lengths, dtype="int64"):
    return np.concatenate([[0], np.cumsum(lengths)]).astype(dtype)


def segment_numbers(segments):
    """The segment of each item."""
    lengths = np.diff(segments.astype("int64"))
    return np.repeat(np.arange(lengths.size), lengths)


def assert_close(actual, expected, share):
    """The same dtype and shape, and a Euclidean error within `share` epsilons of the result."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bound = share * np.finfo(actual.dtype).eps * np.linalg.norm(expected.ravel())
    assert np.linalg.norm((actual - expected).ravel()) <= bound
