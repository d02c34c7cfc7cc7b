"""Which daemon a call goes to, and staying with it through forks and restarts."""

import contextlib
import contextvars
import functools
import operator
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from griddle._base.finalizers import WeakSet
from griddle._base.locks import no_fork
from griddle._transport.address import Address, named_address, system_address, user_address
from griddle._transport.connection import Connection
from griddle._transport.copying import Copier, usual_threads
from griddle._transport.options import TimedLock, deadline_after, job_options, run_until
from griddle._transport.session import Session
from griddle.errors import DaemonLostError, GriddleError, NoDaemonError, _error

if TYPE_CHECKING:
    from griddle._transport.submitted import Submitted

Answer = TypeVar("Answer")

# A daemon that is restarted by hand leaves a gap in which nothing listens.
RESTART_PATIENCE_S = 10.0
RECONNECT_S = 0.01


class Client:
    """A way to one daemon. It connects when first used, and again after a fork or a restart.

    `socket` is by default $GRIDDLE_SOCKET, else the user's daemon for GPU `device`, else the
    system's. With `start`, a user's daemon is started if there is neither. `timeout` is the seconds
    to wait for a daemon to be ready. `copy_threads` may help each call to copy large arrays.

    `with client:` sends the block's calls to it, and then closes it.
    """

    _restart_patience_s = RESTART_PATIENCE_S

    def __init__(
        self,
        socket: str | os.PathLike[str] | None = None,
        *,
        device: int = 0,
        start: bool = True,
        timeout: float = 60.0,
        copy_threads: int | None = None,
    ) -> None:
        self._device = operator.index(device)
        self._copy_threads = (
            usual_threads() if copy_threads is None else operator.index(copy_threads)
        )
        if self._device < 0 or self._copy_threads < 0:
            raise ValueError("device and copy_threads cannot be negative")
        if not 0 < timeout < 2**21:
            raise ValueError(f"timeout must be from 0 to 2**21 seconds, not {timeout}")
        self._address = None if socket is None else named_address(os.fspath(socket))
        self._start, self._timeout = start, timeout
        self._is_closed = self._has_connected = False
        self._uses: list[contextvars.Token[Client | None]] = []
        self._begin()
        _clients.add(self)

    def _begin(self) -> None:
        self._session: Session | None = None
        self._submitted: Submitted | None = None
        self._is_closing = False
        self._lock = TimedLock()

    def _after_fork(self) -> None:
        if self._session:
            self._session.connection.disown()
        self._begin()

    @contextlib.contextmanager
    def use(self) -> Iterator["Client"]:
        """Sends this thread's calls within the block to this client, and leaves it open."""
        token = _chosen.set(self)
        try:
            yield self
        finally:
            _chosen.reset(token)

    def __enter__(self) -> "Client":
        self._uses.append(_chosen.set(self))
        return self

    def __exit__(self, *_: object) -> None:
        _chosen.reset(self._uses.pop())
        self.close()

    def close(self) -> None:
        """Waits for submitted calls, and then frees all but named arrays.

        Within a submitted call it returns at once, and the client closes after the last of them.
        """
        with self._lock:
            self._is_closing = True
        if self._is_in_submitted_call():
            threading.Thread(target=self.close, name="griddle-close").start()
            return
        if self._submitted:
            self._submitted.finish()
        with self._lock:
            self._is_closed = True
            session, self._session = self._session, None
        if session:
            session.connection.close("the client was closed")

    def _submit(self, call: Callable[[], None]) -> None:
        with no_fork:
            from griddle._transport.submitted import Submitted

        with self._lock:
            self._check_open(may_be_closing=self._is_in_submitted_call())
            self._submitted = self._submitted or Submitted()
            self._submitted.add(call)

    def _is_in_submitted_call(self) -> bool:
        return self._submitted is not None and self._submitted.runs_this_thread()

    def _check_open(self, *, may_be_closing: bool) -> None:
        if self._is_closed or (self._is_closing and not may_be_closing):
            raise _error("invalid", "this Client is closed")

    def _connected(self) -> Session:
        session = self._session
        if session and session.connection.ending is None:
            return session
        with self._lock:
            self._check_open(may_be_closing=True)
            if not self._session or self._session.connection.ending:
                self._session = None
                self._session = Session(self._connect(), Copier(self._copy_threads))
                self._has_connected = True
            return self._session

    def _connect(self) -> Connection:
        if not self._address and (named := os.environ.get("GRIDDLE_SOCKET")):
            self._address = named_address(named)
        if not self._address:
            return self._discover()
        patience_s = min(self._timeout, self._restart_patience_s) if self._has_connected else 0
        deadline = time.monotonic() + patience_s
        while True:
            try:
                return Connection(self._address, self._timeout)
            except (NoDaemonError, DaemonLostError):
                if self._address.is_users_own and self._start:
                    return self._launch(self._address)
                if time.monotonic() >= deadline:
                    raise
            time.sleep(RECONNECT_S)

    def _discover(self) -> Connection:
        system = system_address(self._device)
        try:
            address = user_address(self._device)
        except GriddleError:
            if not os.path.lexists(system.path):
                raise
            address = system
        try:
            connection = Connection(address, self._timeout)
        except (NoDaemonError, DaemonLostError):
            if os.path.lexists(system.path):
                address, connection = system, Connection(system, self._timeout)
            elif self._start:
                connection = self._launch(address)
            else:
                message = f"no daemon is running on {address.path} or {system.path}"
                raise _error("no_daemon", message, True) from None
        self._address = address
        return connection

    def _launch(self, address: Address) -> Connection:
        # Most runs need neither it nor the modules that it imports.
        with no_fork:
            from griddle._transport.launch import launch

        return launch(address, self._timeout)

    def _run(
        self, attempt: Callable[[Session], Answer], may_repeat: Callable[[], bool] = lambda: True
    ) -> Answer:
        """Within the caller's timeout, if there is one."""
        if timeout_ns := job_options.get().get("timeout_ns"):
            end = deadline_after(timeout_ns)
            return run_until(end, functools.partial(self._try_twice, attempt, may_repeat))
        return self._try_twice(attempt, may_repeat)

    def _try_twice(
        self, attempt: Callable[[Session], Answer], may_repeat: Callable[[], bool]
    ) -> Answer:
        """If the daemon is lost, tries once more on its successor."""
        session = self._connected()
        try:
            return attempt(session)
        except DaemonLostError as loss:
            if not (loss.retryable and may_repeat()):
                raise
            try:
                session = self._connected()
            except GriddleError as failure:
                raise loss from failure
        return attempt(session)


_clients: WeakSet[Client] = WeakSet()
_chosen: contextvars.ContextVar[Client | None] = contextvars.ContextVar("client", default=None)
_default = _first_default = Client()


def current_client() -> Client:
    """The client to which this thread's calls go."""
    return _chosen.get() or _default


def chosen_client() -> Client | None:
    """The current client, if the program chose it."""
    client = current_client()
    return None if client is _first_default else client


def set_default_client(client: Client) -> None:
    """Sends the calls of all threads to it, except within another client's block."""
    global _default
    if not isinstance(client, Client):
        raise TypeError(f"expected a griddle.Client, not {type(client).__name__}")
    _default = client


def status() -> dict[str, Any]:
    """The daemon's backend, memory, counters and limits, as in `griddle status --all`."""
    result = current_client()._run(lambda on: on.connection.call("status", {}))
    del result["timing"]
    return result


def _after_fork() -> None:
    for client in _clients:
        client._after_fork()


os.register_at_fork(after_in_child=_after_fork)
