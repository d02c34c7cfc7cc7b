"""The replies' timings and the wall time of this thread's last call.

Few callers ask for them, so only then is a Timing made, or `dataclasses` imported for it.
"""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

last_call: ContextVar[tuple[Sequence[Mapping[str, Any]], int] | None] = ContextVar(
    "last_call", default=None
)
