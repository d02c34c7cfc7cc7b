"""A random table, saved in a random choice of the accepted ways, reads as the clean one does."""

import datetime
import itertools
import random
from decimal import Decimal

import pytest

SHOPS = ["West", "East", "São Paulo", 'The "Corner"', "A, B; C", "NA", "#1 Store", "two\nlines"]
MISSING = ["", "NA", "N/A", "#N/A", "null", "None", r"\N", "-", "?"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d %H:%M"]
CURRENCIES = ["{}", "{}", "${}", "{} €", "EUR {}", "{}%", "{} kg"]
NEGATIVES = ["-{}", "−{}", "({})"]


def random_rows(rng):
    """The first row has what shows the decimal mark and the order of dates."""
    rows = [("West", datetime.date(2024, 3, 25), Decimal("1234.5"))]
    for _ in range(rng.choice([2, 10, 200])):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(rng.randrange(2000))
        amount = Decimal(rng.randrange(-(10**5), 10**8)) / 4 if rng.random() < 0.9 else None
        rows.append((rng.choice(SHOPS), day, amount))
    return rows


class Saver:
    def __init__(self, rng):
        self.rng = rng
        self.delimiter = rng.choice(",;\t|")
        self.marks = rng.choice([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")])
        self.date, self.currency = rng.choice(DATES), rng.choice(CURRENCIES)
        self.negative, self.missing = rng.choice(NEGATIVES), rng.choice(MISSING)
        self.columns = rng.sample(range(3), 3)
        self.quotes_all, self.pads, self.trails = (rng.random() < 0.25 for _ in range(3))
        self.end = rng.choice(["\n", "\r\n", "\r"])
        self.encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])

    def amount(self, value):
        if value is None:
            return self.missing
        digits = f"{abs(value):,.2f}".translate({ord(","): self.marks[0], ord("."): self.marks[1]})
        text = self.currency.format(digits)
        return self.negative.format(text) if value < 0 else text

    def cell(self, text):
        if self.quotes_all or any(sign in text for sign in [self.delimiter, '"', "\n"]):
            return '"' + text.replace('"', '""') + '"'
        return text

    def line(self, *cells):
        joint = self.delimiter + " " * self.pads
        text = joint.join(self.cell(cells[column]) for column in self.columns)
        return text + self.delimiter * self.trails + self.end

    def some_of(self, *parts):
        return "".join(part for part in parts if self.rng.random() < 0.3)

    def parts(self, rows):
        """All above the rows, each row, and all below them."""
        head = self.some_of(
            f"# exported today{self.end}",
            f"Sales report 2024{self.end}",
            self.line("", "", ""),
        )
        head += self.line(*map(self.rng.choice([str, str.upper]), ["shop", "day", "amount"]))
        head += self.some_of(self.line("", "(date)", "(net)"), self.end)
        lines = [self.line(shop, day.strftime(self.date), self.amount(x)) for shop, day, x in rows]
        total = self.amount(sum(amount or 0 for _, _, amount in rows))
        foot = self.some_of(self.line(self.rng.choice(["Total", "Summe", ""]), "", total))
        return head, lines, foot + self.some_of(f"{self.end}Source: the tills{self.end}")


def totals_by_shop(rows):
    totals = {}
    for shop, _, amount in rows:
        totals[shop] = totals.get(shop, 0) + (amount or 0)
        yield "nan" if amount is None else repr(float(totals[shop]))


@pytest.mark.parametrize("seed", range(150))
def test_any_way_of_saving_gives_the_clean_result(cli, seed):
    rng = random.Random(seed)
    rows, saver = random_rows(rng), Saver(rng)
    head, lines, foot = saver.parts(rows)
    table = "".join([head, *lines, foot]).encode(saver.encoding)
    names = [str(saver.columns.index(column) + 1) for column in range(3)]
    shop, day, amount = rng.choice([names, ["shop", "day", "amount"]])

    done = cli.run("scan", "--column", amount, "--by", shop, "--skip-missing", feed=table)
    assert done.stdout.decode().split() == list(totals_by_shop(rows)), done.stderr

    keys = {
        shop: lambda row: rows[row][0],
        day: lambda row: rows[row][1],
        f"{amount}:desc": lambda row: (rows[row][2] is None, -(rows[row][2] or 0)),
    }
    for by, key in keys.items():
        ordered = (lines[row] for row in sorted(range(len(rows)), key=key))
        expected = "".join(itertools.chain([head], ordered, [foot])).encode(saver.encoding)
        assert cli.output("sort", "--by", by, feed=table) == expected
