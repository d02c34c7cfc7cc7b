"""scan --by, --runs, --skip-missing and --append, and what may replace a table."""

import csv
import io
import itertools
import math

import numpy as np
import pytest
from oracle import assert_same
from tables import result, run, text_of

SHOPS = "shop,n / w,3 / e,12 / w,2 / e,7"


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (SHOPS, "--by shop", "3 / 12 / 5 / 19"),
        (SHOPS, "--by shop --reverse", "5 / 19 / 2 / 7"),
        (SHOPS, "--by shop --exclusive --initial 100", "100 / 100 / 103 / 112"),
        ("shop,n / w,3 / w,1 / e,12 / w,2", "--by shop --runs", "3 / 4 / 12 / 2"),
        ("a,b,n / x,1,1 / x,2,2 / y,1,4 / x,1,8", "--by a,b", "1 / 2 / 4 / 9"),
        ("a,b,n / x,1,1 / x,2,2 / y,1,4 / x,1,8", "--by a --by b", "1 / 2 / 4 / 9"),
        ("code,n / 007,1 / 07,2 / 7,4", "--by code", "1 / 2 / 4"),
        ("code,n / 007,1 / 07,2 / 7,4", "--by code:number", "1 / 3 / 7"),
        ("k,n / 7,1 / 7.0,2 / NA,4 / ,8", "--by k", "1 / 3 / 4 / 12"),
        ("k,n / NA,1 / ,2 / US,4 / NA,8", "--by k", "1 / 2 / 4 / 9"),
        ("k,n / 9007199254740993,1 / ,2 / 9007199254740992,4", "--by k", "1 / 2 / 4"),
        ("k,n / 1/2/2024,1 / 2/1/2024,2 / 01/02/2024,4", "--by k", "1 / 2 / 5"),
        ("k,n / 12 #3,1 / 12 #4,2", "--by k", "1 / 2"),
        ("k,n / 1 kg,1 / 1 g,2 / 1 kg,4", "--by k", "1 / 2 / 5"),
        ("k,n / West,1 / WEST,2", "--by k --ignore-case", "1 / 3"),
        ("k,n / a,1 / b,NA / a,2 / b,4", "--by k", "1.0 / nan / 3.0 / nan"),
        ("k,n / a,1 / b,NA / a,2 / b,4", "--by k --skip-missing", "1.0 / nan / 3.0 / 4.0"),
        ("k,n / a,1 / a,NA / a,2", "--by k --runs --skip-missing", "1.0 / nan / 3.0"),
        ("k,n / a,1 / a,NA / a,2", "--skip-missing --dtype int8", "1 / nan / 3"),
        ("k,n / a,1 / a,NA / a,2", "--skip-missing --op or", "1 / nan / 3"),
    ],
)
def test_totals(cli, lines, options, expected):
    assert result(cli, lines, f"scan --column n {options}") == expected


@pytest.mark.parametrize("key_count", [3, 40_000])
def test_many_rows_to_a_file_and_to_a_name(cli, key_count):
    rng = np.random.default_rng(key_count)
    keys, values = rng.integers(key_count, size=60_000), rng.integers(-9, 9, 60_000).astype(float)
    values[rng.random(len(values)) < 0.1] = math.nan
    totals, expected = {}, []
    for key, value in zip(keys, values, strict=True):
        totals[key] = totals.get(key, 0) + np.nan_to_num(value)
        expected.append(totals[key] + 0 * value)
    cli.write("in.csv", "k,n\n" + "".join(f"k{k},{v}\n" for k, v in zip(keys, values, strict=True)))
    command = ["scan", "in.csv", "--column", "n", "--by", "k", "--skip-missing"]
    np.testing.assert_array_equal(cli.array(*command), expected)
    cli.output(*command, "-o", "@totals")
    np.testing.assert_array_equal(cli.array("get", "totals"), expected)
    cli.remove_names()


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (SHOPS, "--column n --by shop", "shop,n,t / w,3,3 / e,12,12 / w,2,5 / e,7,19"),
        ("k;n / a;1,5 / b;2", "--column n", "k;n;t / a;1,5;1,5 / b;2;3,5"),
        ('k,n / a,"1,5" / b,2', "--column n", 'k,n,t / a,"1,5","1,5" / b,2,"3,5"'),
        ("k,n / a,1 / b, / c,2", "--column n --skip-missing", "k,n,t / a,1,1 / b,,nan / c,2,3"),
        ("k,n, / a,1, / b,2,", "--column n", "k,n,t, / a,1,1, / b,2,3,"),
        ("# x n / 0 1 # one / 1 2", "--column n", "# x n t / 0 1 1 # one / 1 2 3"),
        (
            "k,n / ,kg / a,1 / # a note / b,2 / Total,3",
            "--column n",
            "k,n,t / ,kg, / a,1,1 / # a note / b,2,3 / Total,3,",
        ),
        ('"k" "n" / "1" "a" 5', "--column n", '"k" "n" t / "1" "a" 5 5'),
        ("n / 1 / 2", "", "n,t / 1,1 / 2,3"),
        ("n / 1,5 / 2", "", "n;t / 1,5;1,5 / 2;3,5"),
        ("a,1 / b,2", "--column 2", "a,1,1 / b,2,3"),
        ("k,n", "--column n", "k,n,t"),
        ("k,n / a,1 / k,n / b,2", "--column n", "k,n,t / a,1,1 / k,n,t / b,2,3"),
        ("|k|n| / |---|---| / |a|1|", "--column n", "|k|n|t| / |---|---|---| / |a|1|1|"),
        (
            "X,n,a,b, / s,V,6,7 / 0,1, / 1,2,",
            "--column n",
            "X,n,t,a,b, / s,V,,6,7 / 0,1,1, / 1,2,3,",
        ),
    ],
)
def test_an_appended_column(cli, lines, options, expected):
    assert result(cli, lines, f"scan {options} --append t") == expected


@pytest.mark.parametrize(
    ("encoding", "end"), list(itertools.product(["utf-8-sig", "utf-16"], ["\r\n", "\r"]))
)
def test_a_table_is_appended_to_in_place_and_keeps_its_bytes(cli, encoding, end):
    def table(*rows):
        return end.join(["Report, 2024, final", "", *rows]).encode(encoding)

    cli.write("in.csv", table("name, n", '"Zoë\n""Z""", "1"', "Al, 2"))
    cli.output("scan", "in.csv", "--column", "n", "--append", "Σ", "-o", "in.csv")
    expected = table("name, n,Σ", '"Zoë\n""Z""", "1",1', "Al, 2,3")
    assert (cli.folder / "in.csv").read_bytes() == expected


@pytest.mark.parametrize(
    ("name", "written"),
    [('a,"b"\nc', 'a,"b"\nc'), ("=1+1", "'=1+1"), ("@SUM(A1)", "'@SUM(A1)"), ("-x", "'-x")],
)
def test_the_name_of_an_appended_column_stays_text(cli, name, written):
    table = cli.text("scan", "--column", "n", f"--append={name}", feed="k,n\na,1\n")
    assert list(csv.reader(io.StringIO(table))) == [["k", "n", written], ["a", "1", "1"]]


@pytest.mark.parametrize(("name", "label"), [("Höhe", "a"), ("n", "Köln")])
def test_a_name_is_appended_in_the_encoding_of_the_table(cli, name, label):
    feed = f"k,{name}\n{label},1\n".encode("cp1252")
    table = cli.output("scan", "--column", name, "--append", "Größe", feed=feed)
    assert table.decode("cp1252") == f"k,{name},Größe\n{label},1,1\n"


def test_a_long_table_is_appended_to(cli):
    count = 1_500_000
    table = cli.text("scan", "--append", "t", feed="n\n" + "2\n" * count)
    assert table == "n,t\n" + "".join(f"2,{2 * row}\n" for row in range(1, count + 1))


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("scan --column n --append shop", 1, "has a column 'shop' already"),
        ("scan --column n --append t -o out.npy", 2, "need a text file"),
        ("scan --column n --runs", 2, "--runs needs --by"),
        ("sort --by n --out-format tsv", 2, "keep their own delimiter"),
        ("sort --by n,n,n,n,n --by n,n,n,n", 2, "at most 8 columns"),
        ("sort --by n,", 2, "leaves out a column's name"),
        ("sort --column n -o in.csv", 1, "which one would replace"),
        ("scan --column n --by shop -o ./in.csv", 1, "--append"),
        ("fft --column 2 -o in.csv", 1, "which one would replace"),
    ],
)
def test_refusals(cli, command, status, cause):
    done = run(cli, SHOPS, command)
    assert done.returncode == status and cause in done.stderr
    assert (cli.folder / "in.csv").read_text() == text_of(SHOPS)


def test_one_column_replaces_no_array_of_several_either(cli):
    cli.save("a.npy", np.eye(2))
    assert "would replace" in cli.refusal("sort", "a.npy", "--column", 1, "-o", "a.npy")
    assert_same(cli.load("a.npy"), np.eye(2))
    assert "needs a text table" in cli.refusal("scan", "a.npy", "--skip-missing")
