"""NumPy's answers for scatter, histogram and group, and checks of jobs against them."""

import warnings

import numpy as np
from oracle import assert_same, random_array
from wire import decode, inline, with_operands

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


def check_histogram(client, items, edges, weights=None):
    """NumPy's own weighted histogram takes differences of a running sum, which is less exact."""
    job = {"in": items, "edges": edges} | ({} if weights is None else {"values": weights})
    result = run(client, "histogram", job)
    if weights is None:
        assert_same(result, np.histogram(items.astype(np.result_type(items, "uint8")), edges)[0])
        return
    is_inside = (items >= edges[0]) & (items <= edges[-1])
    bins = np.minimum(np.searchsorted(edges, items[is_inside], "right"), edges.size - 1) - 1
    expected = np.zeros(edges.size - 1, weights[:0].sum().dtype)
    np.add.at(expected, bins, weights[is_inside].astype(expected.dtype))
    assert_same(result, expected)


def groups_of(keys):
    """The first position of each group, the inverse and the counts."""
    ranks = np.zeros(keys[0].size, "int64")
    for column in keys:
        own = np.unique(column.ravel(), return_inverse=True)[1]
        _, *groups = np.unique(ranks * (column.size + 1) + own, True, True, True)
        ranks = groups[1]
    return dict(zip(GROUP_OUTPUTS, groups, strict=True))


def fold(values, positions, reduction, skip_nan, correction):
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


def check_group(client, keys, outputs=(), values=None, **options):
    job = {"in": keys[0], **options} | ({"then_by": keys[1:]} if keys[1:] else {})
    outs = {"out": {}}
    if values is not None:
        job["values"], outs["values_out"] = values, {}
    outs |= {role: {} for role in outputs}
    if keys[1:]:
        reply = client.call("group", with_operands(job, inline) | outs | more_outs(keys))
        results = {role: decode(reply, role) for role in outs}
        more = [decode({"out": out}) for out in reply["more_out"]]
    else:
        results, more = dict(zip(outs, client.run_on_arrays("group", job, outs), strict=True)), []

    groups = groups_of(keys)
    for column, result in zip(keys, [results["out"], *more], strict=True):
        assert_same(result, column.ravel()[groups["indices_out"]])
    for role in outputs:
        assert_same(results[role].ravel(), groups[role])
    if values is not None:
        order = np.argsort(groups["inverse_out"], kind="stable")
        how = [
            options.get("reduction", "sum"),
            options.get("skip_nan"),
            options.get("correction", 0),
        ]
        members = np.split(order, np.cumsum(groups["counts_out"])[:-1])
        expected = np.array([fold(values, positions, *how) for positions in members])
        assert results["values_out"].dtype == expected.dtype
        if expected.dtype.kind in "fc":
            share = 64 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(results["values_out"], expected, rtol=share)
        else:
            np.testing.assert_array_equal(results["values_out"], expected)


def refusal(client, method, job):
    """Acknowledges the failure, so that the outputs can be read."""
    request = client.send(method, job)
    error = client.error(request)
    client.notify("acknowledge", {"request": request})
    return error


def more_outs(keys):
    return {"more_out": [{} for _ in keys[1:]]}


def drawn_from(pool, count):
    return np.random.default_rng(count).choice(pool, count)
