"""Times jobs of every operation, with random dtypes, shapes, axes and options, against the faster
of PyTorch and CuPy on resident data. Every item of each result must agree with a peer's. Exits with
1 if a job fails or gives a wrong result, whatever the times."""

import argparse
import contextlib
import importlib.util
import os
import secrets
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import griddle
import numpy as np
from measure import await_socket, private_daemon
from problems import Array
from shapes.catalogue import draw
from shapes.inputs import Input
from shapes.rehearsal import rehearsal
from shapes.report import Report
from shapes.sides import CuPySide, GriddleSide, NumPySide, Side, TorchSide
from shapes.trial import Trials, first_line

# The least and the most items, as powers of two.
SIZES = (22, 27)
CPU_SIZES = (10, 13)
CALL_TIMEOUT_S = 10
PROBE_TIMEOUT_S = 1


@contextlib.contextmanager
def daemon_in_use(options: argparse.Namespace) -> Iterator[None]:
    tree, backend = Path(os.environ["GRIDDLE_TREE"]), "cpu" if options.cpu else "cuda"
    with private_daemon(tree, backend, options.set) as socket:
        await_socket(socket)
        with (
            griddle.Client(socket, start=False),
            griddle.options(timeout=CALL_TIMEOUT_S),
        ):
            yield


def daemon_works() -> bool:
    try:
        with griddle.options(timeout=PROBE_TIMEOUT_S):
            griddle.cumsum(np.arange(2))
    except griddle.GriddleError:
        return False
    return True


def load_peers(options: argparse.Namespace, room: Array) -> list[Side]:
    if options.cpu:
        numpy = NumPySide()
        return [numpy, TorchSide("cpu", numpy)] if options.torch else [numpy]
    with rehearsal(options.draw, options.numbers):
        cupy = CuPySide()
        cupy.pin(room)
        return [cupy, TorchSide("cuda", cupy)]


def copy_bytes_per_s(side: Side, size_bytes: int) -> float:
    """Read plus written. CuPy's `copyto` calls cudaMemcpy, and allocates nothing."""
    source, target = (side.empty(Input("int64", (size_bytes // 8,))) for _ in range(2))
    return 2 * size_bytes / side.timed(partial(side.library.copyto, target, source))[1]


def run_jobs(options: argparse.Namespace, ours: GriddleSide, new_report: type[Report]) -> bool:
    table = sys.stderr if options.json else sys.stdout
    print(f"Seed: {options.seed}", file=table, flush=True)
    start_s = time.monotonic()

    def show_progress(line: str) -> None:
        print(f"[{time.monotonic() - start_s:3.0f} s] {line}", file=sys.stderr, flush=True)

    with contextlib.ExitStack() as daemon:
        daemon.enter_context(daemon_in_use(options))
        room = griddle.empty(2 << options.sizes[1], np.uint8, shared=True)
        peers = load_peers(options, room)
        device = griddle.status()["device_name"]
        print(f"Device: {device}", file=table, flush=True)
        rate = copy_bytes_per_s(peers[0], 8 << options.sizes[1])
        report = new_report(table, [peer.name for peer in peers], rate)
        trials = Trials(room, ours, peers, options.seed)

        show_progress(report.heading())
        try:
            for number in options.numbers:
                job = options.draw(number)
                try:
                    show_progress(report.add(number, job, trials.run(job)))
                except Exception as error:
                    show_progress(report.add_failure(number, job, first_line(error)))
                    if not daemon_works():
                        daemon.close()
                        daemon.enter_context(daemon_in_use(options))
                for peer in peers:
                    peer.free_memory()
        finally:
            report.print_jobs()
    report.print_cases(device, options.json)
    return not report.failures


def common_options(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=command, description=description)
    add = parser.add_argument
    add("--json", action="store_true", help="print JSON lines, and the table on standard error")
    add("--cpu", action="store_true", help="try the CPU backend against NumPy, on small arrays")
    add("--torch", action="store_true", help="with --cpu, against PyTorch too")
    add("--seed", type=int, default=secrets.randbits(32), help="draw the jobs of an earlier run")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting of griddled(8)")
    return parser


def parse_common_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if "GRIDDLE_TREE" not in os.environ:
        parser.error("GRIDDLE_TREE must name an installed tree")
    if options.seed < 0:
        parser.error("--seed must be 0 or more")
    if not options.cpu and not all(map(importlib.util.find_spec, ["cupy", "torch"])):
        parser.error("CuPy and PyTorch are needed")
    options.sizes = CPU_SIZES if options.cpu else SIZES
    return options


def parse_options() -> argparse.Namespace:
    parser = common_options("run bench any-shape", __doc__)
    add = parser.add_argument
    add("--jobs", type=int, default=100, metavar="N", help="run so many (default: %(default)s)")
    add("--job", type=int, action="append", metavar="N", help="run only this; may be repeated")
    options = parse_common_options(parser)

    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    options.numbers = options.job or list(range(options.jobs))
    options.draw = partial(draw, options.seed, options.sizes)
    return options


if __name__ == "__main__":
    sys.exit(not run_jobs(parse_options(), GriddleSide(), Report))
