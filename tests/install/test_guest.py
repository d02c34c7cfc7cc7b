"""The packages under a real systemd. The daemons use the CPU backend, in the sandbox as shipped."""

import json
import shutil

import pytest
from commands import run, wait_until
from guest import HERE, Guest, image_make

CONFIG = "/etc/griddle/griddled.conf"
DROP_INS = "/etc/systemd/system/griddled.service.d /etc/systemd/system/griddled@.service.d"
INSTALL = "DEBIAN_FRONTEND=noninteractive dpkg --force-confold --install"

STAND_IN_DRIVER = """\
[Service]
ExecStart=/usr/bin/python3 /root/guest_device.py %i
ExecStartPost=/bin/sh -c 'until [ -c /dev/%i ]; do sleep 0.1; done; udevadm settle'
"""

# Like the real one, it loads a module and makes nodes from within griddle-devices.service.
STAND_IN_MODPROBE = """\
#!/bin/sh -e
case "$*" in
"-c 255") names="nvidiactl other" ;;
"-u -c 0") names=nvidia-uvm ;;
esac
modprobe cuse
for name in $names; do
    systemctl start "driver@$name"
    rm "/dev/$name"
    mknod -m 666 "/dev/$name" c $(tr : ' ' <"/sys/class/cuse/$name/dev")
done
"""


def repack_as_next_version(path, folder):
    """Its files are the same, but for a new line in the configuration."""
    tree = folder / path.stem
    run("dpkg-deb", "--raw-extract", path, tree)
    version = run("dpkg-deb", "--field", path, "Version").strip()
    control = tree / "DEBIAN/control"
    control.write_text(control.read_text().replace(version, version + "+next"))
    if (config := tree / CONFIG.lstrip("/")).exists():
        config.write_text(config.read_text() + "# New in this version.\n")
    run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, folder / path.name)
    shutil.rmtree(tree)


@pytest.fixture(scope="module")
def booted(request, build_dir, tmp_path_factory):
    if not request.config.getoption("guest"):
        pytest.skip("boots a virtual machine; pass --guest")
    debs = request.getfixturevalue("debs")
    gifts = tmp_path_factory.mktemp("gifts")
    shutil.copy(HERE / "guest_device.py", gifts)
    (gifts / "this").mkdir()
    (gifts / "next").mkdir()
    for path in debs.values():
        shutil.copy(path, gifts / "this")
        repack_as_next_version(path, gifts / "next")

    image = image_make(build_dir / "guest", debs)
    with Guest(image, gifts, tmp_path_factory.mktemp("guest")) as guest:
        guest.run(f"{INSTALL} /root/this/*.deb")
        guest.run("useradd -m -G griddle member; useradd -m outsider")
        yield guest


@pytest.fixture
def guest(booted):
    """Only GPU 0's socket is active, and the journal is empty."""
    booted.run(f"""
        systemctl stop 'griddled*.socket' 'griddled*.service'
        # Without a GPU the start after installing fails, and stopping may leave it so.
        systemctl reset-failed 'griddled*'
        rm -rf {DROP_INS} /run/griddle/*.starts /var/lib/griddle
        for folder in {DROP_INS}; do
            mkdir $folder
            printf '[Service]\\nEnvironment=GRIDDLED_BACKEND=cpu\\n' >$folder/cpu.conf
        done
        cp /usr/share/griddle/griddled.conf {CONFIG}
        systemctl daemon-reload
        systemctl start griddled.socket
        journalctl --rotate --vacuum-time=1us""")
    return booted


def show(guest, name, unit="griddled.service"):
    return guest.run(f"systemctl show --value --property {name} {unit}")


def scan_works(guest, options="", user="member"):
    return guest.run(f"seq 4 | griddle scan {options}", user).split() == ["1", "3", "6", "10"]


def status(guest, options="", user="member"):
    return json.loads(guest.run(f"griddle status --json {options}", user))


def journal(guest, unit="griddled.service"):
    return guest.run(f"journalctl --sync; journalctl --output cat --unit {unit}")


def start(guest, unit="griddled.service"):
    """Returns the daemon's process id."""
    guest.run(f"systemctl start {unit}")
    return int(show(guest, "MainPID", unit))


def wait_for_successor(guest, pid):
    """Sends no job, which would start a daemon through the socket."""
    wait_until(lambda: show(guest, "MainPID") not in ("0", str(pid)), "a new daemon")
    wait_until(lambda: show(guest, "SubState") == "running", "it to be ready")


def test_the_first_client_starts_the_daemon_in_its_sandbox(guest):
    assert show(guest, "ActiveState") == "inactive"
    assert scan_works(guest)
    pid = status(guest)["pid"]
    assert show(guest, "MainPID") == str(pid)
    assert guest.run(f"ps -o user=,comm= -p {pid}").split() == ["griddle", "griddled"]
    process = guest.run(f"cat /proc/{pid}/status")
    for line in ("NoNewPrivs:\t1", "Seccomp:\t2", "CapBnd:\t0000000000000000"):
        assert line in process
    assert len(set(guest.run(f"readlink /proc/{{1,{pid}}}/ns/net").split())) == 2


def test_only_the_group_may_connect(guest):
    refusal = guest.attempt("seq 4 | griddle scan", "outsider")
    assert refusal["status"] == 3
    assert "admits only the group griddle" in refusal["errors"]
    assert scan_works(guest, user="member")


def test_large_jobs_pass_through_shared_memory(guest):
    assert guest.run("seq 300000 | griddle scan | tail -n 1", "member") == str(300000 * 300001 // 2)


def test_a_container_needs_only_the_sockets_folder_and_the_group(guest):
    isolation = ["PrivateNetwork=yes", "PrivateIPC=yes", "PrivateDevices=yes", "DynamicUser=yes"]
    isolation += ["TemporaryFileSystem=/run", "InaccessiblePaths=/dev/shm"]
    access = ["BindReadOnlyPaths=/run/griddle", "SupplementaryGroups=griddle"]
    properties = " ".join(f"--property {setting}" for setting in isolation + access)
    job = "GRIDDLE_SOCKET=/run/griddle/gpu0.sock griddle sort --descending"
    output = guest.run(
        f"seq 300000 | systemd-run --quiet --pipe {properties} env {job} | sed -n 1p"
    )
    assert output == "300000"


def test_an_outside_program_builds_and_runs(guest):
    source = "$(find /usr/share/doc -name first_job.c)"
    output = guest.run(f"cc {source} $(pkg-config --cflags --libs griddle) && ./a.out", "member")
    assert output.startswith("1 3 6 10 15 in ")


def test_the_plan_helper_runs_in_the_sandbox_and_plans_are_kept(guest):
    guest.run(f"echo 'general_fft = 1' >>{CONFIG}")
    pid = start(guest)
    guest.run("griddle warm fft --shape 777 --dtype complex64", "member")
    wait_until(lambda: guest.attempt(f"pgrep -P {pid} griddled-plans")["status"] == 0, "the helper")
    guest.run("systemctl stop griddled.service")
    assert "plan helper" not in journal(guest)
    assert " 777 " in guest.run("cat /var/cache/griddle/plans-cpu0")


def test_the_daemon_can_execute_itself_again_in_the_sandbox(guest):
    guest.run("sed -i s/=cpu/=auto/ /etc/systemd/system/griddled.service.d/cpu.conf")
    guest.run("systemctl daemon-reload")
    assert scan_works(guest)
    assert status(guest)["backend"] == "cpu"
    assert "using the CPU backend" in journal(guest)


def test_the_configuration_is_read_and_may_be_missing(guest):
    guest.run(f"echo 'no_such_setting = 1' >{CONFIG}")
    assert guest.attempt("systemctl start griddled.service")["status"] != 0
    assert f'{CONFIG}:1: unknown setting "no_such_setting"' in journal(guest)
    guest.run(f"rm {CONFIG}; systemctl restart griddled.service")
    assert scan_works(guest)


def test_a_killed_daemon_is_replaced_without_a_wait_however_often(guest):
    pid = start(guest)
    # systemd's default start limit is five.
    for _ in range(7):
        guest.run(f"kill -KILL {pid}")
        wait_for_successor(guest, pid)
        pid = show(guest, "MainPID")
    assert show(guest, "NRestarts") == "7"
    assert "trying again" not in journal(guest)
    assert scan_works(guest)


def test_without_cuda_it_fails_loudly_and_ever_more_rarely(guest):
    guest.run(f"rm -r {DROP_INS}; systemctl daemon-reload")
    assert guest.attempt("systemctl start griddled.service")["status"] != 0
    # A client that waits on the socket must not hurry it.
    guest.run("systemd-run --unit waiting --collect griddle status")
    wait_until(lambda: "trying again in 8 s" in journal(guest), "the fourth failure")
    guest.attempt("systemctl stop waiting")

    log = journal(guest).split("trying again in 8 s")[0]
    assert log.count("Main process exited") == 4
    errors = guest.run("journalctl --output cat --priority err --identifier griddled")
    assert "the cuda backend" in errors
    assert show(guest, "ActiveState", "griddled.socket") == "active"


def test_the_sandbox_admits_a_driver_that_is_loaded_for_it_and_no_other_device(guest):
    guest.write("/etc/systemd/system/driver@.service", STAND_IN_DRIVER)
    guest.write("/usr/local/bin/nvidia-modprobe", STAND_IN_MODPROBE)
    guest.write(
        "/etc/systemd/system/griddled.service.d/open.conf",
        "[Service]\nExecStartPre=-/bin/tee /dev/nvidiactl /dev/nvidia-uvm /dev/other\n",
    )
    guest.run("chmod +x /usr/local/bin/nvidia-modprobe; systemctl daemon-reload")
    try:
        guest.run("systemctl start griddled.service")
    finally:
        guest.run("rm /usr/local/bin/nvidia-modprobe; systemctl stop 'driver@*'")
    log = guest.run("journalctl --sync; journalctl --output cat --identifier griddled")
    assert "/dev/nvidiactl: No data available" in log
    assert "/dev/nvidia-uvm: No data available" in log
    assert "/dev/other: Operation not permitted" in log


def test_the_template_gives_each_gpu_a_daemon(guest):
    guest.run("systemctl start griddled@1.socket")
    assert guest.run("stat -c '%G %a' /run/griddle/gpu1.sock") == "griddle 660"
    assert scan_works(guest, "--device 1")
    second = status(guest, "--device 1")["pid"]
    assert show(guest, "MainPID", "griddled@1.service") == str(second)
    assert "--device 1" in guest.run(f"ps -ww -o args= -p {second}")
    assert status(guest)["pid"] != second


def test_instance_0_and_the_plain_unit_replace_each_other(guest):
    plain, instance = "griddled.service", "griddled@0.service"
    for new, old in [(plain, instance), (instance, plain), (plain, instance)]:
        assert start(guest, new) == status(guest)["pid"]
        assert show(guest, "ActiveState", old) == "inactive"


def test_a_user_can_have_a_daemon_of_their_own(guest):
    uid = guest.run("id -u outsider")
    guest.run(f"loginctl enable-linger outsider; systemctl start user@{uid}.service")

    def as_user(script):
        return guest.run(f"export XDG_RUNTIME_DIR=/run/user/{uid}; {script}", "outsider")

    try:
        assert as_user("systemctl --user is-enabled griddled.socket || true") == "disabled"
        as_user("systemctl --user enable --now griddled.socket griddled@1.socket")
        for device, unit in enumerate(["griddled.service", "griddled@1.service"]):
            assert as_user(f"seq 3 | griddle scan --device {device}").split() == ["1", "3", "6"]
            pid = json.loads(as_user(f"griddle status --json --device {device}"))["pid"]
            assert as_user(f"systemctl --user show --value -p MainPID {unit}") == str(pid)
            assert guest.run(f"stat -c %a /run/user/{uid}/griddle/gpu{device}.sock") == "600"
        as_user("seq 2 | griddle put mine; systemctl --user restart griddled.service")
        assert as_user("griddle get mine").split() == ["1", "2"]
    finally:
        guest.run(f"loginctl disable-linger outsider; systemctl stop user@{uid}.service")
    assert show(guest, "ActiveState") == "inactive"


def test_the_watchdog_spares_an_idle_daemon_and_replaces_a_stuck_one(guest):
    pid = start(guest)
    assert show(guest, "WatchdogUSec") == "30s"
    ready_us = int(show(guest, "ActiveEnterTimestampMonotonic"))
    wait_until(
        lambda: int(show(guest, "WatchdogTimestampMonotonic")) > ready_us + 30_000_000,
        "a ping after the first deadline",
    )
    assert show(guest, "MainPID") == str(pid)

    guest.run(f"kill -STOP {pid}")
    wait_for_successor(guest, pid)
    assert "Watchdog timeout" in journal(guest)
    assert scan_works(guest)


def test_journal_entries_carry_fields(guest):
    pid = start(guest)
    query = "journalctl --sync; journalctl --output json GRIDDLE_EVENT=ready"
    entry = json.loads(guest.run(query))
    assert (entry["_SYSTEMD_UNIT"], entry["_PID"]) == ("griddled.service", str(pid))
    assert (entry["_TRANSPORT"], entry["SYSLOG_IDENTIFIER"]) == ("journal", "griddled")


def test_enabled_daemons_start_at_boot_without_a_client_and_keep_their_arrays(guest):
    guest.run("systemctl enable griddled@1.service")
    guest.run("seq 2 | griddle put x", "member")
    guest.reboot()
    guest.run("systemctl disable griddled@1.service")
    for unit in ("griddled.service", "griddled@1.service"):
        wait_until(lambda unit=unit: show(guest, "SubState", unit) == "running", unit)
    assert scan_works(guest)
    assert guest.run("griddle get x", "member").split() == ["1", "2"]
    assert guest.run("stat -c '%U %a' /var/lib/griddle/gpu0") == "griddle 700"


def test_an_upgrade_restarts_the_daemons_and_keeps_the_sockets_edits_and_arrays(guest):
    guest.run(f"echo 'connections = 77' >>{CONFIG}")
    edited = guest.run(f"cat {CONFIG}")
    services = {unit: start(guest, unit) for unit in ("griddled.service", "griddled@1.service")}
    sockets = "griddled.socket griddled@1.socket"
    invocations = show(guest, "InvocationID", sockets)
    guest.run("echo 5 | griddle put x; echo 6 | griddle put x --device 1", "member")

    guest.run(f"{INSTALL} /root/next/*.deb")
    assert guest.run("dpkg-query -W -f '${Version}' griddled").endswith("+next")
    for unit, old_pid in services.items():
        assert show(guest, "SubState", unit) == "running"
        assert show(guest, "MainPID", unit) != str(old_pid)
    assert show(guest, "InvocationID", sockets) == invocations
    assert guest.run(f"cat {CONFIG}") == edited
    assert scan_works(guest) and scan_works(guest, "--device 1")
    assert guest.run("griddle get x; griddle get x --device 1", "member").split() == ["5", "6"]


def test_purging_stops_the_daemons_and_leaves_no_files(guest):
    guest.run("systemctl enable --now griddled.service griddled@1.service")
    # Drop-ins are the administrator's own, and would rightly stay.
    guest.run(f"rm -r {DROP_INS}")
    try:
        guest.run("dpkg --purge griddled $(dpkg-query -W -f '${Package} ' 'griddle-backend-*')")
        assert guest.attempt("pgrep -a griddled")["out"] == ""
        assert guest.run("find /etc /var/cache /run/griddle/ -name 'griddle?*' -o -type s") == ""
        assert guest.attempt("ls -d /etc/griddle /var/cache/griddle /var/lib/griddle")["out"] == ""
    finally:
        guest.run(f"{INSTALL} /root/this/*.deb")
