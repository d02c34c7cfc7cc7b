"""What a drawn job is."""

from collections.abc import Callable, Iterator
from typing import Any

from shapes.inputs import Input

# Calls that each give the job's result, or a tuple of its results. A library's time is that of its
# quickest. What the generator does before it yields a call is not timed.
Ways = Iterator[Callable[[], Any]]


class Job:
    """Each `in_` method takes a library, and then the inputs as that library's arrays. A library
    that cannot do the job yields nothing, or raises NotImplementedError."""

    inputs: list[Input]
    # The operation and its options, for the table. False ones are left out.
    words: list[object]
    # Otherwise the float results, such as those of transforms, round differently in each library.
    is_exact = True
    has_plans = False

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        raise NotImplementedError

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        """`xp` is CuPy or NumPy."""
        raise NotImplementedError

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        raise NotImplementedError

    def __str__(self) -> str:
        operation, *options = self.words
        return ", ".join([f"{operation} {self.inputs[0]}", *map(str, filter(None, options))])


def along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)
