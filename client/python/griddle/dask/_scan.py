"""A running sum over chunks. Only the chunks' totals pass between workers."""

from typing import Any

import dask.array as da
import numpy as np
import numpy.typing as npt
from dask.task_spec import TaskRef
from numpy.lib.array_utils import normalize_axis_index

import griddle
from griddle._base.dtypes import Array, DType
from griddle.dask._daemons import on_a_daemon
from griddle.dask._graphs import ArrayLike, Graph, as_dask, block, flattened, unlabelled


def _total(chunk: Array, axis: int, dtype: DType) -> Any:
    return np.sum(chunk, axis, dtype, keepdims=True)


def _continued(chunk: Array, carry: Array | None, axis: int, dtype: DType) -> Array:
    initial = carry if carry is not None and carry.size == 1 else None
    sums: Array = on_a_daemon(lambda: griddle.scan(chunk, "sum", axis, dtype, initial=initial))
    if carry is not None and initial is None:
        sums += carry
    return sums


def cumsum(a: ArrayLike, axis: int | None = None, dtype: npt.DTypeLike | None = None) -> da.Array:
    """As `numpy.cumsum`."""
    array = as_dask(unlabelled(a, axis, is_sum=True))
    if axis is None or not array.ndim:
        array = flattened(array)
    along = normalize_axis_index(axis or 0, array.ndim)
    kind = griddle.cumsum(griddle.defer(np.empty(0, array.dtype)), dtype=dtype).dtype

    graph = Graph("cumsum", [array], along, kind)
    carries: dict[tuple[int, ...], TaskRef] = {}
    for index in np.ndindex(array.numblocks):
        line, chunk = index[:along] + index[along + 1 :], block(array, *index)
        carry = carries.get(line)
        graph.add("cumsum", index, _continued, chunk, carry, along, kind)
        if index[along] + 1 < array.numblocks[along]:
            total = graph.add("total", index, _total, chunk, along, kind)
            carries[line] = graph.add("carry", index, np.add, carry, total) if carry else total
    return graph.result(array.chunks, kind)
