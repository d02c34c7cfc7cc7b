"""Runs one job on every side, and compares every item of the results."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from problems import Array, map_pieces

from shapes.job import Job
from shapes.loading import load_inputs, parts
from shapes.sides import GriddleSide, NumPySide, Side

# The most that an inexact item may be off, in roundings of the greatest item. A right one
# is off by a few, and a wrong one by millions.
TOLERANCE = 1000


@dataclass
class Outcome:
    griddle_s: float
    least_bytes: int
    peers_s: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def peer_s(self) -> float:
        return min(self.peers_s.values(), default=math.inf)

    @property
    def ratio(self) -> float:
        return self.peer_s / self.griddle_s


class WrongResultError(Exception):
    pass


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]


def means_lacking(error: Exception) -> bool:
    """PyTorch has no one exception for a dtype that an operation does not take."""
    phrases = ["not implemented for", "does not support", "not supported"]
    return isinstance(error, NotImplementedError) or any(each in str(error) for each in phrases)


class Trials:
    """Arrays pass between the sides in parts, through `room`."""

    def __init__(self, room: Array, ours: GriddleSide, peers: list[Side], seed: int) -> None:
        self._room, self._peers, self._seed = room, peers, seed
        self._griddle = ours

    def run(self, job: Job) -> Outcome:
        ours, *theirs = load_inputs(job, [self._griddle, *self._peers], self._room, self._seed)
        [call] = self._griddle.ways(job, ours)
        results, seconds = self._griddle.timed(call)
        results = as_tuple(results)
        written = sum(result.nbytes for result in results)
        read = sum(min(x.nbytes, written) if x.is_picked_from else x.nbytes for x in job.inputs)
        outcome = Outcome(seconds, read + written)

        verdicts = []
        for peer, arrays in zip(self._peers, theirs, strict=True):
            try:
                for call in peer.ways(job, arrays):
                    expected, seconds = peer.timed(call)
                    verdicts.append(self._agree(job, results, peer, as_tuple(expected)))
                    outcome.peers_s[peer.name] = min(
                        seconds, outcome.peers_s.get(peer.name, seconds)
                    )
                    if not verdicts[-1]:
                        outcome.notes.append(f"{peer.name} has another result")
            except Exception as error:
                if not means_lacking(error):
                    outcome.notes.append(f"{peer.name} failed: {first_line(error)}")
        if not verdicts:
            verdicts.append(self._numpy_agrees(job, results))
        if not any(verdicts):
            raise WrongResultError("; ".join(outcome.notes) or "numpy has another result")
        return outcome

    def _numpy_agrees(self, job: Job, results: tuple[Any, ...]) -> bool:
        numpy = NumPySide()
        [arrays] = load_inputs(job, [numpy], self._room, self._seed)
        return self._agree(job, results, numpy, as_tuple(next(numpy.ways(job, arrays))()))

    def _agree(self, job: Job, ours: tuple[Any, ...], peer: Side, theirs: tuple[Any, ...]) -> bool:
        pairs = zip(ours, theirs, strict=True)
        return all(self._arrays_agree(job, found, peer, expected) for found, expected in pairs)

    def _arrays_agree(self, job: Job, found: Any, peer: Side, expected: Any) -> bool:
        if found.shape != tuple(expected.shape) or found.dtype.itemsize != expected.itemsize:
            return False
        found, expected = found.ravel(), peer.flat(expected)
        is_exact = job.is_exact or found.dtype.kind not in "fc"
        measures = [(0.0, 0.0)]
        our_room, their_room = np.split(self._room, 2)
        for part, ours in parts(found.size, our_room.view(found.dtype)):
            theirs = their_room.view(found.dtype)[: ours.size]
            self._griddle.fetch(found[part], ours)
            peer.fetch(expected[part], theirs)
            measures += differences(ours, theirs, is_exact)
        error, greatest = np.max(measures, axis=0)
        share = 0 if is_exact else TOLERANCE * np.finfo(found.dtype).eps
        return bool(error <= share * greatest)


def differences(ours: Array, theirs: Array, is_exact: bool) -> list[tuple[float, float]]:
    """For each piece, the greatest difference and the greatest item. Overwrites `ours`."""
    if is_exact:
        return map_pieces(ours.size, lambda piece: ((ours[piece] != theirs[piece]).any(), 0))
    ours, theirs = ours.view(ours.real.dtype), theirs.view(ours.real.dtype)

    def measure(piece: slice) -> tuple[float, float]:
        errors = np.subtract(ours[piece], theirs[piece], out=ours[piece])
        return np.abs(errors, out=errors).max(), max(theirs[piece].max(), -theirs[piece].min())

    return map_pieces(ours.size, measure)
