"""A stable sample sort whose result has the chunks of its input, whatever the keys are.

Each chunk is sorted and cut into groups, whose last keys are the samples. They tell each chunk of
the result which stretch of each sorted chunk may hold its ranks. It sorts those stretches together
and drops what it has too much at both ends. Ties keep the order of the chunks throughout, so equal
keys are spread like any others.
"""

import dask.array as da
import numpy as np
from dask.task_spec import List
from numpy.lib.array_utils import normalize_axis_index

import griddle
from griddle._base.dtypes import INT64, Array
from griddle.dask._daemons import on_a_daemon
from griddle.dask._graphs import (
    ArrayLike,
    Graph,
    block,
    flattened,
    starts_of,
    with_known_chunks,
    with_whole_axis,
)

# A chunk has this many groups for each chunk that there is. One of the result then receives about
# 2 / GROUPS_PER_CHUNK of the largest chunk too much.
GROUPS_PER_CHUNK = 32

#: Sorted keys, and for argsort where each came from.
Run = tuple[Array, ...]


def _sorted(columns: Run, descending: bool) -> Run:
    if len(columns) == 1:
        return (on_a_daemon(lambda: griddle.sort(columns[0], descending=descending)),)
    keys, positions = columns
    return on_a_daemon(griddle.sort_by_key, keys, positions, descending=descending)


def _run_of(chunk: Array, first_position: int | None, descending: bool) -> Run:
    if first_position is None:
        return _sorted((chunk,), descending)
    return _sorted((chunk, np.arange(first_position, first_position + chunk.size)), descending)


def _group_ends(length: int, group: int) -> Array:
    return np.minimum(np.arange(group, length + group, group), length)


def _samples(run: Run, group: int) -> Array:
    return np.take(run[0], _group_ends(run[0].size, group) - 1)


def _stretches(
    samples: list[Array], lengths: tuple[int, ...], group: int, descending: bool
) -> Array:
    """Where each stretch begins and ends, by chunk of the result and by run."""
    keys = np.concatenate(samples)
    if descending:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    order = np.argsort(keys, kind="stable")
    sizes = np.concatenate([np.diff(_group_ends(each, group), prepend=0) for each in lengths])
    # At least this many keys come up to each sample. Each other run may add most of a group.
    least = np.cumsum(sizes[order])
    most = least + (len(lengths) - 1) * (group - 1)

    ranks = starts_of(lengths)
    groups_before = np.searchsorted(most, ranks[:-1], "right")
    groups_reaching = np.searchsorted(least, ranks[1:], "left") + 1
    places = np.empty_like(order)
    places[order] = np.arange(order.size)

    stretches = np.empty((len(lengths), len(lengths), 2), INT64)
    for run, own in enumerate(np.split(places, starts_of([s.size for s in samples])[1:-1])):
        counts = [np.searchsorted(own, groups_before), np.searchsorted(own, groups_reaching) + 1]
        stretches[:, run] = np.minimum(np.transpose(counts) * group, lengths[run])
    return stretches


def _stretch(run: Run, stretches: Array, target: int, source: int) -> Run:
    begin, end = stretches[target, source]
    # A view would keep the whole run in memory.
    return tuple(column[begin:end].copy() for column in run)


def _merged(
    parts: list[Run], stretches: Array, target: int, rank: int, length: int, descending: bool
) -> Array:
    columns = tuple(np.concatenate(column) for column in zip(*parts, strict=True))
    surplus = rank - int(stretches[target, :, 0].sum())
    return _sorted(columns, descending)[-1][surplus : surplus + length]


def _sample_sort(name: str, keys: da.Array, descending: bool, dtype: np.dtype) -> da.Array:
    graph, lengths = Graph(name, [keys], descending), keys.chunks[0]
    ranks = starts_of(lengths).tolist()
    group = max(1, max(lengths) // (GROUPS_PER_CHUNK * len(lengths)))
    runs, samples = [], []
    for source in range(len(lengths)):
        first = ranks[source] if name == "argsort" else None
        runs.append(graph.add("run", [source], _run_of, block(keys, source), first, descending))
        samples.append(graph.add("samples", [source], _samples, runs[-1], group))
    stretches = graph.add("stretches", [0], _stretches, List(*samples), lengths, group, descending)

    for target, length in enumerate(lengths):
        parts = [
            graph.add("stretch", [target, source], _stretch, run, stretches, target, source)
            for source, run in enumerate(runs)
        ]
        place = target, ranks[target], length
        graph.add(name, [target], _merged, List(*parts), stretches, *place, descending)
    return graph.result(keys.chunks, dtype)


def _in_chunk(chunk: Array, name: str, axis: int, descending: bool) -> Array:
    result: Array = on_a_daemon(getattr(griddle, name), chunk, axis, descending=descending)
    return result


def _ordered(name: str, a: ArrayLike, axis: int | None, descending: bool) -> da.Array:
    keys = with_known_chunks(a)
    dtype = getattr(griddle, name)(griddle.defer(np.empty(0, keys.dtype))).dtype
    if axis is None or (name == "argsort" and not keys.ndim):
        keys = flattened(keys)
    along = normalize_axis_index(-1 if axis is None else axis, keys.ndim)
    if keys.ndim == 1 and keys.npartitions > 1:
        return _sample_sort(name, keys, descending, dtype)

    keys = with_whole_axis(keys, along)
    graph = Graph(name, [keys], along, descending)
    for index in np.ndindex(keys.numblocks):
        graph.add(name, index, _in_chunk, block(keys, *index), name, along, descending)
    return graph.result(keys.chunks, dtype)


def sort(a: ArrayLike, axis: int | None = -1, *, descending: bool = False) -> da.Array:
    """As `numpy.sort`, and stable. With several dimensions, each line must fit a daemon."""
    return _ordered("sort", a, axis, bool(descending))


def argsort(a: ArrayLike, axis: int | None = -1, *, descending: bool = False) -> da.Array:
    """As `numpy.argsort`, and stable."""
    return _ordered("argsort", a, axis, bool(descending))
