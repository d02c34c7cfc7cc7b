"""The dtypes that the daemon has."""

from typing import Any

import numpy as np
import numpy.typing as npt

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
NAMES: dict[DType, str] = {np.dtype(code): np.dtype(code).name for code in "?bhiqBHIQfdFD"}
_NATIVE = {
    each: dtype for dtype in map(np.dtype, NAMES.values()) for each in (dtype, dtype.newbyteorder())
}


def native(dtype: DType) -> DType:
    """The same type in the host's byte order, if the daemon has it."""
    try:
        return _NATIVE[dtype]
    except KeyError:
        raise TypeError(
            f"griddle has no dtype {dtype}; it has bool, int8 to int64, uint8 to uint64, "
            "float32, float64, complex64 and complex128"
        ) from None


def counts_up_to(dtype: DType, greatest: int) -> bool:
    """Whether it holds every whole number from 0 to that one exactly."""
    if dtype.kind in "fc":
        return greatest <= 2 << np.finfo(dtype).nmant
    return dtype.kind not in "iu" or greatest <= np.iinfo(dtype).max


def is_single(dtype: DType) -> bool:
    """Whether transforms of it are in single precision."""
    return dtype.char in "fF"
