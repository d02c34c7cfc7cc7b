"""NumPy's answers for scatter, histogram and group, and checks of jobs against them."""

import warnings

import numpy as np
from oracle import assert_same, random_array
from wire import numbered

COMBINERS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
GROUP_OUTPUTS = ["indices_out", "inverse_out", "counts_out"]


def exact_array(seed, dtype, shape):
    """Floats are small whole numbers, so their sums do not depend on the order."""
    values = random_array(seed, dtype, shape)
    return np.round(values * 3) + 0 if values.dtype.kind in "fc" else values


def blank(combine, dtype, shape):
    dtype = np.dtype(dtype)
    if combine in ("set", "sum"):
        return np.zeros(shape, dtype)
    if dtype.kind in "bf":
        least, greatest = (False, True) if dtype.kind == "b" else (-np.inf, np.inf)
    else:
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.full(shape, greatest if combine == "min" else least, dtype)


def scatter(base, indices, values, combine="set", axis=None, mode="raise"):
    out = base.copy()
    lines = out.reshape(-1) if axis is None else out
    places = np.arange(lines.shape[axis or 0]).take(indices.astype("int64"), mode=mode)
    where = (slice(None),) * ((axis or 0) % lines.ndim) + (places,)
    if combine == "set":
        lines[where] = values
    else:
        with np.errstate(all="ignore"):
            COMBINERS[combine].at(lines, where, values.astype(out.dtype))
    return out


def run(client, method, job, **outs):
    """Runs a job on resident copies of its arrays, and returns the results of these outputs."""
    results = client.run_on_arrays(method, job, outs or {"out": {}})
    return results if len(results) > 1 else results[0]


def check_scatter(client, values, indices, shape, dtype=None, base=None, **options):
    dtype = dtype or values.dtype.name
    job = {"in": values, "indices": indices, **options} | ({} if base is None else {"base": base})
    result = run(client, "scatter", job, out={"dtype": dtype, "shape": list(shape)})
    start = blank(options.get("combine", "set"), dtype, shape) if base is None else base
    expected = scatter(start, indices, values, **options)
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)


def histogram(items, edges, values=None):
    """NumPy's own weighted histogram takes differences of a running sum, which is less exact."""
    if values is None:
        return np.histogram(items.astype(np.result_type(items, "uint8")), edges)[0]
    is_inside = (items >= edges[0]) & (items <= edges[-1])
    bins = np.minimum(np.searchsorted(edges, items[is_inside], "right"), edges.size - 1) - 1
    sums = np.zeros(edges.size - 1, values.ravel()[:0].sum().dtype)
    np.add.at(sums, bins, values[is_inside].astype(sums.dtype))
    return sums


def check_histogram(client, items, edges, weights=None):
    job = {"in": items, "edges": edges} | ({} if weights is None else {"values": weights})
    assert_same(run(client, "histogram", job), histogram(items, edges, weights))


def groups_of(keys):
    """The first position of each group, the inverse and the counts."""
    ranks = np.zeros(keys[0].size, "int64")
    for column in keys:
        own = np.unique(column.ravel(), return_inverse=True)[1]
        _, *groups = np.unique(ranks * (column.size + 1) + own, True, True, True)
        ranks = groups[1]
    return dict(zip(GROUP_OUTPUTS, groups, strict=True))


def fold(values, positions, reduction="sum", skip_nan=False, correction=0):
    if skip_nan:
        positions = positions[values[positions] == values[positions]]
    own = values[positions]
    if reduction == "count":
        return np.int64(own.size)
    if reduction.startswith("arg"):
        return positions[getattr(np, reduction)(own)] if own.size else np.int64(-1)
    if not own.size and reduction in ("min", "max"):
        return values.dtype.type(np.nan)
    options = {"ddof": correction} if reduction in ("var", "std") else {}
    with warnings.catch_warnings(action="ignore"):
        return getattr(np, reduction)(own, **options)


def group(first, then_by=(), values=None, outputs=(), **options):
    """The distinct keys of the first column, and then a result for each role in `outputs`."""
    groups = groups_of([first, *then_by])
    groups["inverse_out"] = groups["inverse_out"].reshape(first.shape)
    if values is not None:
        order = np.argsort(groups["inverse_out"], None, kind="stable")
        members = np.split(order, np.cumsum(groups["counts_out"])[:-1])
        groups["values_out"] = np.array([fold(values.ravel(), each, **options) for each in members])
    keys = (column.ravel()[groups["indices_out"]] for column in (first, *then_by))
    return next(keys), *(next(keys) if role == "more_out" else groups[role] for role in outputs)


def check_group(client, keys, outputs=(), values=None, **options):
    job = {"in": keys[0], "then_by": keys[1:] or None, "values": values, **options}
    outputs = ["values_out"] * (values is not None) + [*outputs] + ["more_out"] * len(keys[1:])
    outs = {role: {} for role in numbered(["out", *outputs])}
    results = client.run_on_arrays("group", job, outs)
    answers = group(keys[0], keys[1:], values, outputs, **options)
    for role, result, expected in zip(outs, results, answers, strict=True):
        if role != "values_out":
            assert_same(result, expected)
        elif expected.dtype.kind in "fc":
            share = 64 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(result, expected, rtol=share, strict=True)
        else:
            np.testing.assert_array_equal(result, expected, strict=True)


def refusal(client, method, job):
    """Acknowledges the failure, so that the outputs can be read."""
    request = client.send(method, job)
    error = client.error(request)
    client.notify("acknowledge", {"request": request})
    return error


def drawn_from(pool, count):
    return np.random.default_rng(count).choice(pool, count)
