"""NumPy's answers for reduce, and how near a result must be to them."""

import warnings

import numpy as np
from oracle import assert_equal, random_array

PICKS = ["min", "max", "argmin", "argmax"]
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "any", "all", "count", *PICKS]


def items_for(seed, reduction, dtype, shape, nan_share=0.0):
    """Items whose result says something: products stay finite, and extremes are tied."""
    rng, values = np.random.default_rng(seed), random_array(seed, dtype, shape)
    if reduction == "prod" and values.dtype.kind in "fc":
        values = np.asarray(1 + values / 64, dtype)
    elif reduction == "prod" and values.dtype.kind in "iu":
        values |= 1
    elif reduction in ("any", "count"):
        values[rng.random(shape) < 0.9] = 0
    elif reduction == "all":
        values[rng.random(shape) < 0.01] = 0
    elif reduction in PICKS and values.dtype.kind in "fc":
        values = np.asarray(values.round(1))
    if values.dtype.kind in "fc":
        values[rng.random(shape) < nan_share] = np.nan
    return values


def fold_rows(rows, reduction, skip_nan=False, correction=0):
    """Along the last axis. Floats are folded with more precision than a result has."""
    if reduction in ("any", "all", "count"):
        truth = np.where(skip_nan & (rows != rows), reduction == "all", rows != 0)
        return getattr(np, reduction.replace("count", "count_nonzero"))(truth, axis=-1)
    is_exact = reduction in PICKS or (reduction in ("sum", "prod") and rows.dtype.kind in "biu")
    if not is_exact:
        rows = rows.astype(np.clongdouble if rows.dtype.kind == "c" else np.longdouble)
    options = {"ddof": correction} if reduction in ("var", "std") else {}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return getattr(np, "nan" * skip_nan + reduction)(rows, axis=-1, **options)


def fold(values, reduction, over=None, segments=None, **options):
    axes = sorted(np.arange(values.ndim)[slice(None) if over is None else over].reshape(-1))
    kept = [length for axis, length in enumerate(values.shape) if axis not in axes]
    length = int(np.prod([values.shape[axis] for axis in axes]))
    rows = np.moveaxis(values, axes, range(-len(axes), 0)).reshape([*kept, length])
    if segments is None:
        return np.asarray(fold_rows(rows, reduction, **options))
    parts = [fold_rows(part, reduction, **options) for part in np.split(rows, segments[1:-1], -1)]
    return np.stack(parts, axes[0] if axes else 0)


def reduced_dtype(dtype, reduction):
    return np.int64 if reduction == "count" else getattr(np, reduction)(np.ones(1, dtype)).dtype


def reduce(values, reduction, **options):
    return fold(values, reduction, **options).astype(reduced_dtype(values.dtype, reduction))


def assert_reduced(actual, values, reduction, **options):
    expected = fold(values, reduction, **options)
    dtype = reduced_dtype(values.dtype, reduction)
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    if expected.dtype not in (np.longdouble, np.clongdouble):
        assert_equal(actual, expected)
        return
    # A sum may cancel, so its error goes by its items' sizes.
    size = abs(expected)
    if reduction in ("sum", "mean"):
        size = fold(abs(values.astype(np.clongdouble)), reduction, **options)
    roundings = {"prod": values.size, "var": 256, "std": 256}.get(reduction, 1)
    limits = np.finfo(dtype)
    allowed = size * (2 * limits.eps + roundings * np.finfo(float).eps) + limits.smallest_subnormal
    with np.errstate(all="ignore"):
        rounded = expected.astype(dtype)
        is_right = (abs(actual - expected) <= allowed) | (actual == rounded)
    is_right |= np.isnan(actual) & np.isnan(expected)
    assert is_right.all(), (reduction, options, actual[~is_right], expected[~is_right])


def check_reduce(client, values, reduction, place="inline", **options):
    actual = client.run("reduce", values, place=place, reduction=reduction, **options)
    assert_reduced(actual, values, reduction, **options)


def offsets_of(lengths, dtype="int64"):
    return np.concatenate([[0], np.cumsum(lengths)]).astype(dtype)
