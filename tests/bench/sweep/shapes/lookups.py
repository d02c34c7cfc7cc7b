"""Jobs that look items up: take, searchsorted and the intervals."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from problems import Array

from shapes.chance import DTYPES, REALS, Chance, with_length
from shapes.inputs import Filler, Generator, Input, Segments, between, lengths_of
from shapes.job import Job, Ways, along


class Take(Job):
    def __init__(self, chance: Chance) -> None:
        result_shape = chance.shape(1, 2, 2, 3)
        self.axis = chance.randrange(len(result_shape))
        self.mode = chance.among("raise", "raise", "wrap", "clip")
        count = result_shape[self.axis]
        longest = chance.most_items * count // math.prod(result_shape)
        self.length = length = chance.among(count, chance.length_between(2, longest))

        shape = with_length(result_shape, self.axis, length)
        beyond = 0 if self.mode == "raise" else length // 8 + 1
        indices = between(-beyond, length + beyond)
        self.inputs = [
            Input(chance.choice(DTYPES), shape, is_signless=True, is_picked_from=True),
            Input(chance.among("int32", "int64"), (count,), indices),
        ]
        self.words = ["take", f"axis {self.axis}", f"at {self.inputs[1]}", self.mode]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.take, *arrays, self.axis, mode=self.mode)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        items, indices = arrays
        if xp is np:
            yield partial(items.take, indices, self.axis, mode=self.mode)
        elif self.mode == "clip":
            yield lambda: items.take(indices.clip(0, self.length - 1), self.axis)
        else:
            # CuPy always wraps, and checks nothing.
            yield partial(items.take, indices, self.axis)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        items, indices = arrays

        def within() -> Any:
            if self.mode == "raise":
                return indices
            return (
                indices % self.length if self.mode == "wrap" else indices.clip(0, self.length - 1)
            )

        yield lambda: items.index_select(self.axis, within())
        yield lambda: items[along(self.axis, within())]


class Search(Job):
    def __init__(self, chance: Chance) -> None:
        dtype = chance.choice([each for each in REALS if each != "bool"])
        self.side, self.in_order = chance.among("left", "right"), chance.one_in(5)
        self.inputs = [
            Input(dtype, (chance.length_between(16, chance.most_items),), is_picked_from=True),
            Input(dtype, (chance.count(),)),
        ]
        values = f"{self.inputs[1].shape[0]} {'sorted ' if self.in_order else ''}values"
        self.words = ["searchsorted", values, self.side]

    def _ways(self, library: Any, arrays: list[Any], sort: Callable[[Any], Any]) -> Ways:
        items, values = arrays
        values = sort(values) if self.in_order else values
        yield partial(library.searchsorted, sort(items), values, side=self.side)

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        return self._ways(griddle, arrays, griddle.sort)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        return self._ways(xp, arrays, xp.sort)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        return self._ways(torch, arrays, lambda items: items.sort().values)


class Expand(Job):
    def __init__(self, chance: Chance) -> None:
        self.count = chance.count()
        segments = Segments(chance, self.count)
        items = Input(chance.choice(DTYPES), (segments.count,), is_signless=True)
        self.inputs, self.words = [items, segments.input], ["interval_expand", segments]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.interval_expand, *arrays, length=self.count)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        yield partial(xp.repeat, arrays[0], lengths_of(arrays[1]))

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        yield partial(arrays[0].repeat_interleave, lengths_of(arrays[1]), output_size=self.count)


class Intervals(Job):
    """Sources lie anywhere. Destinations are in reverse order, so that they never overlap."""

    def __init__(self, chance: Chance) -> None:
        self.kind, self.count = chance.among("gather", "gather", "scatter", "move"), chance.count()
        segments = Segments(chance, self.count)

        def sources(generator: Generator, piece: Array, first: int) -> None:
            lengths = lengths_of(segments.offsets[first : first + piece.size + 1])
            piece[:] = generator.random(piece.size) * (self.count - lengths)

        def destinations(_: Generator, piece: Array, first: int) -> None:
            piece[:] = self.count - segments.offsets[first + 1 : first + piece.size + 1]

        fills: list[Filler] = [] if self.kind == "scatter" else [sources]
        if self.kind != "gather":
            fills.append(destinations)
        self.inputs = [
            Input(chance.choice(DTYPES), (self.count,), is_signless=True),
            segments.input,
            *(Input(segments.dtype, (segments.count,), fill) for fill in fills),
        ]
        self.words = [f"interval_{self.kind}", segments]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        function = getattr(griddle, f"interval_{self.kind}")
        yield partial(function, *arrays, out=griddle.copy(arrays[0]))

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        numbers = xp.arange(self.count, dtype=arrays[1].dtype)
        return self._ways(arrays, numbers, xp.zeros_like(arrays[0]), xp.repeat)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        numbers = torch.arange(self.count, dtype=arrays[1].dtype, device=arrays[1].device)
        repeat = partial(torch.repeat_interleave, output_size=self.count)
        return self._ways(arrays, numbers, torch.zeros_like(arrays[0]), repeat)

    def _ways(self, arrays: list[Any], numbers: Any, out: Any, repeat: Callable[..., Any]) -> Ways:
        items, offsets, *starts = arrays
        lengths = lengths_of(offsets)

        def positions(firsts: Any) -> Any:
            return repeat(firsts - offsets[:-1], lengths) + numbers

        def move() -> Any:
            moved = items if self.kind == "scatter" else items[positions(starts[0])]
            if self.kind == "gather":
                return moved
            out[positions(starts[-1])] = moved
            return out

        yield move
