"""Named arrays across a stop, a crash and damage to their files."""

import os
import shutil
import signal
import stat

import msgpack
import numpy as np
import pytest
from daemons import CHECKOUT, needs_root, wait_until
from named_arrays import MIB, contents, crash, file_of, get, listed, loss_of, put, restart
from oracle import DTYPES, assert_same, random_array
from wire import decode, inline

ALICE, BOB = 61001, 61002
STOP_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGPWR", "SIGXCPU"]


def test_every_dtype_shape_and_name_comes_back_whole(start_daemon, backend, state):
    arrays = {dtype: random_array(1, dtype, (3, 5)) for dtype in DTYPES}
    arrays |= {".": np.zeros((2, 0), "int8"), "..": np.array(7.5), "-" * 255: np.ones((1,) * 32)}
    arrays |= {"-" * 254: np.arange(3), "large": random_array(2, "uint8", 9 * MIB + 3)}
    arrays |= {"x.draft": np.array([-0.0, np.nan, -np.nan]), "X.draft": np.arange(2)}
    daemon = start_daemon(backend, args=["--state-dir", state])
    with daemon.connect() as client:
        for name, values in arrays.items():
            put(client, name, values)
        put(client, "int8", arrays["int8"], public=True, signal={"time_axis": 1, "rate": 0.1})
        before = listed(client)
    for _ in range(2):
        restart(daemon)
        assert daemon.status()["device_bytes"] == 0, "none is loaded before it is used"
        with daemon.connect() as client:
            assert listed(client) == before
            for name, values in arrays.items():
                assert get(client, name).tobytes() == values.tobytes()
    assert_same(np.load(file_of(state, "arrays", "large")), arrays["large"])
    for dtype in DTYPES:
        assert_same(np.load(file_of(state, "arrays", dtype)), arrays[dtype])
    modes = [stat.S_IMODE(path.stat().st_mode) for path in [state, *state.rglob("*")]]
    assert set(modes) == {0o600, 0o700}


def test_the_first_format_opens(start_daemon, backend, state):
    """Never write these files again: they stand for what users have on their disks."""
    shutil.copytree(CHECKOUT / "tests/baseline/state-1", state)
    daemon = start_daemon(backend, args=["--state-dir", state])
    with daemon.connect() as client:
        found = {each.pop("name"): each for each in listed(client, all=True)}
        assert found["song"] | {"version": 0} == {
            "user": 1000,
            "version": 0,
            "public": True,
            "dtype": "int16",
            "shape": [3, 2],
            "signal": {"time_axis": 0, "rate": 44100.0},
        }
        assert client.download({"name": "1000/song"}).tolist() == [[1, -1], [2, -2], [3, -3]]
        assert client.download({"name": "1000/one"}).tolist() == 1 - 2j
        assert client.download({"name": "1000/none"}).shape == (0, 4)
        assert found["radio"]["signal"] == {"iq": True}
        assert client.download({"name": "1000/radio"}).tolist() == [0, 127, 128, 255, 9, 10]
    assert "the array unsaved of user 1000 is lost" in daemon.log()


@pytest.mark.parametrize("end", [*STOP_SIGNALS, "stop", "force", "socket"])
def test_each_orderly_end_saves(start_daemon, end):
    daemon = start_daemon()
    with daemon.connect() as client:
        put(client, "x", [1, 2])
        if end in ("stop", "force"):
            client.call("stop", {"force": end == "force"})
    if end == "socket":
        daemon.socket.unlink()
    elif end.startswith("SIG"):
        daemon.process.send_signal(signal.Signals[end])
    assert daemon.process.wait(100) == 0
    daemon.start()
    assert contents(daemon) == {"x": [1, 2]}


def test_a_successor_on_a_removed_socket_keeps_it_and_gets_the_arrays(start_daemon):
    daemon = start_daemon()
    first = daemon.process
    with daemon.connect() as client:
        put(client, "x", [1])
        daemon.socket.unlink()
        daemon.socket.with_suffix(".lock").unlink()
        wait_until(lambda: "no new client can reach it" in daemon.log(), "it to notice")
        put(client, "x", [2])
        daemon.start()
        assert client.read_to_end()["code"] == "stopping"
    assert first.wait(100) == 0
    assert contents(daemon) == {"x": [2]}


@needs_root
def test_arrays_keep_their_owners_and_stay_private(start_daemon):
    daemon = start_daemon()
    with daemon.connect_as(ALICE) as alice, daemon.connect_as(BOB) as bob:
        put(alice, "x", [1])
        put(alice, "open", [2], public=True)
        put(bob, "x", [3])
    restart(daemon)
    with daemon.connect_as(BOB) as bob:
        assert (get(bob, "x").tolist(), get(bob, f"{ALICE}/open").tolist()) == ([3], [2])
        assert bob.refusal("lookup", {"name": f"{ALICE}/x"})["code"] == "unknown_name"
    users = daemon.status()["users"]
    assert [users[str(user)]["names"] for user in (ALICE, BOB)] == [2, 1]


def test_removing_a_name_deletes_its_files(saved, state):
    with saved.connect() as client:
        client.call("remove", {"name": "a"})
        assert not list(state.rglob("*-a-*"))
    crash(saved)
    assert contents(saved) == {"b": [0.5]}
    assert loss_of(saved, "a") == "there is no array named a"


def test_only_what_was_written_is_saved_again(saved, state):
    inode = file_of(state, "arrays", "b").stat().st_ino
    with saved.connect() as client:
        get(client, "b")
        put(client, "a", [9], offset=8, dtype="int64", shape=[1])
    restart(saved)
    assert contents(saved) == {"a": [3, 9, 2], "b": [0.5]}
    assert file_of(state, "arrays", "b").stat().st_ino == inode


@pytest.mark.parametrize(("name", "options"), [("a", {}), ("a", {"offset": 0}), ("new", {})])
def test_after_a_crash_what_was_written_is_lost_and_said_to_be(saved, state, name, options):
    with saved.connect() as client:
        put(client, name, [7, 8, 9], **options)
    for _ in range(2):
        crash(saved)
        assert f"the array {name} of user {os.geteuid()} is lost" in saved.log()
        assert "is lost: the last daemon ended without saving it" in loss_of(saved, name)
        assert contents(saved).keys() == {"a", "b"} - {name}
    with saved.connect() as client:
        client.call("remove", {"name": name})
    assert not list(state.rglob(f"*-{name}-*"))


@pytest.mark.parametrize("place", [{}, {"offset": 0}])
def test_a_write_that_failed_costs_nothing_in_a_crash(saved, place):
    job = {"in": inline([1]), "indices": inline([0, 0, 5]), "out": {"name": "a", **place}}
    with saved.connect() as client:
        assert client.refusal("gather", job)["code"] == "index_out_of_range"
    crash(saved)
    assert contents(saved)["a"] == [3, 1, 2]


def test_a_name_that_the_backend_left_half_written_is_never_served(saved):
    """The transform is two steps, for four rows and for one."""
    job = {"in": {"name": "rows"}, "out": {"name": "out", "offset": 0}, "wait_for_plan": True}
    with saved.connect() as client:
        for name in ("rows", "out"):
            put(client, name, np.ones((5, 3), complex))
        with saved.fault("refuse-later"):
            assert client.refusal("fft", job)["code"] == "device_error"
    assert "the device failed while a job wrote it" in loss_of(saved, "out")


def test_a_kill_during_the_save_costs_only_what_was_not_saved_yet(saved, state):
    with saved.connect() as client:
        put(client, "a", [7])
        put(client, "large", np.zeros(200 * MIB, "uint8"))
    with saved.fault("slow"):
        saved.process.terminate()
        draft = state / "arrays/array.draft"
        wait_until(lambda: draft.exists() and draft.stat().st_size > MIB, "the large one's turn")
        saved.kill()
    saved.start()
    assert contents(saved) == {"a": [7], "b": [0.5]}
    assert "is lost" in loss_of(saved, "large")
    assert len(list((state / "arrays").iterdir())) == 2


def flip_last_byte(path):
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)


def replace_with_later_format(path):
    def checksum(data):
        total = 1
        for start in range(0, len(data), 8):
            word = int.from_bytes(data[start : start + 8], "little")
            total = (total ^ word) * 0x9E3779B97F4A7C15 % 2**64
            total ^= total >> 32
        return total

    entry = msgpack.packb({"format": 2, "user": os.geteuid(), "name": "a"})
    path.write_bytes(entry + b"\xcf" + checksum(entry).to_bytes(8, "big"))


@pytest.mark.parametrize(
    ("folder", "damage", "cause"),
    [
        ("arrays", flip_last_byte, "its file is damaged"),
        ("arrays", lambda path: os.truncate(path, 130), "its file is damaged"),
        ("arrays", lambda path: np.save(path, [3, 1, 4]), "its file is damaged"),
        ("arrays", os.unlink, "its file is missing"),
        ("index", flip_last_byte, "its entry in the index is damaged"),
        ("index", lambda path: os.truncate(path, 0), "its entry in the index is damaged"),
        ("index", lambda path: path.write_bytes(b"\xdd" * MIB), "index is damaged"),
        ("index", replace_with_later_format, "a later release saved it"),
    ],
)
def test_a_damaged_file_costs_that_one_name(saved, state, folder, damage, cause):
    saved.stop()
    damage(file_of(state, folder, "a"))
    (state / "index/notes.txt").write_text("not ours")
    files = set(state.rglob("*"))
    saved.start()
    assert cause in loss_of(saved, "a") and cause in saved.log()
    assert contents(saved) == {"b": [0.5]}
    restart(saved)
    assert set(state.rglob("*")) == files, "what is left of it is kept"
    with saved.connect() as client:
        put(client, "a", [4])
    restart(saved)
    assert contents(saved) == {"a": [4], "b": [0.5]}


def test_with_saving_off_nothing_is_written_and_nothing_old_comes_back(saved, state):
    saved.stop()
    (saved.folder / "conf").write_text("save_names = 0\nwarm_fft =\n")
    saved.start()
    with saved.connect() as client:
        put(client, "a", [7])
        put(client, "c", [8])
    restart(saved)
    assert contents(saved) == {"b": [0.5]}
    assert len([*state.glob("*/*")]) == 2


def test_an_array_that_no_longer_fits_stays_on_disk(start_daemon, state):
    daemon = start_daemon(args=["--state-dir", state], device_bytes="8M")
    with daemon.connect() as client:
        put(client, "old", np.arange(700_000))
    restart(daemon)
    with daemon.connect() as client:
        put(client, "new", np.zeros(700_000))
        error = client.refusal("scan", {"in": {"name": "old"}, "out": {"name": "old", "offset": 0}})
        assert error["code"] == "out_of_memory" and "cannot load old" in error["message"]
    with daemon.connect() as client:
        client.call("remove", {"name": "new"})
        assert_same(get(client, "old"), np.arange(700_000))


@pytest.mark.parametrize("change", ["replace", "remove"])
def test_an_accepted_job_gets_its_version_though_the_file_goes(saved, change):
    with saved.connect() as client, saved.connect() as other:
        scratch = client.zeros("int64", [3])
        with saved.held(plan_length=5):
            gate = {"method": "fft", "in": inline(np.ones(5)), "wait_for_plan": True}
            client.send(
                "chain", {"steps": [gate, {"method": "scan", "in": scratch, "out": scratch}]}
            )
            waiting = client.send("scan", {"in": {"name": "a"}, "out": scratch})
            client.call("hello")
            put(other, "a", [0]) if change == "replace" else other.call("remove", {"name": "a"})
        client.result(waiting)
        assert client.download(scratch).tolist() == [3, 4, 6]


def test_a_job_that_waits_for_a_load_can_be_cancelled(saved):
    with saved.connect() as client, saved.connect() as other:
        with saved.held():
            cancelled, kept = (each.send("sort", {"in": {"name": "a"}}) for each in (client, other))
            client.notify("cancel", {"request": cancelled})
            assert client.error(cancelled)["code"] == "cancelled"
        assert decode(other.result(kept)).tolist() == [1, 2, 3]


def test_a_stop_waits_for_earlier_writes_and_ends_later_ones(saved):
    with saved.connect() as client, saved.connect() as other:
        with saved.held():
            earlier = other.send("copy", {"in": inline([5]), "out": {"name": "new"}})
            other.call("hello")
            stop = client.send("stop")
            client.call("hello")
            later = other.send("copy", {"in": inline([6]), "out": {"name": "b"}})
            other.call("hello")
        client.result(stop)
        other.result(earlier)
        assert other.error(later)["code"] == "stopping"
    assert saved.process.wait(100) == 0
    saved.start()
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5], "new": [5]}


def test_a_stop_is_refused_for_a_name_that_is_still_being_made(start_daemon):
    daemon = start_daemon(gated=True, args=["--state-dir", "/dev/null/state"])
    with daemon.connect() as client:
        with daemon.held():
            client.send("copy", {"in": inline([5]), "out": {"name": "x"}})
            stops = [client.send("stop")]
            later = client.send("copy", {"in": inline([6]), "out": {"name": "y"}})
            stops += [client.send("stop") for _ in range(300)]
        assert {client.error(each)["code"] for each in stops} == {"cannot_save"}
        client.result(later)
        assert contents(daemon) == {"x": [5], "y": [6]}
        client.call("stop", {"force": True})
    assert daemon.process.wait(100) == 0


def test_a_name_that_was_removed_while_a_job_wrote_it_is_not_reported_lost(saved):
    in_place = {"name": "a", "offset": 0}
    with saved.connect() as client, saved.connect() as other:
        get(client, "a")
        with saved.held():
            writing = client.send("copy", {"in": inline([7] * 3), "out": in_place})
            client.call("hello")
            other.call("remove", {"name": "a"})
        client.result(writing)
    restart(saved)
    assert loss_of(saved, "a") == "there is no array named a"


def test_a_loss_is_reported_however_long_ago_the_name_was_written(saved, state):
    with saved.connect() as client:
        put(client, "a", [1])
    os.utime(file_of(state, "index", "a"), (0, 0))
    crash(saved)
    assert "is lost" in loss_of(saved, "a")


def test_a_device_that_hangs_cannot_keep_it_from_stopping(start_daemon):
    daemon = start_daemon(gated=True, stop_seconds=1)
    with daemon.connect() as client:
        put(client, "x", [1])
    with daemon.held():
        daemon.process.terminate()
        assert daemon.process.wait(100) == 1
    assert "is lost: the device does not answer" in daemon.log()


def test_saving_may_outlast_stop_seconds(start_daemon, notifications):
    env = {"NOTIFY_SOCKET": notifications.getsockname()}
    daemon = start_daemon(gated=True, stop_seconds=1, env=env)
    with daemon.connect() as client:
        client.call("zeros", {"out": {"name": "x", "dtype": "uint8", "shape": [500 * MIB]}})
    with daemon.fault("slow"):
        daemon.process.terminate()
        wait_until(lambda: notifications.recv(99).startswith(b"EXTEND_TIMEOUT"), "more time")
    assert daemon.process.wait(100) == 0
    daemon.start()
    with daemon.connect() as client:
        client.call("remove", {"name": "x"})


def test_names_that_are_only_on_disk_do_not_prevent_an_idle_exit(saved):
    saved.stop()
    saved.command += ["--idle-exit", "0.2"]
    saved.start()
    assert saved.process.wait(100) == 0
    saved.command = saved.command[:-2]
    saved.start()
    assert contents(saved) == {"a": [3, 1, 2], "b": [0.5]}
