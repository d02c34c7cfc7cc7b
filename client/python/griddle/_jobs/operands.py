"""Makes operands of what callers pass, and refuses what would change its meaning on the way."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from griddle._arrays import Operand, OperandLike, Shaped
from griddle._base.dtypes import INT64, UINT64, Array

#: From here on, a `float64` cannot hold every integer.
LEAST_ROUNDED = 2**53
PLAIN = (list, tuple, range, int, float, np.generic, np.ndarray)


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
        # Taking a wide table apart costs more than its job, and columns of one dtype need no check.
        dtypes = set(value.dtypes)
        if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
            return []
        return [column for _, column in value.items()]
    return [value[name] for name in getattr(value, "column_names", None) or value.columns]


def _would_be_rounded(column: object) -> bool:
    items = np.asarray(column)
    return items.dtype.kind in "iu" and _is_beyond_floats(items)


def _is_beyond_floats(items: Array) -> bool:
    return bool(items.size and max(items.max().item(), -items.min().item()) >= LEAST_ROUNDED)


def _check_column(column: Any) -> None:
    """NumPy would drop the order of categories, and make floats of integers with missing values."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype):
        return
    if _has_order_of_its_own(column, dtype):
        raise TypeError(
            "griddle would ignore the order of these categories; "
            "pass their codes, as in series.cat.codes, or to_numpy() for their values"
        )
    if _has_missing_values(column, dtype) and not _holds_floats(column, dtype):
        raise TypeError(
            "griddle has no missing values but NaN; drop or fill them first, "
            "as with dropna() or to_numpy(dtype, na_value=...)"
        )


def _has_order_of_its_own(column: Any, dtype: Any) -> bool:
    if hasattr(dtype, "categories"):
        return not getattr(dtype.categories, "is_monotonic_increasing", False)
    arrow_type = getattr(dtype, "pyarrow_dtype", None) or getattr(column, "type", None)
    return getattr(arrow_type, "ordered", None) is True


def _has_missing_values(column: Any, dtype: Any) -> bool:
    if hasattr(dtype, "na_value"):
        return bool(column.isna().any())
    count = getattr(column, "null_count", 0)
    return bool(count() if callable(count) else count)


def _holds_floats(column: Any, dtype: Any) -> bool:
    """pandas, Polars and Arrow each have their own way to say so."""
    name = str(getattr(column, "type", None) if dtype is None else dtype)
    return getattr(dtype, "kind", None) == "f" or name.lower().startswith(("float", "double"))


def check_unlabelled(value: Any, items: Operand, axis: int | None, skips_nan: bool) -> None:
    """For where NumPy calls an object's own method, which in pandas and xarray has other rules."""
    if not hasattr(value, "isnull") or not isinstance(items, np.ndarray):
        return
    kind = type(value).__name__
    if axis is None and items.ndim > 1:
        raise TypeError(f"griddle would flatten this {kind}; give an axis, or pass its to_numpy()")
    if (
        skips_nan
        and hasattr(value, "cumsum")
        and items.dtype.kind in "fc"
        and np.isnan(items).any()
    ):
        raise TypeError(
            f"a {kind} skips NaN and griddle does not; use fillna() first, or pass its to_numpy()"
        )


def check_list_of_keys(keys: object) -> None:
    if is_table(keys) or isinstance(keys, Mapping):
        raise TypeError(
            f"a {type(keys).__name__} would give its labels as the keys; "
            "pass a list of its columns, with the primary one last"
        )


def unrounded(value: OperandLike) -> tuple[Operand, Array | None]:
    """As `as_operand`, but integers that NumPy would make floats of get an integer dtype. If none
    holds them all, they are also returned as Python's."""
    operand = as_operand(value)
    if operand is value or operand.dtype.kind not in "fO" or not isinstance(value, Sequence | int):
        return operand, None
    assert isinstance(operand, np.ndarray)
    # The first item usually tells, sooner than a look at all of them.
    first = next(iter(value), None) if isinstance(value, Sequence) else value
    if isinstance(first, float) or (operand.dtype.kind == "f" and not _is_beyond_floats(operand)):
        return operand, None
    items = np.asarray(value, object).ravel()
    if not all(isinstance(item, int | np.integer) for item in items):
        return operand, None
    integers = np.array([int(item) for item in items], object).reshape(operand.shape)
    least, greatest = integers.min(initial=0), integers.max(initial=0)
    for dtype in (INT64, UINT64):
        if np.iinfo(dtype).min <= least and greatest <= np.iinfo(dtype).max:
            return integers.astype(dtype), None
    return operand, integers


def as_exact(value: OperandLike) -> Operand:
    """For items that are kept or moved, where rounding would change them."""
    if type(value) is np.ndarray or isinstance(value, Shaped):
        return value
    operand, integers = unrounded(value)
    if integers is not None and (operand.dtype.kind == "O" or (integers != operand).any()):
        least, greatest = integers.min(), integers.max()
        raise TypeError(
            f"no dtype holds these integers, from {least} to {greatest}; pass an array of floats"
        )
    return operand


def ranks(integers: Array) -> Array:
    """Small integers that compare with each other as these do."""
    return np.unique(integers, return_inverse=True)[1].reshape(integers.shape)


def as_comparable(value: OperandLike) -> Operand:
    """For items that are only compared with each other."""
    if type(value) is np.ndarray or isinstance(value, Shaped):
        return value
    operand, integers = unrounded(value)
    return operand if integers is None else ranks(integers)


def as_integers(value: OperandLike, what: str) -> Operand:
    operand = as_exact(value)
    if operand.dtype.kind in "iu":
        return operand
    # An empty list comes out as floats.
    is_empty_list = not operand.size and not isinstance(value, np.ndarray)
    if isinstance(operand, np.ndarray) and (operand.dtype.kind == "b" or is_empty_list):
        return operand.astype(INT64)
    raise TypeError(f"{what} must be integers, not {operand.dtype}")
