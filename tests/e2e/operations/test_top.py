"""Top and quantile, in batches and outside them."""

import numpy as np
import pytest
from oracle import ORDERED, assert_same, awkward_keys, random_array
from ranked import check_quantile, check_top, quantile, top
from wire import Refused, inline

REAL = [*ORDERED, "float16"]


@pytest.mark.parametrize("k", [0, 1, 256, 257, 2500, 2501, 5000, 2**63])
def test_top_for_any_k(client, k):
    values = awkward_keys(3, "float32", (2, 5000))
    check_top(client, values, k, "buffer", axis=-1)
    assert_same(client.run("top", values.T, k=k, axis=0), top(values.T, k, 0)[0])


def test_top_of_nothing_and_of_a_scalar(client):
    for shape, axis in [((0,), 0), ((0, 3), 1), ((3, 0), 1)]:
        check_top(client, np.zeros(shape, "int8"), 2, "inline", axis=axis)
    check_top(client, np.array(2.5), 2, "inline")


@pytest.mark.parametrize("dtype", REAL)
def test_quantiles_of_every_dtype(client, dtype):
    for seed, shape in enumerate([(3, 8, 5), (3, 700, 5)]):
        values = (awkward_keys if "float" in dtype else random_array)(seed, dtype, shape)
        if dtype.endswith("int64"):
            values >>= 12
        for q in (0.3, [0, 0.7, 0.5, 1], np.linspace(0, 1, 21)):
            check_quantile(client, values, q, "inline", axis=1)
            check_quantile(client, values, q, "inline", skip_nan=True)


@pytest.mark.parametrize("columns", [9, 3000])
def test_each_line_skips_its_own_nans(client, columns):
    values = random_array(1, "float32", (4, columns))
    values[0], values[1, 1:], values[2, ::3] = np.nan, np.nan, -np.nan
    for skip_nan in (False, True):
        for q in ([], 0.41, [0.1, 0.95], np.linspace(0, 1, 14)):
            check_quantile(client, values, q, axis=1, skip_nan=skip_nan)


def test_quantiles_that_numpy_overflows(client):
    assert client.run("quantile", [1, 2, np.inf], q=0.5) == 2
    assert client.run("quantile", [np.inf, 1, np.inf], q=0.8) == np.inf
    assert client.run("quantile", np.int8([-100, 100]), q=0.25) == -50
    assert client.run("quantile", [-(2**63), 2**63 - 1], q=0.75) == 2.0**62


@pytest.mark.parametrize("count", [3, 10_000])
@pytest.mark.parametrize("bad", [-0.25, 1.5, np.nan, 1.0000000000000002])
def test_a_bad_q_is_named_and_changes_nothing(client, count, bad):
    out = client.upload(np.array([7.0, 8.0, 9.0]))
    job = {"in": inline(np.ones(count)), "q": inline([0.5, bad, 2]), "out": out}
    request = client.send("quantile", job)
    error = client.error(request)
    assert (error["code"], error["outputs"]) == ("invalid", "untouched")
    assert f"q has {bad} at position 1," in error["message"]
    client.notify("acknowledge", {"request": request})
    assert client.download(out).tolist() == [7, 8, 9]


@pytest.mark.parametrize(
    ("method", "values", "options", "message"),
    [
        ("top", [1j], {"k": 1}, "complex keys have no order"),
        ("top", [1, 2], {"k": 3, "kth": True}, "k is 3, but must be from 1 to the 2 items"),
        ("top", [1, 2], {"kth": True}, "k is 0"),
        ("quantile", [], {"q": 0.5}, "there are no items"),
        ("quantile", [1], {"q": [[0.5]]}, "q must be one float64 or a list"),
    ],
)
def test_refusals(client, method, values, options, message):
    with pytest.raises(Refused, match=message):
        client.run(method, values, **options)


@pytest.mark.parametrize("count", [5, 400, 40_000])
def test_counted_inputs(client, count):
    flags = np.random.default_rng(count).permutation(50_000) < count
    found = {"temporary": 1}
    steps = [
        {"method": "nonzero", "in": inline(flags), "out": found},
        {"method": "top", "in": found, "k": 300},
        {"method": "quantile", "in": found, "q": inline([0.3])},
    ]
    replies = client.call("chain", {"steps": steps})["steps"]
    positions = np.flatnonzero(flags)
    assert replies[1]["out"]["data"] == top(positions, 300)[0].tobytes()
    assert replies[2]["out"]["data"] == quantile(positions, [0.3]).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_median_is_right_beside_an_infinity_or_an_overflow(client, dtype):
    greatest = np.finfo(dtype).max
    rows = np.array([[1, np.inf], [-np.inf, 1], [-greatest, greatest]], dtype)
    assert client.run("quantile", rows, q=np.array(0.5), axis=1).tolist() == [np.inf, -np.inf, 0]
