"""Which daemon runs a task, and what happens when it cannot."""

import functools
import itertools
import math
import os
import random
import sys
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import dask

from griddle._client import Client, chosen_client
from griddle._transport.address import listening_devices
from griddle.errors import DaemonLostError, GriddleError

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

PATIENCE_S = 60.0
FIRST_PAUSE_S = 0.01
LONGEST_PAUSE_S = 1.0

_turns = itertools.count()


def _worker_name() -> str:
    if "distributed" not in sys.modules:
        raise ValueError("griddle.sockets has {worker}, and this task runs on no worker")
    return str(sys.modules["distributed"].get_worker().name)


def _listed(key: str) -> list[str]:
    value = dask.config.get(key, None)
    if value is None:
        return []
    return [str(item) for item in (value if isinstance(value, list | tuple) else [value])]


@functools.cache
def _client(socket: str | None, device: int) -> Client:
    client = Client(socket, device=device)
    # A task should try the other daemons, and not wait for this one to come back.
    client._restart_patience_s = 0
    return client


def _clients() -> list[Client]:
    sockets = [
        path.replace("{worker}", _worker_name()) if "{worker}" in path else path
        for path in _listed("griddle.sockets")
    ]
    devices = [int(device) for device in _listed("griddle.devices")]
    if not sockets and not devices and (chosen := chosen_client()):
        return [chosen]
    if not sockets and (named := os.environ.get("GRIDDLE_SOCKET")):
        sockets = [named]
    if sockets:
        return [_client(path, 0) for path in sockets]
    return [_client(None, device) for device in devices or listening_devices() or [0]]


def on_a_daemon(
    function: Callable[Arguments, Answer], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Answer:
    """Takes the daemons in turn. `function` may be called again, so it must change no input."""
    clients, pause_s, deadline = _clients(), FIRST_PAUSE_S, math.inf
    patience_s = float(dask.config.get("griddle.patience", PATIENCE_S))
    # Workers that start together should not all begin with the same GPU.
    first = (os.getpid() + next(_turns)) % len(clients)
    clients = clients[first:] + clients[:first]
    while True:
        for client in clients:
            try:
                with client.use():
                    return function(*args, **kwargs)
            except GriddleError as failure:
                may_pass = failure.retryable or isinstance(failure, DaemonLostError)
                deadline = min(deadline, time.monotonic() + patience_s)
                if not may_pass or (client is clients[-1] and time.monotonic() >= deadline):
                    raise
        # Tasks that each hold a part of the memory must not come back in step.
        time.sleep(random.SystemRandom().uniform(0, pause_s))
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
