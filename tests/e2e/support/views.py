"""Strided views of memory that the daemon holds."""

import numpy as np
from oracle import assert_same
from wire import layout


class Memory:
    """A buffer or an array, with a model of what it should hold."""

    def __init__(self, client, place, items):
        self.client, self.model = client, items.copy()
        self.buffer = client.attach(items.nbytes) if place == "buffer" else None
        self.where = {"buffer": self.buffer.id} if self.buffer else client.upload(items)
        if self.buffer:
            self.buffer.put(items)

    def operand(self, view):
        """Takes a view of the model."""
        offset = view.ctypes.data - self.model.ctypes.data
        return {**self.where, **layout(view), "offset": offset, "strides": list(view.strides)}

    def check(self):
        if self.buffer:
            held = self.buffer.view(self.model.dtype, self.model.shape)
        else:
            held = self.client.download(self.where, self.model.nbytes)
        assert_same(held, self.model)


def random_view(rng, flat, shape, may_broadcast):
    """A view of this shape, with its axes permuted, stepped, reversed or repeated."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, -1, 2, -3], len(shape))
    repeated = rng.random(len(shape)) < (0.15 if may_broadcast else 0)
    lengths = [1 if repeated[a] else shape[a] * abs(steps[a]) for a in order]
    first = rng.integers(0, 5)
    base = flat[first : first + int(np.prod(lengths))].reshape(lengths)
    view = base[(..., *(slice(None, None, steps[a]) for a in order))]
    return np.broadcast_to(view.transpose(np.argsort(order)), shape)


def assign(view, values):
    view.flags.writeable = True
    view[...] = values.copy()
