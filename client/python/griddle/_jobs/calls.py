"""Ends an operation: chooses where its results go, and runs the steps that make them."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, cast, overload

import numpy as np
import numpy.typing as npt

from griddle._arrays import Deferred, DeviceArray, Operand, OperandLike, Step
from griddle._base.dtypes import Array, counts_up_to
from griddle._base.last_call import last_call
from griddle._client import Client, current_client
from griddle._jobs.counted import CountedCall
from griddle._jobs.job import Job, NewArray, Target
from griddle._jobs.operands import as_operand
from griddle._jobs.placement import Attempt
from griddle._jobs.repeats import run_quickly
from griddle._jobs.together import two_requests
from griddle._transport.connection import Handle, Map
from griddle._transport.session import Session
from griddle.errors import DaemonLostError, OutOfMemoryError, UnknownNameError, _LostArrayError

Rest = ParamSpec("Rest")
Out = Array | DeviceArray | None
Casting = Literal["same_kind", "unsafe"]

# A result that passes through the host may be this many times its call's inputs.
MOST_GROWTH_ON_HOST = 16


class Operation(Protocol[Rest]):
    """Its result lies where its first operand does."""

    __name__: str

    @overload
    def __call__(self, a: Deferred, *args: Rest.args, **kwargs: Rest.kwargs) -> Deferred: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, a: DeviceArray, *args: Rest.args, **kwargs: Rest.kwargs) -> DeviceArray: ...
    @overload
    def __call__(self, a: npt.ArrayLike, *args: Rest.args, **kwargs: Rest.kwargs) -> Array: ...


def operation(function: Callable[Concatenate[OperandLike, Rest], Any]) -> Operation[Rest]:
    return cast(Operation[Rest], function)


def deliver(result: Deferred, first: Operand, out: Out, casting: Casting = "same_kind") -> Any:
    """Ends an operation whose first operand is `first`."""
    if type(first) is np.ndarray and not (result._is_held or result._is_counted):
        if out is None:
            if run_quickly(result, new := np.empty(result.shape, result.dtype)):
                return new if result.shape else new[()]
        elif type(to := _checked_out(out, result, casting)) is np.ndarray and run_quickly(
            result, to
        ):
            return out
    return deliver_all([result], first, [out], casting)[0]


def deliver_all(
    results: list[Deferred], first: Operand, outs: Sequence[Out], casting: Casting = "same_kind"
) -> list[Any]:
    if not any(result._is_held for result in results):
        return compute(results, outs, isinstance(first, DeviceArray), casting)
    if any(out is not None for out in outs):
        raise TypeError("a deferred operation takes no out; give it to griddle.chain")
    return results


def compute(
    results: Sequence[Deferred], outs: Sequence[Out], resident: bool, casting: Casting
) -> list[Any]:
    wanted: list[tuple[Deferred, Target]] = []
    for result, out in zip(results, outs, strict=True):
        if result._is_counted:
            client, wanted = _run_counted(results, outs, resident)
            break
        if out is not None:
            wanted.append((result, _checked_out(out, result, casting)))
        else:
            wanted.append(
                (result, NewArray() if resident else np.empty(result.shape, result.dtype))
            )
    else:
        job = Job(wanted)
        try:
            client = run(job, two_requests(job, wanted, outs))
        except OutOfMemoryError as failure:
            if failure.retryable or resident or not _compute_operands_apart(job, results):
                raise
            return compute(results, outs, resident, casting)

    values: list[Any] = []
    for (result, target), out in zip(wanted, outs, strict=True):
        if out is not None:
            values.append(out)
        elif isinstance(target, NewArray):
            assert target.handle
            values.append(
                DeviceArray(client, target.handle, result.dtype, result.shape, 0, result._signal)
            )
        else:
            # Like NumPy, we give a scalar for a result with no axes.
            values.append(target if result.shape else np.asarray(target)[()])
    return values


def _compute_operands_apart(job: Job, results: Sequence[Deferred]) -> bool:
    """A call of several steps is a chain, which must fit the device whole, while each step alone
    can be cut. So this gives its last steps their operands as ordinary arrays, if it can."""
    arrays = job.inputs.values()
    if job.may_have_written or any(isinstance(array, DeviceArray) for array in arrays):
        return False
    if any(step.is_counted or step.part for step in job.steps):
        return False
    # The steps of the user's own chain may be run again, and must stay as they are.
    if any(result._is_held for result in results):
        return False
    awaited = [
        (step, role, operand)
        for step in {result._source for result in results if isinstance(result._source, Step)}
        for role, operand in step.inputs.items()
        if isinstance(operand, Deferred) and isinstance(operand._source, Step)
    ]
    most_bytes = MOST_GROWTH_ON_HOST * sum(array.nbytes for array in arrays)
    if any(operand.nbytes > most_bytes for _, _, operand in awaited):
        return False
    for step, role, operand in awaited:
        step.inputs[role] = np.asarray(compute([operand], [None], False, "same_kind")[0])
    return bool(awaited)


def _run_counted(
    results: Sequence[Deferred], outs: Sequence[Out], resident: bool
) -> tuple[Client, list[tuple[Deferred, Target]]]:
    if any(out is not None for out in outs):
        raise TypeError("these results take no out, since their lengths are not known ahead")
    call = CountedCall(results, resident)
    return run(call.job, call.attempt), call.wanted


def _checked_out(out: object, result: Deferred, casting: Casting) -> Array | DeviceArray:
    if isinstance(out, np.ndarray):
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        out = as_operand(out)
        assert isinstance(out, np.ndarray)
    elif not isinstance(out, DeviceArray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    elif not out._is_writeable:
        raise ValueError("out is read-only")
    if out.shape != result.shape:
        raise ValueError(f"out has the shape {out.shape}, and the result {result.shape}")
    if out.dtype == result.dtype:
        return out
    if isinstance(out, DeviceArray) or not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"cannot put a result of {result.dtype} into an out of {out.dtype}")
    greatest = result._source.greatest_index if isinstance(result._source, Step) else 0
    if greatest and not counts_up_to(out.dtype, greatest):
        raise TypeError(f"cannot put indices up to {greatest} into an out of {out.dtype}")
    return out


def run(job: Job, attempt: Callable[[Session], list[Map]] | None = None) -> Client:
    """Returns the client that ran it. An `attempt` stands in for the job's one request."""
    start_ns = time.perf_counter_ns()
    last_call.set(None)
    client = owner_of(job.inputs.values()) or owner_of(job.outputs()) or current_client()
    try:
        timings = client._run(
            attempt or (lambda on: Attempt(on, job).run()), lambda: _may_repeat(job)
        )
    except UnknownNameError as unknown:
        lost = _LostArrayError(*unknown.args)
        vars(lost).update(vars(unknown))
        raise lost from None
    except DaemonLostError as loss:
        # The daemon's error speaks only of the last request, and knows nothing of the inputs.
        loss.outputs_undefined |= job.may_have_written
        loss.retryable &= not job.may_have_spoiled_an_input()
        raise
    if timings:
        last_call.set((timings, time.perf_counter_ns() - start_ns))
    return client


def owner_of(arrays: Iterable[Target]) -> Client | None:
    """The client that made the first resident array among these."""
    for array in arrays:
        if not isinstance(array, DeviceArray) or not (client := array._client):
            continue
        # A named array outlives its client.
        if not (client._is_closed and array.name):
            return client
    return None


def _may_repeat(job: Job) -> bool:
    """Whether the inputs are sure to be intact after the daemon was lost."""
    for array in (*job.inputs.values(), *job.outputs()):
        if isinstance(array, DeviceArray) and isinstance(array._storage, Handle):
            return False
    return not job.may_have_spoiled_an_input()
