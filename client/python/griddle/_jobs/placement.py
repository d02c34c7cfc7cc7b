"""One attempt at a job: gets each operand to where the daemon can use it, and the results back.

Resident arrays and those from `griddle.empty` are used where they lie. Ordinary arrays are staged,
by the first of these ways that works:

1. If together they fit one staging buffer, they go through that.
2. They go through the slots of that buffer into temporary arrays on the device, or within the
   messages if nothing can be pinned.
3. If they do not fit the device, they go through a shared buffer of their full size, and the daemon
   cuts the job into pieces.
"""

from collections.abc import Callable, Sequence

import numpy as np

from griddle._arrays import DeviceArray
from griddle._base.dtypes import NAMES, Array, DType, native
from griddle._base.tables import OPERATIONS
from griddle._jobs.job import InReply, Job, Key, NewArray
from griddle._transport.connection import Handle, Map, Request
from griddle._transport.empty import Loan, memory_under, memory_under_view
from griddle._transport.options import run_until
from griddle._transport.session import Session, Staging
from griddle._transport.shared import SharedMemory, address_of
from griddle._transport.transfers import InlineTransfer, StagedTransfer
from griddle.errors import DaemonLostError, GriddleError, OutOfMemoryError, TimedOutError, _error

ALIGNMENT = 256


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


class Attempt:
    # These stand for no request and no views until an attempt has its own.
    _request = Request()
    _lent_views: tuple[Loan, ...] = ()
    #: Whether the daemon must not cut the job, as it writes straight into the caller's `out`.
    _stays_whole = False

    def __init__(
        self,
        session: Session,
        job: Job,
        fills: Sequence[tuple[Array, Array]] = (),
        expects_to_fit: bool = True,
    ) -> None:
        """A job that stages nothing may have `fills`: arrays on the host, each with the values
        that it gets if and only if the job succeeds. With `expects_to_fit`, shared memory is
        used where it lies even if the job then cannot be cut into pieces."""
        self._expects_to_fit = expects_to_fit
        self._session, self._job, self._fills = session, job, fills
        self._connection = connection = session.connection
        self._timings: list[Map] = []
        self._sources: dict[int, Map] = {}
        self._destinations: dict[Key, Map] = {}
        self._staged_in: list[tuple[Array, DType]] = []
        self._staged_out: list[tuple[Key, Array, DType]] = []
        self._new_arrays: dict[Key, NewArray] = {}
        self._loans: dict[int, Loan] = {}
        self._written_loans: list[Loan] = []
        self._writes_resident = False
        if connection.abandoned_writes:
            connection.settle_abandoned_writes()

        size = 0
        for identity, array in job.inputs.items():
            if isinstance(array, DeviceArray):
                self._sources[identity] = array._place(connection)
            elif array.base is not None and (loan := self._loan_of(array)) and loan.place:
                self._sources[identity] = loan.place
            elif array.base is not None and expects_to_fit and (place := self._lend_view(array)):
                self._sources[identity] = place
            else:
                self._staged_in.append((array, native(array.dtype)))
                size += array.nbytes + ALIGNMENT
        for key, (target, dtype, _) in job.targets.items():
            if not isinstance(target, np.ndarray):
                self._aim_at_device(key, target)
            elif target.base is None or not self._aim_at_shared(key, target, dtype):
                self._staged_out.append((key, target, dtype))
                size += target.size * dtype.itemsize + ALIGNMENT
        self._staged_bytes = size

    def _loan_of(self, array: Array) -> Loan | None:
        if id(array) not in self._loans and (memory := memory_under(array)) is not None:
            self._loans[id(array)] = Loan(memory, array, self._connection)
        return self._loans.get(id(array))

    def _lend_view(self, array: Array) -> Map | None:
        """Only memory that is pinned already, since pinning more could make other calls fail."""
        memory = memory_under_view(array)
        if memory is None or memory.is_frozen or not memory.buffer.is_attached(self._connection):
            return None
        if not (loan := Loan(memory, array, self._connection)).place:
            return None
        self._lent_views += (loan,)
        return {**loan.place, "strides": array.strides}

    def _aim_at_device(self, key: Key, target: DeviceArray | NewArray | InReply) -> None:
        if isinstance(target, DeviceArray):
            self._destinations[key] = target._place(self._connection)
            self._writes_resident = True
        elif isinstance(target, InReply):
            self._destinations[key] = {}
        elif target.name is None:
            self._new_arrays[key] = target
        else:
            named = {
                "name": target.name,
                "public": target.public,
                "shape": self._job.targets[key][2],
            }
            self._destinations[key] = named | ({"signal": target.signal} if target.signal else {})
            self._writes_resident = True

    def _aim_at_shared(self, key: Key, target: Array, dtype: DType) -> bool:
        if target.dtype != dtype or not (loan := self._loan_of(target)) or not loan.place:
            return False
        # The daemon takes an output that is exactly an input, and no other overlap. In a chain, a
        # later step would read the result in place of the input.
        for array in self._job.inputs.values():
            if isinstance(array, np.ndarray) and np.may_share_memory(array, target):
                is_same = array is target or (
                    array.nbytes == target.nbytes and address_of(array) == address_of(target)
                )
                if not (is_same and self._job.lone_method()):
                    return False
        # A bad index in a late piece would leave the results of the earlier ones in the target.
        stays_whole = self._job.is_a_checked_gather()
        if (stays_whole and not self._expects_to_fit) or not loan.begin_writing():
            return False
        self._stays_whole = stays_whole
        self._destinations[key] = loan.place
        self._written_loans.append(loan)
        return True

    def run(self) -> list[Map]:
        """Returns the timing of each request."""
        try:
            self._stage_and_perform()
        except OutOfMemoryError as failure:
            # A job with strides needs more device memory, and is never cut into pieces.
            staging_may_help = self._lent_views or self._stays_whole
            if not staging_may_help or failure._lacked or self._job.may_have_written:
                raise
            return Attempt(self._session, self._job, self._fills, expects_to_fit=False).run()
        return self._timings

    def _stage_and_perform(self) -> None:
        if self._staged_bytes:
            staging = self._session.staging()
            with staging.lock:
                if not (self._through_staging(staging) or self._through_device_if_it_fits(staging)):
                    self._through_buffer(SharedMemory(self._staged_bytes))
        elif self._fills:
            self._perform_and_fetch(lambda: self._fill(self._fills))
        else:
            self._perform()

    def _fill(self, fills: Sequence[tuple[Array, Array]]) -> None:
        for target, values in fills:
            self._session.copier.copy(target, values)

    def _through_staging(self, staging: Staging) -> bool:
        size = self._staged_bytes
        if size > self._session.most_staging_bytes or (memory := staging.take(size)) is None:
            return False
        try:
            self._through_buffer(memory)
        except GriddleError as failure:
            staging.put_back_after(failure, memory)
            raise
        staging.memory = memory
        return True

    def _through_buffer(self, memory: SharedMemory) -> None:
        buffer, copy = memory.buffer.id_on(self._connection), self._session.copier.copy
        offset = 0
        for array, dtype in self._staged_in:
            copy(np.ndarray(array.shape, dtype, memory, offset), array)
            self._sources[id(array)] = {"buffer": buffer, "offset": offset}
            offset += aligned(array.nbytes)
        results = []
        for key, target, dtype in self._staged_out:
            result = np.ndarray(target.shape, dtype, memory, offset)
            results.append((target, result))
            self._destinations[key] = {"buffer": buffer, "offset": offset}
            offset += aligned(result.nbytes)
        self._perform_and_fetch(lambda: self._fill(results))

    def _through_device_if_it_fits(self, staging: Staging) -> bool:
        session = self._session
        memory = staging.take(min(self._staged_bytes, session.most_staging_bytes))
        transfer = (
            InlineTransfer(self._connection, self._timings)
            if memory is None
            else StagedTransfer(self._connection, memory, session.copier, self._timings)
        )
        temporaries: list[Handle] = []
        new_arrays = self._new_arrays.copy()
        try:
            self._through_device(transfer, temporaries)
        except OutOfMemoryError as failure:
            if self._job.may_have_written or failure._lacked or not self._may_be_cut():
                raise
            self._new_arrays = new_arrays
            return False
        finally:
            # An exception's traceback would keep them.
            for handle in temporaries:
                handle.release()
        staging.memory = memory
        return True

    def _may_be_cut(self) -> bool:
        """Whether the daemon might run the job in pieces, if it were in a shared buffer."""
        method = self._job.lone_method()
        rule = OPERATIONS[method].split if method and not self._stays_whole else "SPLIT_NEVER"
        if any("coordinates" in step.options for step in self._job.steps):
            return False
        if rule == "SPLIT_ROWS":
            return any(array.ndim > 1 for array in self._job.inputs.values())
        return rule != "SPLIT_NEVER"

    def _through_device(
        self, transfer: StagedTransfer | InlineTransfer, temporaries: list[Handle]
    ) -> None:
        is_copy = self._job.lone_method() == "copy"
        if is_copy and self._staged_out and isinstance(self._lone_input(), DeviceArray):
            [(_, target, dtype)], [place] = self._staged_out, self._sources.values()
            # The pieces of a view with strides are cut along its own axes.
            if place.get("shape", target.shape) == target.shape:
                transfer.download(target, dtype, place)
                return

        self._check_inputs_fit()
        for array, dtype in self._staged_in:
            self._add_zeros(temporaries, dtype, array.size)
            self._sources[id(array)] = {"array": temporaries[-1].id}
            transfer.upload(array, dtype, self._sources[id(array)])
        if is_copy and self._new_arrays:
            [new_array] = self._new_arrays.values()
            new_array.handle = temporaries.pop()
            return

        results = {key: NewArray() for key, _, _ in self._staged_out}
        self._new_arrays |= results

        def fetch() -> None:
            for key, target, dtype in self._staged_out:
                self._job.may_have_written = True
                transfer.download(target, dtype, {"array": self._destinations[key]["array"]})

        try:
            self._perform_and_fetch(fetch)
        finally:
            temporaries += filter(None, (result.handle for result in results.values()))

    def _perform_and_fetch(self, fetch: Callable[[], None]) -> None:
        """Part of a result on top of its input would lose both, as would sorted keys beside values
        that are not. So a timeout or a first interrupt does not stop that fetch for good."""
        try:
            self._perform()
            fetch()
        except BaseException as failure:
            is_timeout = isinstance(failure, TimedOutError)
            if isinstance(failure, GriddleError) and not is_timeout:
                raise
            if not (self._request.has_succeeded() and self._must_fetch()):
                raise
            run_until(None, fetch)
            if not is_timeout:
                raise

    def _check_inputs_fit(self) -> None:
        """The daemon sees them one by one, and would call the last one's failure retryable."""
        needed = sum(array.nbytes for array, _ in self._staged_in)
        limit = self._connection.hello["limits"]["device_bytes"]
        if needed > limit:
            total = self._connection.call("status", {})["limits"]["device_bytes"]
            setting = "user_device_bytes" if limit < total else "device_bytes"
            raise _error(
                "too_large",
                f"this needs at least {needed} bytes of device memory, "
                f"and the limit ({setting}) is {limit}",
            )

    def _lone_input(self) -> Array | DeviceArray:
        [array] = self._job.inputs.values()
        return array

    def _add_zeros(self, temporaries: list[Handle], dtype: DType, count: int) -> None:
        connection = self._connection
        with connection.numbering:
            temporaries.append(handle := connection.new_handle())
            out = {"array": handle.id, "new": True, "dtype": NAMES[dtype], "shape": (count,)}
            request = connection.send("zeros", {"out": out})
        self._timings.append(connection.wait(request)["timing"])

    def _send(self, request: Request) -> None:
        method, parameters = self._job.request(self._sources, self._destinations, self._stays_whole)
        self._connection.send(method, parameters, None, request)

    def _send_with_new_arrays(self, request: Request) -> None:
        with self._connection.numbering:
            for step in self._job.steps:
                for role in step.outputs:
                    if new_array := self._new_arrays.get((step, role)):
                        new_array.handle = handle = self._connection.new_handle()
                        self._destinations[step, role] = {"array": handle.id, "new": True}
            self._send(request)

    def _perform(self) -> None:
        if self._written_loans or self._writes_resident:
            self._connection.commit(self._send_and_wait)
        else:
            self._send_and_wait()

    def _send_and_wait(self) -> None:
        request = self._request = Request(self._job.may_end_early)
        try:
            (self._send_with_new_arrays if self._new_arrays else self._send)(request)
            self._job.reply = self._connection.wait(request)
        except BaseException as failure:
            self._clean_up_after(failure, request)
            raise
        finally:
            for loan in self._written_loans:
                loan.end_writing(request.has_succeeded())
        self._timings.append(self._job.reply["timing"])

    def _clean_up_after(self, failure: BaseException, request: Request) -> None:
        connection = self._connection
        writes_directly = bool(self._written_loans) or self._writes_resident
        if writes_directly and request.reply is None:
            connection.abandoned_writes.add(request)
        connection.cancel(request)
        if isinstance(failure, DaemonLostError) and failure.outputs_undefined:
            self._job.may_have_written |= writes_directly
            if self._written_loans and not connection.await_exit():
                failure.retryable = False
        elif self._written_loans or (self._writes_resident and self._must_fetch()):
            connection.settle(request)
        if not request.has_succeeded():
            # The exception's traceback would keep them.
            for new_array in self._new_arrays.values():
                if new_array.handle:
                    new_array.handle.release()

    def _must_fetch(self) -> bool:
        """Whether the outputs on the host need their results once the job has succeeded, even if
        the call is given up."""
        return bool(self._fills or (self._staged_out and self._job.overwrites_an_input()))
