"""Moving runs of items. Item `i` of segment `s` is its item `r = i - segments[s]`.

All arrays are taken as flat. `length` is that of the result, and is needed only if there is no
`out` and the offsets are not on the host.
"""

import operator
from typing import Any

import numpy as np

from griddle._arrays import Operand, OperandLike
from griddle._base.dtypes import INT64, native
from griddle._base.tables import (
    OPERATIONS,
)
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_exact, as_integers, as_operand
from griddle._jobs.steps import step
from griddle.errors import _error


def _inputs(a: OperandLike, **offsets: OperandLike) -> dict[str, Operand]:
    named = {role.rstrip("_"): value for role, value in offsets.items()}
    return {"in": as_exact(a)} | {role: as_integers(value, role) for role, value in named.items()}


def _natural_length(inputs: dict[str, Operand]) -> int:
    segments, to = inputs["segments"], inputs.get("to")
    if not isinstance(segments, np.ndarray) or not isinstance(to, np.ndarray | None):
        raise TypeError("length is needed, since the offsets are not on the host")
    offsets = segments.ravel().astype(INT64)
    lengths = np.diff(offsets)
    if not lengths.size:
        return 0
    if lengths.min() < 0:
        position = int(np.argmax(lengths < 0)) + 1
        message = f"segments falls to {segments.flat[position]} at position {position}"
        raise _error("bad_segments", f"{message}, but offsets never decrease")
    if to is None:
        return max(0, int(offsets[-1]))
    if to.size != lengths.size:
        raise _error("invalid", f"to has {to.size} items for {lengths.size} segments")
    return int(np.max(to.ravel().astype(INT64) + lengths, initial=0, where=lengths > 0))


def _run(
    method: str,
    inputs: dict[str, Operand],
    length: int | None,
    out: Out,
    base: OperandLike | None = None,
) -> Any:
    dtype = native(inputs["in"].dtype)
    kept = as_exact(base) if base is not None else as_operand(out) if out is not None else None
    if length is not None:
        count = operator.index(length)
    else:
        count = _natural_length(inputs) if kept is None else kept.size
    if count < 0:
        raise ValueError(f"length cannot be {count}")
    if "base" in OPERATIONS[method].roles:
        inputs["base"] = step("zeros", {}, {}, (count,), dtype) if kept is None else kept
    result = step(method, inputs, {}, (count,))
    if kept is not None and kept.size == count:
        result = result._with_shape(kept.shape)
    return deliver(result, inputs["in"], out)


@operation
def interval_gather(
    a: OperandLike,
    segments: OperandLike,
    from_: OperandLike,
    *,
    length: int | None = None,
    out: Out = None,
) -> Any:
    """`result[i] = a[from_[s] + r]`, for item `r` of segment `s`."""
    return _run("interval_gather", _inputs(a, segments=segments, from_=from_), length, out)


@operation
def interval_expand(
    a: OperandLike, segments: OperandLike, *, length: int | None = None, out: Out = None
) -> Any:
    """`result[i] = a[s]`, for each item of segment `s`: `numpy.repeat` by offsets."""
    return _run("interval_expand", _inputs(a, segments=segments), length, out)


@operation
def interval_scatter(
    a: OperandLike,
    segments: OperandLike,
    to: OperandLike,
    *,
    length: int | None = None,
    base: OperandLike | None = None,
    out: Out = None,
) -> Any:
    """`result[to[s] + r] = a[i]`. Other items are those of `base`, else of `out`, else zero."""
    return _run("interval_scatter", _inputs(a, segments=segments, to=to), length, out, base)


@operation
def interval_move(
    a: OperandLike,
    segments: OperandLike,
    from_: OperandLike,
    to: OperandLike,
    *,
    length: int | None = None,
    base: OperandLike | None = None,
    out: Out = None,
) -> Any:
    """`result[to[s] + r] = a[from_[s] + r]`. Other items are as for `interval_scatter`."""
    inputs = _inputs(a, segments=segments, from_=from_, to=to)
    return _run("interval_move", inputs, length, out, base)
