"""How the griddle command reads text tables, and moves their rows."""

import io

import numpy as np
import pytest
from cli_support import npy_bytes
from oracle import assert_same, random_array

NAN = float("nan")


def column(cli, text, name, *options):
    """A column as the command read it."""
    options = ("--column", name, *options)
    count = len(cli.array("sort", *options, feed=text))
    return cli.array("gather", "-", cli.save("at.npy", np.arange(count)), *options, feed=text)


CLEAN = "name,v,n\nAl,1.5,1\nBo,-2.25,2\nCy,3,3\n"
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "latin-1": CLEAN.replace("Bo", "Bö").encode("latin-1"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "blanks and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'name,v,n\nAl,"1,5",1\nBo,"-2,25",2\nCy,3,3\n',
    "bars": CLEAN.replace(",", " | "),
    "padded": CLEAN.replace(",", ", "),
    "aligned": "name     v  n\n  Al   1.5  1\n  Bo -2.25  2 # low\n  Cy     3  3\n",
    "quotes": '"name","v","n"\n"A, ""l""","1.5",1\n"B\n7,7,7\no",-2.25,2\n5" C;y,3,"3"\n',
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n"),
    "comments": "# it's, \"odd\n" + CLEAN.replace("Bo", "# a,b,c\nBo"),
    "commented header": "# made today\n# " + CLEAN,
    "title": "Survey 2024\nTaken by Al, at home\n\n" + CLEAN,
    "padded title": "Survey 2024,,\n,,\n" + CLEAN + ",,\n,,\n",
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "delimiter after each line": CLEAN.replace("\n", ",\n"),
    "delimiter after each row": CLEAN.replace("\n", ",\n").replace("n,", "n"),
    "capitals": CLEAN.upper(),
    "empty text": CLEAN.replace("Al", "").replace("Cy", ""),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(cli, form):
    assert_same(column(cli, SAVED[form], "v"), np.float64([1.5, -2.25, 3]))
    assert_same(column(cli, SAVED[form], 3), np.int64([1, 2, 3]))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\nx,\ny,2\nz,\n", [2], [NAN, 2, NAN]),
        ("\t1\n5\t\n6\t3\n", [2], [1, NAN, 3]),
        ("Al,1\nBo,2\n", [2], [1, 2]),
        ("Title\nAl,1\nBo,2\n", [2], [1, 2]),
        ("1,5 2,5\n3,5 4\n", [2], [2.5, 4]),
        ("a;b\n1,234;1\n2,5;1\n", ["a"], [1.234, 2.5]),
        ("a;b\n1,234;0,5\n", ["a"], [1.234]),
        ("a;b\n1,234;1\n", ["a", "--decimal", "comma"], [1.234]),
        ("a;b\n1.234;1\n", ["a", "--decimal", "point"], [1.234]),
        ("v\n1,5\n2\n", [1, "--decimal", "comma"], [1.5, 2]),
        ("v\n1,5\n2,5\n", [1, "--delimiter", ","], [1, 2]),
        ("1:2\n3:4\n", [2, "--delimiter", ":"], [2, 4]),
        ("0,1\n5,6\n", [2, "--header"], [6]),
        ("land,2019,2020\nA,1,2\n", [2019], [1]),
        ("land,2019,2020\nA,1,2\n", [2, "--no-header"], [2019, 1]),
        ('"a ""b""",c\n1,2\n', ['a "b"'], [1]),
        ("Höhe,c\n1,2\n".encode("latin-1"), ["Höhe"], [1]),
        ("a,b\n", ["b"], np.int64([])),
    ],
)
def test_cells_and_options_settle_the_reading(cli, text, options, expected):
    assert_same(column(cli, text, *options), np.array(expected))


@pytest.mark.parametrize(
    ("text", "name", "line", "cause"),
    [
        ("a,b\n1,2\n3\n4,5\n", "a", 3, "has 1 cell where other rows have 2"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "a", 3, "has 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n", 1, 1, "has 2 cells"),
        ('a,b\n"x\ny",1\nz,w\nq,2\n', "b", 4, "'w' is not a number"),
        ('a,b\nx,1\n"y,2\nz,3\n', "b", 3, "quote that is not closed"),
        ('a,b\nx,1\n"y,2\n"z",3\n', "b", 3, "quote that is not closed"),
        ("a;b\n1,234;1\n5,678;2\n", "a", 2, "thousands separator"),
        ("a;b\n1.234;1\n5.678;2\n", "a", 2, "thousands separator"),
        ("a;b\n1,5;1\n2.5;1\n", "a", 3, "needs a point as the decimal mark"),
        ('a,b\n"1,234",1\n12,2\n', "a", 2, "thousands separator"),
        ("v\n1,5\n2,5\n", 1, 1, "--decimal comma"),
        ("Item 1,5\nItem 2,5\n", 2, 1, "--decimal comma"),
        ("land,2019,2020\nA,1,2\n", 2, 1, "--header or --no-header"),
        ("id,7\n1,2\n3,4\n", 2, 1, "--header or --no-header"),
        ("a,b\n1,2\n", "c", 1, "no column is named 'c' among 'a', 'b'"),
        ("a,a\n1,2\n", "a", 1, "several columns are named 'a'"),
    ],
)
def test_refusals_name_the_line_and_the_cause(cli, text, name, line, cause):
    message = cli.refusal("scan", cli.write("in.csv", text), "--column", name)
    assert f"in.csv: line {line}: " in message and cause in message


@pytest.mark.parametrize("row", [0, 2], ids=["first row", "later row"])
def test_a_decimal_comma_is_read_alike_in_every_row(cli, row):
    def table(cell):
        cells = ["0,5", "0,5"]
        cells.insert(row, cell)
        return "a;b\n" + "".join(f"{each};1\n" for each in cells)

    for cell in ["3,", "-0,", '"3,"', "0," + "0" * 300 + "1"]:
        message = cli.refusal("scan", "--column", "a", feed=table(cell))
        assert f"line {row + 2}: " in message and "is not a number" in message
    for cell, value in [("3,0", 3), ("3,0e2", 300), ("0," + "0" * 99 + "1", 1e-100)]:
        assert_same(column(cli, table(cell), "a"), np.insert([0.5, 0.5], row, value))


def test_a_column_must_be_chosen_and_exist(cli):
    assert "choose one with --column" in cli.refusal("scan", feed=CLEAN)
    assert "count from 1 to 3" in cli.refusal("scan", "--column", 4, feed=CLEAN)
    assert "is empty" in cli.refusal("scan", "--column", "a", feed="")
    assert "has no header" in cli.refusal("scan", "--column", "a", feed="1,2\n3,4\n")


def test_an_empty_row_between_others_is_mentioned(cli):
    done = cli.run("scan", "--column", 2, feed="t,v\n0,1\n,\n1,2\n")
    assert (done.returncode, done.stdout) == (0, b"1\n3\n")
    assert "line 3: skipping rows whose cells are all empty" in done.stderr


def test_rows_and_line_numbers_survive_the_ends_of_buffers(cli):
    values = random_array(1, "float64", 60_000)
    names = ["x", '"a,b"', '"two\r\nlines"']
    text = "".join(f"{names[i % 3]},{value}\r\n" for i, value in enumerate(values))
    assert_same(column(cli, text, 2), values)
    assert "line 80001: " in cli.refusal("scan", "--column", 2, feed=text + "x,y\r\n")


@pytest.mark.parametrize("name", ["out.txt", "out.csv", "out.tsv"])
@pytest.mark.parametrize("dtype", ["int64", "uint8", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(1, 2), (300, 2), (3, 30_000)])
def test_our_own_rows_read_back(cli, name, dtype, shape):
    values = random_array(1, dtype, shape)
    rows = cli.save("rows.npy", np.arange(len(values)))
    cli.output("gather", "-", rows, "--axis", 0, "-o", name, feed=npy_bytes(values))
    assert_same(
        cli.array("gather", name, rows, "--axis", 0),
        values.astype("int64") if dtype == "uint8" else values,
    )


def test_numpy_savetxt_reads_back(cli):
    values = random_array(1, "float64", (500, 3))
    text = io.StringIO()
    np.savetxt(text, values, header="x y z")
    assert_same(column(cli, text.getvalue(), "y"), values[:, 1])


def test_sunspots_repeat_every_eleven_years(cli, shared_data):
    path = shared_data / "statsmodels/sunspots.csv"
    assert np.abs(cli.array("rfft", path, "--column", "SUNACTIVITY"))[1:].argmax() + 1 == 28


def test_missing_measurements_sort_last(cli, shared_data):
    values = cli.array("sort", shared_data / "statsmodels/co2.csv", "--column", "co2")
    assert (values[0], values[-60]) == (313.0, 373.9)
    assert np.isnan(values[-59:]).all()


def test_a_header_that_does_not_fit_leaves_positions(cli, shared_data):
    path = shared_data / "co2-ppm/co2-mm-mlo.csv"
    expected = np.loadtxt(path, delimiter=",", skiprows=1, usecols=2)
    assert_same(column(cli, path.read_bytes(), 3), expected)
    message = cli.refusal("sort", path, "--column", "Average")
    assert "line 1: the header does not fit: it has 6 names over 7 fields" in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sorted_rows_keep_their_bytes(cli, encoding):
    head = "Title\r\n\r\nname; v\r\n"
    rows = ['"b;\n""ö""" ; 10,5\r\n', "# a note\r\nc;9\r\n", "a;\r\n", "d;-1,0\r\n"]
    text = (head + "".join(rows))[:-2].encode(encoding)
    expected = head + "".join(rows[i] for i in (3, 1, 0, 2))
    assert cli.output("sort", "--by", "v", feed=text) == expected.encode(encoding)


def test_many_text_keys(cli):
    keys = np.random.default_rng(1).integers(0, 90_000, 200_000)
    rows = [f"k{key},{i}\n" for i, key in enumerate(keys)]
    expected = sorted(rows, key=lambda row: row.split(",")[0])
    assert cli.text("sort", "--by", 1, feed="".join(rows)) == "".join(expected)


def test_a_table_of_words_needs_a_name_or_an_option(cli):
    text = "z,y\nb,c\na,d\n"
    assert cli.text("sort", "--by", "z", feed=text) == "z,y\na,d\nb,c\n"
    assert cli.text("sort", "--by", 1, "--no-header", feed=text) == "a,d\nb,c\nz,y\n"
    assert "--header or --no-header" in cli.refusal("sort", "--by", 1, feed=text)


@pytest.mark.parametrize(("command", "has_axis"), [("nonzero", False), ("sort", True)])
def test_an_axis_is_advised_only_where_there_is_one(cli, command, has_axis):
    assert ("give an axis" in cli.refusal(command, feed="0,1\n2,0\n")) == has_axis
