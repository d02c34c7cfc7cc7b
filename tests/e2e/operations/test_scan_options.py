"""Scans beyond the plain sum: operators, directions, axes, segments and streams."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import (
    DTYPES,
    INTEGERS,
    UFUNCS,
    assert_equal,
    assert_same,
    assert_scan,
    awkward_keys,
    exact_values,
    random_array,
    scan,
    seeds,
)
from wire import Refused, decode, inline

ops, dtypes = st.sampled_from(list(UFUNCS)), st.sampled_from(DTYPES)


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_output_dtype_casts_the_input_first(client, dtype):
    values = (np.arange(-150, 150) * (0.75 if dtype[0] in "fc" else 1)).astype(dtype)
    for out_dtype, op in itertools.product(DTYPES, ["sum", "max"]):
        if values.dtype.kind == "c" and out_dtype[0] != "c":
            with pytest.raises(Refused, match="imaginary"):
                client.run("scan", values, op=op, out_dtype=out_dtype)
            continue
        # C leaves a cast from a negative or large float to a narrow integer undefined.
        cast = values.astype("int64") if dtype[0] == "f" and out_dtype in INTEGERS else values
        expected = scan(cast, op, out_dtype=out_dtype)
        actual = client.run("scan", values, op=op, out_dtype=out_dtype)
        if out_dtype[0] in "fc":
            np.testing.assert_allclose(actual, expected, rtol=1e-4, strict=True)
        else:
            assert_equal(actual, expected)


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
def test_long_segmented_scans_in_place(client, dtype):
    values = exact_values(1, "max", dtype, 300_017)
    segments = np.array([0, 1, 1, 250_000, 300_017])
    array = client.upload(values)
    options = {"op": "max", "reverse": True, "exclusive": True}
    client.call("scan", {"in": array, "out": array, "segments": inline(segments), **options})
    assert_equal(client.download(array, values.nbytes), scan(values, segments=segments, **options))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_a_reversed_sum_keeps_the_error_bound(client, dtype):
    values = abs(random_array(2, dtype, 1_000_003)).astype(dtype)
    assert_scan(client.run("scan", values, reverse=True, place="array")[::-1], values[::-1])


def test_products_keep_their_error_bound(client):
    values = 1 + random_array(3, "float64", 50_000) / 100
    exact = np.cumprod(values.astype(np.longdouble))
    error = abs(client.run("scan", values, op="prod") - exact)
    assert np.all(error <= np.arange(1, values.size + 1) * np.finfo("float64").eps * exact)


@pytest.mark.parametrize(("shape", "axis"), [((70_001, 3), 1), ((3, 70_001), 0)])
def test_more_lines_than_a_grid_dimension(client, shape, axis):
    sums = client.run("scan", np.ones(shape, "int32"), axis=axis, place="buffer")
    assert np.all(np.moveaxis(sums, axis, -1) == [1, 2, 3])


def test_known_values(client):
    assert_equal(
        client.run("scan", [-4, -7, np.nan, 9, 2], op="max"), np.array([-4, -4] + [np.nan] * 3)
    )
    sums = client.run("scan", [1e17, 1, 1, 2, np.inf, 3, 4], segments=[0, 1, 4, 5, 7])
    assert sums.tolist() == [1e17, 1, 2, 4, np.inf, 3, 7]
    assert client.run("scan", [2, 0, 3], include_initial=True).tolist() == [0, 2, 2, 5]
    keys = awkward_keys(1, "int64", 4)
    assert_same(client.run("scan", keys, by=[0.0, -0.0, 1, 2], op="max")[2:], keys[2:])


@pytest.mark.memcheck
@pytest.mark.parametrize("method", ["scan", "sort"])
@pytest.mark.parametrize(
    ("segments", "cause"),
    [
        ([2, 5], "offset 2 at position 0, but the first must be 0"),
        ([0, 2, 5], "offset 5 at position 2, but the last must be the item count, 6"),
        ([0, 4, 3, 6], "offset 3 at position 2, but offsets never decrease"),
        ([0, -1, 6], "offset -1 at position 1"),
        ([0, 2**40, 6], f"offset {2**40} at position 1"),
    ],
)
def test_bad_segments_are_named_and_nothing_is_written(client, method, segments, cause):
    array = client.upload([6, 5, 4, 3, 2, 1])
    request = client.send(method, {"in": array, "out": array, "segments": inline(segments)})
    error = client.error(request)
    assert (error["code"], error["outputs"]) == ("bad_segments", "untouched")
    assert cause in error["message"]
    client.notify("acknowledge", {"request": request})
    assert client.download(array).tolist() == [6, 5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"op": "xor"}, "need integers or bool, not float64"),
        ({"axis": 2}, r"axis 2 is out of range for float64 \(2, 2\)"),
        ({"axis": [0, 1]}, "one axis"),
        ({"exclusive": True, "include_initial": True}, "cannot go with"),
        ({"initial": [1, 2]}, "initial has 2 items"),
        ({"by": [1, 2, 3]}, "by has 3 items and must have 4"),
        ({"segments": [0.0, 4.0]}, "segments must be integers"),
        ({"segments": np.zeros(0, "int8")}, "one more than"),
        ({"segments": [0, 2], "axis": 0}, "one-dimensional"),
    ],
)
def test_options_that_do_not_fit(client, options, cause):
    with pytest.raises(Refused, match=f"invalid: .*{cause}"):
        client.run("scan", np.ones((2, 2)), **options)


@given(seeds, ops, dtypes, st.lists(st.integers(0, 700), min_size=1, max_size=5), st.booleans())
def test_a_stream_is_one_long_scan(client, seed, op, dtype, counts, exclusive):
    assume(op not in ("and", "or", "xor") or np.dtype(dtype).kind in "biu")
    values = exact_values(seed, op, dtype, sum(counts))
    initial, stream = exact_values(seed + 1, op, dtype, ()), next(client.ids)
    options = {"op": op, "exclusive": exclusive}
    first = {"new_stream": stream, "initial": inline(initial)}
    requests = [
        client.send("scan", {"in": inline(part), **({"stream": stream} if i else first), **options})
        for i, part in enumerate(np.split(values, np.cumsum(counts)[:-1]))
    ]
    results = np.concatenate([decode(client.result(request)) for request in requests])
    client.release(stream)
    assert_equal(results, scan(values, op, initial=initial, exclusive=exclusive))


def test_an_empty_first_job_still_sets_a_streams_initial_value(client):
    client.call("scan", {"in": inline(np.arange(0)), "new_stream": 1, "initial": inline(100)})
    job = {"in": inline([0, 1]), "stream": 1}
    assert decode(client.call("scan", job)).tolist() == [100, 101]
    assert "first job" in client.refusal("scan", job | {"initial": inline(5)})["message"]


def test_floats_beyond_the_integers_saturate(client):
    results = client.run("scan", [-np.inf, np.nan, 1e30], op="max", out_dtype="int64")
    assert results.tolist() == [-(2**63), 0, 2**63 - 1]


def test_a_stream_refuses_other_options_and_all_that_follows_a_failure(client):
    job = {"in": inline([1, 2]), "stream": 1}
    client.call("scan", {"in": inline([1, 2]), "new_stream": 1})
    assert decode(client.call("scan", job)).tolist() == [4, 6]
    failed = client.send("scan", job | {"op": "max"})
    assert "op differs" in client.error(failed)["message"]
    client.notify("acknowledge", {"request": failed})
    assert client.refusal("scan", job)["code"] == "dependency_failed"


@pytest.mark.huge
def test_segments_past_32_bits(client):
    count = 2**32 + 3
    array = client.zeros("uint8", [count])
    segments = inline([0, 2**32 + 1, count])
    client.call(
        "scan", {"in": array, "out": array, "segments": segments, "op": "or", "initial": inline(1)}
    )
    client.call("scan", {"in": array, "out": array, "segments": segments})
    end = array | {"dtype": "uint8", "shape": [5], "offset": count - 5}
    assert client.download(end).tolist() == [255, 0, 1, 1, 2]
