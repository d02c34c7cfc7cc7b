"""The sweep's operations: their random inputs, and the comparison of their results."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Answer = TypeVar("Answer")

DTYPES = {"scan": "int32", "sort": "float32", "gather": "int32", "fft": "complex64"}
FFT_LENGTH = 1024
# The most that a row of bins may be off, as a share of its norm. Single precision gives about 2e-7.
FFT_TOLERANCE = 1e-5
PIECE_ITEMS = 1 << 20

# NumPy lets go of the interpreter's lock in its loops, so threads share the untimed work.
THREADS = ThreadPoolExecutor(os.cpu_count())


def map_pieces(count: int, visit: Callable[[slice], Answer]) -> list[Answer]:
    pieces = [slice(first, first + PIECE_ITEMS) for first in range(0, count, PIECE_ITEMS)]
    return list(THREADS.map(visit, pieces) if len(pieces) > 1 else map(visit, pieces))


def copy(to: Array, source: Array) -> Array:
    to_items, items = to.reshape(-1), source.reshape(-1)
    map_pieces(to.size, lambda piece: np.copyto(to_items[piece], items[piece]))
    return to


def spoil(result: Array) -> None:
    """Overwrites a result, so that a job that writes nothing cannot pass on the last one's."""
    words = result.reshape(-1).view(np.int32)
    map_pieces(words.size, lambda piece: words[piece].fill(-1))


def random_items(dtype: str, count: int, seed: int, below: int | None = None) -> Array:
    items: Array = np.empty(count, dtype)

    def fill(piece: slice) -> None:
        generator = np.random.default_rng([seed, piece.start])
        part = items[piece]
        if part.dtype.kind == "i":
            least, end = (0, below) if below else (-(2**31), 2**31)
            part[:] = generator.integers(least, end, part.size, np.int32)
        else:
            floats = part.view(np.float32)
            floats[:] = generator.random(floats.size, np.float32) - 0.5

    map_pieces(count, fill)
    return items


@dataclass(frozen=True)
class Problem:
    """Its result has the dtype and shape of its first input. A gather's second is its indices."""

    operation: str
    inputs: list[Array]

    @staticmethod
    def random(operation: str, count: int, seed: int) -> "Problem":
        items = random_items(DTYPES[operation], count, seed)
        if operation == "gather":
            return Problem(operation, [items, random_items("int32", count, seed + 1, below=count)])
        if operation == "fft":
            return Problem(operation, [items.reshape(-1, min(count, FFT_LENGTH))])
        return Problem(operation, [items])

    def results_agree(self, found: Array, expected: Array) -> bool:
        def piece_agrees(piece: slice) -> bool:
            ours, theirs = found.reshape(-1)[piece], expected.reshape(-1)[piece]
            if self.operation != "fft":
                return np.array_equal(ours, theirs)
            errors = row_energies(ours - theirs, found.shape[-1])
            return bool(np.all(errors <= FFT_TOLERANCE**2 * row_energies(theirs, found.shape[-1])))

        return all(map_pieces(found.size, piece_agrees))


def row_energies(bins: Array, length: int) -> Array:
    floats = bins.view(np.float32).reshape(-1, 2 * length)
    energies: Array = np.einsum("ij,ij->i", floats, floats)
    return energies
