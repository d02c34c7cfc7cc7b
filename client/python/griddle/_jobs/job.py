"""A request's steps and operands, and their form on the wire."""

from collections.abc import Sequence

import numpy as np

from griddle._arrays import Deferred, DeviceArray, Step
from griddle._base.dtypes import NAMES, Array, DType, Shape, native
from griddle._base.tables import OPERATIONS
from griddle._transport.connection import Handle, Map
from griddle._transport.empty import memory_under
from griddle._transport.options import job_options

#: Inputs under keys that begin with this go into the list `then_by`.
FURTHER_KEY = "then_by"
PLANNED_METHODS = {method for method, row in OPERATIONS.items() if "wait_for_plan" in row.options}


class NewArray:
    """A target that the job makes on the device."""

    __slots__ = ("handle", "name", "public", "signal")

    def __init__(
        self, name: str | None = None, public: bool = False, signal: Map | None = None
    ) -> None:
        self.name, self.public, self.signal = name, public, signal
        self.handle: Handle | None = None


Target = Array | DeviceArray | NewArray
Key = tuple[Step, str]


def _checks_as_it_writes(step: Step) -> bool:
    return step.method == "gather" and "mode" not in step.options


def _may_overlap(array: Array | DeviceArray, target: Target) -> bool:
    if isinstance(array, np.ndarray):
        return isinstance(target, np.ndarray) and np.may_share_memory(array, target)
    return isinstance(target, DeviceArray) and array._overlaps(target)


class Job:
    __slots__ = ("inputs", "may_end_early", "may_have_written", "reply", "steps", "targets")
    #: Once it has run: its result.
    reply: Map

    def __init__(self, wanted: Sequence[tuple[Deferred, Target]]) -> None:
        self.steps: dict[Step, None] = {}
        #: By their `id`, so that an array that several steps read moves once.
        self.inputs: dict[int, Array | DeviceArray] = {}
        self.targets: dict[Key, tuple[Target, DType, Shape]] = {}
        self.may_have_written = False
        #: Whether its request has the call's timeout, and is cancelled if the call is given up.
        self.may_end_early = True
        for result, target in wanted:
            step, role = result._source, result._role
            if not isinstance(step, Step) or (step, role) in self.targets:
                role = "out"
                step = Step("copy", {"in": result}, {}, {role: (result.dtype, result.shape)})
            self._add(step)
            self.targets[step, role] = target, result.dtype, result.shape
        for key, (target, _, _) in list(self.targets.items()):
            if isinstance(target, DeviceArray):
                if self._would_spoil_an_input(target) or self._precedes_a_check(key[0], target):
                    self._write_last(key)
            elif len(self.steps) > 1 and self._precedes_a_check(key[0], target):
                self._write_last(key)

    def _precedes_a_check(self, writer: Step, target: Target) -> bool:
        """Whether a bad index or offset could be found after the target was written, which would
        not leave it as it was. The daemon sees to that for names, and staged results wait."""
        if isinstance(target, DeviceArray):
            if target.name:
                return False
            if _checks_as_it_writes(writer):
                return True
        elif isinstance(target, NewArray) or target.base is None or not memory_under(target):
            return False
        steps = list(self.steps)
        later = steps[steps.index(writer) + 1 :]
        return any(_checks_as_it_writes(step) or "segments" in step.inputs for step in later)

    def _would_spoil_an_input(self, target: DeviceArray) -> bool:
        """The daemon takes an output that is exactly an input, and no other overlap. In a chain, a
        later step would read the result in place of the input."""
        return any(
            len(self.steps) > 1 or (array._offset, array.size) != (target._offset, target.size)
            for array in self.inputs.values()
            if isinstance(array, DeviceArray) and array._overlaps(target)
        )

    def _write_last(self, key: Key) -> None:
        _, dtype, shape = entry = self.targets.pop(key)
        result = Deferred(*key, dtype, shape, is_held=False)
        step = Step("copy", {"in": result}, {}, {"out": (dtype, shape)})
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

    def arrays(self) -> list[Target]:
        return [*self.inputs.values(), *(target for target, _, _ in self.targets.values())]

    def reads(self, target: Target) -> bool:
        return any(_may_overlap(array, target) for array in self.inputs.values())

    def overwrites_an_input(self) -> bool:
        return any(self.reads(target) for target, _, _ in self.targets.values())

    def may_have_spoiled_an_input(self) -> bool:
        return self.may_have_written and self.overwrites_an_input()

    def lone_method(self) -> str | None:
        return next(iter(self.steps)).method if len(self.steps) == 1 else None

    def request(self, sources: dict[int, Map], destinations: dict[Key, Map]) -> tuple[str, Map]:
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
                if role.startswith(FURTHER_KEY):
                    fields.setdefault(FURTHER_KEY, []).append(wired)
                else:
                    fields[role] = wired
            for role, (dtype, shape) in step.outputs.items():
                place = destinations.get((step, role)) or {"temporary": len(made)}
                made[step, role] = {"array": place["array"]} if "new" in place else place
                fields[role] = {**place, "dtype": NAMES[dtype], "shape": shape}
            steps.append((step.method, fields))

        options = {**job_options.get()}
        if not self.may_end_early:
            options.pop("timeout_ns", None)
        if options.pop("wait_for_plan", False):
            for method, fields in steps:
                if method in PLANNED_METHODS:
                    fields["wait_for_plan"] = True
        # Only a chain may have temporaries.
        if len(steps) == 1 and len(made) == len(destinations):
            method, fields = steps[0]
            return method, fields | options
        return "chain", {"steps": [{"method": m, **fields} for m, fields in steps], **options}
