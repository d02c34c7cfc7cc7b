"""Expressions, reductions, scans, sorts and FFTs on a warm GPU daemon, with NumPy's answers.

    import griddle
    griddle.cumsum([1, 2, 3])  # array([1, 3, 6])

This process never loads CUDA, so it starts at once and may fork.
"""

import importlib
from typing import TYPE_CHECKING

from griddle._base import locks as _locks

__version__ = "0.1.0"

# The package speaks the daemon's protocol itself, and shares no code with libgriddle. Its layers
# each import only those before them: _base, errors, _transport, _client, _arrays, _jobs,
# _expressions, _ops. On top, `fft` has more operations, and `dask` builds task graphs whose tasks
# are ordinary calls.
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
    "_ops.creation": "arange concatenate full",
    "_ops.elementwise": "astype map where",
    "_ops.group": "group_by isin unique",
    "_ops.reduce": "dot reduce vecdot",
    "_ops.reductions": (
        "all any argmax argmin count_nonzero max mean min nanargmax nanargmin nanmax nanmean "
        "nanmin nanprod nanstd nansum nanvar prod std sum var"
    ),
    "_ops.scatter": "bincount histogram scatter",
    "_ops.select": "compress runs select",
    "_ops.take_along": "take_along_axis",
    "_ops.top": "kth median nanmedian nanpercentile nanquantile percentile quantile top_k",
    "_timing": "Timing last_timing",
}
# These are left out of `__all__`, so that `from griddle import *` does not hide Python's own.
_LIKE_BUILTINS = ["all", "any", "map", "max", "min", "sum"]

if TYPE_CHECKING:
    from griddle import fft, scipy_fft
    from griddle._arrays import Deferred, DeviceArray
    from griddle._client import Client, current_client, set_default_client, status
    from griddle._futures import Future, submit
    from griddle._ops.chains import chain, defer
    from griddle._ops.creation import arange, concatenate, full
    from griddle._ops.elementwise import astype, where
    from griddle._ops.elementwise import map as map
    from griddle._ops.gather import take
    from griddle._ops.group import group_by, isin, unique
    from griddle._ops.intervals import (
        interval_expand,
        interval_gather,
        interval_move,
        interval_scatter,
    )
    from griddle._ops.nonzero import argwhere, flatnonzero, nonzero
    from griddle._ops.reduce import dot, reduce, vecdot
    from griddle._ops.reductions import all as all
    from griddle._ops.reductions import any as any
    from griddle._ops.reductions import (
        argmax,
        argmin,
        count_nonzero,
        mean,
        nanargmax,
        nanargmin,
        nanmax,
        nanmean,
        nanmin,
        nanprod,
        nanstd,
        nansum,
        nanvar,
        prod,
        std,
        var,
    )
    from griddle._ops.reductions import max as max
    from griddle._ops.reductions import min as min
    from griddle._ops.reductions import sum as sum
    from griddle._ops.resident import broadcast_to, copy, lookup, named_arrays, put, remove
    from griddle._ops.scan import cumprod, cumsum, cumulative_prod, cumulative_sum, scan
    from griddle._ops.scatter import bincount, histogram, scatter
    from griddle._ops.search import searchsorted
    from griddle._ops.select import compress, runs, select
    from griddle._ops.sort import argsort, lexsort, sort, sort_by_key
    from griddle._ops.spectrum import spectrum
    from griddle._ops.take_along import take_along_axis
    from griddle._ops.top import (
        kth,
        median,
        nanmedian,
        nanpercentile,
        nanquantile,
        percentile,
        quantile,
        top_k,
    )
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
        if name not in __dir__():
            raise AttributeError(f"module 'griddle' has no attribute {name!r}")
        home = next((home for home, names in _HOMES.items() if name in names.split()), "errors")
        globals()[name] = value = getattr(_module(home), name)
        return value

    def __dir__() -> list[str]:
        return __all__ + _LIKE_BUILTINS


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
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "astype",
    "bincount",
    "broadcast_to",
    "chain",
    "compress",
    "concatenate",
    "copy",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "current_client",
    "defer",
    "dot",
    "empty",
    "fft",
    "flatnonzero",
    "full",
    "group_by",
    "histogram",
    "interval_expand",
    "interval_gather",
    "interval_move",
    "interval_scatter",
    "isin",
    "kth",
    "last_timing",
    "lexsort",
    "lookup",
    "mean",
    "median",
    "named_arrays",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "nonzero",
    "options",
    "percentile",
    "prod",
    "put",
    "quantile",
    "reduce",
    "remove",
    "runs",
    "scan",
    "scatter",
    "scipy_fft",
    "searchsorted",
    "select",
    "set_default_client",
    "sort",
    "sort_by_key",
    "spectrum",
    "status",
    "std",
    "submit",
    "take",
    "take_along_axis",
    "top_k",
    "unique",
    "var",
    "vecdot",
    "where",
]
