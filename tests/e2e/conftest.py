"""Fixtures: the installed tree under test, and daemons on each backend."""

import contextlib
import functools
import os
import signal
import socket
import tempfile
from pathlib import Path

import griddle
import hypothesis
import pytest
import shares
from cli_support import Cli
from daemons import CHECKOUT, Daemon, StartError, installed_tree
from named_arrays import put, restart
from sanitizers import MEMCHECK, ONE_LAUNCH_AT_A_TIME, RACECHECK

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# Settings for every daemon whose test does not choose them itself.
FAST_PATHS = {
    "default": {},
    "on": {"small_jobs": 1, "piece_bytes": "64K", "general_fft": 2, "own_kernels": 2},
    "off": {"small_jobs": 0, "piece_bytes": 0, "general_fft": 0, "own_kernels": 0},
}


# The driver makes a context's queues for one process at a time, which is most of what it takes to
# start several daemons. Those that tests share keep the usual number.
FEW_QUEUES = {"CUDA_DEVICE_MAX_CONNECTIONS": "2"}

# Each job of warm-up would wait for the GPU's other processes. The daemon that most tests share
# still runs them.
QUICK_START = {"warm_fft": "", "warm_jobs": 0}


def pytest_addoption(parser):
    parser.addoption("--memcheck", action="store_true", help="run CUDA under compute-sanitizer")
    parser.addoption("--racecheck", action="store_true", help="the same, looking for races")
    parser.addoption("--huge", action="store_true", help="also run the tests marked huge")
    parser.addoption("--soak", action="store_true", help="also run the full soak test")
    parser.addoption("--share", choices=shares.BUILDS, help="only this build's share of CI's tests")
    parser.addoption(
        "--fast-paths",
        choices=FAST_PATHS,
        default="default",
        help="force batches, pieces, the general FFT and our own kernels on or off",
    )


def pytest_configure():
    """A suite started in the background or under nohup ignores these, and so would its children.
    A handler, unlike ignoring, is reset to the default in each program that a test starts."""
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    if build := config.getoption("--share"):
        left_out = [item for item in items if build not in shares.builds_of(item.nodeid)]
        items[:] = [item for item in items if build in shares.builds_of(item.nodeid)]
        config.hook.pytest_deselected(items=left_out)


def pytest_runtest_logreport(report):
    """Names each failure at once, since a run that is killed never gets to its summary."""
    if report.failed and "PYTEST_XDIST_WORKER" not in os.environ:
        cause = getattr(report.longrepr, "reprcrash", report.longrepr)
        print(f"\nFAILED in {report.when}: {report.nodeid}\n{cause}", flush=True)


def pytest_runtest_setup(item):
    if item.get_closest_marker("huge") and not item.config.getoption("--huge"):
        pytest.skip("takes tens of gigabytes; pass --huge")
    if item.get_closest_marker("soak") and not item.config.getoption("--soak"):
        pytest.skip("runs a million jobs; pass --soak")


@pytest.fixture(scope="session")
def tree():
    return installed_tree()


@pytest.fixture(scope="session")
def shared_data():
    path = Path(os.environ.get("GRIDDLE_SHARED_DATA", CHECKOUT.parent / "shared/data"))
    if not path.is_dir():
        pytest.skip("the folder of public files is missing; set GRIDDLE_SHARED_DATA")
    return path


@pytest.fixture(scope="session")
def session_tmp():
    with tempfile.TemporaryDirectory(prefix="griddle-", dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="session", autouse=True)
def environment(session_tmp):
    """Keeps the arrays that daemons save out of the user's home, and sockets' names as usual."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(session_tmp / "state"))
        patch.delenv("STATE_DIRECTORY", raising=False)
        patch.delenv("CUDA_DEVICE_ORDER", raising=False)
        yield


@pytest.fixture
def short_tmp(session_tmp):
    """A folder whose path leaves room for a socket's name."""
    with tempfile.TemporaryDirectory(dir=session_tmp) as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def new_daemon(tree, session_tmp, pytestconfig):
    def new(backend, args=(), **options):
        # All share one cache folder, and none should start with another's plans.
        options = (
            {"remembered_plans": 0} | FAST_PATHS[pytestconfig.getoption("fast_paths")] | options
        )
        if backend == "cuda" and pytestconfig.getoption("--memcheck"):
            # With no floor each job has an allocation of its own, whose ends the sanitizer knows.
            options |= {"wrapper": MEMCHECK, "pool_floor_bytes": 0}
        if backend == "cuda" and pytestconfig.getoption("--racecheck"):
            # Warm-up would take minutes there, and the tests reach each kernel themselves.
            options = {"own_kernels": 0} | options | QUICK_START | {"wrapper": RACECHECK}
            if options["own_kernels"]:
                options["wrapper"] = [*RACECHECK, ONE_LAUNCH_AT_A_TIME]
        folder = Path(tempfile.mkdtemp(dir=session_tmp))
        cache = os.environ.get("GRIDDLE_TEST_CACHE", session_tmp / "cache")
        args = ["--cache-dir", cache, *args]
        return Daemon(tree, folder, backend, args=args, **options)

    return new


@pytest.fixture(scope="session")
def cpu_daemon(new_daemon):
    daemon = new_daemon("cpu")
    yield daemon
    daemon.stop()


@pytest.fixture(scope="session")
def cuda_daemon(new_daemon):
    try:
        daemon = new_daemon("cuda")
    except StartError as failure:
        if os.environ.get("GRIDDLE_REQUIRE_CUDA") == "1":
            raise
        pytest.skip(f"no CUDA: {str(failure).strip()}")
    yield daemon
    daemon.stop()


@pytest.fixture(params=["cpu", "cuda"])
def daemon(request):
    """A daemon that many tests share."""
    return request.getfixturevalue(f"{request.param}_daemon")


@pytest.fixture
def backend(daemon):
    """The name of each backend that works here."""
    return daemon.backend


@pytest.fixture
def client(daemon):
    with daemon.connect() as connection:
        yield connection


@pytest.fixture
def in_python(daemon):
    """Sends the calls of the Python client to the shared daemon."""
    with griddle.Client(daemon.socket) as client:
        yield client


@pytest.fixture
def start_daemon(new_daemon):
    """Starts daemons for this test alone. They make no plans ahead unless asked to."""
    started = []

    def start(backend="cpu", env=None, **options):
        env = FEW_QUEUES | (env or {})
        started.append(new_daemon(backend, env=env, **QUICK_START | options))
        return started[-1]

    yield start
    for daemon in started:
        daemon.stop()


@pytest.fixture(scope="session")
def daemon_for_each(new_daemon):
    """For a fixture whose tests share a daemon with these settings on each backend."""

    @contextlib.contextmanager
    def daemons(**options):
        with contextlib.ExitStack() as stack:

            @functools.cache
            def daemon_on(backend):
                daemon = new_daemon(backend, **QUICK_START | options)
                stack.callback(daemon.stop)
                return daemon

            yield daemon_on

    return daemons


@pytest.fixture(scope="session")
def own_kernel_daemons(daemon_for_each):
    """On the CPU, the gate's shortcuts stand in for our kernels."""
    settings = {"own_kernels": 2, "small_jobs": 0, "piece_bytes": 0, "general_fft": 2}
    with (
        daemon_for_each(**settings) as on_a_gpu,
        daemon_for_each(
            gated=True, env={"GATE_SHORTCUTS": "1"}, warm_jobs=1, **settings
        ) as on_the_cpu,
    ):
        yield lambda backend: (on_the_cpu if backend == "cpu" else on_a_gpu)(backend)


@pytest.fixture
def own_kernels(own_kernel_daemons, backend):
    """A client whose jobs run whole, and by our own kernels wherever those can."""
    with own_kernel_daemons(backend).connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def gated_daemons(daemon_for_each):
    with daemon_for_each(gated=True, small_jobs=0) as daemon_on:
        yield daemon_on


@pytest.fixture
def gated(gated_daemons, backend):
    """A shared daemon whose jobs a test can hold. Each has a lane and memory of its own."""
    return gated_daemons(backend)


@pytest.fixture(scope="module")
def short_section_daemons(daemon_for_each):
    """A section has about 8 steps. A burst has two, and while the daemon is slow, a whole turn."""
    settings = {"small_jobs": 0, "own_kernels": 0, "general_fft": 0, "piece_bytes": "2K"}
    with daemon_for_each(gated=True, env={"GATE_QUEUE_STEPS": "8"}, **settings) as daemon_on:
        yield daemon_on


@pytest.fixture
def state(short_tmp):
    return short_tmp / "state"


@pytest.fixture
def saved(start_daemon, state):
    """A daemon that has just started, and has found a and b."""
    daemon = start_daemon(args=["--state-dir", state], gated=True, env={"GATE_QUEUE_STEPS": "256"})
    with daemon.connect() as client:
        put(client, "a", [3, 1, 2])
        put(client, "b", [0.5])
    restart(daemon)
    return daemon


@pytest.fixture
def notifications(short_tmp):
    """Stands in for systemd's end of $NOTIFY_SOCKET."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(short_tmp / "notify"))
        receiver.settimeout(100)
        yield receiver


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    """The command, aimed at the CPU daemon. Files whose tests need a GPU define their own."""
    return Cli(tree, cpu_daemon.socket, tmp_path)
