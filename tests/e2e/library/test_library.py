"""Runs the C tests and the examples, and builds against the installed library."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
from daemons import CHECKOUT, PATIENCE_S
from harness import PROGRAMS, actions_on, cases_of, run_with_actions


def run_against(daemon, *command, **variables):
    env = {**os.environ, "GRIDDLE_SOCKET": str(daemon.socket), **variables}
    return subprocess.check_output(command, env=env, text=True)


def symbols(*arguments):
    lines = subprocess.check_output(["nm", *arguments], text=True).splitlines()
    return {line.split()[-1] for line in lines if len(line.split()) > 1}


@pytest.mark.parametrize("name", cases_of("test-split"))
def test_splitter(name):
    assert subprocess.run([PROGRAMS / "test-split", name]).returncode == 0


@pytest.mark.parametrize("name", cases_of("test-proto"))
def test_proto(name):
    assert subprocess.run([PROGRAMS / "test-proto", name]).returncode == 0


@pytest.mark.parametrize("name", cases_of("test-jobs"))
def test_jobs(daemon, name):
    assert run_against(daemon, PROGRAMS / "test-jobs", name) == ""
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-resident"))
def test_resident(start_daemon, backend, name):
    limits = {"message_bytes": "1M"} if name.endswith("message_size") else {}
    daemon = start_daemon(backend, **limits)
    assert run_against(daemon, PROGRAMS / "test-resident", name) == ""
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-threads"))
def test_threads(start_daemon, backend, name):
    limits = {"pinned_bytes": "64M"} if name.endswith("can_be_pinned") else {}
    daemon = start_daemon(backend, **limits)
    assert run_against(daemon, PROGRAMS / "test-threads", name) == ""
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-pieces"))
def test_pieces(start_daemon, daemon, name):
    limits = {"device_bytes": "4M"}
    if name.endswith("huge_rows"):
        limits = {"device_bytes": "32M"}
    if name.endswith("can_be_pinned"):
        limits["pinned_bytes"] = "8M"
    if name.endswith("is_short") and subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    small = start_daemon(daemon.backend, pool_floor_bytes=0, **limits)
    program = PROGRAMS / "test-pieces"
    assert run_against(small, program, name, ROOMY_SOCKET=str(daemon.socket)) == ""
    small.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-strides"))
def test_strides(start_daemon, backend, name):
    limits = {"device_bytes": "4M", "pool_floor_bytes": 0} if "the_device" in name else {}
    daemon = start_daemon(backend, pinned_bytes="64M", **limits)
    assert run_against(daemon, PROGRAMS / "test-strides", name) == ""
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-counted"))
def test_counted(daemon, name):
    assert run_against(daemon, PROGRAMS / "test-counted", name) == ""
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-expressions"))
def test_expressions(daemon, name):
    assert run_against(daemon, PROGRAMS / "test-expressions", name) == ""
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-pipelines"))
def test_pipelines(daemon, name):
    assert run_against(daemon, PROGRAMS / "test-pipelines", name) == ""
    daemon.wait_until_unused()


def run_acting_on(daemon, program, name):
    actions = actions_on(daemon)
    try:
        run_with_actions([PROGRAMS / program, name], daemon.socket, actions)
    finally:
        actions["resume"]()
        actions["thaw"]()
    daemon.wait_until_unused()


@pytest.mark.parametrize("name", cases_of("test-interruptions"))
def test_interruptions(start_daemon, name):
    run_acting_on(start_daemon(gated=True), "test-interruptions", name)


@pytest.mark.parametrize("name", cases_of("test-silence"))
def test_silence(start_daemon, backend, name):
    run_acting_on(start_daemon(backend, device_bytes="128M"), "test-silence", name)


@pytest.mark.parametrize("name", cases_of("test-drafts"))
def test_drafts(start_daemon, backend, name):
    run_acting_on(start_daemon(backend), "test-drafts", name)


@contextlib.contextmanager
def mock_daemon(path, protocol):
    """Greets one client and refuses it rings. Gives the future of that client's connection."""

    def greet():
        peer = listener.accept()[0]
        limits = {"jobs_in_flight": 16, "inline_bytes": 2**20, "bytes_in_flight": 2**20}
        replies = [[None, {"protocol": protocol, "limits": limits}], [{"code": "limit"}, None]]
        requests = msgpack.Unpacker(peer.makefile("rb", buffering=0))
        for reply, request in zip(replies, requests, strict=False):
            peer.sendall(msgpack.packb([1, request[1], *reply]))
        return peer

    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(PATIENCE_S)
        greeted = pool.submit(greet)
        yield greeted
        greeted.result().close()


@pytest.mark.parametrize("name", cases_of("test-partings"))
def test_partings(short_tmp, name):
    with mock_daemon(short_tmp / "s", protocol=4) as peer:

        def answer(error, result):
            messages = msgpack.Unpacker(peer.result().makefile("rb", buffering=0))
            request = next(message for message in messages if message[0] == 0)
            peer.result().sendall(msgpack.packb([1, request[1], error, result]))

        def stop_begun_job():
            answer({"code": "stopping", "outputs": "undefined"}, None)
            peer.result().sendall(msgpack.packb([2, "closing", [{"code": "stopping"}]]))
            peer.result().shutdown(socket.SHUT_RDWR)

        actions = {
            "accept_next": lambda: lambda: answer(None, {}),
            "stop_begun_job": stop_begun_job,
            "hang_up": lambda: peer.result().shutdown(socket.SHUT_RDWR),
            "garble": lambda: peer.result().sendall(b"\x07"),
        }
        run_with_actions([PROGRAMS / "test-partings", name], short_tmp / "s", actions)


def test_a_daemon_that_is_too_old_is_named(short_tmp):
    env = {**os.environ, "GRIDDLE_SOCKET": str(short_tmp / "s")}
    with mock_daemon(short_tmp / "s", protocol=2):
        done = subprocess.run([PROGRAMS / "example-first_job"], env=env, capture_output=True)
    assert b"speaks protocol 2 and libgriddle needs 3 or later" in done.stderr


@pytest.mark.parametrize(
    ("example", "output"),
    [
        ("first_job", r"1 3 6 10 15 in \d+ ns\n"),
        ("sort_table", "103 flour\n101 oil\n105 eggs\n102 griddle\n100 pan\n104 rice\n"),
        ("find_tones", "64\n32\n16\n8\n"),
        ("best_stores", "store 12: 31.50\nstore 40: 19.00\n"),
    ],
)
def test_example(daemon, example, output):
    assert re.fullmatch(output, run_against(daemon, PROGRAMS / f"example-{example}"))


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {', '.join(tools)}")


@needs("cc", "nm", "pkg-config")
@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_an_outside_program_builds_through_pkg_config(tree, cpu_daemon, tmp_path, linkage):
    env = {**os.environ, "PKG_CONFIG_PATH": str(tree / "lib/pkgconfig")}
    query = ["pkg-config", "--define-prefix", "--cflags", "--libs", "griddle"]
    if linkage == "static" and not any(
        subprocess.run(["pkg-config", "--exists", name]).returncode == 0
        for name in ("msgpack", "msgpack-c")
    ):
        pytest.skip("needs msgpack-c's development files")
    flags = subprocess.check_output(
        query + ["--static"] * (linkage == "static"), env=env, text=True
    )
    flags = flags.split()
    if linkage == "static":
        flags = ["-Wl,-Bstatic", *flags, "-Wl,-Bdynamic"]
    else:
        flags.append(f"-Wl,-rpath,{tree / 'lib'}")
    if "__asan_init" in symbols("-Du", tree / "lib/libgriddle.so"):
        flags.append("-fsanitize=address,undefined")
    if "__tsan_init" in symbols("-Du", tree / "lib/libgriddle.so"):
        flags.append("-fsanitize=thread")

    source, program = CHECKOUT / "client/examples/first_job.c", tmp_path / "first_job"
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *strict, source, "-o", program, *flags], check=True)
    assert run_against(cpu_daemon, program).startswith("1 3 6 10 15 in ")


@needs("c++")
def test_the_header_is_cpp_too_and_has_no_padding(tree):
    command = ["c++", "-fsyntax-only", "-pedantic", "-Wall", "-Wpadded", "-Werror", "-xc++"]
    assert subprocess.run([*command, tree / "include/griddle.h"]).returncode == 0


@needs("nm")
def test_the_libraries_export_the_header_and_nothing_else(tree):
    declared = set(re.findall(r"\b(griddle_\w+)\(", (tree / "include/griddle.h").read_text()))
    shared = symbols("-D", "--defined-only", tree / "lib/libgriddle.so")
    versioned = {symbol.split("@@GRIDDLE_")[0] for symbol in shared if "@@GRIDDLE_" in symbol}
    assert versioned == declared
    assert all("GRIDDLE_" in symbol for symbol in shared)
    assert symbols("-g", "--defined-only", tree / "lib/libgriddle.a") == declared


@needs("nm")
def test_the_library_is_a_quiet_guest(tree):
    used = {symbol.split("@")[0] for symbol in symbols("-Du", tree / "lib/libgriddle.so")}
    assert "sendmsg" in used
    unwelcome = r"fork|exec.*|posix_spawn.*|sigaction|signal|_?exit|abort|stderr|stdout"
    assert not [name for name in used if re.fullmatch(f"{unwelcome}|printf|puts|uv_.*|cu.*", name)]
