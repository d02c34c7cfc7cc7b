"""Finding places in a sorted array."""

from typing import Any, Literal

import numpy as np

from griddle._arrays import Deferred, Operand, OperandLike
from griddle._calls import Out, deliver, operation, step
from griddle._dtypes import INT64, UINT64, Array
from griddle._gather import gathered
from griddle._operands import as_integers, rounded_integers
from griddle._sort import as_keys


def _places(ordered: Operand, needles: Operand, side: str) -> Deferred:
    inputs = {"in": ordered, "values": needles}
    return step("searchsorted", inputs, {"side": side}, INT64, needles.shape)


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
    places = step("zeros", {}, {}, INT64, flat.shape)
    for is_member, needles in groups:
        inputs: dict[str, Operand] = {
            "in": _places(ordered, needles, side),
            "segments": np.arange(needles.size + 1),
            "to": np.flatnonzero(is_member),
            "base": places,
        }
        places = step("interval_scatter", inputs, {}, INT64, flat.shape)
    return places._with_shape(integers.shape)


def _as_ranks(haystack: Array, needles: Array) -> tuple[Array, Array]:
    """Small integers that compare as these do."""
    together = np.concatenate([haystack.ravel(), needles.ravel().astype(object)])
    ranks = np.unique(together, return_inverse=True)[1]
    return ranks[: haystack.size].reshape(haystack.shape), ranks[haystack.size :].reshape(
        needles.shape
    )


@operation
def searchsorted(
    a: OperandLike,
    v: OperandLike,
    side: Literal["left", "right"] = "left",
    sorter: OperandLike | None = None,
    *,
    out: Out = None,
) -> Any:
    """As `numpy.searchsorted`. Integers compare exactly, whatever their sizes."""
    haystack, needles = as_keys(a), as_keys(v)
    wide_haystack = None if haystack is a else rounded_integers(a, haystack)
    wide_needles = None if needles is v else rounded_integers(v, needles)
    if wide_haystack is not None and (wide_needles is not None or needles.dtype.kind in "biu"):
        exact_needles = np.asarray(needles) if wide_needles is None else wide_needles
        (haystack, needles), wide_needles = _as_ranks(wide_haystack, exact_needles), None

    ordered = haystack
    if sorter is not None:
        order = as_integers(sorter, "sorter")
        if order.shape != haystack.shape:
            raise ValueError(f"sorter has the shape {order.shape}, and a {haystack.shape}")
        if isinstance(order, np.ndarray) and ((order < 0) | (order >= order.size)).any():
            raise ValueError("sorter has an index out of range")
        ordered = gathered(haystack, order)
    if wide_needles is not None and haystack.dtype.kind in "biu":
        return deliver(_places_of_integers(ordered, wide_needles, side), haystack, out)
    return deliver(_places(ordered, needles, side), haystack, out)
