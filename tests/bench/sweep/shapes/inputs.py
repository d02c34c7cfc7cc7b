"""The jobs' inputs. Their items are made a piece at a time, so that threads can share the work."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from problems import Array

from shapes.chance import Chance, Shape

Generator = np.random.Generator
# Fills a piece, given the position of its first item.
Filler = Callable[[Generator, Array, int], None]


def spread(generator: Generator, piece: Array, _: int) -> None:
    """Random bits, or normally distributed floats."""
    if piece.dtype.kind in "fc":
        floats = piece.view(piece.real.dtype)
        generator.standard_normal(dtype=floats.dtype, out=floats)
    else:
        words = generator.bit_generator.random_raw(piece.nbytes // 8 + 1)
        bits = words.view(np.uint8)[: piece.nbytes]
        piece.view(np.uint8)[:] = bits & 1 if piece.dtype.kind == "b" else bits


def between(least: int, end: int) -> Filler:
    def fill(generator: Generator, piece: Array, _: int) -> None:
        piece[:] = generator.integers(least, end, piece.size, np.int32)

    return fill


def small_parts(generator: Generator, piece: Array, first: int) -> None:
    """Whole numbers whose float sums are exact in any order."""
    between(-7, 8)(generator, piece.view(piece.real.dtype), first)


def units(generator: Generator, piece: Array, first: int) -> None:
    """Items whose products are exact in any order, and never 0."""
    if piece.dtype.kind in "fc":
        roots = np.array([1, -1, 1j, -1j] if piece.dtype.kind == "c" else [1, -1], piece.dtype)
        piece[:] = roots[generator.integers(0, roots.size, piece.size, np.uint8)]
    else:
        spread(generator, piece, first)
        piece |= 1


def sparse(share: float) -> Filler:
    def fill(generator: Generator, piece: Array, _: int) -> None:
        piece[:] = generator.random(piece.size, np.float32) < share

    return fill


def copied(source: Callable[[], Array]) -> Filler:
    def fill(_: Generator, piece: Array, first: int) -> None:
        piece[:] = source()[first : first + piece.size]

    return fill


@dataclass(frozen=True)
class Input:
    dtype: str
    shape: Shape
    fill: Filler = spread
    # Signed items give the same bits, so PyTorch, which does little with unsigned ones, gets those.
    is_signless: bool = False
    # The job reads no more of its bytes than it writes.
    is_picked_from: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


class Segments:
    """Runs that cover `total` items. Some may be empty."""

    def __init__(self, chance: Chance, total: int) -> None:
        self._total, self._seed = total, chance.getrandbits(32)
        self._law = chance.among("equal", "uniform", "power-law")
        self.dtype = chance.among("int32", "int64")
        self.count = total // chance.length_between(4, min(4096, total))
        self.input = Input(self.dtype, (self.count + 1,), copied(lambda: self.offsets))

    @cached_property
    def offsets(self) -> Array:
        shares = 1 - np.random.default_rng(self._seed).random(self.count + 1)
        if self._law == "equal":
            shares[:] = 1
        elif self._law == "power-law":
            shares **= -1 / 1.2
        shares[0] = 0
        ends = np.cumsum(shares, out=shares)
        ends *= self._total / ends[-1]
        offsets: Array = np.rint(ends, out=ends).astype(self.dtype)
        return offsets

    def __str__(self) -> str:
        return f"{self._law} segments of {self._total // self.count}"


def lengths_of(offsets: Any) -> Any:
    return offsets[1:] - offsets[:-1]
