"""The dtypes that the daemon has."""

import importlib
from typing import Any

import numpy as np
import numpy.typing as npt

from griddle._base.locks import no_fork
from griddle._base.tables import DTYPES

Array = npt.NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

BOOL: DType = np.dtype(np.bool_)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

#: NumPy has no bfloat16. Without the package ml_dtypes, its items are records of their bits.
BFLOAT16_BITS: DType = np.dtype([("bfloat16", np.uint16)])

_BY_NAME: dict[str, DType] = {name: np.dtype(name) for name in DTYPES if name != "bfloat16"}
#: Only for the host's byte order. NumPy takes microseconds to work out a dtype's name.
NAMES = {dtype: name for name, dtype in _BY_NAME.items()}
_NATIVE = {each: dtype for dtype in NAMES for each in (dtype, dtype.newbyteorder())}


def native(dtype: DType) -> DType:
    """The same type in the host's byte order, if the daemon has it."""
    try:
        return _NATIVE[dtype]
    except KeyError:
        if dtype != BFLOAT16_BITS and not (dtype.name == "bfloat16" and dtype.isnative):
            raise TypeError(f"griddle has no dtype {dtype}; it has {', '.join(DTYPES)}") from None
    NAMES[dtype], _NATIVE[dtype] = "bfloat16", dtype
    return dtype


def name_of(dtype: DType) -> str:
    return NAMES.get(dtype) or NAMES[native(dtype)]


def dtype_named(name: str) -> DType:
    if name not in _BY_NAME:
        assert name == "bfloat16"
        try:
            with no_fork:
                _BY_NAME[name] = native(np.dtype(importlib.import_module("ml_dtypes").bfloat16))
        except ImportError:
            _BY_NAME[name] = native(BFLOAT16_BITS)
    return _BY_NAME[name]


def as_dtype(asked: npt.DTypeLike) -> DType:
    """The daemon's dtype for one that a caller names."""
    if isinstance(asked, str) and asked in DTYPES:
        return dtype_named(asked)
    return native(np.dtype(asked))


def is_inexact(dtype: DType) -> bool:
    """To NumPy, bfloat16 is of the kind of records."""
    return dtype.kind not in "biu"


def counts_up_to(dtype: DType, greatest: int) -> bool:
    """Whether it holds every whole number from 0 to that one exactly."""
    if dtype.kind in "fc":
        return greatest <= 2 << np.finfo(dtype).nmant
    return dtype.kind not in "iu" or greatest <= np.iinfo(dtype).max
