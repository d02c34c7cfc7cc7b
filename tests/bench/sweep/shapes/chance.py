"""Random choices of options and shapes."""

import bisect
import math
import random
from typing import TypeVar

Choice = TypeVar("Choice")
Shape = tuple[int, ...]

# The commonest dtypes come more than once.
INTEGERS = ["int8", "int16", "uint8", "uint16", "uint32", "uint64", *["int32", "int64"] * 3]
REALS = ["bool", *INTEGERS, *["float32"] * 6, *["float64"] * 3]
DTYPES = [*REALS, "complex64", "complex64", "complex128"]

SMOOTH_LENGTHS = sorted(
    2**twos * 3**threes * 5**fives * 7**sevens
    for twos in range(32)
    for threes in range(4)
    for fives in range(7)
    for sevens in range(2)
)


class Chance(random.Random):
    """The choices of one job, which depend only on the seed, its number and the range of sizes."""

    def __init__(self, seed: int, number: int, smallest: int, largest: int) -> None:
        super().__init__(f"{seed} {number}")
        self.fewest_items, self.most_items = 1 << smallest, 1 << largest

    def among(self, *choices: Choice) -> Choice:
        return self.choice(choices)

    def one_in(self, count: int) -> bool:
        return self.randrange(count) == 0

    def length_near(self, wish: float) -> int:
        """A power of two, a product of primes up to 7, or any number."""
        wish = max(wish, 2)
        power: int = 2 ** round(math.log2(wish))
        smooth = SMOOTH_LENGTHS[bisect.bisect_left(SMOOTH_LENGTHS, wish)]
        return self.among(power, power, smooth, smooth, round(wish))

    def length_between(self, least: int, most: int) -> int:
        """Each order of magnitude is as likely."""
        wish = 2 ** self.uniform(math.log2(least), math.log2(most))
        return min(max(self.length_near(wish), least), most)

    def count(self) -> int:
        return self.length_between(self.fewest_items, self.most_items)

    def shape(self, *dimensions: int) -> Shape:
        """Has one of these numbers of axes, among which the items are divided at random."""
        ndim, count = self.choice(dimensions), self.count()
        while True:
            cuts = [0, *sorted(self.random() for _ in range(ndim - 1)), 1]
            shape = [self.length_near(count ** (cuts[i + 1] - cuts[i])) for i in range(ndim)]
            if self.fewest_items <= math.prod(shape) <= self.most_items:
                return tuple(shape)


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])
