"""The ways in which racecheck could pass and have missed a race."""

import os
import re

import pytest
from daemons import CHECKOUT
from sanitizers import ONE_LAUNCH_AT_A_TIME, RACECHECK, RACECHECKED_KERNELS

SOURCES = CHECKOUT / "cuda"


def with_headers(path):
    text = path.read_text()
    headers = re.findall(r'#include "cuda/(.+)"', text)
    return text + "".join(with_headers(SOURCES / name) for name in headers)


@pytest.mark.skipif(not SOURCES.is_dir(), reason="needs the kernels' sources")
def test_racecheck_names_the_kernels_of_every_file_with_shared_memory():
    texts = [with_headers(path) for path in SOURCES.rglob("*.cu")]
    kernels = {
        kernel
        for text in texts
        if "__shared__" in text
        for kernel in re.findall(r"__global__[^;]*?\bvoid\s+(\w+)\(", text)
    }
    assert kernels == set(RACECHECKED_KERNELS)


@pytest.mark.parametrize(
    ("summary", "is_clean"),
    [
        ("RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)", True),
        ("RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)", False),
        ("", False),
    ],
    ids=["clean", "warning", "none"],
)
@pytest.mark.parametrize("more", [[], [ONE_LAUNCH_AT_A_TIME]], ids=["plain", "blocking"])
def test_only_a_summary_without_warnings_is_a_pass(start_daemon, tmp_path, more, summary, is_clean):
    wrapper = RACECHECK + more
    stand_in = tmp_path / RACECHECK[0]
    stand_in.write_text(f'#!/bin/sh\nshift {len(wrapper) - 1}\n"$@" && echo "{summary}"\n')
    stand_in.chmod(0o755)
    daemon = start_daemon(wrapper=wrapper, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    if is_clean:
        daemon.stop()
    else:
        with pytest.raises(AssertionError, match="ready on"):
            daemon.stop()
    assert daemon.process.returncode == 0
