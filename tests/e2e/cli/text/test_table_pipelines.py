"""Expressions, selections, groups and tops of a table's columns."""

import numpy as np
import pytest

HEADER = "day,city,unit price,qty,zip\n"
ROWS = [
    "2024-03-05,Oslo,2.5,4,007\n",
    '2024-01-20,"Paris, TX",10.0,1,07\n',
    "2024-03-05,Oslo,,3,007\n",
    "2023-12-31,Bergen,7.25,2,7\n",
    ",,1.0,8,12\n",
]
SALES = HEADER + "".join(ROWS)


def rows(*numbers):
    return HEADER + "".join(ROWS[number] for number in numbers)


def test_columns_go_by_their_names(cli):
    cli.write("sales.csv", "Sales of March\n\n" + SALES)
    assert cli.text("map", "`unit price` * qty", "sales.csv") == "10.0\n10.0\nnan\n14.5\n8.0\n"
    cli.save("w.npy", np.arange(5))
    assert cli.text("map", "`4` * w + zip", "w=w.npy", "sales.csv") == "7\n8\n13\n13\n44\n"
    assert cli.text("map", "x + qty", "sales.csv", "--column", "zip") == "11\n8\n10\n9\n20\n"
    assert cli.text("map", "np.abs(x) * y + e", feed="y,x,e\n2,3,1\n4,5,1\n") == "7\n21\n"


def test_an_expression_may_use_more_columns_than_one_job_takes(cli):
    rows = np.random.default_rng(0).integers(0, 9, (9000, 20))
    names = [f"c{column}" for column in range(20)]
    lines = [",".join(map(str, row)) + "\n" for row in [names, *rows]]
    cli.write("wide.csv", "".join(lines))
    total = " + ".join(names)
    assert cli.text("map", total, "wide.csv") == "".join(f"{each}\n" for each in rows.sum(1))
    kept = [lines[0], *np.array(lines[1:])[rows.sum(1) > 110]]
    assert cli.text("select", "wide.csv", "--where", f"{total} > 110") == "".join(kept)


def test_text_whose_columns_are_not_named_is_an_array(cli):
    assert cli.text("map", "2 * x", feed="1 2\n3 4\n") == "2 4\n6 8\n"
    assert cli.text("select", "--where", "x > 1", feed="n\n1\n2\n") == "2\n"
    assert cli.text("select", "--where", "n > 1", feed="n\n1\n2\n") == "n\n2\n"


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("qty > 2", [0, 2, 4]),
        ("qty > 99", []),
        ("isnan(`unit price`)", [2]),
        ('city == "Oslo"', [0, 2]),
        ("('Oslo' != city) & (qty < 8)", [1, 3]),
        ('(city == "Paris, TX") | (city == "Rome")', [1]),
        ('city < "P"', [0, 2, 3]),
        ('city != ""', [0, 1, 2, 3]),
        ("isnan(city)", [4]),
        ('zip == "007"', [0, 2]),
        ("zip == 7", [0, 1, 2, 3]),
        ('day == "5 March 2024"', [0, 2]),
        ("day < 2024-02-01", [1, 3]),
    ],
)
def test_select_keeps_whole_rows(cli, condition, kept):
    assert cli.text("select", "--where", condition, feed=SALES) == rows(*kept)


def test_select_gives_positions_or_one_column(cli):
    words = ["select", cli.write("sales.csv", SALES), "--where", "qty < 3"]
    assert cli.text(*words, "--indices") == "1\n3\n"
    assert cli.text(*words, "--column", "unit price") == "10.0\n7.25\n"
    assert cli.text(*words, "--column", "city") == "Paris, TX\nBergen\n"
    assert cli.text("select", "sales.csv", "-", "--where", "y", feed="0 1 0 0 1") == rows(1, 4)
    assert cli.text(*words[:3], 'city == "OSLO"', "--ignore-case") == rows(0, 2)


def test_columns_of_text_or_dates_are_compared_with_each_other(cli):
    table = "a,b,due,paid\nx,y,25/1/2024,2024-01-26\nz,z,2/3/2024,2024-02-04\n"
    assert cli.text("map", "a == b", feed=table) == "0\n1\n"
    assert cli.text("map", "paid > due", feed=table) == "1\n0\n"
    assert cli.text("map", 'paid > "2024-01-01"', feed="id,paid\n1,NA\n") == "0\n"


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("qyt > 1", "did you mean 'qty'?"),
        ("city == Oslo", 'write "Oslo"'),
        ("city > 1", "column city holds text"),
        ('2 * city == "Oslo"', "column city holds text"),
        ("day > 2023", "column day holds dates"),
        ("day == city", "column day holds dates"),
        ('day > "soon"', '"soon" is not a date'),
        ('day > "1/2/2024"', "--date-order"),
        ('qty == "4"', "column qty holds numbers"),
        ('"a" == "b"', "can only be compared with a table's column"),
        ("x > 1", "is a table of 5 columns"),
    ],
)
def test_a_comparison_that_would_mean_nothing_is_refused(cli, condition, cause):
    assert cause in cli.refusal("select", "--where", condition, feed=SALES)


def test_a_name_with_two_meanings_is_refused(cli):
    cli.write("points.csv", "x,y\n1,2\n3,4\n")
    cli.write("weights", "5\n6\n")
    assert "NAME=IN" in cli.refusal("map", "x * y", "points.csv", "weights")
    assert cli.text("map", "x * y", "points.csv", "y=weights") == "5\n18\n"
    assert "several columns" in cli.refusal("map", "x", "points.csv", "-o", "points.csv")


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        (["-k", 2, "--by", "unit price"], [1, 3]),
        (["-k", 9, "--by", "unit price"], [1, 3, 0, 4, 2]),
        (["-k", 2, "--by", "unit price", "--smallest"], [4, 0]),
        (["-k", 3, "--by", "day"], [0, 2, 1]),
        (["-k", 2, "--by", "city:asc"], [3, 0]),
    ],
)
def test_top_rows(cli, words, kept):
    assert cli.text("top", *words, feed=SALES) == rows(*kept)
    assert cli.array("top", *words, "--indices", feed=SALES).tolist() == kept


def test_the_top_of_a_column_has_no_missing_cells(cli):
    words = ["top", cli.write("sales.csv", SALES), "-k", 9, "--column"]
    assert cli.text(*words, "unit price") == "10.0\n7.25\n2.5\n1.0\n"
    assert cli.text(*words, "unit price", "--indices") == "1\n3\n0\n4\n"
    assert cli.text(*words, "city") == "Paris, TX\nOslo\nOslo\nBergen\n"


@pytest.mark.parametrize("words", [["top", "-k", 1, "--by", "n"], ["select", "--where", "n > 15"]])
def test_totals_are_not_written_below_some_of_the_rows(cli, words):
    done = cli.run(*words, feed="shop,n\r\nWest,10\r\nEast,30\r\nTotal,40\r\n")
    assert done.stdout == b"shop,n\r\nEast,30\r\n" and "leaving out the totals" in done.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["city", "--column", "qty"], 'city,qty_sum\nBergen,2\nOslo,7\n"Paris, TX",1\n,8\n'),
        (["zip:desc", "--op", "count"], "zip,count\n7,1\n12,1\n07,1\n007,2\n"),
        (
            ["day,zip", "--column", "unit price", "--op", "count", "--skip-missing"],
            "day,zip,unit price_count\n2023-12-31,7,1\n2024-01-20,07,1\n2024-03-05,007,1\n,12,1\n",
        ),
        (
            ["day", "--column", "3", "--op", "mean", "--skip-missing", "--out-format", "tsv"],
            "day\tunit price_mean\n2023-12-31\t7.25\n2024-01-20\t10.0\n2024-03-05\t2.5\n\t1.0\n",
        ),
    ],
)
def test_reduce_by_keys_gives_a_table(cli, words, expected):
    assert cli.text("reduce", "--by", *words, feed=SALES) == expected


def test_a_reduced_table_keeps_its_manner(cli):
    words = ["reduce", "--by", 1, "--column", 2]
    assert (
        cli.text(*words, feed="Ort;Preis\nB;1,5\nA;2,25\nB;1\n") == "Ort;Preis_sum\nA;2,25\nB;2,5\n"
    )
    assert cli.text(*words, feed="10 1\n9 2\n10 4\n") == "9 2\n10 5\n"
    assert cli.text("reduce", "--by", "k", "--column", "n", feed="k,n\n") == "k,n_sum\n"
    assert "may be the same key" in cli.refusal(*words, feed="v,n\n3.1,1\n3.10,2\n")


def test_many_groups_are_streamed(cli):
    keys = np.random.default_rng(0).integers(0, 20_000, 30_000)
    table = "key,n\n" + "".join(f"k{key:05},{n}\n" for n, key in enumerate(keys))
    totals = np.bincount(keys, np.arange(len(keys))).astype(int)
    expected = "key,n_sum\n" + "".join(f"k{key:05},{totals[key]}\n" for key in np.unique(keys))
    assert cli.text("reduce", "--by", "key", "--column", "n", feed=table) == expected


@pytest.mark.parametrize(("words", "skipped"), [(["reduce"], 20.75), (["quantile", "--q", 1], 10)])
def test_a_missing_value_gives_nan_and_a_notice(cli, words, skipped):
    words = [*words, "--column", "unit price"]
    done = cli.run(*words, feed=SALES)
    assert done.stdout == b"nan\n" and "line 4: a value is missing" in done.stderr
    assert cli.array(*words, "--skip-missing", feed=SALES) == skipped


def test_unique_gives_texts(cli):
    words = ["unique", "--column", "city", "--counts", "counts", "--inverse", "inverse"]
    assert cli.text(*words, feed=SALES) == 'Bergen\nOslo\nParis, TX\n""\n'
    assert (cli.folder / "counts").read_text() == "1\n2\n1\n1\n"
    assert (cli.folder / "inverse").read_text() == "1\n2\n1\n0\n3\n"
    assert cli.text("unique", "--no-header", feed="pear\nfig\npear\n") == "fig\npear\n"


def test_the_least_and_the_greatest_of_dates_and_text(cli):
    def reduced(column, op, *words):
        return cli.text("reduce", "--column", column, "--op", op, *words, feed=SALES)

    assert reduced("day", "min", "--skip-missing") == "2023-12-31\n"
    assert reduced("day", "argmin", "--skip-missing") == "3\n"
    assert reduced("city", "max", "--skip-missing") == "Paris, TX\n"
    assert reduced("day", "max", "--skip-missing", "--by", "city") == (
        'city,day_max\nBergen,2023-12-31\nOslo,2024-03-05\n"Paris, TX",2024-01-20\n,\n'
    )


def test_a_key_with_no_values_has_no_row_for_its_argmax(cli):
    words = ["reduce", "--by", "k", "--column", "v", "--op", "argmax", "--skip-missing"]
    assert cli.text(*words, feed="k,v\na,NA\nb,1\nb,2\n") == "k,v_argmax\na,nan\nb,2\n"


@pytest.mark.parametrize(
    "cells", [["007", "07", "7"], ["1700000000.123456701", "1700000000.123456789"]]
)
def test_cells_that_would_be_one_number_stay_apart(cli, cells):
    table = "key,n\n" + "".join(f"{cell},1\n" for cell in cells)
    assert cli.text("unique", "--column", "key", feed=table).split() == cells
    assert cli.text("select", "--where", "n > 0", "--column", "key", feed=table).split() == cells


def test_times_are_compared_to_the_nanosecond(cli):
    times = [f"2024-03-01T00:00:00.00000000{digit}" for digit in (2, 1, 3)]
    table = "t,n\n" + "".join(f"{time},1\n" for time in [*times, ""])
    for sign, expected in ("==", "0\n"), ("<", "1\n"), (">", "2\n"):
        where = f't {sign} "{times[0]}"'
        assert cli.text("select", "--where", where, "--indices", feed=table) == expected


def test_map_appends_its_result_to_the_table(cli):
    cli.write("t.csv", "shop;n;price\r\nw;2;1,25\r\ne;3;0,5\r\n")
    cli.output("map", "n * price", "t.csv", "--append", "cost", "-o", "t.csv")
    words = ["reduce", "t.csv", "--by", "shop", "--column", "cost"]
    assert cli.text(*words) == "shop;cost_sum\ne;1,5\nw;2,5\n"
    assert cli.text("map", "2 * x", "--append", "twice", feed="1\n2\n") == "1,2\n2,4\n"
