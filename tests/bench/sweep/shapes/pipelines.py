"""The jobs of the pipeline cases that face PyTorch and CuPy."""

import itertools
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from problems import Array

from shapes.inputs import Generator, Input
from shapes.job import Job, Ways


class MapReduce(Job):
    is_exact = False

    def __init__(self, count: int, _: int) -> None:
        self.inputs, self.words = [Input("float32", (count,))] * 2, ["map-reduce"]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.reduce, "where((x > 0) & (y < 1), x * y, 0)", *arrays)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        x, y = arrays

        def select_first() -> Any:
            chosen = (x > 0) & (y < 1)
            return (x[chosen] * y[chosen]).sum()

        yield select_first
        yield lambda: (x * y)[(x > 0) & (y < 1)].sum()

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        return self.in_numpy(torch, arrays)


class Top(Job):
    """The largest items in order, and their indices."""

    def __init__(self, count: int, _: int, k: int, rows: int = 1) -> None:
        shape = (rows, count // rows) if rows > 1 else (count,)
        self.inputs, self.words, self.k = [Input("float32", shape)], ["top", f"k {k}"], k

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.top_k, arrays[0], self.k)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        """CuPy's argpartition is a whole argsort too."""

        def by_argsort() -> Any:
            order = xp.argsort(-arrays[0], -1, kind="stable")[..., : self.k]
            return xp.take_along_axis(arrays[0], order, -1), order

        yield by_argsort

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        """Its time counts even if it puts equal items in another order."""
        yield lambda: tuple(torch.topk(arrays[0], self.k))


class Median(Job):
    is_exact = False

    def __init__(self, count: int, _: int) -> None:
        self.inputs, self.words = [Input("float32", (count,))], ["median"]
        self._middle = slice(count // 2 - 1, count // 2 + 1)

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.median, arrays[0])

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        yield partial(xp.median, arrays[0])
        yield lambda: xp.sort(arrays[0])[self._middle].mean()

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        """The time of `torch.median` counts, though it gives only the lower middle item."""
        yield partial(torch.median, arrays[0])
        yield lambda: torch.sort(arrays[0]).values[self._middle].mean()


class Keyed(Job):
    """Its keys are drawn evenly from some that are scattered over all of int64."""

    def __init__(self, case: str, count: int, seed: int, distinct: int) -> None:
        self._seed, self._distinct = seed, distinct
        self.inputs = [Input("int64", (count,), self._fill)]
        self.words = [case, f"{distinct} distinct keys"]

    @cached_property
    def _keys(self) -> Array:
        return np.random.default_rng(self._seed).integers(-(2**63), 2**63, self._distinct)

    def _fill(self, generator: Generator, piece: Array, _: int) -> None:
        piece[:] = self._keys[generator.integers(0, self._distinct, piece.size)]


class Unique(Keyed):
    def __init__(self, count: int, seed: int, distinct: int) -> None:
        super().__init__("unique", count, seed, distinct)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        yield partial(xp.unique, arrays[0], return_counts=True)

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        return self.in_numpy(griddle, arrays)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        return self.in_numpy(torch, arrays)


class GroupSum(Keyed):
    is_exact = False

    def __init__(self, count: int, seed: int, distinct: int) -> None:
        super().__init__("group-sum", count, seed, distinct)
        self.inputs.append(Input("float32", (count,)))

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.group_by, *arrays)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        keys, values = arrays

        def add_at(groups: Any, length: int) -> Any:
            sums = xp.zeros(length, values.dtype)
            xp.add.at(sums, groups, values)
            return sums

        def bincount(groups: Any, length: int) -> Any:
            return xp.bincount(groups, values, length).astype(values.dtype)

        return self._ways(xp, keys, [add_at, bincount])

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        keys, values = arrays

        def index_add(groups: Any, length: int) -> Any:
            return values.new_zeros(length).index_add_(0, groups, values)

        def bincount(groups: Any, length: int) -> Any:
            return torch.bincount(groups, values, length).to(values.dtype)

        return self._ways(torch, keys, [index_add, bincount])

    @staticmethod
    def _ways(library: Any, keys: Any, adders: list[Callable[[Any, int], Any]]) -> Ways:
        """Each way to find the items' groups, with each way to add by index."""

        def by_inverse() -> Any:
            return library.unique(keys, return_inverse=True)

        def by_search() -> Any:
            distinct = library.unique(keys)
            return distinct, library.searchsorted(distinct, keys)

        def sum_groups(find: Callable[[], Any], add: Callable[[Any, int], Any]) -> Any:
            distinct, groups = find()
            return distinct, add(groups, len(distinct))

        for find, add in itertools.product([by_inverse, by_search], adders):
            yield partial(sum_groups, find, add)


class Histogram(Job):
    BINS, RANGE = 1000, (-4.0, 4.0)

    def __init__(self, count: int, _: int) -> None:
        self.inputs, self.words = [Input("float32", (count,))], ["histogram", f"{self.BINS} bins"]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield lambda: griddle.histogram(arrays[0], self.BINS, self.RANGE)[0]

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        """CuPy's own edges may round differently from NumPy's, so it gets those too."""
        edges = xp.asarray(np.histogram_bin_edges(np.empty(0, np.float32), self.BINS, self.RANGE))
        yield lambda: xp.histogram(arrays[0], edges)[0]
        yield lambda: xp.histogram(arrays[0], self.BINS, self.RANGE)[0]

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        """Its time counts, though it counts in floats and may misplace an item near an edge."""
        yield partial(torch.histc, arrays[0], self.BINS, *self.RANGE)


# Each takes a count of items and a seed. A job's first word names its case.
JOBS: list[Callable[[int, int], Job]] = [
    MapReduce,
    partial(Top, k=100),
    partial(Top, k=50, rows=512),
    Median,
    partial(GroupSum, distinct=100),
    partial(GroupSum, distinct=10**6),
    partial(Unique, distinct=100),
    partial(Unique, distinct=10**6),
    Histogram,
]


def draw(seed: int, count: int, number: int) -> Job:
    return JOBS[number](count, seed)
