"""How long a call took."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from griddle._base.last_call import last_call

_SUMMED = ("queue_ns", "plan_ns", "h2d_ns", "kernel_ns", "d2h_ns", "device_ns")


@dataclass(frozen=True, kw_only=True)
class Timing:
    """Nanoseconds. For a call that took several requests, the phases are sums over them."""

    wall_ns: int
    total_ns: int
    queue_ns: int
    plan_ns: int
    h2d_ns: int
    kernel_ns: int
    d2h_ns: int
    device_ns: int
    clock: str
    batch: int
    fft_path: str | None

    @classmethod
    def _from_replies(cls, replies: Sequence[Mapping[str, Any]], wall_ns: int) -> "Timing":
        began_ns = min(reply["arrived_ns"] for reply in replies)
        ended_ns = max(reply["arrived_ns"] + reply["total_ns"] for reply in replies)
        return cls(
            wall_ns=wall_ns,
            total_ns=ended_ns - began_ns,
            clock=replies[0]["clock"],
            batch=max(reply["batch"] for reply in replies),
            fft_path=next((reply["fft_path"] for reply in replies if "fft_path" in reply), None),
            **{key: sum(reply[key] for reply in replies) for key in _SUMMED},
        )


def last_timing() -> Timing | None:
    """The timing of this thread's last job, or None if there was none or it failed."""
    call = last_call.get()
    return Timing._from_replies(*call) if call else None
