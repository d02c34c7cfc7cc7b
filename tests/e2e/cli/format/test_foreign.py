"""How the griddle command refuses formats that it does not read."""

import gzip
import io
import shlex
import sys

import numpy as np
import pytest
from cli_support import Cli, library_or_skip

from cli.format.test_compressed import zipped

STARTS = {
    "Parquet": b"PAR1\x15\x04",
    "Arrow or Feather": b"ARROW1\0\0\xff\xff",
    "(xls)": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "(xlsx)": zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}),
    "(ods)": zipped({"mimetype": "", "content.xml": "", "META-INF/manifest.xml": ""}),
    "MATLAB MAT": b"MATLAB 5.0 MAT-file, Platform: GLNXA64",
    "MATLAB 7.3": b"MATLAB 7.3 MAT-file, Platform: GLNXA64",
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "SQLite": b"SQLite format 3\0",
    "M4A": b"\0\0\0\x1cftypM4A ",
    "WebM": b"\x1a\x45\xdf\xa3\xa3\x42\x86\x81",
    "video": b"RIFF\0\1\0\0AVI LIST",
    "audio such as": b"Creative Voice File\x1a\x1a\0",
    "picture": b"RIFF\0\1\0\0WEBPVP8 ",
    "is JSON Lines": b'{"a": 1, "b": "x", "c": NaN, "d": 4}\r\n{"a": 2}\r\n',
    "is JSON,": b'\xef\xbb\xbf[\n  {"a": [1, -2.5e3], "b": "]\\"", "c": null}\n]\n',
}


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    library_or_skip(tree, "libarchive.so.13")
    return Cli(tree, cpu_daemon.socket, tmp_path)


@pytest.mark.parametrize("name", STARTS)
def test_a_format_is_named(cli, name):
    path = cli.write("in", STARTS[name])
    for words in [("scan",), ("sort", "--by", 4), ("sort", "--dtype", "int8")]:
        assert name in (message := cli.refusal(*words, path))
        assert f" {path}" in message.partition("convert it with: ")[2]
        assert "--format raw" not in message
    assert "as FILE" in (message := cli.refusal("scan", feed=gzip.compress(STARTS[name])))
    assert name in message


@pytest.mark.parametrize(
    ("name", "kind"), [("a.mp3", "MP3"), ("a.dta", "Stata"), ("a.MAT", "MAT"), ("a.pkl", "pickle")]
)
def test_a_format_without_a_signature_is_known_by_its_name(cli, name, kind):
    assert kind in cli.refusal("scan", cli.write(name, bytes(range(256))))
    assert cli.text("scan", cli.write(name, "1\n2\n")) == "1\n3\n"


def test_json_lines_with_long_records(cli):
    assert "JSON Lines" in cli.refusal("scan", feed=f'{{"a": "{"x" * 100_000}"}}\n' * 2)


@pytest.mark.parametrize(
    "cell",
    ["[mV]", "[1]", "{a}", "[1 2]", "[2024-01-02]", '{"a":1}', "[]", "[", '["a', "PAR1", "ID3"],
)
def test_a_table_may_begin_like_another_format(cli, cell):
    words = "sort", "--by", 2, "--no-header", "--delimiter", ";"
    assert cli.text(*words, feed=f"{cell};2\n{cell};1\n") == f"{cell};1\n{cell};2\n"


def test_format_text_reads_what_looks_like_json(cli):
    words = "sort", "--by", 1, "--no-header", "--format", "text"
    assert cli.run(*words, feed="[2]\n[1]\n").stdout == b"[1]\n[2]\n"


def follow_advice(cli, name):
    command = cli.refusal("sort", name).partition("convert it with: python3")[2]
    cli.shell(shlex.quote(sys.executable) + command)


@pytest.mark.parametrize(
    "text", ['{"id": 9007199254740993}\n{"id": 1}\n\n', '{"id": [9007199254740993, 1]}']
)
def test_the_conversion_of_json_works(cli, text):
    pytest.importorskip("pandas")
    follow_advice(cli, cli.write("my $(data).json", text).name)
    assert cli.text("sort", "converted.csv", "--column", "id") == "1\n9007199254740993\n"
    follow_advice(cli, cli.write("list.json", "[3, 1]").name)
    assert cli.text("sort", "converted.csv") == "1\n3\n"


def test_the_conversion_of_a_mat_file_works(cli):
    file = io.BytesIO()
    pytest.importorskip("scipy.io").savemat(file, {"x": np.array([3.0, 1.0])})
    follow_advice(cli, cli.write("a b.mat", file.getvalue()).name)
    assert cli.text("sort", "converted.npz") == "1.0\n3.0\n"


@pytest.mark.parametrize("name", ["it's", "a\nb", "-a"])
def test_a_path_that_quotes_would_not_protect_is_left_out(cli, name):
    cli.write(name, STARTS["Parquet"])
    assert cli.refusal("sort", "--", name).endswith("' FILE\n")
