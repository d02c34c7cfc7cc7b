"""Power spectra of frames."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from griddle._arrays import OperandLike, signal_of, splits_a_pair
from griddle._base.tables import (
    WindowWord,
)
from griddle._jobs.calls import Out, deliver, operation
from griddle._jobs.operands import as_operand
from griddle._jobs.steps import step
from griddle._transport.connection import Map


def _positive(value: Any, what: str) -> int:
    if (number := operator.index(value)) < 1:
        raise ValueError(f"{what} must be 1 or more, not {number}")
    return number


@operation
def spectrum(
    a: OperandLike,
    size: int,
    *,
    hop: int | None = None,
    window: WindowWord | None = "hann",
    average: int | bool | np.bool_ | None = False,
    axis: int | None = None,
    iq: bool | None = None,
    shift: bool = False,
    db: bool = False,
    out: Out = None,
) -> Any:
    """`abs(fft(frame * window))**2` for frames of `size` samples that start `hop` apart.

    The result's axes are the other axes, frames and bins; real samples give one side. `average` is
    a number of frames, or True for one mean of all. With `iq`, integers are I, Q pairs as radios
    write them. `shift` puts frequency 0 in the middle, and `db` gives decibels.

    A named array that was put from a recording knows its time axis and whether it has pairs, and
    those are the defaults. Results keep the time axis, and one that was computed from pairs needs
    `iq`. For any other array the defaults are the last axis and no pairs.
    """
    if not isinstance(window, str | None):
        raise TypeError(f"window must be the name of one, not {type(window).__name__}")
    samples = as_operand(a)
    signal = signal_of(samples)
    if axis is None:
        axis = -1 if signal.time_axis is None else signal.time_axis
    if iq is None:
        if splits_a_pair(samples):
            raise ValueError("this view begins inside an I, Q pair; slice it at an even index")
        if signal.is_from_pairs:
            raise ValueError(
                "this array was computed from I, Q pairs; "
                "pass iq=True if it still holds pairs, or iq=False"
            )
        iq = signal.iq
    along = normalize_axis_index(axis, samples.ndim)
    size = _positive(size, "size")
    hop = size if hop is None else _positive(hop, "hop")
    fields: Map = {"size": size, "hop": hop, "axis": along, "window": window or "none"}
    fields |= {"iq": bool(iq), "shift": bool(shift), "db": bool(db)}

    frames = max(0, (samples.shape[along] // (2 if iq else 1) - size) // hop + 1)
    rows = [frames]
    if average is True or average is np.True_:
        fields["average"], rows = True, []
    elif average is not None and average is not False and average is not np.False_:
        fields["average"] = _positive(average, "average")
        rows = [frames // fields["average"]]
    bins = size if iq or samples.dtype.kind == "c" else size // 2 + 1
    shape = (*samples.shape[:along], *samples.shape[along + 1 :], *rows, bins)
    return deliver(step("spectrum", {"in": samples}, fields, shape), samples, out)
