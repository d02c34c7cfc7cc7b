"""A connection with the buffers through which its calls stage ordinary arrays."""

import itertools
from collections.abc import Hashable
from typing import Any

from griddle._transport.connection import Connection
from griddle._transport.copying import Copier
from griddle._transport.options import TimedLock
from griddle._transport.shared import SharedMemory
from griddle.errors import GriddleError

LEAST_STAGING_BYTES = 256 << 10
# Fresh shared pages come at 1 GB/s, so a larger buffer would cost more than it saves.
MOST_STAGING_BYTES = 32 << 20
MOST_STAGINGS = 16
# The buffers stay pinned, so together they leave half of the user's limit to others.
FEWEST_STAGINGS, SHARES_OF_LIMIT = 2, 2


class StagingMemory(SharedMemory):
    #: Its buffer's id on the session's connection.
    id: int
    #: The requests that it has served.
    repeats: dict[Hashable, Any]


class Staging:
    """A call holds the lock, takes the memory, and puts that back if no job can still use it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.lock = TimedLock()
        self.memory: StagingMemory | None = None

    def take(self, size: int) -> StagingMemory | None:
        """Returns None if the daemon has no room to pin that much."""
        memory, self.memory = self.memory, None
        if memory is not None and len(memory) >= size:
            return memory
        del memory
        memory = StagingMemory(max(LEAST_STAGING_BYTES, 1 << (size - 1).bit_length()))
        if (number := memory.buffer.id_if_room(self._connection)) is None:
            return None
        memory.id, memory.repeats = number, {}
        return memory

    def put_back_after(self, failure: GriddleError, memory: StagingMemory) -> None:
        """Unless the daemon has answered, the job may still be running."""
        if failure.timing:
            self.memory = memory


class Session:
    def __init__(self, connection: Connection, copier: Copier) -> None:
        self.connection, self.copier = connection, copier
        budget = connection.hello["limits"]["pinned_bytes"] // SHARES_OF_LIMIT
        largest = 1 << ((budget // FEWEST_STAGINGS).bit_length() - 1)
        self.most_staging_bytes = min(MOST_STAGING_BYTES, largest)
        count = min(MOST_STAGINGS, budget // self.most_staging_bytes)
        self._stagings = [Staging(connection) for _ in range(count)]
        self._turns = itertools.cycle(self._stagings)

    def staging(self) -> Staging:
        """The first that is free, or else one to wait for."""
        for staging in self._stagings:
            if not staging.lock.locked():
                return staging
        return next(self._turns)
