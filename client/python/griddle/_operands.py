"""Makes operands of what callers pass, and refuses what would change its meaning on the way."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from griddle._arrays import Operand, OperandLike, Shaped
from griddle._dtypes import FLOAT64, INT64, UINT64, Array

#: From here on, a `float64` cannot hold every integer.
LEAST_ROUNDED = 2**53
PYTHONS_OWN = (list, tuple, range, int, float)
PLAIN = (*PYTHONS_OWN, np.generic, np.ndarray)


def as_operand(value: OperandLike) -> Operand:
    if type(value) is np.ndarray or isinstance(value, Shaped):
        return value
    if isinstance(value, np.ndarray) and hasattr(value, "_mask"):
        raise TypeError("griddle would ignore the mask of a masked array; pass its filled() data")
    if isinstance(value, PLAIN):
        return np.asarray(value)
    columns = _columns_of(value)
    for column in columns or [value]:
        _check_column(column)
    array = np.asarray(value)
    if array.dtype.kind in "fc" and any(map(_would_be_rounded, columns)):
        raise TypeError(
            "one dtype for all of this table's columns would round its integers; "
            "pass the columns one by one, or its to_numpy()"
        )
    return array


def is_table(value: object) -> bool:
    """As pandas, Polars and Arrow have them. A Series may have a label that is called so."""
    return hasattr(type(value), "columns")


def _columns_of(value: Any) -> list[Any]:
    if not is_table(value):
        return []
    if hasattr(type(value), "items"):
        return [column for _, column in value.items()]
    return [value[name] for name in getattr(value, "column_names", None) or value.columns]


def _would_be_rounded(column: object) -> bool:
    items = np.asarray(column)
    return items.dtype.kind in "iu" and _is_beyond_floats(items)


def _is_beyond_floats(items: Array) -> bool:
    return bool(items.size and max(items.max().item(), -items.min().item()) >= LEAST_ROUNDED)


def _check_column(column: Any) -> None:
    """NumPy would drop the order of categories, and make floats of a column with missing values."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype):
        return
    arrow_type = getattr(dtype, "pyarrow_dtype", None) or getattr(column, "type", None)
    if hasattr(dtype, "categories") or getattr(arrow_type, "ordered", None) is True:
        raise TypeError(
            "griddle would ignore the order of these categories; "
            "pass their codes, as in series.cat.codes, or to_numpy() for their values"
        )
    if hasattr(dtype, "na_value"):
        missing = column.isna().any()
    else:
        count = getattr(column, "null_count", 0)
        missing = count() if callable(count) else count
    if missing:
        raise TypeError(
            "griddle has no missing values; drop or fill them first, "
            "as with dropna() or to_numpy(dtype, na_value=...)"
        )


def check_unlabelled(value: Any, items: Operand, axis: int | None, skips_nan: bool) -> None:
    """For where NumPy calls an object's own method, which in pandas and xarray has other rules."""
    if not hasattr(value, "isnull") or not isinstance(items, np.ndarray):
        return
    kind = type(value).__name__
    if axis is None and items.ndim > 1:
        raise TypeError(f"griddle would flatten this {kind}; give an axis, or pass its to_numpy()")
    if skips_nan and items.dtype.kind in "fc" and np.isnan(items).any():
        raise TypeError(
            f"a {kind} skips NaN and griddle does not; use fillna() first, or pass its to_numpy()"
        )


def check_list_of_keys(keys: object) -> None:
    if is_table(keys) or isinstance(keys, Mapping):
        raise TypeError(
            f"a {type(keys).__name__} would give its labels as the keys; "
            "pass a list of its columns, with the primary one last"
        )


def rounded_integers(value: OperandLike, operand: Operand) -> Array | None:
    """If `value` is integers that NumPy found no integer dtype for, returns them as Python's."""
    if not isinstance(value, PYTHONS_OWN) or not isinstance(operand, np.ndarray):
        return None
    if operand.dtype.kind != "O" and not (operand.dtype == FLOAT64 and _is_beyond_floats(operand)):
        return None
    items = np.asarray(value, object).ravel()
    if not all(isinstance(item, int | np.integer) for item in items):
        return None
    return np.array([int(item) for item in items], object).reshape(operand.shape)


def as_exact(value: OperandLike) -> Operand:
    """As `as_operand`, but it rounds no integer. For where NumPy has no answer to keep to."""
    operand = as_operand(value)
    if operand is value or (integers := rounded_integers(value, operand)) is None:
        return operand
    least, greatest = integers.min(initial=0), integers.max(initial=0)
    for dtype in (INT64, UINT64):
        if np.iinfo(dtype).min <= least and greatest <= np.iinfo(dtype).max:
            return integers.astype(dtype)
    raise TypeError(f"no integer dtype holds both {least} and {greatest}; pass an array of floats")


def as_integers(value: OperandLike, what: str) -> Operand:
    operand = as_exact(value)
    if operand.dtype.kind in "iu":
        return operand
    # An empty list comes out as floats.
    is_empty_list = not operand.size and not isinstance(value, np.ndarray)
    if isinstance(operand, np.ndarray) and (operand.dtype.kind == "b" or is_empty_list):
        return operand.astype(INT64)
    raise TypeError(f"{what} must be integers, not {operand.dtype}")
