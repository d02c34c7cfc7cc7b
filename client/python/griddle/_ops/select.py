"""Keeping the items for which something holds."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import Deferred, Operand, OperandLike, flat, is_counted, reshaped
from griddle._base.dtypes import Shape, dtype_named
from griddle._base.tables import MAX_OUTPUTS
from griddle._expressions.functions import apply
from griddle._expressions.nodes import POSITION, TRUE, Node, Value, cast
from griddle._jobs.calls import deliver, deliver_all
from griddle._jobs.operands import as_exact, as_operand
from griddle._jobs.steps import listed, step
from griddle._ops.evaluation import Domain, Expression, computed
from griddle._ops.gather import gathered
from griddle._ops.reduce import folded


def selected(domain: Domain, condition: Value, kept: Sequence[Node]) -> list[Deferred]:
    capacity: Shape = (math.prod(domain.shape),)
    results = []
    for first in range(0, len(kept), MAX_OUTPUTS):
        nodes = kept[first : first + MAX_OUTPUTS]
        roles = listed("out", "more_out", len(nodes))
        outputs = {
            role: (dtype_named(node.dtype), capacity)
            for role, node in zip(roles, nodes, strict=True)
        }
        results += domain.evaluated("select", [cast(condition, "bool"), *nodes], {}, {}, outputs)
    return results


def select(
    expression: Expression,
    /,
    *inputs: OperandLike,
    indices: bool = False,
    **named_inputs: OperandLike,
) -> Any:
    """The items for which an expression holds, in C order. The inputs are as for `map`.

    The expression's first result is the condition. Its further results are what is kept, as in
    "x > 0, x, x * y". If there are none, the items of the first array are kept, or with `indices`
    only their flat positions; beside further results, those positions come last.
    """
    domain = Domain()
    condition, *kept = domain.graph_of(expression, inputs, named_inputs)
    if not (inputs or named_inputs):
        raise TypeError("select needs an input")
    if not domain.operands:
        domain.read(as_exact([*inputs, *named_inputs.values()][0]))
    kept = [*kept, POSITION] if indices else kept or [domain.read(domain.first)]
    results = selected(domain, condition, kept)
    values = deliver_all(results, domain.first, [None] * len(results))
    return values[0] if len(values) == 1 else tuple(values)


def compress(condition: OperandLike, a: OperandLike, axis: int | None = None) -> Any:
    """As `numpy.compress`. With `axis=0` it is `a[condition]`, which keeps whole rows."""
    mask, items = as_operand(condition), as_exact(a)
    if mask.ndim != 1:
        raise ValueError(f"the condition must have one axis, and has the shape {mask.shape}")
    if axis is not None:
        normalize_axis_index(axis, items.ndim)
    if mask.size == items.size and (axis is None or items.ndim == 1):
        domain = Domain()
        holds = domain.read(reshaped(mask, items.shape))
        return deliver(selected(domain, holds, [domain.read(items)])[0], items, None)
    positions = step("nonzero", {"in": mask}, {}, mask.shape)
    return deliver(gathered(items, positions, axis), items, None)


def _neighbours(line: Operand, shift: int) -> Deferred:
    """An item at an end that has no such neighbour gets itself."""
    return gathered(line, computed(lambda _: apply("add", POSITION, shift), line), mode="clip")


def runs(a: OperandLike) -> tuple[Any, Any, Any]:
    """The value, the start and the length of each run of equal items in the flattened array.

    NaNs count as equal."""
    items = as_exact(a)
    line, domain = flat(items), Domain()
    item, before = domain.read(line), domain.read(_neighbours(line, -1))
    are_nan = apply("bitwise_and", apply("isnan", item), apply("isnan", before))
    goes_on = apply("bitwise_or", apply("equal", item, before), are_nan)
    begins = apply("where", goes_on, apply("equal", POSITION, 0), True)
    values, starts = selected(domain, begins, [item, POSITION])

    def length(start: Value, next_start: Value, count: Value) -> Value:
        end = apply("where", apply("equal", next_start, start), count, next_start)
        return apply("subtract", end, start)

    count = folded(domain, TRUE, "count") if is_counted(line) else line.size
    lengths = computed(length, starts, _neighbours(starts, 1), count)
    values, starts, lengths = deliver_all([values, starts, lengths], items, [None] * 3)
    return values, starts, lengths
