"""Expressions over the items of broadcast arrays."""

import functools
from typing import Any

import numpy.typing as npt

from griddle._arrays import OperandLike
from griddle._base.dtypes import as_dtype, name_of
from griddle._expressions.functions import apply, converted
from griddle._jobs.calls import Out, deliver, deliver_all, operation
from griddle._jobs.operands import as_operand
from griddle._ops.evaluation import Domain, Expression, computed


def map(
    expression: Expression,
    /,
    *inputs: OperandLike,
    out: Out | tuple[Out, ...] = None,
    **named_inputs: OperandLike,
) -> Any:
    """Evaluates an expression for each item of its inputs, which are broadcast together.

    The expression is text, such as "sqrt(x * x + y * y)", in which the first inputs are x, y and z
    and the others have their keywords. Or it is a function of the inputs, which is called once to
    note its operators and NumPy functions. Several results come as a tuple, as does their `out`.
    """
    domain = Domain()
    results = domain.mapped(domain.graph_of(expression, inputs, named_inputs))
    outs = out if isinstance(out, tuple) else [out] if out is not None else [None] * len(results)
    if len(outs) != len(results):
        raise ValueError(f"out has {len(outs)} entries for {len(results)} results")
    if len(results) == 1:
        return deliver(results[0], domain.first, outs[0])
    return tuple(deliver_all(results, domain.first, outs))


def where(condition: OperandLike, x: OperandLike, y: OperandLike, /, *, out: Out = None) -> Any:
    """As `numpy.where` with three arguments."""
    domain = Domain()
    [result] = domain.mapped([apply("where", *[domain.take(each) for each in (condition, x, y)])])
    return deliver(result, domain.first, out)


@operation
def astype(x: OperandLike, dtype: npt.DTypeLike, /, *, copy: bool = True, out: Out = None) -> Any:
    """As `numpy.astype`."""
    items, name = as_operand(x), name_of(wanted := as_dtype(dtype))
    if not copy and out is None and items.dtype == wanted:
        return items
    return deliver(computed(functools.partial(converted, dtype=name), items), items, out)
