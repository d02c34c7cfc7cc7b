"""Random inputs, the accuracy that docs/operations.md promises, and NumPy's answers.

Each operation has one answer here, whose parameters are named as the protocol's keys are."""

import itertools

import numpy as np
from hypothesis import strategies

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
ORDERED = ["bool", *INTEGERS, "float32", "float64"]
DTYPES = [*ORDERED, "complex64", "complex128"]

UFUNCS = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
WINDOWS = {"hann": np.hanning, "hamming": np.hamming, "blackman": np.blackman, "none": np.ones}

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


def exact_values(seed, op, dtype, shape):
    """Floats whose sums and products are exact in any order, and NaNs for min and max."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "biu":
        return np.asarray(random_array(seed, dtype, shape) | (op == "prod" and kind != "b"))
    choices = {"sum": [-3, 0.5, 2], "prod": [1, -1]}.get(op, [*range(-99, 99), np.inf, np.nan])
    values = rng.choice(choices, shape)
    if kind == "c":
        values = values + 0j
        values = (
            values * rng.choice([1, 1j], shape)
            if op == "prod"
            else values + 1j * rng.integers(3, size=shape)
        )
    return np.asarray(values).astype(dtype)


def assert_same(actual, expected):
    """The same dtype, shape and bits."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected)
        raise AssertionError("equal values with other bits")


def assert_equal(actual, expected):
    """The same dtype, shape and values. All NaNs are equal, and so are the two zeros."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_scan(actual, values, exclusive=False, dtype=None):
    expected = scan(values, exclusive=exclusive, out_dtype=dtype)
    if expected.dtype.kind not in "fc":
        assert_same(actual, expected)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    share = (128 + np.arange(values.size) / 128) * np.finfo(actual.dtype).eps
    for part in (np.real, np.imag):
        exact = part(values).astype(np.longdouble)
        error = abs(part(actual) - scan(exact, exclusive=exclusive))
        assert np.all(error <= share * scan(abs(exact), exclusive=exclusive))


def assert_transform(actual, name, values, size=None, norm=None, axes=None):
    """Along one axis the bound holds for each line, and along several for the whole."""
    expected = transform(name, values, size, norm, axes)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    axes, sizes = axes_and_sizes(name, values, size, axes)
    share = 8 * np.finfo(actual.dtype).eps * np.sum(1 + np.log2(sizes))
    along = axes[0] if len(axes) == 1 else None
    error, result = (
        np.linalg.norm(each.astype("c16"), axis=along) for each in (actual - expected, expected)
    )
    assert np.all(error <= share * result)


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


def identity(op, dtype):
    if op not in ("min", "max"):
        return np.array({"prod": 1, "and": -1}.get(op, 0)).astype(dtype)
    if dtype.kind in "iu":
        return np.array(np.iinfo(dtype).max if op == "min" else np.iinfo(dtype).min, dtype)
    extreme = np.inf if op == "min" else -np.inf
    return np.array(
        {"b": op == "min", "f": extreme, "c": complex(extreme, extreme)}[dtype.kind], dtype
    )


def scan(
    values,
    op="sum",
    *,
    out_dtype=None,
    axis=None,
    initial=None,
    segments=None,
    by=None,
    reverse=False,
    exclusive=False,
    include_initial=False,
):
    dtype = np.dtype(out_dtype or UFUNCS[op].accumulate(np.zeros(1, values.dtype)).dtype)
    start = identity(op, dtype) if initial is None else np.asarray(initial).astype(dtype)
    order = slice(None, None, -1 if reverse else 1)
    kept = slice(None) if include_initial else slice(-1) if exclusive else slice(1, None)

    def scan_lines(lines):
        items = np.concatenate([np.broadcast_to(start, (1, *lines.shape[1:])), lines[order]])
        return UFUNCS[op].accumulate(items, dtype=dtype)[kept][order]

    if axis is not None:
        return np.moveaxis(scan_lines(np.moveaxis(values, axis, 0).astype(dtype)), 0, axis)
    if by is not None:
        by = by.ravel()
        is_new = (by[1:] != by[:-1]) & ~(np.isnan(by[1:]) & np.isnan(by[:-1]))
        segments = [0, *(1 + np.flatnonzero(is_new)), by.size]
    line = values.ravel().astype(dtype)
    cuts = itertools.pairwise([0, line.size] if segments is None else segments)
    return np.concatenate([scan_lines(line[first:end]) for first, end in cuts])


def argsort(keys, descending=False, *, axis=-1, then_by=(), segments=None):
    """`descending` is one flag for all keys, or a list of them."""
    columns = [keys, *then_by]
    directions = descending if isinstance(descending, list) else [descending] * len(columns)
    # Both ways of turning a key over reverse the order, keep ties, and leave NaN last.
    columns = [
        (-key if key.dtype.kind == "f" else ~key) if is_descending else key
        for key, is_descending in zip(columns, directions, strict=True)
    ]
    if segments is not None:
        columns.insert(0, segment_numbers(segments))
    if len(columns) == 1:
        return np.argsort(columns[0], axis, kind="stable")
    return np.lexsort(columns[::-1], axis)


def sort(keys, descending=False, *, axis=-1, values=None, **more_keys):
    order = argsort(keys, descending, axis=axis, **more_keys)
    if values is None:
        return np.take_along_axis(keys, order, axis)
    return np.take_along_axis(keys, order, axis), np.take_along_axis(values, order, axis)


def searchsorted(keys, values, side="left"):
    if keys.ndim == 1:
        return np.asarray(np.searchsorted(keys, values, side))
    return np.stack([searchsorted(*row, side) for row in zip(keys, values, strict=True)])


def gather(values, indices, axis=None, mode="raise", per_line=False):
    if per_line:
        return np.take_along_axis(
            values, gather(np.arange(values.shape[axis]), indices, 0, mode), axis
        )
    return np.asarray(np.take(values, indices.astype("int64"), axis, mode=mode))


def nonzero(values, coordinates=False):
    return np.argwhere(values) if coordinates else np.flatnonzero(values)


def interval(values, segments, length, from_=None, to=None, base=None):
    """The four differ in the starts that they are given. An expand has neither."""
    segments, owner = segments.astype("int64"), segment_numbers(segments)
    if from_ is None and to is None:
        return values[owner]
    rank = np.arange(owner.size) - segments[owner]
    source, target = (
        (segments if starts is None else starts.astype("int64"))[owner] + rank
        for starts in (from_, to)
    )
    out = np.zeros(length, values.dtype) if base is None else base.copy()
    out[target] = values[source]
    return out


def axes_and_sizes(name, values, size, axes):
    """Fills in a transform's defaults."""
    sizes = np.atleast_1d([-1] * len(axes or [0]) if size is None else size).tolist()
    axes = axes or list(range(-len(sizes), 0))
    usual = [values.shape[axis] for axis in axes]
    if name == "irfft":
        usual[-1] = 2 * (usual[-1] - 1)
    return axes, [usual[i] if each == -1 else each for i, each in enumerate(sizes)]


def in_double_precision(values):
    return values.astype("complex128" if values.dtype.kind == "c" else "float64")


def in_precision_of(result, is_single):
    return result.astype("c8" if result.dtype.kind == "c" else "f4") if is_single else result


def transform(name, values, size=None, norm=None, axes=None):
    axes, sizes = axes_and_sizes(name, values, size, axes)
    exact = getattr(np.fft, f"{name}n")(in_double_precision(values), sizes, axes, norm)
    return in_precision_of(exact, values.dtype.name in ("float32", "complex64"))


def spectrum(
    values, size, hop=None, window="hann", *, average=None, iq=False, shift=False, db=False, axis=-1
):
    samples = in_double_precision(np.moveaxis(values, axis, -1))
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
    if shift:
        power = np.fft.fftshift(power, -1)
    if db:
        power = 10 * np.log10(power)
    return in_precision_of(power, iq or values.dtype.name in ("float32", "complex64"))
