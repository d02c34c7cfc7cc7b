"""Runs griddle-soak, and checks that the daemon ends as it was after a warm-up."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest


class Form(NamedTuple):
    connections: int
    jobs: int
    kills: int


SHORT = Form(connections=100, jobs=12_000, kills=8)
FULL = Form(connections=1000, jobs=1_000_000, kills=100)

# The C library and the GPU's driver keep some of what they once needed.
SLACK = {"descriptors": 4, "mappings": 32, "resident_kib": 8 << 10}

# Left to itself, malloc keeps tens of megabytes of freed large blocks, by chance, hiding any leak.
RETURN_LARGE_BLOCKS = {"MALLOC_MMAP_THRESHOLD_": str(128 << 10)}


def soak(tree, daemon, form, seed):
    command = [tree / "libexec/griddle/griddle-soak", *map(str, [*form, seed])]
    env = {**os.environ, "GRIDDLE_SOCKET": str(daemon.socket)}
    lines = subprocess.check_output(command, env=env, text=True).splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def usage_at_rest(daemon):
    """Names rightly outlive the killed clients that made them, so those are removed first."""
    daemon.wait_for(connections=1, jobs_open=0)
    with daemon.connect() as client:
        for array in client.call("list")["arrays"]:
            client.call("remove", {"name": array["name"]})
    daemon.wait_until_unused()
    daemon.wait_for(connections=1, buffers=0, arrays=0, names=0, plans_pending=0)

    descriptors, client_mappings = daemon.resources()
    process = Path(f"/proc/{daemon.status()['pid']}")
    resident = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())
    maps = (process / "maps").read_text()
    usage = {"descriptors": descriptors, "client_mappings": client_mappings}
    # A sanitizer holds freed memory back, and looks for leaks itself when the daemon stops.
    if not re.search("lib[at]san", maps):
        usage |= {"mappings": maps.count("\n"), "resident_kib": int(resident[1])}
    return usage


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    "form", [SHORT, pytest.param(FULL, marks=pytest.mark.soak)], ids=["short", "full"]
)
def test_every_result_is_right_and_the_daemon_ends_level(tree, start_daemon, backend, form):
    settings = {"warm_fft": 1024, "warm_jobs": 1, "connections": 2 * form.connections}
    if backend == "cpu":
        # The lanes' blocks are host memory there, and become resident only as jobs reach them.
        settings["pool_floor_bytes"] = "2M"
    daemon = start_daemon(backend, env=RETURN_LARGE_BLOCKS, **settings)
    soak(tree, daemon, Form(form.connections, max(form.jobs // 10, 4000), form.kills // 10), seed=1)
    before = usage_at_rest(daemon)
    totals = soak(tree, daemon, form, seed=2)
    after = usage_at_rest(daemon)

    print(f"\n{backend}:", ", ".join(f"{name} {value}" for name, value in totals.items()))
    print(", ".join(f"{name} {before[name]} then {after[name]}" for name in before))
    assert totals.pop("wrong") == 0
    assert all(totals[name] >= wanted for name, wanted in form._asdict().items())
    assert [name for name, value in totals.items() if not value] == []
    assert [name for name in before if after[name] > before[name] + SLACK.get(name, 0)] == []
