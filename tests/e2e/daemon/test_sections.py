"""Work of many steps, which the daemon builds a section at a time. Here a section has about 8."""

import re
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_close, assert_same, random_array
from wire import decode, inline

# Three chunks of 16 rows, and a tail.
ROWS = 61


@pytest.fixture
def client(short_section_daemons, backend):
    with short_section_daemons(backend).connect() as connection:
        yield connection


def test_each_step_of_a_chain_keeps_its_inline_operands(client):
    inputs = [random_array(i, "int32", 10 + i) for i in range(40)]
    reply = client.call("chain", {"steps": [{"method": "scan", "in": inline(x)} for x in inputs]})
    for step, values in zip(reply["steps"], inputs, strict=True):
        assert_same(decode(step), np.cumsum(values))


@pytest.mark.memcheck
@pytest.mark.parametrize("steps_before", range(4))
@pytest.mark.parametrize("axes", [[1], [0, 1]])
def test_a_section_may_end_within_a_transform(client, steps_before, axes):
    inputs = random_array(steps_before, "float64", (2, ROWS, 15))
    steps = [{"method": "copy", "in": inline([i])} for i in range(steps_before)]
    steps += [{"method": "irfft", "in": inline(values), "axes": axes} for values in inputs]
    results = client.call("chain", {"steps": steps})["steps"][steps_before:]
    for result, values in zip(results, inputs, strict=True):
        assert_close(decode(result), np.fft.irfftn(values, axes=axes), 8)


@pytest.mark.parametrize("place", ["inline", "buffer"])
def test_a_spectrum_counts_each_frame_once(client, place):
    """In a buffer each line is a stream of two pieces, and the second has several sections."""
    values = random_array(2, "float64", (4, 255 + 256 - 1))
    options = {"size": 256, "hop": 1, "window": "none", "average": True}
    frames = np.lib.stride_tricks.sliding_window_view(values, 256, axis=1)
    expected = (abs(np.fft.rfft(frames)) ** 2).mean(axis=1)
    assert_close(client.run("spectrum", values, place=place, **options), expected, 16)


def test_a_chain_may_end_with_steps_that_do_nothing(client):
    empty = {"method": "copy", "in": inline(np.zeros(0))}
    for count in range(1, 10):
        steps = [{"method": "copy", "in": inline([i])} for i in range(count)]
        reply = client.call("chain", {"steps": [*steps, empty]})
        assert [decode(step).tolist() for step in reply["steps"]] == [[i] for i in range(count)] + [
            []
        ]


@pytest.mark.parametrize(("is_written", "outputs"), [(True, "undefined"), (False, "untouched")])
def test_a_fault_in_a_later_section_names_its_step(client, is_written, outputs):
    array = client.zeros("int64", [1])
    steps = [{"method": "copy", "in": inline([7]), "out": array if is_written else {}}]
    steps += [{"method": "scan", "in": inline([1, 2])}] * 20
    steps += [{"method": "gather", "in": inline([1, 2]), "indices": inline([0, 5])}]
    error = client.refusal("chain", {"steps": steps})
    assert (error["code"], error["step"], error["outputs"]) == ("index_out_of_range", 21, outputs)
    assert "index 5 at position 1" in error["message"]


def test_millions_of_steps_are_never_held_at_once(start_daemon):
    def peak_kib_after_spectrum_of(samples):
        """The gather fails first, so that nothing has to be computed."""
        steps = [
            {"method": "gather", "in": inline([1]), "indices": inline([1])},
            {"method": "spectrum", "in": client.zeros("uint8", [samples]), **options},
        ]
        assert client.refusal("chain", {"steps": steps})["code"] == "index_out_of_range"
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    options = {"size": 4099, "hop": 1, "average": True}
    daemon = start_daemon(general_fft=2)
    with daemon.connect() as client:
        before_kib = peak_kib_after_spectrum_of(10_000)
        # Its two million steps would take over 300 MiB.
        assert peak_kib_after_spectrum_of(16_000_000) - before_kib < 150 << 10
