"""Scans."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shapes.chance import DTYPES, INTEGERS, REALS, Chance, with_length
from shapes.inputs import Input, Segments, lengths_of, small_parts, spread, units
from shapes.job import Job, Ways, along

UFUNCS = {
    "sum": "add",
    "prod": "multiply",
    "min": "minimum",
    "max": "maximum",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
INITIAL = 3
# PyTorch gives a row to a warp or more, and a line of another axis to one thread. So it is far
# quicker to transpose shorter rows, and longer lines. Between the two, both ways are tried.
SHORTEST_ROW = 16
LONGEST_THREAD_LINE = 1 << 15


def identity(op: str, dtype: str) -> Any:
    if op in ("min", "max"):
        if np.dtype(dtype).kind == "f":
            return np.inf if op == "min" else -np.inf
        return np.iinfo(dtype).max if op == "min" else np.iinfo(dtype).min
    return (~np.zeros((), dtype)).item() if op == "and" else int(op == "prod")


class Scan(Job):
    def __init__(self, chance: Chance) -> None:
        bitwise = chance.among("and", "or", "xor")
        self.op = chance.among(*["sum"] * 8, "prod", "prod", "min", "max", "max", bitwise)
        dtypes = DTYPES if self.op in ("sum", "prod") else INTEGERS if self.op == bitwise else REALS
        dtype = chance.choice([each for each in dtypes if each != "bool" or self.op == "sum"])
        widens = self.op in ("sum", "prod") and (dtype == "bool" or chance.one_in(4))
        self.dtype = np.cumsum(np.zeros(1, dtype)).dtype.name if widens else dtype

        shape = chance.shape(1, 2, 2, 3)
        self.axis = chance.randrange(len(shape))
        self.reverse = chance.one_in(4)
        self.start = chance.among("", "", "", "", "exclusive", "initial", "include_initial")
        if self.start == "include_initial":
            self.reverse = False

        is_float_sum = self.op == "sum" and np.dtype(dtype).kind in "fc"
        fill = units if self.op == "prod" else small_parts if is_float_sum else spread
        is_signless = self.op in ("sum", "prod") and self.dtype == dtype
        self.inputs = [Input(dtype, shape, fill, is_signless)]
        self.words = [
            "scan",
            self.op,
            f"axis {self.axis}",
            self.dtype != dtype and f"to {self.dtype}",
            self.reverse and "reverse",
            self.start,
        ]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        options = {"reverse": self.reverse}
        if self.start == "initial":
            options["initial"] = griddle.put(np.array(INITIAL, self.dtype))
        elif self.start:
            options[self.start] = True
        yield partial(griddle.scan, arrays[0], self.op, self.axis, self.dtype, **options)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        [items] = arrays

        def accumulate(x: Any, out: Any) -> Any:
            if self.op not in ("sum", "prod"):
                return getattr(xp, UFUNCS[self.op]).accumulate(x, self.axis, self.dtype, out)
            # CuPy calls CUB only if there is no axis.
            axis = self.axis if x.ndim > 1 else None
            return getattr(xp, f"cum{self.op}")(x, axis, self.dtype, out)

        empty = partial(xp.empty, dtype=self.dtype)
        initial = xp.asarray(np.array(INITIAL, self.dtype))
        yield partial(self._with_options, xp, items, accumulate, empty, initial)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        [items] = arrays
        if self.op not in ("sum", "prod", "min", "max"):
            return
        dtype = items.dtype if self.inputs[0].is_signless else getattr(torch, self.dtype)
        function = getattr(torch, f"cum{self.op}")

        def accumulate(x: Any, out: Any, axis: int = self.axis) -> Any:
            if self.op in ("sum", "prod"):
                return function(x, axis, dtype=dtype, out=out)
            values = function(x, axis).values
            return values if out is None else out.copy_(values)

        def accumulate_moved(axis: int, x: Any, out: Any) -> Any:
            moved = x.movedim(self.axis, axis).contiguous()
            result = accumulate(moved, None, axis).movedim(axis, self.axis)
            return result if out is None else out.copy_(result)

        length, is_last = items.shape[self.axis], self.axis == items.ndim - 1
        ways: list[Callable[[Any, Any], Any]] = [accumulate]
        if is_last and length < SHORTEST_ROW:
            ways = [partial(accumulate_moved, 0)]
        elif not is_last and length > LONGEST_THREAD_LINE:
            ways = [partial(accumulate_moved, -1)]
        elif is_last and length < LONGEST_THREAD_LINE:
            ways.append(partial(accumulate_moved, 0))
        elif not is_last and length >= SHORTEST_ROW:
            ways.append(partial(accumulate_moved, -1))

        empty = partial(items.new_empty, dtype=dtype)
        initial = torch.tensor(INITIAL, dtype=dtype, device=items.device)
        for way in ways:
            yield partial(self._with_options, torch, items, way, empty, initial)

    def _with_options(
        self,
        library: Any,
        items: Any,
        accumulate: Callable[[Any, Any], Any],
        empty: Callable[..., Any],
        initial: Any,
    ) -> Any:
        axis, shape = self.axis, tuple(items.shape)
        if self.reverse:
            items = library.flip(items, (axis,))
        if self.start in ("exclusive", "include_initial"):
            length = shape[axis] - (self.start == "exclusive")
            result = empty(with_length(shape, axis, length + 1))
            result[along(axis, 0)] = identity(self.op, self.dtype)
            accumulate(items[along(axis, slice(length))], result[along(axis, slice(1, None))])
        else:
            result = accumulate(items, None)
        if self.start == "initial":
            getattr(library, UFUNCS[self.op])(result, initial, out=result)
        return library.flip(result, (axis,)) if self.reverse else result


class SegmentedSum(Job):
    """The peers subtract from a plain scan its total at each item's start, and have those ready."""

    def __init__(self, chance: Chance) -> None:
        self.dtype, self.count = (
            chance.among("int32", "int64", "float32", "float64"),
            chance.count(),
        )
        segments = Segments(chance, self.count)
        self.by_key = chance.one_in(2)
        self.inputs = [Input(self.dtype, (self.count,), small_parts), segments.input]
        self.words = ["scan", "sum", segments, self.by_key and "by key"]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        items, offsets = arrays
        scan = partial(griddle.scan, items, dtype=self.dtype)
        if self.by_key:
            keys = griddle.interval_expand(offsets[:-1], offsets, length=self.count)
            yield partial(scan, by=keys)
        else:
            yield partial(scan, segments=offsets)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        items, offsets = arrays
        starts = xp.repeat(offsets[:-1], lengths_of(offsets))
        sums = xp.zeros(self.count + 1, self.dtype)

        def scan() -> Any:
            xp.cumsum(items, dtype=self.dtype, out=sums[1:])
            return sums[1:] - sums.take(starts)

        yield scan

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        items, offsets = arrays
        starts = offsets[:-1].repeat_interleave(lengths_of(offsets), output_size=self.count)
        sums = items.new_zeros(self.count + 1)

        def scan() -> Any:
            torch.cumsum(items, 0, dtype=items.dtype, out=sums[1:])
            return sums[1:] - sums.index_select(0, starts)

        yield scan
