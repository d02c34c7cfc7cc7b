"""Runs the cases of table.py from every client, by every route and on every dtype."""

import contextlib
import dataclasses
import itertools

import pytest
from griddle._base.tables import OPERATIONS
from wire import numpy_dtype, with_operands

from operations.clients import CLIENTS, as_keywords
from operations.draw import Draw
from operations.table import TABLE

DEVICE_BYTES = 8 << 20


@dataclasses.dataclass
class Route:
    """The settings that send jobs one way through the daemon, and the most items that they get."""

    settings: dict
    most: int
    exact_bytes: int | None = None
    env: dict = dataclasses.field(default_factory=dict)


ROUTES = {
    "batch": Route({"small_jobs": 1, "general_fft": 1}, 3000),
    # Many of these are too large for a client to send inline.
    "whole": Route({"small_jobs": 0, "piece_bytes": 0}, 30_000),
    "pieces": Route({"small_jobs": 0, "piece_bytes": "1K", "general_fft": 2}, 3000),
    "shortcut": Route(
        {"small_jobs": 0, "piece_bytes": 0, "general_fft": 2, "own_kernels": 2},
        6000,
        env={"GATE_SHORTCUTS": "1"},
    ),
    "small_device": Route(
        {"device_bytes": DEVICE_BYTES, "piece_bytes": "16M", "general_fft": 2}, 0, DEVICE_BYTES
    ),
}


@pytest.fixture(scope="module")
def daemon_of(daemon_for_each):
    with contextlib.ExitStack() as stack:
        yield {
            name: stack.enter_context(
                daemon_for_each(gated=True, env={"GATE_TRACE": "1"} | route.env, **route.settings)
            )
            for name, route in ROUTES.items()
        }


def in_turns(choices, first):
    return itertools.islice(itertools.cycle(choices), first, None)


def trials(row, client, route):
    """Yields a case, a dtype and a place for each job. Only the protocol is quick enough to try
    all of their combinations. For the other clients the places take turns."""
    places = CLIENTS[client].places
    if route == "small_device":
        # These jobs are large, so the dtypes take turns too. Narrow ones would give huge results.
        places = [place for place in places if place not in ("inline", "resident")]
        wide = [dtype for dtype in row.dtypes if numpy_dtype(dtype).itemsize >= 4]
        turns = in_turns(wide, 2 * list(CLIENTS).index(client))
        return [(case, next(turns), place) for case in row.cut_cases for place in places]
    if client == "protocol" and not row.is_sampled:
        return list(itertools.product(row.cases, row.dtypes, places))
    pairs, turn = list(itertools.product(row.cases, row.dtypes)), list(ROUTES).index(route)
    if client != "protocol" and row.is_sampled:
        # The three routes share the dtypes out, in another way for each client.
        pairs = pairs[(turn + list(CLIENTS).index(client)) % 3 :: 3]
    return [(*pair, place) for pair, place in zip(pairs, in_turns(places, turn), strict=False)]


def combinations():
    for (operation, row), client, route in itertools.product(TABLE.items(), CLIENTS, ROUTES):
        # No client can tell a shortcut from the steps that it replaces.
        is_idle = route == "shortcut" and (not row.shortcut or client != "protocol")
        if trials(row, client, route) and not is_idle and client not in row.not_in:
            is_memchecked = client == "protocol" and route == "whole"
            yield pytest.param(
                client, operation, route, marks=[pytest.mark.memcheck] * is_memchecked
            )


def answers_to(row, job):
    answer = row.answer(*[job["in"]] if "in" in job else [], **as_keywords(job))
    return list(answer) if isinstance(answer, tuple) else [answer]


def check_job(client, operation, job, place, answers):
    try:
        results = client.run(operation, job, place, answers)
        for result, expected in zip(results, answers, strict=True):
            TABLE[operation].compare(result, expected, job)
    except Exception:
        summary = with_operands(job, lambda array: f"{array.dtype} {array.shape}")
        print(f"The job that failed had its operands {place}: {summary}")
        raise


def check_route(row, route, backend, launches):
    """Settings only allow a route, so this looks at what the backend was given."""
    if route == "batch":
        assert ("batch" in launches) == row.batches
    elif route == "whole":
        assert "batch" not in launches
    elif route == "pieces" and row.pipelines:
        assert "upload" in launches
    elif route == "shortcut" and backend == "cpu":
        # A GPU takes a shortcut only if it has the shared memory for it.
        assert row.shortcut in launches


@pytest.mark.parametrize(("client", "operation", "route"), list(combinations()))
def test_the_answer_is_numpys(daemon_of, backend, tmp_path, operation, client, route):
    row, daemon, draws = TABLE[operation], daemon_of[route](backend), {}
    jobs_run, launches = 0, set()
    with CLIENTS[client](daemon, tmp_path) as runner:
        for case, dtype, place in trials(row, client, route):
            if case not in draws:
                seed = f"{operation} {client} {route} {case.__name__}"
                draws[case] = Draw(seed, ROUTES[route].most, ROUTES[route].exact_bytes)
            job = draws[case].job(case, dtype)
            answers = answers_to(row, job)
            if not runner.takes(operation, job, answers):
                continue
            with daemon.tracing() as calls:
                check_job(runner, operation, job, place, answers)
            jobs_run += 1
            # Resident operands take jobs of their own to get there.
            if place != "resident":
                launches |= {call.split()[-1] for call in calls}
    assert jobs_run
    if client == "protocol":
        check_route(row, route, backend, launches)
    daemon.wait_until_unused()


def test_every_operation_of_the_daemon_has_a_row():
    """Another test holds the Python package's table to the daemon's."""
    assert sorted(TABLE) == sorted(OPERATIONS)
