"""The backend for scipy.fft."""

import re
import subprocess
import sys

import griddle
import numpy as np
import pytest
from daemons import SUPPORT, python_environment
from oracle import assert_close, random_array

scipy = pytest.importorskip("scipy")
pytest.importorskip("scipy.fft")
pytest.importorskip("scipy.signal")

X = random_array(1, "float64", 5000)


def jobs_and_result(call):
    before = griddle.status()["jobs_done"]
    with scipy.fft.set_backend(griddle.scipy_fft):
        result = call()
    return griddle.status()["jobs_done"] - before, result


@pytest.mark.parametrize(
    "call",
    [
        lambda: scipy.signal.fftconvolve(X, X[:300]),
        lambda: scipy.signal.oaconvolve(X, X[:30]),
        lambda: scipy.signal.fftconvolve(X.reshape(50, 100), X[:12].reshape(3, 4)),
        lambda: scipy.signal.welch(X.astype("float32"))[1],
        lambda: scipy.signal.hilbert(X),
        lambda: scipy.signal.resample(X, 1234),
        lambda: scipy.signal.ShortTimeFFT(np.hanning(512), 256, 1).stft(X),
    ],
)
def test_signal_code_runs_on_the_daemon_unchanged(in_python, call):
    jobs, result = jobs_and_result(call)
    assert jobs > 0
    assert_close(result, call(), 200)


@pytest.mark.parametrize(
    "call",
    [
        lambda: scipy.fft.dct(X),
        lambda: scipy.fft.hfft2(X.reshape(50, 100)),
        lambda: scipy.fft.fft(X.astype("longdouble")),
    ],
)
def test_what_the_daemon_lacks_is_left_to_scipy(in_python, call):
    jobs, result = jobs_and_result(call)
    assert jobs == 0 and np.array_equal(result, call())


def test_a_missing_daemon_is_not_hidden(short_tmp):
    with griddle.Client(short_tmp / "none"), scipy.fft.set_backend(griddle.scipy_fft):
        pytest.raises(griddle.NoDaemonError, scipy.fft.fft, X)


@pytest.mark.timeout(900)
def test_scipys_own_tests_pass_on_it(start_daemon, backend, tmp_path):
    """With -rP it shows how many tests passed, and how many of their calls the daemon ran."""
    # Some want the same bits from two calls, which a plan that arrives between them would change.
    # Waiting for the plans instead would have cuFFT compile for 500 lengths.
    daemon = start_daemon(backend, **({"general_fft": 2} if backend == "cuda" else {}))
    environment = python_environment(daemon)
    environment["PYTHONPATH"] += f":{SUPPORT}"
    environment.pop("PYTEST_ADDOPTS", None)
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-rfE", "--tb=short", "-W", "ignore"]
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command += ["-p", "scipy_on_griddle", "-p", "no:cacheprovider", "--pyargs", "scipy.fft"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    failed = re.findall(r"(?m)^(?:FAILED|ERROR) \S*?::(.*)", done.stdout)
    print(f"SciPy {scipy.__version__}", *done.stdout.splitlines()[-4 - len(failed) :], sep="\n")
    assert done.returncode == (1 if failed else 0), done.stdout[-5000:] + done.stderr
    # That one demands exact zeros wherever SciPy's own code, in another process, happens on them.
    unexplained = [name for name in failed if not name.startswith("test_multiprocess[")]
    assert not unexplained, done.stdout[-20_000:]
    assert int(re.search(r"calls run by the daemon: (\d+)", done.stdout)[1]) > 1000
