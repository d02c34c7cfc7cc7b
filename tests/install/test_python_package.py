"""The Python client as pip installs it, from copies of the checkout that are then deleted."""

import shutil
import sys
from pathlib import Path

import pytest
from commands import copy_checkout, run

MAIN_JOB = """
import importlib.metadata, importlib.resources, griddle
assert importlib.resources.files("griddle").joinpath("py.typed").is_file()
print(griddle.cumsum(griddle.sort([3, 1, 2])), importlib.metadata.version("griddle-client"))
"""


def wheel_of(source, folder, python):
    run(python, "-m", "pip", "wheel", "--no-deps", "-w", folder, source / "client/python")
    [wheel] = folder.glob("griddle_client-*-py3-none-any.whl")
    return wheel


def git_url_of(source, *_):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run("git", "-C", source, *command)
    return f"git+file://{source}#subdirectory=client/python"


@pytest.mark.parametrize("origin", [wheel_of, git_url_of])
def test_it_installs_starts_a_daemon_and_runs_a_job(origin, prefix, tmp_path, tmp_path_factory):
    if Path("/run/griddle").exists():
        pytest.skip("this machine has a system daemon")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python, source = tmp_path / "venv/bin/python", copy_checkout(tmp_path / "source")
    run(python, "-m", "pip", "install", origin(source, tmp_path, python))
    shutil.rmtree(source)

    runtime = tmp_path_factory.mktemp("run")
    own = {"XDG_RUNTIME_DIR": runtime, "XDG_CACHE_HOME": runtime, "XDG_CONFIG_HOME": runtime}
    own["GRIDDLE_SOCKET"] = ""
    own["PATH"] = prefix / "bin"
    try:
        printed = run(python, "-I", "-c", MAIN_JOB, env=own)
    finally:
        run(prefix / "bin/griddle", "stop", env=own)
    version = run(prefix / "bin/griddle", "--version").split()[1]
    assert printed.splitlines()[-1] == f"[1 3 6] {version}"

    script = "try: import griddle.dask\nexcept ImportError as missing: print(missing)"
    assert "griddle-client[dask]" in run(python, "-I", "-c", script)
