"""Running sums, products and the like."""

from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import Deferred, Operand, OperandLike, Step
from griddle._base.dtypes import COMPLEX128, FLOAT64, DType, as_dtype, is_inexact, native
from griddle._base.tables import (
    OpWord,
)
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import (
    as_comparable,
    as_exact,
    as_integers,
    as_operand,
    check_unlabelled,
)
from griddle._jobs.steps import WIDENING, accumulated, step
from griddle._transport.connection import Map

BITWISE = ("and", "or", "xor")
#: An `out` of half floats is filled from doubles, as is one of long floats, which the daemon lacks.
NEAREST_DOUBLES = {"e": FLOAT64, "g": FLOAT64, "G": COMPLEX128}


def _common_dtype(items: DType, out: DType) -> DType:
    common = np.promote_types(items, out)
    return native(NEAREST_DOUBLES.get(common.char, common))


def _result_dtype(op: str, items: DType, asked: npt.DTypeLike | None, out: Out) -> DType:
    if asked is not None:
        dtype = as_dtype(asked)
    elif out is not None and hasattr(out, "dtype"):
        dtype = items if out.dtype == items else _common_dtype(items, out.dtype)
    else:
        dtype = accumulated(items, op)
    if op in BITWISE and is_inexact(dtype):
        raise TypeError(f"{op} needs integers or bool, not {dtype}")
    if items.kind == "c" and dtype.kind != "c":
        raise TypeError(f"a scan in {dtype} would drop the imaginary parts")
    return dtype


def _as_initial(initial: OperandLike, kind: DType) -> Operand:
    is_plain = isinstance(initial, int) and kind.kind != "b"
    first = np.asarray(initial, kind) if is_plain else as_operand(initial)
    if kind.kind in "biu" and first.dtype.kind in "iuf" and not np.can_cast(first.dtype, kind):
        source = first._source if isinstance(first, Deferred) else first
        if isinstance(source, Step):
            raise TypeError(
                f"a scan in {kind} may not hold a deferred initial of {first.dtype}; choose a dtype"
            )
        # The daemon would cast it without a word, so a resident one is fetched to be checked.
        value = np.asarray(source)
        with np.errstate(invalid="ignore"):
            if value.astype(kind).tolist() != value.tolist():
                raise ValueError(f"a scan in {kind} cannot start from {value}; choose a dtype")
    return first


@operation
def scan(
    a: OperandLike,
    op: OpWord = "sum",
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    initial: OperandLike | None = None,
    include_initial: bool = False,
    segments: OperandLike | None = None,
    by: OperandLike | None = None,
) -> Any:
    """The running result of `op` along an axis, or over the flattened array.

    `exclusive` leaves each item out of its own result. `initial` comes before the first item, and
    `include_initial` makes it a result too. The scan starts anew at each of the offsets `segments`,
    or at each run of equal keys in `by`.

    A scan of integers refuses an `initial` that its dtype does not hold exactly, and one that is
    yet to be computed unless its dtype holds any such value.
    """
    # Sums of integers near 2^63 would wrap, so NumPy's floats are the better answer for those.
    items = as_operand(a) if op in WIDENING else as_exact(a)
    if items is not a and op in WIDENING:
        check_unlabelled(a, items, axis, skips_nan=True)
    kind = _result_dtype(op, native(items.dtype), dtype, out)
    inputs: dict[str, Operand] = {"in": items}
    fields: Map = {} if op == "sum" else {"op": op}
    shape, along = [items.size], 0
    if axis is not None:
        along = normalize_axis_index(axis, items.ndim or 1)
        if items.ndim:
            shape, fields["axis"] = list(items.shape), along
    if exclusive:
        fields["exclusive"] = True
    if reverse:
        fields["reverse"] = True
    if include_initial:
        fields["include_initial"] = True
        shape[along] += 1
    if initial is not None:
        inputs["initial"] = _as_initial(initial, kind)
    if segments is not None:
        inputs["segments"] = as_integers(segments, "segments")
    if by is not None:
        inputs["by"] = as_comparable(by)
    return deliver(step("scan", inputs, fields, tuple(shape), kind), items, out, "unsafe")


@operation
def cumsum(
    a: OperandLike,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    *,
    segments: OperandLike | None = None,
) -> Any:
    """As `numpy.cumsum`, starting anew at each of the offsets `segments`."""
    return scan(a, "sum", axis, dtype, out, segments=segments)


@operation
def cumprod(
    a: OperandLike,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    *,
    segments: OperandLike | None = None,
) -> Any:
    """As `numpy.cumprod`, starting anew at each of the offsets `segments`."""
    return scan(a, "prod", axis, dtype, out, segments=segments)


def _with_clear_axis(x: OperandLike, axis: int | None) -> Operand:
    items = as_operand(x)
    if axis is None and items.ndim > 1:
        raise ValueError("an array of more than one dimension needs an axis")
    return items


@operation
def cumulative_sum(
    x: OperandLike,
    /,
    *,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Any:
    """As `numpy.cumulative_sum`."""
    return scan(_with_clear_axis(x, axis), "sum", axis, dtype, out, include_initial=include_initial)


@operation
def cumulative_prod(
    x: OperandLike,
    /,
    *,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Any:
    """As `numpy.cumulative_prod`."""
    items = _with_clear_axis(x, axis)
    return scan(items, "prod", axis, dtype, out, include_initial=include_initial)
