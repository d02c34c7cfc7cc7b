"""Folding arrays and expressions over axes or segments."""

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from griddle._arrays import Deferred, Operand, OperandLike, reshaped
from griddle._base.dtypes import (
    BOOL,
    FLOAT64,
    INT64,
    DType,
    as_dtype,
    dtype_named,
    is_inexact,
    name_of,
    native,
)
from griddle._base.tables import ReductionWord
from griddle._expressions.functions import apply
from griddle._expressions.nodes import KINDS, Value, as_node, cast
from griddle._expressions.promotion import REAL_PARTS, common, types_of
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_exact, as_integers, as_operand, check_unlabelled
from griddle._jobs.steps import WIDENING, accumulated, indices_up_to
from griddle._ops.evaluation import Domain, Expression, computed
from griddle._transport.connection import Map

Axes = int | Sequence[int] | None

REDUCTIONS = get_args(ReductionWord)
SPREADS = ("var", "std")
AVERAGES = ("mean", *SPREADS)
POSITIONS = ("argmin", "argmax")
PICKS = ("min", "max", *POSITIONS)
#: These stand for the items that NumPy's `where` leaves out. A bool changes no other's dtype.
IDENTITIES = {"sum": False, "prod": True, "any": False, "all": True}
#: These take in NumPy's `initial`.
JOINS = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
JOINS_SKIPPING_NAN = JOINS | {"min": "fmin", "max": "fmax"}


def fold_options(op: str, skip_nan: bool, ddof: float) -> Map:
    if op not in REDUCTIONS:
        raise ValueError(f"op must be one of {', '.join(REDUCTIONS)}, not {op!r}")
    if ddof and op not in SPREADS:
        raise ValueError(f"ddof applies to var and std, not to {op}")
    options: Map = {"reduction": op, "skip_nan": bool(skip_nan), "correction": float(ddof)}
    return {key: value for key, value in options.items() if value}


def fold_dtypes(op: str, items: DType, asked: npt.DTypeLike | None) -> tuple[DType, DType]:
    """The dtype that the items are cast to, and that of the result."""
    if asked is not None:
        items = as_dtype(asked)
        if op in AVERAGES and not is_inexact(items):
            raise TypeError(f"{op} needs a dtype of floats, not {items}")
    if op in WIDENING:
        return items, accumulated(items, op) if asked is None else items
    if op in AVERAGES:
        mean = name_of(items if is_inexact(items) else FLOAT64)
        return items, dtype_named(mean if op == "mean" else REAL_PARTS.get(mean, mean))
    return items, items if op in ("min", "max") else BOOL if op in ("any", "all") else INT64


def folded(
    domain: Domain,
    value: Value,
    op: str,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    *,
    keepdims: bool = False,
    skip_nan: bool = False,
    ddof: float = 0,
    segments: OperandLike | None = None,
) -> Deferred:
    """Describes the reduction of a value over its domain."""
    options, shape, node = fold_options(op, skip_nan, ddof), domain.shape, as_node(value)
    taken, given = fold_dtypes(op, dtype_named(node.dtype), dtype)
    node = cast(node, name_of(taken))
    # As in NumPy, a scalar counts as having one axis here.
    is_whole = axis is None or (not shape and axis in (0, -1))
    axes = tuple(range(len(shape))) if is_whole else normalize_axis_tuple(axis, len(shape))  # type: ignore[arg-type]
    if (op in POSITIONS or segments is not None) and not is_whole and len(axes) != 1:
        raise TypeError(f"{op if segments is None else 'segments'} takes one axis, or None")
    if shape and not axes:
        # The daemon folds at least one axis, so the items get a new one.
        [items], domain = domain.mapped([node]), Domain()
        node, axes = domain.read(reshaped(items, (*shape, 1))), (len(shape),)
    if not is_whole and domain.shape:
        options["over"] = axes

    inputs: dict[str, Operand] = {}
    kept = tuple(length for number, length in enumerate(shape) if number not in axes)
    result_shape = kept
    if segments is not None:
        inputs["segments"] = offsets = as_integers(segments, "segments")
        along = 0 if is_whole else axes[0]
        result_shape = (*kept[:along], max(offsets.size - 1, 0), *kept[along:])
    elif op in PICKS and any(domain.shape[number] == 0 for number in axes):
        raise ValueError(f"there are no items, so they have no {op}")
    [result] = domain.evaluated("reduce", [node], inputs, options, {"out": (given, result_shape)})
    if keepdims and segments is None:
        result = result._with_shape(tuple(1 if n in axes else each for n, each in enumerate(shape)))
    if op in POSITIONS:
        indices_up_to(math.prod([domain.shape[number] for number in axes]) - 1, result)
    return result


def reduce_array(
    a: OperandLike,
    op: str,
    axis: Axes,
    dtype: npt.DTypeLike | None,
    out: Out,
    *,
    initial: Any = None,
    where: OperandLike = True,
    **options: Any,
) -> Any:
    # Sums of integers near 2^63 would wrap, so NumPy's floats are the better answer for those.
    items = as_exact(a) if op in PICKS else as_operand(a)
    if items is not a:
        skips_nan = not options.get("skip_nan") and op not in ("any", "all", "count")
        check_unlabelled(a, items, None if axis is None else 0, skips_nan)
    domain = Domain()
    node: Value = domain.read(items)
    dtype = _dtype_for(out, op, items.dtype) if dtype is None else dtype
    if initial is not None:
        initial = np.asarray(initial, fold_dtypes(op, native(items.dtype), dtype)[1]).reshape(())[
            ()
        ]
    if where is not True:
        if op in PICKS and initial is None:
            raise ValueError(f"{op} has no identity, so with where it needs an initial")
        node = apply("where", domain.take(where), node, domain.take(IDENTITIES.get(op, initial)))
        if domain.shape != items.shape:
            raise ValueError(f"where does not broadcast to the shape {items.shape}")
    if initial is None:
        return deliver(folded(domain, node, op, axis, dtype, **options), items, out)
    # The least or the greatest of no items would be refused, and a sum has the same shape.
    total = folded(domain, node, op if items.size else "sum", axis, initial.dtype, **options)
    join = (JOINS_SKIPPING_NAN if options.get("skip_nan") else JOINS)[op]
    result = computed(lambda x, y: apply(join, y, x) if items.size else y, total, initial)
    return deliver(result, items, out)


def _dtype_for(out: Out, op: str, items: DType) -> DType | None:
    """As in NumPy, items are added in the precision of a wider `out`."""
    if not (isinstance(out, np.ndarray) and op in (*WIDENING, "mean") and out.dtype.char in "fdFD"):
        return None
    usual = fold_dtypes(op, native(items), None)[1]
    return out.dtype if out.dtype != usual and np.can_cast(usual, out.dtype) else None


def reduce(
    a: OperandLike | Expression,
    /,
    *inputs: OperandLike,
    op: ReductionWord = "sum",
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    skip_nan: bool = False,
    ddof: float = 0,
    segments: OperandLike | None = None,
    **named_inputs: OperandLike,
) -> Any:
    """Folds an array, or an expression with its inputs as for `map`, over some axes or all.

    An expression's values are never stored. With the offsets `segments` there is a result for each
    segment along the axis, or with no axis of the flattened items. "count" counts the items that
    are not zero.
    """
    options: Map = {"keepdims": keepdims, "skip_nan": skip_nan, "ddof": ddof, "segments": segments}
    if not (isinstance(a, str) or callable(a)):
        if inputs or named_inputs:
            raise TypeError('only an expression takes inputs; write reduce(a, op="max", axis=0)')
        return reduce_array(a, op, axis, dtype, out, **options)
    domain = Domain()
    nodes = domain.graph_of(a, inputs, named_inputs)
    if len(nodes) != 1:
        raise ValueError(f"reduce takes an expression with one result, not {len(nodes)}")
    dtype = _dtype_for(out, op, dtype_named(nodes[0].dtype)) if dtype is None else dtype
    return deliver(folded(domain, nodes[0], op, axis, dtype, **options), domain.first, out)


def _sum_of_products(x: Operand, y: Operand, axis: int, conjugates: bool) -> Deferred:
    domain = Domain()
    left, right = domain.read(x), domain.read(y)
    dtype = common(types_of(left, right))
    # As in NumPy, the products of 16-bit floats are not rounded before they are added.
    wide = "float32" if dtype.endswith("float16") else dtype
    factor = apply("conj", left) if conjugates and KINDS[left.dtype] == "c" else left
    product = apply("multiply", cast(factor, wide), right)
    total = folded(domain, product, "any" if dtype == "bool" else "sum", axis, wide)
    return total if wide == dtype else computed(lambda sums: cast(sums, dtype), total)


@operation
def vecdot(x1: OperandLike, x2: OperandLike, /, out: Out = None, *, axis: int = -1) -> Any:
    """As `numpy.vecdot`."""
    x, y = as_operand(x1), as_operand(x2)
    along, along_y = (normalize_axis_index(axis, each.ndim) - each.ndim for each in (x, y))
    if along != along_y:
        raise ValueError("for arrays with different numbers of axes, count the axis from the end")
    if x.shape[along] != y.shape[along]:
        raise ValueError(f"the shapes {x.shape} and {y.shape} differ along axis {axis}")
    return deliver(_sum_of_products(x, y, along, conjugates=True), x, out)


@operation
def dot(a: OperandLike, b: OperandLike, out: Out = None) -> Any:
    """As `numpy.dot`. It is a plain sum of products, which suits vectors and thin matrices."""
    x, y = as_operand(a), as_operand(b)
    if not (x.ndim and y.ndim):
        return deliver(computed(lambda *both: apply("multiply", *both), x, y), x, out)
    along = -min(y.ndim, 2)
    if x.shape[-1] != y.shape[along]:
        raise ValueError(f"the shapes {x.shape} and {y.shape} are not aligned")
    rows = x
    if y.ndim > 1:
        rows = reshaped(x, (*x.shape[:-1], *[1] * (y.ndim - 2), x.shape[-1], 1))
    return deliver(_sum_of_products(rows, y, along, conjugates=False), x, out)
