"""A column is typed as a whole: numbers as people write them, dates, codes and missing cells."""

import numpy as np
import pytest
from oracle import assert_same
from tables import order, result, run, text_of

ID = 1700000000000000000

# Each in rising order, which is not that of their text.
RISING = {
    "long ids": [str(n) for n in (-(10**25), -(2**53) - 1, -(2**53), 7, 2**53, 2**53 + 1, 10**25)],
    "ids of 60 digits": [str(10**59 + n) for n in (1, 2, 10)] + [str(10**60)],
    "nanoseconds": ["999999999.5", "1700000000.123456701", "1700000000.123456789"],
    "close exponents": ["9e-1", "1.00000000000000000001e0", "10.0000000000000000002e-1"],
    "thousands": ["-1,000", "35", "1,200", "1,010,080"],
    "lakhs": ["999", "1,200", "12,00,000"],
    "European thousands": ["35,5", "1.200", "1.200,25"],
    "spaced thousands": ["35,5", "1 200", "10\u00a0000", "100\u202f000"],
    "Swiss thousands": ["35.5", "1'200", "10’000"],
    "codes before": ["EUR 20", "EUR 100"],
    "rarer codes": ["ARS 3.00", "ARS 20.00", "ARS 100.00"],
    "rand": ["R 20.00", "R100.00"],
    "soles": ["S/ 20.00", "S/ 100.00"],
    "Turkish percentages": ["%9,5", "%12,5"],
    "codes after": ["20 CHF", "100 CHF"],
    "reais": ["-R$ 5,50", "R$ 20", "R$ 100"],
    "euros on either side": ["€5", "20 €", "100€", "300"],
    "accounts": ["($1,300.00)", "$ (35.50)", "-$7", "$-2", "$ -", "$.50", "$1,200.00"],
    "dollars without cents": ["$35", "$1,200"],
    "percentages": ["(12%)", "-1%", "9.5%", "10 %"],
    "units": ["0", "9 kg", "10kg", "100 kg"],
    "degrees": ["-12°C", "-3°C", "5°C", "10°C"],
    "rates": ["9 m/s2", "10 m/s2"],
    "minus signs": ["−10", "7.5-", "–5", "+3", "12"],
    "Fortran": ["5.0D-01", "1.0D+00", "2.5d1"],
    "booleans": ["false", "TRUE"],
    "spreadsheet dates": ["30-Dec-99", "5-Mar-24", "1-Apr-24"],
    "long dates": ["Sept 30, 2023", "Tuesday, March 5th, 2024", "April 2, 2024"],
    "unpadded dates": ["2023-9-15", "2023-10-2", "2023/10/11"],
    "month first": ["12/25/2023", "1/5/2024", "2/1/2024"],
    "day first": ["25.12.2023", "5.1.2024", "1.2.2024"],
    "short years": ["25/12/23", "05/01/24", "01/02/24"],
    "dates of mixed forms": ["2023-9-15", "12/25/2023", "5-Mar-24", "April 2, 2024"],
    "Stata's dates": ["31dec2023", "01jan2024"],
    "months": ["Dec 2023", "Jan 2024", "February 2024"],
    "short months": ["Dec-23", "Jan-24", "Feb-24"],
    "names of months": ["Jan", "Feb", "April", "Dec"],
    "Japanese dates": ["2024年9月5日", "2024年10月1日"],
    "Korean dates": ["2024년 9월 5일", "2024년 10월 1일"],
    "German times": ["9:05 Uhr", "10:30 Uhr"],
    "times": ["9:05", "10:30", "10:30:15"],
    "halves of the day": ["12:10 AM", "9:05 am", "12:00 PM", "1:30 p.m."],
    "durations": ["9:58.5", "59:30", "1:02:03", "25:00:00"],
    "offsets": ["2024-03-05T12:00:00+02:00", "2024-03-05T10:30:00Z", "2024-03-05 06:00:00 -0500"],
    "zones": ["2024-03-05 12:00 CET", "2024-03-05 11:30 UTC", "2024-03-05 07:00 EST"],
    "fine times": ["2024-3-5 9:00:00.000000001", "2024-03-05 09:00:00,000000002", "2024-03-06"],
    "dates and times": ["12/25/2023 9:05 AM", "12/25/2023 1:05 PM", "1/2/2024 8:00 AM"],
    "git": ["Tue Mar 5 10:00:00 2024 +0100", "Tue Mar 5 09:30:00 2024 +0000"],
    "JavaScript": [
        "Tue Mar 05 2024 10:00:00 GMT+0100 (Central European Standard Time)",
        "Mon Apr 01 2024 10:00:00 GMT+0200 (Central European Summer Time)",
    ],
    "bracketed times": ["[25/12/2023 09:05:00:123]", "[01/01/2024 10:00:00:001]"],
    "pandas's durations": ["-1 days +23:00:00", "2 days 00:00:00", "10 days 01:00:00"],
    "negative durations": ["-1:00", "-0:15", "0:05"],
    "quarters first": ["Q4 2023", "Q1 2024"],
    "Swiss prices": ["CHF 2.50", "CHF 5.-", "CHF 20.–"],
    "German prices": ["2,50", "5,-", "12,--"],
    "plural units": ["1 day", "2 days", "10 days"],
    "padded numbers with signs": ["-10", "-05", "03", "12"],
    "hours": ["9am", "12 PM", "1 p.m."],
    "dates and hours": ["12/25/23 9am", "12/25/23 1pm", "1/5/24 10am"],
    "units of two words": ["95 sq ft", "100 sq ft"],
    "prices by the hour": ["$9/hr", "$12/hr"],
    "German weekdays": ["So, 31.12.2023", "Mo, 15.01.2024"],
    "web logs": ["10/Oct/2000:13:55:36 -0700", "09/Nov/2000:01:00:00 +0000"],
    "date(1)": ["Tue Mar  5 10:00:00 UTC 2024", "Mon Apr  1 09:00:00 UTC 2024"],
}

# Each in the order of its text.
TEXTS = {
    "letters": ["B", "NA", "a", 'a""', "a#", "ab", "é"],
    "leading zeros": ["007", "07", "10", "7"],
    "seats": ["12A", "31J", "4C"],
    "titles": ["1984", "Dune", "Emma"],
    "names that are also numbers or months": ["April", "Bob", "Inf", "Nan", "Zoe"],
    "versions": ["1.10.2", "1.2.3"],
    "tickets": ["CAD-100", "CAD-101"],
    "quarters": ["2023-Q4", "2024-Q1"],
    "numbered names": ["Room 10", "Room 9"],
    "words that are also currencies": ["Pen 10", "Pen 9", "Top 1"],
    "ids that begin as currencies do": ["SVC10", "SVC9", "TOP1"],
    "resistors": ["R10", "R9"],
    "lines of a log": ["2024-03-05 09:00:00 WARN b", "2024-03-05 10:00:00 INFO a"],
    "an agenda": ["09:30 talks", "12:00 lunch"],
    "addresses": ["12 Main St", "5 High St"],
}


@pytest.mark.parametrize("cells", [*RISING.values(), *TEXTS.values()], ids=[*RISING, *TEXTS])
def test_keys_sort_as_what_they_are_with_the_missing_last(cli, cells):
    count = len(cells)
    keys = [*cells[::-1], "", *cells]
    pairs = [(count - 1 - i, count + 1 + i) for i in range(count)]
    assert order(cli, keys) == [*np.ravel(pairs), count]
    assert order(cli, keys, "--by key:DESC") == [*np.ravel(pairs[::-1]), count]


@pytest.mark.parametrize(
    "word",
    ["", "NA", "n/a", "#N/A", "NULL", "None", r"\N", "-", "?", "nan", "<NA>", "NaT", "\u00a0"],
)
def test_missing_cells(cli, word):
    assert order(cli, ["10", word, "9"]) == [2, 0, 1]
    assert order(cli, ["1-Apr-24", word, "5-Mar-24"]) == [2, 0, 1]
    lines = f"k,v / a,{word} / b,1 / c,{word} / d,2"
    assert result(cli, lines, "scan --column v --skip-missing") == "nan / 1.0 / nan / 3.0"
    done = run(cli, f"v / 1 / {word or chr(34) * 2} / 2", "scan")
    assert done.stdout == b"1.0\nnan\nnan\n"
    assert ("line 3: a value is missing" in done.stderr) == (word != "nan")


@pytest.mark.parametrize("gap", ["", "nan", "NA", "7.0"])
def test_whole_numbers_stay_exact_beside_a_gap(cli, gap):
    lines = f"id,v / {ID + 3},a / {gap},b / {ID + 1},c"
    last = gap != "7.0"
    assert result(cli, lines, "argsort --column id") == ("2 / 0 / 1" if last else "1 / 2 / 0")
    ids = f"{ID + 1} / {ID + 3}"
    assert result(cli, lines, "sort --column id") == (f"{ids} / nan" if last else f"7 / {ids}")
    cli.write("at.txt", "2\n0\n")
    assert cli.text("gather", "in.csv", "at.txt", "--column", "id") == text_of(ids)
    totals = f"{ID + 3} / nan / {2 * ID + 4}" if last else f"{ID + 3} / {ID + 10} / {2 * ID + 11}"
    assert result(cli, lines, "scan --column id --skip-missing") == totals


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", f"{ID + 3} / nan / nan"),
        ("--reverse", f"nan / nan / {ID + 1}"),
        ("--exclusive", f"0 / {ID + 3} / nan"),
        ("--op max --reverse --skip-missing", f"{ID + 3} / nan / {ID + 1}"),
    ],
)
def test_a_gap_spreads_among_long_whole_numbers_as_nan_would(cli, options, expected):
    assert result(cli, f"{ID + 3} / NA / {ID + 1}", f"scan {options}") == expected


def test_totals_that_outgrow_a_float_stay_exact_beside_a_gap(cli):
    lines = f"{2**52} / {2**52} / NA / 1"
    assert result(cli, lines, "scan --skip-missing").endswith(f"nan / {2**53 + 1}")


@pytest.mark.parametrize("command", ["sort -o out.npy", "scan -o out.npy", "put ids"])
def test_no_array_holds_long_whole_numbers_and_a_gap(cli, command):
    done = run(cli, f"{ID + 3} / NA / 1", command)
    assert done.returncode == 1 and "--dtype float64" in done.stderr
    assert cli.files() == ["in.csv"]
    assert run(cli, f"{ID + 3} / NA / 1", f"{command} --dtype float64").returncode == 0
    cli.remove_names()


@pytest.mark.parametrize(
    ("lines", "command", "expected"),
    [
        ('n,v / a,"1,200" / b,35 / d,"1,010,080"', "scan --column v", "1200 / 1235 / 1011315"),
        ('n,v / a,"$1,200.00" / b,($35.50)', "scan --column v", "1200.0 / 1164.5"),
        ('v,w / "1,200",0.5 / 35,1.5', "scan --column v", "1200 / 1235"),
        ("v;w / 1.200;0,5 / 35;1,5", "scan --column v", "1200 / 1235"),
        ("1.200 / 35", "scan", "1.2 / 36.2"),
        ("1.200 / 35 / 1.000.000", "scan", "1200 / 1235 / 1001235"),
        ("1,200 / 35 / 1,000,000", "scan", "1200 / 1235 / 1001235"),
        ("Preis / 1,5 / 2 / 3,25", "scan", "1.5 / 3.5 / 6.75"),
        ("Preis / 1,5 / 2,5", "scan --column Preis", "1.5 / 4.0"),
        ("1 200 / 35", "scan", "1200 / 1235"),
        ("EUR 100 / EUR 20", "scan", "100 / 120"),
        ("R$ 20 / R$ 5,50", "scan --column 1", "20.0 / 25.5"),
        ("Net weight / 10 kg / 9 kg", "sort", "9 / 10"),
        ("9.5% / 10% / −5%", "scan", "9.5 / 19.5 / 14.5"),
        ("1+2i / 3 - 1i / 2j", "scan", "1.0+2.0j / 4.0+1.0j / 4.0+3.0j"),
        ("1.0D+00 / 2.5D+01", "scan", "1.0 / 26.0"),
        ("k,v / a,True / b,False / c,TRUE", "scan --column v", "1 / 1 / 2"),
        ('"","v" / "1",TRUE / "2",NA / "3",FALSE', "sort --column v", "0.0 / 1.0 / nan"),
        ("v / 5 / -999.0 / 2", "sort --missing=-999,none", "2.0 / 5.0 / nan"),
        ("k,v / a,10 / b,9", "sort --by v:text", "k,v / a,10 / b,9"),
        ("k,v / a,010 / b,9", "sort --by v:number", "k,v / b,9 / a,010"),
        ("k,v / a,010 / b,9", "sort --by v:number:desc", "k,v / a,010 / b,9"),
        (
            "k,v / b,1 / É,2 / a,3 / é,4 / B,5",
            "sort --by k --ignore-case",
            "k,v / a,3 / b,1 / B,5 / É,2 / é,4",
        ),
        ("zip,n / 10115,1 / 01067,2", "sort --column zip", "01067 / 10115"),
        ("010 / 9 / 003", "sort", "3 / 9 / 10"),
        ("2020,1,5", "sort", "1 / 5 / 2020"),
        ("100 5", "sort", "5 / 100"),
        ("1,NA,3", "scan --skip-missing", "1.0 / nan / 4.0"),
        ("n / b / apple / B / Apple", "sort --column n --ignore-case -r", "b / B / apple / Apple"),
        ("d / 2024-03-05 / NA / 5-Mar-24", "sort --column d", "2024-03-05 / 5-Mar-24 / NA"),
        ("k;n / b;9.999 / c;2,5", "sort --column n --missing 9999", "2.5 / nan"),
        ("k,n / 007,1 / 10,1 / 9,1", "sort --column k", "7 / 9 / 10"),
        ("d,n / 1-Apr-24,1 / ,2 / 5-Mar-24,3", "sort --column d", '5-Mar-24 / 1-Apr-24 / ""'),
        ("d,n / 1-Apr-24,1 / 5-Mar-24,3", "argsort --column d", "1 / 0"),
        ("April 2, 2024 / March 5, 2023", "sort", "March 5, 2023 / April 2, 2024"),
        ("April 2, 2024 / May 5, 2023", "sort --by 1", "May 5, 2023 / April 2, 2024"),
        ("1700000000.123456789 / 1700000000.123456701", "argsort", "1 / 0"),
        ("seat,n / 31J,1 / 12J,2", "sort --by seat", "seat,n / 12J,2 / 31J,1"),
        ("w,h / 10 kg,$2 / 5 kg,$3.50", "scan --axis 0", "10.0 2.0 / 15.0 5.5"),
    ],
)
def test_cells_give_their_values(cli, lines, command, expected):
    assert result(cli, lines, command) == expected


@pytest.mark.parametrize(
    ("lines", "command", "line", "cause"),
    [
        ("v / 10 kg / 5 g", "scan", 3, "same unit"),
        ("v / $10 / €5", "scan", 3, "same unit"),
        ("v / 5K / 300", "scan", 2, "same unit"),
        ("v / 1,5 / 2.5 / 3", "scan", 3, "needs a point"),
        ("v;w / 1,5;1", "scan --column v --decimal point", 2, "if the decimal mark is a point"),
        ("v,w / 2024-03-05,1", "scan --column v", 2, "is not a number"),
        ("v,w / 1+2j,1 / 3,2", "sort --by v", 2, "complex"),
        ("v,w / 25/12/2023,1 / 12/25/2023,2", "sort --by v", 3, "with the day first"),
        ("v,w / 25/12/2023,1", "sort --by v --date-order mdy", 2, "not a date in the order mdy"),
        ("v,w / 2024-02-28,1 / 2024-02-30,1 / 2024-03-01,1", "sort --by v", 3, "not a date"),
        ("v,w / 2024-03-05 10:00Z,1 / 2024-03-05 9:00,2", "sort --by v", 3, "no time zone"),
        ("v,w / 5. März 2024,1 / 2. April 2024,2", "sort --by v", 2, "cannot be read"),
        (
            "v,w / 01-JAN-24 10.00.00 AM,1 / 02-DEC-23 09.00.00 AM,2",
            "sort --by v",
            2,
            "cannot be read",
        ),
        ("v,w / 1.13.10,1 / 2.1.10,2 / 3.1.10,3", "sort --by v", 2, "as text"),
        ("1 / NA / 2", "scan --dtype int32", 2, "missing value"),
    ],
)
def test_cells_that_do_not_go_together_are_refused(cli, lines, command, line, cause):
    done = run(cli, lines, command)
    assert (done.returncode, done.stdout) == (1, b"")
    assert f"in.csv: line {line}: " in done.stderr and cause in done.stderr


@pytest.mark.parametrize(
    "cells",
    [
        ["Mär 24", "Jan 24", "Okt 23"],
        ["Oktober 2023", "März 2024"],
        ["05-mars-24", "01-avr-24"],
        ["5 de marzo de 2024", "1 de abril de 2024"],
        ["2024-10-05 3:00 PM IST", "2024-10-05 9:00 AM IST"],
        ["2024-10-05 10:00 IST", "2024-10-05 11:00 IST", "2024-10-05 9:00 IST"],
        ["2024/10/5 下午 3:00:00", "2024/10/5 上午 9:00:00"],
        ["10:30 talks", "12:00 lunch", "9:00 coffee"],
    ],
    ids=lambda cells: cells[0],
)
def test_dates_that_cannot_be_read_are_not_sorted_as_text_unasked(cli, cells):
    message = cli.refusal("sort", "--by", "key", feed="key,row\n" + ",0\n".join([*cells, ""]))
    assert "cannot be read" in message and "--by 'key:text'" in message
    assert order(cli, cells, "--by key:text") == np.argsort(cells).tolist()


@pytest.mark.parametrize("words", [("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("VERDADERO", "FALSO")])
def test_booleans_in_the_language_of_a_spreadsheet(cli, words):
    lines = "k;ok / a;{0} / b;{1} / c;{0}".format(*words)
    assert result(cli, lines, "nonzero --column ok") == "0 / 2"


def test_the_decimal_mark_also_applies_to_values(cli):
    table, values = cli.write("table", "1.100,5\n1.300,5\n"), cli.write("values", "1.200\n")
    assert cli.text("searchsorted", table, values, "--decimal", "comma") == "1\n"
    cli.save("values.npy", np.float64([1200]))
    assert cli.text("searchsorted", table, "values.npy", "--decimal", "comma") == "1\n"
    words = "--values", cli.write("two", "1.200\n7\n"), "--values-out", "moved.npy"
    cli.output("sort", table, "--descending", "--decimal", "comma", *words)
    assert cli.load("moved.npy").tolist() == [7, 1200]


def test_the_last_cell_counts_as_much_as_the_first(cli):
    text = "1.200\n" * 5000
    assert cli.array("scan", feed=text + "1.000.000\n")[-1] == 7_000_000
    assert_same(cli.array("sort", feed="-0\n" * 5000 + "0.5\n")[:1], np.float64([-0.0]))


def test_the_euro_of_a_windows_file(cli):
    table = "Preis (€);n\n1.200,50 €;1\n35\u00a0€;2\n".encode("cp1252")
    assert cli.text("scan", "--column", "preis (€)", feed=table) == "1200.5\n1235.5\n"
