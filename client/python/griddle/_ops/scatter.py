"""Writing or tallying items by their indices or their bins."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import NO_BYTES, Deferred, DeviceArray, Operand, OperandLike
from griddle._base.dtypes import FLOAT64, INT64, UINT64, DType, Shape, name_of, native
from griddle._base.last_call import last_call
from griddle._base.tables import CombineWord, ModeWord
from griddle._expressions.functions import apply
from griddle._expressions.nodes import Value, cast
from griddle._expressions.promotion import RANKS
from griddle._jobs.calls import Out, compute, deliver, operation
from griddle._jobs.operands import as_exact, as_integers, as_operand
from griddle._jobs.steps import accumulated, step
from griddle._ops.creation import progression
from griddle._ops.evaluation import NO_OPERAND, Domain, computed, repeated, with_dtype
from griddle._ops.gather import gathered
from griddle._ops.reduce import folded
from griddle._ops.sort import orderable
from griddle._transport.connection import Map


def _fitted(values: OperandLike, dtype: DType | None, places: Shape) -> Operand:
    """One item for each place or one for all, in the dtype if there is one."""
    if dtype is not None and type(values) in (bool, int, float, complex):
        # As in NumPy's arithmetic, a Python number takes the dtype, if that is of its kind.
        values = np.asarray(values, np.result_type(dtype, values))
    items = as_exact(values)
    if dtype is not None:
        if RANKS.get(items.dtype.kind, RANKS["f"]) > RANKS.get(dtype.kind, RANKS["f"]):
            raise TypeError(f"cannot scatter {items.dtype} into {dtype}; cast the values first")
        items = with_dtype(items, dtype)
    if items.shape == places or (items.size == 1 and items.ndim <= len(places)):
        return items
    if (each := repeated(items, places)).shape != places:
        raise ValueError(f"the values have the shape {items.shape}, and their places {places}")
    return each


def _with_slices(length: int, values: Shape, index_ndim: int, axis: int) -> Shape:
    """A result that has this length along the axis, and the values' other axes."""
    along = normalize_axis_index(axis, max(len(values) - index_ndim, 0) + 1)
    return (*values[:along], length, *values[along + index_ndim :])


def scatter(
    values: OperandLike,
    indices: OperandLike,
    length: SupportsIndex | Iterable[SupportsIndex] | None = None,
    op: CombineWord = "set",
    *,
    axis: int | None = None,
    mode: ModeWord = "raise",
    base: OperandLike | None = None,
    out: Out = None,
) -> Any:
    """The reverse of `take`: `result[indices] = values`, or as `numpy.add.at` and its like.

    The result begins as `base`, else as `out`, else as the identity of `op` with this `length` or
    shape. With an `axis`, one length is that axis's, and the values give the others. Where "set"
    meets an index twice, the last value wins. The result lies where the first array among `base`,
    the values and the indices does.
    """
    if as_exact(indices).dtype.kind == "b":
        raise TypeError("scatter takes positions and not a mask; use flatnonzero(mask), or where")
    where = as_integers(indices, "indices")
    kept = as_exact(base) if base is not None else as_operand(out) if out is not None else None
    lengths: Any = length
    if kept is None and length is None:
        raise TypeError("scatter needs a length, a base or an out")
    shape = np.empty(lengths, NO_BYTES).shape if kept is None or length is not None else kept.shape
    if kept is None and axis is not None and np.ndim(lengths) == 0:
        shape = _with_slices(shape[0], as_exact(values).shape, where.ndim, axis)
    if kept is not None and kept.shape != shape:
        raise ValueError(f"the length gives the shape {shape}, but base or out has {kept.shape}")

    options: Map = {"combine": op} | ({} if mode == "raise" else {"mode": mode})
    places = where.shape
    if axis is not None:
        options["axis"] = along = normalize_axis_index(axis, len(shape))
        places = shape[:along] + places + shape[along + 1 :]
    items = _fitted(values, None if kept is None else native(kept.dtype), places)
    inputs = {"in": orderable(items) if op in ("min", "max") else items, "indices": where}
    dtype = native(items.dtype)
    if kept is None:
        options["clear"], dtype = True, accumulated(dtype, op)
    else:
        inputs["base"] = kept
    first = next(each for each in (base, values, where) if not (each is None or np.isscalar(each)))
    home = first if isinstance(first, DeviceArray) else NO_OPERAND
    return deliver(step("scatter", inputs, options, shape, dtype), home, out)


class _Call:
    """One that may first fetch a few numbers on which its steps depend. Its timing has both."""

    _fetching: tuple[Sequence[Mapping[str, Any]], int] | None = None

    def fetch(self, results: list[Deferred], need: str) -> list[Any]:
        if results[0]._is_held:
            raise TypeError(f"{need}, since the items of a deferred array are not known")
        numbers = compute(results, [None] * len(results), False, "same_kind")
        self._fetching = last_call.get()
        return numbers

    def deliver(self, result: Deferred, first: Operand, out: Out) -> Any:
        value = deliver(result, first, out)
        if (before := self._fetching) and (after := last_call.get()):
            last_call.set(([*before[0], *after[0]], before[1] + after[1]))
        return value


def _bin_count(call: _Call, items: Operand) -> int:
    """As unsigned integers, the negative ones are the greatest."""
    if not items.size:
        return 0
    if isinstance(items, np.ndarray):
        greatest, has_negative = int(items.max()), items.min() < 0
    else:
        domain = Domain()
        found = folded(domain, domain.read(items), "max", dtype=UINT64)
        greatest = int(call.fetch([found], "bincount needs a length")[0])
        has_negative = items.dtype.kind == "i" and greatest >= 2**63
    if has_negative:
        raise ValueError("bincount takes no negative items")
    return greatest + 1


@operation
def bincount(
    x: OperandLike,
    /,
    weights: OperandLike | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    out: Out = None,
) -> Any:
    """As `numpy.bincount`. With a `length`, which every item must be below, it need not find the
    greatest item first, and so can be part of a chain."""
    given = as_exact(x)
    items = with_dtype(given, INT64) if given.dtype.kind == "b" else as_integers(x, "the items")
    if items.ndim != 1:
        raise ValueError(f"bincount takes items with one axis, not the shape {items.shape}")
    if min(operator.index(minlength), operator.index(length or 0)) < 0:
        raise ValueError("minlength and length cannot be negative")
    added: Operand = np.ones((), INT64)
    if weights is not None:
        added = with_dtype(as_operand(weights), FLOAT64)
        if added.shape != items.shape:
            raise ValueError(f"the weights have the shape {added.shape}, and x {items.shape}")
    call = _Call()
    if length is None:
        length = _bin_count(call, given)
    elif items.dtype.kind == "i":
        # A scatter would count a negative index from the end.
        items = with_dtype(items, UINT64)
    shape = np.empty(max(length, minlength), NO_BYTES).shape
    inputs, options = {"in": added, "indices": items}, {"combine": "sum", "clear": True}
    return call.deliver(step("scatter", inputs, options, shape, native(added.dtype)), given, out)


def _edges(call: _Call, items: Operand, bins: Any, span: Any) -> Operand:
    """NumPy works them out, from the least and the greatest item if it needs those."""
    if isinstance(bins, DeviceArray | Deferred):
        return orderable(bins)
    if isinstance(items, np.ndarray):
        sample = items
    elif isinstance(bins, str):
        raise TypeError(f"bins={bins!r} needs the items on the host; give a number of bins")
    elif span is None and not np.ndim(bins) and items.size:
        domain = Domain()
        ends = [folded(domain, domain.read(items), op) for op in ("min", "max")]
        sample = np.array(call.fetch(ends, "histogram needs a range or edges"))
    else:
        sample = np.empty(0, items.dtype)
    if not isinstance(bins, str) and (span is not None or np.ndim(bins)):
        sample = np.empty(0, sample.dtype)
    usual = {"bool": np.uint8, "bfloat16": np.float32}.get(name_of(sample.dtype), sample.dtype)
    return np.histogram_bin_edges(sample.astype(usual, copy=False), bins, span)


def _density(counts: Operand, edges: Operand) -> Deferred:
    def per_width(count: Value, low: Value, high: Value, total: Value) -> Value:
        width = cast(apply("subtract", high, low), "float64")
        return apply("divide", apply("divide", count, width), total)

    domain = Domain()
    lows, highs = (gathered(edges, progression(n, 1, edges.size - 1), mode="clip") for n in (0, 1))
    return computed(per_width, counts, lows, highs, folded(domain, domain.read(counts), "sum"))


def histogram(
    a: OperandLike,
    bins: OperandLike | str = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: OperandLike | None = None,
    *,
    out: Out = None,
) -> tuple[Any, Any]:
    """As `numpy.histogram`. The edges are a NumPy array, unless they were given as another kind."""
    items = orderable(as_operand(a))
    inputs, dtype = {"in": items}, INT64
    if weights is not None:
        inputs["values"] = added = as_operand(weights)
        if added.shape != items.shape:
            raise ValueError(f"the weights have the shape {added.shape}, and a {items.shape}")
        dtype = native(added.dtype)
    call = _Call()
    inputs["edges"] = edges = _edges(call, items, bins, range)
    totals = step("histogram", inputs, {}, (max(edges.size - 1, 0),), accumulated(dtype, "sum"))
    result = _density(totals, edges) if density else with_dtype(totals, dtype)
    assert isinstance(result, Deferred)
    return call.deliver(result, items, out), edges
