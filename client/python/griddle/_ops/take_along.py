"""Taking items by an index for each place in each line."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import Operand, OperandLike
from griddle._base.dtypes import Shape
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_exact, as_integers
from griddle._jobs.steps import step
from griddle._ops.evaluation import repeated
from griddle._ops.gather import gathered


def with_same_lines(one: Operand, other: Operand, axis: int) -> tuple[Operand, Operand]:
    """Broadcasts the two together, except along the axis."""
    if one.ndim != other.ndim:
        raise ValueError(f"the shapes {one.shape} and {other.shape} differ in their number of axes")

    def with_length(shape: Shape, length: int) -> Shape:
        return (*shape[:axis], length, *shape[axis + 1 :])

    lines = np.broadcast_shapes(with_length(one.shape, 1), with_length(other.shape, 1))
    one, other = (repeated(each, with_length(lines, each.shape[axis])) for each in (one, other))
    return one, other


@operation
def take_along_axis(
    arr: OperandLike, indices: OperandLike, axis: int | None = -1, *, out: Out = None
) -> Any:
    """As `numpy.take_along_axis`."""
    items, places = as_exact(arr), as_integers(indices, "indices")
    if axis is None:
        if places.ndim != 1:
            raise ValueError("with no axis, the indices must have a single dimension")
        return deliver(gathered(items, places), items, out)
    along = normalize_axis_index(axis, items.ndim)
    lines, places = with_same_lines(items, places, along)
    options = {"axis": along, "per_line": True}
    return deliver(
        step("gather", {"in": lines, "indices": places}, options, places.shape), items, out
    )
