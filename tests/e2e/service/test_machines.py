"""Other people's GPUs: small cards, WSL2, vGPUs and broken installations.

The daemon's policy meets stand_in_backend.c on any machine. The CUDA backend's own branches meet
pretending_cuda.cu, on a real GPU."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from daemon.test_faults import gpu_filled
from daemons import StartError
from oracle import assert_same, assert_scan, assert_transform, random_array
from wire import inline

MIB = 1 << 20
LANES_MIB = 144


@pytest.fixture
def start_with_module(start_daemon, tree, short_tmp):
    """Starts a daemon whose CUDA backend is that module of the tests."""

    def start(module, backend, variables, **options):
        folder = Path(tempfile.mkdtemp(dir=short_tmp))
        (folder / "cuda.so").symlink_to(tree / f"libexec/griddle/{module}.so")
        (folder / "cpu.so").symlink_to(tree / "lib/griddle/cpu.so")
        env = {name: str(value) for name, value in variables.items()}
        return start_daemon(backend, env=env | {"GRIDDLE_BACKEND_DIR": str(folder)}, **options)

    return start


@pytest.fixture
def stand_in(start_with_module, tree):
    def start(backend="cuda", card="", fault="", **options):
        variables = {"STAND_IN_MODULE": tree / "lib/griddle/cpu.so", "STAND_IN_FAULT": fault}
        return start_with_module(
            "stand_in", backend, variables | {"STAND_IN_CARD": card}, warm_jobs=1, **options
        )

    return start


@pytest.fixture
def pretending(start_with_module, cuda_daemon):
    def start(pretences, backend=cuda_daemon.backend, **options):
        variables = {f"PRETEND_{name}": value for name, value in pretences.items()}
        return start_with_module("pretending_cuda", backend, variables, **options)

    return start


def limits_mib(daemon):
    limits = daemon.status()["limits"]
    return limits["device_bytes"] / MIB, limits["plan_bytes"] / MIB


@pytest.mark.parametrize(
    ("free", "total", "context", "least_share"),
    [
        (1700, 2048, 348, 0.6),
        (3500, 4096, 470, 0.7),
        (5400, 6144, 490, 0.75),
        (7500, 8192, 530, 0.75),
        (11_500, 12_288, 520, 0.8),
        (3000, 81_559, 778, 0.55),
        (80_900, 81_559, 659, 0.899),
    ],
)
def test_the_default_limit_leaves_room_and_is_most_of_the_card(
    stand_in, free, total, context, least_share
):
    jobs, plans = limits_mib(stand_in(card=f"{free} {total} {context}"))
    assert jobs + plans + context + LANES_MIB <= free
    assert least_share * free <= jobs <= 0.9 * free
    assert plans == min(512, free // 16)


def test_chosen_settings_stay_and_the_default_limit_makes_room_for_them(stand_in):
    card = "3500 4096 470"
    jobs, plans = limits_mib(stand_in(card=card, plan_bytes="1G"))
    assert plans == 1024
    assert 1024 < jobs <= 3500 - 1024 - 470 - LANES_MIB
    assert limits_mib(stand_in(card=card, device_bytes="8G"))[0] == 8192


def test_a_card_that_others_have_all_but_filled_still_runs_jobs(stand_in):
    daemon = stand_in(card="400 24576 600")
    assert "other programs leave only 400" in daemon.log()
    with daemon.connect() as client:
        values = random_array(1, "int32", MIB)
        assert_same(client.run("sort", values, place="array"), np.sort(values))


@pytest.mark.parametrize("fault", ["lane", "step", "lost"])
def test_only_auto_falls_back_from_a_gpu_that_fails_before_it_is_warm(stand_in, fault):
    daemon = stand_in("auto", fault=fault)
    status = daemon.status()
    assert status["backend"] == "cpu"
    assert f"the stand-in has a fault: {fault}" in status["fallback_reason"]
    with daemon.connect() as client:
        assert client.run("scan", [1, 2]).tolist() == [1, 3]
    with pytest.raises(StartError, match=f"the stand-in has a fault: {fault}"):
        stand_in("cuda", fault=fault)


def test_auto_exits_if_it_loses_the_device_while_it_serves(start_with_module, tree, short_tmp):
    variables = {"GATE_MODULE": tree / "lib/griddle/cpu.so", "GATE_DIR": short_tmp}
    daemon = start_with_module("gate", "auto", variables)
    with daemon.connect() as client:
        (short_tmp / "lose").touch()
        assert client.refusal("scan", {"in": inline([1, 2])})["code"] == "device_lost"
    assert daemon.process.wait(100) == 1
    assert "using the CPU backend" not in daemon.log()


def check_the_four_jobs(daemon):
    """From sizes that would share a launch to those that cross pinned pieces and are cut."""
    with daemon.connect() as client:
        for place, count in [
            ("inline", 1000),
            ("buffer", 1000),
            ("buffer", 100_000),
            ("buffer", 5 * MIB + 1),
            ("array", 5 * MIB + 1),
        ]:
            values = random_array(count, "int32", count)
            indices = random_array(count + 1, "uint32", count) % count
            assert_scan(client.run("scan", values, place=place), values)
            assert_same(client.run("sort", values, place=place), np.sort(values))
            assert_same(client.run("gather", values, indices=indices, place=place), values[indices])
            rows = random_array(count, "complex64", (count // 1000, 512))
            assert_transform(client.run("fft", rows, place=place), "fft", rows)
        # Where there is the shared memory, these take more than 64 KiB of it.
        plane = random_array(1, "complex64", (2048, 160))
        assert_transform(client.run("fft", plane, axes=[0], place="array"), "fft", plane, axes=[0])
        rows, indices = random_array(2, "int64", (130, 9000)), np.arange(9000)[::-1]
        taken = client.run("gather", rows, indices=indices, axis=1, place="array")
        assert_same(taken, rows[:, ::-1])
        error = client.refusal("gather", {"in": inline([1, 2]), "indices": inline([2])})
        assert error["code"] == "index_out_of_range"
    daemon.wait_until_unused()


def test_a_stand_in_for_a_small_card_runs_the_four_jobs(stand_in):
    check_the_four_jobs(stand_in(card="1700 2048 348"))


@pytest.mark.parametrize(
    "pretences",
    [{"WSL2": 1}, {"WSL2": 1, "NO_POOLS": 1, "SHARED_KIB": 64, "CARD_MIB": 4096}],
    ids=["wsl2", "all"],
)
def test_cuda_runs_the_four_jobs_elsewhere(pretending, pretences):
    check_the_four_jobs(pretending(pretences, warm_jobs=1))


def test_cuda_works_without_memory_pools(pretending):
    daemon = pretending({"NO_POOLS": 1})
    check_the_four_jobs(daemon)
    assert daemon.status()["pool_reserved_bytes"] == 0


def test_cuda_starts_small_on_a_small_card(pretending):
    daemon = pretending({"CARD_MIB": 2048})
    jobs, plans = limits_mib(daemon)
    pool = daemon.status()["pool_reserved_bytes"] / MIB
    assert 1024 < jobs <= 2048 - 2 * 300 - plans - LANES_MIB
    assert 0 < pool <= 256
    check_the_four_jobs(daemon)


@pytest.mark.parametrize("number", [2, 304])
def test_cuda_blames_the_host_when_pinning_fails(pretending, number):
    daemon = pretending({"PIN_ERROR": number, "PIN_MIB": 256})
    with daemon.connect() as client:
        message = client.error(client.try_attach(512 * MIB))["message"]
        assert "refused to pin more of the host's memory" in message
        assert "nvidia-smi" not in message
        assert client.run("scan", [1, 2]).tolist() == [1, 3]


def test_cuda_names_the_libraries_that_cufft_misses(pretending):
    status = pretending({"CUFFT_ERROR": 17}, "auto", warm_fft=1000).status()
    assert status["backend"] == "cpu"
    assert "cuFFT cannot load NVRTC or nvJitLink" in status["fallback_reason"]


@pytest.mark.huge
@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="fills the GPU; pass -n0")
@pytest.mark.parametrize("spared_mib", [3072, 6144])
def test_cuda_has_the_memory_that_it_admits_on_a_small_card(start_daemon, cuda_daemon, spared_mib):
    """The plan helper runs and the plan cache is full when an array takes the whole limit."""
    with gpu_filled(spared_mib * MIB):
        daemon = start_daemon(cuda_daemon.backend, general_fft=0)
        with daemon.connect() as client:
            for length in range(500_001, 500_041, 2):
                zeros, out = client.zeros("complex128", [length]), client.new()
                client.call("fft", {"in": zeros, "out": out})
                client.release(zeros["array"], out["array"])
            limit = client.call("hello")["limits"]["device_bytes"]
            assert limit > spared_mib * MIB // 3
            client.zeros("uint8", [limit // MIB * MIB])
        assert "the plan helper" not in daemon.log()
        daemon.stop()
