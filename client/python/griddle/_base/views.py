"""NumPy's rules for the shapes and strides of views, for arrays whose memory is not at hand.

Strides and offsets are in bytes. An offset is that of the item whose indices are all 0.
"""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from griddle._base.dtypes import Shape

Strides = tuple[int, ...]


class View(NamedTuple):
    shape: Shape
    strides: Strides
    #: For each axis, the one of the base that it runs along, or None if it is new.
    axes: Sequence[int | None]
    #: From the base's offset to the view's.
    shift: int = 0


def packed_strides(shape: Shape, itemsize: int) -> Strides:
    """Those of C order."""
    strides: Strides = ()
    for length in reversed(shape):
        strides = (itemsize, *strides)
        itemsize *= length or 1
    return strides


def is_packed(shape: Shape, strides: Strides, itemsize: int) -> bool:
    """Whether the items lie in C order with no gaps."""
    for length, stride in zip(shape[::-1], strides[::-1], strict=True):
        if stride != itemsize and length != 1:
            return 0 in shape
        itemsize *= length
    return True


def extent(shape: Shape, strides: Strides, itemsize: int) -> tuple[int, int]:
    """Where the lowest item begins and the highest ends, counted from the offset. The array must
    have items."""
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(min(0, each) for each in reaches), sum(max(0, each) for each in reaches) + itemsize


def _position(index: Any, axis: int, length: int) -> int:
    # NumPy takes a boolean as a mask.
    if isinstance(index, bool | np.bool_):
        raise TypeError(_NOT_BASIC)
    try:
        position = operator.index(index)
    except TypeError:
        raise TypeError(_NOT_BASIC) from None
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {length}")
    return position % length


_NOT_BASIC = "a DeviceArray takes integers, slices, None and ... as indices; use griddle.take"


def indexed(shape: Shape, strides: Strides, index: object) -> View:
    """NumPy's basic indexing."""
    parts = index if isinstance(index, tuple) else (index,)
    skipped = len(shape)
    for part in parts:
        skipped -= part is not None and part is not ...
    if skipped < 0:
        raise IndexError(f"too many indices for an array of {len(shape)} dimensions")

    lengths: Shape = ()
    steps: Strides = ()
    axes: list[int | None] = []
    axis, shift, has_skipped = 0, 0, False
    for part in parts:
        if type(part) is slice:
            chosen = range(shape[axis])[part]
            # A step past the end could be too large for the wire.
            steps += (strides[axis] * (chosen.step if len(chosen) > 1 else 1),)
            lengths += (len(chosen),)
            axes.append(axis)
            shift += chosen.start * strides[axis]
            axis += 1
        elif part is None:
            lengths, steps = (*lengths, 1), (*steps, 0)
            axes.append(None)
        elif part is not ...:
            shift += _position(part, axis, shape[axis]) * strides[axis]
            axis += 1
        elif has_skipped:
            raise IndexError("an index can only have a single ellipsis ('...')")
        else:
            has_skipped = True
            lengths += shape[axis : axis + skipped]
            steps += strides[axis : axis + skipped]
            axes += range(axis, axis + skipped)
            axis += skipped
    axes += range(axis, len(shape))
    return View(lengths + shape[axis:], steps + strides[axis:], axes, shift)


def has_ellipsis(index: object) -> bool:
    return any(part is ... for part in (index if isinstance(index, tuple) else (index,)))


def permuted(shape: Shape, strides: Strides, axes: Sequence[int]) -> View:
    return View(tuple(shape[axis] for axis in axes), tuple(strides[axis] for axis in axes), axes)


def broadcast(shape: Shape, strides: Strides, wanted: Shape) -> View:
    """The shape must be one that broadcasts to `wanted`."""
    added = len(wanted) - len(shape)
    axes: list[int | None] = [None] * added
    axes += (axis if shape[axis] == wanted[added + axis] else None for axis in range(len(shape)))
    return View(wanted, tuple(0 if axis is None else strides[axis] for axis in axes), axes)


def reshaped_strides(shape: Shape, strides: Strides, wanted: Shape) -> Strides | None:
    """Returns None if no view has that shape. The array must have several items."""
    # Axes that carry each other on are one run of evenly spaced items. The innermost is last.
    runs: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if runs and runs[-1][1] == length * stride:
            runs[-1] = runs[-1][0] * length, stride
        elif length > 1:
            runs.append((length, stride))

    result: Strides = ()
    left, stride = runs.pop()
    for length in reversed(wanted):
        if left == 1 and runs:
            left, stride = runs.pop()
        if left % length:
            return None
        result = (stride, *result)
        left, stride = left // length, stride * length
    return result
