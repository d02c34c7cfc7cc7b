"""Several operations as one request, whose intermediate results stay on the device."""

from collections.abc import Sequence
from typing import Any

from griddle._arrays import Deferred, OperandLike, signal_of
from griddle._base.dtypes import native
from griddle._jobs.calls import Out, compute
from griddle._jobs.operands import as_exact


def defer(a: OperandLike) -> Deferred:
    """Operations on the result only note what to do, until `chain` runs them and reads `a`."""
    operand = as_exact(a)
    if isinstance(operand, Deferred):
        return operand
    dtype, signal = native(operand.dtype), signal_of(operand)
    return Deferred(operand, "out", dtype, operand.shape, is_held=True, signal=signal)


def chain(*results: Deferred, out: Out | Sequence[Out] = None, resident: bool = False) -> Any:
    """Computes deferred results in one request, and returns the one, or a tuple of several.

    They come to the host, or with `resident` stay on the device. `out` has an array or None for
    each.
    """
    if not results or not all(isinstance(result, Deferred) for result in results):
        raise TypeError("chain takes one or more results of operations on griddle.defer(...)")
    outs = [None] * len(results) if out is None else out if isinstance(out, Sequence) else [out]
    if len(outs) != len(results):
        raise ValueError(f"out has {len(outs)} entries for {len(results)} results")
    values = compute(results, outs, resident, "same_kind")
    return values[0] if len(values) == 1 else tuple(values)
