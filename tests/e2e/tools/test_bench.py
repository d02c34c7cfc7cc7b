"""The benchmark's harness, on the CPU backend: what it prints and checks, never how fast it is."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from daemons import CHECKOUT, python_environment

BENCH = "libexec/griddle/griddle-bench"
SWEEP = CHECKOUT / "tests/bench/sweep"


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
    name, time_us = done.stderr.splitlines()[-1].split()[:2]
    assert name == "cli-small"
    assert float(time_us) == pytest.approx(line["griddle_us"], abs=0.01)


def test_every_case_runs_and_its_results_pass_the_checks(tree):
    listed = run_bench(tree, "--help").stdout.partition("Cases:")[2].split()

    done = run_bench(tree, "--json")

    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    times_us = {line["case"]: line["griddle_us"] for line in lines}
    assert list(times_us) == listed
    assert 0 < times_us["neighbour-p99"] <= times_us["neighbour-worst"]
    assert done.stderr.count("neighbours completed") == 1


def test_settings_reach_the_daemons_and_a_failed_case_leaves_the_rest(tree):
    done = run_bench(tree, "--json", "--set", "spin_us=0", "--set", "connections=4", "crowd", "fft")

    assert done.returncode == 1
    assert re.findall(r"^(\S+) +FAILED$", done.stderr, re.M) == ["crowd", "crowd-pipelined"]
    passed = [json.loads(line)["case"] for line in done.stdout.splitlines()]
    assert passed == [
        "cli-fft",
        "host-fft",
        "unseen-fft",
        "kernel-fft",
        "kernel-ifft",
        "kernel-fftn",
    ]


def test_a_kernel_case_prints_its_parts_and_reports_the_worst(tree):
    done = run_bench(tree, "--json", "kernel-segscan")

    assert done.returncode == 0, done.stderr
    [line] = [json.loads(line) for line in done.stdout.splitlines()]
    assert list(line) == ["case", "griddle_us", "baseline_us", "gpu"]
    parts = dict(re.findall(r"^  (\w+ \w+) +(\S+) +\S+$", done.stderr, re.M))
    assert list(parts) == ["length 8", "length 1000", "power law"]
    assert max(map(float, parts.values())) == pytest.approx(line["griddle_us"], abs=0.01)


def test_the_kernel_sweep_has_a_time_for_each_size_and_operation(tree):
    done = run_bench(tree, "--json", "kernel-sweep")

    assert done.returncode == 0, done.stderr
    heading, *rows = [line.split("|") for line in done.stderr.splitlines() if "|" in line]
    assert [row[0].strip() for row in rows] == [f"2^{power}" for power in range(10, 16)]
    assert {len(row) for row in rows} == {len(heading)}
    worst_us = max(float(cell) for row in rows for cell in row[1:])
    assert worst_us == pytest.approx(json.loads(done.stdout)["griddle_us"], abs=0.1)


def test_a_failed_kernel_case_leaves_the_rest(tree):
    # The sort's arrays take 768 KiB, and the scan's half of that.
    done = run_bench(tree, "--json", "--set", "device_bytes=700K", "kernel-sort-u64", "kernel-scan")

    assert done.returncode == 1
    assert re.findall(r"^(\S+) +FAILED$", done.stderr, re.M)[0] == "kernel-sort-u64"
    assert json.loads(done.stdout.splitlines()[0])["case"] == "kernel-scan"


def test_a_filter_that_matches_nothing_is_refused(tree):
    done = run_bench(tree, "cli-smell")

    assert done.returncode == 2
    assert "cli-smell" in done.stderr


def tree_with_wrong_cli(tree, folder, extra_arguments):
    """The benchmark in a tree whose CLI adds arguments to whatever it is asked."""
    (folder / BENCH).parent.mkdir(parents=True)
    shutil.copy(tree / BENCH, folder / BENCH)
    (folder / "lib").symlink_to(tree / "lib")
    (folder / "bin").mkdir()
    (folder / "bin/griddled").symlink_to(tree / "bin/griddled")
    cli = folder / "bin/griddle"
    real_cli = shlex.quote(str(tree / "bin/griddle"))
    cli.write_text(f'#!/bin/sh\nexec {real_cli} "$@" {extra_arguments}\n')
    cli.chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("case", "extra_arguments", "complaint"),
    [
        ("cli-small", "--exclusive", "wrong scan"),
        ("cli-sort", "--descending", "wrong sort"),
        ("cli-fft", "--norm ortho", "wrong fft"),
    ],
)
def test_a_wrong_result_gets_no_figure(tree, tmp_path, case, extra_arguments, complaint):
    wrong_tree = tree_with_wrong_cli(tree, tmp_path, extra_arguments)

    done = run_bench(wrong_tree, "--json", "--seed", "1", case)

    assert done.returncode == 1
    assert complaint in done.stderr
    assert done.stdout == ""


def run_sweep_script(name, *arguments, **options):
    command = [sys.executable, "-B", SWEEP / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_sweep_gives_a_row_for_each_operation_and_size(tree):
    if b"libasan" in (tree / "lib/libgriddle.so.0").read_bytes():
        pytest.skip("Python cannot load a library built with AddressSanitizer")
    environment = {**os.environ, "GRIDDLE_TREE": str(tree)}

    done = run_sweep_script("measure.py", "--cpu", "--largest", "11", env=environment)

    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["operation"], int(row["items"])) for row in rows] == [
        (operation, items)
        for operation in ["scan", "sort", "gather", "fft"]
        for items in [256, 512, 1024, 2048]
    ]

    one_point = ["--operation", "fft", "--smallest", "11", "--largest", "11"]
    done = run_sweep_script("measure.py", "--cpu", *one_point, env=environment)
    assert [row[:2] for row in csv.reader(done.stdout.splitlines())][1:] == [["fft", "2048"]]


def test_the_python_client_gets_a_row_for_the_script_and_each_size(tree):
    environment = python_environment(GRIDDLE_TREE=str(tree))
    done = run_sweep_script("against_cupy.py", "--cpu", "--largest", "10", env=environment)

    assert done.returncode == 0, done.stderr
    rows = csv.DictReader(done.stdout.splitlines())
    assert [row["operation"] for row in rows] == ["script", "scan", "sort", "gather", "fft"]


def test_the_benchmark_of_moves_has_a_ratio_for_each_view_and_dtype(tree):
    environment = python_environment(GRIDDLE_TREE=str(tree))
    done = run_sweep_script("moves.py", "--cpu", "--largest", "18", env=environment)

    assert done.returncode == 0, done.stderr
    rows = [line.split("|")[2:-1] for line in done.stdout.splitlines()[2:]]
    assert [len([float(cell) for cell in row]) for row in rows] == [5] * 8


def test_any_shape_checks_every_kind_of_job_and_prints_the_worst_first(tree):
    environment = python_environment(GRIDDLE_TREE=str(tree))
    arguments = ["--cpu", "--json", "--seed", "1", "--jobs", "60"]
    done = run_sweep_script("any_shape.py", *arguments, env=environment)

    assert done.returncode == 0, done.stderr
    worst, mean = [json.loads(line) for line in done.stdout.splitlines()]
    assert list(worst) == ["case", "griddle_us", "baseline_us", "gpu"]
    assert [worst["case"], mean["case"]] == ["any-shape-worst", "any-shape-mean"]
    ratios = [float(ratio) for ratio in re.findall(r"^ +\d+ +(\d+\.\d\d) ", done.stderr, re.M)]
    assert len(ratios) == 60
    assert ratios == sorted(ratios)
    assert ratios[0] == pytest.approx(worst["baseline_us"] / worst["griddle_us"], abs=0.01)


def test_a_failed_job_of_any_shape_leaves_the_rest_and_gets_no_figure(tree):
    environment = python_environment(GRIDDLE_TREE=str(tree))
    arguments = ["--cpu", "--json", "--seed", "1", "--jobs", "20", "--set", "device_bytes=200K"]
    done = run_sweep_script("any_shape.py", *arguments, env=environment)

    assert done.returncode == 1
    rows = re.findall(r"^ +\d+ +(FAILED|\d+\.\d\d) ", done.stderr, re.M)
    assert len(rows) == 20
    assert rows[0] == "FAILED" != rows[-1]
    assert done.stdout == ""


def test_each_case_against_the_peers_reports_its_worst_job(tree):
    environment = python_environment(GRIDDLE_TREE=str(tree))
    done = run_sweep_script("against_peers.py", "--cpu", "--json", env=environment)

    assert done.returncode == 0, done.stderr
    lines = {line["case"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert list(lines) == ["map-reduce", "top", "median", "group-sum", "unique", "histogram"]
    ratios = re.findall(r"^ +\d+ +(\d+\.\d\d) .* top ", done.stderr, re.M)
    assert len(ratios) == 2
    worst = lines["top"]["baseline_us"] / lines["top"]["griddle_us"]
    assert worst == pytest.approx(min(map(float, ratios)), abs=0.01)


def test_a_failed_case_against_the_peers_leaves_the_rest(tree):
    # The keys take 256 KiB, and the histogram's items half of that.
    environment = python_environment(GRIDDLE_TREE=str(tree))
    arguments = ["--cpu", "--json", "--set", "device_bytes=250K", "unique", "histogram"]
    done = run_sweep_script("against_peers.py", *arguments, env=environment)

    assert done.returncode == 1
    assert re.findall(r"^(\S+) +FAILED$", done.stderr, re.M) == ["unique"]
    assert json.loads(done.stdout)["case"] == "histogram"


def test_the_dask_benchmark_counts_the_bytes_that_workers_send(tree):
    pytest.importorskip("distributed")
    arguments = ["--cpu", "--items", "20", "--workers", "2"]
    done = run_sweep_script(
        "scaling.py", *arguments, env=python_environment(GRIDDLE_TREE=str(tree))
    )

    assert done.returncode == 0, done.stderr
    sent = {row["operation"]: row["share_sent"] for row in csv.DictReader(done.stdout.splitlines())}
    assert list(sent) == ["cumsum", "sort", "argsort", "take", "fft"]
    assert float(sent["sort"]) >= 0.45


def test_numpy_wins_until_griddle_stays_ahead(tmp_path):
    table = tmp_path / "sizes.csv"
    table.write_text(
        "operation,items,numpy_us,griddle_shared_us,griddle_ordinary_us\n"
        "sort,256,10,9,30\n"
        "sort,512,20,21,40\n"
        "sort,1024,40,22,50\n"
    )

    assert run_sweep_script("draw.py", table).stdout.splitlines() == [
        "sort, shared buffers: NumPy wins below 2^10 items",
        "sort, ordinary memory: NumPy still wins at 2^10 items",
    ]
