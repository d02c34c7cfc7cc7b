"""Times reductions, selections and groupings against the faster of PyTorch and CuPy on resident
data. Every item of each result must agree with a peer's. Exits with 1 if a job fails or gives a
wrong result, whatever the times."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial

from any_shape import common_options, parse_common_options, run_jobs
from shapes.pipelines import JOBS, draw
from shapes.report import Case, Report
from shapes.sides import GriddleSide

ITEMS = 1 << 26
CPU_ITEMS = 1 << 15

# The must and the goal of each case, for an H100 or an H200.
TARGETS = {
    "map-reduce": (3.5, 5.5),
    "top": (3, 8),
    "median": (4, 15),
    "group-sum": (4, 20),
    "unique": (2.5, 10),
    "histogram": (1.5, 3),
}


class PipelineReport(Report):
    def cases(self) -> Iterator[Case]:
        """Each reports its worst job, and gets no figure if one of its own failed."""
        for name, (must, goal) in TARGETS.items():
            has_failed = any(job.words[0] == name for job in self.failed_jobs)
            outcomes = [outcome for _, job, outcome in self.done if job.words[0] == name]
            if outcomes or has_failed:
                rated = [outcome for outcome in outcomes if outcome.peers_s]
                worst = sorted(rated, key=lambda outcome: outcome.ratio)[:1]
                yield Case(name, must, goal, worst, has_failed)


def parse_options() -> argparse.Namespace:
    parser = common_options("run bench", __doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(TARGETS)}")
    options = parse_common_options(parser)

    for case in set(options.cases) - set(TARGETS):
        parser.error(f"there is no case called {case}")
    options.draw = partial(draw, options.seed, CPU_ITEMS if options.cpu else ITEMS)
    chosen = options.cases or TARGETS
    options.numbers = [n for n in range(len(JOBS)) if options.draw(n).words[0] in chosen]
    return options


if __name__ == "__main__":
    # A call may upload edges or copy its results, and the peers' times include such work.
    sys.exit(not run_jobs(parse_options(), GriddleSide("device_ns"), PipelineReport))
