"""Runs the examples of the docs as they are written there."""

import doctest
import re
from unittest import mock

import griddle
import numpy as np
import pytest
from cli_support import Cli, skip_unless_it_can_plot, wav_bytes
from daemons import CHECKOUT
from griddle._base.last_call import last_call
from griddle._transport.connection import Connection

PAGE = CHECKOUT / "docs/recipes.md"


@pytest.fixture
def cli(tree, daemon, tmp_path):
    return Cli(tree, daemon.socket, tmp_path)


def blocks_of(heading):
    """The fenced blocks of a section, by language."""
    section = PAGE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"(?s)```(\w+)\n(.*?)```", section))


def test_a_spectrogram_of_a_recording(cli):
    skip_unless_it_can_plot()
    rate = 8192
    tones = np.repeat([512, 2048], rate)
    samples = 9000 * np.sin(2 * np.pi * tones * np.arange(tones.size) / rate)
    cli.write("recording.wav", wav_bytes(samples, rate))
    cli.shell(blocks_of("A spectrogram of a recording")["sh"])

    power = cli.load("spectrogram.npy")
    assert power.shape == ((tones.size - 256) // 64 + 1, 129)
    peaks_hz = power.argmax(1) * rate / 256
    assert set(peaks_hz[:120]) == {512} and set(peaks_hz[-120:]) == {2048}
    assert (cli.folder / "spectrogram.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("heading", "file"),
    [
        ("Totals and means by group", "sales.csv"),
        ("The top rows of a CSV", "cities.csv"),
        ("Running totals for each group of a CSV", "sales.csv"),
    ],
)
def test_a_table_gives_what_the_page_shows(cli, heading, file):
    blocks = blocks_of(heading)
    cli.write(file, blocks["csv"])
    assert cli.shell(blocks["sh"]) == blocks["text"]


def test_the_small_graph_gives_what_the_page_shows(cli):
    blocks = blocks_of("An edge list to CSR, and a neighbour gather")
    cli.write("edges.csv", blocks["csv"])
    assert cli.shell(blocks["sh"]) == blocks["text"]
    assert cli.names() == []


def test_the_graph_recipe_on_many_edges(cli):
    edges = np.random.default_rng(1).integers(0, 5, (20_000, 2))
    np.savetxt(cli.folder / "edges.csv", edges, "%d", ",", header="source,target", comments="")
    printed = cli.shell(blocks_of("An edge list to CSR, and a neighbour gather")["sh"])
    expected = np.concatenate([edges[edges[:, 0] == vertex, 1] for vertex in (3, 0)])
    assert list(map(int, printed.split())) == expected.tolist()


def on_the_device(heading, *arguments):
    """Calls a section's function on resident arrays. Checks that none of their data moves."""
    names = {"griddle": griddle}
    exec(blocks_of(heading)["python"], names)
    operands = [griddle.put(each) if np.ndim(each) else each for each in arguments]
    before = griddle.status()["jobs_done"]
    with mock.patch.object(Connection, "send", autospec=True, side_effect=Connection.send) as send:
        results = [*names.values()][-1](*operands)
    # The timing covers one call: a chain, and the copies that give counted results their own room.
    assert griddle.last_timing().h2d_ns == 0
    assert griddle.status()["jobs_done"] - before == len(last_call.get()[0])
    # Reading a count is timed as a download, so the requests must show where the results went.
    for _, method, fields, *_ in (call.args for call in send.call_args_list):
        for step in fields.get("steps", [fields]) if method != "release" else ():
            outputs = [step[role] for role in step if role.endswith("out") and role != "more_out"]
            outputs += step.get("more_out", [])
            assert outputs and all(out.keys() & {"array", "temporary"} for out in outputs)
    return [each.get() for each in results] if isinstance(results, tuple) else results.get()


def test_totals_and_means_by_group(in_python):
    rng = np.random.default_rng(1)
    keys, amounts = rng.integers(0, 9, (2, 20_000)), rng.random(20_000)
    *found, totals, means = on_the_device("Totals and means by group in Python", *keys, amounts)
    distinct, inverse, counts = np.unique(keys, False, True, True, axis=1)
    np.testing.assert_array_equal(found, distinct)
    np.testing.assert_allclose([totals, means * counts], [np.bincount(inverse, amounts)] * 2)


def test_a_join_on_a_unique_key(in_python):
    rng = np.random.default_rng(1)
    left, right = rng.integers(-9, 9000, 20_000), rng.permutation(8000)[:5000]
    rows, values = on_the_device("A join on a unique key", left, right, right / 2)
    np.testing.assert_array_equal(rows, np.flatnonzero(np.isin(left, right)))
    np.testing.assert_array_equal(values, left[rows] / 2)


def test_a_sparse_matrix_times_a_vector(in_python):
    rng = np.random.default_rng(1)
    matrix = rng.random((300, 200)) * (rng.random((300, 200)) < rng.random((300, 1)) - 0.3)
    vector, (rows, columns) = rng.random(200), matrix.nonzero()
    csr = matrix[rows, columns], columns, np.searchsorted(rows, np.arange(301))
    product = on_the_device("A sparse matrix times a vector", *csr, vector)
    np.testing.assert_allclose(product, matrix @ vector)


def test_top_p_sampling(in_python):
    rng = np.random.default_rng(1)
    logits, uniform = 3 * rng.standard_normal((8, 1000)), rng.random((8, 50))
    picks = on_the_device("Top-p sampling", logits, uniform, 0.8)
    for row, numbers, tokens in zip(logits, uniform, picks, strict=True):
        order = np.argsort(-row)
        sums = np.cumsum(np.exp(row[order]) / np.exp(row).sum())
        kept = sums[: np.searchsorted(sums, 0.8) + 1]
        np.testing.assert_array_equal(tokens, order[np.searchsorted(kept / kept[-1], numbers)])


@pytest.mark.parametrize(("page", "library"), [("python.md", "scipy"), ("cluster.md", "dask")])
def test_python_prints_what_the_page_shows(daemon, monkeypatch, page, library):
    pytest.importorskip(library)
    monkeypatch.setenv("GRIDDLE_SOCKET", str(daemon.socket))
    blocks = re.findall(r"(?s)```pycon\n(.*?)```", (PAGE.parent / page).read_text())
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0)
    with griddle.Client():
        failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_the_links_lead_somewhere():
    for page in [*PAGE.parent.glob("*.md"), CHECKOUT / "README.md"]:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [each.replace(" ", "-") for each in headings], (page, anchor)
