"""Groups, by each of the ways that the daemon has: few keys are sorted, and many hashed."""

import re

import numpy as np
import pytest
from keyed import GROUP_OUTPUTS, check_group, drawn_from, exact_array, refusal
from oracle import ORDERED, assert_same, awkward_keys, random_array
from wire import decode, inline

SORTED, HASHED = 500, 10_000
REDUCTIONS = ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "count"]
REDUCTIONS += ["argmin", "argmax"]


@pytest.mark.parametrize("dtype", [*ORDERED, "float16"])
@pytest.mark.parametrize("count", [SORTED, HASHED])
def test_distinct_keys_with_their_positions_inverse_and_counts(client, dtype, count):
    pool = np.concatenate([awkward_keys(seed, dtype, 40) for seed in range(8)])
    for outputs in ([], ["counts_out"], GROUP_OUTPUTS):
        check_group(client, [drawn_from(pool, count)], outputs)


@pytest.mark.parametrize("count", [0, 1, 32, 33])
def test_very_few_keys(client, count):
    check_group(client, [np.arange(count) // 2], GROUP_OUTPUTS)


@pytest.mark.parametrize("dtypes", [["int8", "uint16", "float32"], ["float64", "bool", "int64"]])
@pytest.mark.parametrize(("count", "kinds"), [(SORTED, 5), (HASHED, 5), (50_000, 1000)])
def test_keys_of_several_columns(client, dtypes, count, kinds):
    pools = [awkward_keys(5 + i, dtype, kinds) for i, dtype in enumerate(dtypes)]
    keys = [drawn_from(pool, count + i)[:count] for i, pool in enumerate(pools)]
    check_group(client, keys, GROUP_OUTPUTS)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("count", [SORTED, HASHED])
def test_each_reduction(client, reduction, count):
    keys = drawn_from(random_array(1, "int64", 20), count)
    options = {"reduction": reduction} | ({"correction": 1} if reduction == "std" else {})
    for dtype in ["int16", "float32", "complex128"]:
        values = exact_array(2, dtype, count)
        if dtype != "int16":
            values = np.sign(values.real + 0.5).astype(dtype) if reduction == "prod" else values
            values[(keys == keys[0]) | ((keys == keys[1]) & (np.arange(count) % 3 == 0))] = np.nan
        check_group(client, [keys], [], values, **options)
        check_group(client, [keys], ["indices_out"], values, skip_nan=True, **options)


@pytest.mark.parametrize("distinct", [1280, 1281, 5000, 100_000])
def test_keys_that_outgrow_a_table_late(client, distinct):
    keys = np.zeros(100_000, "int32")
    keys[-distinct:] = np.random.default_rng(1).permutation(distinct)
    check_group(client, [keys], GROUP_OUTPUTS)


def unmixed(code):
    """The key whose code the daemon's hash turns into this."""
    for factor in (0xD6E8FEB86659FD93, 0x9E3779B97F4A7C15):
        code = code * pow(factor, -1, 2**64) % 2**64
        code ^= code >> 32
    return code


def test_keys_that_are_chosen_to_collide(client):
    pool = np.array([unmixed(code) for code in range(1000)], "uint64")
    check_group(client, [drawn_from(pool, HASHED)], ["counts_out"])
    # These pairs all have one digest.
    codes = drawn_from(np.arange(50), HASHED)
    check_group(client, [pool[codes], codes.astype("uint64")], ["counts_out"])


def test_a_result_over_its_capacity_says_what_it_needs(client):
    out = client.upload(np.full(2, 7))
    for count in (SORTED, HASHED):
        error = refusal(client, "group", {"in": inline(np.arange(count) % 3), "out": out})
        assert (error["code"], error["count"]) == ("too_large", 3)
    assert list(client.download(out)) == [7, 7]


@pytest.mark.parametrize("kept", [0, 100, 20_000, 60_000])
def test_a_group_of_a_counted_result(client, kept):
    keys = drawn_from(np.arange(3000), 60_000)
    steps = [
        {"method": "nonzero", "in": inline(np.arange(keys.size) < kept), "out": {"temporary": 1}},
        {"method": "gather", "in": inline(keys), "indices": {"temporary": 1}},
        {"method": "group", "in": {"temporary": 2}, "counts_out": {}},
    ]
    steps[1]["out"] = {"temporary": 2}
    reply = client.call("chain", {"steps": steps})["steps"][2]
    distinct, counts = np.unique(keys[:kept], return_counts=True)
    assert_same(decode(reply), distinct)
    assert_same(decode(reply, "counts_out"), counts)


def scratch_share(client, dtypes, outputs, reduction=None):
    """The job is too large for its daemon, whose refusal tells how much memory it needs."""
    count, sizes = 2**25, [np.dtype(dtype).itemsize for dtype in dtypes]
    spread = [{"dtype": dtype, "shape": [count], "strides": [0]} for dtype in dtypes]
    columns = [client.zeros(column["dtype"], [1]) | column for column in spread]
    job = {"out": client.new()}
    operand_bytes = sum(sizes) + sizes[0] + 8 * len(outputs)
    if reduction:
        job |= {"values": columns.pop(), "values_out": client.new(), "reduction": reduction}
        operand_bytes += 8 if reduction == "argmax" else sizes[-1]
    job |= {role: client.new() for role in outputs}
    job |= {"in": columns[0]} | ({"then_by": columns[1:]} if columns[1:] else {})
    needed = int(re.search(r"needs (\d+) bytes", client.refusal("group", job)["message"])[1])
    return (needed / count - operand_bytes) / sum(sizes)


def test_scratch_is_at_most_three_times_the_inputs(start_daemon, backend):
    with start_daemon(backend, device_bytes="8M").connect() as client:
        for case in [
            (["uint8"], GROUP_OUTPUTS),
            (["float16"], GROUP_OUTPUTS),
            (["int32"], ["counts_out"]),
            (["float32"], GROUP_OUTPUTS),
            (["int64"], GROUP_OUTPUTS),
            (["int64", "float32"], [], "sum"),
            (["int32", "float64"], [], "mean"),
            (["uint8", "float32"], [], "var"),
            (["int32", "uint8", "int64", "complex128"], GROUP_OUTPUTS, "argmax"),
        ]:
            assert 0 < scratch_share(client, *case) <= 3, case
