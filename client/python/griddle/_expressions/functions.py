"""Applies NumPy's element-wise functions to nodes.

A function's row says in which dtype it works, and how it is lowered onto the functions that the
wire has. proto/text/builtins.c has the same rules for libgriddle.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from griddle._expressions.nodes import (
    FALSE,
    KINDS,
    POSITION,
    RANGES,
    TRUE,
    Node,
    Value,
    as_node,
    cast,
    constant,
    index_along,
)
from griddle._expressions.promotion import (
    REAL_PARTS,
    Types,
    common,
    double,
    inexact,
    inexact_or_double,
    logical,
    numeric,
    types_of,
)

#: It takes the dtype to work in, and then the arguments as they were given.
Lowering = Callable[..., Value]

ANY, NUMBERS, REALS, BITS, INTEGERS = "biufc", "iufc", "iuf", "biu", "iu"
MOST_AXES = 32
MOST_DECIMALS = 308


class Function(NamedTuple):
    least_arguments: int
    most_arguments: int
    promote: Callable[[Types], str]
    #: Those of the dtypes that it can work in.
    kinds: str
    lower: Lowering


#: By a function's name and its arguments' types.
_resolved: dict[tuple[Any, ...], tuple[Lowering, str]] = {}


def apply(name: str, *arguments: Any) -> Value:
    """The arguments are values, or None for a bound of `clip`."""
    key = name, *[each.dtype if type(each) is Node else type(each) for each in arguments]
    try:
        lower, dtype = _resolved[key]
    except KeyError:
        lower, dtype = _resolved[key] = _resolve(name, key[1:])
    return lower(dtype, *arguments)


def _resolve(name: str, types: Types) -> tuple[Lowering, str]:
    least, most, promote, kinds, lower = FUNCTIONS[name]
    if not least <= len(types) <= most:
        count = f"{least} to {most}" if least < most else most
        raise TypeError(f"{name} takes {count} argument{'s' * (most != 1)}")
    if type(None) in (types[:1] if name == "clip" else types):
        raise TypeError(f"{name} does not take None")
    dtype = promote([each for each in types if each is not type(None)])
    if KINDS[dtype] not in kinds:
        advice = "; to join comparisons, put each in parentheses" if kinds == BITS else ""
        raise TypeError(f"{name} does not take {dtype}{advice}")
    return lower, dtype


def _unary(function: str, gives: str | None = None) -> Lowering:
    return lambda dtype, x: Node(function, gives or dtype, (cast(x, dtype),))


def _binary(function: str, on_bools: str | None = None) -> Lowering:
    def lower(dtype: str, x: Value, y: Value) -> Node:
        on_wire = on_bools if on_bools and dtype == "bool" else function
        return Node(on_wire, dtype, (cast(x, dtype), cast(y, dtype)))

    return lower


def _unchanged(dtype: str, x: Value) -> Node:
    return cast(x, dtype)


def _only_on(kinds: str, function: str) -> Lowering:
    """For a function that would leave items of other kinds unchanged."""

    def lower(dtype: str, x: Value) -> Node:
        if KINDS[dtype] not in kinds:
            return cast(x, dtype)
        gives = dtype if function == "conj" else REAL_PARTS.get(dtype, dtype)
        return Node(function, gives, (cast(x, dtype),))

    return lower


def _classifying(function: str, for_integers: Node) -> Lowering:
    on_floats = _unary(function, "bool")
    return lambda dtype, x: for_integers if KINDS[dtype] in BITS else on_floats(dtype, x)


def _comparing(function: str, compare: Callable[[int, int], bool]) -> Lowering:
    def lower(dtype: str, x: Value, y: Value) -> Value:
        if dtype in RANGES:
            x_number, y_number = (each if isinstance(each, int) else 0 for each in (x, y))
            # An int that is beyond the dtype compares with every item as it does with 0.
            if x_number not in RANGES[dtype] or y_number not in RANGES[dtype]:
                return TRUE if compare(x_number, y_number) else FALSE
        elif type(x) is Node and type(y) is Node and x.dtype in RANGES and y.dtype in RANGES:
            # No dtype holds both a uint64 and a signed integer, so the sign is tested apart.
            x_is_signed = KINDS[x.dtype] == "i"
            is_negative = apply("less", x if x_is_signed else y, 0)
            if_negative = compare(-1, 0) if x_is_signed else compare(0, -1)
            return apply("where", is_negative, if_negative, lower("uint64", x, y))
        return Node(function, "bool", (cast(x, dtype), cast(y, dtype)))

    return lower


def _swapped(lower: Lowering) -> Lowering:
    return lambda dtype, x, y: lower(dtype, y, x)


def _where(dtype: str, condition: Value, x: Value, y: Value) -> Node:
    return Node("where", dtype, (cast(condition, "bool"), cast(x, dtype), cast(y, dtype)))


def _square(dtype: str, x: Value) -> Node:
    node = cast(x, dtype)
    return Node("multiply", dtype, (node, node))


def _reciprocal(dtype: str, x: Value) -> Node:
    """That of an integer is an integer, as in NumPy."""
    return cast(apply("divide", 1, cast(x, dtype)), dtype)


#: NumPy's loops for float32 and float64 take these exponents apart.
EXACT_POWERS = {2: "square", 1: "positive", 0.5: "sqrt", -1: "reciprocal"}


def _power(dtype: str, x: Value, y: Value) -> Value:
    base, exponent = cast(x, dtype), cast(y, dtype)
    if (given := y if isinstance(y, Node) else exponent).function == "constant":
        number = given.detail[0]
        if dtype in RANGES and number < 0:
            raise ValueError("integers to negative integer powers are not allowed")
        if dtype in ("float32", "float64") and number in EXACT_POWERS:
            return apply(EXACT_POWERS[number], base)
    return Node("pow", dtype, (base, exponent))


def _ignoring_nan(function: str) -> Lowering:
    def lower(dtype: str, x: Value, y: Value) -> Value:
        x, y = cast(x, dtype), cast(y, dtype)
        result: Value = Node(function, dtype, (x, y))
        for one, other in ((x, y), (y, x)) if KINDS[dtype] in "fc" else ():
            result = apply("where", apply("isnan", one), other, result)
        return result

    return lower


def _clip(_: str, x: Value, least: Value | None = None, greatest: Value | None = None) -> Value:
    """A bound counts for nothing if it is None, or an int beyond that end of an integer's range."""
    result: Value = as_node(x)
    if span := RANGES.get(as_node(x).dtype):
        least = None if isinstance(least, int) and least < span.start else least
        greatest = None if isinstance(greatest, int) and greatest >= span.stop else greatest
    dtype = common(types_of(*(each for each in (result, least, greatest) if each is not None)))
    for function, bound in ("maximum", least), ("minimum", greatest):
        if bound is not None:
            result = Node(function, dtype, (cast(result, dtype), cast(bound, dtype)))
    return result


def _whole_number(value: Value, what: str, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{what} must be an integer constant from {least} to {most}")
    return value


def _round(dtype: str, x: Value, decimals: Value = 0) -> Value:
    """As NumPy, this scales by a power of ten, rounds to a whole number, and scales back."""
    places = _whole_number(decimals, "the decimals", -MOST_DECIMALS, MOST_DECIMALS)
    if dtype in RANGES and places >= 0:
        return cast(x, dtype)
    if places == 0:
        return apply("rint", x)
    if KINDS[dtype] in "bc":
        raise TypeError(f"round takes no decimals for {dtype}")
    scale = constant(math.prod([10.0] * abs(places)), inexact_or_double([dtype]))
    there, back = ("multiply", "divide") if places > 0 else ("divide", "multiply")
    return cast(apply(back, apply("rint", apply(there, x, scale)), scale), dtype)


def _scaling(numerator: float, denominator: float) -> Lowering:
    """The factor is a quotient in the precision of the product, which is at least single."""

    def lower(dtype: str, x: Value) -> Node:
        real = np.float64 if dtype == "float64" else np.float32
        factor = constant(real(numerator) / real(denominator), real.__name__)
        return cast(apply("multiply", cast(x, factor.dtype), factor), dtype)

    return lower


def _real(dtype: str, x: Value) -> Value:
    return _only_on("c", "real")(dtype, x) if isinstance(x, Node) else x.real


def _imag(dtype: str, x: Value) -> Value:
    if not isinstance(x, Node):
        return x.imag
    return Node("imag", REAL_PARTS[dtype], (x,)) if dtype in REAL_PARTS else constant(0, dtype)


def _angle(dtype: str, x: Value) -> Value:
    z = cast(x, "float64" if dtype == "bool" else inexact([dtype]))
    return apply("atan2", apply("imag", z), apply("real", z))


def _index(_: str, axis: Value) -> Node:
    return index_along(_whole_number(axis, "the axis", -MOST_AXES, MOST_AXES - 1))


def _rows() -> dict[str, Function]:
    rows: dict[str, Function] = {}

    def row(names: str, count: int, promote: Any, kinds: str, lower: Any = None) -> None:
        """The first of the names is that on the wire, unless there is a lowering."""
        lower = lower or (_unary if count == 1 else _binary)(names.split()[0])
        rows.update(dict.fromkeys(names.split(), Function(count, count, promote, kinds, lower)))

    row("add", 2, common, ANY, _binary("add", on_bools="bitwise_or"))
    row("subtract", 2, common, NUMBERS)
    row("multiply", 2, common, ANY, _binary("multiply", on_bools="bitwise_and"))
    row("divide true_divide", 2, inexact_or_double, ANY)
    for names in "floor_divide", "remainder mod", "fmod":
        row(names, 2, numeric, REALS)
    row("pow power", 2, numeric, ANY, _power)
    row("float_power", 2, double, ANY, _binary("pow"))
    row("square", 1, numeric, ANY, _square)
    row("reciprocal", 1, numeric, ANY, _reciprocal)
    row("positive", 1, common, NUMBERS, _unchanged)
    row("negative", 1, common, NUMBERS)
    row("sign", 1, common, NUMBERS)
    row("abs absolute", 1, common, ANY, _only_on(NUMBERS, "abs"))
    row("fabs", 1, inexact, "f", _unary("abs"))
    for name, ignoring_nan in ("minimum", "fmin"), ("maximum", "fmax"):
        row(name, 2, common, ANY)
        row(ignoring_nan, 2, common, ANY, _ignoring_nan(name))

    row("equal", 2, common, ANY, _comparing("equal", operator.eq))
    row("not_equal", 2, common, ANY, _comparing("not_equal", operator.ne))
    for name, compare in ("less", operator.lt), ("less_equal", operator.le):
        row(name, 2, common, ANY, _comparing(name, compare))
        row(name.replace("less", "greater"), 2, common, ANY, _swapped(_comparing(name, compare)))
    for word in "and", "or", "xor":
        row(f"bitwise_{word}", 2, common, BITS)
        row(f"logical_{word}", 2, logical, ANY, _binary(f"bitwise_{word}"))
    row("bitwise_invert bitwise_not invert", 1, common, BITS)
    row("logical_not", 1, logical, ANY, _unary("bitwise_invert"))
    row("bitwise_left_shift left_shift", 2, numeric, INTEGERS)
    row("bitwise_right_shift right_shift", 2, numeric, INTEGERS)
    row("where", 3, lambda types: common(types[1:]), ANY, _where)

    for name, for_integers in ("isnan", FALSE), ("isinf", FALSE), ("isfinite", TRUE):
        row(name, 1, common, ANY, _classifying(name, for_integers))
    row("signbit", 1, inexact, "f", _unary("signbit", "bool"))
    for names in "ceil", "floor", "trunc fix":
        row(names, 1, common, "biuf", _only_on("f", names.split()[0]))
    row("rint", 1, inexact, ANY, _unary("round"))
    row("real", 1, common, ANY, _real)
    row("imag", 1, common, ANY, _imag)
    row("conj conjugate", 1, numeric, ANY, _only_on("c", "conj"))
    row("angle", 1, common, ANY, _angle)

    for name in "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10":
        row(name, 1, inexact, ANY)
    row("exp2", 1, inexact, ANY, lambda dtype, x: _binary("pow")(dtype, 2, x))
    for name in "sin", "cos", "tan", "sinh", "cosh", "tanh":
        row(name, 1, inexact, ANY)
        row(f"a{name} arc{name}", 1, inexact, ANY)
    for names in "atan2 arctan2", "copysign", "hypot", "logaddexp", "nextafter":
        row(names, 2, inexact, "f")
    row("radians deg2rad", 1, inexact, "f", _scaling(math.pi, 180))
    row("degrees rad2deg", 1, inexact, "f", _scaling(180, math.pi))
    for name in "erf", "erfc", "expit", "gammaln":
        row(name, 1, inexact_or_double, "f")

    row("index", 1, common, ANY, _index)
    row("position", 0, common, ANY, lambda _: POSITION)
    rows["clip"] = Function(1, 3, common, ANY, _clip)
    rows["round"] = rows["around"] = Function(1, 2, lambda types: common(types[:1]), ANY, _round)
    return rows


FUNCTIONS = _rows()


def raised(base: Value, exponent: Value) -> Value:
    """NumPy's `**`, which for a few exponents is another function than `power`."""
    if type(base) is Node and type(exponent) in (int, float):
        is_inexact = KINDS[base.dtype] in "fc"
        if type(exponent) is int and (exponent == 2 or (exponent == -1 and is_inexact)):
            return apply(EXACT_POWERS[exponent], base)
        if exponent == 0.5 and is_inexact:
            return apply("sqrt", base)
    return apply("power", base, exponent)


def converted(value: Value, dtype: str) -> Node:
    """NumPy's `astype`, which keeps only the real part of a complex number for a real dtype."""
    return cast(value if KINDS[dtype] in "bc" else apply("real", value), dtype)
