"""What the build makes of a machine's toolkit and GPUs, with scripts in place of NVIDIA's tools."""

import os
import shutil
import subprocess

import pytest
from daemons import CHECKOUT

pytestmark = pytest.mark.skipif(not (CHECKOUT / "packaging").exists(), reason="needs the source")

ARCHS = {
    "11.8": "35 50 61 70 75 80 86 89 90",
    "12.0": "50 52 53 60 61 62 70 72 75 80 86 87 89 90",
    "13.0": "75 80 86 87 88 89 90 100 110 103 120 121",
}

NVCC = """#!/bin/sh
case "$*" in
--version) echo "Cuda compilation tools, release {release}, V{release}.1" ;;
--help) echo "Usage  : nvcc [options] <inputfile>" ;;
--list-gpu-code) printf 'sm_%s\\n' {archs} ;;
{accepted}*) echo '#$ LIBRARIES=  -L{libdir}/stubs -L{libdir}' >&2 ;;
*) echo 'error: #error -- unsupported GNU version!' >&2; exit 1 ;;
esac
"""

CHOOSE = """set -euo pipefail
source packaging/build.sh
source packaging/cuda.sh
cuda_home=$1
install_packages() { say "installing $*"; }
choose_cuda
echo "${cuda_options[*]}"
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def toolkit(folder, release, accepted=""):
    """As a distribution's, its libraries are not beside its bin folder."""
    libdir = folder / "lib/multiarch"
    libdir.mkdir(parents=True)
    for name in ("libcudart_static.a", "libcufft.a"):
        (libdir / name).write_text("!<arch>\n")
    text = NVCC.format(release=release, archs=ARCHS[release], accepted=accepted, libdir=libdir)
    script(folder / "bin/nvcc", text)


def run(folder, command, **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith("GRIDDLE_")}
    env |= {"PATH": f"{folder}/bin:{env['PATH']}", **variables}
    return subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True)


def choose(folder, gpus, **variables):
    script(folder / "bin/nvidia-smi", f"#!/bin/sh\nprintf '%s\\n' {gpus}\n")
    return run(folder, ["bash", "-c", CHOOSE, "choose", folder / "home"], **variables)


@pytest.mark.parametrize(
    ("release", "gpus", "options", "reason"),
    [
        ("13.0", "9.0 8.6 9.0", "-Dcuda=enabled -Dgpu_archs=86,90", "Building with"),
        ("13.0", "6.1", "-Dcuda=disabled", "sm_61 GPU: Griddle's kernels need sm_70"),
        ("13.0", "7.0 10.3", "-Dcuda=enabled -Dgpu_archs=103", "builds only for sm_75 and later"),
        ("12.0", "6.1 7.0", "-Dcuda=enabled -Dgpu_archs=70", "Leaving out the sm_61 GPU"),
        ("12.0", "12.0 9.0", "-Dcuda=enabled -Dgpu_archs=90", "does not know the sm_120 GPU"),
        ("13.0", "13.0", "-Dcuda=enabled -Dgpu_archs=121", "so it gets sm_121's code"),
        ("13.0", "", "-Dcuda=enabled", "Building with"),
        ("11.8", "8.6", "-Dcuda=disabled", "is from CUDA 11.8, and Griddle needs 12.0"),
    ],
)
def test_bootstrap_builds_for_the_gpus_that_it_can(tmp_path, release, gpus, options, reason):
    toolkit(tmp_path, release)
    done = choose(tmp_path, gpus)
    assert (done.returncode, done.stdout.strip()) == (0, options)
    assert reason in done.stderr
    insisted = choose(tmp_path, gpus, GRIDDLE_CUDA="enabled")
    assert insisted.returncode == (options == "-Dcuda=disabled")


def test_bootstrap_passes_over_an_old_nvcc_for_a_newer_one(tmp_path):
    toolkit(tmp_path, "11.8")
    toolkit(tmp_path / "home", "13.0")
    assert f"Building with {tmp_path}/home/bin/nvcc" in choose(tmp_path, "9.0").stderr


def test_bootstrap_installs_a_compiler_that_nvcc_accepts(tmp_path):
    toolkit(tmp_path, "12.0", accepted="-ccbin=g++-12")
    assert "installing g++-12" in choose(tmp_path, "9.0").stderr


def configure(folder, *options):
    if not shutil.which("meson"):
        pytest.skip("needs meson")
    return run(folder, ["meson", "setup", folder / "build", "-Dcuda=enabled", *options])


@pytest.mark.parametrize(
    ("release", "arch", "complaint"),
    [
        ("11.8", "80", "needs CUDA 12.0 or later"),
        ("13.0", "70", "gpu_archs has 70, but CUDA 13.0 builds only for: sm_75"),
        ("12.0", "61", "the kernels need sm_70 or later"),
    ],
)
def test_meson_refuses_what_would_not_compile(tmp_path, release, arch, complaint):
    toolkit(tmp_path, release)
    done = configure(tmp_path, f"-Dgpu_archs={arch}")
    assert done.returncode == 1
    assert complaint in done.stdout


def test_meson_finds_a_distributions_libraries_and_an_older_compiler(tmp_path):
    toolkit(tmp_path, "12.0", accepted="-ccbin=g++-12")
    done = configure(tmp_path)
    assert done.returncode == 0, done.stdout
    rules = (tmp_path / "build/build.ninja").read_text()
    assert "-ccbin=g++-12" in rules
    assert f"{tmp_path}/lib/multiarch/libcudart_static.a" in rules
