"""Which operation each job has. Only that is fixed, so that every run has the same mixture."""

from collections.abc import Callable
from functools import partial

from shapes.chance import Chance
from shapes.copies import Copy, Nonzero
from shapes.job import Job
from shapes.lookups import Expand, Intervals, Search, Take
from shapes.scans import Scan, SegmentedSum
from shapes.sorts import Sort
from shapes.transforms import Spectrum, Transform

SORT, ARGSORT = partial(Sort, "sort"), partial(Sort, "argsort")
PAIRS, LEXSORT = partial(Sort, "sort_by_key"), partial(Sort, "lexsort")

# fmt: off
ROTA: list[Callable[[Chance], Job]] = [
    Scan, SORT, Take, Transform, Search,
    Scan, ARGSORT, Copy, Transform, Intervals,
    Scan, PAIRS, Take, Transform, Nonzero,
    Scan, LEXSORT, Expand, Transform, Spectrum,
    SegmentedSum, SORT, Take, Transform, Search,
    Scan, ARGSORT, Copy, Transform, Scan,
]
# fmt: on


def draw(seed: int, sizes: tuple[int, int], number: int) -> Job:
    return ROTA[number % len(ROTA)](Chance(seed, number, *sizes))
