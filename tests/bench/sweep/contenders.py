"""How each library gets from host arrays to a host array that already exists."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from libgriddle import Connection
from problems import Array, Problem, copy


def as_it_is(problem: Problem) -> Problem:
    return problem


@dataclass(frozen=True)
class Contender:
    name: str
    # Bytes, from which the results of its jobs are cut.
    results: Array
    # Takes a problem and a result's place, and returns the call to time.
    prepare: Callable[[Problem, Array], Callable[[], object]]
    # Puts the inputs where and as the library likes them. This is not timed.
    adopt: Callable[[Problem], Problem] = as_it_is


def numpy_contender(results: Array) -> Contender:
    def sort(keys: Array, out: Array) -> None:
        out[:] = keys
        out.sort()

    functions: dict[str, Callable[..., object]] = {
        "scan": partial(np.add.accumulate, dtype=np.int32),
        "sort": sort,
        # In its default mode, take fills a buffer and then copies that to `out`.
        "gather": partial(np.ndarray.take, mode="clip"),
        "fft": np.fft.fft,
    }

    def prepare(problem: Problem, out: Array) -> Callable[[], object]:
        return partial(functions[problem.operation], *problem.inputs, out=out)

    def adopt(problem: Problem) -> Problem:
        items, *indices = problem.inputs
        wide_indices = [copy(np.empty(narrow.shape, np.intp), narrow) for narrow in indices]
        return Problem(problem.operation, [items, *wide_indices])

    return Contender("numpy", results, prepare, adopt)


def cupy_contender(results: Array) -> Contender:
    cupy = importlib.import_module("cupy")

    def sort(keys: Any) -> Any:
        keys.sort()
        return keys

    functions: dict[str, Callable[..., Any]] = {
        "scan": partial(cupy.cumsum, dtype=np.int32),
        "sort": sort,
        "gather": cupy.take,
        "fft": cupy.fft.fft,
    }

    def prepare(problem: Problem, out: Array) -> Callable[[], object]:
        function = functions[problem.operation]
        return lambda: function(*map(cupy.asarray, problem.inputs)).get(out=out)

    return Contender("cupy", results, prepare)


def torch_contender(results: Array) -> Contender:
    torch = importlib.import_module("torch")
    functions: dict[str, Callable[..., Any]] = {
        "scan": partial(torch.cumsum, dim=0, dtype=torch.int32),
        "sort": lambda keys: torch.sort(keys).values,
        "gather": lambda items, indices: torch.index_select(items, 0, indices),
        "fft": torch.fft.fft,
    }

    def prepare(problem: Problem, out: Array) -> Callable[[], object]:
        function = functions[problem.operation]
        inputs, result = [torch.from_numpy(x) for x in problem.inputs], torch.from_numpy(out)
        return lambda: result.copy_(function(*[x.cuda() for x in inputs]))

    return Contender("torch", results, prepare)


def griddle_shared_contender(connection: Connection, room_bytes: int) -> Contender:
    inputs_room = connection.alloc(room_bytes)

    def adopt(problem: Problem) -> Problem:
        inputs, offset = [], 0
        for array in problem.inputs:
            inputs.append(copy(cut(inputs_room, offset, like=array), array))
            offset += array.nbytes
        return Problem(problem.operation, inputs)

    return Contender("griddle_shared", connection.alloc(room_bytes), connection.prepare, adopt)


def griddle_ordinary_contender(connection: Connection, results: Array) -> Contender:
    return Contender("griddle_ordinary", results, connection.prepare)


def cut(room: Array, offset: int, like: Array) -> Array:
    return room[offset : offset + like.nbytes].view(like.dtype).reshape(like.shape)
