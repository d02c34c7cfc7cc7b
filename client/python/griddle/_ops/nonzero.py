"""Finding the items that are not zero."""

from typing import Any

import numpy as np

from griddle._arrays import Deferred, Operand, OperandLike
from griddle._base.dtypes import INT64
from griddle._jobs.calls import deliver, operation
from griddle._jobs.operands import as_operand
from griddle._jobs.steps import step
from griddle._ops.gather import gathered


def _positions(items: Operand) -> Deferred:
    return step("nonzero", {"in": items}, {}, (items.size,))


def _coordinates(items: Operand) -> Deferred:
    return step("nonzero", {"in": items}, {"coordinates": True}, (items.size, items.ndim))


@operation
def flatnonzero(a: OperandLike) -> Any:
    """As `numpy.flatnonzero`."""
    items = as_operand(a)
    return deliver(_positions(items), items, None)


@operation
def argwhere(a: OperandLike) -> Any:
    """As `numpy.argwhere`."""
    items = as_operand(a)
    if items.ndim:
        return deliver(_coordinates(items), items, None)
    # As in NumPy, a scalar has one row or none, and those have no columns.
    return deliver(gathered(_coordinates(items.ravel()), np.empty(0, INT64), 1), items, None)


def nonzero(a: OperandLike) -> tuple[Any, ...]:
    """As `numpy.nonzero`: an array of indices for each axis."""
    items = as_operand(a)
    if not items.ndim:
        raise ValueError("nonzero needs an array with at least one axis; use flatnonzero")
    if items.ndim == 1:
        return (flatnonzero(items),)
    rows = deliver(_coordinates(items), items, None)
    if isinstance(rows, Deferred):
        # A counted result has no views, so a gather picks each column.
        return tuple(gathered(rows, np.array(axis), 1) for axis in range(items.ndim))
    return tuple(rows[:, axis] for axis in range(items.ndim))
