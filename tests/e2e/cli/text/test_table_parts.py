"""Where a table's header, rows, comments and totals are, and what settles it when that is open."""

import pytest
from tables import following, result, run, text_of

SALES = "shop,amount / West,30 / East,10"


@pytest.mark.parametrize(
    ("lines", "column", "expected"),
    [
        (",0 / 0,3.5 / 1,1.0", "2", "3.5 / 4.5"),
        (",0,1 / a,5,6 / b,7,8", "3", "6 / 14"),
        (",price,price / ,sum,mean / shop,, / East,25.75,12.875", "sum", "25.75"),
        (",price,price / ,sum,mean / shop,, / East,25.75,12.875", "3", "12.875"),
        (",v / a, / b,2", "v --skip-missing", "nan / 2.0"),
        ("Time,Channel A / (us),(mV) / / 0,1 / 1,5", "'Channel A'", "1 / 6"),
        ("Time,Channel A / (us),(mV) / / 0,1 / 1,5", "2", "1 / 6"),
        ("name,day,v,n / ,,$,- / Al,5-Mar-24,1,2", "v", "1"),
        ("name,v / text,kg / Al,1", "v", "1"),
        ("t,v / -,- / 0,1", "v", "1"),
        ("Name,Höhe,Zahl / name,height,count / Al,1,2", "Höhe", "1"),
        ("Details,,Values, / name,day,v,n / Al,5-Mar-24,1,2", "3", "1"),
        ("X,CH1,Start,Increment, / Sequence,Volt,-6e-04,1e-06 / 0,1, / 1,5,", "CH1", "1 / 6"),
        ("Channel,CH1 / Record Length,2 / TIME,CH1 / 0,1 / 1,5", "CH1", "1 / 6"),
        ("Rows,2 / Year,2024 / / name,v / a,1 / b,5", "2", "1 / 6"),
        ("Rows,2 / Year,2024 / Page,1 / name,v,w / a,1,2", "v", "1"),
        ('"region" "amount" / "1" "west" 30.5 / "2" "east" 10', "amount", "30.5 / 40.5"),
        ('"region","amount" / "1","west",30.5 / "2","east",10', "amount", "30.5 / 40.5"),
        ("s1\ts2 / BRCA1\t3\t4 / TP53\t5\t6", "s1", "3 / 8"),
        ("; Sample Rate 44100 / ; Channels 1 / 0 0.5 / 2e-05 0.25", "2", "0.5 / 0.75"),
        ("% Model 3 / % x y / 0 0.5 / 1 0.25", "y", "0.5 / 0.75"),
        ("#chrom\tstart / chr1\t5 / chr2\t7", "start", "5 / 12"),
        ("#,name,v / 1,a,5 / 2,b,7", "'#'", "1 / 3"),
        ("######## / # made today / ######## / 1 / 2", "1", "1 / 3"),
        ("order,n / #1003,5 / #1004,6", "n", "5 / 11"),
        ("#ff0000,5 / #00ff00,6", "2", "5 / 11"),
        ("t,v / 0,1 / # 1,7 / 2,5", "v", "1 / 6"),
        ("k,v / a,1 / # a note, in words / b,5 / # a padded note,", "v", "1 / 6"),
        ("country,1/22/20,1/23/20 / A,1,2 / B,5,6", "2", "1 / 6"),
        ("region,2024 sales / west,1 / east,5", "'2024 sales'", "1 / 6"),
        ("Voltage / (mV) / 1 / 5", "1", "1 / 6"),
        ("Run 7 / value / 1 / 5", "1", "1 / 6"),
        ("n,tags / 1,3;4 / 5,5;6", "n", "1 / 6"),
        ("k,v / a,1 / k,v / b,5", "v", "1 / 6"),
        ("k,2019,2020 / a,1,0 / k,2019,2020 / b,5,0", "2019", "1 / 6"),
        ("``` / k,v / a,1 / b,5 / ```", "v", "1 / 6"),
        ("| k | v | / |---|--:| / | a | 1 | / | b | 5 |", "v", "1 / 6"),
        ('"size, cm",n / 3,2 / 1,4', "'size, cm'", "3 / 4"),
        ("a:desc,b / 3,2 / 1,4", "a:desc", "3 / 4"),
        ("film,n / Heat,1 / Up,2 / Total Recall,9", "n", "1 / 3 / 12"),
        ("firm,n / BP,1 / Total,7 / Shell,2", "n", "1 / 8 / 10"),
        ("k,n / a,1 / b,2 / c,3", "n", "1 / 3 / 6"),
        ("k,n / a,1 / b,2 / ,4", "n", "1 / 3 / 7"),
        ("k,n / ,1 / b,2 / ,3", "n", "1 / 3 / 6"),
        ("day,n,note / 1,10,a / 2,20,b / 3,30,", "n", "10 / 30 / 60"),
        ("k,n / Al,1 / Bo,2 / Max,3", "n", "1 / 3 / 6"),
        (",n,n / k,a,b / shop,, / E,1,2 / W,4,3", "a", "1 / 5"),
        ("k,v / ,kg / Al, / Bo,2", "v --skip-missing", "nan / 2.0"),
        ("Kind,Amount,Balance,Check / DEBIT,-5,95,, / CREDIT,9,104,,", "Amount", "-5 / 4"),
        ("a,b,c / 1,,, / 3,,,", "a", "1 / 4"),
        ("X_Value\tVoltage\tComment / 0\t1 / 1\t5", "Voltage", "1 / 6"),
        ("shop n / 0 a 1 / 1 b 5", "n", "1 / 6"),
        ("t,v / s,V / 0,1 / t,v / s,V / 0,5", "v", "1 / 6"),
        ("year,month,n / 2020,1,5 / 2021,2,3", "1", "2020 / 4041"),
        ("10 EUR / 2 USD", "1", "10 / 12"),
        ("title,n / Zoo,2 / Alien: Covenant,", "n --skip-missing", "2.0 / nan"),
        ('k,n,c / z,1,x / y,2,"called / Note: ring back"', "n", "1 / 3"),
        ("k,n,cur / a,1,EUR / b,2,EUR / ,4,EUR", "n", "1 / 3 / 7"),
        ("k,n / ,4 / a,1 / b,2", "n", "4 / 5 / 7"),
        ("step,n / ,3 / 0.5,1 / 0.25,2", "n", "3 / 4 / 6"),
        ("k,n / ,4 / a,0 / b,4", "n", "4 / 4 / 8"),
        ("g,k,n / a,x,1 / a,y,4 / a,,5 / ,,6", "n", "1 / 5 / 10 / 16"),
        ("n,note / 2,a / 2, / 5,b / 5,", "n", "2 / 4 / 9 / 14"),
        ("k,n / a,1 / Total,1 / , / ,", "n --footer 1", "1"),
        (
            "title,n / Emma,4 / Dune,5 / Up, / 1984,2 / It,3",
            "2 --skip-missing",
            "4.0 / 9.0 / nan / 11.0 / 14.0",
        ),
        ("Sales,, / Year,Units,Sales / 2020,1,5 / 2021,2,7", "Sales", "5 / 12"),
        ("Temperature log / Time Temperature / 0 20 / 1 21", "Temperature", "20 / 41"),
        ("song,n / Rain,4 / #Beautiful,9 / 22,2 / Sun,1", "n", "4 / 13 / 15 / 16"),
        ("tag,n / #cats,9 / #dogs,2 / 2024,4", "n", "9 / 11 / 15"),
        (",v,v / ,sum,mean / y,, / 2023,46,15.3 / 2024,9,4.5", "sum", "46 / 55"),
        ("Price,Close / Ticker,AAPL / Date, / 2024-01-02,185", "Close", "185"),
        ("name,grade,n / Ann,Good,4 / Cy,Poor,2 / Ed,Average,3", "n", "4 / 6 / 9"),
        ("grade,n / Top,6 / Good,4 / Average,5 / Poor,2", "n", "6 / 10 / 15 / 17"),
        ("group,n / ALL,3 / ALL,3 / ALL,3", "n", "3 / 6 / 9"),
        ("coin,price,24h / BTC,50,1 / ETH,30,2", "2", "50 / 80"),
        ("Population,, / land,2019,2020 / DE,5,6 / FR,3,4", "2019", "5 / 8"),
        ("| k | v | / |:--|--:| / | a | 1 |", "v", "1"),
        ('"a","b" / "5",5,1 / "9",7,2', "b", "1 / 3"),
        ("V,U / mV,V / 1,2", "V", "1"),
        ("k,n / a,0 / b,1 / ,1", "n", "0 / 1 / 2"),
        ("k,n / a,2 / b,3 / None,5", "n", "2 / 5 / 10"),
        ("% growth,1 / b,2", "2", "1 / 3"),
        ("Starting... / Sensor ok, reading / ready / 1 / 5", "1", "1 / 6"),
        ("n,drive / 1,rwd / 2,fwd / 3,4wd", "1", "1 / 3 / 6"),
        ("a,1,2 / b,3,4 / v / 5 / 7", "1 --header-rows 3", "5 / 12"),
        ("key,1 / " * 300 + "t,v,w / 0,1,0 / 1,5,0", "v --header-rows 301", "1 / 6"),
    ],
)
def test_the_rows_are_found_without_a_notice(cli, lines, column, expected):
    done = run(cli, lines, f"scan --column {column}")
    assert (done.stderr, done.stdout.decode()) == ("", text_of(expected))


@pytest.mark.parametrize(
    ("lines", "command", "expected"),
    [
        (
            "title,author / Emma,Austen / Dune,Herbert / 1984,Orwell",
            "sort --by author",
            [0, 1, 2, 3],
        ),
        (
            "title,author / Emma,Austen / Dune,Herbert / 1984,Orwell",
            "sort --by title",
            [0, 3, 2, 1],
        ),
        ("song,plays / Rain,4 / #1 Hit,9 / Sun,2", "sort --by plays", [0, 3, 1, 2]),
        ('"size, cm",n / 3,2 / 1,4', "sort --by 'size, cm'", [0, 2, 1]),
        ('n,"size, cm" / 1,3 / 1,2 / 0,4', "sort --by 'n,size, cm:desc'", [0, 3, 1, 2]),
        ("shop,price / w,3 / e,9 / e,2", "sort --by shop --by price", [0, 3, 2, 1]),
        ("shop,price / w,3 / e,2 / e,9", "sort --by 'shop:asc, price' -r", [0, 3, 2, 1]),
        ("month,sales / Feb,1200 / Jan,1500", "sort --by 1", [0, 2, 1]),
        ("city / San Jose / New York", "sort --by city", [0, 2, 1]),
        ("t,v / (s),(m) / 1,9 / 2,3", "sort --by v", [0, 1, 3, 2]),
        ("name,score / zoe,withdrew / bob,3", "sort --by name", [0, 2, 1]),
        (f"{SALES} / Total,40 / , / Source: ERP,", "sort --by amount:desc", [0, 1, 2, 3, 4, 5]),
        (f"{SALES} / ,40 / / Made by Al", "sort --by amount", [0, 2, 1, 3, 4, 5]),
    ],
)
def test_sorted_lines(cli, lines, command, expected):
    given = text_of(lines).splitlines()
    assert result(cli, lines, command) == " / ".join(given[line] for line in expected)


@pytest.mark.parametrize(
    "footer",
    [
        "Total,40",
        r"\N,40",
        "SUM(amount),40",
        "YTD,40",
        "總計,40",
        "Total,40 / , / Source: ERP,",
        "Summe,40",
        ",40",
        "合計,40",
        "GRAND TOTAL:,40.00",
        "All shops,40",
        "NULL,40",
        "Endsumme,40",
        "Общий итог,40",
        "Total,40 / Max,30 / Min,10",
        "Total,40" + " / ," * 40,
        "(2 rows)",
        "Average,20 / Total,40",
        "/ Total,40 / / Figures in euros, before tax, rounded",
        ", / Source: ERP,",
        "/ Made by Al",
    ],
)
def test_totals_and_notes_are_left_out_with_a_notice(cli, footer):
    lines = f"{SALES} / {footer}"
    done = run(cli, lines, "scan --column amount")
    assert (done.returncode, done.stdout) == (0, b"30\n40\n")
    assert "leaving out" in done.stderr
    count = len(text_of(lines).splitlines()) - 3
    assert cli.text("scan", "in.csv", "--column", "amount", "--footer", count) == "30\n40\n"


def test_totals_as_they_are_formatted(cli):
    lines = (
        "Jahr;Ort;Umsatz;Anteil / 2023;A;1.200,55 €;97% / 2024;B;35,10 €;3% / ;Summe;1.235,65 €;"
    )
    assert result(cli, lines, "scan --column Umsatz --op max") == "1200.55 / 1200.55"
    assert result(cli, "year,n / 2020,5 / 2021,7 / ,12", "scan --column year") == "2020 / 4041"


@pytest.mark.parametrize("line", ["3,1,2", "3 1 2", "3;1;2", "3, 1, 2", "3 1 2 # three", "3\t1\t2"])
def test_a_single_line_is_a_list(cli, line):
    assert result(cli, line, "sort") == "1 / 2 / 3"
    assert result(cli, line, "sort --axis 1") == "1 2 3"


# The lines, the command, the line that is named, and what each advised option then gives.
AMBIGUOUS = [
    (
        "release,n / 3.1,5 / 3.10,20",
        "scan --by release --column n",
        3,
        {"--by 'release:number'": "5 / 25", "--by 'release:text'": "5 / 20"},
    ),
    (
        "item,n / bolts,5 / # of nuts,3",
        "scan --column n",
        3,
        {"--comments all": "5", "--comments none": "5 / 8"},
    ),
    (
        "id,n / 1002,5 / #1003,3",
        "scan --column n",
        3,
        {"--comments all": "5", "--comments none": "5 / 8"},
    ),
    ("30 / ######## / 5", "scan --skip-missing", 2, {"--missing '########'": "30.0 / nan / 35.0"}),
    (
        "k,v / a,1 / b,#DIV/0!",
        "sort --column v",
        3,
        {"--missing '#DIV/0!'": "1.0 / nan", "--footer 1": "1"},
    ),
    (
        "Ort\tUmsatz / A\t1.200 / B\t35",
        "scan --column Umsatz",
        2,
        {"--decimal comma": "1200 / 1235", "--decimal point": "1.2 / 36.2"},
    ),
    (
        'name,amount / a,"1,200" / b,35',
        "scan --column amount",
        2,
        {"--decimal point": "1200 / 1235", "--decimal comma": "1.2 / 36.2"},
    ),
    (
        "1.200 € / 35 €",
        "scan",
        1,
        {"--decimal comma": "1200 / 1235", "--decimal point": "1.2 / 36.2"},
    ),
    ("1,5 / 2,5", "scan", 1, {"--decimal comma": "1.5 / 4.0"}),
    ("1,200.50 / 2,000.25", "scan", 1, {"--decimal point": "1200.5 / 3200.75"}),
    (
        "v / 1,5 / 2,5",
        "scan --column 1",
        1,
        {"--delimiter ,": "1 / 3", "--decimal comma": "1.5 / 4.0"},
    ),
    (
        "Item 1,5 / Item 2,5",
        "scan --column 2",
        1,
        {"--delimiter ,": "5 / 10", "--decimal comma": "1.5 / 4.0"},
    ),
    (
        'k\tv / "a\t1 / b\t2 / c"\t4',
        "scan --column v",
        2,
        {"--quotes double": "4", "--quotes none": "1 / 3 / 7"},
    ),
    ('k,v / "a,1 / b,2', "scan --column v", 2, {"--quotes none": "1 / 3"}),
    (
        "alice,absent / bob,3 / carol,1",
        "sort --by 2 --missing sick",
        1,
        {"--header": "alice,absent / carol,1 / bob,3"},
    ),
    (
        "alice,absent / bob,3 / carol,1",
        "sort --by 2 --no-header",
        1,
        {
            "--missing 'absent'": "carol,1 / bob,3 / alice,absent",
            "--by '2:text'": "carol,1 / bob,3 / alice,absent",
        },
    ),
    (
        "land,2019,2020 / A,1,2",
        "scan --column 2",
        1,
        {"--header": "1", "--no-header": "2019 / 2020"},
    ),
    ("about 12 / 1 / 2", "scan", 1, {"--header": "1 / 3"}),
    (
        "name,v / word,grams / a,1",
        "scan --column v",
        2,
        {"--header-rows 2": "1", "--missing 'grams'": "nan / nan"},
    ),
    (
        f"{SALES} / Total,45",
        "scan --column amount",
        4,
        {"--footer 1": "30 / 40", "--footer 0": "30 / 40 / 85"},
    ),
    (
        f"{SALES} / Total,40 / Tax,8",
        "scan --column amount",
        4,
        {"--footer 2": "30 / 40", "--footer 0": "30 / 40 / 80 / 88"},
    ),
    (f"{SALES} / The end / ", "scan --column amount", 4, {"--footer 1": "30 / 40"}),
    (
        "d,n / 01/02/2024,1 / 02/01/2024,2",
        "argsort --column d",
        2,
        {"--date-order dmy": "1 / 0", "--date-order mdy": "0 / 1", "--column 'd:text'": "0 / 1"},
    ),
    (
        "d,n / 25-01-20,1 / 20-01-25,2",
        "argsort --column d",
        2,
        {"--date-order dmy": "0 / 1", "--date-order ymd": "1 / 0"},
    ),
    ("v,n / 9 kg,1 / 10 g,2", "sort --by v", 3, {"--by 'v:text'": "v,n / 10 g,2 / 9 kg,1"}),
    ("v,n / 9,1 / 10,2 / oops,3", "sort --by v", 4, {"--by 'v:text'": "v,n / 10,2 / 9,1 / oops,3"}),
    ("k,v / b,1 / a,2", "sort", 2, {}),
    ("fund,1Y,3Y / b,5,10 / a,4,8", "scan --column 2", 1, {"--header": "5 / 9"}),
    ("land,2024 / DE,5 / FR,3", "scan --column 2", 1, {"--header": "5 / 8"}),
    (
        "Sum of n,Years,, / Rows,2023,2024,All / a,5,6,11",
        "scan --column 2",
        2,
        {"--header-rows 2": "5"},
    ),
    ("id,n / 1001,1 / #1002 (refund),2", "scan --column n", 3, {"--comments none": "1 / 3"}),
    ("30 / #¡DIV/0! / 5", "sort", 2, {"--missing '#¡DIV/0!'": "5.0 / 30.0 / nan"}),
    ("k,n / a,5 / b,7 / ,12 / VAT,2 / ,14", "scan --column n", 4, {"--footer 3": "5 / 12"}),
    *(
        (
            f"k,n / {label},30 / a,10 / b,20",
            "scan --column n",
            2,
            {"--header-rows 2": "10 / 30", "--footer 0": "30 / 40 / 60"},
        )
        for label in ("Total", "", "NULL", "All", "All ages")
    ),
    ("year,n / ,30 / 2021,10 / 2024,20", "scan --column n", 2, {"--header-rows 2": "10 / 30"}),
    (
        "g,k,n / a,x,1 / a,y,4 / a,,5 / ,,5",
        "scan --column n",
        4,
        {"--footer 0": "1 / 5 / 10 / 15"},
    ),
    (
        'k,v,w / a,1.200,"1,50" / b,35,"2,50"',
        "scan --column v",
        2,
        {"--decimal comma": "1200 / 1235"},
    ),
    ('d,k,n / x,a,1 / y,",2 / z,",3', "scan --column n", 3, {"--quotes none": "1 / 3 / 6"}),
    (
        "1,200 / 3,500",
        "scan",
        1,
        {"--decimal point": "1200 / 4700", "--decimal comma": "1.2 / 4.7"},
    ),
    (
        "plan,price,seats / Starter,free,unlimited / Pro,10,5",
        "sort --by plan",
        2,
        {"--header-rows 1": "plan,price,seats / Pro,10,5 / Starter,free,unlimited"},
    ),
    ("size,n / XL, / 10,3 / 12,4", "scan --column size", 2, {}),
    (f"{SALES} / Total sales,40 / VAT,8", "scan --column amount", 4, {"--footer 2": "30 / 40"}),
    (
        "k,q,p / A,1,5 / B,1,7 / Total Wine,2,99",
        "scan --column p",
        4,
        {"--footer 0": "5 / 12 / 111"},
    ),
    ("k,n / 12E3,1 / 12000,2", "scan --column n --by k", 3, {"--by 'k:text'": "1 / 2"}),
    ("county,n / Zavala,(D) / Baker,30", "sort --column n", 2, {"--missing '(D)'": "30.0 / nan"}),
    (
        "name,size / shirt,M / boot,39",
        "sort --by name",
        2,
        {
            "--header-rows 1": "name,size / boot,39 / shirt,M",
            "--header-rows 2": "name,size / shirt,M / boot,39",
        },
    ),
    ("name age / Zoe Adams 30 / Al Young 20", "sort --by name", 1, {}),
    ('"item","price" / "tea",1,50 / "bun",2,25', "scan --column price", 1, {}),
    (
        "k,n / a,1 / b,2 / E Total,3 / c,4 / d,5 / W Total,9 / Total,12",
        "scan --column n --op max",
        4,
        {"--footer 0": "1 / 2 / 3 / 4 / 5 / 9 / 12"},
    ),
    ("k,n / E,1.5 / W,4.0 / All,2.3", "scan --column n", 4, {"--footer 1": "1.5 / 5.5"}),
    (
        "k,n,cur / a,10,EUR / b,20,EUR / ,30,EUR",
        "scan --column n",
        4,
        {"--footer 1": "10 / 30", "--footer 0": "10 / 30 / 60"},
    ),
    (
        "g,k,n / a,x,1 / a,y,2 / a,,3 / b,x,5 / b,NULL,5 / ,,8",
        "scan --column n --op max",
        4,
        {"--footer 0": "1 / 2 / 3 / 5 / 5 / 8"},
    ),
    ("k,h / a,1:30 / b,0:45 / Total,2:15", "argsort --column h", 4, {"--footer 1": "1 / 0"}),
    ('n,t / 1,a / 2," / 3," / 4,e', "scan --column n", 3, {"--quotes none": "1 / 3 / 6 / 10"}),
    ("v / 1 / ERR / OVER", "sort --missing ERR", 4, {"--missing 'ERR,OVER'": "1.0 / nan / nan"}),
    (
        "k,v / a,9 / a,10 / a,x",
        "sort --by k,v:desc",
        4,
        {"--by 'k,v:text:desc'": "k,v / a,x / a,9 / a,10"},
    ),
]


@pytest.mark.parametrize(("lines", "command", "line", "advice"), AMBIGUOUS)
def test_what_is_ambiguous_is_settled_by_the_advice(cli, lines, command, line, advice):
    cli.write("out.txt", "as it was")
    done = run(cli, lines, f"{command} -o out.txt")
    assert done.returncode == 1 and f"in.csv: line {line}: " in done.stderr
    assert (cli.folder / "out.txt").read_text() == "as it was"
    for option, expected in advice.items():
        assert option in done.stderr
        assert result(cli, lines, following(command, option)) == expected


def test_a_total_under_labels_that_look_like_comments(cli):
    assert result(cli, "order,n / #1001,4 / #1002,9 / Total,13", "scan --column n") == "4 / 13"


def test_statistics_below_an_indented_total_are_no_rows(cli):
    lines = "g,k,n / a,x,4 / b,y,9 / ,Total,13 / ,Max,9"
    assert result(cli, lines, "scan --column n") == "4 / 13"


def test_a_total_may_have_its_label_in_several_cells(cli):
    assert result(cli, "g,k,n / a,x,4 / b,y,9 / All,All,13", "scan --column n") == "4 / 13"


@pytest.mark.parametrize("words", [["scan"], ["spectrum", "--size", 1, "--window", "none"]])
def test_ctrl_z_at_the_end_is_no_row(cli, words):
    words, table = [*words, "--column", "n"], "k,n\r\na,3\r\nb,2\r\nc,1\r\n"
    for ending in (table + "\x1a", table.rstrip() + "\x1a\x1a"):
        assert cli.text(*words, feed=ending) == cli.text(*words, feed=table)


def test_a_footer_of_control_characters_is_counted_as_a_line(cli):
    table = "k,n\na,3\nb,2\n\x04\n"
    assert "--footer 1" in cli.refusal("scan", "--column", "n", feed=table)
    assert cli.text("scan", "--column", "n", "--footer", 1, feed=table) == "3\n5\n"


def test_a_name_in_an_unknown_encoding_is_met_with_the_option(cli):
    table, words = "Город;Сумма\nа;1\n".encode("cp1251"), ["scan", "--column", "Сумма"]
    assert "give --encoding" in cli.refusal(*words, feed=table)
    assert cli.text(*words, "--encoding", "cp1251", feed=table) == "1\n"


def test_subtotals_are_not_met_with_a_footer_that_drops_rows(cli):
    lines = "g,k,n / A,x,1 / A,y,2 / A,Total,3 / B,x,4 / B,y,5 / B,Total,9"
    assert (
        "line 4: this row and line 7 may be subtotals" in run(cli, lines, "scan --column n").stderr
    )


def test_a_total_of_a_column_that_begins_late(cli):
    lines = "k,n / " + "a, / " * 130 + "b,30 / c,10 / Total,40"
    assert result(cli, lines, "scan --column n --skip-missing").endswith("nan / 30.0 / 40.0")
    assert "has no rows above" in run(cli, SALES, "scan --column amount --footer 2").stderr


def test_a_name_that_was_wrapped(cli):
    assert cli.text("scan", "--column", "Unit price", feed='k,"Unit\r\nprice"\na,1\n') == "1\n"


def test_a_mistyped_name_is_met_with_the_nearest(cli):
    assert "did you mean 'amount'?" in run(cli, SALES, "scan --column amonut").stderr
    assert "no column is named 'West'" in run(cli, SALES, "sort --by West").stderr
    assert "order its rows with --by" in run(cli, SALES, "sort").stderr


@pytest.mark.parametrize("encoding", ["UTF-16LE", "SJIS", "CP1251"])
def test_an_encoding_that_is_named(cli, encoding):
    head, rows = "Имя,n\n", ["Я,2\n", "А,1\n"]
    table = (head + "".join(rows)).encode(encoding)
    expected = (head + "".join(rows[::-1])).encode(encoding)
    assert cli.output("sort", "--by", "имя", "--encoding", encoding, feed=table) == expected
    assert "no encoding 'x'" in cli.refusal("sort", "--encoding", "x", feed=table, status=2)
