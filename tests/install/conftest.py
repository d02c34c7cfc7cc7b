"""Fixtures: Griddle as an administrator gets it, built from copies that are then deleted."""

import os
import shutil
from pathlib import Path

import pytest
from commands import CHECKOUT, copy_checkout, run


def pytest_addoption(parser):
    parser.addoption("--guest", action="store_true", help="also try the packages in a QEMU guest")
    parser.addoption("--debs", type=Path, help="test the packages in this folder; build none")


@pytest.fixture(scope="session")
def debs(tmp_path_factory, pytestconfig):
    """Each package's file by its name. Making them includes lintian's check."""
    folder = pytestconfig.getoption("debs")
    if not folder:
        folder, build = tmp_path_factory.mktemp("debs"), tmp_path_factory.mktemp("debs-build")
        environment = {"GRIDDLE_BUILD_DIR": build, "GRIDDLE_CUDA": "disabled"}
        run(CHECKOUT / "packaging/bootstrap", "debs", folder, env=environment)
        shutil.rmtree(build)
    packages = {path.name.split("_")[0]: path.resolve() for path in folder.glob("*.deb")}
    assert packages, f"there are no packages in {folder}"
    return packages


@pytest.fixture(scope="session")
def unpacked(debs, tmp_path_factory):
    """The files of all the packages, in a folder that stands for /."""
    root = tmp_path_factory.mktemp("unpacked")
    for path in debs.values():
        run("dpkg-deb", "--extract", path, root)
    return root


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An awkward prefix, installed into twice, with its configuration edited in between."""
    prefix = tmp_path_factory.mktemp("prefix") / "my programs"
    source = copy_checkout(tmp_path_factory.mktemp("source"))
    build = source / "out"
    options = [f"--prefix={prefix}", "--libdir=lib/deep", "--buildtype=plain", "-Dcuda=disabled"]
    run("meson", "setup", build, source, *options)
    run("meson", "install", "-C", build)
    config = prefix / "etc/griddle/griddled.conf"
    config.write_text(config.read_text() + "connections = 77\n")
    run("meson", "install", "-C", build)
    shutil.rmtree(source)
    return prefix


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("GRIDDLE_BUILD_DIR", CHECKOUT / "build"))
