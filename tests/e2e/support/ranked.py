"""NumPy's answers for top and quantile, and ways to run those jobs against them."""

import warnings

import numpy as np
from oracle import assert_equal, assert_same


def top(values, k, axis=None, smallest=False, kth=False):
    """Returns the items and their positions."""
    if axis is None:
        values, axis = values.ravel(), 0
    ranks = np.unique(values.ravel(), return_inverse=True)[1].reshape(values.shape)
    order = np.argsort(ranks if smallest else -ranks, axis, stable=True)
    order = np.take(order, [k - 1] if kth else np.arange(min(k, values.shape[axis])), axis)
    results = np.take_along_axis(values, order, axis), order
    return tuple(each.squeeze(axis) if kth else each for each in results)


def quantile(values, q, axis=None, skip_nan=False):
    """With the exceptions that docs/operations.md lists, for integers that float64 holds."""
    dtype = values.dtype if values.dtype.kind == "f" else np.dtype("float64")
    values = values.astype(np.promote_types(dtype, "float32"))
    function = np.nanquantile if skip_nan else np.quantile
    with warnings.catch_warnings(action="ignore"):
        linear, lower, higher = (
            function(values, q, axis, method=method) for method in ("linear", "lower", "higher")
        )
        linear = np.where(np.isinf(lower) | np.isinf(higher), lower + higher, linear)
        return np.where(lower == higher, lower, linear).astype(dtype)


def check_top(client, values, k, place="array", **options):
    job, room = {"in": values, "k": k, **options}, 8 * values.size
    results = client.run_job("top", job, {"out": {}, "indices_out": {}}, place, room)
    items, indices = top(values, k, **options)
    assert_same(results[0], items)
    assert_same(results[1], indices)
    assert_same(client.run("top", values, k=k, place=place, **options), items)


def check_quantile(client, values, q, place="array", **options):
    result = client.run("quantile", values, q=np.array(q, float), place=place, **options)
    assert_equal(result, quantile(values, q, **options))
