"""The limits for all clients and for each user, and what status shows of their use."""

import contextlib
import os
import re
import subprocess

import msgpack
import numpy as np
import pytest
from daemons import CHECKOUT, needs_root, wait_until
from wire import inline

MIB = 1 << 20
ALICE, BOB = 61001, 61002

either_limit = pytest.mark.parametrize("prefix", ["", "user_"])


def assert_names(error, code, setting, retryable=True):
    assert (error["code"], error["retryable"]) == (code, retryable), error
    assert f"({setting})" in error["message"]


def new_zeros(client, size):
    return "zeros", {"out": {**client.new(), "dtype": "int8", "shape": [size]}}


@either_limit
def test_connections(start_daemon, prefix):
    daemon = start_daemon(**{f"{prefix}connections": 1})
    with daemon.connect() as client:
        client.call("hello")
        with daemon.connect() as second:
            assert_names(second.read_to_end(), "limit", f"{prefix}connections")
        assert client.call("status")["connections_refused"] == 1


@either_limit
def test_open_jobs(start_daemon, prefix):
    daemon = start_daemon(gated=True, **{f"{prefix}open_jobs": 3})
    with daemon.connect() as client, daemon.connect() as other:
        assert client.call("hello")["limits"]["jobs_in_flight"] == 3
        with daemon.held():
            accepted = [client.send("scan", {"in": inline([1])}) for _ in range(3)]
            daemon.wait_for(jobs_open=3)
            error = other.refusal("scan", {"in": inline([1])})
        assert_names(error, "limit", f"{prefix}open_jobs")
        for request in accepted:
            client.result(request)
        assert other.run("scan", [1, 2]).tolist() == [1, 3]


@either_limit
def test_open_bytes_count_replies_that_nobody_reads(start_daemon, prefix):
    daemon = start_daemon(**{f"{prefix}open_bytes": "16M"})
    large = {"out": {"dtype": "int8", "shape": [4 * MIB]}}

    def open_bytes():
        return client.call("status")["users"][str(os.geteuid())]["open_bytes"]

    with daemon.connect() as client:
        idlers = [daemon.connect() for _ in range(4)]
        for done, idler in enumerate(idlers, 1):
            idler.send("zeros", large)
            daemon.wait_for(jobs_done=done)
        assert_names(client.refusal("zeros", large), "limit", f"{prefix}open_bytes")
        assert client.zeros("int8", [4 * MIB]), "a job with nothing inline still runs"
        for idler in idlers:
            idler.socket.close()
        wait_until(lambda: open_bytes() == 0, "the replies to be dropped")
        client.call("zeros", large)


@either_limit
def test_names(start_daemon, prefix):
    with start_daemon(**{f"{prefix}names": 1}).connect() as client:
        bad_index = {"in": inline([1]), "indices": inline([5]), "out": {"name": "failed"}}
        assert client.refusal("gather", bad_index)["code"] == "index_out_of_range"
        for _ in range(2):
            client.call("copy", {"in": inline([1]), "out": {"name": "a"}})
        second = {"in": inline([1]), "out": {"name": "b"}}
        assert_names(client.refusal("copy", second), "limit", f"{prefix}names")
        client.call("remove", {"name": "a"})
        client.call("copy", second)


@either_limit
def test_device_bytes(start_daemon, prefix):
    setting = f"{prefix}device_bytes"
    with start_daemon(**{setting: "8M"}).connect() as client:
        assert client.call("hello")["limits"]["device_bytes"] == 8 * MIB
        assert_names(client.refusal(*new_zeros(client, 9 * MIB)), "too_large", setting, False)
        held = client.zeros("int8", [5 * MIB])
        assert_names(client.refusal(*new_zeros(client, 5 * MIB)), "out_of_memory", setting)
        client.send("release", {"id": held["array"]})
        client.zeros("int8", [5 * MIB])


def test_a_job_on_host_data_is_cut_to_fit_its_users_limit(start_daemon):
    values = np.ones(4 * MIB, "int32")
    with start_daemon(user_device_bytes="4M", piece_bytes="16M").connect() as client:
        operand = client.attach(values.nbytes).put(values)
        assert client.call("scan", {"in": operand, "out": operand})["timing"]["d2h_ns"] > 0


@either_limit
def test_pinned_bytes(start_daemon, prefix):
    setting = f"{prefix}pinned_bytes"
    with start_daemon(**{setting: "8M"}).connect() as client:
        assert_names(client.error(client.try_attach(9 * MIB)), "too_large", setting, False)
        held = client.attach(5 * MIB)
        assert_names(client.error(client.try_attach(5 * MIB)), "out_of_memory", setting)
        client.send("release", {"id": held.id})
        client.attach(5 * MIB)


@either_limit
def test_message_bytes(start_daemon, prefix):
    with start_daemon(**{f"{prefix}message_bytes": "1M"}).connect() as client:
        values = np.ones(client.call("hello")["limits"]["inline_bytes"], "int8")
        assert np.array_equal(client.run("copy", values), values)
        wider = client.refusal("scan", {"in": inline(values)})
        assert f"the limit is {values.size}" in wider["message"]
        error = client.refusal("copy", {"in": inline(np.ones(MIB, "int8"))})
        assert_names(error, "too_large", f"{prefix}message_bytes", False)


@either_limit
def test_the_least_message_depth_allows_the_deepest_request(start_daemon, prefix):
    with start_daemon(**{f"{prefix}message_depth": 8}).connect() as client:
        step = {"method": "argsort", "in": inline([1, 1]), "then_by": [inline([2, 1])]}
        client.call("chain", {"steps": [step]})
        client.socket.sendall(msgpack.packb([0, 9, "chain", [{"steps": [[[[[[]]]]]]}]]))
        assert_names(client.read_to_end(), "bad_message", f"{prefix}message_depth", False)


@needs_root
def test_one_users_limits_leave_others_theirs(start_daemon):
    daemon = start_daemon(user_device_bytes="8M", user_pinned_bytes="8M", user_names=1)
    with daemon.connect_as(ALICE) as alice, daemon.connect_as(BOB) as bob:
        for client in (alice, bob):
            client.attach(7 * MIB)
            public = {"name": "a", "public": True, "dtype": "int8", "shape": [6 * MIB]}
            client.call("zeros", {"out": public})
        firsts = [
            {"method": "gather", "in": {"name": name}, "indices": inline([0])}
            for name in ("a", f"{ALICE}/a")
        ]
        assert bob.call("chain", {"steps": firsts}), "her array counts against her alone"
    with daemon.connect_as(ALICE) as alice:
        error = alice.refusal(*new_zeros(alice, 6 * MIB))
    assert_names(error, "out_of_memory", "user_device_bytes")

    with daemon.connect() as root:
        for user in (ALICE, BOB):
            root.call("remove", {"name": f"{user}/a"})
        wait_until(lambda: list(root.call("status")["users"]) == ["0"], "both users to be gone")
    daemon.wait_until_unused()


@needs_root
def test_by_default_no_user_can_shut_out_another_and_users_cannot_shut_out_root(start_daemon):
    daemon = start_daemon(connections=64)
    clients = [daemon.connect_as(user) for user in [ALICE] * 32 + [BOB] * 31]
    try:
        for user, setting in [(ALICE, "user_connections"), (BOB, "connections")]:
            with daemon.connect_as(user) as refused:
                assert_names(refused.read_to_end(), "limit", setting)
        assert daemon.status()["connections"] == 64
    finally:
        for client in clients:
            client.socket.close()


@needs_root
def test_a_user_past_their_plans_loses_only_their_own(start_daemon):
    def waited_for_plan(client, length):
        job = {"in": inline(np.ones(length)), "wait_for_plan": True}
        return client.call("fft", job)["timing"]["plan_ns"] > 0

    daemon = start_daemon(plans=4, user_plans=2)
    with daemon.connect_as(ALICE) as alice, daemon.connect_as(BOB) as bob:
        assert waited_for_plan(alice, 5)
        assert all(waited_for_plan(bob, length) for length in range(6, 16))
        daemon.wait_for(plans=3)
        assert not waited_for_plan(alice, 5)
        assert not waited_for_plan(bob, 15)


@needs_root
def test_status_shows_other_users_only_to_root(start_daemon):
    daemon = start_daemon()
    with daemon.connect_as(ALICE) as alice, daemon.connect_as(BOB) as bob:
        alice.attach(MIB)
        alice.zeros("int8", [2 * MIB])
        seen_by_bob, seen_by_root = bob.call("status"), daemon.status()
    assert list(seen_by_bob["users"]) == [str(BOB)]
    assert [client["user"] for client in seen_by_bob["clients"].values()] == [BOB]
    of_alice = seen_by_root["users"][str(ALICE)]
    assert (of_alice["pinned_bytes"], of_alice["device_bytes"]) == (MIB, 2 * MIB)
    assert [client["user"] for client in seen_by_root["clients"].values()] == [ALICE, BOB, 0]


def test_percentiles_are_those_of_the_latest_replies(start_daemon):
    with start_daemon().connect() as client:
        assert client.call("status")["latency"] == {"count": 0, "sum_ns": 0}
        timings = [client.call("scan", {"in": inline([1])})["timing"] for _ in range(1100)]
        status = client.call("status")
    for name, key in [("latency", "total_ns"), ("queueing", "queue_ns")]:
        times = [timing[key] for timing in timings]
        ranks = np.percentile(times[-1024:], [50, 90, 99, 100], method="inverted_cdf")
        expected = dict(zip(["p50_ns", "p90_ns", "p99_ns", "max_ns"], ranks, strict=True))
        assert status[name] == {"count": 1100, "sum_ns": sum(times), **expected}


def test_the_commented_file_has_every_setting_with_its_default(tree, start_daemon, tmp_path):
    text = (CHECKOUT / "systemd/griddled.conf").read_text()
    shown = dict(re.findall(r"^#(\w+) = ?(.*)$", text, re.MULTILINE))
    manual = (CHECKOUT / "docs/man/griddled.8.scd").read_text()
    section = manual[manual.index("# CONFIGURATION") : manual.index("# LOG")]
    headings = "".join(re.findall(r"^(\*.*)\n\t", section, re.MULTILINE))
    defaults = start_daemon().status()
    per_user = {f"user_{name}" for name in defaults["user_limits"]}
    assert shown.keys() == {*re.findall(r"\*(\w+)\*", headings), *per_user}
    assert all(f"*{name}* ({value}" in headings for name, value in shown.items() if value)

    def settings_from(lines):
        (tmp_path / "conf").write_text(lines)
        command = [tree / "libexec/griddle/test-settings", "--config", tmp_path / "conf"]
        return subprocess.check_output(command, text=True).splitlines()

    uncommented = re.sub(r"(?m)^#(?=\w+ =)", "", text)
    built_in = settings_from("")
    assert settings_from(uncommented) == built_in
    assert settings_from(uncommented + "stop_seconds = 7\n") != built_in


@either_limit
def test_buffers(start_daemon, prefix):
    daemon = start_daemon(**{f"{prefix}buffers": 2})
    with daemon.connect() as client, daemon.connect() as other:
        first, _ = client.attach(1), other.attach(1)
        assert_names(client.error(client.try_attach(1)), "limit", f"{prefix}buffers")
        client.call("release", {"id": first.id})
        client.attach(1)
    daemon.wait_until_unused()
    assert daemon.status()["users"][str(os.geteuid())]["buffers"] == 0


def test_replacements_in_flight_are_not_more_names(start_daemon):
    daemon = start_daemon(gated=True, names=2)
    with daemon.connect() as client:
        with daemon.held():
            sent = [client.send("copy", {"in": inline([1]), "out": {"name": n}}) for n in "aaaab"]
            client.call("status")
        outs = [client.result(request)["out"] for request in sent]
        assert outs[3]["version"] == client.call("lookup", {"name": "a"})["version"]
        assert client.call("status")["users"][str(os.geteuid())]["names"] == 2


def test_unread_replies_of_any_method_stay_within_the_users_limit(start_daemon):
    daemon = start_daemon(user_open_bytes="16M")
    flood = b"".join(msgpack.packb([0, number, "status", []]) for number in range(5000))
    with daemon.connect() as client, contextlib.ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(daemon.connect()).socket.sendall(flood)

        def open_bytes():
            return client.call("status")["users"][str(os.geteuid())]["open_bytes"]

        wait_until(lambda: open_bytes() >= 16 * MIB, "the replies to pile up")
        # Each of these gives the others a turn.
        assert max(open_bytes() for _ in range(1000)) < 18 * MIB


def test_an_empty_value_is_the_default(start_daemon):
    defaults = start_daemon().status()
    emptied = start_daemon(open_bytes="", user_names="", handles="").status()
    assert all(emptied[key] == defaults[key] for key in ("limits", "user_limits"))


@pytest.mark.parametrize(
    ("text", "words"),
    [("# Limits\rnames = 1\r", "carriage return"), ("device_bytes = 16GB", "only K, M, G or T")],
)
def test_a_file_that_could_be_misread_is_refused(tree, tmp_path, text, words):
    (tmp_path / "conf").write_bytes(text.encode())
    command = [tree / "bin/griddled", "--config", tmp_path / "conf", "--version"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and words in done.stderr
