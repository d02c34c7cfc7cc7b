"""NumPy's names for the reductions. Some hide Python's own, so nothing else is defined here."""

from typing import Any

import numpy.typing as npt

from griddle._arrays import OperandLike
from griddle._jobs.calls import Out, operation
from griddle._ops.reduce import Axes, reduce_array


@operation
def sum(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.sum`."""
    return reduce_array(a, "sum", axis, dtype, out, initial=initial, where=where, keepdims=keepdims)


@operation
def prod(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.prod`."""
    return reduce_array(
        a, "prod", axis, dtype, out, initial=initial, where=where, keepdims=keepdims
    )


@operation
def mean(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
) -> Any:
    """As `numpy.mean`."""
    return reduce_array(a, "mean", axis, dtype, out, keepdims=keepdims)


@operation
def var(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """As `numpy.var`."""
    return reduce_array(a, "var", axis, dtype, out, ddof=ddof, keepdims=keepdims)


@operation
def std(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """As `numpy.std`."""
    return reduce_array(a, "std", axis, dtype, out, ddof=ddof, keepdims=keepdims)


@operation
def min(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.min`."""
    return reduce_array(a, "min", axis, None, out, initial=initial, where=where, keepdims=keepdims)


@operation
def max(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.max`."""
    return reduce_array(a, "max", axis, None, out, initial=initial, where=where, keepdims=keepdims)


@operation
def any(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: OperandLike = True,
) -> Any:
    """As `numpy.any`."""
    return reduce_array(a, "any", axis, None, out, where=where, keepdims=keepdims)


@operation
def all(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: OperandLike = True,
) -> Any:
    """As `numpy.all`."""
    return reduce_array(a, "all", axis, None, out, where=where, keepdims=keepdims)


@operation
def argmin(
    a: OperandLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.argmin`."""
    return reduce_array(a, "argmin", axis, None, out, keepdims=keepdims)


@operation
def argmax(
    a: OperandLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.argmax`."""
    return reduce_array(a, "argmax", axis, None, out, keepdims=keepdims)


@operation
def count_nonzero(
    a: OperandLike, axis: Axes = None, *, keepdims: bool = False, out: Out = None
) -> Any:
    """As `numpy.count_nonzero`."""
    return reduce_array(a, "count", axis, None, out, keepdims=keepdims)


@operation
def nansum(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.nansum`."""
    return reduce_array(
        a, "sum", axis, dtype, out, initial=initial, where=where, keepdims=keepdims, skip_nan=True
    )


@operation
def nanprod(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.nanprod`."""
    return reduce_array(
        a, "prod", axis, dtype, out, initial=initial, where=where, keepdims=keepdims, skip_nan=True
    )


@operation
def nanmean(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
) -> Any:
    """As `numpy.nanmean`."""
    return reduce_array(a, "mean", axis, dtype, out, keepdims=keepdims, skip_nan=True)


@operation
def nanvar(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """As `numpy.nanvar`."""
    return reduce_array(a, "var", axis, dtype, out, ddof=ddof, keepdims=keepdims, skip_nan=True)


@operation
def nanstd(
    a: OperandLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """As `numpy.nanstd`."""
    return reduce_array(a, "std", axis, dtype, out, ddof=ddof, keepdims=keepdims, skip_nan=True)


@operation
def nanmin(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.nanmin`."""
    return reduce_array(
        a, "min", axis, None, out, initial=initial, where=where, keepdims=keepdims, skip_nan=True
    )


@operation
def nanmax(
    a: OperandLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: OperandLike = True,
) -> Any:
    """As `numpy.nanmax`."""
    return reduce_array(
        a, "max", axis, None, out, initial=initial, where=where, keepdims=keepdims, skip_nan=True
    )


@operation
def nanargmin(
    a: OperandLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.nanargmin`."""
    return reduce_array(a, "argmin", axis, None, out, keepdims=keepdims, skip_nan=True)


@operation
def nanargmax(
    a: OperandLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.nanargmax`."""
    return reduce_array(a, "argmax", axis, None, out, keepdims=keepdims, skip_nan=True)
