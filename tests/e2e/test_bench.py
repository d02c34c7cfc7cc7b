"""The benchmark's harness, on the CPU backend: what it prints and checks, never how fast it is."""

import json
import shlex
import shutil
import subprocess

import pytest

BENCH = "libexec/griddle/griddle-bench"


def run_bench(tree, *arguments):
    return subprocess.run([tree / BENCH, "--cpu", *arguments], capture_output=True, text=True)


def test_a_chosen_case_gives_a_json_line_and_a_table_row(tree):
    done = run_bench(tree, "--json", "cli-small")

    assert done.returncode == 0, done.stderr
    [line] = [json.loads(line) for line in done.stdout.splitlines()]
    assert list(line) == ["case", "griddle_us", "baseline_us", "gpu"]
    assert line["case"] == "cli-small"
    assert line["baseline_us"] is None
    assert f"Device: {line['gpu']}\n" in done.stderr
    assert done.stderr.splitlines()[-1].split()[:2] == ["cli-small", f"{line['griddle_us']:.1f}"]


def test_a_filter_that_matches_nothing_is_refused(tree):
    done = run_bench(tree, "cli-smell")

    assert done.returncode == 2
    assert "cli-smell" in done.stderr


@pytest.fixture
def tree_with_wrong_scan(tree, tmp_path):
    """The benchmark in a tree whose CLI scans exclusively, whatever it is asked."""
    (tmp_path / BENCH).parent.mkdir(parents=True)
    shutil.copy(tree / BENCH, tmp_path / BENCH)
    (tmp_path / "lib").symlink_to(tree / "lib")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/griddled").symlink_to(tree / "bin/griddled")
    cli = tmp_path / "bin/griddle"
    cli.write_text(f'#!/bin/sh\nexec {shlex.quote(str(tree / "bin/griddle"))} "$@" --exclusive\n')
    cli.chmod(0o755)
    return tmp_path


def test_a_wrong_result_gets_no_figure(tree_with_wrong_scan):
    done = run_bench(tree_with_wrong_scan, "--json", "--seed", "1", "cli-small")

    assert done.returncode == 1
    assert "wrong scan" in done.stderr
    assert done.stdout == ""
