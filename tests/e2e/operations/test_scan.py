"""Running sums, and the promise that floats keep their bits."""

import numpy as np
import pytest
from oracle import DTYPES, assert_same, assert_scan, random_array
from wire import decode, inline

BATCH_ITEMS = 4096
INEXACT = ["float32", "float64", "complex64", "complex128"]


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_variant(client, dtype):
    for count in (1, 255, 257, 70_001):
        values = random_array(count, dtype, count)
        for exclusive in (False, True):
            for out_dtype in (None, dtype):
                options = {"exclusive": exclusive, "out_dtype": out_dtype}
                sums = client.run("scan", values, place="array", **options)
                assert_scan(sums, values, exclusive, out_dtype)


def test_narrow_integers_are_widened(client):
    sums = client.run("scan", np.array([200, 100, 250], "uint8"))
    assert_same(sums, np.array([200, 300, 550], "uint64"))


def test_float32_ones_do_not_stick_at_2_to_the_24(client):
    count = 2**24 + 2**20
    sums = client.run("scan", np.ones(count, "float32"), place="buffer")
    np.testing.assert_allclose(sums, np.arange(1, count + 1), rtol=128 * np.finfo("float32").eps)


def test_special_floats_propagate(client):
    values = np.array([-0.0, -0.0, 1, np.inf, 2, -np.inf, 3])
    sums = client.run("scan", values)
    np.testing.assert_array_equal(sums, [0, 0, 1, np.inf, np.inf, np.nan, np.nan])
    assert np.signbit(sums[:2]).all()


@pytest.mark.parametrize("count", [1000, 3_000_017])
@pytest.mark.parametrize("exclusive", [False, True])
def test_in_place(client, count, exclusive):
    values = random_array(1, "int32", count)
    array = client.upload(values)
    client.call("scan", {"in": array, "out": array, "exclusive": exclusive})
    assert_scan(client.download(array, values.nbytes), values, exclusive, "int32")

    buffer = client.attach(values.nbytes)
    operand = buffer.put(values)
    client.call("scan", {"in": operand, "out": operand, "exclusive": exclusive})
    assert_scan(buffer.view("int32", count), values, exclusive, "int32")


def test_radio_samples_sum(client, shared_data):
    samples = np.fromfile(shared_data / "dump1090/modes1.bin", "uint8")
    assert client.run("scan", samples, place="buffer")[-1] == 90921644


@pytest.mark.huge
def test_count_past_32_bits(client):
    count = 2**32 + 3
    buffer = client.attach(count)
    buffer.bytes[:] = 1
    operand = {"dtype": "uint8", "shape": [count], **buffer.at(0)}
    client.call("scan", {"in": operand, "out": operand})
    period = np.arange(1, 2**24 + 1).astype("uint8")
    for start in range(0, count, period.size):
        part = buffer.bytes[start : start + period.size]
        assert np.array_equal(part, period[: part.size])


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("kind", ["plain", "reverse", "segments", "prod"])
def test_floats_have_the_same_bits_on_every_run(client, dtype, kind):
    values = random_array(4, dtype, 1_500_000)
    job = {"reverse": kind == "reverse"}
    if kind == "prod":
        values, job["op"] = np.exp(values / 1000), "prod"
    job["in"] = client.upload(values)
    if kind == "segments":
        job["segments"] = inline([0, 100_000, values.size])
    outs = [client.new() for _ in range(6)]
    for request in [client.send("scan", job | {"out": out}) for out in outs]:
        client.result(request)
    results = {client.download({"array": out["array"]}, values.nbytes).tobytes() for out in outs}
    assert len(results) == 1


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("count", [33, 1500, BATCH_ITEMS])
def test_floats_have_the_same_bits_in_a_batch_and_outside(client, own_kernels, dtype, count):
    values = random_array(count, dtype, count)
    for options in (
        {},
        {"exclusive": True},
        {"op": "prod", "in": inline(1 + values / 100)},
        {"segments": inline([0, 20, count])},
    ):
        job = {"in": inline(values)} | options
        assert_same(decode(client.call("scan", job)), decode(own_kernels.call("scan", job)))
