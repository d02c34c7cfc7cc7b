"""Named arrays: their life, their versions, and who sees them."""

import os
import subprocess

import numpy as np
import pytest
from daemons import wait_until
from wire import decode, inline

BAD_GATHER = {"in": inline([1, 2]), "indices": inline([9])}


def put(client, name, values, **options):
    return client.send("copy", {"in": inline(values), "out": {"name": name, **options}})


def get(client, name):
    return client.download({"name": name}).tolist()


def test_a_name_outlives_its_connection_and_is_used_without_moving(start_daemon, backend):
    daemon = start_daemon(backend)
    with daemon.connect() as client:
        client.result(put(client, "big", [30, 10, 20]))
    with daemon.connect() as client:
        first = client.send("argsort", {"in": {"name": "big"}, "out": {"name": "order"}})
        reply = client.call("gather", {"in": {"name": "big"}, "indices": {"name": "order"}})
        assert decode(reply).tolist() == [10, 20, 30]
        timing = client.result(first)["timing"]
        assert timing["h2d_ns"] == timing["d2h_ns"] == reply["timing"]["h2d_ns"] == 0

        listed = [
            (each["name"], each["dtype"], each["shape"]) for each in client.call("list")["arrays"]
        ]
        assert listed == [("big", "int64", [3]), ("order", "int64", [3])]
        for name in ("big", "order"):
            client.call("remove", {"name": name})
        assert client.refusal("copy", {"in": {"name": "big"}})["code"] == "unknown_name"
        assert client.refusal("remove", {"name": "big"})["code"] == "unknown_name"
    daemon.wait_until_unused()


@pytest.fixture
def named(start_daemon):
    """A gated daemon in which x is 3 1 2."""
    daemon = start_daemon(gated=True)
    with daemon.connect() as client:
        client.result(put(client, "x", [3, 1, 2]))
    return daemon


def test_ranges_and_replacing_an_input(named):
    with named.connect() as client:
        client.send("sort", {"in": {"name": "x"}, "out": {"name": "x"}})
        put(client, "x", [7], offset=8, dtype="int64", shape=[1])
        assert get(client, "x") == [1, 7, 3]
        tail = {"name": "x", "dtype": "int64", "shape": [2], "offset": 8}
        assert client.download(tail).tolist() == [7, 3]
        assert "pass the end" in client.refusal("copy", {"in": tail | {"offset": 16}})["message"]
        client.send("remove", {"name": "x"})
        assert client.refusal("copy", {"in": {"name": "x"}})["code"] == "unknown_name"
        put(client, "x", [0.5])
        assert get(client, "x") == [0.5]


@pytest.mark.parametrize("failure", [BAD_GATHER, BAD_GATHER | {"mode": "?"}])
def test_a_failed_write_keeps_the_old_array_but_fails_its_followers(named, failure):
    with named.connect() as client, named.connect() as other:
        failed = client.send("gather", {**failure, "out": {"name": "x"}})
        assert client.refusal("copy", {"in": {"name": "x"}})["code"] == "dependency_failed"
        assert get(other, "x") == [3, 1, 2]
        client.notify("acknowledge", {"request": failed})
        assert get(client, "x") == [3, 1, 2]


def test_an_accepted_job_keeps_its_version(named):
    with named.connect() as client, named.connect() as other:
        scratch, version = (
            client.zeros("int64", [3]),
            client.call("lookup", {"name": "x"})["version"],
        )
        with named.held():
            client.send("scan", {"in": scratch, "out": scratch})
            waiting = client.send("scan", {"in": {"name": "x"}, "out": scratch})
            replacing = put(other, "y", [1])
            client.call("hello")
            assert client.refusal("lookup", {"name": "y"})["code"] == "unknown_name"
            other.call("remove", {"name": "x"})
        client.result(waiting)
        other.result(replacing)
        assert client.download(scratch).tolist() == [3, 4, 6]
        client.result(put(client, "x", [5]))
        stale = client.refusal("copy", {"in": {"name": "x", "version": version}})
        assert stale["code"] == "stale_handle"
        client.release(scratch["array"])
    named.wait_for(names=2, device_bytes=512)


def test_a_write_to_a_range_takes_a_turn_of_its_own(named):
    with named.connect() as first, named.connect() as writer, named.connect() as last:
        with named.held():
            before = first.send("sort", {"in": {"name": "x"}})
            wait_until(lambda: named.status()["device_bytes"] > 256, "the reader to start")
            write = put(writer, "x", [9, 9, 9], offset=0)
            writer.call("hello")
            after = last.send("copy", {"in": {"name": "x"}})
            last.call("hello")
        replies = [first.result(before), writer.result(write), last.result(after)]
    assert [decode(replies[i]).tolist() for i in (0, 2)] == [[1, 2, 3], [9, 9, 9]]
    times = [reply["timing"] for reply in replies]
    starts = [each["arrived_ns"] + each["queue_ns"] for each in times]
    assert starts[1] > times[2]["arrived_ns"], "the write waited for the held reader"
    assert starts[2] > starts[1] + times[1]["device_ns"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
def test_other_users_read_only_what_is_public(named):
    with named.connect() as root, named.connect_as(65534) as guest:
        root.result(put(root, "open", [4], public=True))
        guest.result(put(guest, "x", [8]))
        assert (get(guest, "x"), get(guest, "0/open"), get(root, "x")) == ([8], [4], [3, 1, 2])
        assert guest.refusal("copy", {"in": {"name": "0/x"}})["code"] == "unknown_name"
        assert root.refusal("copy", {"in": {"name": "65534/x"}})["code"] == "unknown_name"
        assert guest.error(put(guest, "0/open", [1], offset=0))["code"] == "denied"
        assert guest.refusal("remove", {"name": "0/open"})["code"] == "denied"

        def listed(client, **options):
            return [(each["user"], each["name"]) for each in client.call("list", options)["arrays"]]

        assert listed(guest) == [(65534, "x")]
        assert listed(guest, all=True) == [(0, "open"), (65534, "x")]
        assert listed(root, all=True) == [(0, "open"), (0, "x"), (65534, "x")]
        root.call("remove", {"name": "65534/x"})
        assert listed(guest) == []


@pytest.mark.parametrize("name", ["", "a b", "a/b", "1/", "é", "x" * 256, "99999999999/x", 5])
def test_a_bad_name_is_refused(cpu_daemon, name):
    with cpu_daemon.connect() as client:
        assert client.error(put(client, name, [1]))["code"] == "invalid"


def test_names_have_a_limit_and_prevent_idle_exit(start_daemon):
    daemon = start_daemon(names=1, args=["--idle-exit", "3"])
    with daemon.connect() as client:
        for _ in range(2):
            client.result(put(client, "x", np.ones(3)))
        assert "limit (names) of 1" in client.error(put(client, "y", [1]))["message"]
    with pytest.raises(subprocess.TimeoutExpired):
        daemon.process.wait(3.5)
    with daemon.connect() as client:
        client.call("remove", {"name": "x"})
    assert daemon.process.wait(100) == 0


@pytest.mark.parametrize("place", [{}, {"offset": 0}])
def test_both_outputs_cannot_be_one_new_name(named, place):
    job = {"in": inline([2, 1]), "values": inline([3, 4]), "out": {"name": "x"}}
    with named.connect() as client:
        error = client.refusal("sort", job | {"values_out": {"name": "x", **place}})
        assert "values_out cannot write it" in error["message"]


def test_one_output_cannot_replace_the_name_that_the_other_writes(named):
    job = {"in": inline([2, 1]), "values": inline([3, 4]), "values_out": {"name": "x"}}
    with named.connect() as client:
        client.call("copy", {"in": inline([7, 8]), "out": {"name": "x"}})
        error = client.refusal("sort", job | {"out": {"name": "x", "offset": 0}})
        assert "out writes x, so values_out cannot replace it" in error["message"]
    with named.connect() as client:
        assert client.download({"name": "x"}).tolist() == [7, 8]


def test_a_stated_layout_must_be_the_whole_arrays(named):
    with named.connect() as client:
        error = client.refusal("copy", {"in": {"name": "x", "dtype": "int64", "shape": [2]}})
        assert (error["code"], error["message"]) == (
            "stale_handle",
            "x is int64 (3,), not int64 (2,)",
        )


def test_an_earlier_daemons_version_is_refused(named):
    with named.connect() as client:
        old = {"name": "x", "version": client.call("lookup", {"name": "x"})["version"]}
    named.kill()
    named.start()
    with named.connect() as client:
        client.result(put(client, "x", [1]))
        assert client.refusal("copy", {"in": old})["code"] == "stale_handle"


def test_open_requests_count_toward_the_limit(start_daemon):
    daemon = start_daemon(gated=True, names=2)
    with daemon.connect() as client, daemon.held():
        requests = [put(client, name, [1]) for name in "abc"]
        assert client.error(requests[2])["code"] == "limit"


def test_a_job_waits_for_the_memory_of_a_removed_name(start_daemon):
    daemon = start_daemon(gated=True, device_bytes="8M")
    six_mib = {"dtype": "uint8", "shape": [6 << 20]}
    with daemon.connect() as client:
        client.call("zeros", {"out": {"name": "x", **six_mib}})
        with daemon.held():
            client.send("gather", {"in": {"name": "x"}, "indices": inline([0])})
            client.send("remove", {"name": "x"})
            waiting = client.send("zeros", {"out": client.new() | six_mib})
            client.call("hello")
        assert client.result(waiting)["out"]["shape"] == [6 << 20]


def test_a_name_remembers_its_signal_until_it_is_replaced(named):
    signal = {"time_axis": 0, "iq": True, "rate": 2.4e6}
    with named.connect() as client:
        client.result(put(client, "x", [1, 2], signal=signal))
        client.result(put(client, "x", [3, 4], offset=0))
        assert client.call("lookup", {"name": "x"})["signal"] == signal
        assert client.call("list")["arrays"][0]["signal"] == signal
        client.result(put(client, "x", [5]))
        assert "signal" not in client.call("lookup", {"name": "x"})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"signal": {"time_axis": 1}}, "time_axis is 1, but the array is int64 (3,)"),
        ({"signal": {"time_axis": 1 << 32}}, "time_axis must be under 32"),
        ({"signal": {"rate": 0}}, "rate must be a finite number above 0"),
        ({"signal": {"rate": float("nan")}}, "rate must be a finite number above 0"),
        ({"signal": {"pitch": 1}}, 'unknown key "pitch"'),
        ({"signal": {"iq": True}, "offset": 0}, "only a name that is being replaced"),
    ],
)
def test_a_wrong_signal_is_refused(named, options, complaint):
    with named.connect() as client:
        assert complaint in client.error(put(client, "x", [1, 2, 3], **options))["message"]
