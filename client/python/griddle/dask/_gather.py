"""A gather over chunks, in which only the indices and the items that they ask for move.

A daemon sorts each chunk of indices, each source chunk answers its share of them, and a daemon puts
the answers back into the order asked for.
"""

from typing import Any, Literal

import dask.array as da
import numpy as np
from dask.task_spec import List
from numpy.lib.array_utils import normalize_axis_index

import griddle
from griddle._base.dtypes import INT64, UINT64, Array, Shape, native
from griddle._jobs.operands import as_integers
from griddle.dask._daemons import on_a_daemon
from griddle.dask._graphs import (
    ArrayLike,
    Graph,
    block,
    flattened,
    starts_of,
    unlabelled,
    with_known_chunks,
)

Mode = Literal["raise", "wrap", "clip"]
#: The indices in rising order, and where each of the given ones lies among them.
Route = tuple[Array, Array]


def _within(indices: Array, length: int, mode: Mode) -> Array:
    wide = indices.ravel().astype(UINT64 if indices.dtype.kind == "u" else INT64, copy=False)
    if not wide.size:
        return wide.astype(INT64)
    if not length:
        raise IndexError("cannot do a non-empty take from an empty axis")
    if mode == "clip":
        return np.asarray(np.clip(wide, 0, length - 1), INT64)
    least, greatest = int(wide.min()), int(wide.max())
    if mode == "raise" and not -length <= least <= greatest < length:
        wrong = least if least < -length else greatest
        raise IndexError(f"index {wrong} is out of bounds for an axis of size {length}")
    return (wide if 0 <= least <= greatest < length else wide % length).astype(INT64, copy=False)


def _route(indices: Array, length: int, mode: Mode) -> Route:
    wanted = griddle.defer(_within(np.asarray(indices), length, mode))
    order = griddle.argsort(wanted)
    route: Route = on_a_daemon(griddle.chain, griddle.take(wanted, order), griddle.argsort(order))
    return route


def _share(route: Route, begin: int, end: int) -> Array:
    first, last = np.searchsorted(route[0], [begin, end])
    return route[0][first:last] - begin


def _places(route: Route) -> Array:
    return route[1]


def _answer(chunk: Array, share: Array, axis: int) -> Array:
    # These indices rise, so the CPU is done before the chunk could have reached a GPU.
    return np.take(chunk, share, axis)


def _in_order_asked(answers: list[Array], places: Array, axis: int, shape: Shape) -> Any:
    items = np.concatenate(answers, axis)
    return on_a_daemon(lambda: griddle.take(items, places.reshape(shape), axis))


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, mode: Mode = "raise"
) -> da.Array:
    """As `numpy.take`. Along `axis`, the result has the chunks of `indices`."""
    items = with_known_chunks(unlabelled(a, axis, is_sum=False))
    if axis is None or not items.ndim:
        items = flattened(items)
    along = normalize_axis_index(axis or 0, items.ndim)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'invalid mode {mode!r}; it should be "raise", "wrap" or "clip"')
    if not isinstance(indices, da.Array):
        given = np.asarray(as_integers(indices, "indices"))
        size = max(1, items.chunksize[along]) * given.itemsize
        chunks = (
            da.core.normalize_chunks("auto", given.shape, size, given.dtype) if given.size else -1
        )
        indices = da.from_array(given, chunks)
    elif indices.dtype.kind not in "biu":
        raise TypeError(f"indices must be integers, not {indices.dtype}")
    wanted = with_known_chunks(indices)

    chunks = (*items.chunks[:along], *wanted.chunks, *items.chunks[along + 1 :])
    # NumPy looks at no index then.
    if 0 in items.shape[:along] or (mode != "raise" and 0 in items.shape[along + 1 :]):
        nothing: da.Array = da.zeros(
            tuple(map(sum, chunks)), dtype=native(items.dtype), chunks=chunks
        )
        return nothing

    graph = Graph("take", [items, wanted], along, mode)
    starts = starts_of(items.chunks[along]).tolist()
    across = items.numblocks[:along] + items.numblocks[along + 1 :]
    for part in np.ndindex(wanted.numblocks):
        route = graph.add("route", [*part, 0], _route, block(wanted, *part), starts[-1], mode)
        places = graph.add("places", [*part, 0], _places, route)
        shares = [
            graph.add("share", [*part, source], _share, route, *starts[source : source + 2])
            for source in range(items.numblocks[along])
        ]
        shape = tuple(lengths[number] for lengths, number in zip(wanted.chunks, part, strict=True))
        for line in np.ndindex(across):
            answers = []
            for source, share in enumerate(shares):
                index = (*line[:along], source, *line[along:])
                chunk = block(items, *index)
                answers.append(graph.add("answer", [*part, *index], _answer, chunk, share, along))
            index = (*line[:along], *part, *line[along:])
            graph.add("take", index, _in_order_asked, List(*answers), places, along, shape)
    return graph.result(chunks, native(items.dtype))
