"""The folder of saved arrays: choosing it, and one that is full, blocked or deleted."""

import contextlib
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from daemons import StartError, needs_root
from mounts import immutable, small_disk
from named_arrays import MIB, contents, crash, get, loss_of, put, restart
from oracle import assert_same
from wire import decode, inline

ALICE = 61001


def test_the_folder_is_the_option_else_systemds_else_one_for_each_socket(start_daemon, short_tmp):
    env = {"XDG_STATE_HOME": str(short_tmp / "home"), "STATE_DIRECTORY": f"{short_tmp}/unit:/x"}
    given = start_daemon(env=env, args=["--state-dir", short_tmp / "a/b"])
    assert given.status()["state_dir"] == str(short_tmp / "a/b")
    assert start_daemon(env=env).status()["state_dir"] == str(short_tmp / "unit")
    del env["STATE_DIRECTORY"]
    pair = [start_daemon(env=env) for _ in range(2)]
    folders = {each.status()["state_dir"] for each in pair}
    assert folders == set(map(str, (short_tmp / "home/griddle").iterdir())) and len(folders) == 2
    for each in pair:
        each.stop()
    assert not list((short_tmp / "home/griddle").iterdir()), "empty ones are not left behind"


def test_two_sockets_cannot_share_a_folder(saved, start_daemon, state):
    with pytest.raises(StartError, match="give each its own --state-dir"):
        start_daemon(args=["--state-dir", state])
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}


@pytest.fixture(params=["full disk", "file size limit"])
def cramped(request, start_daemon, state):
    """A daemon that can save small but not large."""
    with small_disk(state, "1m") if request.param == "full disk" else contextlib.nullcontext():
        daemon = start_daemon(args=["--state-dir", state])
        if request.param == "file size limit":
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (MIB, MIB))
        with daemon.connect() as client:
            put(client, "large", np.arange(MIB))
            put(client, "small", [1])
        yield daemon
        daemon.kill()


def test_without_room_a_stop_is_refused(cramped):
    with cramped.connect() as client:
        error = client.refusal("stop")
        assert error["code"] == "cannot_save" and "large (8388608 bytes)" in error["message"]
        assert_same(get(client, "large"), np.arange(MIB))
        put(client, "small", [2], offset=0)
        client.call("remove", {"name": "large"})
        client.call("stop")
    assert cramped.process.wait(100) == 0
    cramped.start()
    assert contents(cramped) == {"small": [2]}


@pytest.mark.parametrize("is_forced", [True, False])
def test_without_room_any_other_end_says_what_was_lost(cramped, is_forced):
    with cramped.connect() as client:
        if is_forced:
            client.call("stop", {"force": True})
        else:
            cramped.process.terminate()
    assert cramped.process.wait(100) == (0 if is_forced else 1)
    assert f"the array large of user {os.geteuid()} is lost: cannot write" in cramped.log()
    cramped.start()
    assert contents(cramped) == {"small": [1]}
    assert "is lost" in loss_of(cramped, "large")


def test_old_contents_do_not_come_back_from_a_disk_with_no_room_at_all(start_daemon, state):
    with small_disk(state, "64k"):
        daemon = start_daemon(args=["--state-dir", state])
        with daemon.connect() as client:
            put(client, "x", [1])
        restart(daemon)
        subprocess.run(["dd", "if=/dev/zero", f"of={state}/filler"], capture_output=True)
        with daemon.connect() as client:
            put(client, "x", [2])
            put(client, "y", [3])
        crash(daemon)
        assert "is lost" in loss_of(daemon, "x")
        daemon.stop()


def test_a_folder_that_cannot_be_used_stops_no_job_but_a_stop(start_daemon):
    daemon = start_daemon(args=["--state-dir", "/dev/null/state"])
    assert "named arrays cannot be saved: cannot use /dev/null/state" in daemon.log()
    with daemon.connect() as client:
        put(client, "x", [1])
        assert "Not a directory" in client.refusal("stop")["message"]
        client.call("remove", {"name": "x"})


@contextlib.contextmanager
def lock_replaced_by_a_folder(state):
    (state / "lock").unlink()
    (state / "lock").mkdir()
    yield
    (state / "lock").rmdir()


@contextlib.contextmanager
def arrays_given_away(state):
    os.chown(state / "arrays", ALICE, -1)
    yield
    os.chown(state / "arrays", os.geteuid(), -1)


@pytest.mark.parametrize(
    "blocked", [lock_replaced_by_a_folder, pytest.param(arrays_given_away, marks=needs_root)]
)
def test_names_are_refused_while_saved_ones_are_out_of_reach(saved, state, blocked):
    """A later daemon would serve the old copy of a name that this one had replaced."""
    saved.stop()
    with blocked(state):
        saved.start()
        with saved.connect() as client:
            for method, parameters in [
                ("copy", {"in": inline([7]), "out": {"name": "a"}}),
                ("sort", {"in": {"name": "a"}}),
                ("lookup", {"name": "a"}),
                ("remove", {"name": "a"}),
                ("list", {}),
            ]:
                error = client.refusal(method, parameters)
                assert error["code"] == "cannot_save" and f"cannot use {state}" in error["message"]
            assert decode(client.call("sort", {"in": inline([2, 1])})).tolist() == [1, 2]
        saved.stop()
    saved.start()
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}


def test_names_work_beside_a_blocked_folder_that_holds_none(start_daemon, state):
    daemon = start_daemon(args=["--state-dir", state])
    daemon.stop()
    with lock_replaced_by_a_folder(state):
        daemon.start()
        with daemon.connect() as client:
            put(client, "x", [1])
            assert contents(daemon) == {"x": [1]}
            client.call("remove", {"name": "x"})


def test_what_is_in_memory_outlives_the_deletion_of_the_folder(saved, state):
    with saved.connect() as client:
        get(client, "a")
        shutil.rmtree(state)
        put(client, "c", [4])
    restart(saved)
    assert contents(saved) == {"a": [3, 1, 2], "c": [4]}


@pytest.mark.parametrize("place", [{}, {"offset": 0}])
def test_a_saved_name_is_not_changed_while_its_copy_cannot_be_deleted(start_daemon, state, place):
    with small_disk(state, "1m"):
        daemon = start_daemon(args=["--state-dir", state])
        with daemon.connect() as client:
            put(client, "x", [1])
        restart(daemon)
        with immutable(state / "arrays"), daemon.connect() as client:
            error = client.refusal("copy", {"in": inline([2]), "out": {"name": "x", **place}})
            assert error["code"] == client.refusal("remove", {"name": "x"})["code"] == "cannot_save"
        assert contents(daemon) == {"x": [1]}
        daemon.stop()


def test_an_undeletable_copy_is_not_replaced_beside_a_write_in_place(start_daemon, state):
    job = {"in": {"name": "y"}, "out": {"name": "y", "offset": 0}, "values": inline([8, 9])}
    with small_disk(state, "1m"):
        daemon = start_daemon(args=["--state-dir", state])
        with daemon.connect() as client:
            put(client, "x", [1])
        restart(daemon)
        with daemon.connect() as client:
            put(client, "y", [2, 1])
            with immutable(state / "arrays"):
                error = client.refusal("sort", job | {"values_out": {"name": "x"}})
        assert error["code"] == "cannot_save" and contents(daemon) == {"x": [1], "y": [2, 1]}
        daemon.stop()
