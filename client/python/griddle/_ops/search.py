"""Finding places in a sorted array."""

from typing import Any

import numpy as np

from griddle._arrays import Deferred, Operand, OperandLike
from griddle._base.dtypes import INT64, UINT64, Array
from griddle._base.tables import (
    SideWord,
)
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_integers, ranks, unrounded
from griddle._jobs.steps import indices_up_to, step
from griddle._ops.creation import progression
from griddle._ops.gather import gathered
from griddle._ops.sort import orderable
from griddle._ops.take_along import with_same_lines
from griddle.errors import IndexOutOfRangeError, _error


def _places(ordered: Operand, needles: Operand, side: str) -> Deferred:
    return step("searchsorted", {"in": ordered, "values": needles}, {"side": side})


def _places_of_integers(ordered: Operand, integers: Array, side: str) -> Deferred:
    """No one dtype holds them all, but the daemon compares each of three with any other exactly."""
    flat = integers.ravel()
    is_signed = (flat >= -(2**63)) & (flat < 0)
    is_unsigned = (flat >= 0) & (flat < 2**64)
    groups = [
        (is_signed, flat[is_signed].astype(INT64)),
        (is_unsigned, flat[is_unsigned].astype(UINT64)),
        (beyond := ~(is_signed | is_unsigned), np.where(flat[beyond] < 0, -np.inf, np.inf)),
    ]
    places = step("zeros", {}, {}, flat.shape, INT64)
    for is_member, needles in groups:
        inputs: dict[str, Operand] = {
            "in": _places(ordered, needles, side),
            "segments": np.arange(needles.size + 1),
            "to": np.flatnonzero(is_member),
            "base": places,
        }
        places = step("interval_scatter", inputs, {}, flat.shape)
    return places._with_shape(integers.shape)


def _as_ranks(haystack: Array, needles: Array) -> tuple[Array, Array]:
    both = ranks(np.concatenate([haystack.ravel(), needles.ravel().astype(object)]))
    first, second = np.split(both, [haystack.size])
    return first.reshape(haystack.shape), second.reshape(needles.shape)


def _in_order(haystack: Operand, order: Operand) -> Deferred:
    if order.shape != haystack.shape:
        raise ValueError(f"sorter has the shape {order.shape}, and a {haystack.shape}")
    if isinstance(order, np.ndarray):
        if ((order < 0) | (order >= order.size)).any():
            raise ValueError("sorter has an index out of range")
        return gathered(haystack, order)
    # A gather would count a negative index from the end. An interval cannot start at one.
    inputs = {"in": haystack, "segments": progression(0, 1, order.size + 1), "from": order}
    items = step("interval_gather", inputs, {}, (order.size,))
    return items._with_shape(order.shape)


@operation
def searchsorted(
    a: OperandLike,
    v: OperandLike,
    side: SideWord = "left",
    sorter: OperandLike | None = None,
    *,
    out: Out = None,
) -> Any:
    """As `numpy.searchsorted`. Integers compare exactly, whatever their sizes.

    If `a` has several axes, each row of `v` is looked up in its own row of `a`."""
    (haystack, wide_haystack), (needles, wide_needles) = unrounded(a), unrounded(v)
    haystack, needles = orderable(haystack), orderable(needles)
    if wide_haystack is not None and (wide_needles is not None or needles.dtype.kind in "biu"):
        exact_needles = np.asarray(needles) if wide_needles is None else wide_needles
        (haystack, needles), wide_needles = _as_ranks(wide_haystack, exact_needles), None

    if haystack.ndim > 1:
        if sorter is not None or wide_needles is not None:
            raise ValueError("a search by rows takes no sorter, and no integers beyond one dtype")
        places = _places(*with_same_lines(haystack, needles, haystack.ndim - 1), side)
        return deliver(indices_up_to(haystack.shape[-1], places), haystack, out)

    ordered = haystack if sorter is None else _in_order(haystack, as_integers(sorter, "sorter"))
    if wide_needles is not None and haystack.dtype.kind in "biu":
        places = _places_of_integers(ordered, wide_needles, side)
    else:
        places = _places(ordered, needles, side)
    try:
        return deliver(indices_up_to(haystack.size, places), haystack, out)
    except IndexOutOfRangeError as failure:
        raise _error("invalid", f"sorter has an index out of range: {failure}") from None
