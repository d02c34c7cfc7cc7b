"""Installed by meson or unpacked from the packages, Griddle works with its source gone."""

import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
from commands import CHECKOUT, run, wait_until


@pytest.fixture(scope="module", params=["meson", "packages"])
def tree(request):
    if request.param == "meson":
        return request.getfixturevalue("prefix")
    return request.getfixturevalue("unpacked") / "usr"


@pytest.fixture(scope="module")
def daemon(tree):
    """The environment in which a client finds a daemon of that tree."""
    with tempfile.TemporaryDirectory(prefix="griddle-", dir="/tmp") as folder:
        socket = Path(folder) / "s"
        command = [tree / "bin/griddled", "--backend", "cpu", "--socket", socket]
        command += ["--cache-dir", folder, "--config", tree / "share/griddle/griddled.conf"]
        with subprocess.Popen(command) as process:
            wait_until(lambda: socket.exists() or process.poll() is not None, "griddled")
            yield {"GRIDDLE_SOCKET": socket}
            process.terminate()
        assert process.returncode == 0


def test_the_four_jobs_run(tree, daemon, tmp_path):
    def job(text, *arguments):
        return run(tree / "bin/griddle", *arguments, env=daemon, text=text).split()

    (tmp_path / "indices").write_text("2\n0\n")
    assert job("1\n2\n3\n", "scan") == ["1", "3", "6"]
    assert job("3\n1\n2\n", "sort") == ["1", "2", "3"]
    assert job("7\n8\n9\n", "gather", "-", tmp_path / "indices") == ["9", "7"]
    assert [complex(item) for item in job("1\n2\n", "fft")] == [3, -1]


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_an_outside_program_builds_through_pkg_config(tree, daemon, linking, tmp_path):
    (description,) = tree.rglob("griddle.pc")
    environment = daemon | {"PKG_CONFIG_PATH": description.parent}
    query = ["pkg-config", "--cflags", "--libs", "griddle"]
    if tree.name == "usr":
        query.append(f"--define-variable=prefix={tree}")
    if linking == "static":
        flags = ["-static", *shlex.split(run(*query, "--static", env=environment))]
    else:
        flags = shlex.split(run(*query, env=environment))
        environment["LD_LIBRARY_PATH"] = description.parents[1]

    program = tmp_path / "first_job"
    run("cc", CHECKOUT / "client/examples/first_job.c", "-o", program, *flags)
    assert run(program, env=environment).startswith("1 3 6 10 15 in ")


def test_installing_again_keeps_an_edited_configuration(prefix):
    shipped = (CHECKOUT / "systemd/griddled.conf").read_text()
    assert (prefix / "etc/griddle/griddled.conf").read_text() == shipped + "connections = 77\n"


def test_dpkg_knows_the_configuration_for_one(debs):
    conffiles = run("dpkg-deb", "--info", debs["griddled"], "conffiles")
    assert conffiles.split() == ["/etc/griddle/griddled.conf"]


def test_the_command_depends_on_the_libraries_that_it_loads_for_files(debs):
    needs = run("dpkg-deb", "-f", debs["griddle"], "Depends")
    for library in ["libarchive13", "libjansson4", "libsndfile1", "zlib1g"]:
        assert library in needs


def test_only_the_cpu_backend_depends_on_fftw(debs):
    users = [
        name for name, path in debs.items() if "fftw" in run("dpkg-deb", "-f", path, "Depends")
    ]
    assert users == ["griddle-backend-cpu"]


@pytest.mark.parametrize("words", [["--debs", "made"], ["--debs=made"], ["--debs", "{}/made"]])
def test_packages_are_sought_in_the_folder_that_the_caller_means(words, tmp_path):
    (tmp_path / "made").mkdir()
    command = [CHECKOUT / "packaging/bootstrap", "test-install", "-k", "four_jobs and packages"]
    command += [word.format(tmp_path) for word in words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"there are no packages in {tmp_path / 'made'}" in done.stdout, done.stdout + done.stderr
