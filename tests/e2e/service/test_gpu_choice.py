"""The socket that each client takes for CUDA's variables, and what it tells a daemon it starts."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from daemons import PATIENCE_S, python_environment, wait_until

VISIBLE, ORDER = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"
UUIDS = [f"GPU-{start}-d72c-4106-c12f-20bd9faed9f6" for start in ("8932f937", "89ab0001")]
MIG = f"MIG-{UUIDS[0]}/1/2"
PRIVATE_MOUNTS = ["unshare", "--mount", "--propagation", "private"]

#: Stands in for a machine's driver, whose files are in the folders `sys` and `proc`.
MOUNT_DRIVER = 'mount --bind sys /sys && mount --bind proc /proc && exec "$@"'


class Caller:
    """Someone who names no socket, through the command or through Python."""

    def __init__(self, kind, tree, folder):
        self.kind, self.folder, self.sockets = kind, folder, folder / "griddle"
        self.program = tree / "bin/griddle"
        self.wrapper = []
        folders = dict.fromkeys(
            ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"], str(folder)
        )
        self.env = python_environment(PATH=f"{tree}/bin:{os.environ['PATH']}", **folders)
        self.env.pop(VISIBLE, None)
        self.env.pop(ORDER, None)

    def command(self, device, start=True, timeout=60):
        if self.kind == "cli":
            return [self.program, "scan" if start else "status", "--device", str(device)]
        client = f"griddle.Client(device={device}, start={start}, timeout={timeout})"
        return [sys.executable, "-Bc", f"import griddle\nwith {client}: print(*griddle.scan([7]))"]

    def run(self, variables, device=0, start=True):
        command = self.wrapper + self.command(device, start)
        options = {"input": "7", "capture_output": True, "text": True, "timeout": PATIENCE_S}
        return subprocess.run(command, env=self.env | variables, cwd=self.folder, **options)

    def sought(self, variables, device=0):
        """The names of the user's socket and of the system's."""
        message = self.run(variables, device, start=False).stderr.splitlines()[-1]
        return re.findall(r"griddle/([^/ ]+)\.sock", message)

    def ask(self, name, *words):
        command = [self.program, *words, "--socket", self.sockets / f"{name}.sock"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def daemon_on(self, name):
        """Its device number and its environment."""
        process = Path(f"/proc/{json.loads(self.ask(name, 'status', '--json'))['pid']}")
        words = (process / "cmdline").read_text().split("\0")
        assignments = filter(None, (process / "environ").read_text().split("\0"))
        return int(words[words.index("--device") + 1]), dict(a.split("=", 1) for a in assignments)


@pytest.fixture(params=["cli", "python"])
def caller(request, tree, short_tmp):
    if Path("/run/griddle").exists():
        pytest.skip("this machine has a system daemon")
    made = Caller(request.param, tree, short_tmp)
    yield made
    for path in made.sockets.glob("*.sock"):
        made.ask(path.stem, "stop")


@pytest.mark.parametrize(
    ("visible", "device", "name"),
    [
        (None, 3, "gpu3"),
        ("2,3", 0, "gpu2"),
        ("2,3", 1, "gpu3"),
        (" 3, +02 ,1x", 1, "gpu2"),
        (" 3, +02 ,1x", 2, "gpu1"),
        ("0,2,-1,1,2", 1, "gpu2"),
        (f"1,{UUIDS[0]} ,GPU-89ab", 1, UUIDS[0]),
        (f"1,{UUIDS[0]} ,GPU-89ab", 2, "GPU-89ab"),
        (MIG, 0, MIG.replace("/", "-")),
        *[(none, 0, "nogpu") for none in ["", "-1", ",1", "NoDevFiles", "1,0,1", "GPU-"]],
        *[(none, 0, "nogpu") for none in ["GPU-../x", "GPU-" + "a" * 60, "9" * 30]],
        ("", 1, "nogpu"),
    ],
)
def test_a_device_is_an_entry_of_the_visible_list(caller, visible, device, name):
    assert caller.sought({} if visible is None else {VISIBLE: visible}, device) == [name, name]


@pytest.mark.parametrize(("visible", "device"), [("2", 2), ("0,2,-1,1", 2), ("0,", 1)])
def test_a_device_past_the_list_is_refused(caller, visible, device):
    done = caller.run({VISIBLE: visible}, device)
    assert done.returncode and not caller.sockets.exists()
    assert f"no device {device}: devices count from 0 within {VISIBLE}" in done.stderr


@pytest.mark.parametrize(
    ("models", "variables", "names"),
    [
        ("aa", {ORDER: "PCI_BUS_ID", VISIBLE: "1"}, ["gpu1", "gpu1"]),
        ("ab", {ORDER: "PCI_BUS_ID", VISIBLE: "1"}, ["gpu1-pci", "gpu1"]),
        ("", {ORDER: "PCI_BUS_ID"}, ["gpu0-pci", "gpu0"]),
        ("ab", {ORDER: "FASTEST_FIRST"}, ["gpu0", "gpu0"]),
        ("aa", {VISIBLE: UUIDS[1]}, [UUIDS[1], "gpu1"]),
        ("aa", {VISIBLE: "GPU-893"}, ["GPU-893", "gpu0"]),
        ("aa", {VISIBLE: "GPU-89"}, ["GPU-89", "GPU-89"]),
        ("ab", {VISIBLE: UUIDS[1]}, [UUIDS[1], UUIDS[1]]),
        ("aa", {VISIBLE: MIG}, [MIG.replace("/", "-")] * 2),
    ],
)
def test_the_drivers_files_tell_when_two_names_are_one_gpu(caller, tree, models, variables, names):
    if subprocess.run([*PRIVATE_MOUNTS, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("needs root, for a mount namespace")
    if b"libasan" in caller.program.read_bytes() or b"libtsan" in caller.program.read_bytes():
        pytest.skip("the sanitizers need the real /proc")
    files = {"sys/none": "", "proc/none": ""}
    for bus, (model, uuid) in enumerate(zip(models, UUIDS, strict=False)):
        address = f"0000:{bus + 9:02x}:00.0"
        files[f"sys/bus/pci/drivers/nvidia/{address}/device"] = model
        files[f"proc/driver/nvidia/gpus/{address}/information"] = f"GPU UUID: \t {uuid}\n"
    for name, text in files.items():
        (caller.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (caller.folder / name).write_text(text)
    caller.wrapper = [*PRIVATE_MOUNTS, "sh", "-c", MOUNT_DRIVER, "sh"]
    assert caller.sought(variables | {"LD_LIBRARY_PATH": str(tree / "lib")}) == names


@pytest.mark.parametrize(
    ("variables", "device", "name", "number", "given"),
    [
        ({VISIBLE: "7,2", ORDER: "FASTEST_FIRST"}, 1, "gpu2", 2, {}),
        ({VISIBLE: f"0,{UUIDS[0]}"}, 1, UUIDS[0], 0, {VISIBLE: UUIDS[0]}),
        ({VISIBLE: MIG, ORDER: "PCI_BUS_ID"}, 0, MIG.replace("/", "-"), 0, {VISIBLE: MIG}),
        ({VISIBLE: "-1"}, 0, "nogpu", 0, {VISIBLE: ""}),
    ],
)
def test_a_started_daemon_has_the_gpu_of_its_socket(caller, variables, device, name, number, given):
    done = caller.run(variables, device)
    assert done.stdout == "7\n", done.stderr
    assert [path.stem for path in caller.sockets.glob("*.sock")] == [name]
    found, environment = caller.daemon_on(name)
    assert found == number
    assert {key: environment[key] for key in (VISIBLE, ORDER) if key in environment} == given


def test_a_daemon_gets_the_bus_order_only_on_a_socket_that_says_so(caller):
    variables = {VISIBLE: "2", ORDER: "PCI_BUS_ID"}
    name = caller.sought(variables)[0]
    assert caller.run(variables).stdout == "7\n"
    number, environment = caller.daemon_on(name)
    assert (number, ORDER in environment) == (2, name == "gpu2-pci")


def test_callers_who_mean_the_same_gpu_share_a_daemon(caller):
    for variables, device in [({VISIBLE: "2,3"}, 0), ({VISIBLE: "3,2"}, 1), ({}, 2)]:
        assert caller.run(variables, device).stdout == "7\n"
    assert json.loads(caller.ask("gpu2", "status", "--json"))["jobs_done"] == 3


def test_a_named_socket_is_used_whatever_the_list(caller, cpu_daemon):
    for visible in ["", "2"]:
        done = caller.run({VISIBLE: visible, "GRIDDLE_SOCKET": str(cpu_daemon.socket)}, device=1)
        assert done.stdout == "7\n" and not caller.sockets.exists()


def test_a_daemon_started_by_hand_takes_the_socket_of_its_gpu(caller):
    command = [shutil.which("griddled", path=caller.env["PATH"]), "--backend=cpu", "--device", "1"]
    with subprocess.Popen(command, env=caller.env | {VISIBLE: "0,3"}) as daemon:
        try:
            wait_until((caller.sockets / "gpu3.sock").exists, "the daemon's socket")
            assert caller.run({}, device=3, start=False).returncode == 0
        finally:
            daemon.terminate()


def test_a_services_folders_are_not_the_daemons(caller):
    variables = dict.fromkeys(["STATE_DIRECTORY", "CACHE_DIRECTORY"], str(caller.folder / "its"))
    assert caller.run(variables).stdout == "7\n"
    assert not variables.keys() & caller.daemon_on("gpu0")[1].keys()


def test_a_predecessor_is_waited_for_while_it_holds_the_lock(caller):
    caller.sockets.mkdir(0o700)
    # The start must fit in the timeout, even on a busy machine.
    (caller.sockets / "griddled.conf").write_text("warm_fft =\nwarm_jobs = 0\n")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    timeout = 5
    with (caller.sockets / "gpu0.sock.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = caller.command(0, timeout=timeout)
        process = subprocess.Popen(command, env=caller.env | {VISIBLE: "0"}, text=True, **pipes)
        process.stdin.write("7")
        process.stdin.close()
        assert any("waiting for the previous daemon" in line for line in process.stderr)
        time.sleep(timeout if caller.kind == "python" else 0)
    with process:
        assert process.stdout.read() == "7\n", process.stderr.read()


def test_dask_is_offered_only_the_visible_devices(short_tmp):
    if Path("/run/griddle").exists():
        pytest.skip("this machine has a system daemon")
    (short_tmp / "griddle").mkdir(0o700)
    for name in ["gpu0", "gpu2", "gpu3", UUIDS[0]]:
        (short_tmp / f"griddle/{name}.sock").touch()
    script = "from griddle._transport.address import listening_devices as devices; print(devices())"
    environment = python_environment(XDG_RUNTIME_DIR=str(short_tmp))
    environment = {key: value for key, value in environment.items() if key not in (VISIBLE, ORDER)}
    for variables, devices in [
        ({}, [0, 2, 3]),
        ({VISIBLE: f"3,1,{UUIDS[0]}"}, [0, 2]),
        ({VISIBLE: ""}, []),
    ]:
        output = subprocess.check_output(
            [sys.executable, "-Bc", script], env=environment | variables
        )
        assert json.loads(output) == devices
