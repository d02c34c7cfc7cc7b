"""Prints how fast the griddle command reads text, and its peak memory, as a Markdown table.

Usage: text_speed.py GRIDDLE. The command finds no daemon, and so stops once it has read its input.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

NO_DAEMON = 3
ROUNDS = 5


def whole(below: int) -> int:
    return random.randrange(below)


def amount() -> float:
    return random.gauss(0, 50)


def sale() -> str:
    return f'shop{whole(1000)},"${abs(amount()) * 100:,.2f}"'


# What the text is, the command, the header, and what makes a row.
CASES: list[tuple[str, str, str, Callable[[], str]]] = [
    ("`float64`, shortest digits", "fft", "", lambda: repr(amount())),
    ("two decimals, such as `-81.25`", "fft", "", lambda: f"{amount():.2f}"),
    ("integers below 10^9", "fft", "", lambda: str(whole(10**9))),
    ("integers below 1,000", "fft", "", lambda: str(whole(1000))),
    (
        "the last of three CSV columns",
        "fft --column v",
        "id,name,v\n",
        lambda: f'{whole(10**9)},"Name, {whole(1000)}",{amount():.2f}',
    ),
    (
        "decimal commas",
        "fft --column v",
        "k;v\n",
        lambda: f"{whole(10**5)};{amount():.2f}".replace(".", ","),
    ),
    ("amounts, such as `$1,200.00`", "fft --column v", "k,v\n", sale),
    ("keys of text", "sort --by k", "k,v\n", sale),
    (
        "dates",
        "sort --by k",
        "k,v\n",
        lambda: f"{whole(12) + 1}/{whole(28) + 1}/2024,{amount():.2f}",
    ),
    ("amounts by keys of text", "scan --column v --by k", "k,v\n", sale),
]


def measure(command: list[str], path: Path, piped: bool) -> tuple[float, int]:
    """Returns megabytes for each second of CPU time, and the peak resident size in MiB."""
    with subprocess.Popen(["cat", path] if piped else ["true"], stdout=subprocess.PIPE) as source:
        words = [*command, "-" if piped else str(path), "--socket", str(path.with_name("none"))]
        process = subprocess.Popen(words, stdin=source.stdout, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != NO_DAEMON:
        sys.exit(f"{' '.join(words)} did not read its input")
    return path.stat().st_size / 1e6 / (usage.ru_utime + usage.ru_stime), usage.ru_maxrss // 1024


def write(path: Path, header: str, rows: str, megabytes: int) -> None:
    with path.open("w") as file:
        file.write(header)
        file.writelines(rows for _ in range(round(megabytes * 1e6 / len(rows))))


def main(program: str, path: Path) -> None:
    print("| text | command | 10 MB | piped | 100 MB | piped | MiB at 10 MB | at 100 MB |")
    print("| --- | --- |" + " --: |" * 6)
    for text, command, header, make_row in CASES:
        rows = "".join(make_row() + "\n" for _ in range(30_000))
        speeds, sizes = [], []
        for megabytes in (10, 100):
            write(path, header, rows, megabytes)
            for piped in (False, True):
                words = [program, *command.split()]
                speed, size = max(measure(words, path, piped) for _ in range(ROUNDS))
                speeds.append(round(speed))
            sizes.append(size)
        print("|", " | ".join(map(str, [text, f"`{command}`", *speeds, *sizes])), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder) / "table.csv")
