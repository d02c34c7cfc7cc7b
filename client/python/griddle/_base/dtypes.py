"""The dtypes that the daemon has."""

from typing import Any

import numpy as np
import numpy.typing as npt

from griddle._base.tables import DTYPES

Array = npt.NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

#: Only for the host's byte order. NumPy takes microseconds to work out a dtype's name.
NAMES: dict[DType, str] = {np.dtype(name): name for name in DTYPES if name != "bfloat16"}
_NATIVE = {each: dtype for dtype in NAMES for each in (dtype, dtype.newbyteorder())}


def native(dtype: DType) -> DType:
    """The same type in the host's byte order, if the daemon has it."""
    try:
        return _NATIVE[dtype]
    except KeyError:
        raise TypeError(f"griddle has no dtype {dtype}; it has {', '.join(DTYPES)}") from None


def counts_up_to(dtype: DType, greatest: int) -> bool:
    """Whether it holds every whole number from 0 to that one exactly."""
    if dtype.kind in "fc":
        return greatest <= 2 << np.finfo(dtype).nmant
    return dtype.kind not in "iu" or greatest <= np.iinfo(dtype).max
