"""Fourier transforms and spectra."""

from functools import partial
from typing import Any

import numpy as np

from shapes.chance import Chance
from shapes.inputs import Input
from shapes.job import Job, Ways, along

COMPLEX = ["complex64"] * 3 + ["complex128"]
REAL = ["float32"] * 5 + ["float64"] * 2 + ["int16"]


class Transform(Job):
    is_exact = False
    has_plans = True

    def __init__(self, chance: Chance) -> None:
        self.kind = chance.among("fft", "fft", "ifft", "rfft", "irfft")
        is_real = self.kind == "rfft" or (self.kind == "fft" and chance.one_in(6))
        dtype = chance.choice(REAL if is_real else COMPLEX)
        lengths = chance.shape(1, 2, 2, 2, 3, 3, 3, 4)
        axis_count = min(chance.among(1, 1, 2, 3), len(lengths))
        self.axes = sorted(chance.sample(range(len(lengths)), axis_count))
        self.sizes = [lengths[axis] for axis in self.axes]
        self.norm = chance.among("backward", "backward", "ortho", "forward")

        shape, fit = list(lengths), chance.among("", "", "", "", "padded", "padded", "cropped")
        if self.kind == "irfft":
            shape[self.axes[-1]] = self.sizes[-1] // 2 + 1
        for i, axis in enumerate(self.axes):
            if fit == "padded":
                shape[axis] -= chance.randint(1, shape[axis] // 2)
            elif fit == "cropped":
                self.sizes[i] = min(self.sizes[i], chance.length_near(0.6 * self.sizes[i]))
        self.inputs = [Input(dtype, tuple(shape))]
        sizes = (fit or self.kind == "irfft") and f"{fit} to {self.sizes}".strip()
        self.words = [self.kind, f"axes {self.axes}", sizes, self.norm != "backward" and self.norm]

    def _ways(self, library: Any, arrays: list[Any], convert: Any = lambda x: x) -> Ways:
        [items] = arrays
        if self.kind == "irfft":
            # cuFFT's result is undefined unless these bins have the symmetry of a real signal's.
            axis, size = self.axes[-1], self.sizes[-1]
            for position in [0] if size % 2 else [0, size // 2]:
                if position < items.shape[axis]:
                    items[along(axis, slice(position, position + 1))] = 0
        function = getattr(library.fft, f"{self.kind}n")
        yield lambda: function(convert(items), tuple(self.sizes), tuple(self.axes), self.norm)

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        return self._ways(griddle, arrays)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        return self._ways(xp, arrays)

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        if self.inputs[0].dtype == "int16":
            # Unlike NumPy, it would transform integers in single precision.
            return self._ways(torch, arrays, torch.Tensor.double)
        return self._ways(torch, arrays)


class Spectrum(Job):
    """The drawn count is that of the samples in all frames."""

    is_exact = False
    has_plans = True

    def __init__(self, chance: Chance) -> None:
        dtype = chance.among("float32", "float32", "complex64", "complex64", "float64")
        self.size = chance.length_between(64, min(16384, chance.fewest_items))
        self.hop = self.size // chance.among(1, 2, 4)
        self.frames, self.average = chance.count() // self.size, chance.one_in(2)
        self.function = "fft" if dtype == "complex64" else "rfft"
        self.hann = np.hanning(self.size + 1)[:-1].astype(np.finfo(dtype).dtype)
        self.inputs = [Input(dtype, ((self.frames - 1) * self.hop + self.size,))]
        self.words = ["spectrum", f"size {self.size}", f"hop {self.hop}", self.average and "mean"]

    def in_griddle(self, griddle: Any, arrays: list[Any]) -> Ways:
        yield partial(griddle.spectrum, arrays[0], self.size, hop=self.hop, average=self.average)

    def in_numpy(self, xp: Any, arrays: list[Any]) -> Ways:
        strides = (self.hop * arrays[0].itemsize, arrays[0].itemsize)
        frames = xp.lib.stride_tricks.as_strided(arrays[0], (self.frames, self.size), strides)
        yield partial(self._power, xp, frames, xp.asarray(self.hann))

    def in_torch(self, torch: Any, arrays: list[Any]) -> Ways:
        frames = arrays[0].unfold(0, self.size, self.hop)
        yield partial(self._power, torch, frames, torch.from_numpy(self.hann).to(frames.device))

    def _power(self, library: Any, frames: Any, window: Any) -> Any:
        power = abs(getattr(library.fft, self.function)(frames * window))
        power *= power
        return power.mean(0) if self.average else power
