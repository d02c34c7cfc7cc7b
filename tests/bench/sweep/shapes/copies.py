"""Copies of strided views, and the positions of items that are not zero."""

from functools import partial
from typing import Any

from shapes.chance import DTYPES, Chance, with_length
from shapes.inputs import Input, sparse
from shapes.job import Job, Ways


class Copy(Job):
    def __init__(self, chance: Chance) -> None:
        self.shape = shape = chance.shape(1, 2, 2, 2, 3, 3, 4)
        axes = list(range(len(shape)))
        self.order, self.steps = list(axes), [1] * len(shape)
        axis = chance.choice(axes)
        views = ["reversed", "stepped"] + ["permuted"] * 3 + ["broadcast"]
        self.view = chance.choice(views if len(shape) > 1 else views[:2])
        if self.view == "permuted":
            while self.order == axes:
                chance.shuffle(self.order)
        elif self.view == "broadcast":
            shape = with_length(shape, axis, 1)
        else:
            self.steps[axis] = -1 if self.view == "reversed" else chance.among(2, 3)
        self.axis = axis
        self.inputs = [Input(chance.choice(DTYPES), shape, is_signless=True, is_picked_from=True)]
        details = {"permuted": self.order, "broadcast": list(self.shape)}
        self.words = ["copy", f"{self.view} {details.get(self.view, self.steps)}"]

    def _sliced(self, library: Any, items: Any) -> Any:
        whole = library.broadcast_to(items, self.shape)
        return whole[tuple(slice(None, None, step) for step in self.steps)]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.copy, self._sliced(griddle, arrays[0]).transpose(self.order))

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        yield partial(self._sliced(xp, arrays[0]).transpose(self.order).copy, "C")

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        if self.view == "reversed":
            yield partial(arrays[0].flip, self.axis)
        else:
            view = self._sliced(torch, arrays[0]).permute(self.order)
            yield partial(view.clone, memory_format=torch.contiguous_format)


class Nonzero(Job):
    def __init__(self, chance: Chance) -> None:
        shape, share = chance.shape(1, 1, 2, 3), chance.among(0.001, 0.02, 0.1, 0.5, 0.9)
        self.function = "argwhere" if len(shape) > 1 else "flatnonzero"
        dtype = chance.among("bool", chance.choice(DTYPES))
        self.inputs = [Input(dtype, shape, sparse(share), is_signless=True)]
        self.words = [self.function, f"{100 * share:g}% set"]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(getattr(griddle, self.function), arrays[0])

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        yield partial(getattr(xp, self.function), arrays[0])

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        yield lambda: torch.nonzero(arrays[0]).squeeze(1)
