"""The kernels of reduce, with each way in which lines and segments meet tiles."""

import numpy as np
import pytest
from oracle import DTYPES, assert_equal, assert_same
from reduced import PICKS, REDUCTIONS, assert_reduced, items_for, offsets_of
from views import Memory
from wire import decode, inline

SHAPES = [(1, 40_001, 1), (5, 3000, 1), (3000, 3, 1), (200, 32, 1), (1, 5000, 8), (2, 900, 37)]
SHAPES += [(300, 16, 4), (1, 3, 9001), (1, 300, 601), (2, 50, 3)]


def check_both_sources(client, values, reduction, **options):
    """Reduces an input that is not aligned, and then the same items as an expression's."""
    memory = Memory(client, "array", np.concatenate([values.flat[:1], values.reshape(-1)]))
    job = {"in": memory.operand(memory.model[1:].reshape(values.shape)), "reduction": reduction}
    job |= options | ({"segments": inline(options["segments"])} if "segments" in options else {})
    # A job that is profiled joins no batch.
    job["profile"], dtype = True, values.dtype.name
    same = {"expression": [["input", dtype, 0], ["maximum", dtype, 0, 0]]}
    for source in ({}, same):
        actual = decode(client.call("reduce", job | source))
        assert_reduced(actual, values, reduction, **options)
    assert_same(decode(client.call("reduce", job | same)), actual)
    client.release(memory.where["array"])


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_lines_within_and_across_tiles(client, shape):
    for reduction, dtype in [("sum", "float32"), ("argmin", "int8"), ("var", "complex128")]:
        check_both_sources(client, items_for(1, reduction, dtype, shape), reduction, over=[1])


@pytest.mark.memcheck
@pytest.mark.racecheck
def test_long_lines_of_an_expression_take_several_strips_at_a_time(client):
    kinds = [("sum", "float64"), ("count", "int8"), ("argmax", "float32"), ("var", "float32")]
    for reduction, dtype in kinds:
        values = items_for(4, reduction, dtype, (2, 1500))
        check_both_sources(client, values, reduction, over=[1])


@pytest.mark.memcheck
@pytest.mark.racecheck
@pytest.mark.parametrize(("outer", "inner"), [(1, 1), (2, 3), (1, 70)])
def test_segments_for_teams_of_every_size(client, outer, inner):
    lengths = [*[16] * 40, 3, 100, 1, 700, 3000, 33, 20_000 // inner, 2]
    for reduction, dtype in [("mean", "float32"), ("argmax", "int16")]:
        empty = [] if reduction in PICKS else [0] * (9000 // inner)
        offsets = offsets_of([*lengths, *empty, 5], "int32")
        values = items_for(2, reduction, dtype, (outer, offsets[-1], inner))
        check_both_sources(client, values, reduction, over=[1], segments=offsets)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_the_runs_of_every_dtype(client, dtype):
    for reduction in REDUCTIONS:
        values = items_for(3, reduction, dtype, (2, 3000), nan_share=0.01)
        check_both_sources(client, values, reduction, over=[1], skip_nan=True)


@pytest.mark.gpu_sized
def test_a_segment_through_many_tiles(client):
    values = items_for(4, "max", "float64", 4_000_000)
    check_both_sources(client, values, "argmax", segments=offsets_of([5, 300_000, 3_699_995]))


@pytest.mark.gpu_sized
@pytest.mark.parametrize("over", [[0, 1], [0], [1]], ids=str)
def test_more_items_than_a_step_takes(client, over):
    rows, columns = np.arange(70_001), np.arange(65_537)
    job = {"in": inline(rows[:, None]), "more_in": [inline(columns)], "over": over}
    job["expression"] = [["input", "int64", 0], ["input", "int64", 1], ["add", "int64", 0, 1]]
    if len(over) == 2:
        total, last = rows.sum() * columns.size + columns.sum() * rows.size, 70_001 * 65_537 - 1
    else:
        folded, kept = (columns, rows) if over[0] else (rows, columns)
        total, last = folded.sum() + kept * folded.size, np.full(kept.size, folded.size - 1)
    assert_equal(decode(client.call("reduce", job)), np.asarray(total))
    assert_equal(decode(client.call("reduce", job | {"reduction": "argmax"})), np.asarray(last))
