"""A command that fails or is interrupted changes no file and no named array."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from cli_support import (
    TIMEOUT_S,
    Cli,
    allow_interrupt,
    file_size_limit,
    npy_bytes,
    send,
    skip_unless_it_can_plot,
)
from oracle import assert_same, random_array

OLD = "precious"
SORT = ["sort", "@k", "--values", "@v"]


class Scene(Cli):
    """Two named arrays and two files, any of which a command may write."""

    def set_up(self, count):
        self.arrays = {"k": random_array(1, "int32", count), "v": random_array(2, "int64", count)}
        for name, array in self.arrays.items():
            self.output("put", name, feed=npy_bytes(array))
        for name in ("a.npy", "b.npy"):
            self.write(name, OLD)

    def assert_unchanged(self, *more_files):
        for name, array in self.arrays.items():
            assert_same(self.array("get", name), array)
        assert self.names() == ["k", "v"]
        assert self.files() == sorted(["a.npy", "b.npy", *more_files])
        assert {(self.folder / name).read_text() for name in ("a.npy", "b.npy")} == {OLD}

    def assert_sorted(self, keys_out, values_out):
        order = np.argsort(self.arrays["k"], kind="stable")
        for path, array in zip((keys_out, values_out), self.arrays.values(), strict=True):
            result = self.array("get", path) if path.startswith("@") else self.load(path)
            assert_same(result, array[order])
        assert not [name for name in self.files() if name.startswith(".")]


def scene_on(tree, daemon, folder, count):
    scene = Scene(tree, daemon.socket, folder)
    scene.set_up(count)
    yield scene
    scene.remove_names()


@pytest.fixture(params=[5, 300_000])
def scene(request, tree, daemon, tmp_path):
    yield from scene_on(tree, daemon, tmp_path, request.param)


@pytest.fixture
def gated_scene(tree, gated, tmp_path):
    yield from scene_on(tree, gated, tmp_path, 5)


PAIRS = [
    ("a.npy", "b.npy"),
    ("@k", "b.npy"),
    ("a.npy", "@v[:]"),
    ("@k[:]", "new.npy"),
    ("@k", "@v"),
    ("@k[:]", "@v[:]"),
]


@pytest.mark.parametrize(("keys_out", "values_out"), PAIRS)
@pytest.mark.parametrize("repeat", [[], ["--repeat", 3]])
def test_both_outputs_are_written(scene, keys_out, values_out, repeat):
    done = scene.run(*SORT, "-o", keys_out, "--values-out", values_out, *repeat)
    assert done.returncode == 0, done.stderr
    scene.assert_sorted(keys_out, values_out)


@pytest.mark.parametrize(
    "outputs",
    [
        *(f"-o {path} --values-out /dev/full" for path in ("@k", "@k[:]", "@new", "a.npy")),
        *(f"-o /dev/full --values-out {path}" for path in ("@v", "@v[:]", "b.npy", "new.npy")),
        "-o @k --values-out /dev/full --repeat 2",
        "-o @k --values-out @v[1:]",
        "-o a.npy --values-out @k[:]",
    ],
)
def test_one_bad_output_leaves_the_other(scene, outputs):
    assert scene.run(*SORT, *outputs.split()).returncode == 1
    scene.assert_unchanged()


@pytest.mark.parametrize("keys_out", ["a.npy", "@k"])
def test_a_second_file_that_is_too_large(scene, keys_out):
    limit = file_size_limit(len(npy_bytes(scene.arrays["v"])) - 1)
    message = scene.refusal(*SORT, "-o", keys_out, "--values-out", "b.npy", preexec_fn=limit)
    assert "b.npy: File too large" in message
    scene.assert_unchanged()


def test_a_closed_pipe_leaves_the_name(scene):
    with scene.start(*SORT[:3], "-", "-o", "@k", "--values-out", "-") as process:
        process.stdout.close()
        send(process, npy_bytes(scene.arrays["v"]))
        process.stdin.close()
        assert process.wait(TIMEOUT_S) == -signal.SIGPIPE
    scene.assert_unchanged()


def run_with_change_midway(scene, outputs, change):
    """The command has opened its outputs when it opens the FIFO for its values."""
    os.mkfifo(scene.folder / "fifo")
    with scene.start(*SORT[:3], "fifo", *outputs.split()) as process:
        with open(scene.folder / "fifo", "wb") as fifo:
            change()
            fifo.write(npy_bytes(scene.arrays["v"]))
        _, message = process.communicate(timeout=TIMEOUT_S)
    (scene.folder / "fifo").unlink()
    return process.returncode, message.decode()


@pytest.mark.parametrize(
    "outputs",
    [
        *(f"-o {path} --values-out late.npy" for path in ("a.npy", "new.npy", "@k", "@k[:]")),
        *(f"-o late.npy --values-out {path}" for path in ("b.npy", "@v")),
    ],
)
def test_a_file_that_cannot_take_its_place(scene, outputs):
    status, message = run_with_change_midway(scene, outputs, (scene.folder / "late.npy").mkdir)
    assert status == 1 and "late.npy: Is a directory" in message
    assert (scene.folder / "late.npy").is_dir()
    scene.assert_unchanged("late.npy")


@pytest.mark.parametrize("path", ["a.npy", "new.npy"])
def test_a_name_that_cannot_be_written_takes_the_file_back(scene, path):
    scene.refusal(*SORT, "-o", path, "--values-out", "@54321/v")
    scene.assert_unchanged()


def failing(scene, *faults):
    """Has the command run under strace, which makes some of its system calls fail."""
    if not shutil.which("strace") or subprocess.run(["strace", "-o/dev/null", "true"]).returncode:
        pytest.skip("needs strace")
    cli = Cli(scene.program.parents[1], scene.env["GRIDDLE_SOCKET"], scene.folder)
    cli.program = "strace"
    # A leak checker cannot work under a tracer.
    cli.env["ASAN_OPTIONS"] = cli.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    return cli, ["-o/dev/null", *(f"--inject={fault}" for fault in faults), scene.program]


@pytest.mark.parametrize("values_out", ["b.npy", "@54321/v"])
def test_a_file_system_that_cannot_exchange_names(scene, values_out):
    cli, words = failing(scene, "renameat2:error=EINVAL:when=1")
    done = cli.run(*words, *SORT, "-o", "a.npy", "--values-out", values_out)
    if values_out == "b.npy":
        assert done.returncode == 0, done.stderr
        scene.assert_sorted("a.npy", "b.npy")
    else:
        assert done.returncode == 1
        scene.assert_unchanged()


@pytest.mark.parametrize("keys_out", ["a.npy", "@k"])
def test_no_failing_close_leaves_half_of_the_outputs(scene, keys_out):
    refusals = []
    for call in range(1, 100):
        cli, words = failing(scene, f"close:error=EDQUOT:when={call}")
        done = cli.run(*words, *SORT, "-o", keys_out, "--values-out", "b.npy")
        refusals.append(done.stderr)
        if done.returncode:
            scene.assert_unchanged()
        else:
            scene.assert_sorted(keys_out, "b.npy")
            scene.set_up(len(scene.arrays["k"]))
        if "b.npy: Disk quota exceeded" in done.stderr:
            return
    pytest.fail(f"closing the second file never failed: {refusals}")


@pytest.mark.parametrize("call", ["linkat", "renameat2", "sync_file_range"])
@pytest.mark.parametrize("values_out", ["b.npy", "@v"])
def test_a_signal_between_two_outputs(scene, call, values_out):
    cli, words = failing(scene, f"{call}:signal=TERM:when=1")
    done = cli.run(*words, *SORT, "-o", "a.npy", "--values-out", values_out)
    if values_out == "b.npy":
        assert done.returncode == 0
        scene.assert_sorted("a.npy", "b.npy")
    else:
        assert done.returncode == -signal.SIGTERM
        scene.assert_unchanged()


@pytest.mark.parametrize("out", ["a.npy", "@k", "@new"])
def test_a_plot_that_cannot_be_written_leaves_the_result(scene, out):
    skip_unless_it_can_plot()
    (scene.folder / "full.svg").symlink_to("/dev/full")
    assert "No space left" in scene.refusal("rfft", "@k", "-o", out, "--plot", "full.svg")
    scene.assert_unchanged("full.svg")


def test_a_plot_is_not_written_alone_or_over_the_result(scene):
    skip_unless_it_can_plot()
    scene.refusal("rfft", "@k", "-o", "/dev/full", "--plot", "p.svg")
    scene.refusal("rfft", "@k", "-o", "@54321/x", "--plot", "p.svg")
    words = "rfft", "@k", "-o", "p.svg", "--out-format", "text", "--plot", "./p.svg"
    assert "two outputs" in scene.refusal(*words, status=2)
    scene.assert_unchanged()


@pytest.mark.parametrize("name", ["k", "k[:]", "new"])
def test_a_put_from_a_truncated_pipe(scene, name):
    assert "truncated" in scene.refusal("put", name, feed=npy_bytes(-scene.arrays["k"])[:-1])
    scene.assert_unchanged()


@pytest.mark.parametrize("out", ["@k", "@k[:]"])
@pytest.mark.parametrize("repeat", [1, 2])
def test_a_bad_last_index_or_offset(scene, out, repeat):
    count = len(scene.arrays["k"])
    indices = npy_bytes(np.arange(count) + 1)
    offsets = npy_bytes(np.array([0, 2, count - 1]))
    words = "-o", out, "--repeat", repeat
    assert "position" in scene.refusal("gather", "@k", "-", *words, feed=indices)
    assert "segments" in scene.refusal("sort", "@k", "--segments", "-", *words, feed=offsets)
    scene.save("segments.npy", np.arange(count + 1))
    move = "interval", "scatter", "--segments", "segments.npy", "--to", "-", "--length", count
    scene.refusal(*move, "@k", *words, feed=indices)
    scene.assert_unchanged("segments.npy")


def assert_status_tells(scene, status, keys_out, values_out):
    assert status in (0, -signal.SIGINT)
    if status:
        scene.assert_unchanged()
    else:
        scene.assert_sorted(keys_out, values_out)


@pytest.mark.parametrize(("keys_out", "values_out"), PAIRS)
def test_an_interrupt_during_the_job(gated_scene, gated, keys_out, values_out):
    words = *SORT, "-o", keys_out, "--values-out", values_out
    with gated.held():
        process = gated_scene.start(*words, preexec_fn=allow_interrupt)
        gated.await_held_job()
        process.send_signal(signal.SIGINT)
    process.communicate(timeout=TIMEOUT_S)
    gated.wait_for(jobs_open=0)
    assert_status_tells(gated_scene, process.returncode, keys_out, values_out)


def test_a_second_interrupt_leaves_a_daemon_that_does_not_answer(gated_scene, gated):
    words = "sort", "@k", "-o", "@k[:]"
    with gated.held(), gated_scene.start(*words, preexec_fn=allow_interrupt) as process:
        gated.await_held_job()
        gated.process.send_signal(signal.SIGSTOP)
        try:
            process.send_signal(signal.SIGINT)
            assert b"interrupt again" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT_S) == -signal.SIGINT
        finally:
            gated.process.send_signal(signal.SIGCONT)
        assert b"may still write" in process.stderr.read()


@pytest.mark.parametrize(("keys_out", "values_out"), PAIRS)
def test_the_exit_status_tells_what_an_interrupt_at_any_moment_did(
    scene, daemon, keys_out, values_out
):
    words = *SORT, "-o", keys_out, "--values-out", values_out
    delay_s, status = 0.0005, None
    while status != 0:
        with scene.start(*words, preexec_fn=allow_interrupt) as process:
            time.sleep(delay_s)
            process.send_signal(signal.SIGINT)
            status = process.wait(TIMEOUT_S)
        daemon.wait_for(jobs_open=0)
        assert_status_tells(scene, status, keys_out, values_out)
        delay_s *= 1.5
