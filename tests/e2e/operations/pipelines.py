"""The rows of table.py for the operations that evaluate, fold, rank and count items."""

import keyed
import numpy as np
import ranked
import reduced
from expressions import (
    ALL_DTYPES,
    COMPLEX,
    Generator,
    assert_answer,
    by_value,
    evaluate,
    inputs_of,
    random_inputs,
    stored,
    widened,
)
from oracle import assert_equal, assert_same
from reduced import PICKS, REDUCTIONS
from wire import dtype_name

from operations.row import Row

REALS = [dtype for dtype in ALL_DTYPES if dtype not in COMPLEX]
AVERAGES = ["mean", "var", "std"]
# A Draw may turn float32 into a 16-bit float, so that is not among the dtypes of further inputs.
OTHER_DTYPES = ["bool", "int8", "uint16", "int64", "float64"]


class WithoutConstants(Generator):
    """Text has no exact spelling for some constants, and library/test_text.py tries the others."""

    def constant(self, dtype):
        return self.cast(0, dtype)


def any_expression(draw, shape):
    """Returns a job's inputs, and the generator of an exact expression of them."""
    dtypes = [draw.job_dtype, draw.pick(*OTHER_DTYPES), draw.job_dtype][: draw.pick(1, 2, 3)]
    generator = WithoutConstants(draw.rng, dtypes, len(shape), [*dtypes, "int64"])
    # Text reads only the inputs that it names.
    last = 0
    for number in range(1, len(dtypes)):
        other = generator.cast(number, dtypes[0])
        is_less = generator.add("less", "bool", last, other)
        last = generator.add("where", dtypes[0], is_less, other, last)
    for _ in range(draw.pick(1, 2, 3)):
        generator.grow(may_be_inexact=False)
    job = inputs_of(random_inputs(draw.rng, shape, dtypes))
    return job | {"expression": generator.expression}, generator


def map_with_one_result(draw):
    job, _ = any_expression(draw, draw.shape())
    return job | {"results": [len(job["expression"]) - 1]}


def with_more_results(draw, job):
    more = draw.rng.integers(len(job["expression"]), size=draw.pick(1, 3)).tolist()
    return job | {"results": job["results"] + more, "outputs": ["more_out"] * len(more)}


def map_with_several_results(draw):
    return with_more_results(draw, map_with_one_result(draw))


def select_of_items_or_positions(draw):
    job, generator = any_expression(draw, draw.shape())
    condition = generator.cast(len(job["expression"]) - 1, "bool")
    return job | {"results": [condition, draw.pick(0, generator.add("position", "int64"))]}


def select_of_several_results(draw):
    return with_more_results(draw, select_of_items_or_positions(draw))


def many_rows_and_a_row(draw):
    """Instruction 2 says where a row is less than the one row, and 3 is the position."""
    rows, row = draw.exact("max", (draw.count() // 50, 50)), draw.exact("max", 50)
    expression = [["input", draw.dtype, 0], ["input", draw.dtype, 1], ["less", "bool", 0, 1]]
    return {"in": rows, "more_in": [row], "expression": [*expression, ["position", "int64"]]}


def map_of_many(draw):
    job = many_rows_and_a_row(draw)
    job["expression"] += [["index", "int64", 0], ["where", "int64", 2, 3, 4]]
    return job | {"results": [5]}


def select_of_many(draw):
    return many_rows_and_a_row(draw) | {"results": [2, draw.pick(0, 3)]}


def mapped(first, expression, results, more_in=(), outputs=()):
    values = evaluate(expression, [first, *more_in])
    return tuple(stored(values[number], expression[number][1]) for number in results)


def selected(first, **options):
    condition, *values = mapped(first, **options)
    return tuple(each[condition] for each in values)


def any_fold(draw, shape):
    """Returns items whose sums and products are exact in any order, and a fold's options."""
    reduction, skips_nan = draw.pick(*REDUCTIONS), draw.flag()
    options = {"reduction": reduction, "skip_nan": skips_nan}
    if reduction in ("sum", "prod"):
        items = draw.exact(reduction, shape)
    elif reduction in AVERAGES:
        items = np.asarray(draw.rng.integers(0, 9, shape)).astype(draw.dtype)
        options["correction"] = None if reduction == "mean" else draw.pick(None, 1)
    else:
        items = reduced.items_for(draw.seed(), reduction, draw.dtype, shape)
    # A line of NaNs alone would have no position to give.
    if draw.kind in "fc" and not (skips_nan and reduction.startswith("arg")):
        items[draw.rng.random(shape) < (0.1 if skips_nan else 0.0005)] = np.nan
    return items, options


def reduce_over_axes(draw):
    shape = draw.shape(1, least_length=1)
    items, options = any_fold(draw, shape)
    over = sorted(draw.rng.permutation(len(shape))[: draw.pick(0, 1, 1, 2)].tolist())
    return {"in": items, "over": over or None} | options


def reduce_of_segments(draw):
    """NumPy folds them one by one, so there are few."""
    shape = draw.shape(1, least_length=1)
    items, options = any_fold(draw, shape)
    axis = draw.pick(None, draw.between(0, len(shape) - 1))
    segments = draw.segments(items.size if axis is None else shape[axis], most=20)
    segments = np.unique(segments) if options["reduction"] in PICKS else segments
    return {"in": items, "segments": segments, "over": None if axis is None else [axis]} | options


def reduce_of_an_expression(draw):
    shape = draw.shape(1, least_length=1)
    job, _ = any_expression(draw, shape)
    job |= {"results": [len(job["expression"]) - 1], "over": draw.pick(None, [0], [-1])}
    return job | {"reduction": draw.pick("count", "any", "all", *PICKS)}


def reduce_of_many(draw):
    job = {"in": draw.exact("sum", (draw.count() // 50, 50)), "over": draw.pick(None, [0], [1])}
    return job | {"reduction": draw.pick("sum", "argmax")}


def folded(items, reduction="sum", expression=None, results=None, more_in=(), **options):
    if expression:
        [items] = mapped(items, expression, results, more_in)
    return by_value(reduced.reduce)(items, reduction=reduction, **options)


def assert_folded(actual, expected, job):
    dtype = dtype_name(expected.dtype)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    actual, expected = widened(actual), widened(expected)
    if job.get("reduction") in AVERAGES and expected.dtype.kind in "fc":
        share = {"float16": 2**-10, "bfloat16": 2**-7}.get(dtype, 256 * np.finfo(actual.dtype).eps)
        np.testing.assert_allclose(actual, expected, rtol=share)
    else:
        assert_equal(actual, expected)


def any_scatter(draw, shape, axis, indices_shape):
    """Returns the job, and a function that draws more items like its own."""
    combine = draw.pick(*["set", "sum", "min", "max"][: 2 if draw.kind == "c" else 4])

    def items(shape):
        return draw.exact("sum" if combine == "sum" else "max", shape)

    job = draw.with_indices({"combine": combine, "axis": axis}, shape[axis or 0], indices_shape)
    places = (*shape[: axis or 0], *job["indices"].shape, *shape[(axis or 0) + 1 :])
    return job | {"in": items(draw.pick(places, places, ())), "length": list(shape)}, items


def scatter_into_a_blank(draw):
    job, _ = any_scatter(draw, [max(draw.count(), 1)], None, draw.count())
    return job | {"clear": True}


def scatter_into_a_base(draw):
    shape = draw.shape(1, least_length=1)
    axis = draw.between(0, len(shape) - 1)
    job, items = any_scatter(draw, shape, axis, draw.pick((), (0,), (5,), (3, 2)))
    return job | {"base": items(shape)}


def scatter_of_many(draw):
    job, _ = any_scatter(draw, [1000], None, draw.count())
    return job | {"clear": True}


def scattered(items, indices, length, combine, base=None, clear=False, **options):
    if clear:
        base = keyed.blank(
            combine, np.sum(items).dtype if combine == "sum" else items.dtype, length
        )
    return keyed.scatter(base, indices, items, combine, **options)


def near_small_numbers(draw, shape):
    """Half of the items are on whole edges or between them."""
    near = np.asarray(draw.rng.integers(0, 90, shape) / 2).astype(draw.dtype)
    return np.where(draw.rng.random(shape) < 0.5, near, draw.keys(shape))


def even_bins(draw):
    edges = np.arange(draw.pick(-8, 0, 3), 41.0, draw.pick(1, 4, 32))
    return {"in": near_small_numbers(draw, draw.shape()), "edges": edges}


def uneven_bins_with_weights(draw):
    items = near_small_numbers(draw, draw.shape())
    edges = np.sort(draw.rng.integers(0, 50, draw.pick(2, 9, 300)))
    weights = draw.pick(None, draw.dtype, "int8", "complex128")
    return {
        "in": items,
        "edges": edges.astype(draw.pick("uint8", "float64")),
        "values": weights and keyed.exact_array(draw.seed(), weights, items.shape),
    }


def any_lines(draw):
    shape = draw.shape(1, least_length=1)
    return shape, draw.pick(None, draw.axis(shape), draw.axis(shape))


def top_items(draw):
    shape, axis = any_lines(draw)
    job = {"in": draw.keys(shape), "axis": axis, "smallest": draw.flag()}
    return job | {"k": draw.pick(1, 7, 300, 10**6), "outputs": draw.pick(None, ["indices_out"])}


def kth_item(draw):
    job = top_items(draw)
    length = job["in"].size if job["axis"] is None else job["in"].shape[job["axis"]]
    return job | {"k": draw.between(1, length), "kth": True}


def top_of_many(draw):
    return {"in": draw.items(draw.count()), "k": 300, "outputs": draw.pick(None, ["indices_out"])}


def top(items, outputs=(), **options):
    return tuple(map(np.asarray, ranked.top(items, **options)[: 1 + len(outputs)]))


def measurements(draw, shape):
    """NumPy's interpolation overflows for the greatest floats and rounds the widest integers."""
    items = draw.items(shape)
    if draw.kind == "f":
        items[draw.rng.random(shape) < draw.pick(0, 0.0005, 0.3)] = np.nan
    return items >> 12 if draw.dtype.endswith("int64") else items


def quantiles(draw):
    shape, axis = any_lines(draw)
    # NumPy takes lines with NaNs one by one, which is too slow for many.
    may_skip = axis is None or np.prod(shape) <= 30 * shape[axis]
    q = np.array(draw.pick(0.5, 0.3, [0, 0.7, 0.5, 1], np.linspace(0, 1, 21)))
    job = {"in": measurements(draw, shape), "q": q, "axis": axis}
    return job | {"skip_nan": draw.flag() and bool(may_skip)}


def medians_of_many_rows(draw):
    return {"in": measurements(draw, (draw.count() // 300, 300)), "q": np.array(0.5), "axis": 1}


def quantile(items, q, **options):
    """NumPy keeps the items' precision only for a Python number."""
    return ranked.quantile(items, q.tolist(), **options)


def distinct_keys(draw):
    outputs = draw.pick([], ["counts_out"], ["inverse_out", "counts_out"], keyed.GROUP_OUTPUTS)
    return {"in": draw.keys(draw.shape(1)), "outputs": outputs}


def values_by_keys(draw):
    """NumPy folds the groups one by one, so there are few."""
    shape = draw.shape(1, least_length=1)
    dtypes = [draw.pick(*OTHER_DTYPES), draw.dtype][: draw.pick(1, 2)]
    first, *more = (draw.rng.choice(draw.keys(6, dtype), shape) for dtype in dtypes)
    values, options = any_fold(draw, shape)
    outputs = ["values_out", *draw.pick([], keyed.GROUP_OUTPUTS)] + ["more_out"] * len(more)
    return {"in": first, "then_by": more or None, "values": values, "outputs": outputs} | options


def few_of_many_keys(draw):
    return {"in": draw.rng.choice(draw.keys(50), draw.count()), "outputs": ["counts_out"]}


def values_by_few_of_many_keys(draw):
    count = draw.count()
    job = {"in": draw.rng.choice(draw.keys(50), count), "values": draw.exact("sum", count)}
    outputs = ["values_out", *draw.pick([], ["indices_out", "counts_out"])]
    return job | {"reduction": draw.pick("sum", "max", "argmin"), "outputs": outputs}


def assert_evaluated(actual, expected, _job):
    assert actual.dtype == expected.dtype
    assert_answer(widened(actual), widened(expected))


def assert_grouped(actual, expected, job):
    if "values" in job:
        assert_folded(actual, expected, job)
    else:
        assert_same(actual, expected)


def sampled(answer, dtypes, cases, cut_cases=(), **traits):
    return Row(answer, dtypes, cases, cut_cases, is_sampled=True, **traits)


PIPELINE_ROWS = {
    "map": sampled(
        mapped,
        ALL_DTYPES,
        [map_with_one_result, map_with_several_results],
        [map_of_many],
        compare=assert_evaluated,
    ),
    "reduce": sampled(
        folded,
        ALL_DTYPES,
        [reduce_over_axes, reduce_of_segments, reduce_of_an_expression],
        [reduce_of_many],
        compare=assert_folded,
    ),
    "select": sampled(
        selected,
        ALL_DTYPES,
        [select_of_items_or_positions, select_of_several_results],
        [select_of_many],
        compare=assert_evaluated,
    ),
    "scatter": sampled(
        by_value(scattered),
        ALL_DTYPES,
        [scatter_into_a_blank, scatter_into_a_base],
        [scatter_of_many],
        compare=assert_folded,
    ),
    "histogram": sampled(
        by_value(keyed.histogram),
        REALS,
        [even_bins, uneven_bins_with_weights],
        [even_bins],
    ),
    "top": sampled(by_value(top), REALS, [top_items, kth_item], [top_of_many]),
    "quantile": sampled(
        by_value(quantile), REALS, [quantiles], [medians_of_many_rows], compare=assert_folded
    ),
    "group": sampled(
        by_value(keyed.group),
        REALS,
        [distinct_keys, values_by_keys],
        [few_of_many_keys, values_by_few_of_many_keys],
        compare=assert_grouped,
    ),
}
