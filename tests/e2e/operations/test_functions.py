"""Each function of expressions, on special and random values, to the accuracy that is promised."""

import re

import numpy as np
import pytest
from daemons import CHECKOUT
from expressions import (
    ALL_DTYPES,
    BINARY,
    COMPLEX,
    FUNCTIONS,
    UNARY,
    cast,
    complex_of,
    evaluate,
    mapped,
    random_items,
    result_dtype,
    special_values,
    stored,
    widened,
)
from wire import dtype_name

MAX_OUTPUTS = 8


def check(client, inputs, instructions):
    """Checks each instruction, whose arguments are the inputs."""
    loads = [["input", dtype_name(each.dtype), i] for i, each in enumerate(inputs)]
    for first in range(0, len(instructions), MAX_OUTPUTS):
        expression = loads + instructions[first : first + MAX_OUTPUTS]
        results = list(range(len(loads), len(expression)))
        evaluate(expression, inputs, outputs=mapped(client, expression, inputs, results))


def calls(functions, dtype, *arguments):
    return [
        [name, result_dtype(name, dtype), *arguments]
        for name in functions
        if dtype in FUNCTIONS[name]
    ]


def samples(dtype, seed=0):
    randoms = random_items(np.random.default_rng(seed), dtype, (500,), special_share=0)
    return np.concatenate([stored(special_values(dtype), dtype), randoms])


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_functions_of_one_argument(client, dtype):
    check(client, [samples(dtype)], calls(UNARY, dtype, 0))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_functions_of_two_arguments(client, dtype):
    rng, special = np.random.default_rng(1), stored(special_values(dtype), dtype)
    functions = [name for name in BINARY if name != "pow" or dtype not in COMPLEX]
    others = rng.choice(special, 12) if dtype in COMPLEX else special
    check(client, [special[:, None], others], calls(functions, dtype, 0, 1))
    check(client, [samples(dtype, 2), samples(dtype, 3)[::-1]], calls(functions, dtype, 0, 1))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_powers(client, dtype):
    base, exponent = complex_of(*np.random.default_rng(4).normal(0, 2, (2, 2, 400))).astype(dtype)
    exponent[:100] = exponent[:100].real.round()
    check(client, [base, exponent], [["pow", dtype, 0, 1]])

    base = np.array([1j, 1 + 1j, 2j, 0, 0, 0, 0, np.nan], dtype)
    exponent = np.array([2, 8, -2, 0, 2 + 1j, -1, 1j, 0], dtype)
    expression = [["input", dtype, 0], ["input", dtype, 1], ["pow", dtype, 0, 1]]
    expected = [-1, 16, -0.25, 1, 0, np.nan, np.nan, 1]
    np.testing.assert_array_equal(mapped(client, expression, [base, exponent])[2], expected)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_casts(client, dtype):
    targets = ["bool", *COMPLEX] if dtype in COMPLEX else ALL_DTYPES
    check(client, [samples(dtype)], [["cast", target, 0] for target in targets])


@pytest.mark.parametrize(
    ("value", "dtype", "target", "expected"),
    [
        (2**60 + 2**36 + 1, "int64", "float32", 2**60 + 2**37),
        (2**60 + 2**36 + 1, "uint64", "complex64", 2**60 + 2**37),
        (-(2**60) - 2**52 - 1, "int64", "bfloat16", -(2**60) - 2**53),
        (2**63 + 3 * 2**55 - 1, "uint64", "bfloat16", 2**63 + 2**56),
        (2**30 + 2**22 + 1, "int32", "bfloat16", 2**30 + 2**23),
        (1 + 2**-11 + 2**-40, "float64", "float16", 1 + 2**-10),
        (1 + 2**-8 + 2**-40, "float64", "bfloat16", 1 + 2**-7),
    ],
)
def test_a_cast_just_beside_a_tie_rounds_once(client, value, dtype, target, expected):
    expression = [["input", dtype, 0], ["cast", target, 0]]
    assert widened(mapped(client, expression, [np.array(value, dtype)])[1]).item() == expected


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_16_bit_float_and_every_tie_between_two_is_cast_rightly(client, dtype):
    every = np.arange(1 << 16, dtype="uint16").view(stored(0, dtype).dtype)
    check(client, [every], [["cast", "float32", 0]])
    finite = widened(every[: 1 << 15])
    finite = finite[np.isfinite(finite)]
    check(client, [finite[:-1] + np.diff(finite) / 2], [["cast", dtype, 0]])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
def test_a_product_is_rounded_before_it_is_added(client, dtype):
    x = np.array([1 + np.finfo(dtype).eps] * 3, dtype)
    expression = [["input", dtype, 0], ["input", dtype, 1]]
    expression += [["multiply", dtype, 0, 0], ["subtract", dtype, 2, 1]]
    assert not mapped(client, expression, [x, x * x])[3].any()


def test_any_byte_but_zero_is_true(client):
    flags = np.array([0, 1, 2, 128, 255], "uint8").view(bool)
    expression = [["input", "bool", 0], ["constant", "bool", True], ["equal", "bool", 0, 1]]
    expression += [["bitwise_invert", "bool", 0], ["cast", "int32", 0]]
    equal, inverted, numbers = mapped(client, expression, [flags], [2, 3, 4]).values()
    assert equal.tolist() == (~inverted).tolist() == numbers.tolist() == [0, 1, 1, 1, 1]


def test_a_constant_is_rounded_to_its_dtype_before_it_is_used(client):
    for dtype in ("float16", "bfloat16", "float32", "complex64"):
        wide = "complex128" if dtype in COMPLEX else "float64"
        constant = ["constant", dtype, *[0.1] * (1 + (dtype in COMPLEX))]
        result = mapped(client, [constant, ["cast", wide, 0]], [np.array(0)])[1]
        assert result.real.item() == cast(0.1, dtype).real.item() != 0.1


@pytest.mark.skipif(not (CHECKOUT / "proto").is_dir(), reason="needs the sources")
def test_every_function_is_tested_and_documented():
    table = (CHECKOUT / "proto/job/expression.h").read_text()
    names = set(re.findall(r"\tFUNCTION\(\w+, (\w+), [12], ", table)) - {"cast"}
    assert names == set(FUNCTIONS)
    assert names <= set(re.findall(r"`(\w+)`", (CHECKOUT / "docs/expressions.md").read_text()))
