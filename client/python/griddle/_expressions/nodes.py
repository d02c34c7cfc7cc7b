"""The nodes of an expression's graph, each of which becomes one instruction on the wire.

A dtype here is its name. One of Python's numbers is weak, as in NumPy 2: it has no node
until a function gives it a dtype.
"""

from typing import Any

import numpy as np

from griddle._base.dtypes import name_of
from griddle._base.tables import DTYPES


class Node:
    """It never changes. Equal nodes are found, and shared, only when a graph is written."""

    __slots__ = ("arguments", "detail", "dtype", "function")

    def __init__(
        self, function: str, dtype: str, arguments: tuple["Node", ...], detail: Any = ()
    ) -> None:
        self.function, self.dtype, self.arguments = function, dtype, arguments
        #: For an input, any hashable by which its maker knows it. For a constant or an index, the
        #: entries that end its instruction.
        self.detail = detail


Weak = int | float | complex
Value = Node | Weak

#: NumPy's letter for the kind of each dtype.
KINDS = {name: "f" if name == "bfloat16" else np.dtype(name).kind for name in DTYPES}
RANGES = {
    name: range(np.iinfo(name).min, np.iinfo(name).max + 1) for name in DTYPES if "int" in name
}
#: What a weak number is when nothing else decides.
DEFAULT_DTYPES: dict[type, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    complex: "complex128",
}

TRUE, FALSE = (Node("constant", "bool", (), (truth,)) for truth in (True, False))
POSITION = Node("position", "int64", ())


def input_of(key: object, dtype: str) -> Node:
    return Node("input", dtype, (), key)


def index_along(axis: int) -> Node:
    return Node("index", "int64", (), (axis,))


def constant(number: Any, dtype: str) -> Node:
    """The daemon rounds a float to its dtype. As in NumPy, an integer must fit."""
    kind = KINDS[dtype]
    if kind == "f":
        return Node("constant", dtype, (), (float(number),))
    if kind == "c":
        return Node("constant", dtype, (), (float(number.real), float(number.imag)))
    if kind == "b":
        return TRUE if number else FALSE
    if (integer := int(number)) not in RANGES[dtype]:
        shown = f" {integer}" if integer.bit_length() < 256 else ""
        raise OverflowError(f"Python integer{shown} out of bounds for {dtype}")
    return Node("constant", dtype, (), (integer,))


def cast(value: Value, dtype: str) -> Node:
    if type(value) is Node and value.dtype == dtype:
        return value
    is_complex = KINDS[value.dtype] == "c" if type(value) is Node else type(value) is complex
    if is_complex and KINDS[dtype] not in "bc":
        raise TypeError(f"a cast to {dtype} would drop the imaginary part; use real")
    if isinstance(value, Node):
        return Node("cast", dtype, (value,))
    if type(value) is float and dtype in RANGES:
        return cast(constant(value, "float64"), dtype)
    return constant(value, dtype)


def as_node(value: Value) -> Node:
    if isinstance(value, Node):
        return value
    if type(value) is int and value >= RANGES["int64"].stop:
        return constant(value, "uint64")
    return constant(value, DEFAULT_DTYPES[type(value)])


def scalar_value(scalar: object) -> Value | None:
    """The value of one of Python's numbers or NumPy's scalars, or None for anything else."""
    if isinstance(scalar, np.generic):
        return constant(scalar, name_of(scalar.dtype))
    for weak in DEFAULT_DTYPES:
        if isinstance(scalar, weak):
            number: Weak = weak(scalar)
            return number
    return None
