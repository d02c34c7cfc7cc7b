"""Scan, sort, gather and FFT on a warm GPU daemon, with NumPy's names and answers.

    import griddle
    griddle.cumsum([1, 2, 3])  # array([1, 3, 6])

This process never loads CUDA, so it starts at once and may fork.
"""

import importlib
from typing import TYPE_CHECKING

from griddle._base import locks as _locks

__version__ = "0.1.0"

# The package speaks the daemon's protocol itself, and shares no code with libgriddle. Its layers
# each import only those before them: _base, errors, _transport, _client, _arrays, _jobs, _ops. On
# top, `fft` has more operations, and `dask` builds task graphs whose tasks are ordinary calls.
#
# A script that runs for a tenth of a second should import only what it uses.
_HOMES = {
    "_arrays": "Deferred DeviceArray",
    "_ops.chains": "chain defer",
    "_client": "Client current_client set_default_client status",
    "_transport.empty": "empty",
    "_futures": "Future submit",
    "_ops.gather": "take",
    "_ops.intervals": "interval_expand interval_gather interval_move interval_scatter",
    "_transport.options": "options",
    "_ops.resident": "broadcast_to copy lookup named_arrays put remove",
    "_ops.nonzero": "argwhere flatnonzero nonzero",
    "_ops.scan": "cumprod cumsum cumulative_prod cumulative_sum scan",
    "_ops.search": "searchsorted",
    "_ops.sort": "argsort lexsort sort sort_by_key",
    "_ops.spectrum": "spectrum",
    "_timing": "Timing last_timing",
}

if TYPE_CHECKING:
    from griddle import fft, scipy_fft
    from griddle._arrays import Deferred, DeviceArray
    from griddle._client import Client, current_client, set_default_client, status
    from griddle._futures import Future, submit
    from griddle._ops.chains import chain, defer
    from griddle._ops.gather import take
    from griddle._ops.intervals import (
        interval_expand,
        interval_gather,
        interval_move,
        interval_scatter,
    )
    from griddle._ops.nonzero import argwhere, flatnonzero, nonzero
    from griddle._ops.resident import broadcast_to, copy, lookup, named_arrays, put, remove
    from griddle._ops.scan import cumprod, cumsum, cumulative_prod, cumulative_sum, scan
    from griddle._ops.search import searchsorted
    from griddle._ops.sort import argsort, lexsort, sort, sort_by_key
    from griddle._ops.spectrum import spectrum
    from griddle._timing import Timing, last_timing
    from griddle._transport.empty import empty
    from griddle._transport.options import options
    from griddle.errors import (
        DaemonLostError,
        DeniedError,
        GriddleError,
        IndexOutOfRangeError,
        InvalidError,
        NoDaemonError,
        OutOfMemoryError,
        StaleArrayError,
        TimedOutError,
        UnknownNameError,
    )
else:

    def _module(name: str) -> object:
        with _locks.no_fork:
            return importlib.import_module(f"griddle.{name}")

    def __getattr__(name: str) -> object:
        if name in ("errors", "fft", "scipy_fft"):
            return _module(name)
        if name not in __all__:
            raise AttributeError(f"module 'griddle' has no attribute {name!r}")
        home = next((home for home, names in _HOMES.items() if name in names.split()), "errors")
        globals()[name] = value = getattr(_module(home), name)
        return value

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Client",
    "DaemonLostError",
    "Deferred",
    "DeniedError",
    "DeviceArray",
    "Future",
    "GriddleError",
    "IndexOutOfRangeError",
    "InvalidError",
    "NoDaemonError",
    "OutOfMemoryError",
    "StaleArrayError",
    "TimedOutError",
    "Timing",
    "UnknownNameError",
    "argsort",
    "argwhere",
    "broadcast_to",
    "chain",
    "copy",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "current_client",
    "defer",
    "empty",
    "fft",
    "flatnonzero",
    "interval_expand",
    "interval_gather",
    "interval_move",
    "interval_scatter",
    "last_timing",
    "lexsort",
    "lookup",
    "named_arrays",
    "nonzero",
    "options",
    "put",
    "remove",
    "scan",
    "scipy_fft",
    "searchsorted",
    "set_default_client",
    "sort",
    "sort_by_key",
    "spectrum",
    "status",
    "submit",
    "take",
]
