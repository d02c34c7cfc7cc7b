"""Runs a C test that asks, a line at a time, for things to be done to its daemon."""

import os
import resource
import signal
import subprocess

from daemons import installed_tree, wait_until

PROGRAMS = installed_tree() / "libexec/griddle"


def cases_of(program):
    return subprocess.check_output([PROGRAMS / program], text=True).split()


def run_with_actions(command, socket, actions):
    """An action may return a function, which is called once the program has been let go on."""
    env = {**os.environ, "GRIDDLE_SOCKET": str(socket)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as program:
        try:
            for action in program.stdout:
                sequel = actions[action.strip()]()
                print(file=program.stdin, flush=True)
                if callable(sequel):
                    sequel()
            assert program.wait() == 0
        finally:
            program.kill()


def actions_on(daemon):
    def begin_stop():
        daemon.process.terminate()
        wait_until(lambda: "stopping" in daemon.log(), "the daemon to begin stopping")

    def freeze():
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(daemon.process.pid, os.WUNTRACED)

    return {
        "hold": (daemon.folder / "hold").touch,
        "resume": lambda: (daemon.folder / "hold").unlink(missing_ok=True),
        "await_idle": lambda: daemon.wait_for(device_bytes=0),
        "await_no_arrays": lambda: daemon.wait_for(arrays=0),
        "await_running": lambda: wait_until(lambda: daemon.status()["device_bytes"], "a job"),
        "begin_stop": begin_stop,
        "stop": daemon.stop,
        "kill": daemon.kill,
        "lose": (daemon.folder / "lose").touch,
        "start": daemon.start,
        "limit_files": lambda: resource.prlimit(
            daemon.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)
        ),
        "freeze": freeze,
        "thaw": lambda: daemon.process.send_signal(signal.SIGCONT),
    }
