"""Expressions from Python, as text and as traced functions, give what NumPy gives."""

import itertools
import re

import griddle
import numpy as np
import oracle
import pytest
from griddle._base import tables
from griddle._expressions import functions, nodes
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_equal, assert_same, random_array, seeds

from python.test_memory import requests_made_by
from python.test_operations import LAYOUTS, layouts

pytestmark = pytest.mark.usefixtures("in_python")

DTYPES = [*oracle.DTYPES, "float16"]
NUMPYS = sorted(name for name in functions.FUNCTIONS if hasattr(np, name))
WEAK = [True, 3, 2.5, 1j]


def small(dtype):
    return np.array([1, 2, 3, 5]).astype(dtype)


@pytest.mark.filterwarnings("ignore")
def test_every_function_has_numpys_dtype_or_its_refusal():
    samples = [(small(name), nodes.input_of(0, name)) for name in DTYPES]
    samples += [(number, number) for number in WEAK]
    for name in NUMPYS:
        count = 3 if name == "clip" else functions.FUNCTIONS[name].least_arguments
        for chosen in itertools.product(samples, repeat=min(count, 2)):
            theirs, ours = zip(*[samples[0]] * (count - 2), *chosen, strict=True)
            try:
                expected = np.asarray(getattr(np, name)(*theirs)).dtype
            except TypeError:
                with pytest.raises(TypeError):
                    functions.apply(name, *ours)
            else:
                assert nodes.as_node(functions.apply(name, *ours)).dtype == expected, (name, theirs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64", "float32", "complex128"])
def test_every_function_has_numpys_values(dtype):
    x = np.array([1, 2, 3, 5, 7] if dtype == "uint64" else [1, -2, 3, -5, 7]).astype(dtype)
    x = np.append(x / 4, [np.nan, 0]).astype(dtype) if dtype == "float32" else x
    expected = {}
    for name in NUMPYS:
        arguments = ["x", "abs(y)", "x"][: functions.FUNCTIONS[name].least_arguments]
        try:
            value = getattr(np, name)(*[x, abs(x[::-1]), x][: len(arguments)])
        except TypeError:
            continue
        expected[f"{name}({', '.join(arguments)})"] = value
    results = griddle.map(", ".join(expected), x, x[::-1])
    for (text, wanted), actual in zip(expected.items(), results, strict=True):
        tolerance = 8 * np.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
        np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=text, strict=True)


TEXTS = [
    "where(x > 0, sqrt(x * x + y * y), 0)",
    "(x + y) * (x + y) - 3 * x",
    "x // 3 + y % 2 - (2**3 - 1) / 2",
    "x ** 2, -abs(y), x != y",
    "(x >= y) & ~(y < 1) | (x == 2)",
    "np.clip(x, None, 2) + clip(y, 1, 300) + round(x * 1.0, 1)",
    "x.astype(np.float32) * np.pi + float64(y).real + (1 + 2j)",
    "fmax(x, y), maximum(x, nan), copysign(1, -0.0), copysign(1, 0.0)",
]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=80)
@given(
    st.sampled_from(TEXTS), seeds, *[st.sampled_from(oracle.ORDERED[1:])] * 2, layouts, st.data()
)
def test_a_text_and_its_function_are_numpys(text, seed, x_dtype, y_dtype, layout, data):
    x = random_array(seed, x_dtype, data.draw(st.sampled_from([(3, 1, 5), (0, 4, 5), (4, 5)])))
    y = random_array(seed + 1, y_dtype, data.draw(st.sampled_from([(4, 1), (), (5,)])))
    names = vars(np) | {"np": np, "float64": lambda each: each.astype("float64")}
    function = eval(f"lambda x, y: ({text},)", names)
    expected = np.broadcast_arrays(x, y, *function(x, y))[2:]
    operands = LAYOUTS[layout](x), LAYOUTS[layout](y)
    for expression in f"{text},", function:
        results = griddle.map(expression, *operands)
        for actual, wanted in zip(
            results if len(expected) > 1 else [results], expected, strict=True
        ):
            assert isinstance(actual, griddle.DeviceArray) == layout.startswith("resident")
            assert_equal(np.asarray(actual), wanted)


def test_numbers_are_weak_and_numpys_scalars_are_not():
    x = small("float32")
    for a in 2, 0.1, 0.0, -0.0, np.float64(0.1), np.int8(3), np.array(0.1), True, 1j:
        assert_same(griddle.map("a * x", x, a=a), a * x)
        assert_same(griddle.map(lambda a, x: a * x, a, x), a * x)
    assert griddle.map("x + y", 1, 2.5) == 3.5
    with pytest.raises(OverflowError, match="300 out of bounds for uint8"):
        griddle.map("x + 300", small("uint8"))


@pytest.mark.parametrize("sign", ["==", "!=", "<", "<=", ">", ">="])
def test_integers_compare_exactly(sign):
    x = np.array([-(2**63), -1, 0, 2**53 + 1, 2**63 - 1])[:, None]
    y = np.array([0, 2**53, 2**53 + 1, 2**63 - 1, 2**64 - 1], "uint64")
    text = ", ".join(f"{a} {sign} {b}" for a, b in ["xy", "yx", ("y", -1), (2**70, "x")])
    expected = np.broadcast_arrays(*eval(text, {"x": x, "y": y}))
    assert_same(np.stack(griddle.map(text, x, y)), np.stack(expected))


def test_names_indices_and_outs():
    x = np.arange(6).reshape(2, 3)
    named = {"unit price": x, "from": 2, "größe": x[0], "e": 1}
    text = "\n `unit price` * from\n + größe + e, 10 * index(0) + index(-1), position()"
    outs = np.empty((2, 3)), griddle.put(x.T).T, None
    results = griddle.map(text, out=outs, **named)
    assert results[0] is outs[0] and results[1] is outs[1]
    assert_equal(outs[0], 2.0 * x + x[0] + 1)
    assert outs[1].get().tolist() == [[0, 1, 2], [10, 11, 12]]
    assert_same(results[2], x)


def test_a_map_may_overwrite_its_inputs():
    x = griddle.put(np.arange(5))
    griddle.map("x + 10 * y", x, x[::-1], out=x)
    assert x.get().tolist() == [40, 31, 22, 13, 4]
    y = griddle.put(np.arange(5))
    griddle.map("y, x", x, y, out=(x, y))
    assert (x.get().tolist(), y.get().tolist()) == ([0, 1, 2, 3, 4], [40, 31, 22, 13, 4])


def test_a_graph_beyond_the_limits_is_one_chain():
    limits = griddle.status()["limits"]
    assert limits["instructions"] >= tables.MAX_INSTRUCTIONS
    assert limits["inputs"] >= tables.MAX_INPUTS
    assert limits["outputs"] >= tables.MAX_OUTPUTS
    inputs = [random_array(seed, "int32", (3, 4) if seed % 3 else 4) for seed in range(40)]

    def tangle(*items):
        items = [*items]
        for turn in range(1500):
            items[turn % 40] = items[turn % 40] * (turn | 1) + items[7 * turn % 11]
        return *items[:20], items[0], items[1] > 0

    expected, results = tangle(*inputs), []
    assert requests_made_by(lambda: results.extend(griddle.map(tangle, *inputs))) == 1
    for actual, wanted in zip(results, np.broadcast_arrays(*expected), strict=True):
        assert_equal(actual, wanted)
    assert griddle.reduce(lambda *each: tangle(*each)[5], *inputs) == expected[5].sum()
    kept = griddle.select(lambda *each: tangle(*each)[::-1], *inputs)
    assert_same(kept[-1], expected[0][expected[-1]])
    assert griddle.map(" + ".join(f"x * {n}" for n in range(600)), [2])[0] == 599 * 600


def test_a_repeated_part_is_computed_once():
    def doubling(x):
        for _ in range(60):
            x = (x + 1) + (x + 1)
        return x

    step = griddle.map(doubling, griddle.defer([1]))._source
    assert len(step.options["expression"]) == 2 + 2 * 60


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("x +", ValueError, "column 4, at its end"),
        ("x +\n  why", ValueError, "line 2, column 3, at 'why': no input has this name"),
        ("é + sqr(x)", ValueError, "column 5, at 'sqr': there is no such function"),
        ("sqrt(x, x)", TypeError, "takes 1 argument"),
        ("0 < x < 1", ValueError, "cannot be chained"),
        ("x > 0 and x < 1", ValueError, "write &"),
        ("x > 0 & x", TypeError, "put each in parentheses"),
        ("x[0]", ValueError, "no indexing"),
        ("x # note", ValueError, "column 3"),
        ("x.__class__", ValueError, "expected real, imag or astype"),
        ("print('hi')", ValueError, "no such function"),
        ("astype(x, text)", ValueError, "expected a dtype"),
        ("int32(x) ** -1", ValueError, "negative integer powers"),
        ("x + 9 ** 9 ** 9", OverflowError, "too large"),
        ("x + 1 / 0", ZeroDivisionError, "column 5"),
        ("index(1)", ValueError, "axis 1 is out of range"),
        ("", ValueError, "at its end"),
        pytest.param("-" * 300 + "x", ValueError, "nested over the limit", id="signs"),
        pytest.param("(" * 999 + "x" + ")" * 999, ValueError, "nested", id="brackets"),
        pytest.param("x+" * 40000 + "x", ValueError, "longer than the limit", id="long"),
    ],
)
def test_a_bad_text_is_refused_with_its_place(text, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        griddle.map(text, small("float32"))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x > 0 else 0, "where for if"),
        (lambda x: x + np.ones(4), "pass each array as an input"),
        (lambda x: np.cumsum(x), "no function cumsum"),
        (lambda x: np.add.reduce(x), "only plain calls"),
        (lambda x: None, "not on NoneType"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, message):
    with pytest.raises(TypeError, match=message):
        griddle.map(function, small("float32"))


def test_bfloat16_needs_no_other_package():
    x = np.array([1.5, -3, 1 + 2**-10], "float32")
    halves = griddle.astype(griddle.put(x), "bfloat16")
    assert halves.get().view("uint16").tolist() == [0x3FC0, 0xC040, 0x3F80]
    assert griddle.astype(griddle.sort(halves.get()), "float32").tolist() == [-3, 1, 1.5]
    assert griddle.map("x * 2", halves).dtype == halves.dtype
    assert griddle.map("x + y", halves, x.astype("float16")).dtype == "float32"


def test_importing_all_names_hides_no_builtin():
    names = {}
    exec("from griddle import *", names)
    assert "nansum" in names and not names.keys() & names["__builtins__"].keys()
    assert {"map", "sum"} <= {*dir(griddle)}
