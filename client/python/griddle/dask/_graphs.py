"""What the operations share in building their graphs."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
import numpy.typing as npt
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from griddle._base.dtypes import Array, DType, native
from griddle._jobs.operands import as_exact, as_operand, check_unlabelled

ArrayLike = da.Array | npt.ArrayLike
Chunks = tuple[tuple[int, ...], ...]


class Graph:
    """The tasks of one operation. Its result's blocks are those of the stage with its name."""

    def __init__(self, name: str, sources: Sequence[da.Array], *options: object) -> None:
        self._name, self._sources = name, sources
        self._token = tokenize(name, sources, options)
        self._tasks: dict[Any, Task] = {}

    def add(
        self, stage: str, index: Sequence[int], function: Callable[..., Any], *args: Any
    ) -> TaskRef:
        key: Any = (f"griddle-{stage}-{self._token}", *index)
        self._tasks[key] = Task(key, function, *args)
        return TaskRef(key)

    def result(self, chunks: Chunks, dtype: DType) -> da.Array:
        name = f"griddle-{self._name}-{self._token}"
        sources: Any = self._sources
        graph = HighLevelGraph.from_collections(name, self._tasks, sources)
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def block(array: da.Array, *index: int) -> TaskRef:
    return TaskRef((array.name, *index))


def as_dask(a: ArrayLike) -> da.Array:
    array: da.Array = a if isinstance(a, da.Array) else da.from_array(np.asarray(as_exact(a)))
    native(as_operand(array._meta).dtype)
    return array


def unlabelled(a: ArrayLike, axis: int | None, is_sum: bool) -> ArrayLike:
    if isinstance(a, da.Array):
        return a
    items = np.asarray(as_operand(a) if is_sum else as_exact(a))
    check_unlabelled(a, items, axis, skips_nan=is_sum)
    return items


def with_known_chunks(a: ArrayLike) -> da.Array:
    array = as_dask(a)
    if math.isnan(array.size):
        raise ValueError("the array's chunk sizes are unknown; call its compute_chunk_sizes()")
    return array


def flattened(array: da.Array) -> da.Array:
    """Dask's own `ravel` fails on empty arrays and on empty chunks."""
    if array.ndim > 1 and 0 in array.shape:
        return as_dask(np.empty(0, array.dtype))
    if array.ndim > 1 and not math.isnan(array.size):
        array = array.rechunk(tuple(tuple(filter(None, lengths)) for lengths in array.chunks))
    flat: da.Array = array.ravel()
    return flat


def with_whole_axis(array: da.Array, axis: int) -> da.Array:
    """Cuts the other axes finer instead, so that the chunks stay as large as they were."""
    if array.numblocks[axis] == 1:
        return array
    other = "auto" if array.size else -1
    chunks = {each: -1 if each == axis else other for each in range(array.ndim)}
    whole: da.Array = array.rechunk(
        chunks, block_size_limit=math.prod(array.chunksize) * array.itemsize
    )
    return whole


def starts_of(lengths: Sequence[int]) -> Array:
    """With the end as the last."""
    return np.cumsum([0, *lengths], dtype=np.int64)
