"""Putting arrays on the device, naming them, copying them and fetching them."""

from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from griddle._arrays import Deferred, DeviceArray, Name, OperandLike, Shaped, splits_a_pair
from griddle._base import views
from griddle._base.dtypes import Array, dtype_named, is_inexact
from griddle._client import Client, current_client
from griddle._jobs.calls import Out, compute, deliver, operation, owner_of, run
from griddle._jobs.job import Job, NewArray
from griddle._jobs.operands import as_exact, as_operand
from griddle._jobs.steps import step
from griddle._ops.chains import chain, defer
from griddle._signals import NO_SIGNAL, Signal
from griddle._transport.connection import Handle, Map
from griddle._transport.session import Session


def put(a: OperandLike, name: str | None = None, *, public: bool = False) -> DeviceArray:
    """Copies an array to the device.

    With a `name` it outlives this process and replaces any of that name. Only if it is also
    `public` can other users read it, as "UID/NAME".
    """
    if public and name is None:
        raise ValueError("only a named array can be public")
    source = defer(a)
    if source._is_counted:
        # A name needs its shape before the request that writes it runs.
        computed: DeviceArray = chain(source, resident=True)
        return computed if name is None else put(computed, name, public=public)
    signal = NO_SIGNAL if splits_a_pair(source) else source._signal
    target = NewArray(name, bool(public), signal.to_wire() if name else None)
    client = run(job := Job([(source, target)]))
    storage: Handle | Name | None = target.handle
    if name is not None:
        # A lookup could find what someone else has put there since.
        written = job.reply_about(target)
        storage = Name(written["user"], name.rpartition("/")[2], written["version"])
    assert storage
    return DeviceArray(client, storage, source.dtype, source.shape, 0, signal)


def download(array: DeviceArray, out: Array | None) -> Array:
    to = np.empty(array.shape, array.dtype) if out is None else out
    compute([defer(array)], [to], False, "same_kind")
    return to


@operation
def copy(a: OperandLike, out: Out = None) -> Any:
    """The items of `a` in a new array in C order, or in `out`, wherever that lies."""
    items = as_exact(a)
    result = step("copy", {"in": items}, {})
    if splits_a_pair(items):
        result._signal = NO_SIGNAL
    return deliver(result, items, out)


@operation
def broadcast_to(array: OperandLike, shape: SupportsIndex | Iterable[SupportsIndex]) -> Any:
    """As `numpy.broadcast_to`: a read-only view that repeats items."""
    if isinstance(array, Deferred):
        raise TypeError("a Deferred has no views; broadcast the array first, and then defer it")
    lengths: Any = shape
    if not isinstance(array, DeviceArray):
        return np.broadcast_to(array, lengths)
    # NumPy checks the shapes, on a stand-in that takes no memory.
    wanted = np.broadcast_to(np.broadcast_to(False, array.shape), lengths).shape
    view = array._view(views.broadcast(array.shape, array.strides, wanted))
    view._is_writeable = False
    return view


def assign(array: DeviceArray, values: OperandLike) -> None:
    if not array._is_writeable:
        raise ValueError("assignment destination is read-only")
    if isinstance(values, Deferred):
        chain(values, out=array)
        return
    # Floats round any integer, but other dtypes must get each one exactly or refuse it.
    source = as_operand(values) if is_inexact(array.dtype) else as_exact(values)
    assert not isinstance(source, Deferred)
    if not isinstance(source, Shaped) and array.dtype != source.dtype:
        # From `values`, so that NumPy refuses a Python integer that the dtype does not hold.
        source = np.asarray(values, array.dtype)
    # As in NumPy, the values may have extra leading axes of length 1.
    while source.ndim > array.ndim and len(source) == 1:
        source = source[0, ...]
    if source.shape != array.shape:
        if not isinstance(source, DeviceArray):
            # Each value is uploaded once, and the device repeats it.
            with (owner_of([array]) or current_client()).use():
                source = put(source)
        source = broadcast_to(source, array.shape)
    copy(source, out=array)


def lookup(name: str) -> DeviceArray:
    """The array that has this name now. Once that is replaced, using it raises StaleArrayError."""
    client = current_client()
    return _described(client, _ask_about_names(client, "lookup", {"name": name}))


def named_arrays(*, all: bool = False) -> list[DeviceArray]:
    """This user's named arrays; with `all` the public ones too, and for root every one."""
    client = current_client()
    result = _ask_about_names(client, "list", {"all": bool(all)})
    return [_described(client, entry) for entry in result["arrays"]]


def remove(name: str) -> None:
    """Removes a named array, once the jobs that use it have ended."""

    def attempt(session: Session) -> Map:
        connection = session.connection
        connection.settle_abandoned_writes()
        return connection.commit(lambda: connection.call("remove", {"name": name}))

    current_client()._run(attempt)


def _ask_about_names(client: Client, method: str, parameters: Map) -> Map:
    def attempt(session: Session) -> Map:
        session.connection.settle_abandoned_writes()
        return session.connection.call(method, parameters)

    return client._run(attempt)


def _described(client: Client, entry: Map) -> DeviceArray:
    name = Name(entry["user"], entry["name"], entry["version"])
    dtype, signal = dtype_named(entry["dtype"]), Signal.from_wire(entry.get("signal") or {})
    return DeviceArray(client, name, dtype, tuple(entry["shape"]), 0, signal)
