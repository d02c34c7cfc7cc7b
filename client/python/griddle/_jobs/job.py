"""Makes one request of a graph of steps.

A single call, a chain and a transform of many axes are all such graphs. A job orders the steps,
finds their inputs, and decides which results can go straight to their targets. The others go to
temporaries, and copies at the end deliver them.
"""

import sys
from collections.abc import Sequence

import numpy as np

from griddle._arrays import WHOLE, Deferred, DeviceArray, Step
from griddle._base.dtypes import NAMES, Array, DType, Shape, native
from griddle._base.tables import MAX_INPUTS, OPERATIONS
from griddle._transport.connection import Handle, Map
from griddle._transport.empty import memory_under
from griddle._transport.options import job_options

FURTHER_KEY = "then_by"
#: Some operands go into lists. Their roles are the list's key and a number.
LISTED_ROLES = {
    f"{key}{number}": (key, number)
    for key in (FURTHER_KEY, "more_in", "more_out")
    for number in range(MAX_INPUTS)
}
PLANNED_METHODS = {method for method, row in OPERATIONS.items() if "wait_for_plan" in row.options}


class NewArray:
    """A target that the job makes on the device."""

    __slots__ = ("handle", "name", "public", "signal")

    def __init__(
        self, name: str | None = None, public: bool = False, signal: Map | None = None
    ) -> None:
        self.name, self.public, self.signal = name, public, signal
        self.handle: Handle | None = None


class InReply:
    """A target that is the reply itself, which then holds the result's data."""


Target = Array | DeviceArray | NewArray | InReply
Key = tuple[Step, str]


def _checks_as_it_writes(step: Step) -> bool:
    return step.method == "gather" and "mode" not in step.options


def _may_find_a_fault(step: Step) -> bool:
    if step.method in ("gather", "scatter"):
        return "mode" not in step.options
    return not step.inputs.keys().isdisjoint(("segments", "edges", "q"))


def _first_writer(step: Step) -> Step:
    """The step that makes the array which this one fills a part of."""
    while step.part:
        whole = step.inputs[WHOLE]
        assert isinstance(whole, Deferred) and isinstance(whole._source, Step)
        step = whole._source
    return step


def _enter(fields: Map, role: str, operand: Map) -> None:
    if role in LISTED_ROLES:
        fields.setdefault(LISTED_ROLES[role][0], []).append(operand)
    else:
        fields[role] = operand


def _entry(fields: Map, role: str) -> Map:
    key, number = LISTED_ROLES.get(role, (role, None))
    entry: Map = fields[key] if number is None else fields[key][number]
    return entry


def _copy_of(result: Deferred) -> Step:
    layout = result.dtype, result.shape
    return Step("copy", {"in": result}, {}, {"out": layout}, result._is_counted)


def _may_overlap(array: Array | DeviceArray, target: Target) -> bool:
    if isinstance(array, np.ndarray):
        return isinstance(target, np.ndarray) and np.may_share_memory(array, target)
    return isinstance(target, DeviceArray) and array._overlaps(target)


class Job:
    __slots__ = (
        "inputs",
        "may_end_early",
        "may_have_written",
        "most_rows",
        "reply",
        "steps",
        "targets",
    )
    #: Once it has run: its result.
    reply: Map

    def __init__(self, wanted: Sequence[tuple[Deferred, Target]]) -> None:
        self.steps: dict[Step, None] = {}
        #: By their `id`, so that an array that several steps read moves once.
        self.inputs: dict[int, Array | DeviceArray] = {}
        self.targets: dict[Key, tuple[Target, DType, Shape]] = {}
        self.may_have_written = False
        #: The rows that each counting step gets room for, if it could need them.
        self.most_rows = sys.maxsize
        #: Whether its request has the call's timeout, and is cancelled if the call is given up.
        self.may_end_early = True
        for result, target in wanted:
            step, role = result._source, result._role
            if isinstance(step, Step) and step.part:
                # Only a new array can be made by one step and then filled by others.
                self._add(step)
                is_new = isinstance(target, NewArray) and target.name is None
                step = _first_writer(step) if is_new else _copy_of(result)
            if not isinstance(step, Step) or (step, role) in self.targets:
                step, role = _copy_of(result), "out"
            self._add(step)
            self.targets[step, role] = target, result.dtype, result.shape
        last = next(reversed(self.steps))
        for key, (target, _, _) in list(self.targets.items()):
            if isinstance(target, DeviceArray):
                self._arrange_resident(key, target, last)
            elif key[0] is not last and (
                self._precedes_a_check(key[0], target)
                # Later steps know the count of a temporary, and of nothing else.
                or (key[0].is_counted and self._is_read(key))
            ):
                self._write_last(key)

    def _arrange_resident(self, key: Key, target: DeviceArray, last: Step) -> None:
        writer, role = key
        if (
            (_checks_as_it_writes(writer) and not target.name)
            # A later step would read the result in place of an input, or as if it were packed.
            or (
                writer is not last
                and (self.reads(target) or self._precedes_a_check(writer, target))
            )
            or (target._strides and self._is_read(key))
            or any(
                other != role and self._lies_among(target, self.targets.get((writer, other)))
                for other in (writer.outputs if role != "out" else ())
            )
        ):
            self._write_last(key)
        elif not target._strides and self._partly_overlaps_an_input(target):
            # The daemon allows that overlap only with strides, and then reads before it writes.
            strides = (target.dtype.itemsize,)
            line = target._alias((target.size,), target._offset, target._signal, strides)
            self.targets[key] = line, *self.targets[key][1:]

    def _precedes_a_check(self, writer: Step, target: Target) -> bool:
        """Whether a bad index or offset could be found after the target was written, which would
        not leave it as it was. The daemon sees to that for names, and staged results wait."""
        if isinstance(target, DeviceArray):
            if target.name:
                return False
        elif not isinstance(target, np.ndarray) or target.base is None or not memory_under(target):
            return False
        steps = list(self.steps)
        later = steps[steps.index(writer) + 1 :]
        return any(map(_may_find_a_fault, later))

    def _partly_overlaps_an_input(self, target: DeviceArray) -> bool:
        for array in self.inputs.values():
            if isinstance(array, DeviceArray) and array._storage == target._storage:
                is_same = (array._offset, array.size) == (target._offset, target.size)
                if not (is_same or array._strides) and array._overlaps(target):
                    return True
        return False

    @staticmethod
    def _lies_among(target: DeviceArray, entry: tuple[Target, DType, Shape] | None) -> bool:
        """Whether its items may alternate with those of the step's other target. The daemon would
        refuse most such pairs."""
        if entry is None or not isinstance(other := entry[0], DeviceArray):
            return False
        return bool(target._strides or other._strides) and target._overlaps(other)

    def _is_read(self, key: Key) -> bool:
        return any(
            isinstance(operand, Deferred) and operand._source is key[0] and operand._role == key[1]
            for step in self.steps
            for operand in step.inputs.values()
        )

    def _write_last(self, key: Key) -> None:
        _, dtype, shape = entry = self.targets.pop(key)
        is_counted = key[0].follows_count or key[0].takes_own_count(key[1])
        step = _copy_of(Deferred(*key, dtype, shape, is_held=False, is_counted=is_counted))
        self.steps[step] = None
        self.targets[step, "out"] = entry

    def _add(self, last: Step) -> None:
        """Puts each step after those that it reads. A long chain would be too deep to recurse."""
        path = [last]
        while path:
            for operand in path[-1].inputs.values():
                source = operand._source if isinstance(operand, Deferred) else operand
                if not isinstance(source, Step):
                    self.inputs[id(source)] = source
                elif source not in self.steps:
                    path.append(source)
                    break
            else:
                self.steps[path.pop()] = None

    def outputs(self) -> list[Target]:
        return [entry[0] for entry in self.targets.values()]

    def reads(self, target: Target) -> bool:
        return any(_may_overlap(array, target) for array in self.inputs.values())

    def overwrites_an_input(self) -> bool:
        return any(map(self.reads, self.outputs()))

    def may_have_spoiled_an_input(self) -> bool:
        return self.may_have_written and self.overwrites_an_input()

    def lone_method(self) -> str | None:
        return next(iter(self.steps)).method if len(self.steps) == 1 else None

    def is_a_checked_gather(self) -> bool:
        return len(self.steps) == 1 and _checks_as_it_writes(next(iter(self.steps)))

    def reply_about(self, target: Target) -> Map:
        """What the reply says of the output that went to this target."""
        [(step, role)] = (key for key, entry in self.targets.items() if entry[0] is target)
        return _entry(self.reply.get("steps", [self.reply])[list(self.steps).index(step)], role)

    def _leave_lengths_open(self, step: Step, fields: Map) -> None:
        """The shape that a step states for what it counts is a capacity. The daemon works out the
        shapes of what follows from that."""
        for role, (_, shape) in step.outputs.items():
            if step.takes_own_count(role):
                _entry(fields, role)["shape"] = min(shape[0], self.most_rows), *shape[1:]
            elif step.follows_count and "OUT_IS_STATED" not in OPERATIONS[step.method].traits:
                del _entry(fields, role)["shape"]

    def request(
        self, sources: dict[int, Map], destinations: dict[Key, Map], stays_whole: bool = False
    ) -> tuple[str, Map]:
        """Takes where each input and target lies. All other results become temporaries."""
        made: dict[Key, Map] = {}
        steps = []
        for step in self.steps:
            fields = step.options.copy()
            for role, operand in step.inputs.items():
                if not isinstance(operand, Deferred):
                    place = sources[id(operand)]
                elif isinstance(operand._source, Step):
                    place = made[operand._source, operand._role]
                else:
                    place = sources[id(operand._source)]
                wired = {**place, "dtype": NAMES[native(operand.dtype)], "shape": operand.shape}
                if step.is_counted and isinstance(operand, Deferred) and operand._is_counted:
                    wired = place
                _enter(fields, role, wired)
            for role, (dtype, shape) in step.outputs.items():
                if (step, role) in destinations:
                    place = destinations[step, role]
                elif step.part:
                    place = fields.pop(WHOLE)
                else:
                    place = {"temporary": len(made)}
                made[step, role] = {"array": place["array"]} if "new" in place else place
                _enter(fields, role, {"dtype": NAMES[dtype], "shape": shape, **place})
            if step.part:
                fields["out"] |= step.part
            if step.is_counted:
                self._leave_lengths_open(step, fields)
            steps.append((step.method, fields))

        options = {**job_options.get()}
        if not self.may_end_early:
            options.pop("timeout_ns", None)
        if options and options.pop("wait_for_plan", False):
            for method, fields in steps:
                if method in PLANNED_METHODS:
                    fields["wait_for_plan"] = True
        # Only a chain may have temporaries, and the daemon never cuts one into pieces.
        if len(steps) == 1 and len(made) == len(destinations) and not stays_whole:
            method, fields = steps[0]
            return method, fields | options
        return "chain", {"steps": [{"method": m, **fields} for m, fields in steps], **options}
