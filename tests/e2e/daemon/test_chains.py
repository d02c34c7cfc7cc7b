"""Chains: several steps in one request."""

import numpy as np
import pytest
from oracle import assert_same, random_array
from wire import decode, inline

MIB = 1 << 20


def temporary(number, **view):
    return {"temporary": number, **view}


@pytest.mark.memcheck
@pytest.mark.parametrize("step_timing", [False, True])
def test_intermediates_stay_on_the_device(client, step_timing):
    keys, values = random_array(1, "float32", 5000), random_array(2, "int32", 5000)
    steps = [
        {"method": "argsort", "in": inline(keys), "out": temporary(0)},
        {"method": "gather", "in": inline(values), "indices": temporary(0), "out": temporary(7)},
        {"method": "scan", "in": temporary(7), "out": temporary(7), "op": "max"},
        {"method": "copy", "in": temporary(7, dtype="int32", shape=[3], offset=8)},
        {"method": "rfft", "in": temporary(7), "size": 256},
    ]
    reply = client.call("chain", {"steps": steps, "step_timing": step_timing})
    maxima = np.maximum.accumulate(values[np.argsort(keys, kind="stable")])
    assert ["data" in step["out"] for step in reply["steps"]] == [False] * 3 + [True] * 2
    assert_same(decode(reply["steps"][3]), maxima[2:5])
    np.testing.assert_allclose(decode(reply["steps"][4]), np.fft.rfft(maxima, 256), atol=1e-2)

    assert all(("timing" in step) == step_timing for step in reply["steps"])
    if step_timing:
        times = [step["timing"] for step in reply["steps"]]
        phases = [[key[0] for key, ns in each.items() if ns] for each in times]
        assert phases == [["h", "k"], ["h", "k"], ["k"], ["d"], ["k", "d"]]
        assert sum(each["kernel_ns"] for each in times) == reply["timing"]["kernel_ns"]


def test_a_long_chain_through_every_kind_of_place(client):
    buffer, made = client.attach(64), client.new()
    places = [buffer.put(np.arange(8)), temporary(0), {"array": made["array"]}]
    steps = [{"method": "zeros", "out": made | {"dtype": "int64", "shape": [8]}}]
    expected = np.arange(8)
    for i in range(1023):
        steps.append({"method": "scan", "in": places[i % 3], "out": places[(i + 1) % 3]})
        expected = np.cumsum(expected)
    client.call("chain", {"steps": steps})
    assert_same(buffer.view("int64", 8), expected)
    assert "limit is 1024" in client.refusal("chain", {"steps": steps + steps[-1:]})["message"]


def test_a_chain_of_sorts_never_overfills_the_queue(start_daemon, backend):
    daemon = start_daemon(backend, gated=True, env={"GATE_QUEUE_STEPS": "256"}, small_jobs=0)
    values = random_array(7, "uint64", 5000)
    with daemon.connect() as client:
        array, out = client.upload(values), client.zeros("uint64", [values.size])
        client.call("chain", {"steps": [{"method": "sort", "in": array, "out": out}] * 300})
        assert_same(client.download(out, values.nbytes), np.sort(values))


@pytest.mark.parametrize(
    ("bad_step", "code", "first_written"),
    [
        ({"method": "gather", "indices": inline([0, 2])}, "index_out_of_range", True),
        ({"method": "sort", "segments": inline([0, 1])}, "bad_segments", True),
        ({"method": "sort", "axis": 3}, "invalid", False),
        ({"method": "status"}, "unknown_method", False),
        ({"method": "sort", "in": temporary(5)}, "invalid", False),
    ],
)
def test_a_failing_step_is_named_and_later_ones_do_not_run(client, bad_step, code, first_written):
    first, last = client.zeros("int64", [2]), client.zeros("int64", [2])
    steps = [
        {"method": "copy", "in": inline([2, 1]), "out": first},
        {"in": first, "out": temporary(0), **bad_step},
        {"method": "copy", "in": inline([5, 5]), "out": last},
    ]
    request = client.send("chain", {"steps": steps})
    assert client.refusal("copy", {"in": last})["code"] == "dependency_failed"
    error = client.error(request)
    assert (error["code"], error["step"], error["message"][:8]) == (code, 1, "step 1: ")
    assert error["outputs"] == ("undefined" if first_written else "untouched")
    client.notify("acknowledge", {"request": request})
    assert client.download(first).tolist() == ([2, 1] if first_written else [0, 0])
    assert client.download(last).tolist() == [0, 0]


def test_a_chain_reserves_its_peak_before_any_step_runs(start_daemon):
    with start_daemon(device_bytes="8M").connect() as client:
        array = client.zeros("int64", [1])
        steps = [{"method": "copy", "in": inline([4]), "out": array}]
        steps += [
            {"method": "zeros", "out": temporary(i, dtype="uint8", shape=[3 * MIB])}
            for i in range(3)
        ]
        error = client.refusal("chain", {"steps": steps})
        assert (error["code"], error["outputs"]) == ("too_large", "untouched")
        # Steps share their scratch, so many that each need most of the memory still fit.
        sort = {"method": "sort", "in": temporary(0), "out": temporary(0)}
        steps[1:] = [
            {"method": "zeros", "out": temporary(0, dtype="uint8", shape=[2 * MIB])},
            *[sort] * 9,
        ]
        client.call("chain", {"steps": steps})
        assert client.download(array).tolist() == [4]


def test_names_are_replaced_only_if_the_whole_chain_succeeds(start_daemon):
    with start_daemon().connect() as client:
        steps = [
            {"method": "copy", "in": inline([1, 2]), "out": {"name": "x"}},
            {"method": "scan", "in": {"name": "x"}, "out": {"name": "x"}},
            {"method": "gather", "in": {"name": "x"}, "indices": inline([2])},
        ]
        assert client.refusal("chain", {"steps": steps})["step"] == 2
        assert client.call("list")["arrays"] == []
        client.call("chain", {"steps": steps[:2]})
        assert client.download({"name": "x"}).tolist() == [1, 3]


def test_a_temporary_needs_a_chain(client):
    assert (
        "needs a chain"
        in client.refusal("copy", {"in": inline([1]), "out": temporary(0)})["message"]
    )


def test_a_chain_shares_one_limit_on_framed_samples(client):
    step = {"method": "spectrum", "in": client.zeros("uint8", [1 << 19]), "size": 1 << 17}
    step |= {"hop": 1, "average": True, "out": temporary(0)}
    error = client.refusal("chain", {"steps": [step] * 2})
    assert (error["code"], error["step"]) == ("too_large", 1)
