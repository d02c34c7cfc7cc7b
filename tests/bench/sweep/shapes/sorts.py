"""Sorts of keys, of keys with values, and argsorts of one key or several."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shapes.chance import DTYPES, REALS, Chance, Shape
from shapes.inputs import Input, Segments, between, lengths_of, spread
from shapes.job import Job, Ways


def draw_keys(chance: Chance, shape: Shape, has_ties: bool) -> tuple[Input, str]:
    dtype = chance.choice(REALS)
    if not has_ties or dtype == "bool":
        return Input(dtype, shape, spread), ""
    end = chance.length_between(4, min(2**20, 2 ** (8 * np.dtype(dtype).itemsize - 1)))
    return Input(dtype, shape, between(0, end)), f"keys below {end}"


class Sort(Job):
    """The inputs are the keys, the primary one first, and then any values and any offsets."""

    def __init__(self, operation: str, chance: Chance) -> None:
        shape = chance.shape(1, 1, 2, 2, 3)
        self.operation, self.axis = operation, chance.randrange(len(shape))
        self.descending = chance.one_in(4)
        self.key_count = chance.among(2, 2, 3) if operation == "lexsort" else 1

        primary, ties = draw_keys(chance, shape, self.key_count > 1 or chance.one_in(4))
        further = [draw_keys(chance, shape, chance.one_in(2))[0] for _ in range(self.key_count - 1)]
        self.inputs = [primary, *further]
        self.words = [operation, f"axis {self.axis}", ties, self.descending and "descending"]
        self.words += [f"then {key.dtype}" for key in further]
        if operation == "sort_by_key":
            self.inputs.append(Input(chance.choice(DTYPES), shape, is_signless=True))
            self.words.append(f"{self.inputs[-1].dtype} values")
        self.has_segments = len(shape) == 1 and chance.one_in(6)
        if self.has_segments:
            segments = Segments(chance, shape[0])
            self.inputs.append(segments.input)
            self.words.append(segments)

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        segments = arrays[-1] if self.has_segments else None
        operands = arrays[:-1] if self.has_segments else arrays
        if self.operation == "lexsort":
            operands = [operands[::-1]]
        function = getattr(griddle, self.operation)
        yield partial(function, *operands, self.axis, descending=self.descending, segments=segments)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        def take(items: Any, order: Any) -> Any:
            if items.ndim == 1:
                return items.take(order)
            return xp.take_along_axis(items, order, self.axis)

        def argsort(keys: Any, descending: bool) -> Any:
            if descending:
                keys = -keys if keys.dtype.kind == "f" else ~keys
            return xp.argsort(keys, self.axis, kind="stable")

        def sort() -> Any:
            rising = xp.sort(arrays[0], self.axis)
            return xp.flip(rising, self.axis) if self.descending else rising

        if self.has_segments:
            offsets = arrays[-1]
            starts = xp.repeat(offsets[:-1], lengths_of(offsets))
            yield partial(self._by_argsorts, arrays, starts, argsort, take)
        elif self.operation == "sort":
            yield sort
        else:
            yield partial(self._by_argsorts, arrays, None, argsort, take)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        def take(items: Any, order: Any) -> Any:
            return items.gather(self.axis, order)

        def argsort(keys: Any, descending: bool) -> Any:
            return torch.argsort(keys, dim=self.axis, descending=descending, stable=True)

        def sort_by_key() -> Any:
            keys, order = sort(stable=True)
            return keys, take(arrays[1], order)

        sort = partial(torch.sort, arrays[0], dim=self.axis, descending=self.descending)
        if self.has_segments:
            offsets, count = arrays[-1], len(arrays[0])
            starts = offsets[:-1].repeat_interleave(lengths_of(offsets), output_size=count)
            yield partial(self._by_argsorts, arrays, starts, argsort, take)
        elif self.operation == "sort":
            yield lambda: sort().values
        elif self.operation == "sort_by_key":
            yield sort_by_key
        else:
            yield partial(self._by_argsorts, arrays, None, argsort, take)

    def _by_argsorts(
        self,
        arrays: list[Any],
        segment_starts: Any,
        argsort: Callable[[Any, bool], Any],
        take: Callable[[Any, Any], Any],
    ) -> Any:
        """Each stable sort refines the order of the less important keys. These are radix sorts,
        where CuPy's own lexsort merges."""
        keys = [(key, self.descending) for key in arrays[: self.key_count]]
        if segment_starts is not None:
            keys.insert(0, (segment_starts, False))
        order = argsort(*keys.pop())
        for key, descending in reversed(keys):
            order = take(order, argsort(take(key, order), descending))
        if self.operation == "sort_by_key":
            return take(arrays[0], order), take(arrays[1], order)
        return take(arrays[0], order) if self.operation == "sort" else order
