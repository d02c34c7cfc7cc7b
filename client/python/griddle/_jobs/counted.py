"""Calls with results whose length the device decides, such as those of `nonzero`.

One request computes them, each into room for more rows than it is likely to have. Small results
for the host come in its reply. The others lie in stand-in arrays, from which only their true rows
are then downloaded, or copied into arrays of their own. Results that the device has no room for
go straight to the host, as the daemon appends the rows of one piece after another.
"""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from griddle._arrays import COUNTING_METHODS, Deferred, DeviceArray, Step
from griddle._base.dtypes import Shape
from griddle._jobs.job import InReply, Job, NewArray, Target
from griddle._jobs.placement import Attempt
from griddle._transport.connection import Handle, Map
from griddle._transport.session import Session
from griddle.errors import OutOfMemoryError

# Up to this capacity, the extra copies of a reply's data cost less than a second request.
MOST_BYTES_IN_REPLY = 256 << 10
# The first try takes at most this part of the user's device memory for counted results.
SHARES_OF_DEVICE = 4
# A try that finds too little room is repeated. That is cheap if no input has to be uploaded again,
# so the first try then takes no more than this.
MOST_BYTES_ON_TRIAL = 64 << 20
# A call tends to come again with much the same count. So each step's last count is remembered, and
# the next like it gets room for at least this many times as many rows.
ROOM_FOR_LAST_COUNT = 1.125
MOST_REMEMBERED = 256
# A resident result that fills this much of its room stays there, which saves a copy.
LEAST_FILLED = 0.8

_last_counts: dict[Hashable, int] = {}


class CountedCall:
    def __init__(self, results: Sequence[Deferred], resident: bool) -> None:
        self._results, self._resident = results, resident
        self._plan(in_reply=False)

    def _plan(self, in_reply: bool) -> None:
        #: After `attempt`: the results with their true shapes, and where they lie.
        self.wanted: list[tuple[Deferred, Target]] = []
        for result in self._results:
            target: Target
            if result._is_counted:
                target = InReply() if in_reply else NewArray()
            else:
                target = NewArray() if self._resident else np.empty(result.shape, result.dtype)
            self.wanted.append((result, target))
        self.job = Job(self.wanted)

    def attempt(self, session: Session) -> list[Map]:
        limits = session.connection.hello["limits"]
        most_bytes = sum(result.nbytes for result in self._results if result._is_counted)
        is_small = most_bytes <= min(MOST_BYTES_IN_REPLY, limits["inline_bytes"])
        self._plan(in_reply=is_small and not self._resident)
        stand_ins = [to for _, to in self.wanted if isinstance(to, NewArray)]
        try:
            timings = self._count(session, _first_capacity(self.job, limits["device_bytes"]))
            _remember_counts(self.job)
            return timings + self._deliver(session)
        except BaseException:
            # The exception's traceback would keep them.
            for stand_in in stand_ins:
                if stand_in.handle:
                    stand_in.handle.release()
            raise

    def _count(self, session: Session, most_rows: int) -> list[Map]:
        job, may_shrink = self.job, True
        while True:
            job.most_rows = most_rows
            try:
                return Attempt(session, job).run()
            except OutOfMemoryError as failure:
                if failure._lacked:
                    number, items = failure._lacked
                    _, shape = list(job.steps)[number].outputs["out"]
                    most_rows = items // (shape[1] if len(shape) > 1 else 1)
                elif may_shrink and most_rows > 1:
                    # With room for one row, the job either succeeds or says what it needs.
                    most_rows = 1
                elif timings := self._append_on_host(session, most_rows):
                    return timings
                else:
                    raise
                may_shrink = False

    def _append_on_host(self, session: Session, rows: int) -> list[Map] | None:
        """For a job that is known to have this many rows. None if it cannot be cut to fit."""
        is_flat = all(result.ndim == 1 for result in self._results)
        if self._resident or not is_flat or self.job.lone_method() not in ("select", "nonzero"):
            return None
        self.wanted = [(result, np.empty(rows, result.dtype)) for result in self._results]
        self.job = Job(self.wanted)
        self.job.most_rows = rows
        try:
            return Attempt(session, self.job).run()
        except OutOfMemoryError:
            return None

    def _deliver(self, session: Session) -> list[Map]:
        copies: list[tuple[Deferred, Target]] = []
        emptied: list[Handle] = []
        for number, (result, stand_in) in enumerate(self.wanted):
            if not result._is_counted:
                continue
            about = self.job.reply_about(stand_in)
            dtype, shape = result.dtype, tuple(about["shape"])
            to = stand_in
            if isinstance(stand_in, InReply):
                to = np.frombuffer(about["data"], dtype).reshape(shape).copy()
            elif isinstance(stand_in, np.ndarray):
                to = stand_in[: shape[0]]
            elif not (self._resident and self._fills_its_room(result, shape)):
                assert isinstance(stand_in, NewArray) and stand_in.handle
                rows = DeviceArray(None, stand_in.handle, dtype, shape)
                to = NewArray() if self._resident else np.empty(shape, dtype)
                copies.append((Deferred(rows, "out", dtype, shape, False), to))
                emptied.append(stand_in.handle)
            true = Deferred(result._source, result._role, dtype, shape, False, result._signal)
            self.wanted[number] = true, to
        timings: list[Map] = []
        # Only a copy that is alone is downloaded straight from where it lies.
        is_small = sum(rows.nbytes for rows, _ in copies) <= MOST_BYTES_IN_REPLY
        for together in [copies] if copies and is_small else [[copy] for copy in copies]:
            timings += Attempt(session, Job(together)).run()
            for _ in together:
                emptied.pop(0).release()
        return timings

    def _fills_its_room(self, result: Deferred, shape: Shape) -> bool:
        counts = isinstance(result._source, Step) and result._source.takes_own_count(result._role)
        if not counts:
            return shape == result.shape
        return shape[0] >= LEAST_FILLED * min(result.shape[0], self.job.most_rows)


def _first_capacity(job: Job, device_bytes: int) -> int:
    """The rows to make room for at first: all that could come, unless they take much memory."""
    most_rows = most_bytes = likely_rows = 1
    for step in job.steps:
        for role, (dtype, shape) in step.outputs.items():
            if step.follows_count or step.takes_own_count(role):
                most_bytes += dtype.itemsize * math.prod(shape)
        if step.method in COUNTING_METHODS:
            most_rows = max(most_rows, step.outputs["out"][1][0])
            last_count = _last_counts.get(_likeness(step), 0)
            likely_rows = max(likely_rows, int(last_count * ROOM_FOR_LAST_COUNT))

    def rows_within(room: int) -> int:
        return max(1, most_rows * min(room, most_bytes) // most_bytes)

    rows = rows_within(device_bytes // SHARES_OF_DEVICE)
    if all(isinstance(array, DeviceArray) for array in job.inputs.values()):
        return min(rows, max(likely_rows, rows_within(MOST_BYTES_ON_TRIAL)))
    return rows


def _likeness(step: Step) -> Hashable:
    return step.method, step.outputs["out"], *step.options.items()


def _remember_counts(job: Job) -> None:
    for step, reply in zip(job.steps, job.reply.get("steps", [job.reply]), strict=True):
        if step.method in COUNTING_METHODS:
            if len(_last_counts) >= MOST_REMEMBERED:
                _last_counts.clear()
            _last_counts[_likeness(step)] = reply["out"]["shape"][0]
