"""What a call raises when the daemon refuses it, fails it or cannot be reached.

Where NumPy has an exception for the same mistake, the class here is one of those too.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from griddle._base.locks import no_fork

if TYPE_CHECKING:
    from griddle._timing import Timing


class GriddleError(Exception):
    """`code` is the protocol's word for the cause, or `no_daemon` or `daemon_lost`."""

    code: str = "invalid"
    retryable: bool = False
    #: Whether the job may have written part of its result.
    outputs_undefined: bool = False
    timing: "Timing | None" = None
    #: If a counted result did not fit its capacity: the number of its step, and its items.
    _lacked: tuple[int, int] | None = None

    def __str__(self) -> str:
        # KeyError would put the sentence in quotes.
        return Exception.__str__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without one of its own, Dask cannot carry a subclass of MemoryError from a worker.
        return type(self), self.args, self.__dict__


class InvalidError(GriddleError, ValueError):
    """A wrong value, dtype, shape or list of segments."""


class IndexOutOfRangeError(GriddleError, IndexError):
    """An index or an interval does not fit its array."""


class OutOfMemoryError(GriddleError, MemoryError):
    """The job does not fit: for now if `retryable`, and else at all."""


class UnknownNameError(GriddleError, KeyError):
    """There is no such named array, or it is another user's and private."""


class StaleArrayError(GriddleError, ReferenceError):
    """A resident array was replaced, or was lost with its connection or its daemon."""


class _LostArrayError(StaleArrayError, UnknownNameError):
    """A job was given an array whose name the daemon has lost."""


class DeniedError(GriddleError, PermissionError):
    """This user may not do that, or the socket is not to be trusted."""


class TimedOutError(GriddleError, TimeoutError):
    """The call did not end in time, or the daemon did not greet us in time."""


class NoDaemonError(GriddleError, ConnectionError):
    """No daemon answers, and none could be started."""


class DaemonLostError(GriddleError, ConnectionError):
    """The daemon died, stopped or lost its GPU, and the call could not be run again."""


_CLASSES: dict[str, type[GriddleError]] = {
    "invalid": InvalidError,
    "bad_segments": InvalidError,
    "index_out_of_range": IndexOutOfRangeError,
    "out_of_memory": OutOfMemoryError,
    "too_large": OutOfMemoryError,
    "unknown_name": UnknownNameError,
    "stale_handle": StaleArrayError,
    "denied": DeniedError,
    "timed_out": TimedOutError,
    "no_daemon": NoDaemonError,
    "daemon_lost": DaemonLostError,
    "device_lost": DaemonLostError,
    "stopping": DaemonLostError,
}


def _error(code: str, message: str, retryable: bool = False) -> GriddleError:
    error = _CLASSES.get(code, GriddleError)(message)
    error.code = code
    error.retryable = retryable
    return error


def _error_from_wire(fields: Mapping[str, Any]) -> GriddleError:
    error = _error(fields["code"], fields["message"], fields["retryable"])
    error.outputs_undefined = fields.get("outputs") == "undefined"
    if "count" in fields:
        error._lacked = fields.get("step", 0), fields["count"]
    if "timing" in fields:
        with no_fork:
            from griddle._timing import Timing

        error.timing = Timing._from_replies([fields["timing"]], wall_ns=0)
    return error
