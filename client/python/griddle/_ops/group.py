"""Distinct keys, and values folded by them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import Deferred, Operand, OperandLike, flat, is_counted
from griddle._base.dtypes import INT64, DType, Shape, is_inexact, native
from griddle._base.tables import OPERATIONS, ReductionWord
from griddle._expressions.functions import apply
from griddle._expressions.nodes import POSITION, Value
from griddle._jobs.calls import Out, deliver, deliver_all, operation
from griddle._jobs.job import FURTHER_KEY
from griddle._jobs.operands import as_exact, as_operand, is_table
from griddle._jobs.steps import listed, results_of, step
from griddle._ops.evaluation import computed, with_dtype
from griddle._ops.gather import gathered
from griddle._ops.reduce import fold_dtypes, fold_options
from griddle._ops.sort import orderable
from griddle._transport.connection import Map
from griddle.errors import OutOfMemoryError

MOST_KEYS = 1 + OPERATIONS["group"].roles.count(FURTHER_KEY)


def _extra_roles(index: bool, inverse: bool, counts: bool) -> list[str]:
    wanted = {"indices_out": index, "inverse_out": inverse, "counts_out": counts}
    return [role for role, is_wanted in wanted.items() if is_wanted]


def _grouped(
    keys: Sequence[Operand],
    extras: Sequence[str],
    key_count: int = 1,
    fold: tuple[Operand, Map, DType] | None = None,
) -> dict[str, Deferred]:
    """By their roles: the first `key_count` columns of the distinct keys, the `extras`, and the
    result of a fold, which has its values, its options and its dtype."""
    if len(keys) > MOST_KEYS:
        raise ValueError(f"there can be {MOST_KEYS} columns of keys at most, not {len(keys)}")
    inputs = dict(zip(listed("in", FURTHER_KEY, len(keys)), map(orderable, keys), strict=True))
    shape, rows = keys[0].shape, (keys[0].size,)
    outputs: dict[str, tuple[DType, Shape]] = {"out": (native(keys[0].dtype), rows)}
    options: Map = {}
    if fold:
        inputs["values"], options, dtype = fold
        outputs["values_out"] = dtype, rows
    outputs |= {role: (INT64, shape if role == "inverse_out" else rows) for role in extras}
    for role, key in zip(listed("out", "more_out", key_count), keys, strict=False):
        outputs[role] = native(key.dtype), rows
    return dict(zip(outputs, results_of("group", inputs, options, outputs), strict=True))


def _columns_along(items: Operand, axis: int) -> list[Operand]:
    """For each place in a slice across the axis, its item in every such slice."""
    before, after = items.shape[:axis], items.shape[axis + 1 :]
    if not 0 < np.prod(before + after) <= MOST_KEYS:
        raise ValueError(f"unique takes slices of 1 to {MOST_KEYS} items, not {before + after}")
    columns = []
    for place in np.ndindex(before + after):
        column = items
        for number, index in enumerate(place):
            column = gathered(column, np.array(index), int(number >= axis), "clip")
        columns.append(column)
    return columns


def unique(
    ar: OperandLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """As `numpy.unique`. With an axis, each slice across it has eight items at most."""
    items = as_exact(ar)
    extras = _extra_roles(return_index, return_inverse, return_counts)
    along = None if axis is None else normalize_axis_index(axis, items.ndim)
    if along is not None and items.ndim > 1:
        found = _grouped(
            _columns_along(items, along), _extra_roles(True, return_inverse, return_counts)
        )
        found["out"] = gathered(items, found["indices_out"], along, "clip")
    elif is_inexact(items.dtype) and not equal_nan:
        apart = computed(lambda x: apply("where", apply("isnan", x), POSITION, 0), items)
        found = _grouped([items, apart], extras)
    else:
        found = _grouped([items], extras)
    results = [found[role] for role in ("out", *extras)]
    values = deliver_all(results, items, [None] * len(results))
    return tuple(values) if extras else values[0]


def _several(given: Any) -> bool:
    """A list of numbers is one column, and a list of arrays several."""
    if is_table(given):
        raise TypeError(f"pass the columns of a {type(given).__name__} as a list")
    return isinstance(given, list | tuple) and bool(given) and not np.isscalar(given[0])


def _columns(given: Any) -> list[Any]:
    return [*given] if _several(given) else [given]


def _deliver_groups(jobs: list[dict[str, Deferred]], first: Operand) -> list[dict[str, Any]]:
    """Several jobs are a chain, which must fit the device whole, while each alone can be cut."""
    wanted = [jobs[0], *({"values_out": job["values_out"]} for job in jobs[1:])]
    results = [result for job in wanted for result in job.values()]
    try:
        values = iter(deliver_all(results, first, [None] * len(results)))
    except OutOfMemoryError as failure:
        if failure.retryable or len(jobs) == 1:
            raise
        return [_deliver_groups([job], first)[0] for job in jobs]
    return [{role: next(values) for role in job} for job in wanted]


def group_by(
    keys: OperandLike | Sequence[OperandLike],
    values: OperandLike | Sequence[OperandLike],
    op: ReductionWord | Sequence[ReductionWord] = "sum",
    *,
    dtype: npt.DTypeLike | None = None,
    skip_nan: bool = False,
    ddof: float = 0,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> tuple[Any, ...]:
    """The distinct keys in order, the values of each folded by `op`, and any of `unique`'s extras.

    A list of key columns, with the primary one first, gives a tuple of columns. A list of ops or of
    value columns gives a tuple of folds; two such lists are paired. `ddof` is for var and std.
    "count" counts all of a group's values, and "argmin" and "argmax" give flat positions,
    or -1 for a group that has only NaNs to skip.
    """
    columns = [as_exact(each) for each in _columns(keys)]
    measured = [as_operand(each) for each in _columns(values)]
    for other in (*columns, *measured):
        if other.shape != columns[0].shape:
            raise ValueError(f"the columns have the shapes {columns[0].shape} and {other.shape}")
    ops = [op] * len(measured) if isinstance(op, str) else [*op]
    measured = measured if _several(values) else measured * len(ops)
    if not ops or len(ops) != len(measured):
        raise ValueError(f"there are {len(ops)} ops for {len(measured) or 1} columns of values")

    extras = _extra_roles(return_index, return_inverse, return_counts)
    has_spread = "var" in ops or "std" in ops
    found: list[dict[str, Deferred]] = []
    for column, word in zip(measured, ops, strict=True):
        options = fold_options(word, skip_nan, ddof * (word in ("var", "std") or not has_spread))
        taken, given = fold_dtypes(word, native(column.dtype), dtype)
        fold = with_dtype(column, taken), options, given
        found.append(_grouped(columns, [] if found else extras, 1 if found else len(columns), fold))
    delivered = _deliver_groups(found, columns[0])
    distinct = tuple(delivered[0][role] for role in listed("out", "more_out", len(columns)))
    folds = tuple(each["values_out"] for each in delivered)
    has_folds = _several(values) or not isinstance(op, str)
    further = (delivered[0][role] for role in extras)
    return distinct if _several(keys) else distinct[0], folds if has_folds else folds[0], *further


@operation
def isin(
    element: OperandLike,
    test_elements: OperandLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    out: Out = None,
) -> Any:
    """As `numpy.isin`."""
    items, tests = orderable(as_exact(element)), orderable(flat(as_exact(test_elements)))
    ordered = step("sort", {"in": tests}, {})
    sought = {"in": ordered, "values": items}
    first = step("searchsorted", sought, {})
    if tests.size and not is_counted(tests):
        compare = "not_equal" if invert else "equal"
        nearest = gathered(ordered, first, mode="clip")
        return deliver(computed(lambda *both: apply(compare, *both), items, nearest), items, out)

    # There may be nothing to gather from, so a second search finds where the equal items end.
    def is_found(item: Value, begin: Value, end: Value) -> Value:
        found = apply("where", apply("isnan", item), False, apply("less", begin, end))
        return apply("logical_not", found) if invert else found

    last = step("searchsorted", sought, {"side": "right"})
    return deliver(computed(is_found, items, first, last), items, out)
