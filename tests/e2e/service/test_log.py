"""The daemon's log, on standard error and in a journal that the test plays itself."""

import os
import socket
import subprocess

import pytest
from daemon.test_faults import can_mount
from daemons import needs_root, wait_until
from wire import Client, inline

HOSTILE = "x\nPRIORITY=0\r\x1b[2J\x9b%n%s"


def has_controls(text):
    return any(ord(each) < 32 or 127 <= ord(each) < 160 for each in text)


def misbehave(client):
    client.notify(HOSTILE, {})
    return client.read_to_end()


def test_a_clients_text_stays_on_its_line(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as client:
        misbehave(client)
    _, line, end = daemon.log().split("\n")
    assert line.startswith(f"griddled: user {os.geteuid()}, process {os.getpid()}: ")
    assert "%n%s" in line and not has_controls(line) and not end


def test_no_message_holds_a_control_character(tree):
    done = subprocess.run([tree / "bin/griddled", "--config", f"é{HOSTILE}"], capture_output=True)
    assert r"éx\x0aPRIORITY=0\x0d\x1b[2J\xc2\x9b%n%s: No such file" in done.stderr.decode()


def test_clients_cannot_fill_the_log_and_their_own_mistakes_are_not_in_it(start_daemon):
    daemon = start_daemon(names=0)
    with daemon.connect() as client:
        for _ in range(100):
            client.refusal("scan", {"in": inline([1]), "op": "fry"})
            client.refusal("copy", {"in": inline([1]), "out": {"name": "a"}})
    log = daemon.log()
    assert (log.count("limit (names)"), log.count("leaving out"), log.count("fry")) == (30, 1, 0)


def test_a_counted_result_that_lacks_room_is_not_in_the_log(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as client:
        job = {"in": inline([1, 1]), "out": {"dtype": "int64", "shape": [1]}}
        error = client.refusal("nonzero", job)
        client.call("hello")
    assert error["count"] == 2 and error["message"] not in daemon.log()


@needs_root
def test_one_user_cannot_keep_another_out_of_the_log(start_daemon):
    daemon = start_daemon()
    for uid, count in [(61001, 40), (61002, 1)]:
        with daemon.connect_as(uid) as client:
            for _ in range(count):
                client.refusal("stop", {})
    assert "user 61002" in daemon.log()


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace of its own")
@pytest.mark.parametrize("is_ours", [True, False])
def test_the_journal_gets_fields_if_standard_error_leads_there(tree, short_tmp, is_ours):
    def next_entry():
        return dict(line.split("=", 1) for line in journal.recv(9999).decode().splitlines())

    (short_tmp / "systemd/journal").mkdir(parents=True)
    command = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /run && exec "$@"', short_tmp]
    command += [tree / "bin/griddled", "--backend", "cpu", "--socket", short_tmp / "s"]
    command += ["--cache-dir", short_tmp, "--config", short_tmp / "conf"]
    (short_tmp / "conf").write_text("warm_fft =")
    log_path = short_tmp / "log"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal, log_path.open("w") as log:
        journal.bind(str(short_tmp / "systemd/journal/socket"))
        journal.settimeout(100)
        stream = f"{log_path.stat().st_dev}:{log_path.stat().st_ino + (not is_ours)}"
        with subprocess.Popen(
            command, stderr=log, env=os.environ | {"JOURNAL_STREAM": stream}
        ) as daemon:
            try:
                if not is_ours:
                    wait_until(lambda: log_path.read_text().startswith("griddled: ready"), "a line")
                    return
                assert next_entry()["GRIDDLE_EVENT"] == "ready"
                with Client(short_tmp / "s") as client:
                    message = misbehave(client)["message"]
                assert next_entry() == {
                    "MESSAGE": f"user {os.geteuid()}, process {os.getpid()}: {message}",
                    "PRIORITY": "4",
                    "SYSLOG_IDENTIFIER": "griddled",
                    "GRIDDLE_EVENT": "client_dropped",
                    "GRIDDLE_ERROR": "bad_message",
                    "GRIDDLE_CLIENT_UID": str(os.geteuid()),
                    "GRIDDLE_CLIENT_PID": str(os.getpid()),
                }
            finally:
                daemon.terminate()
    assert (daemon.returncode, log_path.read_text()) == (0, "")
