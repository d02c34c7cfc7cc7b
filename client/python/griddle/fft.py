"""`numpy.fft` on the daemon. `float32` and `complex64` stay in single precision."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.fft import fftfreq, rfftfreq
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from griddle._arrays import Deferred, DeviceArray, Operand, OperandLike, Shaped
from griddle._base.tables import (
    MAX_FFT_AXES,
    NormWord,
)
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_operand
from griddle._jobs.steps import step
from griddle._ops.creation import progression
from griddle._ops.gather import gathered
from griddle._transport.connection import Map

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

Norm = NormWord | None
Axes = Sequence[int] | None
#: In a list, -1 is the input's length, and None what a transform of that axis alone would take.
Lengths = Sequence[int | None] | None

_OPPOSITE_NORM: dict[Norm, Norm] = {
    None: "forward",
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}


def _as_signal(a: OperandLike, method: str, norm: Norm) -> Operand:
    signal = as_operand(a)
    _opposite(norm)
    if method == "rfft" and signal.dtype.kind == "c":
        raise TypeError(f"a real transform needs real input, not {signal.dtype}")
    return signal


def _opposite(norm: Norm) -> Norm:
    if norm not in _OPPOSITE_NORM:
        raise ValueError(f'invalid norm {norm!r}; it should be "backward", "ortho" or "forward"')
    return _OPPOSITE_NORM[norm]


def _length(method: str, n: int | None, items: int) -> int:
    if n is not None:
        return operator.index(n)
    return 2 * (items - 1) if method == "irfft" else items


def _transformed(
    method: str, x: Operand, axes: list[int], sizes: list[int], norm: Norm
) -> Deferred:
    shape = list(x.shape)
    for axis, size in zip(axes, sizes, strict=True):
        if size < 1:
            raise ValueError(f"invalid number of FFT data points ({size}) specified")
        shape[axis] = size
    if method == "rfft":
        shape[axes[-1]] = sizes[-1] // 2 + 1
    fields: Map = {"axes": tuple(axes), "size": tuple(sizes), "norm": norm}
    return step(method, {"in": x}, fields, tuple(shape))


def _along_one(method: str, a: OperandLike, n: int | None, axis: int, norm: Norm, out: Out) -> Any:
    signal = _as_signal(a, method, norm)
    along = normalize_axis_index(axis, signal.ndim)
    size = _length(method, n, signal.shape[along])
    return deliver(_transformed(method, signal, [along], [size], norm), signal, out)


def _along_many(method: str, a: OperandLike, s: Lengths, axes: Axes, norm: Norm, out: Out) -> Any:
    signal = _as_signal(a, method, norm)
    if axes is None:
        axes = range(-(signal.ndim if s is None else len(s)), 0)
    along = [normalize_axis_index(axis, signal.ndim) for axis in axes]
    if s is None:
        s = [signal.shape[axis] for axis in along[:-1]]
        s += [_length(method, None, signal.shape[axis]) for axis in along[-1:]]
    elif len(s) != len(along):
        raise ValueError("shape and axes have different lengths")

    if not along:
        if method in ("rfft", "irfft"):
            raise IndexError("a real transform needs at least one axis")
        return deliver(_copied(signal), signal, out)

    methods = ["ifft" if method.startswith("i") else "fft"] * (len(along) - 1) + [method]
    asked = [signal.shape[axis] if n == -1 else n for n, axis in zip(s, along, strict=True)]
    passes = list(zip(methods, along, asked, strict=True))
    if len(set(along)) == len(along) <= MAX_FFT_AXES:
        sizes = [_length(each, n, signal.shape[axis]) for each, axis, n in passes]
        return deliver(_transformed(method, signal, along, sizes, norm), signal, out)
    # In NumPy's order, which matters where an axis comes twice with two sizes.
    x = signal
    for each, axis, n in passes if method == "irfft" else reversed(passes):
        x = result = _transformed(each, x, [axis], [_length(each, n, x.shape[axis])], norm)
    return deliver(result, signal, out)


def _copied(x: Operand) -> Deferred:
    return step("copy", {"in": x}, {})


@operation
def fft(
    a: OperandLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.fft`."""
    return _along_one("fft", a, n, axis, norm, out)


@operation
def ifft(
    a: OperandLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.ifft`."""
    return _along_one("ifft", a, n, axis, norm, out)


@operation
def rfft(
    a: OperandLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.rfft`."""
    return _along_one("rfft", a, n, axis, norm, out)


@operation
def irfft(
    a: OperandLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.irfft`."""
    return _along_one("irfft", a, n, axis, norm, out)


@operation
def fft2(
    a: OperandLike, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.fft2`."""
    return _along_many("fft", a, s, axes, norm, out)


@operation
def ifft2(
    a: OperandLike, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.ifft2`."""
    return _along_many("ifft", a, s, axes, norm, out)


@operation
def rfft2(
    a: OperandLike, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.rfft2`."""
    return _along_many("rfft", a, s, axes, norm, out)


@operation
def irfft2(
    a: OperandLike, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.irfft2`."""
    return _along_many("irfft", a, s, axes, norm, out)


@operation
def fftn(
    a: OperandLike, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.fftn`."""
    return _along_many("fft", a, s, axes, norm, out)


@operation
def ifftn(
    a: OperandLike, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.ifftn`."""
    return _along_many("ifft", a, s, axes, norm, out)


@operation
def rfftn(
    a: OperandLike, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.rfftn`."""
    return _along_many("rfft", a, s, axes, norm, out)


@operation
def irfftn(
    a: OperandLike, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.irfftn`."""
    return _along_many("irfft", a, s, axes, norm, out)


@operation
def hfft(
    a: OperandLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.hfft`."""
    bins = _as_signal(a, "irfft", norm)
    if isinstance(bins, np.ndarray):
        return irfft(bins.conj(), n, axis, _opposite(norm), out)
    # The daemon cannot conjugate, but that only makes the result run backwards.
    along = normalize_axis_index(axis, bins.ndim)
    size = _length("irfft", n, bins.shape[along])
    backwards = _transformed("irfft", bins, [along], [size], _opposite(norm))
    return deliver(gathered(backwards, progression(0, -1, size), along, "wrap"), bins, out)


@operation
def ihfft(
    a: OperandLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Any:
    """As `numpy.fft.ihfft`."""
    signal = _as_signal(a, "rfft", norm)
    if isinstance(signal, np.ndarray) and not isinstance(out, Shaped):
        bins = rfft(signal, n, axis, _opposite(norm), out)
        return np.conjugate(bins, out=bins)
    # The daemon cannot conjugate, but these bins are also the first half of an inverse transform.
    along = normalize_axis_index(axis, signal.ndim)
    size = _length("ifft", n, signal.shape[along])
    whole = _transformed("ifft", signal, [along], [size], norm)
    return deliver(gathered(whole, progression(0, 1, size // 2 + 1), along, "wrap"), signal, out)


def _rolled_by_halves(x: DeviceArray | Deferred, axes: int | Axes, direction: int) -> Any:
    chosen = (
        range(x.ndim) if axes is None else normalize_axis_tuple(axes, x.ndim, allow_duplicate=True)
    )
    if isinstance(x, Deferred):
        x._check_length_is_known("shifting")
    result = None
    for axis in chosen:
        length = x.shape[axis]
        indices = progression(-direction * (length // 2), 1, length)
        result = gathered(x if result is None else result, indices, axis, "wrap")
    return deliver(_copied(x) if result is None else result, x, None)


@operation
def fftshift(x: OperandLike, axes: int | Axes = None) -> Any:
    """As `numpy.fft.fftshift`, which does the work for an array on the host."""
    if isinstance(x, Shaped):
        return _rolled_by_halves(x, axes, 1)
    return np.fft.fftshift(x, axes)


@operation
def ifftshift(x: OperandLike, axes: int | Axes = None) -> Any:
    """As `numpy.fft.ifftshift`, which does the work for an array on the host."""
    if isinstance(x, Shaped):
        return _rolled_by_halves(x, axes, -1)
    return np.fft.ifftshift(x, axes)
