"""Sorting. Every sort is stable."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import Deferred, Operand, OperandLike, Step, flat
from griddle._base.dtypes import native
from griddle._base.tables import (
    OPERATIONS,
)
from griddle._jobs.calls import Out, deliver, deliver_all, operation
from griddle._jobs.job import FURTHER_KEY
from griddle._jobs.operands import as_comparable, as_exact, as_integers, check_list_of_keys
from griddle._jobs.steps import indices_up_to, result_of, step
from griddle._ops.gather import gathered
from griddle._transport.connection import Map

MOST_KEYS_A_STEP = 1 + OPERATIONS["argsort"].roles.count(FURTHER_KEY)


def orderable(keys: Operand) -> Operand:
    if keys.dtype.kind == "c":
        raise TypeError("griddle cannot order complex numbers; use lexsort on their two parts")
    return keys


def _check_numpys_choices(kind: str | None, order: object, stable: bool | None) -> None:
    """None of them changes anything here, so NumPy itself may say which are wrong."""
    if kind is not None or order is not None or stable is not None:
        np.sort(np.empty(0), kind=kind, order=order, stable=stable)  # type: ignore[call-overload]


def _description(
    keys: Operand, axis: int | None, descending: object, segments: OperandLike | None
) -> tuple[dict[str, Operand], Map]:
    fields: Map = {"descending": descending} if descending else {}
    if axis is None:
        keys = flat(keys)
    elif (along := normalize_axis_index(axis, keys.ndim)) != keys.ndim - 1:
        fields["axis"] = along
    inputs = {"in": keys}
    if segments is not None:
        inputs["segments"] = as_integers(segments, "segments")
    return inputs, fields


@operation
def sort(
    a: OperandLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
    segments: OperandLike | None = None,
    out: Out = None,
) -> Any:
    """As `numpy.sort`. The parts between the offsets `segments` are sorted apart."""
    _check_numpys_choices(kind, order, stable)
    keys = orderable(as_exact(a))
    inputs, fields = _description(keys, axis, bool(descending), segments)
    return deliver(step("sort", inputs, fields), keys, out)


@operation
def argsort(
    a: OperandLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
    segments: OperandLike | None = None,
    out: Out = None,
) -> Any:
    """As `numpy.argsort`. With `segments`, the indices still count from the array's start."""
    _check_numpys_choices(kind, order, stable)
    keys = orderable(as_comparable(a))
    line = keys if keys.ndim else keys.ravel()
    return deliver(_order([line], axis, [bool(descending)], segments), keys, out)


def _order(
    keys: Sequence[Operand], axis: int | None, descending: list[bool], segments: OperandLike | None
) -> Deferred:
    """The first key is the primary one."""
    inputs, fields = _description(keys[0], axis, any(descending) and tuple(descending), segments)
    inputs |= {f"{FURTHER_KEY}{number}": key for number, key in enumerate(keys[1:])}
    shape = inputs["in"].shape
    greatest = shape[fields.get("axis", -1)] - 1
    return indices_up_to(greatest, step("argsort", inputs, fields))


def lexsort(
    keys: Iterable[OperandLike],
    axis: int = -1,
    *,
    descending: bool | Sequence[bool] = False,
    segments: OperandLike | None = None,
    out: Out = None,
) -> Any:
    """As `numpy.lexsort`: the last key is the primary one. `descending` may be a list."""
    check_list_of_keys(keys)
    columns = [orderable(as_comparable(key)) for key in keys]
    if not columns:
        raise TypeError("lexsort needs at least one key")
    shape = columns[0].shape
    if any(column.shape != shape for column in columns):
        raise ValueError("all keys need to be the same shape")
    flags = np.asarray(descending, bool)
    if flags.shape not in ((), (len(columns),)):
        raise ValueError(f"descending has {flags.size} flags for {len(columns)} keys")
    if len(shape) > 1 and len(columns) > MOST_KEYS_A_STEP:
        raise ValueError(f"there can be {MOST_KEYS_A_STEP} keys of several dimensions at most")
    directions: list[bool] = np.broadcast_to(flags, len(columns)).tolist()
    lines = columns if shape else [column.ravel() for column in columns]

    # The sort is stable, so each group of keys can refine the order of the less important ones.
    order = None
    for first in range(0, len(lines), MOST_KEYS_A_STEP):
        group = slice(first, first + MOST_KEYS_A_STEP)
        ordered = lines[group] if order is None else [gathered(key, order) for key in lines[group]]
        finer = _order(ordered[::-1], axis, directions[group][::-1], segments)
        order = finer if order is None else indices_up_to(order.size - 1, gathered(order, finer))
    assert order is not None
    return deliver(order._with_shape(shape), columns[-1], out)


def sort_by_key(
    keys: OperandLike,
    values: OperandLike,
    axis: int = -1,
    *,
    descending: bool = False,
    segments: OperandLike | None = None,
    out: tuple[Out, Out] = (None, None),
) -> tuple[Any, Any]:
    """The sorted keys, and the values in the same order. The two have one shape."""
    key_items, value_items = orderable(as_exact(keys)), as_exact(values)
    if key_items.shape != value_items.shape:
        raise ValueError(f"keys have the shape {key_items.shape}, and values {value_items.shape}")
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError("out must be a pair, for the keys and the values")
    inputs, fields = _description(key_items, axis, bool(descending), segments)
    inputs["values"] = value_items
    outputs = {
        "out": (native(key_items.dtype), inputs["in"].shape),
        "values_out": (native(value_items.dtype), value_items.shape),
    }
    made = Step("sort", inputs, fields, outputs)
    results = [result_of(made, "out", "in"), result_of(made, "values_out", "values")]
    sorted_keys, moved = deliver_all(results, key_items, out)
    return sorted_keys, moved
