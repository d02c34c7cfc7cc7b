"""The two kinds of array that are not NumPy's: on the device, and not computed yet.

Pickles name this module, so its classes must stay in it.
"""

import math
from collections.abc import Iterable, Iterator
from types import EllipsisType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, SupportsIndex, TypeVar

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from griddle._base import views
from griddle._base.dtypes import Array, DType, Shape
from griddle._base.locks import no_fork
from griddle._base.tables import OPERATIONS
from griddle._base.views import Strides, View
from griddle._signals import NO_SIGNAL, Signal
from griddle._transport.connection import Connection, Handle, Map
from griddle.errors import _error

if TYPE_CHECKING:
    from griddle._client import Client

Same = TypeVar("Same", bound="Shaped")
BasicIndex = SupportsIndex | slice | EllipsisType | None
#: An array of this dtype has a shape and takes no memory.
NO_BYTES = np.dtype([])
COUNTING_METHODS = {method for method, row in OPERATIONS.items() if "COUNTS" in row.traits}
#: The key among a step's inputs of the array that it fills a part of.
WHOLE = "whole"


class Shaped:
    __slots__ = ("_signal", "dtype", "shape")
    dtype: DType
    shape: Shape
    _signal: Signal
    _WAY_TO_VALUES: ClassVar[str]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __bool__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} has no truth value; {self._WAY_TO_VALUES}")

    def _refuse_comparison(self, other: object) -> NoReturn:
        """Python would compare identities, and call that the answer."""
        raise TypeError(f"a {type(self).__name__} cannot be compared; {self._WAY_TO_VALUES}")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = _refuse_comparison

    def reshape(self: Same, *shape: SupportsIndex | Iterable[SupportsIndex]) -> Same:
        """As NumPy's: a view if the strides allow one, and otherwise a copy."""
        stand_in: Any = np.empty(self.shape, NO_BYTES)
        return self._with_shape(stand_in.reshape(*shape).shape)

    def ravel(self: Same) -> Same:
        return self._with_shape((self.size,))

    def _with_shape(self: Same, shape: Shape) -> Same:
        raise NotImplementedError


class Name(NamedTuple):
    """One version of a named array."""

    user: int
    name: str
    version: int


class DeviceArray(Shaped):
    """An array in the daemon's device memory, from `put`, `lookup` or a job on another.

    One without a name is freed with its last view. One with a name stays until it is removed or
    replaced, and can be pickled. Basic indexing, `T`, `transpose` and `swapaxes` give views where
    NumPy does.
    """

    __slots__ = ("_client", "_is_writeable", "_offset", "_storage", "_strides")
    _WAY_TO_VALUES = "its get() gives a NumPy array"

    def __init__(
        self,
        client: "Client | None",
        storage: Handle | Name,
        dtype: DType,
        shape: Shape,
        offset: int = 0,
        signal: Signal = NO_SIGNAL,
        strides: Strides | None = None,
        is_writeable: bool = True,
    ) -> None:
        self._client, self._storage, self._offset = client, storage, offset
        self.dtype, self.shape, self._signal = dtype, shape, signal
        #: None for C order, since the daemon neither batches nor cuts a job that has strides.
        self._strides = strides
        self._is_writeable = is_writeable

    @property
    def name(self) -> str | None:
        return self._storage.name if isinstance(self._storage, Name) else None

    @property
    def strides(self) -> Strides:
        return self._strides or views.packed_strides(self.shape, self.dtype.itemsize)

    def get(self, out: Array | None = None) -> Array:
        """Copies the array to the host."""
        # That module is built on this one.
        with no_fork:
            from griddle._ops.resident import download

        return download(self, out)

    def set(self, values: "OperandLike") -> None:
        """Overwrites the items, as `array[...] = values` does in NumPy."""
        with no_fork:
            from griddle._ops.resident import assign

        assign(self, values)

    def copy(self) -> "DeviceArray":
        """A new array in C order, without a name."""
        with no_fork:
            from griddle._ops.resident import put

        return put(self)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> "DeviceArray":
        return self.copy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an array on the device cannot be had without a copy")
        return np.asarray(self.get(), dtype)

    def __getitem__(self, index: BasicIndex | tuple[BasicIndex, ...]) -> "DeviceArray":
        if type(index) is slice and self.shape and not self._strides and self._signal == NO_SIGNAL:
            # A run of whole rows is the commonest view, and needs none of the general rules.
            rows, row_shape = range(self.shape[0])[index], self.shape[1:]
            if rows.step == 1:
                shift = rows.start * math.prod(row_shape) * self.dtype.itemsize
                return self._alias((len(rows), *row_shape), self._offset + shift, NO_SIGNAL, None)
        view = self._view(views.indexed(self.shape, self.strides, index))
        if view.shape or views.has_ellipsis(index):
            return view
        # NumPy gives a scalar here. With a view, `a[i], a[j] = a[j], a[i]` would lose an item.
        item = view.copy()
        item._is_writeable = False
        return item

    def __setitem__(
        self, index: BasicIndex | tuple[BasicIndex, ...], values: "OperandLike"
    ) -> None:
        self._view(views.indexed(self.shape, self.strides, index)).set(values)

    @property
    def T(self) -> "DeviceArray":
        return self.transpose()

    def transpose(self, *axes: Any) -> "DeviceArray":
        """A view with the axes in this order, or reversed if none are given."""
        given = axes[0] if len(axes) == 1 else axes or None
        order = range(self.ndim)[::-1] if given is None else normalize_axis_tuple(given, self.ndim)
        if len(order) != self.ndim:
            raise ValueError(f"the axes {given} do not match an array of {self.ndim} dimensions")
        return self._view(views.permuted(self.shape, self.strides, order))

    def swapaxes(self, axis1: int, axis2: int) -> "DeviceArray":
        first, second = (normalize_axis_index(axis, self.ndim) for axis in (axis1, axis2))
        order = list(range(self.ndim))
        order[first], order[second] = second, first
        return self.transpose(order)

    def ravel(self) -> "DeviceArray":
        """As NumPy's: a view if the array is in C order, and otherwise a copy."""
        return (self.copy() if self._strides else self)._with_shape((self.size,))

    def __iter__(self) -> Iterator[Any]:
        """Gives views of the rows, or as in NumPy the items of a flat array as scalars."""
        if self.ndim == 1:
            return iter(self.get())
        return (self[row] for row in range(len(self)))

    def _view(self, view: View) -> "DeviceArray":
        shape, strides, _, shift = view
        is_packed = views.is_packed(shape, strides, self.dtype.itemsize)
        signal = self._signal
        if signal != NO_SIGNAL:
            signal = signal.of_view(view, self.strides, is_packed)
        # An empty slice may begin outside the array.
        offset = 0 if 0 in shape else self._offset + shift
        return self._alias(shape, offset, signal, None if is_packed else strides)

    def _alias(
        self, shape: Shape, offset: int, signal: Signal, strides: Strides | None
    ) -> "DeviceArray":
        client, storage = self._client, self._storage
        return DeviceArray(
            client, storage, self.dtype, shape, offset, signal, strides, self._is_writeable
        )

    def _view_with_shape(self, shape: Shape) -> "DeviceArray | None":
        strides = None
        if self._strides:
            strides = views.reshaped_strides(self.shape, self._strides, shape)
            if strides is None:
                return None
        signal = self._signal if shape == self.shape else self._signal.reshaped()
        return self._alias(shape, self._offset, signal, strides)

    def _with_shape(self, shape: Shape) -> "DeviceArray":
        view = self._view_with_shape(shape)
        return self.copy()._with_shape(shape) if view is None else view

    def _span(self) -> tuple[int, int]:
        """The bytes from the lowest item to the end of the highest."""
        if not self._strides:
            return self._offset, self._offset + self.nbytes
        low, high = views.extent(self.shape, self._strides, self.dtype.itemsize)
        return self._offset + low, self._offset + high

    def _overlaps(self, other: "DeviceArray") -> bool:
        """Whether the spans do. Items that only lie among each other count too."""
        if self._storage != other._storage:
            return False
        (begin, end), (other_begin, other_end) = self._span(), other._span()
        return max(begin, other_begin) < min(end, other_end)

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._storage, Handle):
            raise TypeError("only a named DeviceArray can be pickled; give griddle.put a name")
        layout = self.dtype, self.shape, self._offset, self._signal, self._strides
        return DeviceArray, (None, self._storage, *layout, self._is_writeable)

    def __repr__(self) -> str:
        named = f", name={self.name!r}" if self.name else ""
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}{named})"

    def _place(self, connection: Connection) -> Map:
        """Where it lies, as the keys of an operand."""
        storage = self._storage
        place: Map
        if not isinstance(storage, Handle):
            place = {"name": f"{storage.user}/{storage.name}", "version": storage.version}
        elif storage.connection is connection:
            place = {"array": storage.id}
        elif ending := storage.connection.ending:
            raise _error("stale_handle", f"{self!r} is gone: {ending['message']}")
        else:
            raise _error("invalid", f"{self!r} belongs to another Client")
        place["offset"] = self._offset
        if self._strides:
            place["shape"], place["strides"] = self.shape, self._strides
        return place


class Step:
    """One operation. `outputs` has the dtype and shape of each result, by its key on the wire.

    The values of `options` are hashable."""

    __slots__ = (
        "follows_count",
        "greatest_index",
        "inputs",
        "is_counted",
        "method",
        "options",
        "outputs",
        "part",
    )

    def __init__(
        self,
        method: str,
        inputs: "dict[str, Operand]",
        options: Map,
        outputs: dict[str, tuple[DType, Shape]],
        follows_count: bool = False,
    ) -> None:
        self.method, self.inputs, self.options, self.outputs = method, inputs, options, outputs
        #: If its results are indices, none is greater.
        self.greatest_index = 0
        #: Whether the device decides how long its results are, because it counts them or reads a
        #: result that was counted. The shapes in `outputs` are then the largest that could come.
        self.is_counted = follows_count or method in COUNTING_METHODS
        self.follows_count = follows_count
        #: If it only fills a part of its input `WHOLE`, which is then its result: the part's
        #: `offset`, `shape` and any `strides`.
        self.part: Map | None = None

    def takes_own_count(self, role: str) -> bool:
        """Whether this output has a row for each of the things that the step counts."""
        return self.method in COUNTING_METHODS and role != "inverse_out"


class Deferred(Shaped):
    """An array that `chain` will compute, from `defer` or an operation on another.

    If its length depends on the data, as after `nonzero`, its `shape` is the largest that it can
    have.
    """

    __slots__ = ("_is_counted", "_is_held", "_role", "_source")
    _WAY_TO_VALUES = "pass it to griddle.chain"

    def __init__(
        self,
        source: "Step | Array | DeviceArray",
        role: str,
        dtype: DType,
        shape: Shape,
        is_held: bool,
        signal: Signal = NO_SIGNAL,
        is_counted: bool = False,
    ) -> None:
        self._source, self._role, self.dtype, self.shape = source, role, dtype, shape
        # Operations are made of deferred steps too, and run them unless the caller deferred one.
        self._is_held = is_held
        self._signal, self._is_counted = signal, is_counted

    def _check_length_is_known(self, need: str) -> None:
        if self._is_counted:
            raise TypeError(
                f"{need} needs a length that is not known until the chain has run; "
                "compute its input first, with griddle.chain(..., resident=True)"
            )

    def __len__(self) -> int:
        self._check_length_is_known("len()")
        return super().__len__()

    def _with_shape(self, shape: Shape) -> "Deferred":
        if shape == self.shape:
            return self
        self._check_length_is_known("reshaping")
        source = self._source
        if not isinstance(source, Step):
            if (view := _view_with_shape(source, shape)) is not None:
                source = view
            else:
                # The array is read when the chain runs, so the copy is a step of that.
                source = Step("copy", {"in": source}, {}, {"out": (self.dtype, self.shape)})
        signal = self._signal.reshaped()
        return Deferred(source, self._role, self.dtype, shape, self._is_held, signal)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(f"a Deferred has no values yet; {self._WAY_TO_VALUES}")

    def __array_function__(self, *_: object) -> NoReturn:
        """`numpy.array_equal` would take a refusal by `__array__` for a difference."""
        self.__array__()

    def __repr__(self) -> str:
        return f"Deferred(shape{'<=' if self._is_counted else '='}{self.shape}, dtype={self.dtype})"


Operand = Array | DeviceArray | Deferred
OperandLike = npt.ArrayLike | DeviceArray | Deferred


def _view_with_shape(array: Array | DeviceArray, shape: Shape) -> Array | DeviceArray | None:
    if isinstance(array, DeviceArray):
        return array._view_with_shape(shape)
    if array.flags.c_contiguous or views.reshaped_strides(array.shape, array.strides, shape):
        return array.reshape(shape)
    return None


def signal_of(operand: Operand) -> Signal:
    return operand._signal if isinstance(operand, Shaped) else NO_SIGNAL


def reshaped(operand: Operand, shape: Shape) -> Operand:
    """For a step to read. Unlike `reshape`, it never runs a job of its own."""
    if shape == operand.shape:
        return operand
    if isinstance(operand, np.ndarray):
        return operand.reshape(shape)
    if isinstance(operand, DeviceArray) and operand._strides:
        operand = Deferred(operand, "out", operand.dtype, operand.shape, False, operand._signal)
    return operand._with_shape(shape)


def flat(operand: Operand) -> Operand:
    """Its items in one line, for a step to read."""
    if isinstance(operand, DeviceArray) and operand._strides:
        return reshaped(operand, (operand.size,))
    return operand.ravel()


def is_counted(operand: Operand) -> bool:
    return isinstance(operand, Deferred) and operand._is_counted


def splits_a_pair(operand: Operand) -> bool:
    """Whether it is a view of I, Q pairs that begins with a Q."""
    source = operand._source if isinstance(operand, Deferred) else operand
    if not isinstance(source, DeviceArray) or not source._signal.iq:
        return False
    return source._offset // source.dtype.itemsize % 2 == 1
