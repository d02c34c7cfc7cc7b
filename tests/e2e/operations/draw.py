"""The random choices from which a case of table.py makes its jobs."""

import collections
import zlib

import numpy as np
import oracle
from expressions import HALVES, stored
from wire import with_operands


class Draw:
    """Makes the same choices whenever it has the same `name`.

    Jobs have up to `most` items. With `exact_bytes` they have that many bytes instead."""

    def __init__(self, name, most, exact_bytes=None):
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.most, self.exact_bytes = most, exact_bytes
        self.decks = collections.defaultdict(list)

    def job(self, case, dtype):
        """Options that are None or False are left out. For a 16-bit float the case draws float32,
        and all its arrays of that dtype are then rounded."""
        self.job_dtype, self.dtype = dtype, "float32" if dtype in HALVES else dtype
        self.kind, self.picks_made = np.dtype(self.dtype).kind, 0
        job = case(self)
        if dtype in HALVES:
            job = with_operands(job, lambda x: stored(x, dtype) if x.dtype == "float32" else x)
        return {key: each for key, each in job.items() if each is not None and each is not False}

    def pick(self, *choices):
        """Deals from a shuffled deck, so that a few jobs of one case try all of the choices."""
        self.picks_made += 1
        deck = self.decks[self.picks_made, len(choices)]
        if not deck:
            deck += self.rng.permutation(len(choices)).tolist()
        return choices[deck.pop()]

    def flag(self):
        return self.pick(False, True)

    def between(self, least, most):
        return int(self.rng.integers(least, most, endpoint=True))

    def count(self):
        if self.exact_bytes:
            return self.exact_bytes // np.dtype(self.dtype).itemsize + 1
        small, any_size = self.between(2, 100), self.between(2, self.most)
        return self.pick(self.pick(0, 1), small, any_size, any_size, self.most)

    def shape(self, least_axes=0, least_length=0):
        count = max(self.count(), least_length)
        if self.exact_bytes:
            return (count,)
        short = self.between(1, 30)
        long = max(count // short, least_length)
        tiny = [self.between(least_length, 7) for _ in range(self.between(least_axes, 4))]
        cube = (3, max(long // 3, least_length), short)
        return self.pick((count,), (count,), (short, long), (long, short), cube, tuple(tiny))

    def axis(self, shape):
        return self.between(-len(shape), len(shape) - 1)

    def seed(self):
        return self.between(0, 2**32)

    def items(self, shape, dtype=None):
        return oracle.random_array(self.seed(), dtype or self.dtype, shape)

    def keys(self, shape, dtype=None):
        return oracle.awkward_keys(self.seed(), dtype or self.dtype, shape)

    def exact(self, op, shape):
        return oracle.exact_values(self.seed(), op, self.dtype, shape)

    def integers(self, least, most, shape):
        """Of any integer dtype, as far as that reaches."""
        limits = np.iinfo(self.pick(*oracle.INTEGERS))
        least, most = max(least, limits.min), min(most, limits.max)
        return np.asarray(self.rng.integers(least, most, shape, limits.dtype, endpoint=True))

    def with_indices(self, job, count, shape):
        mode = self.pick("raise", "wrap", "clip")
        reach = count * (1 if mode == "raise" else 3)
        return job | {"indices": self.integers(-reach, reach - 1, shape), "mode": mode}

    def segments(self, count, most=1500):
        """Offsets with empty, tiny and long segments."""
        cuts = self.rng.integers(0, count + 1, self.pick(0, 3, min(count // 2 + 2, most)))
        offsets = np.sort(np.concatenate([[0, count], cuts, cuts[:2]]))
        return offsets.astype(self.pick("int32", "int64", "uint64"))
