"""Gathers and searches in which each line has its own indices or values."""

import numpy as np
import pytest
from oracle import assert_same, random_array
from wire import Refused

SHAPES = [((3, 5, 2), 1), ((130, 50), 1), ((130, 33, 4), 1), ((40, 300), 0), ((1, 9000), -1)]


def indices_for(shape, axis, low, high):
    shape = list(shape)
    shape[axis] += 3
    return np.random.default_rng(1).integers(low, high, shape, "int32")


@pytest.mark.memcheck
@pytest.mark.parametrize(("shape", "axis"), SHAPES)
def test_takes_along_an_axis(client, shape, axis):
    length = shape[axis]
    for mode, dtype in [("raise", "float32"), ("wrap", "uint8"), ("clip", "complex128")]:
        values, reach = random_array(1, dtype, shape), length if mode == "raise" else 3 * length
        indices = indices_for(shape, axis, -reach, reach)
        result = client.run("gather", values, indices=indices, axis=axis, mode=mode, per_line=True)
        resolved = indices.clip(0, length - 1) if mode == "clip" else indices % length
        assert_same(result, np.take_along_axis(values, resolved, axis))


@pytest.mark.parametrize(("shape", "axis"), SHAPES)
def test_the_first_bad_index_of_any_line_is_named(client, shape, axis):
    indices = indices_for(shape, axis, 0, shape[axis])
    indices.flat[[-7, -2]] = shape[axis], -(10**6)
    with pytest.raises(Refused, match=f"index {shape[axis]} at position {indices.size - 7} "):
        client.run("gather", np.zeros(shape), indices=indices, axis=axis, per_line=True)


@pytest.mark.parametrize("shape", [(3,), (3, 3), (2, 3, 1)])
def test_other_axes_must_match(client, shape):
    table, sought = np.zeros((2, 3)), np.zeros(shape, int)
    with pytest.raises(Refused, match="indices is .* except along axis 1"):
        client.run("gather", table, indices=sought, axis=1, per_line=True)
    with pytest.raises(Refused, match="values is .* except along axis 1"):
        client.run("searchsorted", table, values=sought)
