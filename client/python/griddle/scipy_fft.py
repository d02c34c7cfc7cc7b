"""A backend for `scipy.fft`, and so for the parts of `scipy.signal` that call it.

    with scipy.fft.set_backend(griddle.scipy_fft):
        ...

What the daemon lacks is left to SciPy: the cosine, sine and Hankel transforms, `hfft2` and
`hfftn` with their inverses, long doubles, plans, and other libraries' arrays. So are wrong
arguments, to which SciPy then gives its own errors.
"""

import operator
import os
import sys
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

import griddle.fft
from griddle._base.dtypes import Array
from griddle.errors import GriddleError, OutOfMemoryError

__ua_domain__ = "numpy.scipy.fft"

_ALONG_ONE = {"fft", "ifft", "rfft", "irfft", "hfft", "ihfft"}
_ALONG_TWO = {"fft2", "ifft2", "rfft2", "irfft2"}
_ALONG_ANY = {"fftn", "ifftn", "rfftn", "irfftn"}
_MOST_DIMENSIONS = 32


def install() -> None:
    """Makes this the backend of the whole process, with SciPy's own behind it."""
    import scipy.fft

    scipy.fft.register_backend("scipy")
    this_module: Any = sys.modules[__name__]
    scipy.fft.set_global_backend(this_module)


def _signal(x: object, workers: int | None, plan: object) -> Array:
    if plan is not None or not isinstance(x, np.ndarray | list | tuple):
        raise TypeError("not for the daemon")
    if workers is not None and (operator.index(workers) == 0 or -workers > (os.cpu_count() or 1)):
        raise ValueError("not a number of workers")
    signal = np.asanyarray(x)
    if signal.ndim > _MOST_DIMENSIONS:
        raise TypeError("not for the daemon")
    return signal


def _along_one(
    function: Callable[..., Array],
    /,
    x: object,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: object = None,
) -> Array:
    return function(_signal(x, workers, plan), n, axis, norm)


def _listed(value: Any) -> list[int] | None:
    if value is None:
        return None
    items: Any = [value] if isinstance(value, Number) else value
    return [operator.index(item) for item in items]


def _along_many(
    function: Callable[..., Array],
    /,
    x: object,
    s: object = None,
    axes: object = ...,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: object = None,
) -> Array:
    signal = _signal(x, workers, plan)
    if axes is ...:
        axes = (-2, -1) if function.__name__ in _ALONG_TWO else None
    lengths, along = _listed(s), _listed(axes)
    if not signal.ndim or [] in (lengths, along):
        raise ValueError("no axis")
    if along and len({axis % signal.ndim for axis in along}) < len(along):
        raise ValueError("SciPy refuses an axis that comes twice")
    return function(signal, lengths, along, norm)


def __ua_function__(method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    name = method.__name__
    if name not in _ALONG_ONE | _ALONG_TWO | _ALONG_ANY:
        return NotImplemented
    try:
        adapter = _along_one if name in _ALONG_ONE else _along_many
        return adapter(getattr(griddle.fft, name), *args, **kwargs)
    except OutOfMemoryError:
        return NotImplemented
    except (TypeError, ValueError, IndexError) as refusal:
        # One that never reached the daemon is about the client, and SciPy would hide it.
        if isinstance(refusal, GriddleError) and refusal.timing is None:
            raise
        return NotImplemented
