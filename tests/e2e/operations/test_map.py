"""Maps through the protocol: random expressions, where their operands lie, and refusals."""

import numpy as np
import pytest
from expressions import (
    ALL_DTYPES,
    Generator,
    evaluate,
    map_job,
    mapped,
    random_inputs,
    random_items,
)
from oracle import assert_same, random_array
from views import Memory, random_view
from wire import decode, inline

SHAPES = [(), (1,), (0,), (3, 0, 2), (7,), (513,), (5, 3), (2, 3, 1, 4), (37, 19), (3, 1501)]
X, Y = ["input", "int32", 0], ["input", "int32", 1]
DIFFERENCE = [X, Y, ["subtract", "int32", 0, 1]]


def random_program(rng, input_dtypes, ndim, length, dtypes):
    """An expression and its results, which include each value that is inexact."""
    generator = Generator(rng, input_dtypes, ndim, dtypes)
    while len(generator.expression) < length:
        generator.grow(may_be_inexact=len(generator.inexact) < 4)
    count = len(generator.expression)
    results = {count - 1, *generator.inexact, *rng.integers(count, size=rng.integers(4)).tolist()}
    return generator.expression, rng.permutation(list(results)).tolist()


def random_dtypes(rng):
    """Few dtypes or all, since the widest in an expression decides how it runs."""
    return rng.choice(ALL_DTYPES, rng.choice([1, 2, 3, 15]), replace=False).tolist()


@pytest.mark.memcheck
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_random_expressions_of_broadcast_inputs(client, shape):
    for seed in range(8):
        rng = np.random.default_rng([seed, *shape])
        dtypes = random_dtypes(rng)
        input_dtypes = rng.choice(dtypes, rng.choice([1, 2, 3, 16])).tolist()
        length = len(input_dtypes) + (220 if seed == 0 else rng.integers(1, 25))
        expression, results = random_program(rng, input_dtypes, len(shape), length, dtypes)
        inputs = random_inputs(rng, shape, input_dtypes)
        evaluate(expression, inputs, outputs=mapped(client, expression, inputs, results))


@pytest.mark.memcheck
@pytest.mark.parametrize("place", ["array", "buffer"])
def test_random_expressions_between_strided_views(client, place):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        shape = [(700,), (33, 18), (5, 1, 7, 3)][seed % 3]
        room = (27 * int(np.prod(shape)) if seed % 3 < 2 else 81 * 105) + 5
        dtypes = random_dtypes(rng)
        input_dtypes = rng.choice(dtypes, 2).tolist()
        expression, results = random_program(rng, input_dtypes, len(shape), 10, dtypes)
        dtypes = input_dtypes + [expression[number][1] for number in results]
        memories = [Memory(client, place, random_items(rng, each, (room,))) for each in dtypes]
        views = [random_view(rng, each.model, shape, i < 2) for i, each in enumerate(memories)]
        operands = [each.operand(view) for each, view in zip(memories, views, strict=True)]
        client.call("map", map_job(expression, operands[:2], results, operands[2:]))

        for memory, view, operand in zip(memories[2:], views[2:], operands[2:], strict=True):
            view.flags.writeable = True
            view[...] = client.download(operand)
            memory.check()
        evaluate(expression, views[:2], outputs=dict(zip(results, views[2:], strict=True)))


@pytest.mark.memcheck
def test_many_values_of_the_widest_dtype_wait_at_once(client):
    dtype, count = "complex128", 127
    expression = [["input", dtype, 0]]
    expression += [["add", dtype, i, 0] for i in range(count)]
    expression += [["subtract", dtype, count - 1 - i, count + i] for i in range(count)]
    inputs = [random_array(1, dtype, 300)]
    evaluate(expression, inputs, outputs=mapped(client, expression, inputs))


def test_the_shape_of_out_gives_fills_and_ranges_theirs(client):
    expression = [["index", "int64", 0], ["index", "int64", -1], ["position", "int64"]]
    expression.append(["constant", "uint64", 2**64 - 1])
    outs = [{"dtype": "int64", "shape": [3, 1, 5]}, {}, {}, {}]
    reply = client.call("map", map_job(expression, [], [0, 1, 2, 3], outs))
    outputs = [decode({"out": out}) for out in (reply["out"], *reply["more_out"])]
    evaluate(expression, [], (3, 1, 5), dict(enumerate(outputs)))


@pytest.mark.memcheck
@pytest.mark.parametrize("count", [100, 20_000])
@pytest.mark.parametrize("places", ["array array", "array buffer", "buffer array", "buffer buffer"])
def test_an_output_may_be_any_input(client, places, count):
    for written in range(2):
        memories = [
            Memory(client, place, random_array(i, "int32", count))
            for i, place in enumerate(places.split())
        ]
        operands = [each.operand(each.model) | {"strides": None} for each in memories]
        client.call("map", map_job(DIFFERENCE, operands, outs=[operands[written]]))
        memories[written].model[:] = memories[0].model - memories[1].model
        for memory in memories:
            memory.check()


@pytest.mark.parametrize("place", ["array", "buffer"])
def test_a_map_reads_all_before_it_writes(client, place):
    memory = Memory(client, place, random_array(1, "int32", 10_000))
    items, (left, right) = memory.model, memory.model.reshape(2, -1)
    halves = [memory.operand(each) | {"strides": None} for each in (left, right)]
    client.call("map", map_job([X, Y], halves, [1, 0], halves))
    items[:] = np.concatenate([right, left])
    memory.check()

    operands = [memory.operand(each) for each in (items[::-1], items[:1])]
    client.call("map", map_job(DIFFERENCE, operands, outs=[memory.operand(items)]))
    items[:] = items[::-1] - items[0]
    memory.check()


def test_a_failed_chain_undoes_a_small_map_into_a_view_of_a_name(client):
    items, name = np.arange(12, dtype="int32"), "strided-map"
    view = client.upload(items, name) | {
        "dtype": "int32",
        "shape": [4],
        "offset": 44,
        "strides": [-12],
    }
    step = {
        "method": "map",
        **map_job(DIFFERENCE, [inline(items[:4]), inline(items[5])], outs=[view]),
    }
    bad = {"method": "gather", "in": inline(items), "indices": inline(99)}
    request = client.send("chain", {"steps": [step, bad]})
    assert client.error(request)["step"] == 1
    client.notify("acknowledge", {"request": request})
    assert_same(client.download({"name": name}), items)
    client.call("chain", {"steps": [step]})
    items[::-3] = items[:4] - items[5]
    assert_same(decode(client.call("map", map_job([X], [view]))), items[::-3])
    client.call("remove", {"name": name})


def test_a_map_takes_its_length_from_a_counted_result(client):
    values = np.array([0, 5, 0, 7, 9], "int32")
    found, picked = {"temporary": 1}, {"temporary": 2}
    for flags in (values, values == 7, values < 0):
        steps = [
            {"method": "nonzero", "in": inline(flags), "out": found},
            {"method": "gather", "in": inline(values), "indices": found, "out": picked},
            {"method": "map", **map_job(DIFFERENCE, [inline(np.int32([1])), picked])},
        ]
        result = decode(client.call("chain", {"steps": steps})["steps"][2])
        assert_same(result, 1 - values[flags != 0])


def test_a_repeated_input_in_a_buffer_takes_only_the_memory_of_its_items(start_daemon):
    expression = [["input", "float64", 0], ["input", "float64", 1], ["less", "bool", 0, 1]]
    with start_daemon(device_bytes="4M").connect() as client:
        memory = Memory(client, "buffer", np.arange(1024.0))
        views = np.broadcast_arrays(memory.model[:, None], memory.model[::-2])
        job = map_job(expression, [memory.operand(each) for each in views])
        assert_same(decode(client.call("map", job)), views[0] < views[1])


@pytest.mark.parametrize("daemon", ["cuda"], indirect=True)
def test_long_work_is_several_steps_that_cover_every_item(daemon):
    """A step has as much work as takes a CPU seconds."""
    dtype, shape = "complex128", (3, 300_007)
    expression = [["position", "int64"], ["constant", dtype, 1, 0]]
    expression += [["pow", dtype, i, 1] for i in range(1, 250)]
    expression += [["real", "float64", 250], ["cast", "int64", 251], ["add", "int64", 252, 0]]
    expected = np.arange(1, 900_022).reshape(shape)
    with daemon.connect() as client:
        out = client.zeros("int64", shape)
        client.call("map", map_job(expression, [], outs=[out]))
        assert_same(client.download(out, expected.nbytes), expected)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ([], "expression must be a list of instructions"),
        (None, "needs an expression"),
        ([X, "add"], "instruction 1: it must be a list"),
        ([X, ["plus", "int32", 0, 0]], "instruction 1: there is no function"),
        ([["input", "int", 0]], "instruction 0: its dtype"),
        ([X, ["add", "int32", 0]], "instruction 1: add has 1 entries after its dtype, and takes 2"),
        ([X, ["add", "int32", 0, 1]], "instruction 1: add uses instruction 1, which does not come"),
        ([X, ["add", "int32", 0, -1]], "instruction 1: an argument must be from 0"),
        ([X, ["add", "int64", 0, 0]], "instruction 1: add gives int32, not int64"),
        ([X, ["sin", "int32", 0]], "instruction 1: sin does not take int32"),
        (
            [X, ["cast", "int8", 0], ["add", "int8", 0, 1]],
            "instruction 2: add mixes int32 and",
        ),
        ([X, ["where", "int32", 0, 0, 0]], "instruction 1: where needs a bool condition"),
        ([["constant", "complex64", 1, 2], ["cast", "int8", 0]], "instruction 1: cast would drop"),
        ([X, ["constant", "uint8", 256]], "instruction 1: the constant must be from 0 to 255"),
        ([X, ["constant", "int32", 0.5]], "instruction 1: the constant"),
        ([X, Y], "instruction 1: there is no input 1"),
        ([["input", "int32", 16]], "instruction 0: an input's number must be from 0 to 15"),
        ([X, ["input", "int64", 0]], "instruction 1: input 0 is int32, not int64"),
        ([X, ["index", "int64", 1]], "instruction 1: axis 1 is out of range"),
        ([X, ["position", "int32"]], "instruction 1: position gives int64, not int32"),
    ],
)
def test_a_malformed_expression_is_refused_by_its_instruction(client, expression, cause):
    error = client.refusal("map", {"expression": expression, "in": inline(np.int32([1, 2]))})
    assert error["code"] == "invalid"
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"results": [3]}, "results names instruction 3, but there are only 3"),
        ({"results": [0, 1]}, "has 2 results and must have 1"),
        ({"results": []}, "has 0 results and must have 1"),
        ({"more_in": [inline(np.int32([1, 2, 3]))]}, "input 1 is int32 (3,), which does not"),
        ({"out": {"dtype": "int64"}}, "out is int64"),
        ({"out": {"dtype": "int32", "shape": [3]}}, "out has 3 items"),
        ({"in": None}, "more_in needs in"),
    ],
)
def test_operands_that_do_not_suit_the_expression_are_refused(client, change, cause):
    job = map_job(DIFFERENCE, [inline(np.int32([1, 2]))] * 2)
    assert cause in client.refusal("map", job | change)["message"]


def test_the_limits_in_hello_are_the_true_ones(client):
    limits, one = client.call("hello")["limits"], inline(np.int32(1))

    def job(instructions=0, inputs=0, outputs=0):
        expression = [X] + [["add", "int32", i, 0] for i in range(limits["instructions"] - 1)]
        results = [len(expression) - 1] * (limits["outputs"] + outputs)
        return map_job(
            expression + [X] * instructions, [one] * (limits["inputs"] + inputs), results
        )

    assert decode(client.call("map", job())) == limits["instructions"]
    assert "instruction 256" in client.refusal("map", job(instructions=1))["message"]
    assert "more_in" in client.refusal("map", job(inputs=1))["message"]
    assert "more_out" in client.refusal("map", job(outputs=1))["message"]


def test_work_that_broadcasting_makes_endless_is_refused(client):
    most = client.call("hello")["limits"]["evaluations"]
    repeated = client.upload(np.int32([1])) | {"dtype": "int32", "strides": [0]}
    job = map_job([X] * 4, [repeated | {"shape": [most // 8 + 1]}], outs=[{"temporary": 1}])
    error = client.refusal("chain", {"steps": [{"method": "map", **job}] * 2})
    assert (error["code"], error["step"]) == ("too_large", 1)
    assert f"limit of {most} evaluations" in error["message"]
