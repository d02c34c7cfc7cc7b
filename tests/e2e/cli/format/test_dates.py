"""How the griddle command treats datetime64 and timedelta64 in .npy files."""

import numpy as np
import pytest
from cli_support import npy_bytes

NAT = np.iinfo(np.int64).min
UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "15m"]


def dates(code, count, most=5000):
    counts = np.random.default_rng(1).integers(-most, most, count)
    counts[::7] = NAT
    return counts.view(code)


def assert_identical(result, expected):
    assert result.dtype == expected.dtype and result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("code", ["M8[ns]", "m8[15m]"])
@pytest.mark.parametrize("count", [20, 700_000])
def test_sorting_puts_nat_last(cli, code, count):
    values = dates(code, count)
    values.view(np.int64)[1:3] = NAT + 1, -(NAT + 1)
    path = cli.save("in.npy", values)
    cli.output("sort", path, "-o", "out.npy")
    assert (cli.folder / "out.npy").read_bytes() == npy_bytes(np.sort(values))
    assert_identical(cli.array("argsort", path), np.argsort(values, stable=True))

    order = np.argsort(~values.view(np.int64), stable=True)
    assert np.isnat(values[order[-1]])
    assert_identical(cli.array("argsort", path, "--descending"), order)
    swapped = npy_bytes(values.astype(values.dtype.newbyteorder()))
    assert_identical(cli.array("sort", "--descending", feed=swapped), values[order])


def test_dates_follow_keys_and_indices(cli):
    values, keys = dates("M8[D]", 50), np.arange(50) % 3
    cli.save("dates.npy", values), cli.save("keys.npy", keys)
    assert_identical(cli.array("gather", "dates.npy", "keys.npy"), values[keys])
    assert_identical(cli.array("argsort", "keys.npy", "dates.npy"), np.lexsort([values, keys]))
    cli.output("sort", "keys.npy", "--values", "dates.npy", "--values-out", "out.npz")
    assert_identical(cli.load("out.npz")["arr_0"], values[np.argsort(keys, stable=True)])


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(cli, side):
    values = dates("M8[s]", 50)
    words = "searchsorted", cli.save("sorted.npy", np.sort(values)), "-", "--side", side
    expected = np.searchsorted(np.sort(values), values, side)
    assert_identical(cli.array(*words, feed=npy_bytes(values)), expected)
    assert "M8[s] and standard input holds numbers" in cli.refusal(*words, feed="1\n")
    assert "M8[D]" in cli.refusal(*words, feed=npy_bytes(values.astype("M8[D]")))


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("kind", "Mm")
def test_text_is_as_numpy_prints_it(cli, kind, unit):
    most = 10**18 if unit.endswith("s") else 10**12
    values = np.append(dates(f"{kind}8[{unit}]", 50), dates(f"{kind}8[{unit}]", 50, most))
    assert cli.text("sort", feed=npy_bytes(values)).splitlines() == list(map(str, np.sort(values)))


def test_the_type_is_never_dropped_in_silence(cli):
    path = cli.save("in.npy", np.array([2, 1], "m8[s]"))
    for words in [("scan",), ("fft",), ("put", "x"), ("sort", "-o", "@x")]:
        assert "holds timedelta64" in (message := cli.refusal(*words, path))
        assert "--dtype int64" in message
    assert "timedelta64" in cli.refusal("gather", "-", path, feed="1\n2\n3\n")
    assert "timedelta64" in cli.refusal("sort", path, "-o", "out.wav")
    assert cli.names() == []
    assert cli.text("scan", path, "--dtype", "int64") == "2\n3\n"
