"""Gives several sides the same inputs, a part at a time through one buffer on the host."""

import math
from typing import Any

import numpy as np
from problems import Array, map_pieces

from shapes.inputs import Input
from shapes.job import Job
from shapes.sides import Side


def parts(count: int, room: Array) -> list[tuple[slice, Array]]:
    """Each part of a flat array, with its place in the room."""
    firsts = range(0, count, room.size)
    return [(slice(first, first + room.size), room[: count - first]) for first in firsts]


def fill(wanted: Input, host: Array, first: int, seeds: list[int]) -> None:
    def fill_piece(piece: slice) -> None:
        start = first + piece.start
        wanted.fill(np.random.default_rng([*seeds, start]), host[piece], start)

    # What the pieces share is made on first use, and each thread would make its own.
    fill_piece(slice(0, 1))
    map_pieces(host.size, fill_piece)


def load_inputs(job: Job, sides: list[Side], room: Array, seed: int) -> list[list[Any]]:
    """Returns the arrays of each side."""
    arrays = [[side.empty(wanted) for wanted in job.inputs] for side in sides]
    for number, wanted in enumerate(job.inputs):
        for part, host in parts(math.prod(wanted.shape), room.view(wanted.dtype)):
            fill(wanted, host, part.start, [seed, number])
            for side, its_arrays in zip(sides, arrays, strict=True):
                side.store(side.flat(its_arrays[number])[part], host)
    return arrays
