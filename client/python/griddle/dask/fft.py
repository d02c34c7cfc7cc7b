"""Transforms of each line along one axis. An array that is cut along it is rechunked."""

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import griddle
from griddle._base.dtypes import Array
from griddle.dask._daemons import on_a_daemon
from griddle.dask._graphs import (
    ArrayLike,
    Graph,
    as_dask,
    block,
    with_known_chunks,
    with_whole_axis,
)
from griddle.fft import Norm

__all__ = ["fft", "ifft", "irfft", "rfft"]


def _in_chunk(chunk: Array, name: str, n: int | None, axis: int, norm: Norm) -> Array:
    result: Array = on_a_daemon(getattr(griddle.fft, name), chunk, n, axis, norm)
    return result


def _transformed(name: str, a: ArrayLike, n: int | None, axis: int, norm: Norm) -> da.Array:
    signal = as_dask(a)
    along = normalize_axis_index(axis, signal.ndim)
    if signal.numblocks[along] > 1 or np.isnan(signal.shape[along]):
        signal = with_whole_axis(with_known_chunks(signal), along)
    stand_in = np.broadcast_to(signal.dtype.type(0), signal.shape[along])
    line = getattr(griddle.fft, name)(griddle.defer(stand_in), n, norm=norm)

    graph = Graph(name, [signal], n, along, norm)
    for index in np.ndindex(signal.numblocks):
        graph.add(name, index, _in_chunk, block(signal, *index), name, n, along, norm)
    chunks = (*signal.chunks[:along], line.shape, *signal.chunks[along + 1 :])
    return graph.result(chunks, line.dtype)


def fft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> da.Array:
    """As `numpy.fft.fft`."""
    return _transformed("fft", a, n, axis, norm)


def ifft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> da.Array:
    """As `numpy.fft.ifft`."""
    return _transformed("ifft", a, n, axis, norm)


def rfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> da.Array:
    """As `numpy.fft.rfft`."""
    return _transformed("rfft", a, n, axis, norm)


def irfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> da.Array:
    """As `numpy.fft.irfft`."""
    return _transformed("irfft", a, n, axis, norm)
