"""Describes an operation's work as steps, without running anything.

The operation's row in the table names the rules for its result's dtype and shape. Where those are
among the rules here, the whole of a public function is:

    items = as_exact(a)
    return deliver(step("copy", {"in": items}, {}), items, out)
"""

import functools
from collections.abc import Callable

from griddle._arrays import Deferred, Operand, Shaped, Step
from griddle._base.dtypes import (
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT64,
    NAMES,
    UINT64,
    DType,
    Shape,
    is_inexact,
    native,
)
from griddle._base.tables import OPERATIONS
from griddle._signals import NO_SIGNAL
from griddle._transport.connection import Map

#: The operators whose scan of integers has 64 bits, as in NumPy.
WIDENING = ("sum", "prod")
#: Transforms of these work in single precision.
SINGLE = ("float16", "bfloat16", "float32", "complex64")


def accumulated(items: DType, op: str) -> DType:
    if op in WIDENING and items.kind in "biu":
        return UINT64 if items.kind == "u" else INT64
    return items


#: Each gives a result's dtype from that of `in` and the options.
DTYPE_RULES: dict[str, Callable[[DType, Map], DType]] = {
    "AS_IN": lambda items, _: items,
    "AS_INDICES": lambda items, _: INT64,
    "AS_ACCUMULATED": lambda items, options: accumulated(items, options.get("op", "sum")),
    "AS_FLOAT": lambda items, _: items if is_inexact(items) else FLOAT64,
    "AS_COMPLEX": lambda items, _: COMPLEX64 if NAMES[items] in SINGLE else COMPLEX128,
    "AS_REAL": lambda items, options: (
        FLOAT32 if NAMES[items] in SINGLE or options.get("iq") else FLOAT64
    ),
}
#: For the rules by which a result has the shape of one input, the role of that input.
SHAPE_RULES = {
    "SHAPE_OF_IN": "in",
    "SHAPE_SORTED": "in",
    "SHAPE_ARGSORTED": "in",
    "SHAPE_SEARCHED": "values",
}


def step(
    method: str,
    inputs: dict[str, Operand],
    options: Map,
    shape: Shape | None = None,
    dtype: DType | None = None,
) -> Deferred:
    """Describes a step with one result. Its shape and dtype default to what the table says."""
    if shape is None:
        shape = inputs[SHAPE_RULES[OPERATIONS[method].shape]].shape
    if dtype is None:
        dtype = DTYPE_RULES[OPERATIONS[method].dtype](native(inputs["in"].dtype), options)
    return result_of(Step(method, inputs, options, {"out": (dtype, shape)}), "out", "in")


def result_of(made: Step, role: str, source_role: str) -> Deferred:
    """One of a step's results, which is made from the items of the input `source_role`."""
    is_held = False
    signal = NO_SIGNAL
    for input_role, operand in made.inputs.items():
        native(operand.dtype)
        if isinstance(operand, Shaped):
            if isinstance(operand, Deferred):
                is_held |= operand._is_held
                if operand._is_counted:
                    _follow_count(made, operand)
            if input_role == source_role and operand._signal != NO_SIGNAL:
                signal = operand._signal.after(made)
    dtype, shape = made.outputs[role]
    is_counted = made.is_counted and (made.follows_count or made.takes_own_count(role))
    return Deferred(made, role, dtype, shape, is_held, signal, is_counted)


def results_of(
    method: str, inputs: dict[str, Operand], options: Map, outputs: dict[str, tuple[DType, Shape]]
) -> list[Deferred]:
    """Describes a step with several results, whose roles must be in the table's order."""
    made = Step(method, inputs, options, outputs)
    return [result_of(made, role, "in") for role in outputs]


@functools.cache
def listed(first: str, others: str, count: int) -> tuple[str, ...]:
    """The roles of some operands, of which all but the first go into the list `others`."""
    return tuple(f"{others}{number - 1}" if number else first for number in range(count))


def _follow_count(made: Step, counted: Deferred) -> None:
    if "TAKES_COUNTED" not in OPERATIONS[made.method].traits:
        counted._check_length_is_known(made.method)
    if "segments" in made.inputs:
        counted._check_length_is_known(f"{made.method} with segments")
    made.is_counted = made.follows_count = True


def indices_up_to(greatest: int, result: Deferred) -> Deferred:
    """Notes that an `out` for this result must hold every such index."""
    assert isinstance(result._source, Step)
    result._source.greatest_index = greatest
    return result
