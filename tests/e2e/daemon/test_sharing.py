"""With default settings, one user cannot take what another's small job needs."""

import contextlib
import os
import resource
import socket

import numpy as np
import pytest
from daemons import needs_root, wait_until
from mounts import hung_fuse_file
from wire import Refused, decode, inline, memfd

pytestmark = needs_root

MIB = 1 << 20
ROOT, ALICE, BOB, CAROL = 0, 61001, 61002, 61003

hogs = pytest.mark.parametrize("users", [[ALICE], [ROOT], [ALICE, CAROL]], ids=str)


def take_all(take):
    """Returns how many bytes that was."""
    taken, size = 0, 64 * MIB
    while size >= 4096:
        try:
            take(size)
            taken += size
        except Refused as refusal:
            assert refusal.code in ("out_of_memory", "too_large")
            size //= 2
    return taken


def name_maker(client):
    def make(size):
        name = f"n{next(client.ids)}"
        client.call("zeros", {"out": {"name": name, "dtype": "int8", "shape": [size]}})

    return make


def assert_small_jobs_run(client):
    assert client.run("sort", [2, 1]).tolist() == [1, 2]
    buffer = client.attach(MIB)
    client.call("sort", {"in": buffer.put(np.arange(50_000)[::-1]), "out": {"name": "small"}})
    assert np.array_equal(client.download({"name": "small"}), np.arange(50_000))


@hogs
def test_names_that_fill_the_device_leave_room_for_small_jobs(start_daemon, backend, users):
    daemon = start_daemon(backend, device_bytes="64M")
    taken = 0
    for user in users:
        with daemon.connect_as(user) as hog:
            taken += take_all(name_maker(hog))
    assert 60 * MIB <= taken <= 64 * MIB
    with daemon.connect_as(BOB) as bob:
        assert_small_jobs_run(bob)
        error = bob.refusal("zeros", {"out": bob.new() | {"dtype": "int8", "shape": [8 * MIB]}})
    assert (error["code"], error["retryable"]) == ("out_of_memory", True)
    assert f"user {users[0]}, who holds" in error["message"] and "griddle rm" in error["message"]
    with daemon.connect_as(users[0]) as hog:
        first = {"name": hog.call("list")["arrays"][0]["name"], "offset": 0}
        assert hog.download(first | {"dtype": "int8", "shape": [2]}).tolist() == [0, 0]


@hogs
def test_buffers_that_fill_pinned_memory_leave_room_for_small_jobs(start_daemon, users):
    daemon = start_daemon(pinned_bytes="64M")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect_as(user)) for user in users]
        assert 60 * MIB <= sum(take_all(hog.attach) for hog in clients) <= 64 * MIB
        with daemon.connect_as(BOB) as bob:
            assert_small_jobs_run(bob)
            assert f"user {users[0]}, who holds" in bob.error(bob.try_attach(8 * MIB))["message"]


def test_refused_buffers_cannot_fill_the_address_space(start_daemon):
    daemon = start_daemon(pinned_bytes="64M")
    with daemon.connect_as(ALICE) as alice, daemon.connect_as(BOB) as bob:
        alice.attach(50 * MIB)
        errors = [alice.error(alice.try_attach(50 * MIB)) for _ in range(200)]
        assert "are not released" in errors[-1]["message"]
        with open(f"/proc/{daemon.process.pid}/maps") as maps:
            assert sum("memfd:" in line for line in maps) < 100
        assert_small_jobs_run(bob)


def test_an_ordinary_user_is_told_how_much_they_may_have(start_daemon):
    with start_daemon(device_bytes="64M").connect_as(ALICE) as alice:
        limit = alice.call("hello")["limits"]["device_bytes"]
        assert limit == 60 * MIB
        name_maker(alice)(limit)


def pass_descriptors(client, fds):
    """With a notification that does nothing."""
    socket.send_fds(client.socket, [b"\x93\x02\xa6cancel\x91\x81\xa7request\x00"], fds)


@pytest.mark.parametrize("hog", [ALICE, ROOT])
def test_descriptors_left_waiting_count_against_their_user(start_daemon, hog):
    daemon = start_daemon()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (512, 512))
    with contextlib.ExitStack() as stack:
        early = stack.enter_context(daemon.connect_as(BOB))
        fd = memfd(1)
        stack.callback(os.close, fd)
        farewells = set()
        for _ in range(60):
            client = stack.enter_context(daemon.connect_as(hog))
            try:
                pass_descriptors(client, [fd] * 15)
                client.call("hello")
            except ConnectionError:
                farewells.add(client.read_to_end()["message"])
        assert farewells and all(f"user {hog} has its share" in each for each in farewells)
        assert_small_jobs_run(early)
        with daemon.connect_as(CAROL if hog == ROOT else ROOT) as late:
            assert_small_jobs_run(late)
    daemon.wait_for(connections=1)


@pytest.mark.parametrize("use", ["attach", "rings", "waiting", "surplus"])
def test_a_descriptor_of_a_hung_mount_stalls_nobody(start_daemon, short_tmp, use):
    daemon = start_daemon()
    with hung_fuse_file(short_tmp / "mount") as (file, unanswered):
        with daemon.connect_as(ALICE) as alice:
            if use in ("attach", "rings"):
                params = {"inode": 2} | ({"id": 1, "bytes": 1} if use == "attach" else {})
                assert alice.error(alice.send(use, params, [file]))["code"] == "bad_buffer"
            else:
                pass_descriptors(alice, [file] * (1 if use == "waiting" else 200))
        wait_until(lambda: unanswered, "the daemon to close it")
        with daemon.connect_as(BOB) as bob:
            assert_small_jobs_run(bob)
        with daemon.connect_as(ALICE) as alice:
            assert decode(alice.call("scan", {"in": inline([1, 2])})).tolist() == [1, 3]
