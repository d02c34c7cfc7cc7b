"""The interpreter's kernels, with each length of strip and each way in which strips meet tiles."""

import numpy as np
import pytest
from expressions import (
    ALL_DTYPES,
    assert_answer,
    evaluate,
    map_job,
    mapped,
    random_expression,
    random_inputs,
    widened,
)
from oracle import assert_same
from wire import decode, inline

WIDTHS = {
    "4 bytes": ["bool", "int8", "uint16", "int32", "float16", "bfloat16", "float32"],
    "8 bytes": [each for each in ALL_DTYPES if each != "complex128"],
    "16 bytes": ALL_DTYPES,
}


def waiting_values(dtype, count):
    """An expression that finds this many values before it uses any of them."""
    expression = [["input", dtype, 0]]
    expression += [["add", dtype, i, 0] for i in range(count)]
    for i in range(1, count):
        expression.append(["subtract", dtype, i, len(expression) - 1])
    return expression


def check_map_and_select(client, expression, inputs, results):
    """The last input is the select's condition."""
    values = evaluate(expression, inputs)
    for number, actual in mapped(client, expression, inputs, results).items():
        assert_answer(widened(actual), values[number])
    expression = [*expression, ["input", "bool", len(inputs) - 1]]
    operands = [inline(each) for each in inputs]
    job = map_job(expression, operands, [len(expression) - 1, results[0]], [{}])
    assert_answer(widened(decode(client.call("select", job))), values[results[0]][inputs[-1]])


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("shape", [(16, 1024), (129, 101)], ids=str)
def test_narrow_and_wide_values_share_an_area(client, width, shape):
    rng = np.random.default_rng(shape[0])
    for _ in range(3):
        dtypes = [str(each) for each in rng.choice(WIDTHS[width], 3)]
        inputs = [*random_inputs(rng, shape, dtypes), rng.random(shape) < 0.6]
        expression = random_expression(rng, dtypes, 2, 20, dtypes=WIDTHS[width])
        results = [len(expression) - 1, len(expression) // 2]
        check_map_and_select(client, expression, inputs, results)


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("count", [300, 4500])
@pytest.mark.parametrize(("dtype", "waiting"), [("int8", 6), ("int32", 30), ("complex128", 120)])
def test_strips_shorten_as_more_values_wait(client, dtype, waiting, count):
    rng = np.random.default_rng(waiting)
    inputs = [rng.integers(-9, 9, count).astype(dtype), rng.random(count) < 0.5]
    expression = waiting_values(dtype, waiting)
    check_map_and_select(client, expression, inputs, [len(expression) - 1])


@pytest.mark.memcheck
@pytest.mark.racecheck
def test_maps_of_a_chain_share_a_block(client):
    items = np.random.default_rng(1).integers(-99, 99, 4096).astype("int16")
    squares = [["input", "int16", 0], ["cast", "float64", 0], ["multiply", "float64", 1, 1]]
    roots = [["input", "float64", 0], ["sqrt", "float64", 0], ["cast", "uint8", 1]]
    steps = [
        {"method": "map", **map_job(squares, [inline(items)], outs=[{"temporary": 1}])},
        {"method": "map", **map_job(roots, [{"temporary": 1}])},
    ]
    reply = client.call("chain", {"steps": steps})
    assert_same(decode(reply["steps"][1]), abs(items).astype("uint8"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_step_of_a_polynomial_rounds_and_can_be_kept(client, dtype):
    expression = [["input", dtype, 0], ["constant", dtype, 0.3]]
    for degree in range(12):
        last = len(expression) - 1
        expression += [["multiply", dtype, last, 0], ["constant", dtype, 1 / (degree + 3)]]
        expression += [["subtract" if degree % 3 else "add", dtype, last + 1, last + 2]]
    inputs = [np.random.default_rng(1).standard_normal(5000).astype(dtype)]
    values = evaluate(expression, inputs)
    for number, actual in mapped(client, expression, inputs, [37, 16, 23]).items():
        assert_answer(actual, values[number])


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "float32", "int64", "float64"])
def test_a_comparison_with_a_constant_needs_no_interpreter(client, dtype):
    rng = np.random.default_rng(1)
    items = rng.integers(-3, 4, 9001).astype(dtype)
    if items.dtype.kind == "f":
        items[::7] = np.resize([np.nan, -np.nan, np.inf, -np.inf, -0.0], items[::7].size)
    inputs = [items, rng.standard_normal(items.size)]
    operands = [inline(each) for each in inputs]
    for function, arguments, constant, kept in [
        ("less", [1, 0], 0, 0),
        ("less", [0, 1], 2, 2),
        ("less_equal", [1, 0], 0, 3),
        ("less_equal", [0, 1], 0, 0),
        ("equal", [0, 1], 0, 2),
        ("not_equal", [0, 1], 1, 0),
    ]:
        expression = [["input", dtype, 0], ["constant", dtype, constant], ["input", "float64", 1]]
        expression += [["position", "int64"], [function, "bool", *arguments]]
        sides = [items, items.dtype.type(constant)]
        passes = getattr(np, function)(*(sides[each] for each in arguments))
        expected = {0: items, 2: inputs[1], 3: np.arange(items.size)}[kept][passes]
        job = map_job(expression, operands, [4, kept], [{}])
        assert_same(decode(client.call("select", job)), expected)


@pytest.mark.parametrize("divisor", [None, 3.0, -0.25, 2.0**127, 2.0**-140])
def test_quotients_and_roots_round_as_numpy_does(client, divisor):
    bits = np.random.default_rng(1).integers(0, 1 << 32, (2, 6000), "uint32")
    x, y = bits.view("float32")
    x[:3000], y[:3000] = np.arange(3000), np.arange(1, 3001) / -7
    second = ["input", "float32", 1] if divisor is None else ["constant", "float32", divisor]
    expression = [["input", "float32", 0], second, ["divide", "float32", 0, 1]]
    expression.append(["sqrt", "float32", 0])
    with np.errstate(all="ignore"):
        expected = {2: x / (y if divisor is None else np.float32(divisor)), 3: np.sqrt(x)}
    for number, actual in mapped(client, expression, [x, y], [2, 3]).items():
        np.testing.assert_array_equal(actual, expected[number])


@pytest.mark.gpu_sized
@pytest.mark.parametrize("share", [0.01, 0.9])
def test_tiles_that_look_back_over_many_groups(client, share):
    items = np.random.default_rng(1).integers(1, 100, (1 << 25) + 77, "uint8")
    items[items > 99 * share] = 0
    array = client.upload(items)
    expression = [["input", "uint8", 0], ["cast", "bool", 0]]
    expression.append(["bitwise_and", "bool", 1, 1])
    jobs = [
        ("select", map_job(expression, [array], [condition, 0], [{}]), items[items != 0])
        for condition in (1, 2)
    ]
    if share < 0.5:
        jobs.append(("nonzero", {"in": array}, np.flatnonzero(items)))
    for method, job, expected in jobs:
        out = client.new() | {"dtype": expected.dtype.name, "shape": [expected.size + 5000]}
        assert client.call(method, job | {"out": out})["out"]["count"] == expected.size
        kept = client.download({"array": out["array"]}, expected.nbytes + 40_000)
        assert_same(kept, np.pad(expected, (0, 5000)))
        client.release(out["array"])
    client.release(array["array"])
