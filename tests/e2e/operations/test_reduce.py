"""Reductions over axes and segments, of inputs and of expressions, whole and in parts."""

import itertools
import math

import numpy as np
import pytest
from oracle import DTYPES, assert_equal, assert_same, random_array
from reduced import PICKS, REDUCTIONS, assert_reduced, check_reduce, items_for, offsets_of
from views import Memory, random_view
from wire import decode, inline

PRODUCT = {
    "expression": [["input", "float32", 0], ["input", "float32", 1], ["multiply", "float32", 0, 1]],
    "results": [2],
}


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_every_reduction_of_every_dtype(client, dtype):
    for reduction, shape in itertools.product(REDUCTIONS, [(5, 40), (9, 500)]):
        values = items_for(1, reduction, dtype, shape, nan_share=0.002)
        check_reduce(client, values, reduction, over=[1])
        check_reduce(client, values, reduction, skip_nan=True)


@pytest.mark.memcheck
@pytest.mark.parametrize("shape", [(3, 4, 1, 5), (9, 20, 3, 31)], ids=str)
def test_every_set_of_axes_of_strided_views(client, shape):
    rng = np.random.default_rng(2)
    memory = Memory(client, "array", items_for(2, "max", "float32", 81 * math.prod(shape) + 5))
    for count in range(1, 5):
        for over in map(list, itertools.combinations(range(4), count)):
            packed = memory.model[: math.prod(shape)].reshape(shape)
            for view in (packed, packed.T, random_view(rng, memory.model, shape, True)):
                for reduction in ("mean", "argmax"):
                    job = {"in": memory.operand(view), "reduction": reduction, "over": over}
                    assert_reduced(decode(client.call("reduce", job)), view, reduction, over=over)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_segments_along_any_axis(client, reduction):
    lengths = np.array([0, 3, 0, 0, 70, 1, 26, 0]) + (reduction in PICKS)
    offsets = offsets_of(lengths, "uint8")
    for shape, axis in [((-1,), 0), ((50, -1), 1), ((-1, 45), 0), ((3, -1, 2), 1)]:
        shape = [lengths.sum() if length < 0 else length for length in shape]
        values = items_for(3, reduction, "float64", shape)
        check_reduce(client, values, reduction, over=[axis], segments=offsets)
    check_reduce(client, items_for(3, reduction, "int16", (2, lengths.sum() // 2)), reduction,
                 segments=offsets)  # fmt: skip


def test_reductions_of_nothing_and_of_a_scalar(client):
    for reduction in set(REDUCTIONS) - set(PICKS):
        for shape, over in [((0,), None), ((5000, 0), [1]), ((0, 3), [1]), ((), None)]:
            check_reduce(client, np.ones(shape, "float32"), reduction, over=over)
    check_reduce(client, np.ones(0), "prod", segments=np.zeros(5000, "int32"))
    assert client.run("reduce", np.ones(0), segments=[0]).shape == (0,)
    refusal = client.refusal("reduce", {"in": inline(np.ones(0)), "reduction": "min"})
    assert "there are no items" in refusal["message"]


@pytest.mark.parametrize("count", [100, 5000])
def test_sums_and_products_cast_each_item_to_the_dtype_of_out(client, count):
    values = np.tile([1.75, -0.5, 2**-12 + 1, 1], count // 4)
    for dtype, reduction in itertools.product(["bool", "int8", "float16"], ["sum", "prod"]):
        expected = getattr(np, reduction)(values.astype(dtype).astype(float)).astype(int)
        actual = client.run("reduce", values, reduction=reduction, out_dtype=dtype)
        if dtype == "float16":
            expected = getattr(np, reduction)(values.astype(dtype).astype(float))
        assert_equal(actual, np.asarray(expected).astype(dtype))
    assert client.run("reduce", np.full(count, 0.1, "float32"), out_dtype="float64") == (
        count * float(np.float32(0.1))
    )


@pytest.mark.parametrize("count", [1000, 100_000])
def test_sums_and_variances_lose_no_digits(client, count):
    small = random_array(4, "float64", count)
    values = np.concatenate([[1e15], small, [-1e15]])
    assert client.run("reduce", values) == pytest.approx(math.fsum(values), abs=1e-9)
    for dtype, centre in [("float64", 1e9), ("float32", 1e6)]:
        values = (centre + small).astype(dtype)
        actual = client.run("reduce", values, reduction="var", correction=1.5)
        exact = np.var(values.astype(float) - centre, ddof=1.5)
        assert actual == pytest.approx(exact, rel=100 * np.finfo(float).eps + np.finfo(dtype).eps)


@pytest.mark.parametrize("copies", [1, 700])
def test_infinities_zeros_and_too_few_items(client, copies):
    inf, nan = np.inf, np.nan
    rows = [[inf, 1, 2], [1, inf, -inf], [0.0, -0.0, 0.0], [-0.0, 0.0, -0.0], [nan, -inf, nan]]
    values = np.tile(np.array(rows), (copies, 1))
    for reduction in REDUCTIONS:
        check_reduce(client, values, reduction, over=[1])
    for reduction in ("sum", "mean", "min", "max", "argmin"):
        check_reduce(client, values, reduction, over=[1], skip_nan=True)
    assert np.signbit(client.run("reduce", np.full(7 * copies, -0.0), reduction="max"))
    assert np.isnan(client.run("reduce", np.full(7 * copies, nan), reduction="max", skip_nan=True))
    for skip_nan in (False, True):
        values = np.arange(7.0 * copies)
        check_reduce(client, values, "std", correction=values.size, skip_nan=skip_nan)


@pytest.mark.parametrize("rows", [3, 900])
def test_a_segment_with_no_answer_is_named_and_changes_nothing(client, rows):
    values = random_array(5, "float32", (rows, 6, 2))
    values[1, 2:5, 1] = np.nan
    before = np.arange(rows * 6).reshape(rows, 3, 2)
    out = client.upload(before)
    job = {"in": inline(values), "out": out, "reduction": "argmin", "over": [1], "skip_nan": True}
    for offsets, words in [
        ([0, 5, 2, 6], "offset 2 at position 2"),
        ([0, 2, 4, 7], "the last must be the item count, 6"),
        ([0, 4, 4, 6], "segment 1 is empty"),
        ([0, 2, 5, 6], "segment 1 has only NaNs"),
    ]:
        request = client.send("reduce", job | {"segments": inline(offsets)})
        assert words in client.error(request)["message"]
        client.call("acknowledge", {"request": request})
        assert_same(client.download(out), before)
    job |= {"in": inline(values[:, 2:5]), "out": {}}
    assert "line 3 has only NaNs" in client.refusal("reduce", job)["message"]


@pytest.mark.memcheck
@pytest.mark.parametrize("rows", [4, 150])
def test_products_of_broadcast_inputs(client, rows):
    a, b = random_array(6, "float32", (rows, 70, 1)), random_array(7, "float32", (70, 5))
    for reduction, options in [
        ("sum", {"over": [1]}),
        ("argmin", {"over": [0, 2]}),
        ("var", {}),
        ("max", {"over": [-2], "segments": offsets_of([1, 60, 9])}),
    ]:
        actual = client.run("reduce", a, more_in=[b], reduction=reduction, **PRODUCT, **options)
        assert_reduced(actual, a * b, reduction, **options)


def test_a_counted_input_is_reduced_at_its_true_length(client):
    for count in (0, 4096, 9000):
        steps = [
            {"method": "nonzero", "in": inline(np.arange(20_000) < count), "out": {"temporary": 1}},
            {"method": "reduce", "in": {"temporary": 1}},
        ]
        assert decode(client.call("chain", {"steps": steps})["steps"][1]) == sum(range(count))


def test_segments_of_more_work_than_can_be_cancelled_are_refused(client):
    column, row = (client.zeros("float32", shape) for shape in ([1 << 19, 1], [1 << 19]))
    job = {"in": column, "more_in": [row], "segments": inline([0, 1 << 38]), **PRODUCT}
    assert client.refusal("reduce", job)["code"] == "too_large"


def test_a_small_job_has_the_same_bits_alone_and_in_a_batch(client):
    values = inline(1 + random_array(8, "float64", (3, 1300)) / 64)
    for reduction in ("prod", "var"):
        job = {"in": values, "reduction": reduction, "over": [1]}
        alone = client.call("reduce", job | {"profile": True})
        assert_same(decode(client.call("reduce", job)), decode(alone))


@pytest.mark.parametrize("reduction", ["mean", "std", "argmax", "prod"])
def test_only_the_last_part_of_a_reduce_has_results(client, reduction):
    values = items_for(9, reduction, "float32", (2, 3000, 3))
    stream = next(client.ids)
    job = {"reduction": reduction, "over": [1], "part_of": 3000}
    for start, end in [(0, 10), (10, 2900), (2900, 3000)]:
        part = {"in": inline(values[:, start:end]), "part_start": start}
        part["stream" if start else "new_stream"] = stream
        actual = decode(client.call("reduce", job | part))
        assert actual.size == (6 if end == 3000 else 0)
    assert_reduced(actual, values, reduction, over=[1])


def test_parts_that_do_not_fit_are_refused(client):
    job = {"in": inline(np.ones(4))}
    for more, words in [
        ({"part_of": 9}, "part_of only with one"),
        ({"new_stream": next(client.ids)}, "a stream only with part_of"),
        ({"new_stream": next(client.ids), "part_of": 5, "part_start": 2}, "passes the end"),
        ({"new_stream": next(client.ids), "part_of": 5, "segments": inline([0, 4])}, "no segments"),
    ]:
        assert words in client.refusal("reduce", job | more)["message"]


def test_segments_whose_one_step_would_take_minutes_are_refused(client):
    count = 1 << 33
    repeated = client.upload([1j]) | {"dtype": "complex128", "shape": [count], "strides": [0]}
    expression = [["input", "complex128", 0], ["pow", "complex128", 0, 0]]
    job = {"in": repeated, "expression": expression, "segments": inline([0, count])}
    error = client.refusal("reduce", job)
    assert error["code"] == "too_large" and "send them in parts" in error["message"]
