"""Times scan, sort, gather and FFT at many sizes, from host arrays to a host array, in Griddle,
NumPy, CuPy and PyTorch. Prints a CSV of medians in microseconds. Every result must agree with
NumPy's."""

import argparse
import csv
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket

import contenders
import numpy as np
from contenders import Contender, cut
from libgriddle import Connection
from problems import DTYPES, Array, Problem, copy, spoil

# Every power of two where NumPy may win, and every second one where a run takes long.
EXPONENTS = [*range(8, 21), 22, 24, 26, 28]
MOST_BYTES_PER_ITEM = 8
COPY_THREADS = 8
LISTEN_TIMEOUT_S = 30

# Jobs run back to back in bursts, each into a result of its own, and are checked between bursts.
BURST_JOBS = 8
BURST_BYTES = 64 << 20
# Timing ends after this many jobs, or once the jobs have taken this long.
ENOUGH_JOBS = 64
ENOUGH_S = 0.05
# NumPy has nothing to warm up that could matter in a run this long.
NUMPY_SINGLE_RUN_S = 0.2


def burst_times_s(contender: Contender, problem: Problem) -> tuple[list[float], list[Array]]:
    like = problem.inputs[0]
    room_bytes = min(BURST_BYTES, contender.results.size)
    count = max(1, min(BURST_JOBS, room_bytes // like.nbytes))
    results = [cut(contender.results, i * like.nbytes, like) for i in range(count)]
    jobs = [contender.prepare(problem, result) for result in results]
    for result in results:
        spoil(result)

    times_s = []
    for job in jobs:
        start_s = time.perf_counter()
        job()
        times_s.append(time.perf_counter() - start_s)
    return times_s, results


def checked_times_s(contender: Contender, problem: Problem, expected: Array) -> list[float]:
    times_s, results = burst_times_s(contender, problem)
    if not all(problem.results_agree(result, expected) for result in results):
        sys.exit(f"{contender.name} and NumPy differ on a {problem.operation} of {expected.size}")
    return times_s


def warm_median_s(contender: Contender, problem: Problem, expected: Array) -> float:
    times_s: list[float] = []
    while len(times_s) < ENOUGH_JOBS and sum(times_s) < ENOUGH_S:
        times_s += checked_times_s(contender, problem, expected)
    return statistics.median(times_s)


def medians_s(numpy: Contender, others: list[Contender], problem: Problem) -> list[float]:
    adopted = numpy.adopt(problem)
    [first_s, *_], [first_result, *_] = burst_times_s(numpy, adopted)
    expected = copy(np.empty_like(first_result), first_result)
    medians = [first_s if first_s > NUMPY_SINGLE_RUN_S else warm_median_s(numpy, adopted, expected)]

    for contender in others:
        adopted = contender.adopt(problem)
        checked_times_s(contender, adopted, expected)
        medians.append(warm_median_s(contender, adopted, expected))
    return medians


@contextmanager
def private_daemon(tree: Path, backend: str, settings: Sequence[str] = ()) -> Iterator[Path]:
    """Yields its socket at once, so that it warms up while the other libraries load."""
    with tempfile.TemporaryDirectory(prefix="griddle-sweep-") as folder:
        socket = Path(folder, "griddled.sock")
        options = ["--socket", str(socket), "--backend", backend, "--cache-dir", f"{folder}/cache"]
        config = Path(folder, "griddled.conf")
        config.write_text("".join(f"{setting}\n" for setting in settings))
        options += ["--config", str(config)]
        with subprocess.Popen([tree / "bin/griddled", *options], stdout=sys.stderr) as daemon:
            try:
                yield socket
            finally:
                daemon.terminate()


def await_socket(path: Path) -> None:
    deadline_s = time.monotonic() + LISTEN_TIMEOUT_S
    with Socket(AF_UNIX) as probe:
        while probe.connect_ex(str(path)):
            if time.monotonic() > deadline_s:
                sys.exit("the daemon did not start")
            time.sleep(0.01)


def sweep(tree: Path, socket: Path, options: argparse.Namespace) -> None:
    room_bytes = MOST_BYTES_PER_ITEM << options.largest
    results = np.empty(room_bytes, np.uint8)
    numpy = contenders.numpy_contender(results)
    others = []
    if not options.cpu:
        others += [contenders.cupy_contender(results), contenders.torch_contender(results)]
    await_socket(socket)
    connection = Connection(tree, socket)
    others += [
        contenders.griddle_shared_contender(connection, room_bytes),
        contenders.griddle_ordinary_contender(Connection(tree, socket, COPY_THREADS), results),
    ]

    device = connection.device_name()
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["operation", "items", *(f"{c.name}_us" for c in [numpy, *others]), "device"])
    counts = [1 << each for each in EXPONENTS if options.smallest <= each <= options.largest]
    for operation in options.operation or DTYPES:
        for count in counts:
            medians = medians_s(numpy, others, Problem.random(operation, count, options.seed))
            table.writerow([operation, count, *(f"{1e6 * s:.1f}" for s in medians), device])
            sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(prog="run sweep", description=__doc__)
    parser.add_argument(
        "--cpu", action="store_true", help="use the CPU backend, and leave out CuPy and PyTorch"
    )
    parser.add_argument(
        "--operation", action="append", choices=DTYPES, help="measure only this; may be repeated"
    )
    parser.add_argument(
        "--smallest",
        type=int,
        choices=EXPONENTS,
        default=EXPONENTS[0],
        metavar="N",
        help="start at 2^N items (default: %(default)s)",
    )
    parser.add_argument(
        "--largest",
        type=int,
        choices=EXPONENTS,
        default=EXPONENTS[-1],
        metavar="N",
        help="stop at 2^N items (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=int, default=secrets.randbits(32), help="use the inputs of an earlier run"
    )
    options = parser.parse_args()
    if "GRIDDLE_TREE" not in os.environ:
        parser.error("GRIDDLE_TREE must name an installed tree")

    tree = Path(os.environ["GRIDDLE_TREE"])
    print(f"Seed: {options.seed}", file=sys.stderr)
    with private_daemon(tree, "cpu" if options.cpu else "cuda") as socket:
        sweep(tree, socket, options)


if __name__ == "__main__":
    main()
