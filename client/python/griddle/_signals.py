"""What is known of a recording beyond its numbers, and how much of that a result keeps.

The rules are those of the `griddle` command, under "Recordings" in griddle(1).
"""

from typing import TYPE_CHECKING, NamedTuple

from griddle._base.views import Strides, View
from griddle._transport.connection import Map

if TYPE_CHECKING:
    from griddle._arrays import Step


class Signal(NamedTuple):
    time_axis: int | None = None
    iq: bool | None = None
    rate: float | None = None
    #: Whether it was computed from I, Q pairs, which only the caller can tell are still pairs.
    is_from_pairs: bool = False

    @classmethod
    def from_wire(cls, fields: Map) -> "Signal":
        return cls(fields.get("time_axis"), fields.get("iq"), fields.get("rate"))

    def to_wire(self) -> Map:
        fields = {"time_axis": self.time_axis, "iq": self.iq, "rate": self.rate}
        return {key: value for key, value in fields.items() if value is not None}

    def of_view(self, view: View, base_strides: Strides, is_packed: bool) -> "Signal":
        # Without a time axis, a rate is that of the last axis.
        timed = len(base_strides) - 1 if self.time_axis is None else self.time_axis
        time_axis = rate = None
        if timed in view.axes:
            time_axis = view.axes.index(timed)
            step = view.strides[time_axis] // (base_strides[timed] or 1)
            rate = self.rate / step if self.rate and step > 0 else None
            if self.time_axis is None and not (rate and time_axis < len(view.axes) - 1):
                time_axis = None
        if self.iq and not is_packed:
            return Signal(time_axis, None, rate, is_from_pairs=True)
        return self._replace(time_axis=time_axis, rate=rate)

    def reshaped(self) -> "Signal":
        return self._replace(time_axis=None)

    def after(self, step: "Step") -> "Signal":
        """That of the result which the step makes of an input with this one."""
        if step.method == "copy":
            return self
        time_axis, rate = self._timing_after(step)
        is_from_pairs = step.method != "spectrum" and bool(self.iq or self.is_from_pairs)
        return Signal(time_axis, None, rate, is_from_pairs)

    def _timing_after(self, step: "Step") -> tuple[int | None, float | None]:
        method, shape, time_axis = step.method, step.inputs["in"].shape, self.time_axis
        last = len(shape) - 1
        # Without a time axis, a rate is that of the last axis.
        timed = last if time_axis is None else time_axis
        axis = step.options.get("axis", last)
        keeps_axes = "axis" in step.options or len(shape) == 1
        reordered_rate = None if axis == timed else self.rate

        if method == "scan" and keeps_axes:
            return time_axis, self.rate
        if method in ("sort", "argsort"):
            return time_axis, reordered_rate
        if method == "map" and step.outputs["out"][1] == shape:
            return time_axis, self.rate
        if "per_line" in step.options:
            return time_axis, reordered_rate
        if method == "gather" and keeps_axes:
            # The axes of the indices take the place of the one that they pick along.
            added = step.inputs["indices"].ndim - 1
            if time_axis is not None and axis < time_axis:
                time_axis += added
            if axis != timed or not added:
                return time_axis, reordered_rate
        if method in ("fft", "rfft") and timed in step.options["axes"]:
            return time_axis, self.rate
        if method in ("ifft", "irfft"):
            # An inverse that crops or pads the frequencies resamples.
            samples = step.outputs["out"][1][timed]
            is_whole = shape[timed] in (samples, samples // 2 + 1 if method == "irfft" else samples)
            return time_axis, self.rate if is_whole else None
        return None, None


NO_SIGNAL = Signal()
