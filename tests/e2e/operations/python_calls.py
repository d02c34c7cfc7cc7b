"""The Python functions for the operations whose parameters are not the protocol's keys."""

import griddle
import numpy as np


def gather(items, indices, axis=None, mode="raise", per_line=False):
    if per_line:
        return griddle.take_along_axis(items, indices, axis)
    return griddle.take(items, indices, axis=axis, mode=mode)


def evaluating(function):
    return lambda first, expression, more_in=(), outputs=(): function(expression, first, *more_in)


def reduce(first, reduction, expression=None, more_in=(), over=None, correction=0, **options):
    inputs = [expression, first, *more_in] if expression else [first]
    axes = over and tuple(over)
    return griddle.reduce(*inputs, op=reduction, axis=axes, ddof=correction, **options)


def scatter(items, indices, length, combine, clear=False, **options):
    return griddle.scatter(items, indices, length, combine, **options)


def histogram(items, edges, values=None):
    return griddle.histogram(items, edges, weights=values)[0]


def top(items, k, axis=None, smallest=False, kth=False, outputs=()):
    if kth:
        return griddle.kth(items, k - 1 if smallest else -k, axis)
    return griddle.top_k(items, k, axis, smallest=smallest)[: 1 + len(outputs)]


def quantile(items, q, axis=None, skip_nan=False):
    function = griddle.nanquantile if skip_nan else griddle.quantile
    return function(items, np.asarray(q).tolist(), axis)


def group(first, outputs, then_by=(), values=None, reduction=None, correction=0, **options):
    extras = {"return_index": "indices_out", "return_inverse": "inverse_out"}
    extras |= {"return_counts": "counts_out"}
    options |= {flag: role in outputs for flag, role in extras.items()}
    if values is None:
        return griddle.unique(first, **options)
    keys, *rest = griddle.group_by([first, *then_by], values, reduction, ddof=correction, **options)
    return keys[0], *rest, *keys[1:]


OWN_CALLS = {"map": evaluating(griddle.map), "select": evaluating(griddle.select)}
OWN_CALLS |= {f.__name__: f for f in (gather, reduce, scatter, histogram, top, quantile, group)}
