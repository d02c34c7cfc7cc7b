"""Finding items by their rank, without sorting them all."""

import math
import operator
from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from griddle._arrays import Deferred, Operand, OperandLike, reshaped
from griddle._base.dtypes import FLOAT64, INT64, Array, Shape, dtype_named, name_of, native
from griddle._expressions.nodes import cast
from griddle._expressions.promotion import common
from griddle._jobs.calls import Out, deliver, deliver_all, operation
from griddle._jobs.operands import as_exact, as_operand, check_unlabelled
from griddle._jobs.steps import indices_up_to, results_of, step
from griddle._ops.evaluation import computed
from griddle._ops.reduce import Axes
from griddle._ops.sort import orderable
from griddle._transport.connection import Map


def _lines(items: Operand, axis: int | None) -> tuple[Map, Shape, int, Shape]:
    """The option for the axis, and the shape before it, along it and after it."""
    if axis is None:
        return {}, (), items.size, ()
    along = normalize_axis_index(axis, items.ndim)
    return {"axis": along}, items.shape[:along], items.shape[along], items.shape[along + 1 :]


def top_k(
    a: OperandLike,
    k: int,
    axis: int | None = -1,
    *,
    smallest: bool = False,
    out: tuple[Out, Out] = (None, None),
) -> tuple[Any, Any]:
    """The `k` largest items along an axis, largest first, and their indices.

    Equal items come in the order of their positions, and NaN is the largest. A line that has fewer
    than `k` items gives them all.
    """
    items = orderable(as_exact(a))
    if (count := operator.index(k)) < 0:
        raise ValueError(f"k cannot be {count}")
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError("out must be a pair, for the items and the indices")
    options, before, length, after = _lines(items, axis)
    options |= {"k": min(count, length), "smallest": bool(smallest)}
    shape = (*before, options["k"], *after)
    outputs = {"out": (native(items.dtype), shape), "indices_out": (INT64, shape)}
    results = results_of("top", {"in": items}, options, outputs)
    indices_up_to(length - 1, results[1])
    values, indices = deliver_all(results, items, out)
    return values, indices


@operation
def kth(a: OperandLike, k: int, axis: int | None = -1, *, out: Out = None) -> Any:
    """The item that a sort along the axis would put at index `k`, which may count from the end."""
    items, index = orderable(as_exact(a)), operator.index(k)
    options, before, length, after = _lines(items, axis)
    if not -length <= index < length:
        raise ValueError(f"k is {index}, which is out of bounds for {length} items")
    options |= (
        {"kth": True, "k": index + 1, "smallest": True}
        if index >= 0
        else {"kth": True, "k": -index}
    )
    return deliver(step("top", {"in": items}, options, before + after), items, out)


def _with_one_axis(items: Operand, axes: tuple[int, ...]) -> tuple[Operand, int]:
    """Joins these axes, which are in rising order."""
    others = [axis for axis in range(items.ndim) if axis not in axes]
    place = axes[0] if axes else len(others)
    if axes != tuple(range(place, place + len(axes))):
        if isinstance(items, Deferred):
            raise TypeError("a Deferred has no views, so its axes must be next to each other")
        return _with_one_axis(items.transpose(*others, *axes), (*range(len(others), items.ndim),))
    shape, end = items.shape, place + len(axes)
    return reshaped(items, (*shape[:place], math.prod(shape[place:end]), *shape[end:])), place


def _quantiles(
    a: OperandLike,
    q: Any,
    scale: int,
    axis: Axes,
    out: Out,
    method: str,
    keepdims: bool,
    skip_nan: bool = False,
) -> Any:
    items = orderable(as_operand(a))
    if items is not a:
        check_unlabelled(a, items, 0, skips_nan=False)
    if method != "linear":
        raise ValueError(f'griddle has only the method "linear", not {method!r}')
    fractions: Array = np.asarray(np.asarray(q, FLOAT64) / scale)
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"q must be from 0 to {scale}")

    axes = tuple(
        sorted(range(items.ndim) if axis is None else normalize_axis_tuple(axis, items.ndim))
    )
    lines, along = (items, None) if axis is None else _with_one_axis(items, axes)
    options, before, length, after = _lines(lines, along)
    if not length:
        raise ValueError("there are no items, so they have no quantile")
    if skip_nan:
        options["skip_nan"] = True
    listed = fractions if fractions.ndim < 2 else fractions.ravel()
    result = step("quantile", {"in": lines, "q": listed}, options, listed.shape + before + after)
    # As in NumPy, only a Python number leaves the precision of the items as it is.
    if type(q) not in (int, float) and np.asarray(q).dtype.kind == "f":
        name = common([name_of(result.dtype), name_of(np.asarray(q).dtype)])
        if dtype_named(name) != result.dtype:
            result = computed(lambda x: cast(x, name), result)
    kept = tuple(1 if number in axes else each for number, each in enumerate(items.shape))
    shape = fractions.shape + (kept if keepdims else before + after)
    return deliver(result._with_shape(shape), items, out)


@operation
def quantile(
    a: OperandLike,
    q: npt.ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """As `numpy.quantile`, with its default method."""
    return _quantiles(a, q, 1, axis, out, method, keepdims=keepdims)


@operation
def percentile(
    a: OperandLike,
    q: npt.ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """As `numpy.percentile`, with its default method."""
    return _quantiles(a, q, 100, axis, out, method, keepdims=keepdims)


@operation
def median(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """As `numpy.median`."""
    return _quantiles(a, 0.5, 1, axis, out, "linear", keepdims=keepdims)


@operation
def nanquantile(
    a: OperandLike,
    q: npt.ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """As `numpy.nanquantile`, with its default method."""
    return _quantiles(a, q, 1, axis, out, method, keepdims=keepdims, skip_nan=True)


@operation
def nanpercentile(
    a: OperandLike,
    q: npt.ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """As `numpy.nanpercentile`, with its default method."""
    return _quantiles(a, q, 100, axis, out, method, keepdims=keepdims, skip_nan=True)


@operation
def nanmedian(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """As `numpy.nanmedian`."""
    return _quantiles(a, 0.5, 1, axis, out, "linear", keepdims=keepdims, skip_nan=True)
