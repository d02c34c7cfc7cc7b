"""The table of any_shape.py and its JSON lines, which are those of griddle-bench."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from shapes.job import Job
from shapes.trial import Outcome

# The must and the goal of each case, for an H100 or an H200.
TARGETS = {"any-shape-worst": (0.9, 1.2), "any-shape-mean": (1.8, 3)}


class Case(NamedTuple):
    name: str
    must: float
    goal: float
    # Its times are the geometric means of theirs.
    outcomes: list[Outcome]
    has_failed: bool


class Report:
    def __init__(self, table: TextIO, peers: list[str], copy_bytes_per_s: float) -> None:
        self._table, self._peers, self._copy_bytes_per_s = table, peers, copy_bytes_per_s
        self.done: list[tuple[int, Job, Outcome]] = []
        self.failures: list[str] = []
        self.failed_jobs: list[Job] = []

    def _print(self, line: str = "") -> None:
        print(line, file=self._table, flush=True)

    def heading(self) -> str:
        times = " ".join(f"{name:>9}" for name in ["griddle", *self._peers, "floor"])
        return f"job   ratio {times}"

    def add(self, number: int, job: Job, outcome: Outcome) -> str:
        """Returns the job's row."""
        self.done.append((number, job, outcome))
        return self._row(number, job, outcome)

    def add_failure(self, number: int, job: Job, reason: str) -> str:
        self.failed_jobs.append(job)
        self.failures.append(f"{number:3}  FAILED {job}: {reason}")
        return self.failures[-1]

    def _row(self, number: int, job: Job, outcome: Outcome) -> str:
        floor_s = outcome.least_bytes / self._copy_bytes_per_s
        times_s = [outcome.griddle_s, *map(outcome.peers_s.get, self._peers), floor_s]
        times = " ".join(f"{1e6 * s:9.0f}" if s is not None else f"{'-':>9}" for s in times_s)
        ratio = f"{outcome.ratio:.2f}" if outcome.peers_s else "-"
        notes = "".join(f" ({note})" for note in outcome.notes)
        return f"{number:3} {ratio:>7} {times}  {job}{notes}"

    def print_jobs(self) -> None:
        self._print(
            "\nDevice time in microseconds on resident data, the worst ratio first. The ratio is"
        )
        rate = f"{self._copy_bytes_per_s / 1e9:.0f} GB/s"
        self._print(
            f"the faster peer over griddle, and the floor the least traffic at a copy's {rate}.\n"
        )
        self._print(self.heading())
        for line in self.failures:
            self._print(line)
        for row in sorted(self.done, key=lambda row: row[2].ratio):
            self._print(self._row(*row))

        ratios_of = defaultdict(list)
        for _, job, outcome in self.done:
            if outcome.peers_s:
                ratios_of[str(job.words[0])].append(outcome.ratio)
        groups = sorted(ratios_of.items())
        if groups:
            groups.append(("all", [ratio for _, ratios in groups for ratio in ratios]))
        self._print(f"\n{'operation':19} {'jobs':>4} {'worst':>7} {'median':>7} {'mean':>7}")
        for operation, ratios in groups:
            figures = [min(ratios), statistics.median(ratios), statistics.geometric_mean(ratios)]
            cells = " ".join(f"{figure:7.2f}" for figure in figures)
            self._print(f"{operation:19} {len(ratios):4} {cells}")

    def cases(self) -> Iterator[Case]:
        """A run in which a job failed gets no figure."""
        rated = [outcome for _, _, outcome in self.done if outcome.peers_s]
        worst = sorted(rated, key=lambda outcome: outcome.ratio)[:1]
        for name, (must, goal) in TARGETS.items():
            yield Case(name, must, goal, worst if "worst" in name else rated, bool(self.failures))

    def print_cases(self, device: str, as_json: bool) -> None:
        self._print(f"\n{'case':19} {'griddle':>10} {'baseline':>10}    ratio   must   goal  meets")
        for case, must, goal, chosen, has_failed in self.cases():
            if has_failed or not chosen:
                self._print(f"{case:19} {'FAILED' if has_failed else 'no peer':>10}")
                continue
            ours_us = 1e6 * statistics.geometric_mean(each.griddle_s for each in chosen)
            theirs_us = 1e6 * statistics.geometric_mean(each.peer_s for each in chosen)
            ratio = theirs_us / ours_us
            meets = "goal" if ratio >= goal else "must" if ratio >= must else "MISSED"
            figures = f"{ours_us:10.2f} {theirs_us:10.2f} {ratio:8.3f} {must:6g} {goal:6g}"
            self._print(f"{case:19} {figures}  {meets}")
            if as_json:
                times = {"griddle_us": round(ours_us, 3), "baseline_us": round(theirs_us, 3)}
                print(json.dumps({"case": case, **times, "gpu": device}), flush=True)
