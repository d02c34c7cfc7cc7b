"""Reads an expression's text, which docs/expressions.md defines. Nothing in it is ever executed.

Python's parser gives a tree, which is checked and flattened into terms, each after its arguments.
The terms are remembered, and make a graph for any inputs.
"""

import ast
import functools
import keyword
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from griddle._base.tables import DTYPES
from griddle._expressions.functions import FUNCTIONS, apply, converted, raised
from griddle._expressions.nodes import RANGES, Node, Value, as_node

MOST_BYTES = 65536
MOST_DEPTH = 200
MOST_INTEGER_BITS = 127
MOST_SHOWN_CHARACTERS = 40

CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
DTYPE_NAMES = {name: name for name in DTYPES}
DTYPE_NAMES |= {"bool_": "bool", "int": "int64", "float": "float64", "complex": "complex128"}
#: For each, NumPy's function, and Python's for when there are only weak numbers.
OPERATORS: dict[type, tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("remainder", operator.mod),
    ast.Pow: ("power", operator.pow),
    ast.LShift: ("left_shift", operator.lshift),
    ast.RShift: ("right_shift", operator.rshift),
    ast.BitAnd: ("bitwise_and", operator.and_),
    ast.BitOr: ("bitwise_or", operator.or_),
    ast.BitXor: ("bitwise_xor", operator.xor),
    ast.UAdd: ("positive", operator.pos),
    ast.USub: ("negative", operator.neg),
    ast.Invert: ("invert", lambda number: ~+number),
    ast.Eq: ("equal", operator.eq),
    ast.NotEq: ("not_equal", operator.ne),
    ast.Lt: ("less", operator.lt),
    ast.LtE: ("less_equal", operator.le),
    ast.Gt: ("greater", operator.gt),
    ast.GtE: ("greater_equal", operator.ge),
}
ADVICE: dict[type, str] = {
    ast.And: "write &, with each comparison in parentheses: (x > 0) & (y > 0)",
    ast.Or: "write |, with each comparison in parentheses: (x > 0) | (y > 0)",
    ast.Not: "write ~, with the comparison in parentheses: ~(x > 0)",
    ast.IfExp: "write where(condition, a, b)",
    ast.Compare: "comparisons are == != < <= > >=, and cannot be chained; write (a < b) & (b < c)",
    ast.Constant: "an expression has numbers but no strings; a name goes in backquotes",
    ast.Attribute: "expected real, imag or astype, or one of NumPy's constants",
    ast.Subscript: "an expression takes one item of each input at a time, so it has no indexing",
}
KEPT_WORDS = {"and", "or", "not", "if", "else", "is", "True", "False", "None"}
_TOKENS = re.compile(
    r"""(?P<space>[\s\u200b\ufeff])|(?P<number>\.?[0-9][0-9A-Za-z_.]*)"""
    r"""|(?P<string>'[^']*'|"[^"]*")|(?P<name>`(?:[^`]|``)*`|\w+)|[^ -~]|[#\\]"""
)


class Term(NamedTuple):
    #: Takes the values of its arguments, and gives its own. For a name, this is the name.
    action: Callable[..., Any] | str
    argument_count: int
    #: Where it is in the text.
    span: tuple[int, int]


def graph_of(text: str, inputs: Mapping[str, Value]) -> list[Value]:
    """The value of each of the text's results."""
    values: list[Any] = []
    for action, count, span in _terms(text):
        first = len(values) - count
        try:
            if isinstance(action, str):
                values.append(_look_up(action, inputs))
            else:
                values[first:] = [action(*values[first:])]
        except (ArithmeticError, TypeError, ValueError) as failure:
            raise type(failure)(_placed(text, span, failure.args[-1])) from None
    return values


def _look_up(name: str, inputs: Mapping[str, Value]) -> Value:
    if name in inputs:
        return inputs[name]
    if name in CONSTANTS:
        return CONSTANTS[name]
    known = f"they are {', '.join(map(repr, inputs))}" if inputs else "there are none"
    raise ValueError(f"no input has this name; {known}")


def _placed(text: str, span: tuple[int, int], message: str) -> str:
    start, end = span
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    shown = text[start : min(end, start + MOST_SHOWN_CHARACTERS)]
    place = f"{f'line {line}, ' * (line > 1)}column {column}"
    return f"expression, {place}, at {repr(shown) if shown else 'its end'}: {message}"


def _operate(kind: type, *operands: Any) -> Value:
    name, on_numbers = OPERATORS[kind]
    if Node in map(type, operands):
        return raised(*operands) if kind is ast.Pow else apply(name, *operands)
    if kind in (ast.Pow, ast.LShift) and all(isinstance(each, int) for each in operands):
        # Python would take any time and memory to find that this is too large.
        base, count = operands
        if count > MOST_INTEGER_BITS and (abs(base) > 1 if kind is ast.Pow else base):
            return _checked(1 << MOST_INTEGER_BITS)
    return _checked(on_numbers(*operands))


def _called(name: str, *arguments: Value) -> Value:
    """To NumPy, an integer that is alone and beyond int64 is a uint64."""
    is_alone = len(arguments) == 1 and name not in ("real", "imag")
    if is_alone and isinstance(arguments[0], int) and arguments[0] >= RANGES["int64"].stop:
        return apply(name, as_node(arguments[0]))
    return apply(name, *arguments)


def _checked(number: Value) -> Value:
    if isinstance(number, int) and max(number, ~int(number)) >> MOST_INTEGER_BITS:
        raise OverflowError("this integer is too large; write it as a float")
    return number


def _masked(token: re.Match[str]) -> str:
    """Python parses one line of ASCII in which all keeps its place. Names come from the text."""
    word = token[0]
    if token.lastgroup == "name":
        return word if word in KEPT_WORDS or not _is_unusual(word) else "_" * len(word)
    if token.lastgroup == "string":
        return f"'{'_' * (len(word) - 2)}'"
    return {"number": word, "space": " "}.get(token.lastgroup or "", "?")


def _is_unusual(name: str) -> bool:
    return not name.isascii() or name.startswith("`") or keyword.iskeyword(name)


@functools.lru_cache(256)
def _terms(text: str) -> list[Term]:
    if len(text) > MOST_BYTES or len(text.encode(errors="replace")) > MOST_BYTES:
        raise ValueError(f"the expression is longer than the limit of {MOST_BYTES} bytes")
    line = _TOKENS.sub(_masked, text).lstrip()
    reader = _Reader(text, indent=len(text) - len(line))
    try:
        tree = ast.parse(line, mode="eval").body
    except SyntaxError as failure:
        start = reader.indent + (failure.offset or len(line) + 1) - 1
        raise ValueError(_placed(text, (start, start + 1), failure.msg)) from None
    except (RecursionError, MemoryError):
        raise ValueError("the expression is too deep for Python's parser to read") from None
    return reader.flattened(tree.elts if isinstance(tree, ast.Tuple) and tree.elts else [tree])


class _Reader:
    def __init__(self, text: str, indent: int) -> None:
        self._text, self.indent = text, indent

    def flattened(self, results: list[ast.expr]) -> list[Term]:
        """A long sum is too deep to recurse, and does not count as nested."""
        terms = []
        pending = [(result, 0) for result in results]
        while pending:
            tree, depth = pending.pop()
            if depth > MOST_DEPTH:
                raise self._refusal(tree, f"this is nested over the limit of {MOST_DEPTH} deep")
            action, arguments = self._meaning(tree)
            terms.append(Term(action, len(arguments), self._span(tree)))
            carried_on = tree.left if isinstance(tree, ast.BinOp) else None
            pending += [(each, depth + (each is not carried_on)) for each in arguments]
        return terms[::-1]

    def _span(self, tree: ast.expr) -> tuple[int, int]:
        return self.indent + tree.col_offset, self.indent + (tree.end_col_offset or 0)

    def _refusal(self, tree: ast.expr, message: str) -> ValueError:
        return ValueError(_placed(self._text, self._span(tree), message))

    def _spelling(self, tree: ast.expr) -> str:
        return self._text[slice(*self._span(tree))]

    def _word(self, tree: ast.expr) -> str | None:
        """A function's or a dtype's name, which may come after NumPy's."""
        match tree:
            case ast.Name():
                return self._spelling(tree)
            case ast.Attribute(ast.Name("np" | "numpy"), word):
                return word
        return None

    def _meaning(self, tree: ast.expr) -> tuple[Callable[..., Any] | str, list[ast.expr]]:
        match tree:
            case ast.Constant(int() | float() | complex() as number):
                return functools.partial(_checked, number), []
            case ast.Name():
                name = self._spelling(tree)
                return name[1:-1].replace("``", "`") if name.startswith("`") else name, []
            case ast.BinOp(x, sign, y) | ast.Compare(x, [sign], [y]) if type(sign) in OPERATORS:
                return functools.partial(_operate, type(sign)), [x, y]
            case ast.UnaryOp(prefix, x) if type(prefix) in OPERATORS:
                return functools.partial(_operate, type(prefix)), [x]
            case ast.Attribute(x, "real" | "imag" as part):
                return functools.partial(apply, part), [x]
            case ast.Attribute(_, word) if self._word(tree) in CONSTANTS:
                return lambda: CONSTANTS[word], []
            case ast.Call():
                return self._call(tree)
            case ast.Constant(None):
                raise self._refusal(tree, "only a bound of clip can be None")
        advice = ADVICE.get(type(getattr(tree, "op", tree)), "an expression cannot have this")
        raise self._refusal(tree, advice)

    def _call(self, call: ast.Call) -> tuple[Callable[..., Any], list[ast.expr]]:
        name, arguments = self._word(call.func), call.args
        if call.keywords:
            raise self._refusal(call, "there are no keyword arguments")
        if name is None and isinstance(call.func, ast.Attribute) and call.func.attr == "astype":
            name, arguments = "astype", [call.func.value, *arguments]
        if name == "clip":
            return _clipping(arguments)
        if name in FUNCTIONS:
            return functools.partial(_called, name), arguments
        if name == "astype" and len(arguments) == 2:
            return functools.partial(converted, dtype=self._dtype(arguments[1])), arguments[:1]
        if name in DTYPE_NAMES and len(arguments) == 1:
            return functools.partial(converted, dtype=DTYPE_NAMES[name]), arguments
        if name == "astype" or name in DTYPE_NAMES:
            raise self._refusal(call, "a cast is float32(x), or astype(x, float32)")
        raise self._refusal(call.func, "there is no such function")

    def _dtype(self, tree: ast.expr) -> str:
        is_string = isinstance(tree, ast.Constant) and isinstance(tree.value, str)
        name = self._spelling(tree)[1:-1] if is_string else self._word(tree)
        if name not in DTYPE_NAMES:
            raise self._refusal(tree, "expected a dtype, such as float32")
        return DTYPE_NAMES[name]


def _clipping(arguments: list[ast.expr]) -> tuple[Callable[..., Any], list[ast.expr]]:
    is_given = [not (isinstance(each, ast.Constant) and each.value is None) for each in arguments]

    def clip(*values: Value) -> Value:
        rest = iter(values)
        return apply("clip", *(next(rest) if given else None for given in is_given))

    return clip, [each for each, given in zip(arguments, is_given, strict=True) if given]
