"""warm, --wait-for-plan, and status for people and for Prometheus."""

import json
import os
import re

import numpy as np
import pytest
from cli_support import Cli


@pytest.mark.parametrize(
    ("name", "dtype"), [("fft", "complex64"), ("rfft", "float64"), ("irfft", "int8")]
)
def test_a_warmed_transform_waits_for_no_plan(tree, start_daemon, backend, tmp_path, name, dtype):
    daemon = start_daemon(backend, general_fft=1, own_kernels=0)
    cli = Cli(tree, daemon.socket, tmp_path)
    assert cli.output("warm", name, "--shape", "5,30", "--dtype", dtype) == b""
    assert daemon.status()["plans_made"] == 2

    cli.save("in.npy", np.ones((5, 30), dtype))
    timing = json.loads(cli.run(name, "in.npy", "--timing=json").stderr)
    assert (timing["fft_path"], timing["plan_ns"], daemon.status()["plans_made"]) == ("plan", 0, 2)


@pytest.mark.parametrize("words", [["fft"], ["spectrum", "--size", 30]])
def test_a_job_can_wait_for_its_plan(tree, start_daemon, backend, tmp_path, words):
    daemon = start_daemon(backend, general_fft=1, own_kernels=0)
    cli = Cli(tree, daemon.socket, tmp_path)
    done = cli.run(*words, cli.save("in.npy", np.ones(30)), "--wait-for-plan", "--timing=json")
    assert json.loads(done.stderr)["plan_ns"] > 0
    assert json.loads(done.stderr)["fft_path"] == "plan"
    assert daemon.status()["plans_made"] > 0
    assert cli.run("fft", "--timing", feed="1\n2\n").stderr.endswith(" fft_path=general\n")


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("warm", 2, "needs fft|ifft|rfft|irfft"),
        ("warm sort --shape 4 --dtype int8", 2, "not 'sort'"),
        ("warm fft --shape 4", 2, "--dtype"),
        ("warm rfft --shape 4 --dtype complex64", 1, "real input"),
        ("warm fft --shape 1000000000000 --dtype float64", 1, "device_bytes"),
        ("status --json --prometheus", 2, "contradict"),
    ],
)
def test_refusals(tree, cpu_daemon, tmp_path, line, status, cause):
    assert cause in Cli(tree, cpu_daemon.socket, tmp_path).refusal(*line.split(), status=status)


def test_metrics_are_the_status(tree, start_daemon, tmp_path):
    daemon = start_daemon()
    cli = Cli(tree, daemon.socket, tmp_path)
    cli.output("put", "a", feed="1\n")
    lines = cli.text("status", "--prometheus").splitlines()
    kinds, values = {}, {}
    for line in lines:
        if line.startswith("# TYPE "):
            family, kind = line.split()[2:]
            assert family not in kinds
            kinds[family] = kind
        else:
            sample = re.fullmatch(rf"({family}(?:_sum|_count|{{.*}})?) ([\d.]+)", line)
            values[sample[1]] = sample[2]
    assert (kinds["griddle_jobs_done_total"], values["griddle_jobs_done_total"]) == ("counter", "1")
    assert (kinds["griddle_names"], values["griddle_names"]) == ("gauge", "1")
    assert kinds["griddle_launches_shared_total"] == "counter"
    assert kinds["griddle_plans_pending"] == "gauge"
    assert values["griddle_limits_jobs_in_flight"] == "256"
    assert 0 < float(values["griddle_uptime_seconds"]) < daemon.status()["uptime_ns"] / 1e9
    assert 'backend="cpu",' in lines[1]
    assert kinds["griddle_latency_seconds"] == kinds["griddle_queueing_seconds"] == "summary"
    median = float(values['griddle_latency_seconds{quantile="0.5"}'])
    assert round(median * 1e9) == daemon.status()["latency"]["p50_ns"]
    assert values["griddle_latency_seconds_count"] == "1"
    assert values[f'griddle_user_names{{uid="{os.geteuid()}"}}'] == "1"
    assert not any("clients" in name for name in kinds)


def test_the_metrics_of_two_gpus_share_no_series(tree, start_daemon, tmp_path):
    def series(device):
        daemon = start_daemon(args=["--device", device])
        lines = Cli(tree, daemon.socket, tmp_path).text("status", "--prometheus").splitlines()
        return {line.rpartition(" ")[0] for line in lines if not line.startswith("#")}

    first, second = series("0"), series("1")
    assert len(first) == len(second) and not first & second
    assert f'griddle_user_names{{device="1",uid="{os.geteuid()}"}}' in second


def test_a_full_limit_comes_with_advice_and_a_job_too_large_does_not(tree, start_daemon, tmp_path):
    cli = Cli(tree, start_daemon(names=1).socket, tmp_path)
    cli.output("put", "a", feed="1\n")
    assert "(names) of 1 named arrays; try again" in cli.refusal("put", "b", feed="1\n")
    assert "again" not in cli.refusal("warm", "fft", "--shape", 10**12, "--dtype", "float64")


@pytest.mark.parametrize("setting", ["device_bytes", "user_device_bytes"])
def test_operands_that_fit_only_one_by_one_get_no_advice(tree, start_daemon, tmp_path, setting):
    cli = Cli(tree, start_daemon(**{setting: "8M"}).socket, tmp_path)
    path = cli.save("in.npy", np.zeros((5 << 20) // 8, "int64"))
    for words in [
        ["sort", path, "-o", "out.npy"],
        ["argsort", path, path, "-o", "out.npy"],
        ["fft", cli.save("rows.npy", np.zeros((2, (5 << 20) // 8), "complex64")), "-o", "out.npy"],
        ["warm", "fft", "--shape", (5 << 20) // 8, "--dtype", "complex64"],
    ]:
        refusal = cli.refusal(*words)
        assert f"({setting}) is 8388608" in refusal and "again" not in refusal


def test_the_summary_shows_use_against_limits_in_groups(tree, start_daemon, tmp_path):
    daemon = start_daemon(device_bytes="64M", names=5, connections=40)
    cli = Cli(tree, daemon.socket, tmp_path)
    assert "latency" not in cli.text("status")
    cli.output("put", "a", feed="1\n")
    with daemon.connect() as client:
        client.zeros("int8", [3 << 20])
        *lines, advice = cli.text("status").splitlines()
    assert [line for line in lines if line[0] != " "] == ["Daemon", "Work", "Memory"]
    assert len(lines) < 23 and max(map(len, lines)) <= 80

    entries = dict(re.split("  +", line.strip()) for line in lines if line[0] == " ")
    assert (entries["backend"], entries["device"]) == ("cpu", "0 (host CPU)")
    assert entries["pid"] == str(daemon.status()["pid"])
    assert entries["jobs"] == "0 open, 2 done, 0 failed"
    assert entries["on device"] == "3.0 MiB of 64.0 MiB"
    assert entries["names"] == "1 of 5"
    assert re.fullmatch(r"\d of 40, 0 refused", entries["connections"])
    assert re.fullmatch(r"median \S+s, 99% within \S+s, longest \S+s", entries["latency"])
    assert "user_limits.names " in cli.shell(advice.split("'")[1])


def test_all_adds_nothing_for_programs(tree, cpu_daemon, tmp_path):
    cli = Cli(tree, cpu_daemon.socket, tmp_path)
    plain, with_all = (json.loads(cli.text("status", "--json", *more)) for more in ([], ["--all"]))
    assert {
        key for key in plain.keys() ^ with_all.keys() if not key.startswith("clients.")
    } == set()
    assert "limits.names" in plain


def test_people_get_a_line_for_each_user_and_client(tree, start_daemon, tmp_path):
    daemon = start_daemon()
    with daemon.connect() as client:
        client.zeros("int8", [3 << 20])
        lines = Cli(tree, daemon.socket, tmp_path).text("status", "--all").splitlines()
    entries = dict(line.split(maxsplit=1) for line in lines)
    assert re.fullmatch(r"\d+ \(.*s\)", entries["latency.p99_ns"])
    assert "device_bytes=3145728 (3.0 MiB)" in entries[f"users.{os.geteuid()}"]
    assert f"pid={os.getpid()} jobs_open=0 jobs_done=1 buffers=0 arrays=1" in entries["clients.1"]
    assert "arrays=0" in entries["clients.2"]
