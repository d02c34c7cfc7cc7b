"""What the tests of the griddle command share: running it, and making and reading its files."""

import ctypes
import io
import os
import resource
import signal
import subprocess
import wave

import numpy as np
import pytest

# For assert_close: the documented error of a transform of a few thousand items, in epsilons.
ROUNDING = 100

# The command changes path above these: from a message to its window, and to a second slot.
INLINE_BYTES = 64 << 10
SLOT_BYTES = 512 << 10

TIMEOUT_S = 120

RAW_FLOAT64 = ["--format", "raw", "--dtype", "float64"]


def can_load(library):
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


CAN_PLOT = can_load("libcairo.so.2")


def skip_unless_it_can_plot():
    if not CAN_PLOT:
        pytest.skip("plots need libcairo.so.2")


def library_or_skip(tree, name):
    """The bundle's copy of a library that the command loads, or else the system's."""
    for path in [str(tree / "lib" / name), name]:
        if can_load(path):
            return ctypes.CDLL(path)
    pytest.skip(f"needs {name}")


class Cli:
    """The installed command, run in `folder` and aimed at `socket`."""

    def __init__(self, tree, socket, folder):
        self.program = tree / "bin" / "griddle"
        self.folder = folder
        self.env = {**os.environ, "GRIDDLE_SOCKET": str(socket)}

    def start(self, *words, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {"cwd": self.folder, "env": self.env, **pipes, **options}
        return subprocess.Popen([self.program, *map(str, words)], **options)

    def run(self, *words, feed=None, **options):
        if feed is None:
            options.setdefault("stdin", subprocess.DEVNULL)
        with self.start(*words, **options) as process:
            try:
                data = feed.encode() if isinstance(feed, str) else feed
                out, err = process.communicate(data, timeout=TIMEOUT_S)
            finally:
                process.kill()
        err = (err or b"").decode(errors="replace")
        assert "Sanitizer" not in err and "runtime error" not in err, err
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def output(self, *words, **options):
        """The standard output of a command that must succeed without a message."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def text(self, *words, **options):
        return self.output(*words, **options).decode()

    def array(self, *words, **options):
        return np.load(io.BytesIO(self.output(*words, "--out-format", "npy", **options)))

    def refusal(self, *words, status=1, **options):
        """The message of a command that must fail without printing a result."""
        done = self.run(*words, **options)
        assert done.returncode == status, done.stderr
        assert not done.stdout
        assert done.stderr.startswith("griddle: ")
        return done.stderr

    def save(self, name, array):
        return self.write(name, npy_bytes(array))

    def write(self, name, data):
        path = self.folder / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def shell(self, script):
        """The standard output of a script that calls `griddle`."""
        env = {**self.env, "PATH": f"{self.program.parent}{os.pathsep}{self.env['PATH']}"}
        words = ["bash", "-e", "-o", "pipefail", "-c", script]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(
            words, cwd=self.folder, env=env, timeout=TIMEOUT_S, check=False, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def names(self):
        return [line.split()[0] for line in self.text("ls").splitlines()]

    def remove_names(self):
        """Other tests expect a shared daemon to hold nothing."""
        for name in self.names():
            self.output("rm", name)

    def load(self, name):
        return np.load(self.folder / name)

    def files(self):
        return sorted(os.listdir(self.folder))


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def in_native_order(array):
    """Results have this machine's byte order, whatever their input had."""
    return array.astype(array.dtype.newbyteorder("="))


def wav_bytes(samples, rate=8000):
    """16-bit samples, as frames or as frames by channels."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((samples[0].size, 2, rate, 0, "NONE", ""))
        writer.writeframes(samples.astype("<i2").tobytes())
    return file.getvalue()


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def file_size_limit(size):
    """For preexec_fn."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def allow_interrupt():
    """For preexec_fn: a test run in the background would pass on an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
