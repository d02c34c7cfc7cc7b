"""Runs the examples of the docs as they are written there."""

import doctest
import re

import griddle
import numpy as np
import pytest
from cli_support import Cli, skip_unless_it_can_plot, wav_bytes
from daemons import CHECKOUT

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
