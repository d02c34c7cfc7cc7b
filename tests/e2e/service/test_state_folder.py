"""The folder of saved arrays: choosing it, and one that is full, blocked, hidden or deleted."""

import contextlib
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from daemons import StartError, needs_root
from mounts import immutable, small_disk
from named_arrays import MIB, contents, crash, file_of, get, loss_of, put, restart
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


@pytest.fixture
def without_override():
    """A wrapper under which permissions bind the daemon even if the tests run as root."""
    dropped = "-dac_override,-dac_read_search"
    return ["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}"] * (os.geteuid() == 0)


@pytest.mark.parametrize("is_default", [True, False])
@pytest.mark.parametrize("cause", ["permission", "dangling link"])
def test_names_are_refused_while_the_way_to_the_folder_is_barred(
    start_daemon, short_tmp, without_override, cause, is_default
):
    disk, link = short_tmp / "disk", short_tmp / "link"
    disk.mkdir()
    link.symlink_to(disk)
    args = [] if is_default else ["--state-dir", link / "state"]
    daemon = start_daemon(args=args, env={"XDG_STATE_HOME": str(link)}, wrapper=without_override)
    with daemon.connect() as client:
        put(client, "a", [1])
    daemon.stop()
    disk.chmod(0) if cause == "permission" else disk.rename(short_tmp / "away")
    daemon.start()
    with daemon.connect() as client:
        error = client.refusal("copy", {"in": inline([2]), "out": {"name": "a"}})
        assert error["code"] == "cannot_save"
        assert decode(client.call("sort", {"in": inline([2, 1])})).tolist() == [1, 2]
    disk.chmod(0o700) if cause == "permission" else (short_tmp / "away").rename(disk)
    restart(daemon)
    assert contents(daemon) == {"a": [1]}


@needs_root
def test_names_work_with_the_home_of_another_user(start_daemon, short_tmp, without_override):
    home = short_tmp / "alice"
    home.mkdir(0o700)
    os.chown(home, ALICE, -1)
    daemon = start_daemon(env={"XDG_STATE_HOME": str(home / "state")}, wrapper=without_override)
    with daemon.connect() as client:
        put(client, "x", [1])
        assert contents(daemon) == {"x": [1]}
        client.call("remove", {"name": "x"})


@contextlib.contextmanager
def hidden(state, stand_in="nothing"):
    """As when its disk is not mounted. What was put in its place ends up in `meanwhile`."""
    away = state.rename(state.with_name("away"))
    if stand_in == "file":
        state.touch()
    elif stand_in == "copy":
        shutil.copytree(away, state)
    yield
    if state.exists():
        state.rename(state.with_name("meanwhile"))
    away.rename(state)


@pytest.mark.parametrize("end", ["stop", "crash"])
@pytest.mark.parametrize("change", ["replace", "remove"])
@pytest.mark.parametrize("stand_in", ["nothing", "file", "copy"])
def test_a_name_that_changed_while_the_folder_was_hidden_does_not_come_back(
    saved, state, stand_in, change, end
):
    saved.stop()
    with hidden(state, stand_in):
        saved.start()
        with saved.connect() as client:
            if change == "replace":
                put(client, "a", [7])
            elif stand_in == "copy":
                client.call("remove", {"name": "a"})
            else:
                assert client.refusal("remove", {"name": "a"})["code"] == "unknown_name"
            client.call("stop", {"force": True}) if end == "stop" else saved.kill()
        saved.process.wait(100)
    for _ in range(2):
        saved.start()
        assert contents(saved) == {"b": [0.5]}
        assert "outdated" in loss_of(saved, "a") and "outdated" in saved.log()
        saved.stop()
        # A reboot deletes the files beside the socket.
        saved.socket.with_suffix(".names").unlink(missing_ok=True)
    assert np.load(file_of(state, "arrays", "a")).tolist() == [3, 1, 2]
    saved.start()
    with saved.connect() as client:
        client.call("remove", {"name": "a"})
    assert not list(state.rglob("*-a-*"))


def test_a_change_is_noticed_though_saving_was_off(saved, state):
    saved.stop()
    (saved.folder / "conf").write_text("save_names = 0\nwarm_fft =\n")
    with hidden(state):
        saved.start()
        with saved.connect() as client:
            put(client, "a", [7])
        saved.stop()
    saved.start()
    assert contents(saved) == {"b": [0.5]}


def test_the_default_folders_of_one_socket_share_names_and_chosen_ones_do_not(
    start_daemon, short_tmp
):
    daemon = start_daemon()
    command = daemon.command

    def move_to(home, *args):
        daemon.env["XDG_STATE_HOME"] = str(short_tmp / home)
        daemon.command = [*command, *args]
        restart(daemon)

    places = [["one"], ["two"], *(["one", "--state-dir", short_tmp / each] for each in "xy")]
    for number, place in enumerate(places):
        move_to(*place)
        with daemon.connect() as client:
            put(client, "a", [number])
    for place, expected in zip(places, [{}, {"a": [1]}, {"a": [2]}, {"a": [3]}], strict=True):
        move_to(*place)
        assert contents(daemon) == expected


def test_what_a_daemon_of_another_socket_saved_meanwhile_is_current(saved, start_daemon, state):
    saved.stop()
    other = start_daemon(args=["--state-dir", state])
    with other.connect() as client:
        put(client, "a", [7])
    other.stop()
    saved.start()
    assert contents(saved) == {"a": [7], "b": [0.5]}


def test_each_of_many_names_is_judged_by_itself(start_daemon, state):
    """There are more names than the witness has pages, so some share one."""
    with small_disk(state.parent / "disk", "16m") as disk:
        daemon = start_daemon(args=["--state-dir", disk / "state"])
        with daemon.connect() as client:
            for number in range(600):
                put(client, f"n{number}", [number])
        daemon.stop()
        with hidden(disk / "state"):
            daemon.start()
            with daemon.connect() as client:
                for number in range(0, 600, 2):
                    put(client, f"n{number}", [-1])
            daemon.stop()
        daemon.start()
        assert contents(daemon) == {f"n{number}": [number] for number in range(1, 600, 2)}
        daemon.stop()


@pytest.mark.parametrize("stand_in", ["nothing", "file", "copy"])
def test_a_folder_that_appears_while_the_daemon_runs_gets_its_changes(saved, state, stand_in):
    saved.stop()
    with hidden(state, stand_in):
        saved.start()
        with saved.connect() as client:
            put(client, "a", [7])
            put(client, "c", [8])
    restart(saved)
    assert contents(saved) == {"a": [7], "b": [0.5], "c": [8]}
    assert "second entry" not in saved.log()


def overwrite_last_byte(path):
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"x")


DAMAGE_TO_ARRAYS = {
    "file deleted": lambda state: file_of(state, "arrays", "a").unlink(),
    "file cut": lambda state: os.truncate(file_of(state, "arrays", "a"), 130),
    "file overwritten": lambda state: overwrite_last_byte(file_of(state, "arrays", "a")),
    "arrays deleted": lambda state: shutil.rmtree(state / "arrays"),
    "folder deleted": shutil.rmtree,
}
DAMAGE_THAT_SPARES_ARRAYS = {
    "entry deleted": lambda state: file_of(state, "index", "a").unlink(),
    "entry overwritten": lambda state: file_of(state, "index", "a").write_text("nonsense"),
    "index deleted": lambda state: shutil.rmtree(state / "index"),
    "folder moved": lambda state: state.rename(state.with_name("away")),
    "folder copied": lambda state: shutil.copytree(state.rename(state.with_name("away")), state),
}
DAMAGE = DAMAGE_TO_ARRAYS | DAMAGE_THAT_SPARES_ARRAYS


@pytest.mark.parametrize("end", ["stop", "signal"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_what_is_in_memory_outlives_damage_to_the_folder(saved, state, damage, end):
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}
    DAMAGE[damage](state)
    with saved.connect() as client:
        put(client, "c", [4])
        client.call("stop") if end == "stop" else saved.process.terminate()
    assert saved.process.wait(100) == 0
    saved.start()
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5], "c": [4]}


@pytest.mark.parametrize("damage", DAMAGE_THAT_SPARES_ARRAYS)
def test_an_array_that_was_never_loaded_needs_only_its_file(saved, state, damage):
    DAMAGE[damage](state)
    restart(saved)
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}


def test_a_stop_logs_the_loss_of_an_array_that_was_only_in_a_deleted_folder(saved, state):
    with saved.connect() as client:
        get(client, "a")
    shutil.rmtree(state)
    saved.stop()
    assert f"the array b of user {os.geteuid()} is lost: its file is missing" in saved.log()
    saved.start()
    assert contents(saved) == {"a": [3, 1, 2]}


def test_an_older_copy_of_the_folder_does_not_replace_what_the_daemon_holds(saved, state):
    backup = shutil.copytree(state, state.with_name("backup"))
    with saved.connect() as client:
        put(client, "a", [7, 8, 9])
        put(client, "b", [1.5])
    restart(saved)
    saved.socket.with_suffix(".names").unlink(missing_ok=True)
    with saved.connect() as client:
        get(client, "a")
    state.rename(state.with_name("away"))
    backup.rename(state)
    restart(saved)
    assert contents(saved) == {"a": [7, 8, 9], "b": [1.5]}


def test_a_stop_is_refused_until_a_deleted_folder_can_be_made_again(saved, state):
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}
    shutil.rmtree(state)
    state.touch()
    with saved.connect() as client:
        assert "would lose 2 named arrays" in client.refusal("stop")["message"]
        state.unlink()
        client.call("stop")
    assert saved.process.wait(100) == 0
    saved.start()
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}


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


def test_the_lock_still_names_the_socket_after_a_stop_has_looked_again(start_daemon, state):
    """A successor that reads any other name there takes the folder for another daemon's."""
    daemon = start_daemon(args=["--state-dir", state])
    with daemon.connect() as client:
        put(client, "x", [1])
    daemon.stop()
    assert (state / "lock").read_text() == str(daemon.socket)
