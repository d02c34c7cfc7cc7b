"""Taking items by index."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import Deferred, Operand, OperandLike
from griddle._base.tables import (
    ModeWord,
)
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_exact, as_integers, check_unlabelled
from griddle._jobs.steps import step
from griddle._transport.connection import Map


def gathered(
    items: Operand, indices: Operand, axis: int | None = None, mode: str = "raise"
) -> Deferred:
    fields: Map = {} if mode == "raise" else {"mode": mode}
    shape = indices.shape
    if axis is not None:
        along = normalize_axis_index(axis, items.ndim or 1)
        if items.ndim:
            fields["axis"] = along
            shape = items.shape[:along] + shape + items.shape[along + 1 :]
    return step("gather", {"in": items, "indices": indices}, fields, shape)


@operation
def take(
    a: OperandLike,
    indices: OperandLike,
    axis: int | None = None,
    out: Out = None,
    mode: ModeWord = "raise",
) -> Any:
    """As `numpy.take`."""
    items = as_exact(a)
    if items is not a:
        check_unlabelled(a, items, axis, skips_nan=False)
    return deliver(gathered(items, as_integers(indices, "indices"), axis, mode), items, out)
