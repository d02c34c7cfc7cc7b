"""Makes a graph of a Python function, by calling it once with stand-ins for its inputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import numpy.typing as npt
from numpy.lib.mixins import NDArrayOperatorsMixin

from griddle._base.dtypes import DType, as_dtype, dtype_named, name_of
from griddle._expressions.functions import FUNCTIONS, apply, converted, raised
from griddle._expressions.nodes import Node, Value, scalar_value

#: NumPy's functions that are no ufuncs, with the place of each argument that may have a keyword.
KEYWORDS = {"a_min": 1, "min": 1, "a_max": 2, "max": 2, "decimals": 1}


class Item(NDArrayOperatorsMixin):
    """Stands for each item of an array. NumPy's mixin turns its operators into ufuncs."""

    __slots__ = ("node",)

    def __init__(self, node: Node) -> None:
        self.node = node

    @property
    def dtype(self) -> DType:
        return dtype_named(self.node.dtype)

    @property
    def real(self) -> Any:
        return _applied("real", self)

    @property
    def imag(self) -> Any:
        return _applied("imag", self)

    def astype(self, dtype: npt.DTypeLike) -> "Item":
        return Item(converted(self.node, name_of(as_dtype(dtype))))

    def conj(self) -> Any:
        return _applied("conj", self)

    def clip(self, min: object = None, max: object = None) -> Any:
        return _applied("clip", self, min, max)

    def round(self, decimals: int = 0) -> Any:
        return _applied("round", self, decimals)

    def __pow__(self, exponent: object) -> Any:
        return _shown(raised(self.node, _value(exponent)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # `x += y` comes with `out`, and keeps the dtype of x.
        [out, *others] = options.pop("out", [None])
        if method != "__call__" or options or others or not isinstance(out, Item | None):
            raise TypeError(f"an expression takes only plain calls of {ufunc.__name__}")
        result = _applied(ufunc.__name__, *inputs)
        if out is None:
            return result
        if not np.can_cast(result.dtype, out.dtype, "same_kind"):
            raise TypeError(f"cannot put a result of {result.dtype} into an item of {out.dtype}")
        out.node = converted(result.node, out.node.dtype)
        return out

    def __array_function__(
        self, function: Any, _: object, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> Any:
        if function.__name__ == "astype":
            return self.astype(*arguments[1:])
        in_order = [*arguments]
        for key, value in options.items():
            if key not in KEYWORDS:
                raise TypeError(f"an expression does not take {function.__name__} with {key}")
            in_order += [None] * (KEYWORDS[key] + 1 - len(in_order))
            in_order[KEYWORDS[key]] = value
        return _applied(function.__name__, *in_order)

    def _refuse_value(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "an expression's items have no values while it is traced; use NumPy's functions, "
            "with where for if, astype for a cast, and & | ~ for and, or and not"
        )

    __bool__ = __int__ = __float__ = __complex__ = __index__ = __array__ = _refuse_value


def _value(traced: object) -> Value:
    if isinstance(traced, Item):
        return traced.node
    # NumPy makes such an array of a scalar that it compares with an item.
    if type(traced) is np.ndarray and not traced.shape:
        traced = traced[()]
    if (value := scalar_value(traced)) is None:
        raise TypeError(
            f"an expression works on its inputs and on numbers, not on {type(traced).__name__}; "
            "pass each array as an input"
        )
    return value


def _shown(value: Value) -> Any:
    return Item(value) if isinstance(value, Node) else value


def _applied(name: str, *arguments: object) -> Any:
    if name not in FUNCTIONS:
        raise TypeError(f"an expression has no function {name}")
    return _shown(apply(name, *[None if each is None else _value(each) for each in arguments]))


def graph_of(
    function: Callable[..., Any], inputs: Sequence[Value], named: Mapping[str, Value]
) -> list[Value]:
    """The value of each of the function's results."""
    results = function(*map(_shown, inputs), **{key: _shown(each) for key, each in named.items()})
    if isinstance(results, tuple) and results:
        return [_value(result) for result in results]
    return [_value(results)]
