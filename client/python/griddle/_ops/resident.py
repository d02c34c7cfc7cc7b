"""Putting arrays on the device, naming them and fetching them."""

import numpy as np

from griddle._arrays import DeviceArray, Name, OperandLike, splits_a_pair
from griddle._base.dtypes import Array
from griddle._client import Client, current_client
from griddle._jobs.calls import compute, run
from griddle._jobs.job import Job, NewArray
from griddle._ops.chains import defer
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
    signal = NO_SIGNAL if splits_a_pair(source) else source._signal
    target = NewArray(name, bool(public), signal.to_wire())
    client = run(job := Job([(source, target)]))
    storage: Handle | Name | None = target.handle
    if name is not None:
        # A lookup could find what someone else has put there since.
        [(_, role)] = job.targets
        written = (job.reply["steps"][-1] if "steps" in job.reply else job.reply)[role]
        storage = Name(written["user"], name.rpartition("/")[2], written["version"])
    assert storage
    return DeviceArray(client, storage, source.dtype, source.shape, 0, signal)


def download(array: DeviceArray, out: Array | None) -> Array:
    to = np.empty(array.shape, array.dtype) if out is None else out
    compute([defer(array)], [to], False, "same_kind")
    return to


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
    signal = Signal.from_wire(entry.get("signal") or {})
    return DeviceArray(client, name, np.dtype(entry["dtype"]), tuple(entry["shape"]), 0, signal)
