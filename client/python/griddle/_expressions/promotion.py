"""NumPy 2's rules for the dtype in which a function works.

Each takes the types of the arguments: the name of a dtype, or for a weak number its class.
"""

import functools
from collections.abc import Sequence

import numpy as np

from griddle._expressions.nodes import DEFAULT_DTYPES, KINDS, Node, Value

Types = Sequence[str | type]

RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
REAL_PARTS = {"complex64": "float32", "complex128": "float64"}


def types_of(*values: Value) -> tuple[str | type, ...]:
    return tuple([value.dtype if type(value) is Node else type(value) for value in values])


def _promoted(first: str, second: str) -> str:
    """Beside other dtypes, bfloat16 is as float16 is. Neither holds the other."""
    if "bfloat16" not in (first, second):
        return np.promote_types(first, second).name
    if "float16" in (first, second):
        return "float32"
    as_half = _promoted(first.replace("bfloat", "float"), second.replace("bfloat", "float"))
    return "bfloat16" if as_half == "float16" else as_half


def _rank(dtype: str) -> int:
    return RANKS[KINDS[dtype]]


@functools.lru_cache(4096)
def _common(*types: str | type) -> str:
    # Floats go first, since int8 and uint8 each fit float16, and what they promote to does not.
    strong = sorted((each for each in types if isinstance(each, str)), key=_rank, reverse=True)
    weak = [DEFAULT_DTYPES[each] for each in types if isinstance(each, type)]
    dtype, highest = functools.reduce(_promoted, strong, "bool"), max(["bool", *weak], key=_rank)
    if _rank(highest) <= _rank(dtype):
        return dtype
    return _promoted(dtype, "complex64") if KINDS[dtype] == "f" else highest


def common(types: Types) -> str:
    """As `numpy.result_type`."""
    return _common(*types)


def numeric(types: Types) -> str:
    """NumPy takes bools as int8 where it has no rule for them."""
    return "int8" if (dtype := common(types)) == "bool" else dtype


def inexact(types: Types) -> str:
    """Integers become the least float that holds them."""
    if KINDS[dtype := common(types)] in "fc":
        return dtype
    return common(["float16", *(dtype if isinstance(each, type) else each for each in types)])


def double(types: Types) -> str:
    return _promoted(common(types), "float64")


def inexact_or_double(types: Types) -> str:
    """For division, and SciPy's functions."""
    return dtype if KINDS[dtype := common(types)] in "fc" else "float64"


def logical(types: Types) -> str:
    return "bool"
