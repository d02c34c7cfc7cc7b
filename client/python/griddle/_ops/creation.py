"""Arrays that are made on the device: fills, ranges and concatenations."""

import math
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import (
    NO_BYTES,
    WHOLE,
    Deferred,
    DeviceArray,
    Operand,
    OperandLike,
    Shaped,
    Step,
    flat,
)
from griddle._base import views
from griddle._base.dtypes import DType, Shape, as_dtype, dtype_named, name_of
from griddle._base.tables import MAX_CHAIN_STEPS
from griddle._client import current_client
from griddle._expressions.functions import apply, converted
from griddle._expressions.nodes import POSITION, Value, cast, constant
from griddle._expressions.promotion import common
from griddle._jobs.calls import Out, compute, deliver, owner_of
from griddle._jobs.operands import as_exact
from griddle._jobs.steps import result_of, step
from griddle._ops.evaluation import computed, with_dtype

#: Each takes a step, and may take a cast and a flattening too.
MOST_JOINED = MAX_CHAIN_STEPS // 4


def progression(first: int, stride: int, count: int) -> Deferred:
    """`first + stride * arange(count)`, made on the device."""
    return computed(
        lambda: apply("add", apply("multiply", POSITION, stride), first), shape=(count,)
    )


def _deliver_new(result: Deferred, like: object, resident: bool, out: Out) -> Any:
    """These results have no first operand to lie beside, so `like` or `resident` says where."""
    if isinstance(like, Deferred) or result._is_held:
        result._is_held = True
        return deliver(result, result, out)
    owner = owner_of([like]) if isinstance(like, DeviceArray) else None
    with (owner or current_client()).use():
        return compute([result], [out], resident or isinstance(like, DeviceArray), "same_kind")[0]


def full(
    shape: SupportsIndex | Iterable[SupportsIndex],
    fill_value: OperandLike,
    dtype: npt.DTypeLike | None = None,
    *,
    like: OperandLike | None = None,
    resident: bool = False,
    out: Out = None,
) -> Any:
    """As `numpy.full`. The result is resident on request, or resident or deferred if `like` is."""
    lengths: Any = shape
    wanted = np.empty(lengths, NO_BYTES).shape
    fill: Operand | np.generic
    if isinstance(fill_value, Shaped):
        fill, like = fill_value, fill_value if like is None else like
    else:
        # NumPy refuses a Python integer that the dtype does not hold.
        fill = np.asarray(fill_value, None if dtype is None else as_dtype(dtype))[()]
    name = name_of(fill.dtype if dtype is None else as_dtype(dtype))
    result = computed(lambda x: converted(x, name), fill, shape=wanted)
    if result.shape != wanted:
        raise ValueError(f"cannot fill the shape {wanted} with values of the shape {fill.shape}")
    return _deliver_new(result, like, resident, out)


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: npt.DTypeLike | None = None,
    *,
    like: OperandLike | None = None,
    resident: bool = False,
    out: Out = None,
) -> Any:
    """As `numpy.arange`, for real numbers. `like` and `resident` are as for `full`."""
    start, stop = (0, start) if stop is None else (start, stop)
    bounds = [np.asarray(each) for each in (start, stop, step)]
    if any(each.shape or each.dtype.kind not in "biuf" for each in bounds):
        raise TypeError("arange takes real numbers of up to 64 bits")
    kind = as_dtype(np.result_type(np.int64, *bounds) if dtype is None else dtype)
    if kind.kind in "bc":
        raise TypeError(f"arange gives integers or floats, not {kind}")
    start, stop, step = (each.item() for each in bounds)
    if step == 0:
        raise ZeroDivisionError("the step of a range cannot be 0")
    if all(isinstance(each, int) for each in (start, stop, step)):
        count = -((start - stop) // step)
    elif math.isfinite(steps := (stop - start) / step):
        count = max(math.ceil(steps), (stop - start) * step > 0)
    else:
        raise ValueError(f"the range from {start} to {stop} by {step} has no finite length")
    shape = np.empty(max(count, 0), NO_BYTES).shape
    firsts = np.array([start if count > 0 else 0, start + step if count > 1 else 0], kind)
    return _deliver_new(computed(lambda: _continued(firsts), shape=shape), like, resident, out)


def _continued(firsts: npt.NDArray[Any]) -> Value:
    """As NumPy, this goes on from the first two items by their difference."""
    name = name_of(firsts.dtype)
    wide = "float32" if name.endswith("float16") else name
    first, second = (constant(each, wide) for each in firsts)
    [stride] = np.diff(firsts.astype(wide))
    item = apply("add", apply("multiply", cast(POSITION, wide), constant(stride, wide)), first)
    if firsts.dtype.kind not in "iu":
        item = apply("where", apply("equal", POSITION, 1), second, item)
    return cast(item, name)


def _joined(parts: list[Operand], axis: int, dtype: DType) -> Deferred:
    """Each part is copied to its place in an array that begins as zeros."""
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    shape: Shape = (*before, sum(part.shape[axis] for part in parts), *after)
    strides = views.packed_strides(shape, dtype.itemsize)
    whole, offset = step("zeros", {}, {}, shape, dtype), 0
    for part in parts:
        if part.size:
            inputs = {WHOLE: whole, "in": with_dtype(part, dtype)}
            made = Step("copy", inputs, {}, {"out": (dtype, shape)})
            made.part = {"offset": offset, "shape": part.shape}
            if not views.is_packed(part.shape, strides, dtype.itemsize):
                made.part["strides"] = strides
            whole = result_of(made, "out", WHOLE)
        whole._is_held |= isinstance(part, Deferred) and part._is_held
        offset += part.shape[axis] * strides[axis]
    return whole


def concatenate(
    arrays: Iterable[OperandLike],
    /,
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: npt.DTypeLike | None = None,
) -> Any:
    """As `numpy.concatenate`."""
    given = [as_exact(each) for each in arrays]
    if not given:
        raise ValueError("need at least one array to concatenate")
    parts = [flat(part) for part in given] if axis is None else given
    if not parts[0].ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    along = normalize_axis_index(operator.index(axis or 0), parts[0].ndim)
    others = [(part.ndim, part.shape[:along], part.shape[along + 1 :]) for part in parts]
    kind = dtype_named(common([*{name_of(part.dtype) for part in parts}]))
    if dtype is not None and not np.can_cast(kind, as_dtype(dtype), "same_kind"):
        raise TypeError(f"cannot concatenate {kind} as {as_dtype(dtype)}; cast the arrays first")
    for number, part in enumerate(parts):
        if isinstance(part, Deferred):
            part._check_length_is_known("concatenate")
        if others[number] != others[0]:
            raise ValueError(
                f"array {number} has the shape {part.shape}, which must match {parts[0].shape} "
                f"except along axis {along}"
            )
    kind = kind if dtype is None else as_dtype(dtype)
    is_held = any(isinstance(part, Deferred) and part._is_held for part in parts)
    while len(parts) > MOST_JOINED and not is_held:
        runs = [parts[first : first + MOST_JOINED] for first in range(0, len(parts), MOST_JOINED)]
        parts = [compute([_joined(run, along, kind)], [None], True, "same_kind")[0] for run in runs]
    return deliver(_joined(parts, along, kind), given[0], out)
