"""The two kinds of array that are not NumPy's: on the device, and not computed yet."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, SupportsIndex, TypeVar

import numpy as np
import numpy.typing as npt

from griddle._base.dtypes import Array, DType, Shape
from griddle._base.locks import no_fork
from griddle._signals import NO_SIGNAL, Signal
from griddle._transport.connection import Connection, Handle, Map
from griddle.errors import _error

if TYPE_CHECKING:
    from griddle._client import Client

Same = TypeVar("Same", bound="Shaped")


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
        """A view of the same items, as NumPy's."""
        stand_in: Any = np.broadcast_to(False, self.shape)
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
    replaced, and can be pickled. An index or a slice of the first axis gives a view, and
    `copy.copy` a new array without a name.
    """

    __slots__ = ("_client", "_offset", "_storage")
    _WAY_TO_VALUES = "its get() gives a NumPy array"

    def __init__(
        self,
        client: "Client | None",
        storage: Handle | Name,
        dtype: DType,
        shape: Shape,
        offset: int = 0,
        signal: Signal = NO_SIGNAL,
    ) -> None:
        self._client, self._storage, self._offset = client, storage, offset
        self.dtype, self.shape, self._signal = dtype, shape, signal

    @property
    def name(self) -> str | None:
        return self._storage.name if isinstance(self._storage, Name) else None

    def get(self, out: Array | None = None) -> Array:
        """Copies the array to the host."""
        # That module is built on this one.
        with no_fork:
            from griddle._ops.resident import download

        return download(self, out)

    def __copy__(self) -> "DeviceArray":
        with no_fork:
            from griddle._ops.resident import put

        return put(self)

    def __deepcopy__(self, memo: object) -> "DeviceArray":
        return self.__copy__()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an array on the device cannot be had without a copy")
        return np.asarray(self.get(), dtype)

    def __getitem__(self, index: SupportsIndex | slice) -> "DeviceArray":
        if not isinstance(index, slice | SupportsIndex) or isinstance(index, bool):
            raise TypeError("a DeviceArray takes one index or slice; use griddle.take or get()")
        rows, row_shape = range(len(self)), self.shape[1:]
        if isinstance(index, slice):
            chosen = rows[index]
            if chosen.step != 1:
                raise IndexError("a slice of a DeviceArray must have a step of 1")
            first, shape, signal = chosen.start, (len(chosen), *row_shape), self._signal
        elif -len(rows) <= (position := operator.index(index)) < len(rows):
            first, shape, signal = rows[position], row_shape, self._signal.of_row()
        else:
            raise IndexError(f"index {position} is out of bounds for axis 0 with size {len(rows)}")
        offset = self._offset + first * math.prod(row_shape) * self.dtype.itemsize
        return DeviceArray(self._client, self._storage, self.dtype, shape, offset, signal)

    def __iter__(self) -> Iterator[Any]:
        """Gives views of the rows, or as in NumPy the items of a flat array as scalars."""
        if self.ndim == 1:
            return iter(self.get())
        return (self[row] for row in range(len(self)))

    def _with_shape(self, shape: Shape) -> "DeviceArray":
        signal = self._signal if shape == self.shape else self._signal.reshaped()
        return DeviceArray(self._client, self._storage, self.dtype, shape, self._offset, signal)

    def _overlaps(self, other: "DeviceArray") -> bool:
        end = min(self._offset + self.nbytes, other._offset + other.nbytes)
        return self._storage == other._storage and max(self._offset, other._offset) < end

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._storage, Handle):
            raise TypeError("only a named DeviceArray can be pickled; give griddle.put a name")
        return DeviceArray, (
            None,
            self._storage,
            self.dtype,
            self.shape,
            self._offset,
            self._signal,
        )

    def __repr__(self) -> str:
        named = f", name={self.name!r}" if self.name else ""
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}{named})"

    def _place(self, connection: Connection) -> Map:
        storage = self._storage
        if isinstance(storage, Handle):
            if storage.connection is connection:
                return {"array": storage.id, "offset": self._offset}
            if ending := storage.connection.ending:
                raise _error("stale_handle", f"{self!r} is gone: {ending['message']}")
            raise _error("invalid", f"{self!r} belongs to another Client")
        name = f"{storage.user}/{storage.name}"
        return {"name": name, "version": storage.version, "offset": self._offset}


class Step:
    """One operation. `outputs` has the dtype and shape of each result, by its key on the wire.

    The values of `options` are hashable."""

    __slots__ = ("greatest_index", "inputs", "method", "options", "outputs")

    def __init__(
        self,
        method: str,
        inputs: "dict[str, Operand]",
        options: Map,
        outputs: dict[str, tuple[DType, Shape]],
    ) -> None:
        self.method, self.inputs, self.options, self.outputs = method, inputs, options, outputs
        #: If its results are indices, none is greater.
        self.greatest_index = 0


class Deferred(Shaped):
    """An array that `chain` will compute, from `defer` or an operation on another."""

    __slots__ = ("_is_held", "_role", "_source")
    _WAY_TO_VALUES = "pass it to griddle.chain"

    def __init__(
        self,
        source: "Step | Array | DeviceArray",
        role: str,
        dtype: DType,
        shape: Shape,
        is_held: bool,
        signal: Signal = NO_SIGNAL,
    ) -> None:
        self._source, self._role, self.dtype, self.shape = source, role, dtype, shape
        # Operations are made of deferred steps too, and run them unless the caller deferred one.
        self._is_held = is_held
        self._signal = signal

    def _with_shape(self, shape: Shape) -> "Deferred":
        source = self._source if isinstance(self._source, Step) else self._source.reshape(shape)
        signal = self._signal if shape == self.shape else self._signal.reshaped()
        return Deferred(source, self._role, self.dtype, shape, self._is_held, signal)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(f"a Deferred has no values yet; {self._WAY_TO_VALUES}")

    def __array_function__(self, *_: object) -> NoReturn:
        """`numpy.array_equal` would take a refusal by `__array__` for a difference."""
        self.__array__()

    def __repr__(self) -> str:
        return f"Deferred(shape={self.shape}, dtype={self.dtype})"


Operand = Array | DeviceArray | Deferred
OperandLike = npt.ArrayLike | DeviceArray | Deferred


def signal_of(operand: Operand) -> Signal:
    return operand._signal if isinstance(operand, Shaped) else NO_SIGNAL


def splits_a_pair(operand: Operand) -> bool:
    """Whether it is a view of I, Q pairs that begins with a Q."""
    source = operand._source if isinstance(operand, Deferred) else operand
    if not isinstance(source, DeviceArray) or not source._signal.iq:
        return False
    return source._offset // source.dtype.itemsize % 2 == 1
