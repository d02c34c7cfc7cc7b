"""Fixtures for the tests of the Python client."""

import griddle
import pytest


@pytest.fixture
def small_daemon(start_daemon, backend):
    """Its staging buffers take 2 MiB, so that modest arrays go by every route."""
    daemon = start_daemon(backend, pinned_bytes="8M", device_bytes="64M", pool_floor_bytes=0)
    with griddle.Client(daemon.socket, copy_threads=3):
        yield daemon
